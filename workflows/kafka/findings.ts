// Inspection findings as labels for `train` and `evaluate`.
import type { MaintenanceEvent } from '../../schemas/event.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Label } from '../../schemas/label.ts'
import type { KafkaSettings } from './connection.ts'
import { faultHistories } from './events.ts'
import { readRecords, type Reading } from './read.ts'

/** A later finding on the same fault corrects an earlier one. */
export async function labelsFromFindings(
  settings: KafkaSettings,
  topology: string | undefined,
  onUnreadable: Reading['onUnreadable'],
): Promise<Label[]> {
  const findings = new Map<string, MaintenanceEvent>()
  const effectiveOf = new Map<string | null, number>()
  for await (const events of readRecords(settings, 'events', { from: 'start', until: 'end', onUnreadable })) {
    for (const event of events) {
      if (event.kind === 'inspection-finding' && event.fault) findings.set(event.fault, event)
      else effectiveOf.set(event.id, event.effective)
    }
  }
  return [...(await faultHistories(settings, new Set(findings.keys()), onUnreadable))]
    .filter(([, [first]]) => first.topology === (topology ?? first.topology))
    .flatMap(([id, history]) => labelsOf(findings.get(id)!, history, effectiveOf))
    .sort((a, b) => a.fromMicros - b.fromMicros)
}

/** Conditions that name no cause. Where one grew into a fault that does, that cause was at work from the start. */
const UNEXPLAINED = ['sensor', 'anomaly']

/**
 * A finding covers the time from the fault's onset to the inspection, or to the fault's closing if that came first.
 * It describes the fault as it stood then, since its condition and component may have changed afterwards.
 */
export function labelsOf(
  { finding, effective }: MaintenanceEvent,
  history: readonly Fault[],
  effectiveOf: ReadonlyMap<string | null, number>,
): Label[] {
  const seen = history.filter(({ time }, index) => index === 0 || time <= effective)
  const inspected = seen.at(-1)!
  const { train, part, condition, component, since } = inspected
  const closing = history.find(({ state }) => state === 'closed')
  // A record's time never goes back, so it overstates the life of a component whose replacement was recorded late.
  const toMicros = Math.min(effective, closing ? (effectiveOf.get(closing.event) ?? closing.time) : Infinity)
  const span = { train, part, component, fromMicros: since, toMicros, group: train }
  const labels: Label[] = []
  if (finding === 'nothing-found') labels.push({ ...span, condition: null, status: 'healthy' })
  else if (finding === 'sensor' || (finding === 'confirmed' && condition === 'sensor')) {
    labels.push({ ...span, condition: 'sensor', status: 'unknown' })
  } else if (finding === 'confirmed') labels.push(...stagesOf(seen, span))
  return labels.filter((label) => label.fromMicros < label.toMicros)
}

/** One label for each stretch with the same condition, component and status. */
function stagesOf(records: readonly Fault[], span: Omit<Label, 'condition' | 'status'>): Label[] {
  const stages = records
    .map((record, index) => {
      const cause = records.slice(index).find(({ condition }) => !UNEXPLAINED.includes(condition)) ?? records.at(-1)!
      const status = record.severity === 'watch' ? ('degraded' as const) : ('faulty' as const)
      const fromMicros = index === 0 ? span.fromMicros : record.time
      return { ...span, condition: cause.condition, component: cause.component, status, fromMicros }
    })
    .filter((stage, index, all) =>
      (['condition', 'component', 'status'] as const).some((field) => stage[field] !== all[index - 1]?.[field]),
    )
  return stages.map((stage, index) => ({
    ...stage,
    toMicros: Math.min(stages[index + 1]?.fromMicros ?? Infinity, span.toMicros),
  }))
}
