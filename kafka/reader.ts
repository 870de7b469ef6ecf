import * as kafka from '@platformatic/kafka'
import { byTopic, Cluster, type ClusterSettings, type TopicPartition } from './cluster.ts'
import { BatchDecoder } from './committed-records.ts'
import { type FetchedLogs, fetchLogs } from './fetch.ts'
import type { LogRecord } from './log-record.ts'
import type { Position } from './offsets.ts'
import { responseOf } from './platformatic-internals.ts'
import { unlessAborted } from './waiting.ts'

/** One partition's share of a fetch. It may hold no record and still advance, past markers and aborted data. */
export interface Fetched extends TopicPartition {
  readonly records: readonly LogRecord[]
  readonly nextOffset: number
  /** Nothing beyond it could be read yet. */
  readonly stableEndOffset: number
  readonly endOffset: number
  /** On the clock of `performance.now()`. */
  readonly askedAtMs: number
  readonly answeredAtMs: number
}

export interface FetchTuning {
  /** The broker answers when it has `minBytes`, or after `maxWaitMs`. */
  readonly minBytes: number
  readonly maxWaitMs: number
  readonly maxBytes: number
  readonly maxPartitionBytes: number
  /** Asked before each fetch, so that a partition can be held back. It must always want at least one. */
  readonly wants: (partition: TopicPartition) => boolean
}

/** One partition may fill a fetch, which keeps its state in the CPU's cache. A batch over these limits still arrives whole. */
const DEFAULT_TUNING: FetchTuning = {
  minBytes: 1,
  maxWaitMs: 100,
  maxBytes: 4 << 20,
  maxPartitionBytes: 4 << 20,
  wants: () => true,
}

export class OffsetOutOfRangeError extends Error {
  override readonly name = 'OffsetOutOfRangeError'
  readonly position: Position

  constructor(position: Position) {
    const { topic, partition, offset } = position
    super(`${topic}/${partition} has no offset ${offset}: its records were deleted, or the topic was made anew.`)
    this.position = position
  }
}

interface Cursor extends TopicPartition {
  readonly source: string
  offset: number
  /** Reading stops here. */
  readonly untilOffset: number
  activity: 'waiting' | 'fetching'
}

/** Records are decoded only when the caller takes them. Made earlier, they would survive garbage collections. */
type Answer = { readonly cursors: Cursor[] } & ({ readonly decode: () => Fetched[] } | { readonly error: unknown })

/** Reads committed records from given offsets, outside any group. The next fetch runs while the caller works. */
export class CommittedReader implements AsyncDisposable {
  readonly #cluster: Cluster
  readonly #tuning: FetchTuning
  /** In the order of asking. Brokers fill a response in that order, so a partition that got data moves to the end. */
  readonly #cursors: Set<Cursor>
  readonly #busyNodes = new Set<number>()
  readonly #answers = new Map<number, Answer>()
  #wake = (): void => {}

