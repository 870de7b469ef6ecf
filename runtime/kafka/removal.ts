import * as kafka from '@platformatic/kafka'
import { partitionCountOf } from './admin.ts'
import type { Cluster } from './cluster.ts'
import { hasCode } from './errors.ts'

/** Deletes a group with its offsets, unless it has members. */
export async function deleteGroup(cluster: Cluster, group: string): Promise<'gone' | 'in-use'> {
  try {
    await cluster.atCoordinator({ kind: 'group', id: group }, `delete the group ${group}`, (to) =>
      kafka.deleteGroupsV2.api.async(to, [group]),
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
  await cluster.attempt('delete topics', async () =>
    kafka.deleteTopicsV6.api.async(await cluster.anyBroker(), request, 20_000),
  )
  return present
}
