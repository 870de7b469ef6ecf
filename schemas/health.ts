import * as avro from './avro.ts'

export const STATUSES = ['healthy', 'degraded', 'faulty', 'unknown'] as const
export type Status = (typeof STATUSES)[number]

const firstFields = {
  train: avro.string,
  part: avro.string,
  topology: avro.string,
  time: avro.documented('Event time of the newest evidence.', avro.timestampMicros),
  status: avro.oneOf(STATUSES),
  condition: avro.documented('What is wrong, if anything.', avro.nullable(avro.string)),
  reason: avro.documented('Always set when the status is unknown.', avro.nullable(avro.string)),
  indicators: avro.namedNumbers,
  late: avro.documented('From a backlog. It never replaces newer health.', avro.boolean),
  model: avro.documented("The bundle's hash.", avro.string),
}

const newestSchema = avro.record(
  'Health',
  {
    ...firstFields,
    components: avro.addedArray('What a replacement on this part may name. Empty if that is not known.', avro.string),
  },
  "A part's assessment: on a change, and regularly while data arrives. The Kafka key is the train.",
)

/** As release 0.1.0 wrote it. */
export const healthSchemaV1 = avro.record('Health', firstFields)

export const healthSchema = avro.succeeding(healthSchemaV1, newestSchema, (old) => ({ ...old, components: [] }))

export type Health = avro.Infer<typeof healthSchema>
