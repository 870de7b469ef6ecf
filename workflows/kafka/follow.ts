import { LAYOUT_CHECK_INTERVAL_MS } from '../../kafka/follow-topic.ts'
import { epochBefore, findTruncation } from '../../kafka/leader-epochs.ts'
import { MessageDecoder } from '../../kafka/message-decoder.ts'
import { listTopicOffsets, type Position } from '../../kafka/offsets.ts'
import { CommittedReader, TruncationError } from '../../kafka/reader.ts'
import { type Fault, faultSchema } from '../../schemas/fault.ts'
import { type Health, healthSchema } from '../../schemas/health.ts'
import { connect, type KafkaSettings } from './connection.ts'
import { decodeAll, type Reading } from './read.ts'

/** The next offset to read, by `topic/partition`, and the leader epoch before it, by `topic/partition/epoch`. */
export type Positions = Readonly<Record<string, number>>

export interface FollowedOutputs {
  readonly health: Health[]
  readonly faults: Fault[]
  /** Of every partition, after this batch. Store them with it. */
  readonly positions: Positions
  /** Everything that was on the topics when following began has been given. */
  readonly caughtUp: boolean
}

/** The id of each topic that is followed. It changes when the topic is created again, and its positions are then void. */
export async function outputTopicIds(settings: KafkaSettings): Promise<Record<string, string>> {
  await using connection = await connect(settings)
  const { cluster, names } = connection
  return {
    [names.health]: (await cluster.describe(names.health)).id,
    [names.faults]: (await cluster.describe(names.faults)).id,
  }
}

/**
 * Follows committed health and faults until the signal aborts, with an empty batch about once a second when idle.
 * A partition that has no position, or one outside its log, is read from its start. Throws when the broker is lost.
 * It ends when either topic is created again or given more partitions.
 */
export async function* followOutputs(
  settings: KafkaSettings,
  from: Positions,
  signal: AbortSignal,
  onUnreadable?: Reading['onUnreadable'],
): AsyncGenerator<FollowedOutputs> {
  await using connection = await connect(settings)
  const { cluster, registry, names } = connection
  await registry?.check()
  const list = async (bound: 'start' | 'end'): Promise<Position[]> => [
    ...(await listTopicOffsets(cluster, names.faults, bound)),
    ...(await listTopicOffsets(cluster, names.health, bound)),
  ]
  const sourceOf = ({ topic, partition }: Omit<Position, 'offset'>): string => `${topic}/${partition}`
  const layoutNow = async (): Promise<string> =>
    JSON.stringify([await cluster.describe(names.health, 0), await cluster.describe(names.faults, 0)])
  const layout = await layoutNow()
  const ends = await list('end')
  const starts: Position[] = []
  const positions: Record<string, number> = {}
  const moveTo = (position: Position): void => {
    positions[sourceOf(position)] = position.offset
    positions[`${sourceOf(position)}/epoch`] = position.epoch ?? -1
  }
  for (const [index, start] of (await list('start')).entries()) {
    const epoch = from[`${sourceOf(start)}/epoch`] ?? -1
    const stored = { ...start, offset: from[sourceOf(start)] ?? -1, epoch: epoch < 0 ? undefined : epoch }
    const truncation = await findTruncation(cluster, [stored])
    if (truncation) onUnreadable?.(new TruncationError(stored, truncation.endOffset).message)
    const next = truncation ? { ...start, offset: truncation.endOffset } : stored
    starts.push(next.offset >= start.offset && next.offset <= ends[index].offset ? next : start)
    moveTo(starts[index])
  }
  const batchOf = (health: Health[], faults: Fault[]): FollowedOutputs => {
    const caughtUp = ends.every((end) => positions[sourceOf(end)] >= end.offset)
    return { health, faults, positions: { ...positions }, caughtUp }
  }
  const decoders = {
    health: new MessageDecoder(healthSchema, registry),
    faults: new MessageDecoder(faultSchema, registry),
  }
  yield batchOf([], [])
  await using reader = new CommittedReader(settings.cluster, starts, { maxWaitMs: 1000 })
  let checkDueMs = performance.now() + LAYOUT_CHECK_INTERVAL_MS
  for await (const answer of reader.read(signal)) {
    if (performance.now() >= checkDueMs) {
      if ((await layoutNow()) !== layout) return
      checkDueMs = performance.now() + LAYOUT_CHECK_INTERVAL_MS
    }
    const recordsOf = (topic: string): (typeof answer)[number]['records'] =>
      answer.flatMap((fetched) => (fetched.topic === topic ? fetched.records : []))
    const health = await decodeAll(decoders.health, recordsOf(names.health), onUnreadable)
    const faults = await decodeAll(decoders.faults, recordsOf(names.faults), onUnreadable)
    for (const { topic, partition, nextOffset: offset, epochs } of answer)
      if (offset !== positions[sourceOf({ topic, partition })])
        moveTo({ topic, partition, offset, epoch: epochBefore(epochs, offset) })
    yield batchOf(health, faults)
  }
}
