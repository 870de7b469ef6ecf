// What inspections change in commissioning: which parts are sick, and where thresholds may lie.
import { MAX_OPEN_AT } from '../../operators/verdict/assessment.ts'
import type { ReportSection } from '../../schemas/report.ts'
import { formatInstant } from '../../schemas/time.ts'
import { type Inspected, type PartStrengths, peaksOf } from './strength-record.ts'

type OpenAt = Readonly<Record<string, number>>

/** A threshold goes this far above a false fault's evidence, so that the same disturbance does not just reach it again. */
const MARGIN = 1.05

function leadOf({ peaks }: Inspected): [condition: string, peak: number] {
  return [...peaks].reduce((best, next) => (next[1] > best[1] ? next : best), ['', 0])
}

/** A confirmed fault sets its part aside. A part whose highest evidence was found to be nothing is not set aside. */
export function sickAfterInspections(
  parts: readonly PartStrengths[],
  suspected: ReadonlyMap<PartStrengths, string>,
): Map<PartStrengths, string> {
  const sick = new Map(suspected)
  for (const part of parts) {
    const confirmed = part.inspected.find(({ result, peaks }) => result === 'confirmed' && peaks.size > 0)
    const condition = suspected.get(part) ?? ''
    const isExplained = ({ peaks }: Inspected): boolean =>
      peaksOf([part], condition).every((peak) => peak <= (peaks.get(condition) ?? 0))
    if (confirmed) sick.set(part, leadOf(confirmed)[0])
    else if (part.inspected.some(isExplained)) sick.delete(part)
  }
  return sick
}

/** Raises each threshold past the faults in which nothing was found, but never past one that was confirmed. */
export function openAtAfterInspections(
  parts: readonly PartStrengths[],
  conditions: readonly string[],
  openAt: OpenAt,
): Record<string, number> {
  const inspected = parts.flatMap((part) => part.inspected)
  const confirmed = inspected.filter(({ result }) => result === 'confirmed').map(leadOf)
  const levels = conditions.map((condition): [string, number] => {
    const needed = confirmed.flatMap(([lead, peak]) => (lead === condition && peak >= 1 ? peak : []))
    const ceiling = Math.floor(100 * Math.min(MAX_OPEN_AT, ...needed)) / 100
    const floors = inspected
      .map(({ result, peaks }) => (result === 'sound' && peaks.get(condition)) || 0)
      .filter((peak) => peak >= 1 && peak < ceiling)
      .map((peak) => Math.ceil(100 * MARGIN * peak) / 100)
    return [condition, Math.min(ceiling, Math.max(openAt[condition] ?? 1, ...floors))]
  })
  return Object.fromEntries(levels.filter(([, level]) => level > 1))
}

/** `given` counts the inspections, of which some may lie outside the history. */
export function describeInspections(
  parts: readonly PartStrengths[],
  given: number,
  openAt: OpenAt,
): { verdict: string; figures: Record<string, number>; section: ReportSection } {
  const covered = parts.flatMap((part) => part.inspected).filter(({ peaks }) => peaks.size > 0)
  const reached = covered.filter((each) => leadOf(each)[1] >= 1)
  const opens = ({ peaks }: Inspected): boolean => [...peaks].some(([name, peak]) => peak >= (openAt[name] ?? 1))
  const [confirmed, sound] = ['confirmed', 'sound'].map((wanted) => reached.filter(({ result }) => result === wanted))
  const figures = {
    confirmedFaults: confirmed.length,
    confirmedFaultsKept: confirmed.filter(opens).length,
    dismissedFaults: sound.length,
    dismissedFaultsSilenced: sound.filter((each) => !opens(each)).length,
  }
  const verdict =
    `The thresholds keep ${figures.confirmedFaultsKept} of ${confirmed.length} confirmed faults, and silence ` +
    `${figures.dismissedFaultsSilenced} of ${sound.length} in which nothing was found.`
  const text = [
    `${verdict} These findings chose the thresholds, on held-out trains too, so check the gain with compare on later history.`,
    `Evidence of ${MAX_OPEN_AT} or more cannot be silenced, nor can any that is stronger than a confirmed fault's.`,
    given > reached.length &&
      `${given - reached.length} of the ${given} findings change no threshold: they lie outside the assessed history, or a limit opened their fault, or the evidence stays under 1.`,
  ]
  const rows = reached.map((each) => [
    each.train,
    `${each.part} ${each.component ?? ''}`.trim(),
    formatInstant(each.fromMicros),
    each.result === 'sound' ? 'nothing found' : 'confirmed',
    ...leadOf(each),
    opens(each) ? 'opens' : 'silenced',
  ])
  const columns = ['Train', 'Part', 'Since', 'Finding', 'Condition', 'Evidence', 'With this bundle']
  const table = rows.length > 0 ? { columns, rows } : undefined
  return { verdict, figures, section: { heading: 'Inspection findings', text: text.filter(Boolean).join(' '), table } }
}
