import type { Survey } from '../../ingest/index.ts'
import { MAX_OPEN_AT } from '../../operators/verdict/assessment.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Health } from '../../schemas/health.ts'
import { percent, type Report, type ReportSection } from '../../schemas/report.ts'
import { describeInspections } from './inspected.ts'
import type { PartStrengths } from './strength-record.ts'
import { describeRate, type RateFindings } from './rate.ts'

const MOST_MISSING_SHARE = 0.01

export interface Findings extends RateFindings {
  readonly sick: ReadonlyMap<PartStrengths, string>
  readonly faults: readonly Fault[]
  /** Each part's last. */
  readonly health: readonly Health[]
  readonly rejected: { readonly count: number; readonly firstReason?: string }
  readonly survey: Survey
  readonly facts: Report['facts']
  /** How many were given, if any were. */
  readonly inspections?: number
  readonly smallest: readonly { readonly condition: string; readonly size: string }[]
}

export function commissioningReport(findings: Findings): Report {
  const { bundle, conditions, sick } = findings
  const { openAt, topology } = bundle.manifest
  const rate = describeRate(findings)
  const inspections =
    findings.inspections === undefined ? undefined : describeInspections(findings.parts, findings.inspections, openAt)
  const thresholds: ReportSection = {
    heading: 'Thresholds',
    text: `Each is a multiple of the detector's own, from 1 to ${MAX_OPEN_AT}.`,
    table: { columns: ['Condition', 'Opens at'], rows: conditions.map((name) => [name, openAt[name] ?? 1]) },
  }
  const smallest: ReportSection = {
    heading: 'Smallest detectable fault',
    text: "Each size is for the median part, at the thresholds above, when one sign of the fault shows alone. The faults under Parts opened at the detector's own thresholds, and a quieter part shows a smaller one.",
    table: { columns: ['Condition', 'Size'], rows: findings.smallest.map(({ condition, size }) => [condition, size]) },
  }
  return {
    title: `Commissioning ${topology}: bundle ${bundle.manifest.hash}`,
    verdict: [describeParts(findings), inspections?.verdict, rate.verdict].filter(Boolean).join(' '),
    facts: findings.facts,
    figures: {
      ...rate.figures,
      ...inspections?.figures,
      assessedParts: assessedOf(findings).length,
      sickParts: sick.size,
    },
    sections: [
      partsSection(findings),
      ...(inspections ? [inspections.section] : []),
      rate.section,
      thresholds,
      ...(findings.smallest.length > 0 ? [smallest] : []),
      qualitySection(findings),
    ],
  }
}

function assessedOf({ parts }: Findings): PartStrengths[] {
  return parts.filter(({ assessedMicros }) => assessedMicros > 0)
}

function describeParts(findings: Findings): string {
  const { health, faults, survey } = findings
  const faulted = new Set(faults.map(keyOf)).size
  const suspect = survey.sensors.filter((sensor) => problemsOf(sensor, faults).length > 0).length
  return (
    `${assessedOf(findings).length} of ${health.length} parts could be assessed, ${faulted || 'none'} had a fault, ` +
    `and ${suspect || 'none'} of ${survey.sensors.length} sensors had a problem in their data.`
  )
}

function keyOf({ train, part }: { train: string; part: string }): string {
  return `${train}\n${part}`
}

function partsSection(findings: Findings): ReportSection {
  const { sick, faults, health } = findings
  const assessed = assessedOf(findings)
  const isAssessed = new Set(assessed.map(keyOf))
  const faultsOf = Map.groupBy(faults, keyOf)
  const rows = [
    ...[...sick].map(([part, condition]) => {
      const summary = faultsOf.get(keyOf(part))?.find((fault) => fault.condition === condition)?.summary
      return [part.train, part.part, 'set aside as sick', summary ?? condition]
    }),
    ...faults
      .filter((fault) => ![...sick].some(([part, name]) => keyOf(part) === keyOf(fault) && name === fault.condition))
      .map(({ train, part, condition, summary }) => [train, part, `${condition} fault`, summary]),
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

type Sensor = Survey['sensors'][number]

/** Gaps, flat stretches and repeats are no problem, since every train is parked at night and exports overlap. */
function problemsOf(sensor: Sensor, faults: readonly Fault[]): string[] {
  const { channel, unitProblem, samples, missing } = sensor
  const hasFailed = faults.some(
    (fault) =>
      fault.condition === 'sensor' && (fault.component ?? channel) === channel && keyOf(fault) === keyOf(sensor),
  )
  const problems = [
    hasFailed && 'It had a sensor fault.',
    unitProblem,
    missing > MOST_MISSING_SHARE * samples && `${percent(missing / samples)} is missing.`,
  ]
  return problems.filter((problem) => typeof problem === 'string')
}

function qualitySection({ survey: { sensors, frames }, rejected, faults }: Findings): ReportSection {
  const rows = sensors
    .map((sensor) => ({ ...sensor, problems: problemsOf(sensor, faults) }))
    .sort((a, b) => b.problems.length - a.problems.length)
    .map(({ train, part, channel, problems, rateHz, samples, missing, gaps, repeats, flat }) => {
      const counts = [rateHz, samples, percent(missing / samples), gaps.count, repeats, flat.count]
      return [train, part, channel, problems.join(' '), ...counts]
    })
  const columns = [
    'Train',
    'Part',
    'Channel',
    'Problem',
    'Hz',
    'Samples',
    'Missing',
    'Gaps',
    'Repeats',
    'Flat stretches',
  ]
  return {
    heading: 'Data quality',
    text: `${frames} frames were read. ${rejected.firstReason ? `${rejected.count} inputs were rejected. The first: ${rejected.firstReason}` : 'None was rejected.'} Sensors with a problem come first.`,
    table: { columns, rows },
  }
}
