import * as kafka from '@platformatic/kafka'
import { byTopic, Cluster, type ClusterSettings, type TopicPartition } from './cluster.ts'
import { BatchDecoder, type CommittedRecords } from './committed-records.ts'
import type { FetchResponse } from './fetch.ts'
import { epochBefore, findTruncation } from './leader-epochs.ts'
import type { Position } from './offsets.ts'
import { responseOf } from './platformatic-internals.ts'
import { send } from './requests.ts'
import { pause, unlessAborted } from './waiting.ts'

/** One partition's share of a fetch. It may hold no record and still advance, past markers and aborted data. */
export interface Fetched extends TopicPartition, CommittedRecords {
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
  /** Asked before each fetch, so that a partition can be held back. */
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
    super(`${topic}/${partition} has no offset ${offset}: its records were deleted, or the topic was created again.`)
    this.position = position
  }
}

/** The broker has lost the records from `endOffset` to `position`. Others may have taken their offsets. */
export class TruncationError extends OffsetOutOfRangeError {
  readonly endOffset: number

  constructor(position: Position, endOffset: number) {
    super(position)
    const { topic, partition, offset } = position
    this.message = `The broker has lost offsets ${endOffset} to ${offset - 1} of ${topic}/${partition}, as happens in an unclean leader election.`
    this.endOffset = endOffset
  }
}

export interface Span extends Position {
  /** Reading stops here. */
  readonly untilOffset?: number
  /** How far an earlier reader came, if that is past `offset`. */
  readonly reached?: Pick<Position, 'offset' | 'epoch'>
}

interface Cursor extends TopicPartition {
  /** The furthest position that is known to have been read. */
  reached: Position
  /** The epoch of the last batch. Where it changes, or is not known, the log is checked for truncation. */
  checkedEpoch: number | undefined
  readonly source: string
  offset: number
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

  constructor(settings: ClusterSettings, spans: readonly Span[], tuning: Partial<FetchTuning> = {}) {
    this.#cluster = new Cluster(settings)
    this.#tuning = { ...DEFAULT_TUNING, ...tuning }
    this.#cursors = new Set(
      spans
        .filter(({ offset, untilOffset = Infinity }) => offset < untilOffset)
        .map(({ topic, partition, offset, epoch, untilOffset = Infinity, reached = { offset, epoch } }) => ({
          topic,
          partition,
          offset,
          untilOffset,
          source: `${topic}/${partition}`,
          reached: { topic, partition, ...reached },
          checkedEpoch: undefined,
          activity: 'waiting',
        })),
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
    if (this.#busyNodes.size === 0) return pause(this.#tuning.maxWaitMs).then(() => [])
    if (this.#answers.size === 0) await new Promise<void>((resolve) => (this.#wake = resolve))
    const [[node, answer]] = this.#answers
    this.#answers.delete(node)
    this.#busyNodes.delete(node)
    for (const cursor of answer.cursors) cursor.activity = 'waiting'
    if ('error' in answer) {
      for (const cursor of answer.cursors) cursor.checkedEpoch = undefined
      if (answer.error instanceof OffsetOutOfRangeError) await this.#checkEpochs(answer.cursors)
      throw answer.error
    }
    const fetched = answer.decode()
    await this.#checkEpochs(answer.cursors, fetched)
    answer.cursors.forEach((cursor, index) => {
      const { topic, partition, nextOffset, epochs } = fetched[index]
      if (nextOffset === cursor.offset) return
      cursor.offset = nextOffset
      if (nextOffset >= cursor.reached.offset)
        cursor.reached = { topic, partition, offset: nextOffset, epoch: epochBefore(epochs, nextOffset) }
      this.#cursors.delete(cursor)
      if (nextOffset < cursor.untilOffset) this.#cursors.add(cursor)
    })
    // A failure here must not lose the records just fetched. It recurs in the next call, which reports it.
    await this.#askIdleBrokers().catch(() => {})
    return fetched
  }

  /** Throws if what was read before is no longer in the log. It asks the broker only when a leader may have changed. */
  async #checkEpochs(cursors: readonly Cursor[], fetched: readonly Fetched[] = []): Promise<void> {
    const epochs = cursors.map(
      ({ checkedEpoch, reached }, index) => fetched[index]?.epochs.at(-1)?.epoch ?? checkedEpoch ?? reached.epoch,
    )
    const changed = cursors.filter(({ checkedEpoch }, index) => checkedEpoch !== epochs[index])
    const truncation = await findTruncation(
      this.#cluster,
      changed.map(({ reached }) => reached),
    )
    if (truncation) throw new TruncationError(truncation.reached, truncation.endOffset)
    cursors.forEach(({ offset, reached }, index) => {
      // Epochs never fall within a log, so this is a new one. It is the only sign on a broker without topic ids.
      if (offset >= reached.offset && (epochs[index] ?? 0) < (reached.epoch ?? 0)) throw new TruncationError(reached, 0)
    })
    cursors.forEach((cursor, index) => (cursor.checkedEpoch = epochs[index]))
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
    const { logs } = await send
      .fetch(connection, maxWaitMs, minBytes, maxBytes, READ_COMMITTED, 0, -1, topics, [], '')
      .catch((error: unknown) => {
        throw outOfRange(error, cursors) ?? error
      })
    const answeredAtMs = performance.now()
    return () => decodeAnswers(cursors, logs, { askedAtMs, answeredAtMs })
  }
}

function decodeAnswers(
  cursors: readonly Cursor[],
  answers: FetchResponse['logs'],
  times: Pick<Fetched, 'askedAtMs' | 'answeredAtMs'>,
): Fetched[] {
  const decoder = new BatchDecoder()
  return cursors.map(({ topic, partition, source, offset, untilOffset }) => {
    // A broker that enforces a quota answers with no partitions at all.
    const answer = answers.get(source)
    const read = answer
      ? decoder.committedRecords(source, offset, answer)
      : { records: [], nextOffset: offset, epochs: [], compactedCount: 0 }
    return {
      topic,
      partition,
      ...read,
      records: read.nextOffset > untilOffset ? read.records.filter((r) => r.position < untilOffset) : read.records,
      nextOffset: Math.min(read.nextOffset, untilOffset),
      stableEndOffset: answer?.lastStableOffset ?? offset + 1,
      endOffset: answer?.highWatermark ?? offset + 1,
      ...times,
    }
  })
}

function outOfRange(error: unknown, cursors: readonly Cursor[]): OffsetOutOfRangeError | undefined {
  const answers = responseOf<FetchResponse>(error)?.logs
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
