// Each batch bears the epoch of the leader that wrote it. A new leader that lacks the end of the log writes other
// records at the same offsets, and only the epochs show that (KIP-320).
import { byTopic, type Cluster } from './cluster.ts'
import type { Position } from './offsets.ts'
import { send } from './requests.ts'

/** The offsets of one epoch. It starts where the span before it ends. */
export interface EpochSpan {
  readonly epoch: number
  readonly endOffset: number
}

export function appendEpoch(spans: EpochSpan[], span: EpochSpan): void {
  if (span.epoch < 0) return
  if (spans.at(-1)?.epoch === span.epoch) spans.pop()
  spans.push(span)
}

/** The epoch of the record before this offset. */
export function epochBefore(spans: readonly EpochSpan[], offset: number): number | undefined {
  return spans.find(({ endOffset }) => endOffset >= offset)?.epoch
}

/**
 * The first of these positions that lies past the end of its epoch, and that end. The records between the two
 * were read once, and the broker no longer has them.
 */
export async function findTruncation(
  cluster: Cluster,
  positions: readonly Position[],
): Promise<{ reached: Position; endOffset: number } | undefined> {
  const known = positions.filter(({ epoch }) => epoch !== undefined)
  if (known.length === 0) return undefined
  return cluster.attempt(`check the leader epochs of ${known[0].topic}`, async () => {
    for (const [node, led] of await cluster.byLeader(known)) {
      const request = byTopic(led, ({ partition, epoch }) => ({
        partitionIndex: partition,
        currentLeaderEpoch: -1,
        leaderEpoch: epoch!,
      }))
      const { topics } = await send.offsetForLeaderEpoch(await cluster.broker(node), -1, request)
      for (const reached of led) {
        const { partitions } = topics.find(({ topic }) => topic === reached.topic)!
        const endOffset = Number(partitions.find(({ partition }) => partition === reached.partition)!.endOffset)
        // It is negative where the leader does not know the epoch, as a replaced one may not.
        if (endOffset >= 0 && endOffset < reached.offset) return { reached, endOffset }
      }
    }
    return undefined
  })
}
