import { LRUCache } from 'lru-cache'
import { correlate, overreadOf } from './fir.ts'

/** The filter reaches this many output samples to either side, which is also a stream's delay. */
export const REACH_OUTPUT_SAMPLES = 10
const KAISER_BETA = 5
const TABLE_STEPS = 512

function besselI0(x: number): number {
  let total = 1
  for (let k = 1, term = 1; term > 1e-17; k++) total += term *= (x / (2 * k)) ** 2
  return total
}

/** One side of a Kaiser-windowed sinc of unit area: the filter of scipy's `resample_poly`, as a function of time. */
const KERNEL = ((): Float64Array => {
  const end = REACH_OUTPUT_SAMPLES * TABLE_STEPS
  const shape = Float64Array.from({ length: end + 2 }, (_, step) => {
    if (step >= end) return 0
    const angle = (Math.PI * step) / TABLE_STEPS
    return (step === 0 ? 1 : Math.sin(angle) / angle) * besselI0(KAISER_BETA * Math.sqrt(1 - (step / end) ** 2))
  })
  const area = (2 * shape.reduce((total, value) => total + value) - shape[0]) / TABLE_STEPS
  return shape.map((value) => value / area)
})()

/** The filter's weight at a distance in steps of its table. */
function weightAt(steps: number): number {
  const step = steps | 0
  return KERNEL[step] + (steps - step) * (KERNEL[step + 1] - KERNEL[step])
}

/** Fills `taps` for an output that lies `offset` samples after the first of them. `width` stretches the filter. */
function fillTaps(taps: Float64Array, offset: number, width: number): void {
  for (let tap = 0; tap < taps.length; tap++) {
    const steps = (Math.abs(tap - offset) * TABLE_STEPS) / width
    taps[tap] = steps > REACH_OUTPUT_SAMPLES * TABLE_STEPS ? 0 : weightAt(steps) / width
  }
}

/** In input samples. `ratio` is that of the two rates, and the rates need have no common divisor. */
export interface Positions {
  readonly first: number
  readonly stride: number
  readonly ratio: number
}

let padded = new Float32Array()

/**
 * Fills `out` with the signal at evenly spaced positions, low-pass filtered for a rate `ratio` times lower. The
 * signal is its pieces end to end, and zero outside them.
 */
export function resampleInto(out: Float32Array, pieces: readonly Float32Array[], positions: Positions): void {
  if (out.length === 0) return
  const { first, stride, ratio } = positions
  const width = Math.max(1, ratio)
  const margin = Math.ceil(REACH_OUTPUT_SAMPLES * width * (1 + 1 / WIDTH_STEPS)) + 2
  const before = Math.max(0, Math.ceil(margin - first))
  pad(pieces, before, Math.ceil(first + out.length * stride + margin + overreadOf(stride)))
  if (!Number.isInteger(stride)) {
    const bank = bankOf(width)
    const hasRuns = stride > 0.5 && Math.abs(stride - Math.round(stride)) * bank.phases < 1 / LEAST_RUN
    if (hasRuns) atNearlyWholeStride(out, before, positions, bank)
    else atAnyStride(out, before, positions, bank)
  } else if (ratio === 1 && stride === 1 && Number.isInteger(first))
    out.set(padded.subarray(before + first, before + first + out.length))
  else atWholeStride(out, before, positions, width)
}

function pad(pieces: readonly Float32Array[], before: number, leastAfter: number): void {
  let end = before
  for (const piece of pieces) end += piece.length
  const length = Math.max(end, before + leastAfter)
  if (padded.length < length) padded = new Float32Array(length)
  let at = 0
  while (at < before) padded[at++] = 0
  for (const piece of pieces) {
    padded.set(piece, at)
    at += piece.length
  }
  while (at < length) padded[at++] = 0
}

let sharedTaps = new Float64Array()

/** All outputs then have the same taps, which is four times as fast. */
function atWholeStride(out: Float32Array, before: number, { first, stride }: Positions, width: number): void {
  const from = Math.ceil(first - REACH_OUTPUT_SAMPLES * width)
  const tapCount = Math.floor(first + REACH_OUTPUT_SAMPLES * width) - from + 1
  if (sharedTaps.length !== tapCount) sharedTaps = new Float64Array(tapCount)
  fillTaps(sharedTaps, first - from, width)
  // As integers, or every index in the loop is converted from a float.
  correlate(padded, sharedTaps, (before + from) | 0, stride | 0, out)
}

