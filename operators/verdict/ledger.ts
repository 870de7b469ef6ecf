// What is remembered of one part's faults.
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { type Fault, faultSchema, faultSchemaV1, SEVERITIES } from '../../schemas/fault.ts'
import { type Lane, touches } from '../item.ts'
import { GRADES } from './assessment.ts'

const MAX_REMEMBERED = 64
/** The extent of a symptom that came with no measure, until a finding gives one. */
export const UNMEASURED = -Number.MAX_VALUE
/** The `clearMicros` of a symptom that has had enough healthy evidence. */
export const CLEARED = Number.MAX_VALUE

const laneSchema = avro.oneOf(['live', 'late'])
const sourceSchema = avro.oneOf(['limit', 'detector', 'sensor'])
const subjectFields = { condition: avro.string, component: avro.nullable(avro.string) }

/** One way in which a failure shows. A bearing that is both worn and hot is one fault with two symptoms. */
const symptomSchema = avro.record('Symptom', {
  source: sourceSchema,
  ...subjectFields,
  /** Whose sensors could be to blame. */
  channels: avro.array(avro.string),
  /** A sentence. For a sensor it lacks the full stop, since it becomes part of a longer one. */
  summary: avro.string,
  /** As last judged. */
  grade: avro.oneOf(GRADES),
  /** The worst so far, on a scale on which 1 more is clearly worse. */
  extent: avro.double,
  /** Healthy evidence since it last showed. `CLEARED` once there has been enough. */
  clearMicros: avro.double,
  /** A baseline that restarted under a fault has learned the fault as normal, so it cannot show that the fault is gone. */
  baseline: avro.oneOf(['own', 'restarted']),
  /** For a limit: `late` until live readings have passed it too, and when the readings last went beyond it. */
  lane: laneSchema,
  beyondSinceMicros: avro.double,
})

const endedFields = {
  ...subjectFields,
  sinceMicros: avro.long,
  closedMicros: avro.long,
  /** The fault's severity, from when a person dismissed it until the evidence clears. */
  dismissedAt: avro.nullable(avro.oneOf(SEVERITIES)),
  clearMicros: avro.double,
}

const lastingFields = {
  failedSensors: avro.array(
    avro.record('FailedSensor', {
      lane: laneSchema,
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
}

export const ledgerSchema = avro.record('Ledger', {
  open: avro.array(
    avro.record('OpenFault', {
      fault: faultSchema,
      openedMicros: avro.long,
      /** The first gives the fault its condition, advice and evidence. */
      symptoms: avro.array(symptomSchema),
      /** That symptom's extent in the last record. */
      shownExtent: avro.double,
    }),
  ),
  /** The last ended symptom of each kind, which must not come straight back. */
  ended: avro.array(avro.record('EndedSymptom', { ...endedFields, source: sourceSchema, extent: avro.double })),
  ...lastingFields,
  /** The limits that readings are beyond now. */
  breaches: avro.array(
    avro.record('Breach', {
      lane: laneSchema,
      limit: avro.string,
      channel: avro.string,
      ...subjectFields,
      grade: avro.oneOf(GRADES),
    }),
  ),
})

export type Ledger = avro.Infer<typeof ledgerSchema>
export type OpenFault = Ledger['open'][number]
export type Symptom = OpenFault['symptoms'][number]
export type Ended = Ledger['ended'][number]
export type FailedSensor = Ledger['failedSensors'][number]
export type Subject = Pick<Fault, 'condition' | 'component'>

export function newLedger(): Ledger {
  return { open: [], ended: [], failedSensors: [], replacements: [], breaches: [] }
}

export function newSymptom(
  source: Symptom['source'],
  { condition, component }: Subject,
  details: Pick<Symptom, 'summary' | 'grade' | 'extent'> & Partial<Symptom>,
): Symptom {
  const usual = { clearMicros: 0, baseline: 'own', lane: 'live', beyondSinceMicros: 0 } as const
  return { source, condition, component, channels: [], ...usual, ...details }
}

const ledgerSchemaV1 = avro.record('Ledger', {
  open: avro.array(avro.record('OpenFault', { fault: faultSchemaV1, clearMicros: avro.double })),
  ended: avro.array(avro.record('EndedFault', endedFields)),
  ...lastingFields,
})

export function ledgerFromV1(payload: Buffer): Ledger {
  const old = codecOf(ledgerSchemaV1).decode(payload)
  const sourceOf = ({ condition }: Subject): Symptom['source'] => (condition === 'sensor' ? 'sensor' : 'detector')
  const open = old.open.map(({ fault, clearMicros }): OpenFault => {
    const source = sourceOf(fault)
    const summary = source === 'sensor' ? fault.summary.replace(/, so what it measures .*/, '') : fault.summary
    const channels = source === 'sensor' && fault.component !== null ? [fault.component] : []
    const symptom = newSymptom(source, fault, { summary, grade: 'degraded', extent: UNMEASURED, channels, clearMicros })
    return { fault: { ...fault, actions: [] }, openedMicros: fault.since, symptoms: [symptom], shownExtent: 0 }
  })
  const ended = old.ended.map((each) => ({ ...each, source: sourceOf(each), extent: UNMEASURED }))
  return { ...old, open, ended, breaches: [] }
}

export function isSameSubject(a: Subject, b: Subject): boolean {
  return a.condition === b.condition && (a.component === b.component || a.condition === 'anomaly')
}

export function findOpen(
  { open }: Ledger,
  source: Symptom['source'],
  subject: Subject,
): { entry: OpenFault; symptom: Symptom } | undefined {
  for (const entry of open) {
    for (const symptom of entry.symptoms) {
      if (symptom.source === source && isSameSubject(symptom, subject)) return { entry, symptom }
    }
  }
  return undefined
}

export function findEnded({ ended }: Ledger, source: Symptom['source'], subject: Subject): Ended | undefined {
  return ended.find((other) => other.source === source && isSameSubject(other, subject))
}

export function failedIn({ failedSensors }: Ledger, lane: Lane): FailedSensor[] {
  return failedSensors.filter((failed) => failed.lane === lane)
}

/**
 * A replaced component is named as its faults name it, or by their condition where they name none (`yaw-damper`).
 * `A1` takes its sensors with it, but a new `A1.temperature` leaves the bearing as it was.
 * Reprofiling is remembered under the condition that it cures, which goes on every component. A component
 * named `sensor` is no such cure.
 */
export function isRemovedWith(replaced: string | null, { condition, component }: Subject): boolean {
  return (replaced === condition && condition !== 'sensor') || touches(replaced, component ?? condition)
}

/** Whether evidence from this time tells of a component that has since been replaced. */
export function isOfOldComponent({ replacements }: Ledger, subject: Subject, timeMicros: number): boolean {
  return replacements.some((old) => timeMicros < old.timeMicros && isRemovedWith(old.component, subject))
}

export function remember<T>(list: T[], entry: T): void {
  list.push(entry)
  if (list.length > MAX_REMEMBERED) list.shift()
}
