import { REACH_OUTPUT_SAMPLES, resampleInto } from '../../algorithms/signal/resample.ts'
import * as avro from '../../schemas/avro.ts'
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { takeSamples } from '../../schemas/sample-blocks.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { type Context, keyedStep, type Step } from '../step.ts'

/** Samples on the grid of event time that all parts share. */
export interface GridSamples {
  /** The first sample's time, in sample periods since 1970. */
  readonly firstIndex: number
  readonly signal: Float32Array
  /** The slow channel's reading at each sample. Where it is shorter than the signal, its last reading holds. */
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

/**
 * Brings a channel of any rate onto the grid, without aliasing. Output lags input by ten of its own samples, unless the
 * input lies on the grid already.
 */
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

    if (ratio === 1 && stride === 1 && isHandedOn(stream, piece)) {
      context.emit({ firstIndex: stream.nextIndex, signal: piece.signal, companion: piece.companion })
      keepEndOf(stream, piece)
    } else interpolate(stream, piece, ratio, stride, context)
  }

  /** Bridges short runs of missing samples, and cuts the stream at longer ones. It changes the piece's arrays. */
  function feedAroundHoles(stream: Stream, whole: Piece, context: Context<GridSamples>): void {
    const { signal, companion, startMicros, periodMicros } = whole
    let from = 0
    const feedUpTo = (to: number): void => {
      if (to === from) return
      const piece = { signal: signal.subarray(from, to), companion: companion.subarray(from, to) }
      feed(stream, { ...piece, startMicros: startMicros + from * periodMicros, periodMicros }, context)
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
        const timeMicros = startMicros + index * periodMicros
        if (index === 0 || stream.signal.length > 0) {
          const missing = Number.isNaN(signal[index]) ? options.signal : options.companion
          interrupt(stream, timeMicros, context)
          context.unknown(timeMicros, `There are no usable ${missing} readings.`)
        }
        from = index + 1
      }
    }
    feedUpTo(signal.length)
  }

  return keyedStep<Frame, GridSamples, Stream>({
    name: options.name,
    scope: 'part',
    lanes: 'separate',
    // The bound is the filter's reach at a megahertz, the most that a frame can state.
    state: { schema: streamSchema, version: 1, parameters: options, maxBytes: 1 << 20, initial: idleStream },
    onData(stream, frame, context) {
      const signal = samplesOf(frame, options.signal)!
      const slow = samplesOf(frame, options.companion)!
      const periodMicros = frame.durationMicros / signal.length
      const startMicros = frame.start
      if (hasHoles(signal) || hasHoles(slow)) {
        const piece = { signal: signal.slice(), companion: stretched(slow, signal.length), startMicros, periodMicros }
        return feedAroundHoles(stream, piece, context)
      }
      stream.bridgedSamples = 0
      const companion = slow.length === 1 ? slow : stretched(slow, signal.length)
      feed(stream, { signal, companion, startMicros, periodMicros }, context)
    },
    onGap: (stream) => void Object.assign(stream, idleStream()),
  })
}

interface Piece extends Omit<GridSamples, 'firstIndex'> {
  readonly startMicros: number
  readonly periodMicros: number
}

function hasHoles(samples: Float32Array): boolean {
  // Quicker than a test of each. Infinities that cancel only cost the search for holes.
  let total = 0
  let index = samples.length
  for (; index >= 4; index -= 4)
    total += samples[index - 1] + samples[index - 2] + (samples[index - 3] + samples[index - 4])
  while (index > 0) total += samples[--index]
  return Number.isNaN(total)
}

/** Whether all earlier input has gone out, so that a piece which lies on the grid can follow it as it is. */
function isHandedOn({ signal, nextPosition }: Stream, piece: Piece): boolean {
  return (
    signal.length === REACH_OUTPUT_SAMPLES && nextPosition === signal.length && piece.signal.length >= signal.length
  )
}

/** The next frame may be off the grid, and the filter then reaches back into this one. */
function keepEndOf(stream: Stream, { signal, companion }: Piece): void {
  keepFrom(stream.signal, stream.signal, signal, signal.length)
  keepFrom(stream.companion, stream.companion, companion, signal.length)
  stream.nextIndex += signal.length
}

/** `ratio` is that of the two rates, and `stride` the same with the pull of the frames' stamps. */
function interpolate(stream: Stream, piece: Piece, ratio: number, stride: number, context: Context<GridSamples>): void {
  const { signal: heldSignal, companion: held } = stream
  const length = held.length + piece.signal.length
  const reach = REACH_OUTPUT_SAMPLES * Math.max(1, ratio)
  const first = stream.nextPosition
  const isOnGrid = ratio === 1 && stride === 1 && Number.isInteger(first)
  const count = Math.max(0, Math.floor((length - 1 - (isOnGrid ? 0 : reach) - first) / stride) + 1)
  const readings =
    piece.companion.length === 1 ? Math.min(count, Math.max(0, Math.ceil((held.length - first) / stride)) + 1) : count
  const out = { firstIndex: stream.nextIndex, signal: takeSamples(count), companion: takeSamples(readings) }
  resampleInto(out.signal, [heldSignal, piece.signal], { first, stride, ratio })
  pickReadings(out.companion, held, piece.companion, first, stride)
  const spent = Math.max(0, Math.floor(first + count * stride - reach))
  // While frames keep their size, so does what is left of them.
  if (held.length !== length - spent) {
    stream.signal = new Float32Array(length - spent)
    stream.companion = new Float32Array(length - spent)
  }
  keepFrom(stream.signal, heldSignal, piece.signal, spent)
  keepFrom(stream.companion, held, piece.companion, spent)
  stream.nextPosition = first + count * stride - spent
  stream.nextIndex += count
  if (count > 0) context.emit(out)
}

/** Fills `out` with the nearest readings to evenly spaced positions, which count through `held` and then `fresh`. */
function pickReadings(out: Float32Array, held: Float32Array, fresh: Float32Array, first: number, stride: number): void {
  for (let index = 0; index < out.length; index++) {
    const at = Math.round(first + index * stride)
    out[index] = at < held.length ? held[at] : fresh[Math.min(at - held.length, fresh.length - 1)]
  }
}

/** Fills `out`, which may be `held`, from `first` on through `held` and then `fresh`, whose last reading holds. */
function keepFrom(out: Float32Array, held: Float32Array, fresh: Float32Array, first: number): void {
  for (let index = 0, at = first | 0; index < out.length; index++, at++)
    out[index] = at < held.length ? held[at] : fresh[Math.min(at - held.length, fresh.length - 1)]
}

/** A copy with `length` samples, each holding the reading that was in force at its time. */
function stretched(samples: Float32Array, length: number): Float32Array {
  const result = takeSamples(length)
  if (samples.length === 1) return result.fill(samples[0])
  for (let index = 0; index < length; index++) result[index] = samples[Math.floor((index * samples.length) / length)]
  return result
}
