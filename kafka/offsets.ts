import * as kafka from '@platformatic/kafka'
import { byTopic, type Cluster, type TopicPartition } from './cluster.ts'
import { send } from './requests.ts'
import { allFinished } from './waiting.ts'

export interface Position extends TopicPartition {
  /** Of the next record to read. */
  readonly offset: number
  /** The leader epoch of the record before it, if that was read. */
  readonly epoch?: number
}

/**
 * `end` is the high watermark. `stable-end` stops short of it at the oldest open transaction.
 * A time gives the first record appended at or after it, or the end if there is none.
 */
export type Bound = 'start' | 'end' | 'stable-end' | { readonly appendedMs: number }

/** In the order of `partitions`. */
export async function listOffsets(
  cluster: Cluster,
  partitions: readonly TopicPartition[],
  bound: Bound,
): Promise<Position[]> {
  const { EARLIEST, LATEST } = kafka.ListOffsetTimestamps
  const timestamp = typeof bound === 'object' ? BigInt(bound.appendedMs) : bound === 'start' ? EARLIEST : LATEST
  const isolation = kafka.FetchIsolationLevels[bound === 'stable-end' ? 'READ_COMMITTED' : 'READ_UNCOMMITTED']
  // Asked first, so that a record appended between the two requests is not passed over.
  const ends = typeof bound === 'object' ? await listOffsets(cluster, partitions, 'end') : []
  const responses = await cluster.attempt(`list the offsets of ${partitions[0]?.topic}`, async () =>
    allFinished(
      [...(await cluster.byLeader(partitions))].map(async ([node, led]) => {
        const topics = byTopic(led, ({ partition }) => ({
          partitionIndex: partition,
          currentLeaderEpoch: -1,
          timestamp,
        }))
        return (await send.listOffsets(await cluster.broker(node), -1, isolation, topics)).topics
      }),
    ),
  )
  const found = new Map<string, number>()
  for (const { name, partitions: answers } of responses.flat()) {
    for (const { partitionIndex, offset } of answers) found.set(`${name}/${partitionIndex}`, Number(offset))
  }
  return partitions.map(({ topic, partition }, index) => {
    const offset = found.get(`${topic}/${partition}`)!
    return { topic, partition, offset: offset < 0 ? ends[index].offset : offset }
  })
}

export async function listTopicOffsets(cluster: Cluster, topic: string, bound: Bound): Promise<Position[]> {
  return listOffsets(cluster, await cluster.partitionsOf(topic), bound)
}

export interface CommittedOffset {
  readonly offset: number
  readonly epoch?: number
  /** Free text that the broker keeps with the offset. Kafka calls it the offset's metadata. */
  readonly note: string
}

/** What a group has committed, by partition. Asking for `stable` offsets waits while a transaction holds newer ones. */
export async function committedOffsets(
  cluster: Cluster,
  group: string,
  topic: string,
  partitions: readonly number[],
  which: 'stable' | 'latest',
): Promise<Map<number, CommittedOffset>> {
  const request = [{ groupId: group, memberEpoch: -1, topics: [{ name: topic, partitionIndexes: [...partitions] }] }]
  const response = await cluster.atCoordinator({ kind: 'group', id: group }, `read the offsets of ${group}`, (to) =>
    send.offsetFetch(to, request, which === 'stable'),
  )
  // Version 7 answers for one group, and lists none.
  const { topics } = response.groups[0] ?? response
  return new Map(
    topics
      .flatMap((answer) => answer.partitions)
      .filter(({ committedOffset }) => committedOffset >= 0n)
      .map(({ partitionIndex, committedOffset, committedLeaderEpoch: epoch, metadata }) => [
        partitionIndex,
        { offset: Number(committedOffset), epoch: epoch < 0 ? undefined : epoch, note: metadata ?? '' },
      ]),
  )
}
