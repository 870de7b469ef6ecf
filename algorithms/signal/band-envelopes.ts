// The squared envelope of a signal in several bands, after whitening it (Randall and Antoni, "Rolling element bearing
// diagnostics: a tutorial", Mechanical Systems and Signal Processing 25, 2011).
//
//   W(k) = X(k) / √max(floor(k), |X(k)|² / c)       whitened, with no tone above c times the floor
//   e(t) = |Σ W(k) exp(2πikt/N)|², k in the band    the squared magnitude of the band's analytic signal
import { mean, sum } from '../statistics.ts'
import { noiseFloorOf, powersOf, transformFor } from './fft.ts'

export interface EnvelopeSettings {
  /** Each band reaches from one edge to the next, or to half the sampling rate. */
  readonly edgesHz: readonly number[]
  /** The width over which the spectrum is levelled. */
  readonly floorWidthHz: number
  /** c above. */
  readonly mostOverFloor: number
}

/** Without a taper, the jump between the signal's two ends would be a click in every band. */
const TAPER_SECONDS = 0.002

export interface BandEnvelope {
  readonly lowHz: number
  readonly highHz: number
  /** Of the signal in this band, as it was before whitening. */
  readonly meanSquare: number
  /** Of the whitened signal. That of noise has a mean in proportion to the band's width, so a sum of them is a wider band's. */
  readonly envelope: Float32Array
}

/**
 * Gives each band's mean envelope from each cut to the next. The cuts rise from 0, the signal's start, to 1, its end, so
 * cuts at equal angles of a shaft take out changes in its speed. A band must have a quarter of its width to count.
 */
export function bandEnvelopes(
  samples: Float32Array,
  rateHz: number,
  cuts: Float64Array,
  settings: EnvelopeSettings,
): BandEnvelope[] {
  const { spectrum, powers } = whitened(samples, rateHz, settings)
  const size = spectrum.length
  const { edgesHz } = settings
  return edgesHz.slice(1).flatMap((edgeHz, band) => {
    const [lowHz, highHz] = [edgesHz[band], Math.min(edgeHz, rateHz / 2)]
    if (highHz < lowHz + (edgeHz - lowHz) / 4) return []
    const [from, to] = [lowHz, highHz].map((hz) => Math.round((hz * size) / rateHz))
    // Squaring doubles the band's width. With less room, a flat's high harmonics would fold back as false lines.
    const { fft, input, output } = transformFor(2 * (to - from))
    input.set(spectrum.subarray(2 * from, 2 * to))
    fft.inverseTransform(output, input)
    const envelope = meansBetween(powersOf(output, fft.size), cuts, (fft.size * samples.length) / size)
    for (let index = 0; index < envelope.length; index++) envelope[index] *= fft.size ** 2 / size
    const meanSquare = (2 * sum(powers.subarray(from, to))) / (size * samples.length)
    return [{ lowHz, highHz, meanSquare, envelope }]
  })
}

/** The mean of a staircase of unit steps between the cuts times `scale`, which resamples it with little aliasing. */
function meansBetween(values: Float32Array, cuts: Float64Array, scale: number): Float32Array {
  const means = new Float32Array(cuts.length - 1)
  let [step, whole, before] = [0, 0, 0]
  for (let cut = 0; cut < cuts.length; cut++) {
    const position = cuts[cut] * scale
    while (step + 1 <= position && step + 1 < values.length) whole += values[step++]
    const area = whole + (position - step) * values[step]
    if (cut > 0) means[cut - 1] = (area - before) / (position - cuts[cut - 1] * scale)
    before = area
  }
  return means
}

/** The bins below half the sampling rate, as pairs of a real and an imaginary part, and their powers before whitening. */
function whitened(
  samples: Float32Array,
  rateHz: number,
  settings: EnvelopeSettings,
): { spectrum: Float64Array; powers: Float32Array } {
  const { fft, input, output } = transformFor(samples.length)
  const level = mean(samples)
  for (let index = 0; index < samples.length; index++) input[index] = samples[index] - level
  const taper = Math.min(Math.round(TAPER_SECONDS * rateHz), samples.length >> 1)
  for (let index = 0; index < taper; index++) {
    const gain = Math.sin((Math.PI * (index + 0.5)) / (2 * taper)) ** 2
    input[index] *= gain
    input[samples.length - 1 - index] *= gain
  }
  fft.realTransform(output, input)
  const powers = powersOf(output, fft.size / 2)
  const floor = noiseFloorOf(powers, (settings.floorWidthHz * fft.size) / rateHz)
  const spectrum = output.slice(0, fft.size)
  for (let bin = 0; bin < powers.length; bin++) {
    const gain = 1 / Math.sqrt(Math.max(floor[bin], powers[bin] / settings.mostOverFloor))
    spectrum[2 * bin] *= gain
    spectrum[2 * bin + 1] *= gain
  }
  return { spectrum, powers }
}
