// Page's cumulative sum: a sequential test floored at zero, so that a long healthy past does not delay an alarm.

export function advanceCusum(sum: number, logLikelihoodRatio: number): number {
  return Math.max(0, sum + logLikelihoodRatio)
}
