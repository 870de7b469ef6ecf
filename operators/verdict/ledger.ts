// What is remembered of one part's faults, and the changes that can be made to it.
import * as avro from '../../schemas/avro.ts'
import { type Fault, faultSchema, SEVERITIES } from '../../schemas/fault.ts'
import { touches } from '../item.ts'

const MAX_REMEMBERED = 64

export const ledgerSchema = avro.record('Ledger', {
  open: avro.array(
    avro.record('OpenFault', {
      fault: faultSchema,
      /** Healthy evidence since the last sign of it. */
      clearMicros: avro.double,
    }),
  ),
  /** The last closed fault of each kind, which must not come straight back. */
  ended: avro.array(
    avro.record('EndedFault', {
      condition: avro.string,
      component: avro.nullable(avro.string),
      sinceMicros: avro.long,
      closedMicros: avro.long,
      /** Set where a person dismissed it. Until the evidence clears, only a higher severity opens it again. */
      dismissedAt: avro.nullable(avro.oneOf(SEVERITIES)),
      clearMicros: avro.double,
    }),
  ),
  failedSensors: avro.array(
    avro.record('FailedSensor', {
      lane: avro.oneOf(['live', 'late']),
      channel: avro.nullable(avro.string),
      problem: avro.string,
      detail: avro.string,
      sinceMicros: avro.double,
    }),
  ),
  /** Evidence from before these belongs to components that are gone. */
  replacements: avro.array(
    avro.record('Replacement', {
      component: avro.nullable(avro.string),
      timeMicros: avro.long,
      /** Later than that until the renewal arrives, since windows that wait ahead of it still carry the old evidence. */
      taintedUntilMicros: avro.long,
    }),
  ),
})

export type Ledger = avro.Infer<typeof ledgerSchema>
export type OpenFault = Ledger['open'][number]
export type FailedSensor = Ledger['failedSensors'][number]
type Subject = Pick<Fault, 'condition' | 'component'>

export function newLedger(): Ledger {
  return { open: [], ended: [], failedSensors: [], replacements: [] }
}

export function isSameFault(a: Subject, b: Subject): boolean {
  return a.condition === b.condition && (a.component === b.component || a.condition === 'anomaly')
}

/**
 * A replaced component is named as its faults name it, or by their condition where they name none (`yaw-damper`).
 * `A1` takes its sensors with it, but a new `A1.temperature` leaves the bearing as it was.
 */
export function isRemovedWith(replaced: string | null, { condition, component }: Subject): boolean {
  return touches(replaced, component ?? condition)
}

export function isMoreSevere(severity: Fault['severity'], than: Fault['severity']): boolean {
  return SEVERITIES.indexOf(severity) > SEVERITIES.indexOf(than)
}

export function remember<T>(list: T[], entry: T): void {
  list.push(entry)
  if (list.length > MAX_REMEMBERED) list.shift()
}

/** Returns the record to publish. Records are never changed in place, because earlier ones may still be on their way. */
export function amend(entry: OpenFault, timeMicros: number, change: Partial<Fault>): Fault {
  const time = Math.max(entry.fault.time, Math.round(timeMicros))
  entry.fault = { ...entry.fault, event: null, by: null, note: null, ...change, time }
  return entry.fault
}

export function close(
  ledger: Ledger,
  entry: OpenFault,
  timeMicros: number,
  change: Partial<Fault>,
  ending: 'resolved' | 'dismissed',
): Fault {
  const fault = amend(entry, timeMicros, { ...change, state: 'closed', until: null })
  ledger.open = ledger.open.filter((other) => other !== entry)
  ledger.ended = ledger.ended.filter((other) => !isSameFault(other, fault))
  remember(ledger.ended, {
    condition: fault.condition,
    component: fault.component,
    sinceMicros: fault.since,
    // Not the record's time, which an acknowledgement may have moved far ahead of the data.
    closedMicros: Math.round(timeMicros),
    dismissedAt: ending === 'dismissed' ? fault.severity : null,
    clearMicros: 0,
  })
  return fault
}
