// What an open switch does to its phase: the half-wave that it should carry is missing, and the current rests at zero
// instead. Everything is relative to the RMS of the three currents, so no rating or baseline is needed.
import { mean, standardDeviation, sum } from '../../algorithms/statistics.ts'
import { type Currents, onesidednessOf, residualOf, rmsOf } from './excerpt.ts'
import { powerOfLine } from './period.ts'

/** `low` and `high` lean far one way, but no further than a healthy drive can at an even pulse ratio. */
export type HalfWaveSignature = 'alternating' | 'low' | 'high' | 'no-positive' | 'no-negative' | 'none'

export interface PhaseShape {
  readonly signature: HalfWaveSignature
  /** ρ = mean(i) / mean(|i|). */
  readonly onesidedness: number
  /** The share of the time that the current spends near zero. */
  readonly dwell: number
}

interface Scale {
  readonly offsetAmps: number
  readonly rmsAmps: number
}

/** A band about zero may sit a little off centre, since sensors have offsets. Its widths are 0.2 and 0.1 RMS. */
const BINS = { perRms: 40, reach: 11, dwell: 8, rest: 4 }
/** Even harmonics above this share of the RMS show an even pulse ratio, at which the modulator itself makes DC. */
const EVEN_RATIO_SHARE = 0.11
const EVEN_HARMONICS = [4, 6, 8]
/** A logistic regression, rounded, on simulated drives at even pulse ratios. `nines` is -log10(1 - |ρ|), up to 3. */
const AT_EVEN_RATIO = { nines: 1, rest: 15, dwellOverOthers: 4, evenShare: -2.7, threshold: 1.9 }
const LEAST_STEADINESS = 0.75
const NO_CURRENT_SHARE = 0.3

/** Undefined in a transient, when the level changes too much for the shape to mean anything. */
export function shapesOf(currents: Currents, cyclesPerSample: number): PhaseShape[] | undefined {
  const { length } = currents[0]
  const periods = Math.round(length * cyclesPerSample)
  const period = Math.floor(length / periods)
  const half = period * (periods >> 1)
  const rmsAmps = rmsOf(currents)
  const ends = [rmsOf(currents, 0, period), rmsOf(currents, length - period, length)]
  if (Math.min(...ends) < LEAST_STEADINESS * rmsAmps) return undefined
  // True currents sum to zero, so what they have in common is the sensors' offset.
  const scale = { offsetAmps: mean(currents.map(mean)), rmsAmps }
  const rhos = currents.map((samples) => onesidednessOf(samples, scale.offsetAmps))
  const dwells = currents.map((samples) => countNearZero(samples, scale, BINS.dwell) / length)

  const signatureOf = (samples: Float32Array, leg: number): HalfWaveSignature => {
    const [lean, sign, dwell] = [Math.abs(rhos[leg]), Math.sign(rhos[leg]), dwells[leg]]
    if (dwell > 0.5 && rmsOf([samples]) < NO_CURRENT_SHARE * scale.rmsAmps) return 'none'
    const others = dwells.toSpliced(leg, 1)
    const [overBoth, overEither] = [dwell - Math.max(...others), dwell - Math.min(...others)]
    if (lean < 0.1 || (lean < 0.75 && overEither < 0.1)) return 'alternating'

    const evenShare = evenShareOf(currents, cyclesPerSample, scale)
    const isEvenRatio = evenShare > EVEN_RATIO_SHARE
    // A regenerating drive under current control gets much of the half-wave through the diode, but still rests at zero.
    let isMissing = lean > 0.92 || overBoth > 0.11 || (lean > 0.5 && overEither > 0.15)
    if (isEvenRatio) {
      // A healthy current can lean all the way here, but it only grazes zero. So can the neighbour of an open phase.
      const isOutdone = rhos.some((other) => -sign * other > lean) && overBoth < 0.11
      const score =
        AT_EVEN_RATIO.nines * Math.min(3, -Math.log10(1 - lean)) +
        AT_EVEN_RATIO.rest * restOf(samples, currents, scale) +
        AT_EVEN_RATIO.dwellOverOthers * overBoth +
        AT_EVEN_RATIO.evenShare * evenShare
      isMissing = !isOutdone && (lean > 0.8 || isMissing) && score > AT_EVEN_RATIO.threshold
    }
    const halves = [
      onesidednessOf(samples, scale.offsetAmps, 0, half),
      onesidednessOf(samples, scale.offsetAmps, length - half),
    ]
    if (isMissing && halves.every((rho) => sign * rho > 0.6 * lean)) return sign < 0 ? 'no-positive' : 'no-negative'
    return lean < (isEvenRatio ? 0.9 : 0.8) ? 'alternating' : sign < 0 ? 'low' : 'high'
  }
  return currents.map((samples, leg) => ({
    signature: signatureOf(samples, leg),
    onesidedness: rhos[leg],
    dwell: dwells[leg],
  }))
}

function evenShareOf(currents: Currents, cyclesPerSample: number, { rmsAmps }: Scale): number {
  const { length } = currents[0]
  // A torque step moves the frequency and smears the lines, so they are sought in stretches of four periods.
  const stretch = Math.min(length, Math.round(4 / cyclesPerSample))
  let most = 0
  for (let from = 0; from + stretch <= length; from += stretch) {
    const powerOf = (samples: Float32Array): number =>
      sum(EVEN_HARMONICS.map((order) => powerOfLine(samples.subarray(from, from + stretch), order * cyclesPerSample)))
    most = Math.max(most, mean(currents.map(powerOf)))
  }
  return Math.sqrt(most) / rmsAmps
}

/** The share of the time for which the current is both near zero and still, as it is when nothing conducts. */
function restOf(samples: Float32Array, currents: Currents, scale: Scale): number {
  const steps = samples.subarray(1).map((amps, index) => amps - samples[index])
  const stillAmps = standardDeviation(steps) / 4 + standardDeviation(residualOf(currents)) / Math.sqrt(3)
  const stillLevels = steps.map((step, index) => (Math.abs(step) < stillAmps ? samples[index] + step / 2 : Infinity))
  return countNearZero(stillLevels, scale, BINS.rest) / steps.length
}

const histogram = new Int32Array(2 * BINS.reach)

function countNearZero(samples: Float32Array, { offsetAmps, rmsAmps }: Scale, bandBins: number): number {
  histogram.fill(0)
  const binsPerAmp = BINS.perRms / rmsAmps
  for (let index = 0; index < samples.length; index++) {
    const bin = (samples[index] - offsetAmps) * binsPerAmp + BINS.reach
    if (bin >= 0 && bin < histogram.length) histogram[bin | 0]++
  }
  let inBand = 0
  let most = 0
  for (let bin = 0; bin < histogram.length; bin++) {
    inBand += histogram[bin] - (bin < bandBins ? 0 : histogram[bin - bandBins])
    most = Math.max(most, inBand)
  }
  return most
}
