import type { Schema } from '../../schemas/avro.ts'
import { confluentHeader, encodeMessage, singleObjectHeader } from '../../schemas/wire.ts'
import type { Cluster } from './cluster.ts'
import { type OutgoingRecord, partitionOf } from './producer.ts'
import type { Registry } from './registry.ts'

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
  return (value) => {
    const key = value.train === null ? null : Buffer.from(value.train)
    const partition = key ? partitionOf(key, partitionCount) : 0
    return { topic, partition, key, value: encodeMessage(schema, value, header) }
  }
}
