import * as kafka from '@platformatic/kafka'
import { InputError } from '../schemas/errors.ts'
import type { Cluster } from './cluster.ts'
import { hasCode } from './errors.ts'
import { listTopicOffsets } from './offsets.ts'
import { send } from './requests.ts'
import { pause } from './waiting.ts'

export interface TopicDefinition {
  readonly name: string
  readonly partitionCount: number
  readonly replicas: number
  readonly settings: Readonly<Record<string, string>>
}

const isMissingTopic = (error: unknown): boolean => error instanceof InputError && error.code === 'missing-topic'

/** Undefined if the topic does not exist. */
export async function partitionCountOf(cluster: Cluster, topic: string): Promise<number | undefined> {
  try {
    return (await cluster.describe(topic)).partitionCount
  } catch (error) {
    if (isMissingTopic(error)) return undefined
    throw error
  }
}

/** Gives up early, because a failure at first contact is more likely a wrong address than an election. */
export function brokerAddresses(cluster: Cluster): Promise<Map<number, string>> {
  return cluster.attempt('reach the cluster', () => cluster.brokers(), 4000)
}

export async function brokerCount(cluster: Cluster): Promise<number> {
  return (await brokerAddresses(cluster)).size
}

/** Throws if the cluster would refuse any of these topics. It creates none. */
export function validateTopics(cluster: Cluster, topics: readonly TopicDefinition[]): Promise<void> {
  return requestTopics(cluster, topics, 'validate')
}

async function requestTopics(
  cluster: Cluster,
  topics: readonly TopicDefinition[],
  mode: 'create' | 'validate',
): Promise<void> {
  if (topics.length === 0) return
  const request = topics.map(({ name, partitionCount, replicas, settings }) => ({
    name,
    numPartitions: partitionCount,
    replicationFactor: replicas,
    assignments: [],
    configs: Object.entries(settings).map(([setting, value]) => ({ name: setting, value })),
  }))
  try {
    await cluster.attempt(`create ${topics.length === 1 ? topics[0].name : 'topics'}`, async () =>
      send.createTopics(await cluster.anyBroker(), request, 20_000, mode === 'validate'),
    )
  } catch (error) {
    if (!hasCode(error, 'TOPIC_ALREADY_EXISTS') || error.response === 'stop') throw error
  }
}

/** Resolves once every partition's leader answers. A topic that exists already is left as it is. */
export async function createTopics(cluster: Cluster, topics: readonly TopicDefinition[]): Promise<void> {
  await requestTopics(cluster, topics, 'create')
  // The controller answers before the brokers know of the new topics.
  const deadline = performance.now() + 30_000
  for (const { name } of topics) {
    while (performance.now() < deadline && (await partitionCountOf(cluster, name)) === undefined) await pause(20)
    await listTopicOffsets(cluster, name, 'end')
  }
}

export async function topicSettings(cluster: Cluster, topic: string): Promise<Map<string, string | null | undefined>> {
  const resources = [{ resourceType: kafka.ConfigResourceTypes.TOPIC, resourceName: topic, configurationKeys: null }]
  const { results } = await cluster.attempt(`read the settings of ${topic}`, async () =>
    send.describeConfigs(await cluster.anyBroker(), resources, false, false),
  )
  return new Map(results[0].configs.map(({ name, value }) => [name, value]))
}

/** Deletes a group with its offsets, unless it has members. */
export async function deleteGroup(cluster: Cluster, group: string): Promise<'gone' | 'in-use'> {
  try {
    await cluster.atCoordinator({ kind: 'group', id: group }, `delete the group ${group}`, (to) =>
      send.deleteGroups(to, [group]),
    )
  } catch (error) {
    if (hasCode(error, 'NON_EMPTY_GROUP')) return 'in-use'
    if (!hasCode(error, 'GROUP_ID_NOT_FOUND')) throw error
  }
  return 'gone'
}

/** Gives the names of those that existed. */
export async function deleteTopics(cluster: Cluster, topics: readonly string[]): Promise<string[]> {
  const present: string[] = []
  for (const name of topics) if ((await partitionCountOf(cluster, name)) !== undefined) present.push(name)
  if (present.length === 0) return present
  const request = present.map((name) => ({ name }))
  await cluster.attempt('delete topics', async () => send.deleteTopics(await cluster.anyBroker(), request, 20_000))
  return present
}
