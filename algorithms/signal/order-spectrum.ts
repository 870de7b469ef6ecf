// Spectra in orders of a shaft, and the test for a family of lines in one.
import { mean } from '../statistics.ts'
import { noiseFloorOf, powersOf, transformFor } from './fft.ts'

/** Of a positive signal, such as an envelope, that was sampled at equal angles of the shaft. */
export interface OrderSpectrum {
  /** Orders from one bin to the next. */
  readonly step: number
  /** The least distance at which two lines differ: one over the revolutions. */
  readonly resolution: number
  /** Each line's power, where 1 is a sine wave as large as the signal's mean. */
  readonly powers: Float32Array
  readonly floor: Float32Array
  /** −ln of the chance that noise gives a bin this much. Noise makes it exponential, with a mean of 1. */
  readonly surprises: Float32Array
}

/** In resolved lines. */
const FLOOR_WIDTH = 96
/** A floor from medians of that width is as certain as the mean of this many bins. */
const FLOOR_BINS = 28
/** Of the mean floor. An envelope holds nothing above its band's width, and leakage there must not pass for lines. */
const LEAST_FLOOR = 0.2
/** With this much padding, a line between two bins loses about 1 dB. */
const PADDING = 1.4

/**
 * A bin over a floor that was estimated from m bins has the tail P(ratio > r) = (1 + r/m)^−m, so its surprise is
 * m ln(1 + r/m). All signals must have one length.
 */
export function orderSpectra(signals: readonly Float32Array[], samplesPerRevolution: number): OrderSpectrum[] {
  const { length } = signals[0]
  // A sine window loses 0.9 dB less of a faint line than Hann's does.
  const taper = new Float64Array(length)
  for (let index = 0; index < length; index++) taper[index] = Math.sin((Math.PI * (index + 0.5)) / length)
  return signals.map((signal) => {
    const { fft, input, output } = transformFor(PADDING * length)
    const level = mean(signal)
    const scale = level > 0 ? Math.PI / (length * level) : 0
    for (let index = 0; index < length; index++) input[index] = (signal[index] - level) * taper[index] * scale
    fft.realTransform(output, input)
    const powers = powersOf(output, fft.size / 2)
    const floor = noiseFloorOf(powers, (FLOOR_WIDTH * fft.size) / length)
    const surprises = new Float32Array(powers.length)
    const least = LEAST_FLOOR * mean(floor)
    for (let bin = 0; bin < powers.length; bin++) {
      if (floor[bin] < least) floor[bin] = least
      const ratio = powers[bin] / floor[bin] / FLOOR_BINS
      // For nearly all bins, 2x / (2 + x) is within 0.3% of ln(1 + x), and far quicker.
      surprises[bin] = FLOOR_BINS * (ratio < 0.2 ? (2 * ratio) / (2 + ratio) : Math.log1p(ratio))
    }
    return {
      step: samplesPerRevolution / fft.size,
      resolution: samplesPerRevolution / length,
      powers,
      floor,
      surprises,
    }
  })
}

/** Each line lies at `harmonic` times the family's order, plus `offset`. */
export type Pattern = readonly { readonly harmonic: number; readonly offset: number }[]

export function patternOf(harmonics: readonly number[], offsets: readonly number[] = [0]): Pattern {
  return harmonics.flatMap((harmonic) => offsets.map((offset) => ({ harmonic, offset })))
}

export interface Family {
  readonly order: number
  /** −ln of the chance that noise gives such a family anywhere in the range. */
  readonly surprise: number
}

export type Range = readonly [low: number, high: number]

/** In a range of more orders than this, only families with a line of `LEAST_ANCHOR` or more are tried. */
const WIDE_RANGE = 4
/** One bin of noise in 400 has this surprise. A family without such a line would not outweigh a wide range's trials. */
const LEAST_ANCHOR = 6
/** Of the strongest, which bounds the work for a loud defect. */
const MOST_ANCHORS = 24

/**
 * The most surprising family with an order in the range. The strongest of its n lines counts at most twice the second
 * strongest, so that one stray line is no family. For noise, the sum is at most that of n exponentials.
 */
