import * as kafka from '@platformatic/kafka'
import { byTopic, type Cluster, type TopicPartition } from './cluster.ts'
import { hasCode } from './errors.ts'
import { type Compression, encodeBatch, type KeyAndValue, sizeOf } from './record-batch.ts'
import { send } from './requests.ts'
import { allFinished } from './waiting.ts'

export { sizeOf }

export interface OutgoingRecord extends TopicPartition, KeyAndValue {
  /** A batch is compressed as its first record says, and by default not at all. */
  readonly compression?: Compression
}

/** Well under the broker's default limit of 1 MB for a batch. A larger record gets a batch of its own. */
const BATCH_BYTES = 512 * 1024
/** A transaction is open only while a commit is written. If its worker dies, readers wait this long. */
export const TRANSACTION_TIMEOUT_MS = 10_000

/** The partition that Java's producer chooses for a key. */
export function partitionOf(key: Buffer, partitionCount: number): number {
  return (kafka.murmur2(key) & 0x7fffffff) % partitionCount
}

/** An idempotent producer: a retried batch is written once, and in order. After a failed send, start a new one. */
export class Producer {
  producerId = -1n
  producerEpoch = -1
  readonly transactionalId: string | null
  /** It is less than was asked for if the broker allows no more. */
  transactionTimeoutMs: number
  /** The `sizeOf` of all records that brokers have taken from it. */
  sentBytes = 0
  readonly #cluster: Cluster
  readonly #sequences = new Map<string, number>()

  /** Under a transactional id, this fences its earlier holder and aborts what that left open. */
  static async start(
    cluster: Cluster,
    transactionalId: string | null = null,
    transactionTimeoutMs = TRANSACTION_TIMEOUT_MS,
  ): Promise<Producer> {
    const producer = new Producer(cluster, transactionalId, transactionTimeoutMs)
    try {
      await producer.renew()
      return producer
    } catch (error) {
      if (!hasCode(error, 'INVALID_TRANSACTION_TIMEOUT') || transactionTimeoutMs <= TRANSACTION_TIMEOUT_MS) throw error
      // The broker does not say what its limit is.
      const shorterMs = Math.max(TRANSACTION_TIMEOUT_MS, Math.floor(0.9 * transactionTimeoutMs))
      return Producer.start(cluster, transactionalId, shorterMs)
    }
  }

  private constructor(cluster: Cluster, transactionalId: string | null, transactionTimeoutMs: number) {
    this.transactionTimeoutMs = transactionTimeoutMs
    this.#cluster = cluster
    this.transactionalId = transactionalId
  }

  /** Takes a new epoch, so that the broker refuses earlier requests that are still in flight. It fails if fenced. */
  async renew(): Promise<void> {
    const [cluster, id] = [this.#cluster, this.transactionalId]
    const init = (to: kafka.Connection): Promise<kafka.initProducerIdV4.InitProducerIdResponse> =>
      send.initProducerId(to, id, this.transactionTimeoutMs, this.producerId, this.producerEpoch)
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
        const records = slices[round]
        const sequence = this.#sequences.get(`${topic}/${partition}`) ?? 0
        this.#sequences.set(`${topic}/${partition}`, (sequence + records.length) % 2 ** 31)
        return { topic, partition, records, batch: encodeBatch(records, this, sequence, records[0].compression) }
      })
      if (due.length === 0) return
      await this.#cluster.attempt(`write to ${[...new Set(due.map(({ topic }) => topic))].join(', ')}`, async () => {
        const led = [...(await this.#cluster.byLeader(due))]
        await allFinished(
          led.map(async ([node, own]) =>
            send.produce(
              await this.#cluster.broker(node),
              this.transactionalId,
              byTopic(own, (each) => each),
            ),
          ),
        )
      })
      for (const { records } of due) for (const record of records) this.sentBytes += sizeOf(record)
    }
  }
}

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
