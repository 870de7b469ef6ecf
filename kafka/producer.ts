import * as kafka from '@platformatic/kafka'
import { byTopic, type Cluster, type TopicPartition } from './cluster.ts'
import { encodeBatch, type KeyAndValue, sizeOf } from './record-batch.ts'
import { allFinished } from './waiting.ts'

export { sizeOf }

export interface OutgoingRecord extends TopicPartition, KeyAndValue {}

/** Well under the broker's default limit of 1 MB for a batch. A larger record gets a batch of its own. */
const BATCH_BYTES = 512 * 1024
const REPLICATION_TIMEOUT_MS = 10_000
/** A transaction is open only while a commit is written. If its worker dies, readers wait this long. */
const TRANSACTION_TIMEOUT_MS = 10_000

/** The partition that Java's producer chooses for a key. */
export function partitionOf(key: Buffer, partitionCount: number): number {
  return (kafka.murmur2(key) & 0x7fffffff) % partitionCount
}

/** An idempotent producer: a retried batch is written once, and in order. After a failed send, start a new one. */
export class Producer {
  producerId = -1n
  producerEpoch = -1
  readonly transactionalId: string | null
  readonly #cluster: Cluster
  readonly #sequences = new Map<string, number>()

  /** Under a transactional id, this fences its earlier holder and aborts what that left open. */
  static async start(cluster: Cluster, transactionalId: string | null = null): Promise<Producer> {
    const producer = new Producer(cluster, transactionalId)
    await producer.renew()
    return producer
  }

  private constructor(cluster: Cluster, transactionalId: string | null) {
    this.#cluster = cluster
    this.transactionalId = transactionalId
  }

  /** Takes a new epoch, so that the broker refuses earlier requests that are still in flight. It fails if fenced. */
  async renew(): Promise<void> {
    const [cluster, id] = [this.#cluster, this.transactionalId]
    const init = (to: kafka.Connection): Promise<kafka.initProducerIdV4.InitProducerIdResponse> =>
      kafka.initProducerIdV4.api.async(to, id, TRANSACTION_TIMEOUT_MS, this.producerId, this.producerEpoch)
    const granted = await (id === null
      ? cluster.attempt('start a producer', async () => init(await cluster.anyBroker()))
      : cluster.atCoordinator({ kind: 'transaction', id }, 'start a producer', init))
    this.producerId = granted.producerId
    this.producerEpoch = granted.producerEpoch
    this.#sequences.clear()
  }

  /** Resolves when all in-sync replicas have the records. Calls must not overlap. */
  async send(batches: readonly PartitionBatches[]): Promise<void> {
    for (let round = 0; ; round++) {
      const due = batches.flatMap(({ topic, partition, slices }) => {
        if (round >= slices.length) return []
        const sequence = this.#sequences.get(`${topic}/${partition}`) ?? 0
        this.#sequences.set(`${topic}/${partition}`, (sequence + slices[round].length) % 2 ** 31)
        return { topic, partition, batch: encodeBatch(slices[round], this, sequence) }
      })
      if (due.length === 0) return
      await this.#cluster.attempt(`write to ${[...new Set(due.map(({ topic }) => topic))].join(', ')}`, async () => {
        const led = [...(await this.#cluster.byLeader(due))]
        await allFinished(
          led.map(async ([node, own]) => produce(await this.#cluster.broker(node), this.transactionalId, own)),
        )
      })
    }
  }
}

const ALL_REPLICAS = -1
const { api, parseResponse } = kafka.produceV9

/** The library's Produce, but for batches that are already bytes. */
const produce = kafka.createAPI(
  api.key,
  api.version,
  (transactionalId: string | null, batches: readonly (TopicPartition & { readonly batch: Buffer })[]) =>
    kafka.Writer.create()
      .appendString(transactionalId)
      .appendInt16(ALL_REPLICAS)
      .appendInt32(REPLICATION_TIMEOUT_MS)
      .appendArray(
        byTopic(batches, (own) => own),
        (writer, { name, partitions }) =>
          writer
            .appendString(name)
            .appendArray(partitions, (inner, { partition, batch }) => inner.appendInt32(partition).appendBytes(batch)),
      )
      .appendTaggedFields(),
  parseResponse,
).async

/** One partition's records in order, cut into slices that the broker accepts. */
export interface PartitionBatches extends TopicPartition {
  readonly slices: readonly (readonly OutgoingRecord[])[]
}

export function intoBatches(records: readonly OutgoingRecord[]): PartitionBatches[] {
  return [...Map.groupBy(records, ({ topic }) => topic)].flatMap(([topic, ofTopic]) =>
    [...Map.groupBy(ofTopic, ({ partition }) => partition)].map(([partition, own]) => {
      const slices: OutgoingRecord[][] = []
      let bytes = Infinity
      for (const record of own) {
        bytes += sizeOf(record)
        if (bytes > BATCH_BYTES) {
          slices.push([])
          bytes = sizeOf(record)
        }
        slices[slices.length - 1].push(record)
      }
      return { topic, partition, slices }
    }),
  )
}
