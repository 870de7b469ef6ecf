import * as avro from './avro.ts'

/** Longer input is cut, so that its rejection always fits in a Kafka record. */
export const MAX_REJECTED_BYTES = 256 * 1024

export const rejectedSchema = avro.record(
  'Rejected',
  {
    topology: avro.string,
    source: avro.documented('A file, or a topic and partition as topic/3.', avro.string),
    position: avro.documented('The offset, the line, or the number of the record in its container.', avro.long),
    train: avro.nullable(avro.string),
    part: avro.nullable(avro.string),
    code: avro.documented('The kind of problem, from a small fixed set.', avro.string),
    reason: avro.documented('What is wrong, and the remedy.', avro.string),
    bytes: avro.bytes,
    truncated: avro.documented('The bytes were cut.', avro.boolean),
  },
  'An input that could not be used.',
)

export type Rejected = avro.Infer<typeof rejectedSchema>
