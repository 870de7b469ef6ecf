import { createTopics, partitionCountOf, type TopicDefinition, topicSettings } from '../../runtime/kafka/admin.ts'
import type { Cluster } from '../../runtime/kafka/cluster.ts'
import { InputError } from '../../schemas/errors.ts'
import { connect, type KafkaSettings } from './connection.ts'
import { DEFAULT_PARTITIONS, type PlannedTopic, planTopics } from './topic-plan.ts'

export interface TopicsRequest {
  readonly topologies: readonly string[]
  /** For topics that do not exist yet. */
  readonly partitionCount?: number
  /** Three by default, or as many as there are brokers. */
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
export async function ensureTopics(settings: KafkaSettings, request: TopicsRequest): Promise<EnsuredTopic[]> {
  await using connection = await connect(settings)
  const { cluster, registry } = connection
  await registry?.check()
  const plan = planTopics(settings.prefix, request.topologies, request.retentionMicros)
  const replicas = request.replicas ?? Math.min(3, connection.brokerCount)
  const durability = { 'min.insync.replicas': String(replicas >= 3 ? 2 : 1) }
  const counts = new Map<string, number>()
  const missing: TopicDefinition[] = []
  const problems: string[] = []
  for (const topic of plan) {
    const { name, partitions } = topic
    const neededCount = partitions === 'any' ? undefined : partitions === 'one' ? 1 : counts.get(partitions.like)
    const presentCount = await partitionCountOf(cluster, name)
    const partitionCount = presentCount ?? neededCount ?? request.partitionCount ?? DEFAULT_PARTITIONS
    counts.set(name, partitionCount)
    if (presentCount === undefined) {
      missing.push({
        name,
        partitionCount,
        replicas,
        settings: { ...durability, ...topic.suggested, ...topic.required },
      })
      continue
    }
    if (partitionCount !== (neededCount ?? partitionCount)) {
      problems.push(`${name} has ${partitionCount} partitions and needs ${neededCount}.`)
    }
    problems.push(...(await unfitSettings(cluster, topic)))
  }
  if (problems.length > 0) {
    const remedy = "Nothing was changed. Correct them with Kafka's own tools, or choose another --prefix."
    throw new InputError(
      'unfit-topic',
      `Some topics exist, but are not fit for use.\n${problems.join('\n')}\n${remedy}`,
    )
  }
  await createTopics(cluster, missing)
  const ensured: EnsuredTopic[] = []
  for (const { name, schema } of plan) {
    const outcome = missing.some((topic) => topic.name === name) ? 'created' : 'existed'
    const schemaId = registry && schema ? await registry.register(name, schema) : null
    ensured.push({ name, partitionCount: counts.get(name)!, outcome, schemaId })
  }
  return ensured
}

async function unfitSettings(cluster: Cluster, { name, required }: PlannedTopic): Promise<string[]> {
  const present = await topicSettings(cluster, name)
  return Object.entries(required)
    .filter(([setting, value]) => present.get(setting) !== value)
    .map(([setting, value]) => `${name} has ${setting}=${present.get(setting)} and needs ${value}.`)
}
