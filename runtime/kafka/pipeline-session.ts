import { setImmediate } from 'node:timers/promises'
import { isSameTopic, type TopicDescription, type TopicPartition } from '../../kafka/cluster.ts'
import { epochBefore, findTruncation } from '../../kafka/leader-epochs.ts'
import { listOffsets, listTopicOffsets } from '../../kafka/offsets.ts'
import { sizeOf } from '../../kafka/producer.ts'
import {
  CommittedReader,
  type Fetched,
  type OffsetOutOfRangeError,
  readSpans,
  type Span,
  TruncationError,
} from '../../kafka/reader.ts'
import { pause } from '../../kafka/waiting.ts'
import { collectIfDue, limitYoungGeneration } from '../garbage.ts'
import type { Work } from './commit.ts'
import { EventLog, type Slice } from './event-log.ts'
import { compactedInput, lostInput, truncatedInput } from './losses.ts'
import type { OwnedPartition } from './owned-partition.ts'
import type { Pipeline } from './pipeline.ts'
import { type Outcome, Session, type SessionContext } from './session.ts'
import { TrainMoves } from './train-moves.ts'

/** Keeps a batch's items in the processor's cache, and synchronous work far below the session timeout. */
const SLICE_RECORDS = 512
/** The broker gathers live records for a while, because otherwise each would cost a request of its own. */
const LIVE_FETCH = { minBytes: 128 * 1024, maxWaitMs: 100 }
/**
 * Beyond this, further partitions go in another transaction. An event or a stop checkpoints all partitions, and a whole
 * fleet's state could exceed the broker's request limit or the transaction's timeout on every attempt.
 */
const TRANSACTION_STATE_BYTES = 8 << 20

/** How soon a partition that waits for another looks again. */
const RETRY_MS = 50
/** A wait is logged each time it has lasted this many session timeouts. A dead worker is replaced sooner. */
const LONG_WAIT_SESSIONS = 3

interface Waiting {
  readonly fetches: Fetched[]
  retryAtMs: number
  /** When it began, or was last logged. */
  sinceMs: number
}

/** Gives each partition's records to its task, with the events among them, and commits outputs and state. */
export class PipelineSession extends Session<Pipeline> {
  readonly #input: TopicDescription
  readonly #owned: ReadonlyMap<number, OwnedPartition>
  #events = new EventLog(0)
  /** By partition: every event that came before the frames up to this offset has been read. */
  readonly #eventsKnownUntil = new Map<number, number>()
  readonly #moves: TrainMoves
  /** What has been fetched for the partitions that wait for another. Nothing more is fetched for them meanwhile. */
  readonly #waiting = new Map<number, Waiting>()

  constructor(context: SessionContext<Pipeline>, input: TopicDescription, owned: ReadonlyMap<number, OwnedPartition>) {
    super(context)
    this.#input = input
    this.#owned = owned
    this.#moves = new TrainMoves(context, owned, () => this.commit())
  }

  /** Ends with a checkpoint, so that the next owner of these partitions has nothing to process again. */
  override async run(): Promise<Outcome> {
    const outcome = await super.run()
    await this.commit(0)
    return outcome
  }

  protected async openReader(): Promise<CommittedReader> {
    const { pipeline, settings } = this.context
    const { inputTopic, eventsTopic } = pipeline
    this.#waiting.clear()
    this.#eventsKnownUntil.clear()
    const spans: Span[] = [...this.#owned.values()].map(({ partition, inputOffset, untilOffset, reached }) => {
      return { topic: inputTopic, partition, offset: inputOffset, untilOffset, reached }
    })
    if (eventsTopic !== undefined) {
      await this.#openEvents(eventsTopic)
      spans.unshift(this.#nextEvent(eventsTopic))
    }
    const wants = ({ topic, partition }: TopicPartition): boolean =>
      topic !== inputTopic || !this.#waiting.has(partition)
    return new CommittedReader(settings.cluster, spans, { ...LIVE_FETCH, wants })
  }

