// What a cluster's owners do to it.
import * as kafka from '@platformatic/kafka'
import { deleteTopics, partitionCountOf, topicSettings } from '../../kafka/admin.ts'
import type { Cluster } from '../../kafka/cluster.ts'
import { hasCode } from '../../kafka/errors.ts'
import { listTopicOffsets } from '../../kafka/offsets.ts'
import { pause } from '../../kafka/waiting.ts'

const ask = <T>(cluster: Cluster, action: string, request: (to: kafka.Connection) => Promise<T>) =>
  cluster.attempt(action, async () => request(await cluster.anyBroker()))

export async function addPartitions(cluster: Cluster, name: string, count: number) {
  await ask(cluster, 'add partitions', (to) =>
    kafka.createPartitionsV3.api.async(to, [{ name, count, assignments: null }], 10_000, false),
  ).catch((error) => {
    // A request that was repeated.
    if (!hasCode(error, 'INVALID_PARTITIONS')) throw error
  })
  while ((await cluster.describe(name, 0)).partitionCount < count) await pause(20)
  await listTopicOffsets(cluster, name, 'end')
}

export async function changeSettings(cluster: Cluster, topic: string, settings: Record<string, string>) {
  const configs = Object.entries(settings).map(([name, value]) => ({
    name,
    value,
    configOperation: kafka.IncrementalAlterConfigOperationTypes.SET,
  }))
  const resources = [{ resourceType: kafka.ConfigResourceTypes.TOPIC, resourceName: topic, configs }]
  await ask(cluster, 'change settings', (to) => kafka.incrementalAlterConfigsV1.api.async(to, resources, false))
  while ((await topicSettings(cluster, topic)).get(configs[0].name) !== configs[0].value) await pause(20)
}

export async function deleteTopic(cluster: Cluster, topic: string) {
  await deleteTopics(cluster, [topic])
  do cluster.invalidateMetadata()
  while ((await partitionCountOf(cluster, topic)) !== undefined)
}

/** In bytes a second, by the quota's name. Null removes one. */
export async function setQuotas(cluster: Cluster, clientId: string, quotas: Record<string, number | null>) {
  const ops = (Object.entries(quotas) as [kafka.ClientQuotaKeyValue, number | null][]).map(([key, value]) =>
    value === null ? { key, remove: true as const } : { key, value, remove: false as const },
  )
  const entries = [{ entities: [{ entityType: 'client-id' as const, entityName: clientId }], ops }]
  await ask(cluster, 'set quotas', (to) => kafka.alterClientQuotasV1.api.async(to, entries, false))
}
