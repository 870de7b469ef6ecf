import type { Survey } from '../../ingest/index.ts'
import { MAX_OPEN_AT } from '../../operators/verdict/assessment.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Health } from '../../schemas/health.ts'
import type { Report, ReportSection } from '../../schemas/report.ts'
import type { PartStrengths } from './strength-record.ts'
import { describeRate, type RateFindings } from './rate.ts'

export interface Findings extends RateFindings {
  readonly sick: ReadonlyMap<PartStrengths, string>
  readonly faults: readonly Fault[]
  /** Each part's last. */
  readonly health: readonly Health[]
  readonly rejected: { readonly count: number; readonly firstReason?: string }
  readonly survey: Survey
  readonly smallest: readonly { readonly condition: string; readonly size: string }[]
}

export function commissioningReport(findings: Findings): Report {
  const { bundle, conditions, sick } = findings
  const { openAt, topology } = bundle.manifest
  const rate = describeRate(findings)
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
      ...rate.figures,
      assessedParts: assessedOf(findings).length,
      sickParts: sick.size,
    },
    sections: [
      partsSection(findings),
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

function partsSection(findings: Findings): ReportSection {
  const { sick, faults, health } = findings
  const assessed = assessedOf(findings)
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
