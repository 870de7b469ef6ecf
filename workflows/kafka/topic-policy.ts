// Finds what a cluster's policy allows, by asking it to validate topics without creating them.
import { type TopicDefinition, validateTopics } from '../../kafka/admin.ts'
import type { Cluster } from '../../kafka/cluster.ts'
import { hasCode, type KafkaError } from '../../kafka/errors.ts'

type Settings = TopicDefinition['settings']

/** Its `settings` are required. */
export interface WantedTopic extends Omit<TopicDefinition, 'replicas'> {
  readonly suggested: Settings
}

export interface RefusedSetting {
  readonly setting: string
  readonly wanted: string
  /** Null leaves the cluster's default. */
  readonly used: string | null
  /** In the broker's words. */
  readonly reason: string
  readonly cost: string
}

export interface AllowedTopic extends TopicDefinition {
  readonly refused: readonly RefusedSetting[]
}

/** The least that Confluent Cloud allows. */
const SECOND_CHOICES: Settings = { 'segment.bytes': String(50 << 20) }

const SLOWER_RESTORE = 'More state waits to be compacted, so a restore reads more and takes longer.'
const COSTS: Settings = {
  'segment.bytes': SLOWER_RESTORE,
  'segment.ms': SLOWER_RESTORE,
  'min.cleanable.dirty.ratio': SLOWER_RESTORE,
  'max.message.bytes': "A worker stops if one step's state for a part outgrows the cluster's limit.",
  'retention.ms': "Records are kept for the cluster's default time.",
  'retention.bytes': "Records are kept up to the cluster's default size.",
  'message.timestamp.type': "Senders' clocks decide retention, and the order of events among frames.",
  'cleanup.policy': 'If the default is to compact, frames are lost and the workers stop.',
  'min.insync.replicas': "The cluster's default decides how many copies a write waits for.",
  'unclean.leader.election.enable': 'If the cluster allows unclean elections, a failed broker can lose records.',
}

/** Throws, with the broker's explanation, if it refuses a topic even with only the required settings. */
export async function allowedTopics(
  cluster: Cluster,
  topics: readonly WantedTopic[],
  replicas: number,
): Promise<AllowedTopic[]> {
  const durability = { 'min.insync.replicas': String(replicas >= 3 ? 2 : 1) }
  const whole = topics.map((topic) => ({
    ...topic,
    replicas,
    settings: { ...durability, ...topic.suggested, ...topic.settings },
    refused: [],
  }))
  if (!(await refusalOf(cluster, whole))) return whole
  const allowed: AllowedTopic[] = []
  for (const topic of topics)
    allowed.push(await withAllowedSettings(cluster, { ...topic, replicas }, { ...durability, ...topic.suggested }))
  return allowed
}

/** A policy may demand a setting as well as forbid one, so this starts from all of them and leaves out one at a time. */
async function withAllowedSettings(
  cluster: Cluster,
  topic: TopicDefinition,
  suggested: Settings,
): Promise<AllowedTopic> {
  const settings = { ...suggested, ...topic.settings }
  const refused: RefusedSetting[] = []
  for (;;) {
    const refusal = await refusalOf(cluster, [{ ...topic, settings }])
    if (!refusal) return { ...topic, settings, refused }
    const optional = Object.keys(settings).filter((name) => !(name in topic.settings))
    const named = optional.find((name) => refusal.reason.includes(name))
    const setting = named ?? (await refusedAlone(cluster, topic, settings, optional))
    if (setting === undefined) throw refusal
    const earlier = refused.findIndex((each) => each.setting === setting)
    const used = earlier < 0 ? (SECOND_CHOICES[setting] ?? null) : null
    if (earlier >= 0) refused.splice(earlier, 1)
    refused.push({ setting, wanted: suggested[setting], used, reason: refusal.reason, cost: COSTS[setting] })
    if (used === null) delete settings[setting]
    else settings[setting] = used
  }
}

/** For a broker whose message names no setting: the first that it refuses beside the required ones. */
async function refusedAlone(
  cluster: Cluster,
  topic: TopicDefinition,
  settings: Settings,
  optional: readonly string[],
): Promise<string | undefined> {
  await validateTopics(cluster, [topic])
  for (const name of optional)
    if (await refusalOf(cluster, [{ ...topic, settings: { ...topic.settings, [name]: settings[name] } }])) return name
  return undefined
}

async function refusalOf(cluster: Cluster, topics: readonly TopicDefinition[]): Promise<KafkaError | undefined> {
  try {
    await validateTopics(cluster, topics)
    return undefined
  } catch (error) {
    if (hasCode(error, 'POLICY_VIOLATION', 'INVALID_CONFIG')) return error
    throw error
  }
}
