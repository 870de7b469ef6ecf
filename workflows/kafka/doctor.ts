import { brokerAddresses, partitionCountOf } from '../../kafka/admin.ts'
import { Cluster } from '../../kafka/cluster.ts'
import { hasCode, KafkaError, UnavailableError } from '../../kafka/errors.ts'
import { type Access, accessTo, type Operation } from '../../kafka/permissions.ts'
import { Registry } from '../../kafka/registry.ts'
import { newestEncodings } from '../../runtime/kafka/missing-registry.ts'
import { InputError } from '../../schemas/errors.ts'
import { frameSchema } from '../../schemas/frame.ts'
import type { KafkaSettings } from './connection.ts'
import {
  CLEAN_ELECTIONS,
  type Permission,
  planPermissions,
  type PlannedTopic,
  planTopics,
  type Role,
} from './topic-plan.ts'
import { describeUnfit, unfitSettings } from './topics.ts'

export type Check = {
  readonly kind: 'broker' | 'permission' | 'topic' | 'settings' | 'encoding' | 'registry' | 'schema'
  readonly subject: string
} & Verdict

/** `unchecked` is what this client cannot find out. It may or may not be a problem. */
type Verdict = { readonly outcome: 'passed' } | { readonly outcome: 'failed' | 'unchecked'; readonly advice: string }

export interface Examination {
  readonly topologies: readonly string[]
  /** What this client's account is meant to do. */
  readonly roles: readonly Role[]
}

const PASSED = { outcome: 'passed' } as const
const failed = (advice: string): Verdict => ({ outcome: 'failed', advice })
const unchecked = (advice: string): Verdict => ({ outcome: 'unchecked', advice })
const NO_COORDINATOR = unchecked('Its coordinator must answer first.')

/** Checks a deployment as this client sees it, going on past each problem. It changes nothing. */
export async function examine(settings: KafkaSettings, { topologies, roles }: Examination): Promise<Check[]> {
  const permissions = planPermissions(settings.prefix, topologies).filter(({ role }) => roles.includes(role))
  const topics = planTopics(settings.prefix, topologies).filter(({ name }) =>
    permissions.some((permission) => permission.resource === 'topic' && covers(permission, name)),
  )
  const registry = settings.registry && (await Registry.open(settings.registry))
  // A person is waiting, so a leader election is reported as a failure and not waited for.
  await using cluster = new Cluster({ ...settings.cluster, patienceMs: 4000 })
  const checks = await checkBrokers(cluster, settings.cluster.brokers)
  if (checks.every(({ outcome }) => outcome === 'passed')) {
    const { username } = settings.cluster.sasl ?? {}
    checks.push(...(await checkPermissions(cluster, permissions, topics, username)))
    for (const topic of topics) {
      const own = await checkTopic(cluster, topic)
      const readsWithoutRegistry = !registry && roles.includes('worker') && topic.schema === frameSchema
      if (readsWithoutRegistry && own[0].outcome === 'passed') own.push(await checkEncoding(settings, topic.name))
      checks.push(...own)
    }
  } else {
    const verdict = unchecked('Every broker must answer first.')
    checks.push({ kind: 'permission', subject: 'all', ...verdict }, { kind: 'topic', subject: 'all', ...verdict })
  }
  return registry ? [...checks, ...(await checkRegistry(registry, topics))] : checks
}

const covers = ({ pattern, name }: Permission, resource: string): boolean =>
  pattern === 'literal' ? resource === name : resource.startsWith(name)

/** Turns the errors that name a remedy into a verdict. */
async function verdictOf(probe: () => Promise<Verdict | void>): Promise<Verdict> {
  try {
    return (await probe()) ?? PASSED
  } catch (error) {
    if (error instanceof InputError || error instanceof KafkaError || error instanceof UnavailableError)
      return failed(error.message)
    throw error
  }
}

function ifPermitted(advice: string, probe: () => Promise<Verdict>): Promise<Verdict> {
  return verdictOf(() =>
    probe().catch((error: unknown) => {
      if (hasCode(error, 'TOPIC_AUTHORIZATION_FAILED')) return unchecked(advice)
      throw error
    }),
  )
}

/** The first broker names the others, and itself, by addresses that may not work from here. */
async function checkBrokers(cluster: Cluster, bootstrap: readonly string[]): Promise<Check[]> {
  let addresses = new Map<number, string>()
  const first = await verdictOf(async () => void (addresses = await brokerAddresses(cluster)))
  if (first.outcome !== 'passed') return [{ kind: 'broker', subject: bootstrap.join(','), ...first }]
  return Promise.all(
    [...addresses].map(async ([node, subject]): Promise<Check> => {
      const action = `reach broker ${node} at ${subject}, its address in advertised.listeners`
      const verdict = await verdictOf(() => cluster.attempt(action, () => cluster.broker(node)).then(() => PASSED))
      return { kind: 'broker', subject, ...verdict }
    }),
  )
}