/** The taps at evenly spaced places from one sample to the next, both included, end to end. */
interface Bank {
  readonly phases: number
  readonly tapCount: number
  readonly taps: Float64Array
}

/** A straight line between two places is then true to 1e-4, at the highest frequency that the filter passes. */
const PHASES_PER_OUTPUT_SAMPLE = 128
/** Widths are rounded to this share, so that all clocks of one rate share a few banks. */
const WIDTH_STEPS = 1 << 14
/** 16 MB, which holds the banks of clocks that are spread over 4%. */
const MOST_BANKED_TAPS = 1 << 21
const banks = new LRUCache<number, Bank>({ maxSize: MOST_BANKED_TAPS, sizeCalculation: ({ taps }) => taps.length })

function bankOf(exactWidth: number): Bank {
  const key = Math.round(Math.log(exactWidth) * WIDTH_STEPS)
  let bank = banks.get(key)
  if (bank) return bank
  const width = Math.exp(key / WIDTH_STEPS)
  const phases = Math.ceil(PHASES_PER_OUTPUT_SAMPLE / width)
  const tapCount = 2 * Math.ceil(REACH_OUTPUT_SAMPLES * width)
  bank = { phases, tapCount, taps: new Float64Array((phases + 1) * tapCount) }
  for (let phase = 0; phase <= phases; phase++)
    fillTaps(bank.taps.subarray(phase * tapCount, (phase + 1) * tapCount), tapCount / 2 - 1 + phase / phases, width)
  banks.set(key, bank)
  return bank
}

/** Below this many outputs, sharing taps does not repay setting up. */
const LEAST_RUN = 12
let runRoom = new Float32Array()

/**
 * For a stride near a whole number, as a slightly drifting clock gives. Long runs of outputs then lie between the same two
 * places of the bank, so this gives what `atAnyStride` does, and sooner.
 */
function atNearlyWholeStride(out: Float32Array, before: number, { first, stride }: Positions, bank: Bank): void {
  const { phases, tapCount, taps } = bank
  const wholeStride = Math.round(stride) | 0
  const drift = (stride - wholeStride) * phases
  if (runRoom.length < out.length) runRoom = new Float32Array(out.length)
  for (let from = 0; from < out.length;) {
    const position = first + from * stride
    const whole = Math.floor(position)
    const place = (position - whole) * phases
    const phase = Math.min(place | 0, phases - 1)
    const share = place - phase
    const count = Math.min(out.length - from, Math.floor(((drift > 0 ? 1 : 0) - share) / drift) + 1) | 0
    const at = (before + whole + 1 - (tapCount >> 1)) | 0
    const run = out.subarray(from, from + count)
    const later = runRoom.subarray(0, count)
    correlate(padded, taps.subarray(phase * tapCount, (phase + 1) * tapCount), at, wholeStride, run)
    correlate(padded, taps.subarray((phase + 1) * tapCount, (phase + 2) * tapCount), at, wholeStride, later)
    for (let index = 0; index < count; index++) run[index] += (share + index * drift) * (later[index] - run[index])
    from += count
  }
}

function atAnyStride(out: Float32Array, before: number, { first, stride }: Positions, bank: Bank): void {
  const { phases, tapCount, taps } = bank
  const samples = padded
  for (let index = 0; index < out.length; index++) {
    const position = first + index * stride
    const whole = Math.floor(position)
    const place = (position - whole) * phases
    const phase = Math.min(place | 0, phases - 1)
    let at = (before + whole + 1 - (tapCount >> 1)) | 0
    let earlier = 0
    let later = 0
    for (let tap = phase * tapCount, end = tap + tapCount; tap < end; tap += 2, at += 2) {
      earlier += taps[tap] * samples[at] + taps[tap + 1] * samples[at + 1]
      later += taps[tap + tapCount] * samples[at] + taps[tap + tapCount + 1] * samples[at + 1]
    }
    out[index] = earlier + (place - phase) * (later - earlier)
  }
}