  protected async process(answer: readonly Fetched[]): Promise<void> {
    const { pipeline, settings } = this.context
    for (const fetched of answer) if (fetched.topic !== pipeline.inputTopic) this.#events.append(fetched)
    const inputs = answer.filter(({ topic }) => topic === pipeline.inputTopic)
    await this.#readEventsBefore(inputs)
    for (const fetched of inputs) {
      const owned = this.#owned.get(fetched.partition)!
      owned.endOffset = Math.min(fetched.endOffset, owned.untilOffset)
      if (fetched.compactedCount > 0) owned.noteLoss(compactedInput(pipeline, settings, fetched))
      const waiting = this.#waiting.get(owned.partition)
      if (waiting) waiting.fetches.push(fetched)
      else if (!(await this.#take(owned, fetched)))
        this.#waiting.set(owned.partition, { fetches: [fetched], retryAtMs: 0, sinceMs: performance.now() })
    }
    await this.#moves.serve()
    for (const [partition, waiting] of this.#waiting) {
      if (performance.now() < waiting.retryAtMs) continue
      const [owned, { fetches }] = [this.#owned.get(partition)!, waiting]
      while (fetches.length > 0 && (await this.#take(owned, unprocessed(fetches[0], owned)))) fetches.shift()
      if (fetches.length === 0) this.#waiting.delete(partition)
      else await this.#reportLongWait(owned, waiting)
      waiting.retryAtMs = performance.now() + RETRY_MS
    }
  }

  async #reportLongWait(owned: OwnedPartition, waiting: Waiting): Promise<void> {
    const { pipeline, settings, cluster } = this.context
    if (performance.now() - waiting.sinceMs < LONG_WAIT_SESSIONS * settings.sessionTimeoutMs) return
    waiting.sinceMs = performance.now()
    const { partition, wantedTrain, untilOffset } = owned
    // It is not fetched meanwhile, so its lag would not grow and no alert would fire.
    const [end] = await listOffsets(cluster, [{ topic: pipeline.inputTopic, partition }], 'end')
    owned.endOffset = Math.min(end.offset, untilOffset)
    settings.log.warn(
      { partition, wantedTrain },
      "A partition is waiting for another, which may hold a train's state or earlier frames. Check that every worker " +
        'of this topology runs this release and is making progress.',
    )
  }

  /** False if some of it must wait for another partition. */
  async #take(owned: OwnedPartition, fetched: Fetched): Promise<boolean> {
    if (owned.wantedTrain !== undefined) return false
    const { records, nextOffset, epochs } = fetched
    const { settings, interrupted } = this.context
    const { throttle } = settings
    const { eventOffset } = owned
    const hasEvents = eventOffset < this.#events.nextOffset
    if (!hasEvents && !throttle && !interrupted.aborted && this.#moves.strangersIn(owned, records).size === 0) {
      const whole = { records, inputOffset: nextOffset, eventOffset, inputEpoch: epochBefore(epochs, nextOffset) }
      if (await owned.processRegrouped(whole, SLICE_RECORDS, () => this.#yieldToEventLoop())) {
        await this.commitIfDue()
        return true
      }
    }
    const drainedAtMs = hasEvents ? await this.#drainedAtMs(fetched) : undefined
    let from = 0
    do {
      if (interrupted.aborted) return false
      const isSecondPass = owned.inputOffset < owned.publishedOffset
      const limit = isSecondPass ? Math.min(owned.publishedOffset, nextOffset) : nextOffset
      let to = Math.min(from + SLICE_RECORDS, from + (throttle?.burstRecords ?? Infinity), records.length)
      while (to > from && records[to - 1].position >= limit) to--
      const inputOffset = Math.min(records[to]?.position ?? nextOffset, limit)
      const slice = { records: records.slice(from, to), inputOffset, eventOffset: owned.eventOffset }
      const isLast = inputOffset === nextOffset
      const merged = isSecondPass ? slice : this.#events.mergeInto(slice, isLast ? drainedAtMs : undefined)
      if (!(await this.#processSlice(owned, merged, fetched))) return false
      from = to
      await this.#yieldToEventLoop()
      if (slice.records.length > 0) await this.commitIfDue()
      await throttle?.after(slice.records.length, interrupted)
    } while (owned.inputOffset < nextOffset)
    return true
  }

  /** Processes as much of it as need not wait for another partition, and tells whether that was all. */
  async #processSlice(owned: OwnedPartition, whole: Slice, { epochs }: Fetched): Promise<boolean> {
    let isDone = false
    const work = async (): Promise<void> => {
      const { slice, wanted, isWhole } = await this.#moves.admit(owned, whole)
      const inputEpoch = epochBefore(epochs, slice.inputOffset)
      await owned.process({ ...slice, inputEpoch, eventEpoch: this.#events.epochBefore(slice.eventOffset) })
      if (wanted !== undefined) await this.#moves.request(owned, wanted)
      isDone = isWhole
    }
    await this.whenAvailable(work, () => this.commit())
    return isDone
  }

  /** Heartbeats, probes and signals share this thread. */
  async #yieldToEventLoop(): Promise<void> {
    collectIfDue()
    if (!this.isDue('yield')) return
    limitYoungGeneration()
    await setImmediate()
  }

  protected async commit(checkpointAfterMs = this.context.settings.checkpointIntervalMs): Promise<void> {
    const { producer, settings } = this.context
    const startedMs = performance.now()
    const writer = `${producer.producerId}.${producer.producerEpoch}`
    const owned = [...this.#owned.values()]
    const work: Work[] = []
    let [afterMs, stateBytes, hasCommitted] = [checkpointAfterMs, 0, false]
    for (const partition of owned) {
      const own = partition.takeWork(writer, afterMs)
      if (own) work.push(own)
      for (const record of own?.state ?? []) stateBytes += sizeOf(record)
      // One routine checkpoint at a time, since all together would hold up the outputs.
      if (stateBytes > 0 && afterMs > 0) afterMs = Infinity
      if (work.length === 0 || (stateBytes < TRANSACTION_STATE_BYTES && partition !== owned.at(-1))) continue
      await this.transact(work, stateBytes)
      for (const done of work.splice(0)) this.#owned.get(done.input.partition)!.markCommitted(done)
      collectIfDue()
      ;[stateBytes, hasCommitted] = [0, true]
    }
    if (!hasCommitted) return
    this.#events.forgetBefore(Math.min(...owned.map(({ eventOffset }) => eventOffset)))
    // A slow commit must leave time for work, or a backlog would never clear.
    this.commitDueMs = Math.max(startedMs + settings.commitIntervalMs, 2 * performance.now() - startedMs)
  }

  async #openEvents(topic: string): Promise<void> {
    const { cluster } = this.context
    const applied = [...this.#owned.values()]
      .map(({ eventOffset, eventEpoch }) => ({ topic, partition: 0, offset: eventOffset, epoch: eventEpoch }))
      .sort((a, b) => a.offset - b.offset)
    const truncation = await findTruncation(cluster, applied.slice(-1))
    if (truncation) throw new TruncationError(truncation.reached, truncation.endOffset)
    const [start] = await listTopicOffsets(cluster, topic, 'start')
    this.#events = new EventLog(Math.max(start.offset, applied[0].offset))
    await this.#readEventsSoFar(topic)
  }

  #nextEvent(topic: string): Span {
    const offset = this.#events.nextOffset
    const epoch =
      this.#events.epochBefore(offset) ??
      this.#owned.values().find(({ eventOffset }) => eventOffset === offset)?.eventEpoch
    return { topic, partition: 0, offset, epoch }
  }

  /** Events may come from another broker, and frames must not overtake them while that one is slow or away. */
  async #readEventsBefore(inputs: readonly Fetched[]): Promise<void> {
    const { eventsTopic } = this.context.pipeline
    const known = this.#eventsKnownUntil
    const isAhead = ({ partition, records, nextOffset }: Fetched): boolean =>
      records.length > 0 && nextOffset > (known.get(partition) ?? 0)
    if (eventsTopic === undefined || !inputs.some(isAhead)) return
    await this.#readEventsSoFar(eventsTopic)
    for (const { partition, stableEndOffset } of inputs) known.set(partition, stableEndOffset)
  }

  async #readEventsSoFar(topic: string): Promise<void> {
    const { settings, cluster, interrupted } = this.context
    const [end] = await listTopicOffsets(cluster, topic, 'stable-end')
    const from = this.#nextEvent(topic)
    if (from.offset >= end.offset) return
    for await (const fetched of readSpans(settings.cluster, [from], [end], interrupted)) {
      this.#events.append(fetched)
    }
  }

  /** A new leader's fetch can end short of what the last one acknowledged. Its list of offsets cannot (KIP-207). */
  async #drainedAtMs(fetched: Fetched): Promise<number | undefined> {
    if (fetched.nextOffset < fetched.stableEndOffset) return undefined
    const askedAtMs = performance.now()
    const [end] = await listOffsets(this.context.cluster, [fetched], 'stable-end')
    return fetched.nextOffset >= end.offset ? askedAtMs : undefined
  }

  /** Goes on past input that was deleted or truncated, if that loss was accepted. */
  protected async recover(error: OffsetOutOfRangeError): Promise<void> {
    const { pipeline, settings, cluster } = this.context
    const { position } = error
    const [start] = await listOffsets(cluster, [position], 'start')
    const [end] = await listOffsets(cluster, [position], 'end')
    const owned = position.topic === pipeline.inputTopic ? this.#owned.get(position.partition) : undefined
    // It came from a look at another partition's frames or state, which will be repeated. Its owner reports any loss.
    if (!owned && position.topic !== pipeline.eventsTopic) return pause(100)
    if (error instanceof TruncationError) {
      const reason = truncatedInput(pipeline, settings, error)
      const endOffset = Math.max(start.offset, error.endOffset)
      // For events, the pipeline that screens them puts the loss on record.
      if (owned) owned.truncateInput(endOffset, reason)
      else for (const each of this.#owned.values()) each.truncateEvents(endOffset)
      return
    }
    // A new leader can be a moment behind.
    if (start.offset <= position.offset && position.offset <= end.offset) return pause(100)
    if (!owned) throw error
    // Only frames that have been processed are gone, and a look at this partition asked for them.
    if (position.offset < start.offset && start.offset <= owned.inputOffset) return pause(100)
    owned.skipTo(start.offset, lostInput(pipeline, settings, position.partition, owned.inputOffset, start.offset))
  }

  protected reactTo({ id, partitionCount }: TopicDescription): 'carry-on' | 'rejoin' {
    if (!isSameTopic(id, this.#input.id))
      throw new Error(
        `${this.context.pipeline.inputTopic} was deleted and created again while this worker was reading it.`,
      )
    return partitionCount > this.#input.partitionCount ? 'rejoin' : 'carry-on'
  }

  protected isCaughtUp(): boolean {
    return this.#owned.values().every(({ inputOffset, endOffset = Infinity }) => inputOffset >= endOffset)
  }
}

function unprocessed(fetched: Fetched, { inputOffset }: OwnedPartition): Fetched {
  return { ...fetched, records: fetched.records.filter(({ position }) => position >= inputOffset) }
}
