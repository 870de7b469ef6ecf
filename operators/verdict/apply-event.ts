// What people do to a part's faults.
import { type Fault, MAX_ACTIONS } from '../../schemas/fault.ts'
import { MAX_AHEAD_MICROS } from '../../schemas/time.ts'
import { type PartEvent, touches } from '../item.ts'
import { amend, close, type FaultScope, restate } from './fault-life.ts'
import { isRemovedWith, type OpenFault, remember } from './ledger.ts'

/** Returns whether a fault was closed or a component renewed, so that the part's status may have changed. */
export function applyEvent(scope: FaultScope, event: PartEvent): boolean {
  if (event.kind === 'part-replaced') return renew(scope, event, event.component, 'Replaced.')
  if (event.kind === 'wheels-reprofiled') {
    const cured = scope.settings.curedByReprofiling ?? []
    return cured.map((condition) => renew(scope, event, condition, 'Wheels reprofiled.')).includes(true)
  }
  const { effective, finding } = event
  const entry = scope.ledger.open.find(({ fault }) => fault.id === event.fault)
  if (!entry || hasApplied(entry, event)) return false
  const isConfirmed = finding === 'confirmed' || finding === entry.fault.condition
  if (event.kind === 'fault-shelved') {
    amend(scope, entry, effective, { ...signed(entry, event, 'Shelved.'), state: 'shelved', until: event.until })
  } else if (event.kind === 'fault-acknowledged' || isConfirmed) {
    // A confirmed fault is still there, so it stays until the component is replaced.
    const note = event.kind === 'fault-acknowledged' ? 'Acknowledged.' : 'Inspection confirmed it.'
    amend(scope, entry, effective, { ...signed(entry, event, note), state: 'acknowledged', until: null })
  } else {
    const note = finding === 'sensor' ? 'Inspection found a sensor at fault.' : 'Inspection found nothing.'
    close(scope, entry, effective, signed(entry, event, note), 'dismissed')
    return true
  }
  return false
}

function hasApplied({ fault }: OpenFault, { id }: PartEvent): boolean {
  return fault.event === id || fault.actions.some(({ event }) => event === id)
}

function signed({ fault }: OpenFault, event: PartEvent, usualNote: string): Partial<Fault> {
  const { id, kind, finding, note, by, effective, until } = event
  const actions = [...fault.actions, { event: id, kind, finding, note, by, effective, until }].slice(-MAX_ACTIONS)
  return { event: id, by, note: note ?? usualNote, actions }
}

function renew(scope: FaultScope, event: PartEvent, component: string | null, note: string): boolean {
  const { ledger } = scope
  const { effective, isBeforeData } = event
  // A repeated event must not close what has opened on the new component since.
  if (ledger.replacements.some((known) => known.component === component && known.timeMicros === effective)) return false
  const taintedUntilMicros = isBeforeData ? effective : Math.max(effective, event.recorded) + MAX_AHEAD_MICROS
  remember(ledger.replacements, { component, timeMicros: effective, taintedUntilMicros })
  // Only a backlog can hold data from a component that was removed before the part's data began.
  const isOld = (isLate: boolean, sinceMicros: number): boolean => sinceMicros < effective && (isLate || !isBeforeData)
  const openBefore = ledger.open.length
  for (const entry of ledger.open) {
    if (!isOld(entry.fault.late, entry.fault.since)) continue
    const kept = entry.symptoms.filter((symptom) => !isRemovedWith(component, symptom))
    // Work is often recorded hours later. What the new component has done since must not close with the old one's fault.
    const ofNew = entry.symptoms.filter((symptom) => !kept.includes(symptom) && symptom.beyondSinceMicros >= effective)
    if (ofNew.length > 0) {
      entry.symptoms = entry.symptoms.filter((symptom) => ofNew.includes(symptom) || kept.includes(symptom))
      const [lead] = entry.symptoms
      const reopened = { condition: lead.condition, component: lead.component, state: 'open', until: null } as const
      restate(scope, entry, effective, {
        ...signed(entry, event, `${note} A limit has been passed since.`),
        ...reopened,
      })
    } else if (kept.length === 0 || isRemovedWith(component, entry.fault)) {
      close(scope, entry, effective, signed(entry, event, note), 'resolved')
    } else if (kept.length < entry.symptoms.length) {
      entry.symptoms = kept
      restate(scope, entry, effective, signed(entry, event, `${component} was replaced.`))
    }
  }
  // The renewal restarts the component's sensor checks, which then know of no failure.
  ledger.failedSensors = ledger.failedSensors.filter(
    ({ channel, lane, sinceMicros }) =>
      !isRemovedWith(component, { condition: 'sensor', component: channel }) ||
      (isBeforeData && !isOld(lane === 'late', sinceMicros)),
  )
  if (isBeforeData) return ledger.open.length < openBefore
  const closedNow = ({ closedMicros }: (typeof ledger.ended)[number]): boolean => closedMicros === effective
  ledger.ended = ledger.ended.filter(
    (ended) => closedNow(ended) || !isRemovedWith(component, ended) || ended.sinceMicros >= effective,
  )
  ledger.breaches = ledger.breaches.filter(
    (breach) => !isRemovedWith(component, breach) && !touches(component, breach.channel),
  )
  return true
}
