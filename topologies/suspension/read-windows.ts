// Cuts a bogie's samples into windows and measures each. A spectrum does not depend on where its samples lie in time, so
// it needs no resampling: a fast signal is only filtered and thinned, to between 250 and 500 Hz.
import { butterworthLowPass, filterInPlace, type Sections } from '../../algorithms/signal/butterworth.ts'
import { resampleInto } from '../../algorithms/signal/resample.ts'
import { clamp } from '../../algorithms/statistics.ts'
import { type Context, keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { takeSamples } from '../../schemas/sample-blocks.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import type { SuspensionOptions } from './options.ts'
import { RATE_HZ, WINDOW_SAMPLES } from './raw-signal/features.ts'
import { RATE_TOLERANCE, readingFields, vibrationMeter } from './reading.ts'
import type { Speeds } from './running.ts'
import { DAMPER_RATE_HZ, HUNTING_RATE_HZ, WINDOW_MICROS, WINDOW_SECONDS } from './spectra.ts'

export const OUTLINE_RATE_HZ = DAMPER_RATE_HZ
export const OUTLINE_SAMPLES = WINDOW_SECONDS * OUTLINE_RATE_HZ

/** `outline` is a copy of the signal on a grid that all bogies share, for the delay and coherency between two. */
export const outlinedSchema = avro.record('OutlinedReading', { ...readingFields, outline: avro.float32Array })
export type OutlinedReading = avro.Infer<typeof outlinedSchema>

/** A missing sample repeats the one before. A window that lacks a greater share is not used. */
const MOST_MISSING_SHARE = 0.02
const RATE_CHANGE_SHARE = 0.05
const MOST_CLOCK_ERROR_MICROS = 100_000
/** A stream that begins this late in a window still fills it. */
const MOST_LATE_START_MICROS = 20_000
const ANTI_ALIAS_ORDER = 6

const streamSchema = avro.record('BogieStream', {
  /** Of the input. 0 before the first sample and after a gap. */
  rateHz: avro.double,
  nextMicros: avro.double,
  filterMemory: avro.float64Array,
  lastSample: avro.double,
  lastKmh: avro.double,
  /** Input samples to pass over before the next one is kept. */
  skip: avro.int,
  /** The last second of the window before, if there was one, and then this window so far. */
  samples: avro.float32Array,
  leadIn: avro.int,
  filled: avro.int,
  endMicros: avro.double,
  isWhole: avro.boolean,
  /** These count input samples. The speed's sum and first moment give its straight line. */
  taken: avro.double,
  missingLateral: avro.double,
  missingSpeed: avro.double,
  speedTotal: avro.double,
  speedMoment: avro.double,
})
type Stream = avro.Infer<typeof streamSchema>

function strideOf(rateHz: number): number {
  return Math.max(1, Math.floor((1.01 * rateHz) / RATE_HZ))
}

function streamFrom(startMicros: number, rateHz: number): Stream {
  const endMicros = (Math.floor(startMicros / WINDOW_MICROS) + 1) * WINDOW_MICROS
  return {
    rateHz,
    nextMicros: startMicros,
    filterMemory: new Float64Array(ANTI_ALIAS_ORDER),
    lastSample: 0,
    skip: 0,
    samples: new Float32Array(Math.ceil((1.1 * (WINDOW_SECONDS + 1) * rateHz) / strideOf(rateHz))),
    leadIn: 0,
    filled: 0,
    endMicros,
    isWhole: endMicros - startMicros > WINDOW_MICROS - MOST_LATE_START_MICROS,
    lastKmh: 0,
    taken: 0,
    missingLateral: 0,
    missingSpeed: 0,
    speedTotal: 0,
    speedMoment: 0,
  }
}

const antiAliasByStride = new Map<number, Sections>()
let room = new Float64Array()

function addLateral(stream: Stream, signal: Float32Array, from: number, to: number): void {
  const count = to - from
  if (room.length < count) room = new Float64Array(count)
  const piece = room.length === count ? room : room.subarray(0, count)
  const { samples } = stream
  let last = stream.lastSample
  for (let index = 0; index < count; index++) {
    const sample = signal[from + index]
    if (Number.isNaN(sample)) stream.missingLateral++
    else last = sample
    piece[index] = last
  }
  stream.lastSample = last
  const stride = strideOf(stream.rateHz)
  if (stride > 1) {
    if (!antiAliasByStride.has(stride))
      antiAliasByStride.set(stride, butterworthLowPass(ANTI_ALIAS_ORDER, 0.42, stride))
    filterInPlace(antiAliasByStride.get(stride)!, piece, stream.filterMemory)
  }
  let { skip, filled } = stream
  for (; skip < count; skip += stride) samples[filled++] = piece[skip]
  stream.skip = skip - count
  stream.filled = filled
}

/** `from` and `to` count lateral samples, of which each speed reading lasts `span`. */
function addSpeed(stream: Stream, speeds: Float32Array, span: number, from: number, to: number): void {
  for (let reading = Math.floor(from / span); reading * span < to && reading < speeds.length; reading++) {
    const first = Math.max(from, reading * span)
    const count = Math.min(to, (reading + 1) * span) - first
    if (Number.isNaN(speeds[reading])) stream.missingSpeed += count
    else stream.lastKmh = speeds[reading]
    stream.speedTotal += count * stream.lastKmh
    stream.speedMoment += count * stream.lastKmh * (stream.taken + first - from + count / 2)
  }
}

/** Each point is the mean of the samples since the one before, which damps what would alias. */
function outlineOf({ samples, leadIn, filled }: Stream, lastEarlyMicros: number): Float32Array {
  const outline = takeSamples(OUTLINE_SAMPLES)
  const step = (filled - leadIn) / OUTLINE_SAMPLES
  const width = Math.max(1, Math.round(step))
  const first = leadIn - 0.5 - width / 2 + (lastEarlyMicros * (filled - leadIn)) / WINDOW_MICROS
  for (let point = 0; point < OUTLINE_SAMPLES; point++) {
    const place = clamp(first + point * step, 0, filled - width - 1)
    const at = place | 0
    let total = (place - at) * (samples[at + width] - samples[at])
    for (let index = at; index < at + width; index++) total += samples[index]
    outline[point] = total / width
  }
  return outline
}

/** Null where the stream is slower than the raw-signal networks' rate. */
function signalOf({ samples, leadIn, filled, rateHz }: Stream): Float32Array | null {
  if (rateHz < RATE_TOLERANCE * RATE_HZ) return null
  const signal = takeSamples(WINDOW_SAMPLES)
  const stride = (filled - leadIn) / WINDOW_SAMPLES
  resampleInto(signal, [samples.subarray(0, filled)], { first: leadIn, stride, ratio: stride })
  return signal
}

/**
 * Windows lie end to end in event time, so that those of a train's bogies coincide. None bridges a gap. At `signalSpeeds`
 * they keep their samples.
 */
export function readWindows(options: SuspensionOptions, signalSpeeds?: Speeds): Step<Frame, OutlinedReading> {
  const measure = vibrationMeter(options)

  /** `lastMicros` is the time of the last sample that was kept. */
  function closeWindow(stream: Stream, lastMicros: number, context: Context<OutlinedReading>): void {
    const { samples, leadIn, filled, endMicros, taken, missingLateral, missingSpeed } = stream
    const isFull = stream.isWhole && Math.abs(taken / (WINDOW_SECONDS * stream.rateHz) - 1) < 2 * RATE_CHANGE_SHARE
    const isUsable = isFull && Math.max(missingLateral, missingSpeed) <= MOST_MISSING_SHARE * taken
    if (isUsable) {
      const speedKmh = Math.abs(stream.speedTotal / taken)
      const keepsSignal = signalSpeeds && speedKmh >= signalSpeeds[0] && speedKmh <= signalSpeeds[1]
      const { densities, huntingRms, tonality } = measure(samples.subarray(0, filled), leadIn)
      context.emit({
        part: context.part.name,
        endMicros,
        speedKmh,
        speedChangeKmh: Math.abs((12 * (stream.speedMoment - (stream.speedTotal * taken) / 2)) / taken ** 2),
        densities,
        huntingRms,
        tonality,
        signal: keepsSignal ? signalOf(stream) : null,
        outline: outlineOf(stream, endMicros - lastMicros),
      })
    } else if (stream.isWhole) {
      context.send('gap', { timeMicros: endMicros })
      const missing = missingSpeed > missingLateral ? 'speed' : 'lateral'
      context.unknown(endMicros, `There are no usable ${missing} readings.`)
    }
    stream.leadIn = stream.filled = isUsable ? Math.round((filled - leadIn) / WINDOW_SECONDS) : 0
    samples.copyWithin(0, filled - stream.leadIn, filled)
    stream.endMicros += WINDOW_MICROS
    stream.isWhole = true
    stream.taken = stream.missingLateral = stream.missingSpeed = stream.speedTotal = stream.speedMoment = 0
  }

  return keyedStep<Frame, OutlinedReading, Stream>({
    name: 'read',
    scope: 'part',
    lanes: 'separate',
    state: { schema: streamSchema, version: 1, initial: () => streamFrom(0, 0) },
    onData(stream, frame, context) {
      const signal = samplesOf(frame, 'lateral')!
      const speeds = samplesOf(frame, 'speed')!
      const periodMicros = frame.durationMicros / signal.length
      const rateHz = SECOND_MICROS / periodMicros
      // Admission fills an absent channel with a few NaN, whatever the frame's length.
      if (rateHz < HUNTING_RATE_HZ / 2) {
        stream.rateHz = 0
        context.send('gap', { timeMicros: frame.start })
        return context.unknown(frame.start, 'There are no usable lateral readings.')
      }
      const isSameClock =
        Math.abs(rateHz - stream.rateHz) < RATE_CHANGE_SHARE * rateHz &&
        Math.abs(frame.start - stream.nextMicros) < MOST_CLOCK_ERROR_MICROS
      if (!isSameClock) {
        if (stream.rateHz > 0) context.send('gap', { timeMicros: frame.start })
        Object.assign(stream, streamFrom(frame.start, rateHz))
      }
      stream.nextMicros = frame.start + frame.durationMicros
      for (let from = 0; ;) {
        const end = Math.max(from, Math.round((stream.endMicros - frame.start) / periodMicros))
        const to = Math.min(end, signal.length)
        addLateral(stream, signal, from, to)
        addSpeed(stream, speeds, signal.length / speeds.length, from, to)
        stream.taken += to - from
        if (end > signal.length) return
        closeWindow(stream, frame.start + (to + stream.skip - strideOf(stream.rateHz)) * periodMicros, context)
        if ((from = to) === signal.length) return
      }
    },
    onGap(stream) {
      stream.rateHz = 0
    },
  })
}
