import { createTopics, partitionCountOf, type TopicDefinition, topicSettings } from '../../kafka/admin.ts'
import type { Cluster } from '../../kafka/cluster.ts'
import { hasCode } from '../../kafka/errors.ts'
import { InputError } from '../../schemas/errors.ts'
import { connect, type KafkaSettings } from './connection.ts'
import { DEFAULT_PARTITIONS, type PlannedTopic, planTopics, type Routing } from './topic-plan.ts'

const DEFAULT_REPLICAS = 3

type Unplaced = Omit<TopicDefinition, 'replicas'>

export interface TopicsRequest {
  readonly topologies: readonly Routing[]
  /** For topics that do not exist yet. */
  readonly partitionCount?: number
  /** Three by default, or as many as there are brokers, up or down. */
  readonly replicas?: number
  /** Of frames. */
  readonly retentionMicros?: number
}

export interface EnsuredTopic {
  readonly name: string
  readonly partitionCount: number
  readonly outcome: 'created' | 'existed'
  readonly schemaId: number | null
}

/** Creates the topics that are missing and registers their schemas. It changes no topic, and refuses an unfit one. */
export function ensureTopics(settings: KafkaSettings, request: TopicsRequest): Promise<EnsuredTopic[]> {
  return ensurePlanned(settings, planTopics(settings.prefix, request.topologies, request.retentionMicros), request)
}

export async function ensurePlanned(
  settings: KafkaSettings,
  plan: readonly PlannedTopic[],
  request: Pick<TopicsRequest, 'partitionCount' | 'replicas'>,
): Promise<EnsuredTopic[]> {
  await using connection = await connect(settings)
  const { cluster, registry } = connection
  await registry?.check()
  const counts = new Map<string, number>()
  const missing: Unplaced[] = []
  const problems: string[] = []
  for (const topic of plan) {
    const { name } = topic
    // Two topologies may read one topic.
    if (counts.has(name)) continue
    const neededCount = await neededPartitionCount(cluster, topic, counts)
    const presentCount = await partitionCountOf(cluster, name)
    const partitionCount =
      presentCount ??
      neededCount ??
      request.partitionCount ??
      (await partitionCountOfState(cluster, plan, name)) ??
      DEFAULT_PARTITIONS
    counts.set(name, partitionCount)
    if (presentCount === undefined) {
      missing.push({ name, partitionCount, settings: { ...topic.suggested, ...topic.required } })
      continue
    }
    if (partitionCount !== (neededCount ?? partitionCount)) {
      problems.push(`${name} has ${partitionCount} partitions and needs ${neededCount}.`)
    }
    for (const { setting, present, needed } of await unfitSettings(cluster, topic))
      problems.push(`${name} has ${setting}=${present} and needs ${needed}.`)
  }
  if (problems.length > 0) {
    const remedy = 'Nothing was changed. `wheeltapper doctor` says how to correct them. Or choose another --prefix.'
    throw new InputError(
      'unfit-topic',
      `Some topics exist, but are not fit for use.\n${problems.join('\n')}\n${remedy}`,
    )
  }
  await createWithReplicas(
    cluster,
    missing,
    request.replicas ?? DEFAULT_REPLICAS,
    request.replicas ?? connection.brokerCount,
  )
  const ensured: EnsuredTopic[] = []
  for (const { name, schema } of plan) {
    const outcome = missing.some((topic) => topic.name === name) ? 'created' : 'existed'
    const schemaId = registry && schema ? await registry.register(name, schema) : null
    ensured.push({ name, partitionCount: counts.get(name)!, outcome, schemaId })
  }
  return ensured
}

/**
 * A cluster lists only the brokers that are up, but KRaft also puts replicas on one that is down. So we ask for fewer
 * replicas only after a refusal. Otherwise a topic made during a broker's restart would always lack one.
 */
async function createWithReplicas(
  cluster: Cluster,
  topics: readonly Unplaced[],
  replicas: number,
  fewest: number,
): Promise<void> {
  const durability = { 'min.insync.replicas': String(replicas >= 3 ? 2 : 1) }
  try {
    await createTopics(
      cluster,
      topics.map((topic) => ({ ...topic, replicas, settings: { ...durability, ...topic.settings } })),
    )
  } catch (error) {
    if (replicas <= fewest || !hasCode(error, 'INVALID_REPLICATION_FACTOR')) throw error
    await createWithReplicas(cluster, topics, replicas - 1, fewest)
  }
}

/** A frames topic that is created again must have as many partitions as its existing state topic. */
async function partitionCountOfState(
  cluster: Cluster,
  plan: readonly PlannedTopic[],
  name: string,
): Promise<number | undefined> {
  const stateTopic = plan.find(({ partitions }) => typeof partitions === 'object' && partitions.like === name)
  return stateTopic && partitionCountOf(cluster, stateTopic.name)
}

/** Undefined if any will do. `planned` has the counts of topics that are yet to be created. */
export async function neededPartitionCount(
  cluster: Cluster,
  { partitions }: PlannedTopic,
  planned?: ReadonlyMap<string, number>,
): Promise<number | undefined> {
  if (typeof partitions === 'object') return planned?.get(partitions.like) ?? partitionCountOf(cluster, partitions.like)
  return partitions === 'one' ? 1 : undefined
}

export async function unfitSettings(
  cluster: Cluster,
  { name, required }: PlannedTopic,
): Promise<{ setting: string; present: string | null | undefined; needed: string }[]> {
  const settings = await topicSettings(cluster, name)
  return Object.entries(required)
    .map(([setting, needed]) => ({ setting, present: settings.get(setting), needed }))
    .filter(({ present, needed }) => present !== needed)
}
