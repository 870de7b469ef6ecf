import * as avro from './avro.ts'

/** Of the record below. A step's own `version` covers its payload. */
export const STATE_FORMAT_VERSION = 1

export const stateSchema = avro.record(
  'State',
  {
    formatVersion: avro.int,
    step: avro.string,
    train: avro.string,
    key: avro.documented("The part or car, or empty for the train's state.", avro.string),
    lane: avro.oneOf(['live', 'late']),
    version: avro.documented("Of the step's state schema.", avro.int),
    layout: avro.documented(
      'A fingerprint of that schema, which catches a change under the same version.',
      avro.string,
    ),
    fingerprint: avro.documented('Of the parameters that the state depends on.', avro.string),
    touched: avro.documented('When the last input that reached it was received, to the minute.', avro.timestampMicros),
    payload: avro.documented("The state, in the step's Avro schema.", avro.bytes),
  },
  "One step's state for one key and lane.",
)

export type StateRecord = avro.Infer<typeof stateSchema>

export type StateAddress = Pick<StateRecord, 'step' | 'train' | 'key' | 'lane'>

/** The Kafka key under which a state is compacted. */
export function stateKeyOf({ step, train, key, lane }: StateAddress): string {
  return JSON.stringify([step, train, key, lane])
}
