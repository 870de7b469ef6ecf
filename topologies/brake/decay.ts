// A lapped valve tops up an external leak, so the held pressure hardly shows it. What shows is the overshoot: a sound
// cylinder loses it slowly, and a leaking one several times faster. The healthy decay is the valve's own, as learned.
import { shiftLogLikelihoodRatio } from '../../algorithms/sprt.ts'
import { BLOCK_MIDDLES_SECONDS } from './cycle.ts'
import { LEAST, LEAST_TESTED_DEVIATIONS, SPEED_UPS } from './tuning.ts'

export interface ObservedDecay {
  readonly healthyKpa: readonly number[]
  /** Departures from that, as far as the hold lasted. */
  readonly residualsKpa: readonly number[]
  /** Of each block, and of the offset that all blocks of a cycle share. */
  readonly scattersKpa: readonly number[]
  readonly offsetScatterKpa: number
}

/** The log-likelihood ratio of an external leak. Null where the valve has too little overshoot to tell. */
export function fastDecayRatio(observed: ObservedDecay): number | null {
  const { healthyKpa } = observed
  let peak = 0
  for (let block = 1; block < healthyKpa.length; block++) if (healthyKpa[block] > healthyKpa[peak]) peak = block
  if (healthyKpa[peak] - healthyKpa.at(-1)! < LEAST.overshootKpa) return null

  let best: number | null = null
  for (const speedUp of SPEED_UPS) {
    // Against a healthy decay the cycle's offset is left free, so friction and a sensor's zero cannot matter.
    const shape = contrastOf(observed, peak, speedUp, Infinity)
    if (!(shape.deviations >= LEAST.deviations)) continue
    let ratio = shiftLogLikelihoodRatio(shape.score, Math.max(shape.deviations, LEAST_TESTED_DEVIATIONS), 1)
    // A slight internal leak flattens the hold too, but at the top of the overshoot. There the offset does tell.
    if (ratio > 0)
      ratio = Math.min(ratio, ratioWithOffset(observed, peak, speedUp) - ratioWithOffset(observed, peak, 0))
    best = Math.max(best ?? -Infinity, ratio)
  }
  return best
}

function ratioWithOffset(observed: ObservedDecay, peak: number, speedUp: number): number {
  const { score, deviations } = contrastOf(observed, peak, speedUp, observed.offsetScatterKpa)
  return shiftLogLikelihoodRatio(score, deviations, 1)
}

/** How far a decay at another speed lies from the healthy one, and how far the cycle lies towards it, in deviations. */
function contrastOf(
  { healthyKpa, residualsKpa, scattersKpa }: ObservedDecay,
  peak: number,
  speedUp: number,
  offsetScatterKpa: number,
): { deviations: number; score: number } {
  let weights = 1 / (offsetScatterKpa * offsetScatterKpa)
  let contrasts = 0
  let residuals = 0
  let squares = 0
  let products = 0
  const peakSeconds = BLOCK_MIDDLES_SECONDS[peak]
  for (let block = 0; block < residualsKpa.length; block++) {
    const fastSeconds = peakSeconds + speedUp * (BLOCK_MIDDLES_SECONDS[block] - peakSeconds)
    const contrast = block <= peak ? 0 : interpolate(healthyKpa, fastSeconds) - healthyKpa[block]
    const weight = 1 / (scattersKpa[block] * scattersKpa[block])
    weights += weight
    contrasts += weight * contrast
    residuals += weight * residualsKpa[block]
    squares += weight * contrast * contrast
    products += weight * contrast * residualsKpa[block]
  }
  const deviations = Math.sqrt(squares - (contrasts * contrasts) / weights)
  return { deviations, score: (products - (contrasts * residuals) / weights) / deviations }
}

/** The profile at a time after its first block, held at its last value. */
function interpolate(profileKpa: readonly number[], seconds: number): number {
  for (let block = 1; block < profileKpa.length; block++) {
    if (seconds > BLOCK_MIDDLES_SECONDS[block]) continue
    const share =
      (BLOCK_MIDDLES_SECONDS[block] - seconds) / (BLOCK_MIDDLES_SECONDS[block] - BLOCK_MIDDLES_SECONDS[block - 1])
    return profileKpa[block] + share * (profileKpa[block - 1] - profileKpa[block])
  }
  return profileKpa.at(-1)!
}
