import * as avro from '../../schemas/avro.ts'
import { copySamples } from '../../schemas/sample-blocks.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import type { GridSamples } from './resample.ts'
import { keyedStep, type Step } from '../step.ts'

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
type Filling = avro.Infer<typeof fillingSchema>

/** Stores only the filled part of a window, which in memory has its whole length. */
function storedAsFilled(samples: number): avro.Schema<Filling> {
  const conversion = fillingSchema.conversion!
  return {
    ...fillingSchema,
    conversion: {
      toWire: (window) => conversion.toWire({ ...window, signal: window.signal.subarray(0, window.filled) }),
      fromWire(wire) {
        const window = conversion.fromWire(wire)
        const signal = new Float32Array(samples)
        signal.set(window.signal)
        return Object.assign(window, { signal })
      },
    },
  }
}

/** `middle` is where the window's middle lies among these readings. */
function addTrend(window: Filling, companion: Float32Array, from: number, to: number, middle: number): void {
  const last = companion.length - 1
  let { total, moment } = window
  for (let index = from, run = 1; index < to; index += run) {
    if (index >= last) run = to - index
    const sum = run * companion[Math.min(index, last)]
    total += sum
    moment += sum * (index + (run - 1) / 2 - middle)
  }
  window.total = total
  window.moment = moment
}

function empty(window: Filling): void {
  window.filled = window.total = window.moment = 0
}

/** Cuts whole windows that lie end to end on the grid, so that siblings' windows coincide. None bridges a gap. */
export function cutWindows(options: WindowOptions): Step<GridSamples, SignalWindow> {
  const { name, rateHz, samples } = options
  return keyedStep<GridSamples, SignalWindow, Filling>({
    name,
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: storedAsFilled(samples),
      version: 1,
      parameters: options,
      maxBytes: 4 * samples + 64,
      initial: () => ({ signal: new Float32Array(samples), filled: 0, total: 0, moment: 0 }),
    },
    onData(window, { firstIndex, signal, companion }, context) {
      let from = window.filled > 0 ? 0 : (samples - (firstIndex % samples)) % samples
      while (from < signal.length) {
        const to = Math.min(signal.length, from + samples - window.filled)
        addTrend(window, companion, from, to, from - window.filled + (samples - 1) / 2)
        window.signal.set(to - from === signal.length ? signal : signal.subarray(from, to), window.filled)
        window.filled += to - from
        from = to
        if (window.filled < samples) return
        const endMicros = (firstIndex + to) * (SECOND_MICROS / rateHz)
        const trend = { mean: window.total / samples, change: (12 * window.moment) / (samples * samples - 1) }
        context.emit({ endMicros, signal: copySamples(window.signal), companion: trend })
        empty(window)
      }
    },
    onGap: empty,
  })
}
