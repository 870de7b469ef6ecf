// The library's consumer and producer classes are not exactly-once (docs/guides/kafka.md), so this folder uses its
// connections and its protocol calls.
import type { ConnectionOptions as TlsOptions } from 'node:tls'
import * as kafka from '@platformatic/kafka'
import { hasCode, KafkaError, type ConnectionHistory, translated } from './errors.ts'
import { clientLoginOf } from './login.ts'
import { MetadataCache } from './metadata.ts'
import { type Quota, type QuotaListener, send } from './requests.ts'
import { pause } from './waiting.ts'

export interface ClusterSettings {
  /** As `host:port`. */
  readonly brokers: readonly string[]
  readonly tls?: TlsOptions
  readonly sasl?: kafka.SASLOptions
  /** Brokers log it, and may set quotas by it. */
  readonly clientId?: string
  /** Told each time that a broker delays this client. */
  readonly onThrottle?: (quota: Quota, delayMs: number) => void
  /** How long a request is retried before its failure is reported. */
  readonly patienceMs?: number
}

export interface TopicPartition {
  readonly topic: string
  readonly partition: number
}

export interface TopicDescription {
  readonly id: string
  readonly partitionCount: number
}

export interface Coordinated {
  readonly kind: 'group' | 'transaction'
  readonly id: string
}

export const DEFAULT_CLIENT_ID = 'wheeltapper'
/** Stands for the id on a broker that has none for its topics. */
const NO_TOPIC_ID = '00000000-0000-0000-0000-000000000000'
/** A broker creates its topics for coordinators on first use, and cannot while it has fewer brokers than these ask for. */
const REPLICATION_SETTINGS = {
  group: 'offsets.topic.replication.factor',
  transaction: 'transaction.state.log.replication.factor and transaction.state.log.min.isr',
}
/** Long enough for a leader election. */
const DEFAULT_PATIENCE_MS = 15_000
/** These errors ask for a retry, and do not mean that a leader or a coordinator has moved. */
const BUSY = ['CONCURRENT_TRANSACTIONS', 'UNSTABLE_OFFSET_COMMIT', 'COORDINATOR_LOAD_IN_PROGRESS']
/** Settings with which a request has succeeded, in any Cluster of this process. */
const workingSettings = new WeakSet<ClusterSettings>()

/**
 * One connection to each broker, and the knowledge of which broker to ask.
 * A broker answers a connection's requests in order, so a request that may wait there needs its own Cluster.
 */
export class Cluster implements AsyncDisposable {
  readonly #pool: kafka.ConnectionPool
  readonly #metadata: MetadataCache
  readonly #settings: ClusterSettings
  readonly #coordinators = new Map<string, number>()
  #isClosed = false
  readonly #failures = { all: 0, unanswered: 0 }
  #throttledUntilMs = -Infinity

  constructor(settings: ClusterSettings, requestTimeoutMs = 30_000) {
    this.#settings = settings
    const { tls, sasl, brokers, clientId = DEFAULT_CLIENT_ID } = settings
    const context: QuotaListener = {
      onThrottle: (quota, delayMs) => {
        this.#throttledUntilMs = Math.max(this.#throttledUntilMs, performance.now() + delayMs)
        settings.onThrottle?.(quota, delayMs)
      },
    }
    const options = { tls, sasl: clientLoginOf(sasl), requestTimeout: requestTimeoutMs, context }
    this.#pool = new kafka.ConnectionPool(clientId, options)
    this.#metadata = new MetadataCache(this.#pool, brokers)
    // The library drops a connection that the broker closed, but leaves its login timer, which keeps the process alive.
    this.#pool.on('disconnect', ({ connection }) => void connection.close())
  }