export function bestFamily(spectrum: OrderSpectrum, pattern: Pattern, range: Range): Family {
  const { step, resolution, surprises } = spectrum
  const [low, high] = range
  const harmonics = pattern.map(({ harmonic }) => harmonic / step)
  const offsets = pattern.map(({ offset }) => offset / step + 0.5)
  const highest = Math.max(...pattern.map(({ harmonic }) => harmonic))
  let bestOrder = (low + high) / 2
  let bestSum = 0
  for (const [from, to] of high - low > WIDE_RANGE ? anchoredRanges(spectrum, pattern, range) : [range]) {
    for (let order = from; order <= to; order += step / highest) {
      const total = sumAt(surprises, harmonics, offsets, order)
      if (total <= bestSum) continue
      bestSum = total
      bestOrder = order
    }
  }
  const trials = 1 + ((high - low) * highest) / resolution
  return { order: bestOrder, surprise: gammaSurprise(bestSum, pattern.length) - Math.log(trials) }
}

function sumAt(surprises: Float32Array, harmonics: number[], offsets: number[], order: number): number {
  let total = 0
  let first = 0
  let second = 0
  for (let line = 0; line < harmonics.length; line++) {
    const bin = (harmonics[line] * order + offsets[line]) | 0
    const value = bin >= 0 && bin < surprises.length ? surprises[bin] : 0
    total += value
    if (value > first) {
      second = first
      first = value
    } else if (value > second) second = value
  }
  return total - Math.max(0, first - 2 * second)
}

/** The orders at which some line of the pattern falls on one of the spectrum's peaks. */
function anchoredRanges({ step, surprises }: OrderSpectrum, pattern: Pattern, [low, high]: Range): Range[] {
  const peaks: number[] = []
  for (let bin = 1; bin + 1 < surprises.length; bin++) {
    const value = surprises[bin]
    if (value >= LEAST_ANCHOR && value > surprises[bin - 1] && value >= surprises[bin + 1]) peaks.push(bin)
  }
  const ranges: Range[] = []
  for (const bin of peaks.sort((a, b) => surprises[b] - surprises[a]).slice(0, MOST_ANCHORS)) {
    for (const { harmonic, offset } of pattern) {
      const from = Math.max(low, ((bin - 1) * step - offset) / harmonic)
      const to = Math.min(high, ((bin + 1) * step - offset) / harmonic)
      if (from <= to) ranges.push([from, to])
    }
  }
  return ranges
}

/** −ln P(S > s) for a sum S of n unit exponentials, where P(S > s) = exp(−s) Σ s^k / k! over k < n. */
export function gammaSurprise(total: number, count: number): number {
  let series = 0
  for (let k = 0, term = 1; k < count; term *= total / ++k) series += term
  return total - Math.log(series)
}

/**
 * The mean power of a family's lines in a signal, where 1 is a sine wave as large as the signal's mean. Each line is one
 * term of the Fourier transform, by Goertzel's recurrence, at its exact order.
 */
export function familyPowerOf(
  signal: Float32Array,
  samplesPerRevolution: number,
  pattern: Pattern,
  order: number,
): number {
  const level = mean(signal)
  const powers = pattern.map(({ harmonic, offset }) => {
    const cycles = (harmonic * order + offset) / samplesPerRevolution
    if (!(cycles < 0.5 && level > 0)) return 0
    const gain = 2 * Math.cos(2 * Math.PI * cycles)
    let last = 0
    let before = 0
    for (let index = 0; index < signal.length; index++) {
      const next = signal[index] - level + gain * last - before
      before = last
      last = next
    }
    return (4 * Math.max(0, last ** 2 + before ** 2 - gain * last * before)) / (level * signal.length) ** 2
  })
  return mean(powers)
}

/** Gives every harmonic of an order the surprise of noise, over the main lobe of the window. */
export function setAside({ step, resolution, surprises }: OrderSpectrum, order: number): void {
  for (let centre = order; centre < surprises.length * step; centre += order) {
    const last = Math.min(surprises.length - 1, (centre + 2 * resolution) / step)
    for (let bin = Math.max(0, Math.ceil((centre - 2 * resolution) / step)); bin <= last; bin++) {
      surprises[bin] = Math.min(surprises[bin], 1)
    }
  }
}