async function checkPermissions(
  cluster: Cluster,
  permissions: readonly Permission[],
  topics: readonly PlannedTopic[],
  username: unknown,
): Promise<Check[]> {
  // A prefix is tried on the names that will be used, since an owner may have granted those one by one.
  const namesOf = (permission: Permission): string[] => {
    const { resource, pattern, name } = permission
    const planned = resource === 'topic' ? topics.map((topic) => topic.name).filter((n) => covers(permission, n)) : []
    return planned.length > 0 ? planned : [pattern === 'prefixed' ? `${name}doctor` : name]
  }
  const checks = new Map<string, Check>()
  for (const permission of permissions) {
    const { resource, pattern, name, operations } = permission
    const accesses = new Map<string, Access>()
    const asking = await verdictOf(async () => {
      const coordinator = `coordinators for each ${resource}`
      try {
        if (checks.has(coordinator)) return NO_COORDINATOR
        for (const each of namesOf(permission)) accesses.set(each, await accessTo(cluster, resource, each))
        return PASSED
      } catch (error) {
        if (!hasCode(error, 'COORDINATOR_NOT_AVAILABLE')) throw error
        checks.set(coordinator, { kind: 'broker', subject: coordinator, ...failed(error.message) })
        return NO_COORDINATOR
      }
    })
    for (const operation of operations) {
      const subject = `${operation} on ${resource} ${name}${pattern === 'prefixed' ? '*' : ''}`
      const where = (answer: string): string[] =>
        [...accesses.keys()].filter((n) => accesses.get(n)!(operation) === answer)
      const denied = where('denied')
      let verdict = asking
      if (denied.length > 0) {
        const scope = denied.length < accesses.size ? `It is missing for ${denied.join(', ')}. ` : ''
        verdict = failed(`${scope}Grant it: ${grantCommand(permission, operation, username)}`)
      } else if (where('unknown').length > 0) {
        verdict = unchecked('The broker does not say. Most do, once Describe is allowed.')
      }
      checks.set(subject, { kind: 'permission', subject, ...verdict })
    }
  }
  return [...checks.values()]
}

function grantCommand({ resource, pattern, name }: Permission, operation: Operation, username: unknown): string {
  // A token or a certificate names its principal by the broker's rules, and an odd name must not reach a shell.
  const user = typeof username === 'string' && /^[\w.@-]+$/.test(username) ? username : 'NAME'
  const target = `--${resource} ${name}${pattern === 'prefixed' ? ' --resource-pattern-type prefixed' : ''}`
  return `kafka-acls.sh --bootstrap-server BROKER --add --allow-principal User:${user} --operation ${operation} ${target}`
}

async function checkTopic(cluster: Cluster, topic: PlannedTopic): Promise<Check[]> {
  const { name: subject } = topic
  let count: number | undefined
  const shape = await ifPermitted('The broker hides a topic from an account with no permission on it.', async () => {
    count = await partitionCountOf(cluster, subject)
    if (count === undefined) return failed('It does not exist. Check --prefix, or run `wheeltapper topics create`.')
    if (topic.partitions !== 'one' || count === 1) return PASSED
    return failed(
      `It has ${count} partitions and needs 1. Delete it if it holds nothing, and run ` +
        '`wheeltapper topics create`. Otherwise start afresh under another --prefix.',
    )
  })
  if (count === undefined) return [{ kind: 'topic', subject, ...shape }]
  const fitness = await ifPermitted(
    'Reading them takes DescribeConfigs, which the setup and worker roles have.',
    async () => {
      const unfit = await unfitSettings(cluster, { name: subject, required: { ...topic.required, ...CLEAN_ELECTIONS } })
      return unfit.length === 0 ? PASSED : failed(`It ${describeUnfit(subject, unfit)}`)
    },
  )
  return [
    { kind: 'topic', subject, ...shape },
    { kind: 'settings', subject, ...fitness },
  ]
}

async function checkEncoding({ cluster }: KafkaSettings, subject: string): Promise<Check> {
  const verdict = await ifPermitted('Looking at its frames takes Read.', async () =>
    (await newestEncodings(cluster, subject)).has('confluent')
      ? failed("Some of its newest frames are in Confluent's format. Give --registry, or a worker cannot read them.")
      : PASSED,
  )
  return { kind: 'encoding', subject, ...verdict }
}

async function checkRegistry(registry: Registry, topics: readonly PlannedTopic[]): Promise<Check[]> {
  const reached = await verdictOf(() => registry.check())
  const checks: Check[] = [{ kind: 'registry', subject: registry.label, ...reached }]
  for (const { name, schema } of topics) {
    if (!schema) continue
    const verdict =
      reached.outcome === 'passed'
        ? await verdictOf(() => registry.idOf(name, schema).then(() => PASSED))
        : unchecked('The registry must answer first.')
    checks.push({ kind: 'schema', subject: `${name}-value`, ...verdict })
  }
  return checks
}