  /** How many requests have had to be tried again, and how many of those got no answer and so may yet arrive. */
  get failures(): { readonly all: number; readonly unanswered: number } {
    return { ...this.#failures }
  }

  /** When the last delay under a quota ends, on the clock of `performance.now()`. */
  get throttledUntilMs(): number {
    return this.#throttledUntilMs
  }

  /** Runs a request that is safe to repeat, until it succeeds or `patienceMs` ends. Errors say "could not `action`". */
  async attempt<T>(
    action: string,
    request: () => Promise<T>,
    patienceMs = this.#settings.patienceMs ?? DEFAULT_PATIENCE_MS,
  ): Promise<T> {
    let deadline: number | undefined
    // The first delays are short because a transaction that closely follows another is told to wait.
    for (let delayMs = 2; ; delayMs = Math.min(2 * delayMs, 500)) {
      try {
        const answer = await request()
        workingSettings.add(this.#settings)
        return answer
      } catch (thrown) {
        const error = translated(action, thrown, historyOf(this.#settings))
        if (!(error instanceof KafkaError) || error.response !== 'retry') throw error
        if (error.codes.has(kafka.NetworkError.code)) this.#failures.unanswered++
        if (!BUSY.some((code) => error.codes.has(code))) this.invalidateMetadata()
        deadline ??= performance.now() + patienceMs
        if (this.#isClosed || performance.now() >= deadline) throw error
        await pause(delayMs)
      }
    }
  }

  /** Runs a request on the coordinator of a group or of a transactional id, wherever that moves. */
  atCoordinator<T>(
    { kind, id }: Coordinated,
    action: string,
    request: (connection: kafka.Connection) => Promise<T>,
    patienceMs?: number,
  ): Promise<T> {
    const key = `${kind} ${id}`
    const ask = async (): Promise<T> => {
      let node = this.#coordinators.get(key)
      if (node === undefined) {
        const type = kafka.FindCoordinatorKeyTypes[kind === 'group' ? 'GROUP' : 'TRANSACTION']
        node = (await send.findCoordinator(await this.anyBroker(), type, [id])).coordinators[0].nodeId
        this.#coordinators.set(key, node)
      }
      return request(await this.broker(node))
    }
    return this.attempt(action, ask, patienceMs).catch(async (error: unknown) => {
      if (!hasCode(error, 'COORDINATOR_NOT_AVAILABLE')) throw error
      const { size } = await this.#metadata.brokers().catch(() => new Map())
      if (size === 1 || size === 2) {
        error.message +=
          ` The cluster has only ${size} running broker${size === 1 ? '' : 's'}, and Kafka's defaults need 3. ` +
          `Start the others, or set ${REPLICATION_SETTINGS[kind]} to ${size} on the brokers.`
      }
      throw error
    })
  }

  /** The default age is half a minute. */
  describe(topic: string, maxAgeMs?: number): Promise<TopicDescription> {
    return this.attempt(`look up ${topic}`, async () => {
      const { id, leaders } = await this.#metadata.layoutOf(topic, maxAgeMs)
      return { id, partitionCount: leaders.length }
    })
  }

  async partitionsOf(topic: string): Promise<TopicPartition[]> {
    const { partitionCount } = await this.describe(topic)
    return Array.from({ length: partitionCount }, (_, partition) => ({ topic, partition }))
  }

  // The four methods below are for use inside `attempt`, which refreshes what they know.

  async byLeader<T extends TopicPartition>(items: readonly T[]): Promise<Map<number, T[]>> {
    const leaders = new Map<string, readonly number[]>()
    for (const { topic } of items)
      if (!leaders.has(topic)) leaders.set(topic, (await this.#metadata.layoutOf(topic)).leaders)
    return Map.groupBy(items, ({ topic, partition }) => leaders.get(topic)![partition] ?? -1)
  }

  /** As `host:port`, by node id. */
  async brokers(): Promise<Map<number, string>> {
    return new Map([...(await this.#metadata.brokers())].map(([node, { host, port }]) => [node, `${host}:${port}`]))
  }

  async broker(node: number): Promise<kafka.Connection> {
    if (node < 0) throw new kafka.ProtocolError('LEADER_NOT_AVAILABLE')
    const address = (await this.#metadata.brokers()).get(node)
    if (!address) throw new kafka.NetworkError(`Broker ${node} is not in the cluster.`)
    return this.#pool.get(address)
  }

  async anyBroker(): Promise<kafka.Connection> {
    return this.#pool.get(await this.#metadata.lastResponder())
  }

  invalidateMetadata(): void {
    this.#failures.all++
    this.#coordinators.clear()
    this.#metadata.invalidate()
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isClosed = true
    await this.#pool.close().catch(() => {})
  }
}

/** False if the topic was deleted and created again. A broker that gives no ids may give them after an upgrade. */
export function isSameTopic(id: string | null, otherId: string | null): boolean {
  return id === otherId || id === NO_TOPIC_ID || otherId === NO_TOPIC_ID
}

function historyOf(settings: ClusterSettings): ConnectionHistory {
  if (workingSettings.has(settings)) return { kind: 'connected' }
  const { tls, sasl } = settings
  const certificate = tls?.cert ? 'a --tls-cert from another authority' : '--tls-cert'
  return { kind: 'untried', mayNeed: [tls ? certificate : '--tls', ...(sasl ? [] : ['--sasl'])] }
}

/** The shape in which most requests list partitions. */
export function byTopic<T extends TopicPartition, P>(
  items: readonly T[],
  describe: (item: T) => P,
): { name: string; partitions: P[] }[] {
  return [...Map.groupBy(items, ({ topic }) => topic)].map(([name, own]) => ({ name, partitions: own.map(describe) }))
}
