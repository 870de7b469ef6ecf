import * as kafka from '@platformatic/kafka'
import { byTopic, type Cluster, type TopicPartition } from './cluster.ts'
import type { Generation } from './membership.ts'
import type { CommittedOffset, Position } from './offsets.ts'
import type { Producer } from './producer.ts'
import { send } from './requests.ts'

/** The requests of one transaction. Its records are sent by the producer, which must have a transactional id. */
export class Transaction {
  readonly #cluster: Cluster
  readonly #id: string
  readonly #producer: readonly [id: bigint, epoch: number]

  constructor(cluster: Cluster, { transactionalId, producerId, producerEpoch }: Producer) {
    this.#cluster = cluster
    this.#id = transactionalId!
    this.#producer = [producerId, producerEpoch]
  }

  async addPartitions(partitions: readonly TopicPartition[]): Promise<void> {
    const [producerId, producerEpoch] = this.#producer
    const topics = byTopic(partitions, ({ partition }) => partition)
    const request = [{ transactionalId: this.#id, producerId, producerEpoch, verifyOnly: false, topics }]
    await this.#request('begin a transaction', (to) => send.addPartitionsToTxn(to, request))
  }

  async addGroup(group: string): Promise<void> {
    await this.#request('add offsets to a transaction', (to) =>
      send.addOffsetsToTxn(to, this.#id, ...this.#producer, group),
    )
  }

  /** The broker refuses them unless `generation` is the group's current one. Call `addGroup` first. */
  async sendOffsets(generation: Generation, offsets: readonly (Position & CommittedOffset)[]): Promise<void> {
    const { group, generationId, memberId, instanceId } = generation
    const topics = byTopic(offsets, ({ partition, offset, epoch = -1, note }) => ({
      partitionIndex: partition,
      committedOffset: BigInt(offset),
      committedLeaderEpoch: epoch,
      committedMetadata: note,
    }))
    const member = [generationId, memberId, instanceId] as const
    await this.#cluster.atCoordinator({ kind: 'group', id: group }, `commit the offsets of ${group}`, (to) =>
      send.txnOffsetCommit(to, this.#id, group, ...this.#producer, ...member, topics),
    )
  }

  async end(outcome: 'commit' | 'abort', patienceMs?: number): Promise<void> {
    const request = (to: kafka.Connection): Promise<unknown> =>
      send.endTxn(to, this.#id, ...this.#producer, outcome === 'commit')
    await this.#request(`${outcome} a transaction`, request, patienceMs)
  }

  #request(action: string, request: (to: kafka.Connection) => Promise<unknown>, patienceMs?: number): Promise<unknown> {
    return this.#cluster.atCoordinator({ kind: 'transaction', id: this.#id }, action, request, patienceMs)
  }
}
