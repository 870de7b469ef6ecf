// What is measured on one bogie's window, at whatever rate it has.
import type { BandSpectrum } from '../../algorithms/signal/band-spectrum.ts'
import { thirdOrderBandPass, type WindowFilter } from '../../algorithms/signal/butterworth.ts'
import { mean } from '../../algorithms/statistics.ts'
import * as avro from '../../schemas/avro.ts'
import type { SuspensionOptions } from './options.ts'
import { BAND_EDGES_HZ, bandSpectrumAt, DAMPER_RATE_HZ, SEGMENT_SECONDS, WINDOW_SECONDS } from './spectra.ts'
import { TONALITY_FROM_SHARE } from './tuning.ts'

export const readingFields = {
  part: avro.string,
  endMicros: avro.long,
  speedKmh: avro.double,
  speedChangeKmh: avro.double,
  /** In (m/s²)²/Hz. Null where the rate is too low to judge dampers. */
  densities: avro.nullable(avro.float32Array),
  /** Of the hunting band: in m/s², and from 0 to 1. */
  huntingRms: avro.double,
  tonality: avro.double,
  /** The samples at 250 Hz. Null unless raw-signal networks can take the window. */
  signal: avro.nullable(avro.float32Array),
}
export type Reading = { readonly [Field in keyof typeof readingFields]: avro.Infer<(typeof readingFields)[Field]> }
export type Vibration = Pick<Reading, 'densities' | 'huntingRms' | 'tonality'>

/** A clock that runs this slow still counts as having its rate. */
export const RATE_TOLERANCE = 0.98

/** Returns a function that measures a window. Its first `leadIn` samples belong to the window before. */
export function vibrationMeter(options: SuspensionOptions): (samples: Float32Array, leadIn: number) => Vibration {
  const { huntingLowHz: lowHz, huntingHighHz: highHz } = options
  const huntingWidthsHz = BAND_EDGES_HZ.slice(1).map((edgeHz, band) =>
    Math.max(0, Math.min(edgeHz, highHz) - Math.max(BAND_EDGES_HZ[band], lowHz)),
  )
  const byRate: { spectrum: BandSpectrum; bandPass: WindowFilter }[] = []
  return (samples, leadIn) => {
    const rateHz = Math.round((samples.length - leadIn) / WINDOW_SECONDS)
    const { spectrum, bandPass } = (byRate[rateHz] ??= {
      spectrum: bandSpectrumAt(rateHz),
      bandPass: thirdOrderBandPass(lowHz, Math.min(highHz, 0.45 * rateHz), rateHz),
    })
    const starts: number[] = []
    for (let second = 0; second < WINDOW_SECONDS; second++) {
      const start = samples.length - (SEGMENT_SECONDS + second) * rateHz
      if (start >= 0) starts.push(start)
    }
    const densities = spectrum.densities(samples, starts)
    let power = 0
    for (let band = 0; band < densities.length; band++) power += densities[band] * huntingWidthsHz[band]
    const huntingRms = Math.sqrt(power)
    let tonality = 0
    if (huntingRms >= TONALITY_FROM_SHARE * options.huntingRms) {
      const filtered = new Float32Array(samples.length)
      bandPass(filtered, samples, mean(samples))
      tonality = tonalityOf(filtered.subarray(leadIn), lowHz)
    }
    return { densities: rateHz >= RATE_TOLERANCE * DAMPER_RATE_HZ ? densities : null, huntingRms, tonality }
  }
}

/** The band-pass filter rings for about this long after it starts. */
const SETTLING_SECONDS = 0.4
/** By this lag a sound bogie's response to a bump has died away. */
const LEAST_LAG_SECONDS = 0.5
/** Skipping samples may alias a tone, but leaves it a tone. */
const TONE_RATE_HZ = 40
const KURTOSIS = { tone: 1.5, noise: 3 }
const thinned = new Float64Array(2 * TONE_RATE_HZ * WINDOW_SECONDS)

/**
 * How like one steady tone a band-passed window is: 1 for a sine, and about 0.1 for a bogie that track shakes. It is the
 * correlation with itself half a second later, which needs one frequency, times the evenness of its amplitude.
 */
export function tonalityOf(filtered: Float32Array, lowHz: number): number {
  const rateHz = filtered.length / WINDOW_SECONDS
  const stride = Math.max(1, Math.floor(rateHz / TONE_RATE_HZ))
  let count = 0
  let squares = 0
  let fourths = 0
  for (let index = Math.round(SETTLING_SECONDS * rateHz); index < filtered.length; index += stride) {
    const square = filtered[index] * filtered[index]
    thinned[count++] = filtered[index]
    squares += square
    fourths += square * square
  }
  if (fourths === 0) return 0
  const evenness = (KURTOSIS.noise - (count * fourths) / squares ** 2) / (KURTOSIS.noise - KURTOSIS.tone)
  if (evenness <= 0) return 0
  // Within half a period of the band's slowest wave, any tone comes into step or into opposition.
  const mostLag = ((LEAST_LAG_SECONDS + Math.min(1, 1 / (2 * lowHz))) * rateHz) / stride + 1
  let repetition = 0
  for (let lag = Math.round((LEAST_LAG_SECONDS * rateHz) / stride); lag <= mostLag; lag++) {
    let product = 0
    for (let index = lag; index < count; index++) product += thinned[index - lag] * thinned[index]
    repetition = Math.max(repetition, Math.abs(product) / (squares * (1 - lag / count)))
  }
  return Math.min(1, repetition) * Math.min(1, evenness)
}
