import { LRUCache } from 'lru-cache'
import type { Cluster } from '../../kafka/cluster.ts'
import { type OutgoingRecord, partitionOf } from '../../kafka/producer.ts'
import type { Compression } from '../../kafka/record-batch.ts'
import type { Registry } from '../../kafka/registry.ts'
import type { Schema } from '../../schemas/avro.ts'
import { confluentHeader, encodeMessage, singleObjectHeader } from '../../schemas/wire.ts'

/** More than any fleet has. It limits memory when a sender makes up names. */
const CACHED_TRAINS = 20_000

/** Turns a value into a record of one topic, keyed by its train and placed where Java's producer would place it. */
export type TopicWriter<T> = (value: T) => OutgoingRecord

export async function topicWriter<T extends { readonly train: string | null }>(
  cluster: Cluster,
  registry: Registry | undefined,
  topic: string,
  schema: Schema<T>,
  compression?: Compression,
): Promise<TopicWriter<T>> {
  const { partitionCount } = await cluster.describe(topic)
  const header = registry ? confluentHeader(await registry.idOf(topic, schema)) : singleObjectHeader(schema)
  const places = new LRUCache<string, Pick<OutgoingRecord, 'key' | 'partition'>>({
    max: CACHED_TRAINS,
    memoMethod(train) {
      const key = Buffer.from(train)
      return { key, partition: partitionOf(key, partitionCount) }
    },
  })
  return (value) => {
    const { key, partition } = value.train === null ? { key: null, partition: 0 } : places.memo(value.train)
    return { topic, partition, key, value: encodeMessage(schema, value, header), compression }
  }
}
