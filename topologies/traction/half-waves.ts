// What an open switch does to its phase: the half-wave that it should carry is missing, and the current rests at zero
// instead. Everything is relative to the RMS of the three currents, so no rating or baseline is needed.
import { mean, standardDeviation, sum } from '../../algorithms/statistics.ts'
import { partnerOf, VCES } from './channels.ts'
import { type Currents, onesidednessOf, residualOf, rmsOf } from './excerpt.ts'
import { powerOfLine, unbalanceOf } from './period.ts'
import {
  AT_EVEN_RATIO,
  BINS,
  EVEN_HARMONICS,
  EVEN_RATIO_SHARE,
  LEAN,
  LEAST_STEADINESS,
  LEAST_UNBALANCE,
  NO_CURRENT,
  RESTING,
  SIGNS_TOGETHER,
  UNBALANCE_PER_EVEN_SHARE,
} from './tuning.ts'

/** `low` and `high` lean far one way, but no further than a healthy drive can at an even pulse ratio. */
export type HalfWaveSignature = 'alternating' | 'low' | 'high' | 'no-positive' | 'no-negative' | 'none'

export interface PhaseShape {
  readonly signature: HalfWaveSignature
  /** ρ = mean(i) / mean(|i|). */
  readonly onesidedness: number
  /** The share of the time that the current spends near zero. */
  readonly dwell: number
  /** How near it comes to losing the half-wave that it leans away from, and to carrying nothing. 1 is the threshold. */
  readonly nearness: { readonly missing: number; readonly none: number }
}

interface Scale {
  readonly offsetAmps: number
  readonly rmsAmps: number
}

/** In a transient the level changes too much for the shape to mean anything. */
export function isSteady(currents: Currents, cyclesPerSample: number): boolean {
  const { length } = currents[0]
  const period = Math.floor(length / Math.round(length * cyclesPerSample))
  const ends = [rmsOf(currents, 0, period), rmsOf(currents, length - period, length)]
  return Math.min(...ends) >= LEAST_STEADINESS * rmsOf(currents)
}

/**
 * `signatures` holds those of the Vce sensors that could be read. Each test is a measure over its threshold, so "and" is
 * their least and "or" their greatest. A nearness under `exactFrom` is only an upper bound.
 */
export function shapesOf(
  currents: Currents,
  cyclesPerSample: number,
  signatures: ReadonlyMap<string, string>,
  exactFrom = 1,
): PhaseShape[] {
  const { length } = currents[0]
  const periods = Math.round(length * cyclesPerSample)
  const half = Math.floor(length / periods) * (periods >> 1)
  const rmsAmps = rmsOf(currents)
  // True currents sum to zero, so what they have in common is the sensors' offset.
  const scale = { offsetAmps: mean(currents.map(mean)), rmsAmps }
  const rhos = currents.map((samples) => onesidednessOf(samples, scale.offsetAmps))
  const dwells = currents.map((samples) => countNearZero(samples, scale, BINS.dwell) / length)
  let evenShare: number | undefined
  const isEvenRatio = (): boolean => (evenShare ??= evenShareOf(currents, cyclesPerSample, scale)) > EVEN_RATIO_SHARE

  const missingOf = (samples: Float32Array, leg: number): number => {
    const [lean, sign] = [Math.abs(rhos[leg]), Math.sign(rhos[leg])]
    const others = dwells.toSpliced(leg, 1)
    const [overBoth, overEither] = [dwells[leg] - Math.max(...others), dwells[leg] - Math.min(...others)]
    const resting = Math.max(
      Math.min(lean / RESTING.lean, overBoth / RESTING.overBoth),
      Math.min(lean / RESTING.farLean, overEither / RESTING.overEither),
    )
    const restsOrLeans = (least: number): number => Math.max(resting, ninesOf(lean) / ninesOf(least))
    if (restsOrLeans(LEAN.far) < exactFrom) return restsOrLeans(LEAN.far)
    const halves = [0, length - half].map((from) => sign * onesidednessOf(samples, scale.offsetAmps, from, from + half))
    const lasting = Math.min(...halves) / (LEAN.kept * lean)
    // A torque step unbalances only the half that it falls in.
    const stretches = [
      currents,
      ...[0, length - half].map((from) => currents.map((all) => all.subarray(from, from + half))),
    ]
    const unbalance = Math.min(...stretches.map((stretch) => unbalanceOf(stretch, cyclesPerSample)))
    const common = Math.min(lasting, unbalance / LEAST_UNBALANCE.always)
    if (common < exactFrom) return common
    // It takes more to accuse a switch whose Vce is not seen to block.
    const conduction = signatures.get(VCES[sign < 0 ? leg : partnerOf(leg)])
    const unlessSeen = (nearness: number): number => (conduction === 'blocks-when-on' ? Infinity : nearness)
    const rest = restOf(samples, currents, scale)
    if (!isEvenRatio()) {
      const signs = unbalance + SIGNS_TOGETHER.rest * rest + SIGNS_TOGETHER.nines * ninesOf(lean)
      const plain = Math.min(unbalance / LEAST_UNBALANCE.withoutVce, signs / SIGNS_TOGETHER.least)
      // Near seven pulses to a period a sideband unbalances a healthy drive, whose current then lingers but never rests.
      const shown = Math.max(Math.min(resting, unlessSeen(rest / RESTING.still)), ninesOf(lean) / ninesOf(LEAN.missing))
      return Math.min(common, shown, unlessSeen(plain))
    }
    // A healthy current can lean all the way here.
    const leastUnbalance = conduction ? LEAST_UNBALANCE.againstVce : LEAST_UNBALANCE.withoutVce
    const overrules = unlessSeen(unbalance / Math.max(leastUnbalance, UNBALANCE_PER_EVEN_SHARE * evenShare!))
    // A healthy current only grazes zero, and so does the neighbour of an open phase.
    const isOutdone = rhos.some((other) => -sign * other > lean)
    const score =
      AT_EVEN_RATIO.nines * ninesOf(lean) +
      AT_EVEN_RATIO.rest * rest +
      AT_EVEN_RATIO.dwellOverOthers * overBoth +
      AT_EVEN_RATIO.evenShare * evenShare!
    const standsOut = isOutdone ? overBoth / RESTING.overBoth : Infinity
    return Math.min(common, restsOrLeans(LEAN.far), overrules, standsOut, score / AT_EVEN_RATIO.threshold)
  }

  const signatureOf = (leg: number, { missing, none }: PhaseShape['nearness']): HalfWaveSignature => {
    const lean = Math.abs(rhos[leg])
    if (none >= 1) return 'none'
    if (missing >= 1) return rhos[leg] < 0 ? 'no-positive' : 'no-negative'
    // One DC vector makes all three lean. The network would take them for three witnesses, so the furthest speaks alone.
    if (lean < LEAN.far || rhos.some((other) => Math.abs(other) > lean)) return 'alternating'
    return lean < LEAN.farAtEvenRatio && isEvenRatio() ? 'alternating' : rhos[leg] < 0 ? 'low' : 'high'
  }
  return currents.map((samples, leg) => {
    const nearness = {
      missing: missingOf(samples, leg),
      none: Math.min(dwells[leg] / NO_CURRENT.dwell, (NO_CURRENT.share * rmsAmps) / rmsOf([samples])),
    }
    return { signature: signatureOf(leg, nearness), onesidedness: rhos[leg], dwell: dwells[leg], nearness }
  })
}

/** -log10(1 - |ρ|), up to 3. It spreads out the leans near 1, which are the ones that matter. */
function ninesOf(lean: number): number {
  return -Math.log10(Math.max(0.001, 1 - lean))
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
