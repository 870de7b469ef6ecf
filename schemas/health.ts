import * as avro from './avro.ts'

export const STATUSES = ['healthy', 'degraded', 'faulty', 'unknown'] as const
export type Status = (typeof STATUSES)[number]

export const healthSchema = avro.record(
  'Health',
  {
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
  },
  "A part's assessment: on a change, and regularly while data arrives. The Kafka key is the train.",
)

export type Health = avro.Infer<typeof healthSchema>
