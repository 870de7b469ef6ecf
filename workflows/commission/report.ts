import { poissonInterval } from '../../algorithms/tail.ts'
import type { Survey } from '../../ingest/index.ts'
import { MAX_OPEN_AT } from '../../operators/verdict/assessment.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Health } from '../../schemas/health.ts'
import type { Report, ReportSection } from '../../schemas/report.ts'
import type { Estimate } from '../false-faults.ts'
import { type PartStrengths, peaksOf } from '../strength-record.ts'

/** The chosen thresholds, tried on some trains' healthy parts. */
export interface Trial {
  readonly parts: readonly PartStrengths[]
  readonly trainDays: number
  readonly estimate: Estimate
}

export interface Findings {
  readonly bundle: Bundle
  readonly conditions: readonly string[]
  readonly budgetPerTrainDay: number
  readonly calibration: Trial
  readonly heldOut: Trial
  readonly assessed: readonly PartStrengths[]
  readonly sick: ReadonlyMap<PartStrengths, string>
  readonly faults: readonly Fault[]
  /** Each part's last. */
  readonly health: readonly Health[]
  readonly rejected: { readonly count: number; readonly firstReason?: string }
  readonly survey: Survey
  readonly smallest: readonly { readonly condition: string; readonly size: string }[]
}

export function commissioningReport(findings: Findings): Report {
  const { bundle, conditions, calibration, heldOut, assessed, sick } = findings
  const { openAt, topology } = bundle.manifest
  const trains = new Set(assessed.map(({ train }) => train)).size
  const weekly = ({ estimate: { expected, low, high }, trainDays }: Trial): number[] =>
    [expected, low, high].map((count) => (7 * trains * count) / trainDays)
  const passesIn = ({ parts }: Trial): number =>
    conditions.flatMap((name) => peaksOf(parts, name).filter((peak) => peak >= (openAt[name] ?? 1))).length
  const trials = Object.entries({ 'chose the thresholds': calibration, 'held out': heldOut }).filter(
    ([, { trainDays }]) => trainDays > 0,
  )
  const [expected, low, high] = trials.length > 0 ? weekly(trials.at(-1)![1]) : []
  const budget = 7 * trains * findings.budgetPerTrainDay

  const falseFaults: ReportSection = {
    heading: 'Expected false faults per week',
    text: [
      `The budget for ${trains === 1 ? 'this train' : `these ${trains} trains`} is ${budget.toPrecision(2)} a week. ${verdictOf(budget, expected, high)}`,
      heldOut.trainDays > 0
        ? ''
        : 'No train could be held out, so nothing checks the thresholds: give history from at least two with healthy parts.',
      'The rate is extrapolated from the peaks of the evidence on parts that were not set aside, and its interval is 90%.',
      'It cannot foresee weather, routes or loads that the history lacks. The last column is what the count alone proves.',
    ]
      .filter(Boolean)
      .join(' '),
    table: {
      columns: ['Trains that', 'Train-days', 'Faults seen', 'Per week', 'Low', 'High', 'Proven under'],
      rows: trials.map(([name, trial]) => {
        const provenUnder = (7 * trains * poissonInterval(passesIn(trial))[1]) / trial.trainDays
        return [name, trial.trainDays, passesIn(trial), ...weekly(trial), provenUnder]
      }),
    },
  }
  const thresholds: ReportSection = {
    heading: 'Thresholds',
    text: `Each is a multiple of the detector's own, from 1 to ${MAX_OPEN_AT}.`,
    table: { columns: ['Condition', 'Opens at'], rows: conditions.map((name) => [name, openAt[name] ?? 1]) },
  }
  const smallest: ReportSection = {
    heading: 'Smallest detectable fault',
    table: { columns: ['Condition', 'Size'], rows: findings.smallest.map(({ condition, size }) => [condition, size]) },
  }
  return {
    title: `Commissioning ${topology}: bundle ${bundle.manifest.hash}`,
    figures: {
      trains,
      assessedParts: assessed.length,
      sickParts: sick.size,
      budgetPerWeek: budget,
      ...(trials.length > 0 && {
        falseFaultsPerWeek: expected,
        falseFaultsPerWeekLow: low,
        falseFaultsPerWeekHigh: high,
      }),
    },
    sections: [partsSection(findings), falseFaults, thresholds, smallest, qualitySection(findings)],
  }
}

function verdictOf(budget: number, expected: number | undefined, high: number): string {
  if (expected === undefined) return 'No healthy part is left to estimate it from.'
  if (expected > budget) return 'The budget is not met: look at the data quality, or learn from a longer baseline.'
  return high > budget
    ? `This history is too short to show that it is met: the rate could be as high as ${Number(high.toPrecision(2))} a week.`
    : 'The extrapolated rate meets it, with its whole interval.'
}

function partsSection({ assessed, sick, faults, health }: Findings): ReportSection {
  const keyOf = ({ train, part }: { train: string; part: string }): string => `${train}\n${part}`
  const isAssessed = new Set(assessed.map(keyOf))
  const faultsOf = Map.groupBy(faults, keyOf)
  const rows = [
    ...[...sick].map(([part, condition]) => {
      const summary = faultsOf.get(keyOf(part))?.find((fault) => fault.condition === condition)?.summary
      return [part.train, part.part, 'set aside as sick', summary ?? condition]
    }),
    ...faults
      .filter(({ condition }) => condition === 'sensor')
      .map(({ train, part, summary }) => [train, part, 'sensor fault', summary]),
    ...health
      .filter((last) => !isAssessed.has(keyOf(last)))
      .map(({ train, part, reason }) => [train, part, 'not assessed', reason ?? '']),
  ]
  return {
    heading: 'Parts',
    text: `${assessed.length} parts were assessed, and ${sick.size} of them set aside as sick. Those keep their baselines, but have no say in the thresholds.`,
    table: rows.length > 0 ? { columns: ['Train', 'Part', 'Standing', 'Why'], rows } : undefined,
  }
}

function qualitySection({ survey: { sensors, frames }, rejected }: Findings): ReportSection {
  const rows = sensors.map(({ train, part, channel, rateHz, samples, missing, gaps, repeats, flat, unitProblem }) => {
    const counts = [rateHz, samples, (100 * missing) / samples, gaps.count, repeats, flat.count]
    return [train, part, channel, ...counts, unitProblem ?? '']
  })
  const columns = [
    'Train',
    'Part',
    'Channel',
    'Hz',
    'Samples',
    'Missing %',
    'Gaps',
    'Repeats',
    'Flat stretches',
    'Unit',
  ]
  return {
    heading: 'Data quality',
    text: `${frames} frames were read. ${rejected.firstReason ? `${rejected.count} inputs were rejected. The first: ${rejected.firstReason}` : 'None was rejected.'}`,
    table: { columns, rows },
  }
}
