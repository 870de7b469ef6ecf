// What is measured on a window, and on the two windows of a car together. Training and service share all of it.
import { DelayFinder } from '../../algorithms/signal/delay.ts'
import { Welch } from '../../algorithms/signal/welch.ts'
import { clamp } from '../../algorithms/statistics.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'

export const RATE_HZ = 250
export const WINDOW_SECONDS = 5
export const WINDOW_MICROS = WINDOW_SECONDS * SECOND_MICROS
export const WINDOW_SAMPLES = WINDOW_SECONDS * RATE_HZ

const BAND_EDGES_HZ = [0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 8, 10, 12.5, 15, 17.5, 20, 23, 27, 32, 38, 46]
export const BAND_CENTRES_HZ = BAND_EDGES_HZ.slice(1).map((high, band) => (BAND_EDGES_HZ[band] + high) / 2)
export const BAND_COUNT = BAND_CENTRES_HZ.length
const welch = new Welch(RATE_HZ, 256, 114)

/** Each band's mean spectral density, in dB over 1 (m/s²)²/Hz. */
export function bandLevelsDb(samples: ArrayLike<number>): Float32Array {
  const density = welch.density(samples)
  const levels = new Float32Array(BAND_COUNT)
  for (let band = 0; band < BAND_COUNT; band++) {
    const [lowHz, highHz] = [BAND_EDGES_HZ[band], BAND_EDGES_HZ[band + 1]]
    levels[band] = 10 * Math.log10(welch.bandPower(density, lowHz, highHz) / (highHz - lowHz) + 1e-10)
  }
  return levels
}

/** The band-pass filter rings for about this long after it starts. */
const SETTLING_SAMPLES = 0.4 * RATE_HZ
/** By this lag a sound bogie's response to a bump has died away. */
const LEAST_LAG_SAMPLES = 0.5 * RATE_HZ
/** Skipping samples may alias a tone, but leaves it a tone. */
const TONE_STRIDE = 5
const KURTOSIS = { tone: 1.5, noise: 3 }

/**
 * How like one steady tone a band-passed window is: 1 for a sine, and about 0.1 for a bogie that track shakes. It is the
 * correlation with itself half a second later, which needs one frequency, times the evenness of its amplitude.
 */
export function tonalityOf(filtered: Float64Array, lowHz: number): number {
  let count = 0
  let squares = 0
  let fourths = 0
  for (let index = SETTLING_SAMPLES; index < filtered.length; index += TONE_STRIDE, count++) {
    const square = filtered[index] * filtered[index]
    squares += square
    fourths += square * square
  }
  if (squares === 0) return 0
  const evenness = (KURTOSIS.noise - (count * fourths) / squares ** 2) / (KURTOSIS.noise - KURTOSIS.tone)
  // Within half a period of the band's slowest wave, any tone comes into step or into opposition.
  const mostLag = LEAST_LAG_SAMPLES + Math.min(RATE_HZ, RATE_HZ / (2 * lowHz)) + TONE_STRIDE
  let repetition = 0
  for (let lag = LEAST_LAG_SAMPLES; lag <= mostLag; lag += TONE_STRIDE) {
    let product = 0
    for (let index = SETTLING_SAMPLES; index + lag < filtered.length; index += TONE_STRIDE)
      product += filtered[index] * filtered[index + lag]
    repetition = Math.max(repetition, Math.abs(product) / (squares * (1 - lag / (count * TONE_STRIDE))))
  }
  return Math.min(1, repetition) * clamp(evenness, 0, 1)
}

/** The network sees half the rate, since track excites nothing above 50 Hz, and leaves room to shift the window. */
export const VIEW_SAMPLES = 560
const VIEW_TAPS = 16
const VIEW_START = (WINDOW_SAMPLES - 2 * VIEW_SAMPLES) / 2
const MOST_DELAY_SAMPLES = 2 * (VIEW_START - VIEW_TAPS / 2 - 1)
const LEAST_DELAY_SAMPLES = 25
const taps = new Float64Array(VIEW_TAPS)

/** Low-passes, shifts and halves the rate, then takes out the level and slope that gravity and curves add. */
export function viewOf(samples: Float32Array, shiftSamples = 0, polarity = 1): Float32Array {
  const first = Math.floor(VIEW_START + shiftSamples) - VIEW_TAPS / 2 + 1
  for (let tap = 0; tap < VIEW_TAPS; tap++) {
    const angle = Math.PI * (first + tap - VIEW_START - shiftSamples)
    taps[tap] = polarity * (angle === 0 ? 0.44 : Math.sin(0.44 * angle) / angle) * Math.cos(angle / VIEW_TAPS) ** 2
  }
  const view = new Float32Array(VIEW_SAMPLES)
  const middle = (VIEW_SAMPLES - 1) / 2
  let level = 0
  let slope = 0
  for (let index = 0; index < VIEW_SAMPLES; index++) {
    let value = 0
    for (let tap = 0, at = first + 2 * index; tap < VIEW_TAPS; tap++) value += taps[tap] * samples[at + tap]
    view[index] = value
    level += value
    slope += value * (index - middle)
  }
  level /= VIEW_SAMPLES
  slope *= 12 / (VIEW_SAMPLES * (VIEW_SAMPLES ** 2 - 1))
  for (let index = 0; index < VIEW_SAMPLES; index++) view[index] -= level + slope * (index - middle)
  return view
}

/** Two bogies' windows, moved to the same stretch of track. */
export interface Alignment {
  /** Positive if the first bogie leads. */
  readonly delaySeconds: number
  readonly agreement: number
  readonly views: readonly [Float32Array, Float32Array]
}

const delayFinder = new DelayFinder(1024, 3 / RATE_HZ, 25 / RATE_HZ)
/** Unrelated signals agree to 0.07 at a given delay, so this is over five standard deviations. */
const LEAST_AGREEMENT = 0.4

/**
 * The delay is measured, not computed from speed and spacing. So neither the names, the direction of travel, the car's
 * length, a small clock offset nor a sensor mounted the other way round need be known.
 */
export function align(first: Float32Array, second: Float32Array): Alignment | undefined {
  const { samples, agreement } = delayFinder.find(first, second, LEAST_DELAY_SAMPLES, MOST_DELAY_SAMPLES)
  if (Math.abs(agreement) < LEAST_AGREEMENT) return undefined
  return {
    delaySeconds: samples / RATE_HZ,
    agreement: Math.abs(agreement),
    views: [viewOf(first, -samples / 2), viewOf(second, samples / 2, Math.sign(agreement))],
  }
}
