import * as avro from './avro.ts'
import { EVENT_KINDS, INSPECTION_RESULTS } from './event.ts'
import { evidenceSchema } from './evidence.ts'

export const FAULT_STATES = ['open', 'acknowledged', 'shelved', 'closed'] as const
export type FaultState = (typeof FAULT_STATES)[number]

/** From least to most pressing. */
export const SEVERITIES = ['watch', 'plan', 'urgent'] as const
export type Severity = (typeof SEVERITIES)[number]

const firstFields = {
  id: avro.documented('A hash of what, where and the opening time, so the same in a rerun.', avro.string),
  train: avro.string,
  part: avro.string,
  topology: avro.string,
  condition: avro.string,
  component: avro.nullable(avro.string),
  state: avro.oneOf(FAULT_STATES),
  severity: avro.oneOf(SEVERITIES),
  since: avro.documented('Estimated onset.', avro.timestampMicros),
  time: avro.documented('Event time of this change.', avro.timestampMicros),
  summary: avro.string,
  advice: avro.string,
  evidence: evidenceSchema,
  late: avro.documented('The evidence came from a backlog.', avro.boolean),
  model: avro.documented("The bundle's hash.", avro.string),
  event: avro.documented('The id of the event, where a person caused this change.', avro.nullable(avro.string)),
  by: avro.nullable(avro.string),
  note: avro.documented('Why it changed.', avro.nullable(avro.string)),
  until: avro.documented('When a shelf expires. Readers judge that.', avro.nullable(avro.timestampMicros)),
}

const actionSchema = avro.record('Action', {
  event: avro.documented("The event's id.", avro.string),
  kind: avro.oneOf(EVENT_KINDS),
  finding: avro.nullable(avro.oneOf(INSPECTION_RESULTS)),
  note: avro.documented("In the person's own words.", avro.nullable(avro.string)),
  by: avro.string,
  effective: avro.documented('The time that the person gave.', avro.timestampMicros),
  until: avro.documented('When the shelf was to expire.', avro.nullable(avro.timestampMicros)),
})

/** Keeps a fault record within a Kafka record. Older actions stay in the fault's earlier records. */
export const MAX_ACTIONS = 16

const newestSchema = avro.record(
  'Fault',
  {
    ...firstFields,
    actions: avro.addedArray(`What people did about it, oldest first: the last ${MAX_ACTIONS} events.`, actionSchema),
  },
  'One change to a fault. The latest record for an id is its present state. The Kafka key is the train.',
)

/** As release 0.1.0 wrote it. */
export const faultSchemaV1 = avro.record('Fault', firstFields)

export const faultSchema = avro.succeeding(faultSchemaV1, newestSchema, (old) => ({ ...old, actions: [] }))

export type Fault = avro.Infer<typeof faultSchema>
export type Action = avro.Infer<typeof actionSchema>

type FaultVersion = Pick<Fault, 'time' | 'state' | 'severity'> & { readonly actions: readonly unknown[] }

/**
 * Orders the records of one fault, oldest first. After their topic has been given more partitions, they may be read in
 * another order. None of these fields ever goes back.
 */
export function byFaultAge(a: FaultVersion, b: FaultVersion): number {
  return (
    a.time - b.time ||
    Number(a.state === 'closed') - Number(b.state === 'closed') ||
    a.actions.length - b.actions.length ||
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity)
  )
}

/** Keeps the newest record of each id. Of two that are as new, the later one wins. */
export function keepNewest<T extends FaultVersion & Pick<Fault, 'id'>>(newest: Map<string, T>, fault: T): void {
  const held = newest.get(fault.id)
  if (!held || byFaultAge(fault, held) >= 0) newest.set(fault.id, fault)
}
