// What the raw-signal networks are shown of a window, and of a car's two windows together. Training and service share all of it.
import { DelayFinder, type SignalPair } from '../../../algorithms/signal/delay.ts'
import { correlate } from '../../../algorithms/signal/fir.ts'
import { Welch } from '../../../algorithms/signal/welch.ts'
import { WINDOW_SECONDS } from '../spectra.ts'
import { LEAST_AGREEMENT } from './tuning.ts'

export const RATE_HZ = 250
export const WINDOW_SAMPLES = WINDOW_SECONDS * RATE_HZ

const BAND_EDGES_HZ = [0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 8, 10, 12.5, 15, 17.5, 20, 23, 27, 32, 38, 46]
const BANDS_HZ = BAND_EDGES_HZ.slice(1).map((highHz, band) => [BAND_EDGES_HZ[band], highHz] as const)
export const BAND_CENTRES_HZ = BANDS_HZ.map(([lowHz, highHz]) => (lowHz + highHz) / 2)
const BAND_COUNT = BANDS_HZ.length
const welch = new Welch({
  rateHz: RATE_HZ,
  length: WINDOW_SAMPLES,
  segmentLength: 256,
  overlap: 114,
  bandsHz: BANDS_HZ,
})

/** For each window, each band's mean spectral density, in dB over 1 (m/s²)²/Hz. */
export async function bandLevelsDb(windows: readonly Float32Array[]): Promise<Float32Array[]> {
  const rows = await welch.bandPowers(windows)
  for (const row of rows) {
    for (let band = 0; band < BAND_COUNT; band++)
      row[band] = 10 * Math.log10(row[band] / (BAND_EDGES_HZ[band + 1] - BAND_EDGES_HZ[band]) + 1e-10)
  }
  return rows
}

/** The network sees half the rate, since track excites nothing above 50 Hz, and leaves room to shift the window. */
export const VIEW_SAMPLES = 560
const VIEW_TAPS = 16
const VIEW_START = (WINDOW_SAMPLES - 2 * VIEW_SAMPLES) / 2
const MOST_DELAY_SAMPLES = 2 * (VIEW_START - VIEW_TAPS / 2 - 1)
const LEAST_DELAY_SAMPLES = 25
const FROM_MIDDLE = Float64Array.from({ length: VIEW_SAMPLES }, (_, index) => index - (VIEW_SAMPLES - 1) / 2)
const taps = new Float64Array(VIEW_TAPS)

/** Low-passes, shifts and halves the rate, then takes out the level and slope that gravity and curves add. */
export function viewOf(
  samples: Float32Array,
  shiftSamples = 0,
  polarity = 1,
  view = new Float32Array(VIEW_SAMPLES),
): Float32Array {
  const first = Math.floor(VIEW_START + shiftSamples) - VIEW_TAPS / 2 + 1
  for (let tap = 0; tap < VIEW_TAPS; tap++) {
    const angle = Math.PI * (first + tap - VIEW_START - shiftSamples)
    taps[tap] = polarity * (angle === 0 ? 0.44 : Math.sin(0.44 * angle) / angle) * Math.cos(angle / VIEW_TAPS) ** 2
  }
  correlate(samples, taps, first | 0, 2, view)
  let level = 0
  let slope = 0
  for (let index = 0; index < VIEW_SAMPLES; index++) {
    level += view[index]
    slope += view[index] * FROM_MIDDLE[index]
  }
  level /= VIEW_SAMPLES
  slope *= 12 / (VIEW_SAMPLES * (VIEW_SAMPLES ** 2 - 1))
  for (let index = 0; index < VIEW_SAMPLES; index++) view[index] -= level + slope * FROM_MIDDLE[index]
  return view
}

/** Two bogies' windows, moved to the same stretch of track. */
export interface Alignment {
  /** Positive if the first bogie leads. */
  readonly delaySeconds: number
  readonly agreement: number
  readonly views: readonly [Float32Array, Float32Array]
}

const delayFinder = new DelayFinder({
  length: 1024,
  band: [3 / RATE_HZ, 25 / RATE_HZ],
  leastSamples: LEAST_DELAY_SAMPLES,
  mostSamples: MOST_DELAY_SAMPLES,
})

/**
 * The delay is measured, not computed from speed and spacing. So neither the names, the direction of travel, the car's
 * length, a small clock offset nor a sensor mounted the other way round need be known.
 */
export async function align(pairs: readonly SignalPair[]): Promise<(Alignment | undefined)[]> {
  const delays = await delayFinder.find(pairs)
  // One buffer for all, since a buffer for each would cost a good part of filling it.
  const block = new Float32Array(2 * VIEW_SAMPLES * pairs.length)
  const roomOf = (view: number): Float32Array<ArrayBuffer> =>
    block.subarray(view * VIEW_SAMPLES, (view + 1) * VIEW_SAMPLES)
  return delays.map(({ samples, agreement }, index) => {
    if (!(Math.abs(agreement) >= LEAST_AGREEMENT)) return undefined
    const [first, second] = pairs[index]
    return {
      delaySeconds: samples / RATE_HZ,
      agreement: Math.abs(agreement),
      views: [
        viewOf(first, -samples / 2, 1, roomOf(2 * index)),
        viewOf(second, samples / 2, Math.sign(agreement), roomOf(2 * index + 1)),
      ],
    }
  })
}
