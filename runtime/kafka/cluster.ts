// The client's consumer and producer classes are not exactly-once (docs/kafka.md), so this folder uses its
// connections and its protocol calls. Their versions are those of Kafka 3.0, which every later broker serves.
import type { ConnectionOptions as TlsOptions } from 'node:tls'
import * as kafka from '@platformatic/kafka'
import { InputError } from '../../schemas/errors.ts'
import { KafkaError, type Standing, translated } from './errors.ts'
import { clientLoginOf } from './login.ts'
import { pause } from './waiting.ts'

export interface ClusterSettings {
  /** As `host:port`. */
  readonly brokers: readonly string[]
  readonly tls?: TlsOptions
  readonly sasl?: kafka.SASLOptions
  /** How long a request is retried before its failure is reported. */
  readonly patienceMs?: number
}

export interface TopicPartition {
  readonly topic: string
  readonly partition: number
}

export interface Coordinated {
  readonly kind: 'group' | 'transaction'
  readonly id: string
}

/** Long enough for a leader election. */
const DEFAULT_PATIENCE_MS = 15_000
/** These say "not yet", and nothing about where a leader or a coordinator is. */
const BUSY = ['CONCURRENT_TRANSACTIONS', 'UNSTABLE_OFFSET_COMMIT', 'COORDINATOR_LOAD_IN_PROGRESS']
/** Shared by a process's many Clusters, so that a new one knows what an old one has learned. */
const provenSettings = new WeakSet<ClusterSettings>()

/**
 * One connection to each broker, and the knowledge of which broker to ask.
 * A broker answers a connection's requests in turn, so whatever may wait there needs a Cluster of its own.
 */
export class Cluster implements AsyncDisposable {
  readonly #client: kafka.Base
  readonly #settings: ClusterSettings
  readonly #coordinators = new Map<string, number>()
  #failures = 0

  constructor(settings: ClusterSettings, requestTimeoutMs = 30_000) {
    this.#settings = settings
    this.#client = new kafka.Base({
      clientId: 'wheeltapper',
      bootstrapBrokers: [...settings.brokers],
      tls: settings.tls,
      sasl: clientLoginOf(settings.sasl),
      requestTimeout: requestTimeoutMs,
      metadataMaxAge: 30_000,
      retries: 0,
    })
    // The client forgets a connection that the broker closed, but its timer for the next login keeps the process alive.
    this.#client.on('client:broker:disconnect', ({ connection }) => void connection.close())
  }

  /** Runs a request that is safe to repeat, until it succeeds or patience ends. `action` completes "could not". */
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
        provenSettings.add(this.#settings)
        return answer
      } catch (thrown) {
        const error = translated(action, thrown, standingOf(this.#settings))
        if (!(error instanceof KafkaError) || error.response !== 'retry') throw error
        if (!BUSY.some((code) => error.codes.has(code))) this.#forgetLocations()
        deadline ??= performance.now() + patienceMs
        if (this.#client.closed || performance.now() >= deadline) throw error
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
        node = (await kafka.findCoordinatorV4.api.async(await this.anyBroker(), type, [id])).coordinators[0].nodeId
        this.#coordinators.set(key, node)
      }
      return request(await this.broker(node))
    }
    return this.attempt(action, ask, patienceMs)
  }

  describe(topic: string): Promise<{ readonly id: string; readonly partitionCount: number }> {
    return this.attempt(`look up ${topic}`, async () => {
      const { id, partitionsCount } = await this.#metadataOf(topic)
      return { id, partitionCount: partitionsCount }
    })
  }

  async partitionsOf(topic: string): Promise<TopicPartition[]> {
    const { partitionCount } = await this.describe(topic)
    return Array.from({ length: partitionCount }, (_, partition) => ({ topic, partition }))
  }

  // The four methods below are for use inside `attempt`, which refreshes what they know.

  async byLeader<T extends TopicPartition>(items: readonly T[]): Promise<Map<number, T[]>> {
    const topics = new Map<string, kafka.ClusterTopicMetadata>()
    for (const { topic } of items) if (!topics.has(topic)) topics.set(topic, await this.#metadataOf(topic))
    return Map.groupBy(items, ({ topic, partition }) => topics.get(topic)?.partitions[partition]?.leader ?? -1)
  }

  /** As `host:port`, by node id. */
  async brokers(): Promise<Map<number, string>> {
    const { brokers } = await this.#client.metadata({ topics: [] })
    return new Map([...brokers].map(([node, { host, port }]) => [node, `${host}:${port}`]))
  }

  async broker(node: number): Promise<kafka.Connection> {
    const connection = (await this.#client.connectToBrokers([node])).get(node)
    if (!connection) throw new kafka.NetworkError(`Broker ${node} is not in the cluster.`)
    return connection
  }

  async anyBroker(): Promise<kafka.Connection> {
    const nodes = [...(await this.brokers()).keys()]
    return this.broker(nodes[this.#failures % nodes.length] ?? -1)
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#client.close().catch(() => {})
  }

  async #metadataOf(topic: string): Promise<kafka.ClusterTopicMetadata> {
    try {
      return (await this.#client.metadata({ topics: [topic] })).topics.get(topic)!
    } catch (error) {
      // The client drops the broker's code for this one.
      if (!(error instanceof kafka.UserError && error.message.startsWith('Unknown topic'))) throw error
      throw new InputError(
        'missing-topic',
        `The topic ${topic} does not exist. Check --prefix, or run \`wheeltapper topics create\`.`,
      )
    }
  }

  #forgetLocations(): void {
    this.#failures++
    this.#coordinators.clear()
    this.#client.clearMetadata()
  }
}

function standingOf(settings: ClusterSettings): Standing {
  if (provenSettings.has(settings)) return { kind: 'proven' }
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
