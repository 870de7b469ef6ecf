import type { Fault } from '../../schemas/fault.ts'
import { MAX_AHEAD_MICROS } from '../../schemas/time.ts'
import type { PartEvent } from '../item.ts'
import { amend, close, isRemovedWith, type Ledger, remember } from './ledger.ts'

/** Applies what a person did to one part's faults, and returns the records to publish. */
export function applyEvent(ledger: Ledger, event: PartEvent, curedByReprofiling: readonly string[]): Fault[] {
  const { effective, isBeforeData } = event
  const taintedUntilMicros = isBeforeData ? effective : Math.max(effective, event.recorded) + MAX_AHEAD_MICROS
  const signed = (fallback: string): Partial<Fault> => ({ event: event.id, by: event.by, note: event.note ?? fallback })
  // Only a backlog can tell of a component that went before the part's data began.
  const isOld = (isLate: boolean, sinceMicros: number): boolean => !isBeforeData || (isLate && sinceMicros < effective)
  const renew = (component: string | null, note: string): Fault[] => {
    // A repeated event must not close what has opened on the new component since.
    if (ledger.replacements.some((known) => known.component === component && known.timeMicros === effective)) return []
    remember(ledger.replacements, { component, timeMicros: effective, taintedUntilMicros })
    if (!isBeforeData) ledger.ended = ledger.ended.filter((ended) => !isRemovedWith(component, ended))
    ledger.failedSensors = ledger.failedSensors.filter(
      ({ channel, lane, sinceMicros }) =>
        !(isOld(lane === 'late', sinceMicros) && isRemovedWith(component, { condition: 'sensor', component: channel })),
    )
    return ledger.open
      .filter(({ fault }) => isOld(fault.late, fault.since) && isRemovedWith(component, fault))
      .map((entry) => close(ledger, entry, effective, signed(note), 'resolved'))
  }
  if (event.kind === 'part-replaced') return renew(event.component, 'Replaced.')
  if (event.kind === 'wheels-reprofiled')
    return curedByReprofiling.flatMap((cured) => renew(cured, 'Wheels reprofiled.'))

  const entry = ledger.open.find(({ fault }) => fault.id === event.fault)
  if (!entry || entry.fault.event === event.id) return []
  if (event.kind === 'fault-shelved') {
    return [amend(entry, effective, { ...signed('Shelved.'), state: 'shelved', until: event.until })]
  }
  const isConfirmed = event.finding === 'confirmed' || event.finding === entry.fault.condition
  if (event.kind === 'inspection-finding' && !isConfirmed) {
    const note = event.finding === 'sensor' ? 'Inspection found a sensor at fault.' : 'Inspection found nothing.'
    return [close(ledger, entry, effective, signed(note), 'dismissed')]
  }
  // A confirmed fault is still there, so it stays until the component is replaced.
  const note = event.kind === 'inspection-finding' ? 'Inspection confirmed it.' : 'Acknowledged.'
  return [amend(entry, effective, { ...signed(note), state: 'acknowledged', until: null })]
}
