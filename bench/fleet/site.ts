// A set of topics for one measurement, which go when it ends.
import { randomUUID } from 'node:crypto'
import { deleteTopics } from '../../kafka/admin.ts'
import { intoBatches, partitionOf, Producer } from '../../kafka/producer.ts'
import { CHECKPOINT_KEY, encodeCheckpoint } from '../../runtime/kafka/checkpoint.ts'
import { stateKeyOf, type StateRecord, stateSchema } from '../../schemas/state.ts'
import { encodeMessage } from '../../schemas/wire.ts'
import { connect, type KafkaSettings } from '../../workflows/kafka/connection.ts'
import { planTopics } from '../../workflows/kafka/topic-plan.ts'
import { ensurePlanned } from '../../workflows/kafka/topics.ts'

/** The fleet sends 180 GB an hour. A worker that falls this far behind stops, and so fails the run. */
const SHORT_LIVED = { 'retention.ms': '180000', 'segment.bytes': String(64 << 20), 'file.delete.delay.ms': '0' }

export interface Site extends AsyncDisposable {
  readonly kafka: KafkaSettings
  /** What points a command at it. */
  readonly flags: readonly string[]
}

/** As `topics create` makes them. */
export async function openSite(
  brokers: string,
  topologies: readonly string[],
  frames: 'kept' | 'short-lived' = 'kept',
): Promise<Site> {
  const prefix = `bench-${randomUUID().slice(0, 8)}`
  // A fleet repeats a few trains' samples, which would compress as no real frames do.
  const kafka: KafkaSettings = { cluster: { brokers: brokers.split(',') }, prefix, compression: 'none' }
  const plan = planTopics(kafka.prefix, topologies).map((topic) => {
    const isShortLived = frames === 'short-lived' && topic.name.includes('.frames.')
    return isShortLived ? { ...topic, suggested: { ...topic.suggested, ...SHORT_LIVED } } : topic
  })
  const topics = (await ensurePlanned(kafka, plan, {})).map(({ name }) => name)
  return {
    kafka,
    flags: ['--brokers', brokers, '--prefix', kafka.prefix],
    async [Symbol.asyncDispose]() {
      await using connection = await connect(kafka)
      await deleteTopics(connection.cluster, topics)
    },
  }
}

/** Leaves the state topic as a worker would that had followed these trains up to the first frame. */
export async function storeState({ kafka }: Site, topology: string, trains: Iterable<StateRecord[]>): Promise<void> {
  await using connection = await connect(kafka)
  const { cluster, names } = connection
  const topic = names.state(topology)
  const { id: inputTopicId, partitionCount } = await cluster.describe(names.frames(topology))
  const producer = await Producer.start(cluster)
  for (const states of trains) {
    const partition = partitionOf(Buffer.from(states[0].train), partitionCount)
    const records = states.map((state) => {
      return { topic, partition, key: Buffer.from(stateKeyOf(state)), value: encodeMessage(stateSchema, state) }
    })
    await producer.send(intoBatches(records))
  }
  const eventsTopicId = (await cluster.describe(names.events)).id
  const value = encodeCheckpoint({ inputOffset: 0, eventOffset: 0, inputTopicId, eventsTopicId, partitionCount })
  const key = Buffer.from(CHECKPOINT_KEY)
  await producer.send(
    intoBatches(Array.from({ length: partitionCount }, (_, partition) => ({ topic, partition, key, value }))),
  )
}
