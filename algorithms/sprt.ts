// Wald's sequential probability ratio test, for a shift in the mean of independent Gaussian observations.
import { ModelError } from './errors.ts'
import { clamp } from './statistics.ts'

/** In log-likelihood units. */
export interface SprtBoundaries {
  readonly upper: number
  readonly lower: number
}

export type SprtVerdict = 'shifted' | 'normal' | 'undecided'

/** `alpha` is the chance of calling normal data shifted, and `beta` that of missing the shift. */
export function sprtBoundaries(alpha: number, beta: number): SprtBoundaries {
  if (!(alpha > 0 && beta > 0 && alpha + beta < 1)) {
    throw new ModelError('bad-error-rates', `α = ${alpha} and β = ${beta} must be positive and sum to less than 1.`)
  }
  return { upper: Math.log((1 - beta) / alpha), lower: Math.log(beta / (1 - alpha)) }
}

/** The log-likelihood ratio of one observation for a mean of `shift`, of either sign, against a mean of zero. */
export function shiftLogLikelihoodRatio(residual: number, shift: number, variance: number): number {
  return (shift / variance) * (residual - shift / 2)
}

/** The caller sums the ratios, and starts again from zero after any verdict but `undecided`. */
export function sprtVerdict(ratio: number, boundaries: SprtBoundaries): SprtVerdict {
  if (ratio >= boundaries.upper) return 'shifted'
  return ratio <= boundaries.lower ? 'normal' : 'undecided'
}

/** The summed ratio for display: -1 at the normal boundary, 0 with no evidence, 1 at the shifted one. */
export function scaledRatio(ratio: number, boundaries: SprtBoundaries): number {
  return clamp(ratio / (ratio > 0 ? boundaries.upper : -boundaries.lower), -1, 1)
}
