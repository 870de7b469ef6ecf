// The library's Produce, but for batches that are already bytes.
import * as kafka from '@platformatic/kafka'

const ALL_REPLICAS = -1
const REPLICATION_TIMEOUT_MS = 10_000

export interface TopicBatches {
  readonly name: string
  readonly partitions: readonly { readonly partition: number; readonly batch: Buffer }[]
}

type Produce = kafka.API<[transactionalId: string | null, topics: TopicBatches[]], kafka.produceV9.ProduceResponse>

/** A `flexible` version has compact lengths and tagged fields. */
function produce({ api, parseResponse }: typeof kafka.produceV7 | typeof kafka.produceV9, flexible: boolean): Produce {
  const writeTopic = (writer: kafka.Writer, { name, partitions }: TopicBatches): kafka.Writer =>
    writer
      .appendString(name, flexible)
      .appendArray(
        [...partitions],
        (inner, { partition, batch }) => inner.appendInt32(partition).appendBytes(batch, flexible),
        flexible,
        flexible,
      )
  const createRequest = (transactionalId: string | null, topics: TopicBatches[]): kafka.Writer => {
    const writer = kafka.Writer.create()
      .appendString(transactionalId, flexible)
      .appendInt16(ALL_REPLICAS)
      .appendInt32(REPLICATION_TIMEOUT_MS)
      .appendArray(topics, writeTopic, flexible, flexible)
    return flexible ? writer.appendTaggedFields() : writer
  }
  return kafka.createAPI(api.key, api.version, createRequest, parseResponse, flexible, flexible)
}

export const produceV7 = produce(kafka.produceV7, false)
export const produceV9 = produce(kafka.produceV9, true)
