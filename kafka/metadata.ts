// Which brokers there are, and which leads what. The library's own cache keeps asking the first broker that takes a
// connection, even one that never answers. It also fails a whole topic if one partition has no leader.
import * as kafka from '@platformatic/kafka'
import { InputError } from '../schemas/errors.ts'
import { responseOf } from './platformatic-internals.ts'
import { send } from './requests.ts'
import { firstToSucceed } from './waiting.ts'

export interface TopicLayout {
  readonly id: string
  /** The node of each partition, or -1 while it has none. */
  readonly leaders: readonly number[]
}

const MAX_AGE_MS = 30_000
/** If a broker has not answered by then, the next one is asked as well. */
const ASK_ANOTHER_AFTER_MS = 1000

/** The brokers last seen, by the list of seeds. With these, a new connection works while the seeds are down. */
const lastSeen = new WeakMap<readonly string[], readonly kafka.Broker[]>()

export class MetadataCache {
  readonly #pool: kafka.ConnectionPool
  readonly #seeds: readonly string[]
  readonly #topics = new Map<string, TopicLayout & { readonly atMs: number }>()
  #known: { readonly brokers: ReadonlyMap<number, kafka.Broker>; readonly lastResponder: kafka.Broker } | undefined
  #turn = 0

  constructor(pool: kafka.ConnectionPool, seeds: readonly string[]) {
    this.#pool = pool
    this.#seeds = seeds
  }

  async brokers(): Promise<ReadonlyMap<number, kafka.Broker>> {
    return this.#known?.brokers ?? (await this.#ask([])).known.brokers
  }

  async lastResponder(): Promise<kafka.Broker> {
    return this.#known?.lastResponder ?? (await this.#ask([])).known.lastResponder
  }

  async layoutOf(topic: string, maxAgeMs = MAX_AGE_MS): Promise<TopicLayout> {
    const cached = this.#topics.get(topic)
    if (cached && performance.now() - cached.atMs < maxAgeMs) return cached
    const [{ errorCode, topicId, partitions }] = (await this.#ask([topic])).topics
    if (errorCode !== 0) throw new kafka.ProtocolError(errorCode)
    const leaders = partitions.toSorted((a, b) => a.partitionIndex - b.partitionIndex).map(({ leaderId }) => leaderId)
    const layout = { id: topicId, leaders, atMs: performance.now() }
    this.#topics.set(topic, layout)
    return layout
  }

  /** Another broker is asked next, since this one may be the last to hear of a change. */
  invalidate(): void {
    this.#turn++
    this.#known = undefined
    this.#topics.clear()
  }

  async #ask(topics: string[]): Promise<{
    known: { brokers: ReadonlyMap<number, kafka.Broker>; lastResponder: kafka.Broker }
    topics: kafka.metadataV10.MetadataResponseTopic[]
  }> {
    const tries = this.#candidates().map((lastResponder) => async () => {
      const connection = await this.#pool.get(lastResponder)
      const answer = await send.metadata(connection, topics, false, false).catch((error: unknown) => {
        return responseOf<kafka.metadataV10.MetadataResponse>(error) ?? Promise.reject(error)
      })
      // A broker that has only just started gives this answer.
      if (answer.brokers.length === 0) throw new kafka.NetworkError('The broker knows of no brokers yet.')
      const brokers = new Map(answer.brokers.map(({ nodeId, host, port }) => [nodeId, { host, port }]))
      lastSeen.set(this.#seeds, [...brokers.values()])
      // The others are asked too, since this one may be the last to hear of a new topic.
      if (answer.topics[0]?.errorCode === kafka.protocolErrors.UNKNOWN_TOPIC_OR_PARTITION.code) throw missing(topics[0])
      return { known: { brokers, lastResponder }, topics: answer.topics }
    })
    const answer = await firstToSucceed(tries, ASK_ANOTHER_AFTER_MS).catch(({ errors }: AggregateError) => {
      const refusal: unknown = errors.find((error) => error instanceof InputError)
      throw refusal ?? new kafka.MultipleErrors('No broker answers.', errors)
    })
    this.#known = answer.known
    return answer
  }

  #candidates(): kafka.Broker[] {
    const all = [...this.#seeds.map((seed) => kafka.parseBroker(seed)), ...(lastSeen.get(this.#seeds) ?? [])]
    const first = this.#turn % all.length
    const inTurn = [...(this.#known ? [this.#known.lastResponder] : []), ...all.slice(first), ...all.slice(0, first)]
    return [...new Map(inTurn.map((broker) => [`${broker.host}:${broker.port}`, broker])).values()]
  }
}

function missing(topic: string): InputError {
  const remedy = 'Check --prefix, or run `wheeltapper topics create`.'
  return new InputError('missing-topic', `The topic ${topic} does not exist. ${remedy}`)
}
