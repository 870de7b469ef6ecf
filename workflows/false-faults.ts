import { type Estimate, estimateAbove, fitTail } from '../algorithms/tail.ts'
import { type PartStrengths, peaksOf } from './strength-record.ts'

/** Five wasted inspections a week on 300 trains, over all topologies. */
export const BUDGET_PER_TRAIN_DAY = 1 / 420
/** Each of the four topologies, and the sensor checks, get an equal share. */
export const SHARE_PER_TRAIN_DAY = BUDGET_PER_TRAIN_DAY / 5

export type { Estimate }

/** The false faults to expect from these parts in data as long as theirs. */
export function estimateFalseFaults(
  parts: readonly PartStrengths[],
  conditions: readonly string[],
  openAt: Readonly<Record<string, number>>,
): Estimate {
  const series = conditions.map((condition) => ({ peaks: peaksOf(parts, condition), level: openAt[condition] ?? 1 }))
  return estimateAbove(series, fitTail)
}
