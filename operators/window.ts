import * as avro from '../schemas/avro.ts'
import { SECOND_MICROS } from '../schemas/time.ts'
import type { GridSamples } from './resample.ts'
import { keyedStep, type Step } from './step.ts'

export const windowSchema = avro.record('SignalWindow', {
  endMicros: avro.long,
  signal: avro.float32Array,
  /** The straight line that fits it best: its mean, and its change from start to end. */
  companion: avro.record('CompanionTrend', { mean: avro.double, change: avro.double }),
})
export type SignalWindow = avro.Infer<typeof windowSchema>

export interface WindowOptions {
  readonly name: string
  readonly rateHz: number
  readonly samples: number
}

const fillingSchema = avro.record('FillingWindow', {
  signal: avro.float32Array,
  filled: avro.int,
  total: avro.double,
  moment: avro.double,
})

/** Cuts whole windows that lie end to end on the grid, so that siblings' windows coincide. None bridges a gap. */
export function cutWindows(options: WindowOptions): Step<GridSamples, SignalWindow> {
  const { name, rateHz, samples } = options
  const empty = { filled: 0, total: 0, moment: 0 }
  return keyedStep<GridSamples, SignalWindow, avro.Infer<typeof fillingSchema>>({
    name,
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: fillingSchema,
      version: 1,
      parameters: options,
      maxBytes: 4 * samples + 64,
      initial: () => ({ ...empty, signal: new Float32Array(samples) }),
    },
    onData(window, { firstIndex, signal, companion }, context) {
      let from = window.filled > 0 ? 0 : (samples - (firstIndex % samples)) % samples
      while (from < signal.length) {
        const to = Math.min(signal.length, from + samples - window.filled)
        let { total, moment } = window
        const middle = from - window.filled + (samples - 1) / 2
        for (let index = from; index < to; index++) {
          total += companion[index]
          moment += companion[index] * (index - middle)
        }
        window.signal.set(signal.subarray(from, to), window.filled)
        Object.assign(window, { filled: window.filled + to - from, total, moment })
        from = to
        if (window.filled < samples) return
        const endMicros = (firstIndex + to) * (SECOND_MICROS / rateHz)
        const trend = { mean: total / samples, change: (12 * moment) / (samples * samples - 1) }
        context.emit({ endMicros, signal: window.signal.slice(), companion: trend })
        Object.assign(window, empty)
      }
    },
    onGap: (window) => void Object.assign(window, empty),
  })
}
