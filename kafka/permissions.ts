// Asks the broker what this client may do. Listing ACLs would need a permission on the cluster, and would miss
// wildcards, denials, super users and other authorizers. Nothing here writes.
import { randomUUID } from 'node:crypto'
import * as kafka from '@platformatic/kafka'
import type { Cluster } from './cluster.ts'
import { hasCode } from './errors.ts'
import { causesOf, responseOf } from './platformatic-internals.ts'
import { send } from './requests.ts'

export type Resource = 'topic' | 'group' | 'transactional-id'

const { READ, WRITE, CREATE, DELETE, DESCRIBE, DESCRIBE_CONFIGS } = kafka.AclOperations
const BITS = {
  Read: READ,
  Write: WRITE,
  Create: CREATE,
  Delete: DELETE,
  Describe: DESCRIBE,
  DescribeConfigs: DESCRIBE_CONFIGS,
}
export type Operation = keyof typeof BITS

/** `unknown` where the broker will not say. */
export type Access = (operation: Operation) => 'allowed' | 'denied' | 'unknown'

/** What a broker sends for operations that it does not report. */
const OMITTED = -(2 ** 31)

const accessFrom =
  (bits: number): Access =>
  (operation) =>
    bits === OMITTED ? 'unknown' : bits & (1 << BITS[operation]) ? 'allowed' : 'denied'

/** Every other operation would have allowed Describe too. */
const UNDESCRIBED: Access = (operation) =>
  operation === 'Create' || operation === 'DescribeConfigs' ? 'unknown' : 'denied'

/** The resource need not exist. For a transactional id, `name` is how the ids start. */
export async function accessTo(cluster: Cluster, resource: Resource, name: string): Promise<Access> {
  try {
    return await { topic: topicAccess, group: groupAccess, 'transactional-id': transactionAccess }[resource](
      cluster,
      name,
    )
  } catch (error) {
    const refusals = ['TOPIC', 'GROUP', 'TRANSACTIONAL_ID'].map((kind) => `${kind}_AUTHORIZATION_FAILED`)
    if (hasCode(error, ...refusals)) return UNDESCRIBED
    throw error
  }
}

function topicAccess(cluster: Cluster, topic: string): Promise<Access> {
  return cluster.attempt(`look up ${topic}`, async () => {
    const { topics } = await send.metadata(await cluster.anyBroker(), [topic], false, true).catch((error: Error) => {
      // The response gives the permissions even for a topic that is missing or has no leader.
      const response = responseOf<kafka.metadataV9.MetadataResponse>(error)
      if (!response || causesOf(error).some(({ apiId }) => apiId === 'TOPIC_AUTHORIZATION_FAILED')) throw error
      return response
    })
    return accessFrom(topics[0].topicAuthorizedOperations)
  })
}

async function groupAccess(cluster: Cluster, id: string): Promise<Access> {
  const { groups } = await cluster.atCoordinator({ kind: 'group', id }, `look up the group ${id}`, (to) =>
    send.describeGroups(to, [id], true),
  )
  return accessFrom(groups[0].authorizedOperations)
}

/** No request reports this one. So this aborts a transaction that never was: the broker checks permission first. */
async function transactionAccess(cluster: Cluster, start: string): Promise<Access> {
  const id = start + randomUUID()
  await cluster
    .atCoordinator({ kind: 'transaction', id }, `try the transactional id ${id}`, (to) =>
      send.endTxn(to, id, -1n, -1, false),
    )
    .catch((error: unknown) => {
      if (!hasCode(error, 'INVALID_PRODUCER_ID_MAPPING')) throw error
    })
  return accessFrom((1 << WRITE) | (1 << DESCRIBE))
}
