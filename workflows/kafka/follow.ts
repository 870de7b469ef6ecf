import { MessageDecoder } from '../../kafka/message-decoder.ts'
import { listTopicOffsets, type Position } from '../../kafka/offsets.ts'
import { CommittedReader } from '../../kafka/reader.ts'
import { type Fault, faultSchema } from '../../schemas/fault.ts'
import { type Health, healthSchema } from '../../schemas/health.ts'
import { connect, type KafkaSettings } from './connection.ts'
import { decodeAll, type Reading } from './read.ts'

/** The next offset to read, by `topic/partition`. */
export type Positions = Readonly<Record<string, number>>

export interface FollowedOutputs {
  readonly health: Health[]
  readonly faults: Fault[]
  /** Of every partition, after this batch. Store them with it. */
  readonly positions: Positions
  /** Everything that was on the topics when following began has been given. */
  readonly caughtUp: boolean
}

/** Changes when the health or faults topic is made anew, which leaves stored positions without meaning. */
export async function identifyOutputs(settings: KafkaSettings): Promise<string> {
  await using connection = await connect(settings)
  const { cluster, names } = connection
  return `${(await cluster.describe(names.health)).id} ${(await cluster.describe(names.faults)).id}`
}

/**
 * Follows committed health and faults until the signal aborts, with an empty batch about once a second when idle.
 * A partition that has no position, or one outside its log, is read from its start. Throws when the broker is lost.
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
  const ends = await list('end')
  const starts = (await list('start')).map((start, index) => {
    const offset = from[sourceOf(start)] ?? -1
    return offset >= start.offset && offset <= ends[index].offset ? { ...start, offset } : start
  })
  const positions = Object.fromEntries(starts.map((start) => [sourceOf(start), start.offset]))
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
  for await (const answer of reader.read(signal)) {
    const recordsOf = (topic: string): (typeof answer)[number]['records'] =>
      answer.flatMap((fetched) => (fetched.topic === topic ? fetched.records : []))
    const health = await decodeAll(decoders.health, recordsOf(names.health), onUnreadable)
    const faults = await decodeAll(decoders.faults, recordsOf(names.faults), onUnreadable)
    for (const fetched of answer) positions[sourceOf(fetched)] = fetched.nextOffset
    yield batchOf(health, faults)
  }
}
