import { REACH_OUTPUT_SAMPLES, resampleAt } from '../algorithms/signal/resample.ts'
import * as avro from '../schemas/avro.ts'
import { type Frame, samplesOf } from '../schemas/frame.ts'
import { SECOND_MICROS } from '../schemas/time.ts'
import { type Context, keyedStep, type Step } from './step.ts'

/** Samples on the grid of event time that all parts share. */
export interface GridSamples {
  /** The first sample's time, in sample periods since 1970. */
  readonly firstIndex: number
  readonly signal: Float32Array
  /** The slow channel's reading at each sample. */
  readonly companion: Float32Array
}

export interface ResampleOptions {
  readonly name: string
  /** It must divide a second into whole microseconds. */
  readonly rateHz: number
  /** The channel to filter. */
  readonly signal: string
  /** A slow channel, such as speed, to carry along unfiltered. */
  readonly companion: string
}

/** Up to this many missing samples in a row repeat the one before. More are a gap. */
const MOST_BRIDGED_SAMPLES = 3
/** The sample clock follows the frames' stamps this slowly, so that their jitter does not bend the signal. */
const CLOCK_SETTLING_MICROS = 20 * SECOND_MICROS
const RATE_CHANGE_SHARE = 0.05
const MOST_CLOCK_ERROR_MICROS = 100_000

const streamSchema = avro.record('ResampledStream', {
  /** Input that the filter still needs. Empty before the first sample and after a gap. */
  signal: avro.float32Array,
  companion: avro.float32Array,
  nextIndex: avro.double,
  /** Where in `signal` the next output lies. */
  nextPosition: avro.double,
  periodMicros: avro.double,
  ageMicros: avro.double,
  bridgedSamples: avro.int,
})
type Stream = avro.Infer<typeof streamSchema>

function idleStream(): Stream {
  const none = new Float32Array()
  return {
    signal: none,
    companion: none,
    nextIndex: 0,
    nextPosition: 0,
    periodMicros: 0,
    ageMicros: 0,
    bridgedSamples: 0,
  }
}

/** Brings a channel of any rate onto the grid, without aliasing. Output lags input by ten of its own samples. */
export function resample(options: ResampleOptions): Step<Frame, GridSamples> {
  const gridMicros = SECOND_MICROS / options.rateHz

  function interrupt(stream: Stream, timeMicros: number, context: Context<GridSamples>): void {
    if (stream.signal.length > 0) context.send('gap', { timeMicros })
    Object.assign(stream, idleStream())
  }

  function feed(stream: Stream, piece: Piece, context: Context<GridSamples>): void {
    const { startMicros, periodMicros } = piece
    // Subtracting first keeps the fractions of a microsecond that a time since 1970 has no room for.
    const stampedPosition = (): number =>
      (stream.nextIndex * gridMicros - startMicros) / periodMicros + stream.signal.length
    const isSameClock =
      Math.abs(periodMicros - stream.periodMicros) < RATE_CHANGE_SHARE * periodMicros &&
      Math.abs(stampedPosition() - stream.nextPosition) * periodMicros < MOST_CLOCK_ERROR_MICROS
    if (!isSameClock) {
      interrupt(stream, startMicros, context)
      stream.nextIndex = Math.ceil(startMicros / gridMicros)
      stream.nextPosition = stampedPosition()
    }
    const durationMicros = periodMicros * piece.signal.length
    stream.ageMicros = Math.min(CLOCK_SETTLING_MICROS, stream.ageMicros + durationMicros)
    stream.periodMicros += (periodMicros - stream.periodMicros) * Math.min(1, durationMicros / stream.ageMicros)
    const ratio = gridMicros / stream.periodMicros
    const settlingSamples = Math.max(CLOCK_SETTLING_MICROS, durationMicros) / gridMicros
    const stride = ratio + (stampedPosition() - stream.nextPosition) / settlingSamples

    const signal = joined(stream.signal, piece.signal)
    const companion = joined(stream.companion, piece.companion)
    const reach = REACH_OUTPUT_SAMPLES * Math.max(1, ratio)
    const first = stream.nextPosition
    const count = Math.max(0, Math.floor((signal.length - 1 - reach - first) / stride) + 1)
    const out = { firstIndex: stream.nextIndex, signal: new Float32Array(count), companion: new Float32Array(count) }
    for (let index = 0; index < count; index++) {
      const position = first + index * stride
      out.signal[index] = resampleAt(signal, position, ratio)
      out.companion[index] = companion[Math.round(position)]
    }
    const spent = Math.max(0, Math.floor(first + count * stride - reach))
    stream.signal = signal.slice(spent)
    stream.companion = companion.slice(spent)
    stream.nextPosition = first + count * stride - spent
    stream.nextIndex += count
    if (count > 0) context.emit(out)
  }

  return keyedStep<Frame, GridSamples, Stream>({
    name: options.name,
    scope: 'part',
    lanes: 'separate',
    // The bound is the filter's reach at a megahertz, the most that a frame can state.
    state: { schema: streamSchema, version: 1, parameters: options, maxBytes: 1 << 20, initial: idleStream },
    onData(stream, frame, context) {
      const signal = samplesOf(frame, options.signal)!.slice()
      const companion = stretched(samplesOf(frame, options.companion)!, signal.length)
      const periodMicros = frame.durationMicros / signal.length
      let from = 0
      const feedUpTo = (to: number): void => {
        if (to === from) return
        const piece = { signal: signal.subarray(from, to), companion: companion.subarray(from, to) }
        feed(stream, { ...piece, startMicros: frame.start + from * periodMicros, periodMicros }, context)
      }
      for (let index = 0; index < signal.length; index++) {
        if (!Number.isNaN(signal[index] + companion[index])) {
          stream.bridgedSamples = 0
        } else if ((index > from || stream.signal.length > 0) && stream.bridgedSamples < MOST_BRIDGED_SAMPLES) {
          stream.bridgedSamples++
          signal[index] = index > from ? signal[index - 1] : stream.signal.at(-1)!
          companion[index] = index > from ? companion[index - 1] : stream.companion.at(-1)!
        } else {
          feedUpTo(index)
          const timeMicros = frame.start + index * periodMicros
          if (index === 0 || stream.signal.length > 0) {
            const missing = Number.isNaN(signal[index]) ? options.signal : options.companion
            interrupt(stream, timeMicros, context)
            context.unknown(timeMicros, `There are no usable ${missing} readings.`)
          }
          from = index + 1
        }
      }
      feedUpTo(signal.length)
    },
    onGap: (stream) => void Object.assign(stream, idleStream()),
  })
}

interface Piece extends Omit<GridSamples, 'firstIndex'> {
  readonly startMicros: number
  readonly periodMicros: number
}

function joined(head: Float32Array, tail: Float32Array): Float32Array {
  const whole = new Float32Array(head.length + tail.length)
  whole.set(head)
  whole.set(tail, head.length)
  return whole
}

/** A copy with `length` samples, each holding the reading that was in force at its time. */
function stretched(samples: Float32Array, length: number): Float32Array {
  const result = new Float32Array(length)
  if (samples.length === 1) return result.fill(samples[0])
  for (let index = 0; index < length; index++) result[index] = samples[Math.floor((index * samples.length) / length)]
  return result
}
