import { createTopics, partitionCountOf, topicSettings } from '../../kafka/admin.ts'
import type { Cluster } from '../../kafka/cluster.ts'
import { hasCode } from '../../kafka/errors.ts'
import { InputError } from '../../schemas/errors.ts'
import { connect, type KafkaSettings } from './connection.ts'
import { DEFAULT_PARTITIONS, type PlannedTopic, planTopics, type Routing } from './topic-plan.ts'
import { type AllowedTopic, allowedTopics, type RefusedSetting, type WantedTopic } from './topic-policy.ts'

const DEFAULT_REPLICAS = 3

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
  /** The suggested settings that the cluster would not take. */
  readonly refused: readonly RefusedSetting[]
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
  const missing: WantedTopic[] = []
  const problems: string[] = []
  for (const topic of plan) {
    const { name } = topic
    // Two topologies may read one topic.
    if (counts.has(name)) continue
    const presentCount = await partitionCountOf(cluster, name)
    const partitionCount =
      presentCount ?? (await newPartitionCount(cluster, plan, topic, counts, request.partitionCount))
    counts.set(name, partitionCount)
    if (presentCount === undefined) {
      missing.push({ name, partitionCount, settings: topic.required, suggested: topic.suggested })
      continue
    }
    if (topic.partitions === 'one' && partitionCount !== 1)
      problems.push(`${name} has ${partitionCount} partitions and needs 1.`)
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
  const created = await createWithReplicas(
    cluster,
    missing,
    request.replicas ?? DEFAULT_REPLICAS,
    request.replicas ?? connection.brokerCount,
  )
  const ensured: EnsuredTopic[] = []
  for (const { name, schema } of plan) {
    const own = created.find((topic) => topic.name === name)
    const schemaId = registry && schema ? await registry.register(name, schema) : null
    ensured.push({
      name,
      partitionCount: counts.get(name)!,
      outcome: own ? 'created' : 'existed',
      schemaId,
      refused: own?.refused ?? [],
    })
  }
  return ensured
}

/**
 * A cluster lists only the brokers that are up, but KRaft also puts replicas on one that is down. So we ask for fewer
 * replicas only after a refusal. Otherwise a topic made during a broker's restart would always lack one.
 */
async function createWithReplicas(
  cluster: Cluster,
  topics: readonly WantedTopic[],
  replicas: number,
  fewest: number,
): Promise<AllowedTopic[]> {
  try {
    // All are validated before any is created, so that a refusal leaves nothing half done.
    const allowed = await allowedTopics(cluster, topics, replicas)
    await createTopics(cluster, allowed)
    return allowed
  } catch (error) {
    if (replicas <= fewest || !hasCode(error, 'INVALID_REPLICATION_FACTOR')) throw error
    return createWithReplicas(cluster, topics, replicas - 1, fewest)
  }
}

/** `planned` has the counts of the topics before it in the plan. */
async function newPartitionCount(
  cluster: Cluster,
  plan: readonly PlannedTopic[],
  { name, partitions }: PlannedTopic,
  planned: ReadonlyMap<string, number>,
  wanted: number | undefined,
): Promise<number> {
  if (partitions === 'one') return 1
  if (partitions !== 'any')
    return planned.get(partitions.like) ?? (await cluster.describe(partitions.like)).partitionCount
  // A frames topic that is created again needs a partition for each one that has state.
  const stateTopic = plan.find((other) => typeof other.partitions === 'object' && other.partitions.like === name)
  const stateCount = stateTopic && (await partitionCountOf(cluster, stateTopic.name))
  return stateCount === undefined ? (wanted ?? DEFAULT_PARTITIONS) : Math.max(stateCount, wanted ?? 1)
}

export interface UnfitSetting {
  readonly setting: string
  readonly present: string
  readonly needed: string
}

/** A setting that the broker does not report is one that it does not have. */
export async function unfitSettings(
  cluster: Cluster,
  { name, required }: Pick<PlannedTopic, 'name' | 'required'>,
): Promise<UnfitSetting[]> {
  const settings = await topicSettings(cluster, name)
  return Object.entries(required)
    .map(([setting, needed]) => ({ setting, present: settings.get(setting) ?? needed, needed }))
    .filter(({ present, needed }) => present !== needed)
}

/** What the topic has, and the command that corrects it. */
export function describeUnfit(topic: string, unfit: readonly UnfitSetting[]): string {
  const changes = unfit.map(({ setting, needed }) => `${setting}=${needed}`).join(',')
  return (
    `has ${unfit.map(({ setting, present }) => `${setting}=${present}`).join(', ')}, which can lose records. Correct that: ` +
    `kafka-configs.sh --bootstrap-server BROKER --alter --topic ${topic} --add-config ${changes}`
  )
}