  constructor(
    settings: ClusterSettings,
    spans: readonly (Position & { readonly untilOffset?: number })[],
    tuning: Partial<FetchTuning> = {},
  ) {
    this.#cluster = new Cluster(settings)
    this.#tuning = { ...DEFAULT_TUNING, ...tuning }
    this.#cursors = new Set(
      spans
        .filter(({ offset, untilOffset = Infinity }) => offset < untilOffset)
        .map(({ topic, partition, offset, untilOffset = Infinity }) => {
          return { topic, partition, offset, untilOffset, source: `${topic}/${partition}`, activity: 'waiting' }
        }),
    )
  }

  /** Yields each broker's answer, empty ones too, until every span has been read or the signal aborts. */
  async *read(signal: AbortSignal = new AbortController().signal): AsyncGenerator<Fetched[]> {
    while (this.#cursors.size > 0 && !signal.aborted) {
      const [{ topic }] = this.#cursors
      const next = this.#cluster.attempt(`read ${topic}`, () => this.#nextAnswer())
      const fetched = await unlessAborted(next, signal)
      if (fetched) yield fetched
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#cluster[Symbol.asyncDispose]()
  }

  // Brokers are not awaited together, or an idle one would hold up another's backlog.
  async #nextAnswer(): Promise<Fetched[]> {
    await this.#askIdleBrokers()
    if (this.#answers.size === 0) await new Promise<void>((resolve) => (this.#wake = resolve))
    const [[node, answer]] = this.#answers
    this.#answers.delete(node)
    this.#busyNodes.delete(node)
    for (const cursor of answer.cursors) cursor.activity = 'waiting'
    if ('error' in answer) throw answer.error
    const fetched = answer.decode()
    answer.cursors.forEach((cursor, index) => {
      const { nextOffset } = fetched[index]
      if (nextOffset === cursor.offset) return
      cursor.offset = nextOffset
      this.#cursors.delete(cursor)
      if (nextOffset < cursor.untilOffset) this.#cursors.add(cursor)
    })
    // A failure here must not lose the records just fetched. It recurs in the next call, which reports it.
    await this.#askIdleBrokers().catch(() => {})
    return fetched
  }

  async #askIdleBrokers(): Promise<void> {
    const waiting = [...this.#cursors].filter((cursor) => cursor.activity === 'waiting' && this.#tuning.wants(cursor))
    for (const [node, cursors] of await this.#cluster.byLeader(waiting)) {
      if (this.#busyNodes.has(node)) continue
      const connection = await this.#cluster.broker(node)
      this.#busyNodes.add(node)
      for (const cursor of cursors) cursor.activity = 'fetching'
      const deliver = (answer: Answer): void => {
        this.#answers.set(node, answer)
        this.#wake()
      }
      this.#fetch(connection, cursors).then(
        (decode) => deliver({ cursors, decode }),
        (error: unknown) => deliver({ cursors, error }),
      )
    }
  }

  async #fetch(connection: kafka.Connection, cursors: readonly Cursor[]): Promise<() => Fetched[]> {
    const { minBytes, maxWaitMs, maxBytes, maxPartitionBytes } = this.#tuning
    const topics = byTopic(cursors, ({ partition, offset }) => ({
      partition,
      fetchOffset: BigInt(offset),
      partitionMaxBytes: maxPartitionBytes,
      currentLeaderEpoch: -1,
      lastFetchedEpoch: -1,
    })).map(({ name, partitions }) => ({ topicId: name, partitions }))
    const askedAtMs = performance.now()
    const { READ_COMMITTED } = kafka.FetchIsolationLevels
    const answers = await fetchLogs(
      connection,
      maxWaitMs,
      minBytes,
      maxBytes,
      READ_COMMITTED,
      0,
      -1,
      topics,
      [],
      '',
    ).catch((error: unknown) => {
      throw outOfRange(error, cursors) ?? error
    })
    const answeredAtMs = performance.now()
    return () => decodeAnswers(cursors, answers, { askedAtMs, answeredAtMs })
  }
}

function decodeAnswers(
  cursors: readonly Cursor[],
  answers: FetchedLogs,
  times: Pick<Fetched, 'askedAtMs' | 'answeredAtMs'>,
): Fetched[] {
  const decoder = new BatchDecoder()
  return cursors.map(({ topic, partition, source, offset, untilOffset }) => {
    // A broker that enforces a quota answers with no partitions at all.
    const answer = answers.get(source)
    const read = answer ? decoder.committedRecords(source, offset, answer) : { records: [], nextOffset: offset }
    return {
      topic,
      partition,
      records: read.nextOffset > untilOffset ? read.records.filter((r) => r.position < untilOffset) : read.records,
      nextOffset: Math.min(read.nextOffset, untilOffset),
      stableEndOffset: answer?.lastStableOffset ?? offset + 1,
      endOffset: answer?.highWatermark ?? offset + 1,
      ...times,
    }
  })
}

function outOfRange(error: unknown, cursors: readonly Cursor[]): OffsetOutOfRangeError | undefined {
  const answers = responseOf<FetchedLogs>(error)
  const { code } = kafka.protocolErrors.OFFSET_OUT_OF_RANGE
  const lost = cursors.find(({ source }) => answers?.get(source)?.errorCode === code)
  return lost && new OffsetOutOfRangeError({ topic: lost.topic, partition: lost.partition, offset: lost.offset })
}

/** Reads from each position up to the one at the same place in `until`, and for ever where that has none. */
export async function* readSpans(
  settings: ClusterSettings,
  from: readonly Position[],
  until: readonly Position[],
  signal?: AbortSignal,
): AsyncGenerator<Fetched> {
  const spans = from.map((position, index) => ({ ...position, untilOffset: until[index]?.offset }))
  await using reader = new CommittedReader(settings, spans)
  for await (const answer of reader.read(signal)) yield* answer
}
