import type { Cluster } from '../../kafka/cluster.ts'
import { type OutgoingRecord, partitionOf } from '../../kafka/producer.ts'
import type { Registry } from '../../kafka/registry.ts'
import type { Schema } from '../../schemas/avro.ts'
import { confluentHeader, encodeMessage, singleObjectHeader } from '../../schemas/wire.ts'

/** More than any fleet, yet a bound under a flood of names. */
const REMEMBERED_TRAINS = 20_000

/** Turns a value into a record of one topic, keyed by its train and placed where Java's producer would place it. */
export type TopicWriter<T> = (value: T) => OutgoingRecord

export async function topicWriter<T extends { readonly train: string | null }>(
  cluster: Cluster,
  registry: Registry | undefined,
  topic: string,
  schema: Schema<T>,
): Promise<TopicWriter<T>> {
  const { partitionCount } = await cluster.describe(topic)
  const header = registry ? confluentHeader(await registry.idOf(topic, schema)) : singleObjectHeader(schema)
  const places = new Map<string | null, Pick<OutgoingRecord, 'key' | 'partition'>>()
  return (value) => {
    let place = places.get(value.train)
    if (!place) {
      if (places.size >= REMEMBERED_TRAINS) places.clear()
      const key = value.train === null ? null : Buffer.from(value.train)
      places.set(value.train, (place = { key, partition: key ? partitionOf(key, partitionCount) : 0 }))
    }
    return { topic, partition: place.partition, key: place.key, value: encodeMessage(schema, value, header) }
  }
}
