// The false-fault rate that a commissioning report gives, or why it gives none.
import { type Estimate, poissonInterval } from '../../algorithms/tail.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import type { Report, ReportSection } from '../../schemas/report.ts'
import { type PartStrengths, peaksOf } from './strength-record.ts'

/** Less than this has not seen one whole day of a train's duty. */
const LEAST_TRAIN_DAYS = 1
/**
 * The fewest false faults that a tail may foresee in history as long as its own, so it reaches 100 times that far.
 * The smallest tail has 11 peaks, which give its scale to 30%. At this level that is already a factor of 8 in the rate.
 */
export const LEAST_FORESEEN_FAULTS = 0.01

/** The chosen thresholds, tried on some trains' healthy parts. */
export interface Cohort {
  readonly parts: readonly PartStrengths[]
  readonly trainDays: number
  readonly estimate: Estimate
}

export interface RateFindings {
  readonly bundle: Bundle
  readonly conditions: readonly string[]
  readonly budgetPerTrainDay: number
  readonly calibration: Cohort
  readonly heldOut: Cohort
  /** Those that had any finding, assessed or not. */
  readonly parts: readonly PartStrengths[]
}

const METHOD =
  'The rate is extrapolated from the peaks of the evidence on parts that were not set aside, and its interval is 90%. ' +
  'It cannot foresee weather, routes or loads that the history lacks. The last column is what the count alone proves.'
const NONE_HELD_OUT =
  'No train could be held out, so nothing checks the thresholds: give history from at least two with healthy parts.'

export function describeRate(findings: RateFindings): {
  verdict: string
  section: ReportSection
  figures: Report['figures']
} {
  const { bundle, conditions, calibration, heldOut, budgetPerTrainDay } = findings
  const trains = new Set(findings.parts.map(({ train }) => train)).size
  const budget = 7 * trains * budgetPerTrainDay
  const isHeldOut = heldOut.parts.length > 0
  const deciding = isHeldOut ? heldOut : calibration
  const hasRate = deciding.trainDays >= LEAST_TRAIN_DAYS

  const perWeek = (count: number, { trainDays }: Cohort): number => (7 * trains * count) / trainDays
  const ratesOf = (cohort: Cohort): number[] => withinReach(cohort.estimate).map((count) => perWeek(count, cohort))
  const rowOf = (name: string, cohort: Cohort): (string | number)[] => {
    const seen = conditions.flatMap((condition) =>
      peaksOf(cohort.parts, condition).filter((peak) => peak >= (bundle.manifest.openAt[condition] ?? 1)),
    ).length
    const isEnough = hasRate && cohort.trainDays >= LEAST_TRAIN_DAYS
    const rates = isEnough ? [...ratesOf(cohort), perWeek(poissonInterval(seen)[1], cohort)] : ['-', '-', '-', '-']
    return [name, cohort.trainDays, seen, ...rates]
  }

  const [expected, low, high] = ratesOf(deciding)
  const standing = verdictOf(budget, deciding.estimate.expected > LEAST_FORESEEN_FAULTS ? expected : 0, high)
  const text = [
    `The budget for ${trains === 1 ? 'this train' : `these ${trains} trains`} is ${budget.toPrecision(2)} a week.`,
    hasRate ? standing : describeShortfall(deciding, isHeldOut, budgetPerTrainDay),
    ...(isHeldOut ? [] : [NONE_HELD_OUT]),
    ...(hasRate ? [METHOD] : []),
  ].join(' ')
  const columns = ['Trains that', 'Train-days', 'Faults seen', 'Per week', 'Low', 'High', 'Proven under']
  const rows = [rowOf('chose the thresholds', calibration), ...(isHeldOut ? [rowOf('held out', heldOut)] : [])]
  return {
    verdict: hasRate
      ? `The budget is ${budget.toPrecision(2)} false faults a week. ${standing}`
      : 'There is too little history to say how many false faults to expect.',
    section: { heading: 'Expected false faults per week', text, table: { columns, rows } },
    figures: {
      trains,
      budgetPerWeek: budget,
      assessedTrainDays: deciding.trainDays,
      ...(hasRate && { falseFaultsPerWeek: expected, falseFaultsPerWeekLow: low, falseFaultsPerWeekHigh: high }),
    },
  }
}

/** Below the least that a tail may foresee, it shows only that the count is somewhere between that and zero. */
function withinReach({ expected, low, high }: Estimate): number[] {
  const least = LEAST_FORESEEN_FAULTS
  return [Math.max(expected, least), low < least ? 0 : low, Math.max(high, least)]
}

function describeShortfall({ parts, trainDays }: Cohort, isHeldOut: boolean, budgetPerTrainDay: number): string {
  if (parts.length === 0) return 'No healthy part is left to estimate a rate from.'
  const short = (value: number): number => Number(value.toPrecision(2))
  const toMeetBudget = Math.max(LEAST_TRAIN_DAYS, LEAST_FORESEEN_FAULTS / budgetPerTrainDay)
  return (
    `There is too little history to give a rate: ${short(trainDays)} train-days were assessed` +
    `${isHeldOut ? ' on the third of the trains that is held out' : ''}. A rate takes ${LEAST_TRAIN_DAYS}, and ` +
    `showing that the budget holds takes at least ${short(toMeetBudget)}. Time in which a part is unknown does not count.`
  )
}

/** `expected` is 0 where it is too small for the tail to tell. */
function verdictOf(budget: number, expected: number, high: number): string {
  if (expected > budget) return 'The budget is not met: look at the data quality, or learn from a longer baseline.'
  return high > budget
    ? `This history is too short to show that it is met: the rate could be as high as ${Number(high.toPrecision(2))} a week.`
    : 'The extrapolated rate meets it, with its whole interval.'
}
