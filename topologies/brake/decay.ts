// A lapped valve tops up an external leak, so the held pressure hardly shows it. What shows is the overshoot: a sound
// cylinder loses it slowly, and a leaking one several times faster. The healthy decay is the valve's own, as learned.
import { shiftLogLikelihoodRatio } from '../../algorithms/sprt.ts'
import { BLOCK_MIDDLES_SECONDS } from './cycle.ts'

/** The leak of the paper's Table 4 drains the cylinder this many times faster than its seals do. */
const SPEED_UP = 4
/** A smaller overshoot, or a smaller gap between the two decays, may be no more than the model's own error. */
const LEAST = { overshootKpa: 0.3, deviations: 2.5 } as const
/** Nearer hypotheses are pushed this far apart, so that a frozen model's error stays on the healthy side. */
const LEAST_TESTED_DEVIATIONS = 3.5

/**
 * The log-likelihood ratio of the fast decay against the healthy one, with the cycle's offset left free.
 * Null where the valve has too little overshoot to tell.
 */
export function fastDecayRatio(
  residualsKpa: readonly number[],
  healthyKpa: readonly number[],
  scattersKpa: readonly number[],
): number | null {
  let peak = 0
  for (let block = 1; block < healthyKpa.length; block++) if (healthyKpa[block] > healthyKpa[peak]) peak = block
  if (healthyKpa[peak] - healthyKpa.at(-1)! < LEAST.overshootKpa) return null

  // Weighted sums for the regression of the residuals on the contrast between the two decays.
  let weights = 0
  let contrasts = 0
  let residuals = 0
  let squares = 0
  let products = 0
  const peakSeconds = BLOCK_MIDDLES_SECONDS[peak]
  for (let block = 0; block < residualsKpa.length; block++) {
    const fastSeconds = peakSeconds + SPEED_UP * (BLOCK_MIDDLES_SECONDS[block] - peakSeconds)
    const contrast = block <= peak ? 0 : interpolate(healthyKpa, fastSeconds) - healthyKpa[block]
    const weight = 1 / (scattersKpa[block] * scattersKpa[block])
    weights += weight
    contrasts += weight * contrast
    residuals += weight * residualsKpa[block]
    squares += weight * contrast * contrast
    products += weight * contrast * residualsKpa[block]
  }
  const deviations = Math.sqrt(squares - (contrasts * contrasts) / weights)
  if (!(deviations >= LEAST.deviations)) return null
  const score = (products - (contrasts * residuals) / weights) / deviations
  return shiftLogLikelihoodRatio(score, Math.max(deviations, LEAST_TESTED_DEVIATIONS), 1)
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
