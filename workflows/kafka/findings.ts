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

/** A finding covers the time from the fault's onset to the inspection, or to the fault's closing if that came first. */
export function labelsOf(
  { finding, effective }: MaintenanceEvent,
  history: readonly Fault[],
  effectiveOf: ReadonlyMap<string | null, number>,
): Label[] {
  const { train, part, condition, component, since } = history.at(-1)!
  const closing = history.find(({ state }) => state === 'closed')
  // A record's time never goes back, so it overstates the life of a component whose replacement was recorded late.
  const toMicros = Math.min(effective, closing ? (effectiveOf.get(closing.event) ?? closing.time) : Infinity)
  const span = { train, part, component, fromMicros: since, toMicros, group: train }
  const labels: Label[] = []
  if (finding === 'nothing-found') labels.push({ ...span, condition: null, status: 'healthy' })
  else if (finding === 'sensor' || (finding === 'confirmed' && condition === 'sensor')) {
    labels.push({ ...span, condition: 'sensor', status: 'unknown' })
  } else if (finding === 'confirmed') {
    const firstSerious = history.findIndex(({ severity }) => severity !== 'watch')
    const seriousMicros = firstSerious === 0 ? since : Math.min(history[firstSerious]?.time ?? Infinity, toMicros)
    labels.push({ ...span, condition, status: 'degraded', toMicros: seriousMicros })
    labels.push({ ...span, condition, status: 'faulty', fromMicros: seriousMicros })
  }
  return labels.filter((label) => label.fromMicros < label.toMicros)
}
