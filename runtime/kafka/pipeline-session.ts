import { setImmediate } from 'node:timers/promises'
import type { TopicDescription } from '../../kafka/cluster.ts'
import { listOffsets, listTopicOffsets, type Position } from '../../kafka/offsets.ts'
import { sizeOf } from '../../kafka/producer.ts'
import { CommittedReader, type Fetched, type OffsetOutOfRangeError, readSpans } from '../../kafka/reader.ts'
import { pause } from '../../kafka/waiting.ts'
import { collectIfDue, limitYoungGeneration } from '../garbage.ts'
import type { Work } from './commit.ts'
import { EventLog } from './event-log.ts'
import { lostInput, partitionCountChanged } from './losses.ts'
import type { OwnedPartition } from './owned-partition.ts'
import type { Pipeline } from './pipeline.ts'
import { type Outcome, Session, type SessionContext } from './session.ts'

/** Keeps a batch's items in the processor's cache, and synchronous work far below the session timeout. */
const SLICE_RECORDS = 512
/** The broker gathers live records for a while, because otherwise each would cost a request of its own. */
const LIVE_FETCH = { minBytes: 128 * 1024, maxWaitMs: 100 }
/**
 * Beyond this, further partitions go in another transaction. An event or a stop checkpoints all partitions, and a whole
 * fleet's state could exceed the broker's request limit or the transaction's timeout on every attempt.
 */
const TRANSACTION_STATE_BYTES = 8 << 20

/** Gives each partition's records to its task, with the events among them, and commits outputs and state. */
export class PipelineSession extends Session<Pipeline> {
  readonly #input: TopicDescription
  readonly #owned: ReadonlyMap<number, OwnedPartition>
  #events = new EventLog(0)
  /** By partition: every event that came before the frames up to this offset has been read. */
  readonly #eventsKnownUntil = new Map<number, number>()

  constructor(context: SessionContext<Pipeline>, input: TopicDescription, owned: ReadonlyMap<number, OwnedPartition>) {
    super(context)
    this.#input = input
    this.#owned = owned
  }

  /** Ends with a checkpoint, so that the next owner of these partitions has nothing to process again. */
  override async run(): Promise<Outcome> {
    await this.#openEvents()
    const outcome = await super.run()
    await this.commit(0)
    return outcome
  }

  protected async openReader(): Promise<CommittedReader> {
    const { pipeline, settings } = this.context
    const { inputTopic, eventsTopic } = pipeline
    const positions: Position[] = [...this.#owned.values()].map(({ partition, inputOffset, untilOffset }) => {
      return { topic: inputTopic, partition, offset: inputOffset, untilOffset }
    })
    if (eventsTopic !== undefined)
      positions.unshift({ topic: eventsTopic, partition: 0, offset: this.#events.nextOffset })
    return new CommittedReader(settings.cluster, positions, LIVE_FETCH)
  }

  protected async process(answer: readonly Fetched[]): Promise<void> {
    const { inputTopic } = this.context.pipeline
    for (const fetched of answer) if (fetched.topic !== inputTopic) this.#events.append(fetched)
    const inputs = answer.filter(({ topic }) => topic === inputTopic)
    await this.#readEventsBefore(inputs)
    for (const fetched of inputs) await this.#take(fetched)
  }

  async #take(fetched: Fetched): Promise<void> {
    const { partition, records, nextOffset, endOffset } = fetched
    const owned = this.#owned.get(partition)!
    owned.endOffset = Math.min(endOffset, owned.untilOffset)
    const { settings, interrupted } = this.context
    const { throttle } = settings
    const { eventOffset } = owned
    const hasEvents = eventOffset < this.#events.nextOffset
    if (!hasEvents && !throttle && !interrupted.aborted) {
      const whole = { records, inputOffset: nextOffset, eventOffset }
      if (await owned.processRegrouped(whole, SLICE_RECORDS, () => this.#yieldToEventLoop())) return this.commitIfDue()
    }
    const drainedAtMs = hasEvents ? await this.#drainedAtMs(fetched) : undefined
    let from = 0
    do {
      if (interrupted.aborted) return
      const isSecondPass = owned.inputOffset < owned.publishedOffset
      const limit = isSecondPass ? Math.min(owned.publishedOffset, nextOffset) : nextOffset
      let to = Math.min(from + SLICE_RECORDS, from + (throttle?.burstRecords ?? Infinity), records.length)
      while (to > from && records[to - 1].position >= limit) to--
      const inputOffset = Math.min(records[to]?.position ?? nextOffset, limit)
      const slice = { records: records.slice(from, to), inputOffset, eventOffset: owned.eventOffset }
      const isLast = inputOffset === nextOffset
      const merged = isSecondPass ? slice : this.#events.mergeInto(slice, isLast ? drainedAtMs : undefined)
      await this.whenAvailable(
        () => owned.process(merged),
        () => this.commit(),
      )
      from = to
      await this.#yieldToEventLoop()
      if (slice.records.length > 0) await this.commitIfDue()
      await throttle?.after(slice.records.length, interrupted)
    } while (owned.inputOffset < nextOffset)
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

  async #openEvents(): Promise<void> {
    const { pipeline, cluster } = this.context
    if (pipeline.eventsTopic === undefined || this.#owned.size === 0) return
    const [start] = await listTopicOffsets(cluster, pipeline.eventsTopic, 'start')
    const applied = Math.min(...[...this.#owned.values()].map(({ eventOffset }) => eventOffset))
    this.#events = new EventLog(Math.max(start.offset, applied))
    await this.#readEventsSoFar(pipeline.eventsTopic)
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
    const from = { ...end, offset: this.#events.nextOffset }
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

  /** Skips input that was deleted, if that loss was accepted. */
  protected async recover(error: OffsetOutOfRangeError): Promise<void> {
    const { pipeline, settings, cluster } = this.context
    const { position } = error
    const [start] = await listOffsets(cluster, [position], 'start')
    const [end] = await listOffsets(cluster, [position], 'end')
    // A new leader can be a moment behind.
    if (start.offset <= position.offset && position.offset <= end.offset) return pause(100)
    if (position.topic !== pipeline.inputTopic) throw error
    const reason = lostInput(pipeline, settings, position.partition, position.offset, start.offset)
    this.#owned.get(position.partition)!.skipTo(start.offset, reason)
    this.#eventsKnownUntil.delete(position.partition)
  }

  protected hasChanged({ id, partitionCount }: TopicDescription): false {
    const { pipeline } = this.context
    if (partitionCount !== this.#input.partitionCount)
      throw partitionCountChanged(pipeline, this.#input.partitionCount, partitionCount)
    if (id !== this.#input.id)
      throw new Error(`${pipeline.inputTopic} was deleted and made anew while this worker was reading it.`)
    return false
  }

  protected isCaughtUp(): boolean {
    return this.#owned.values().every(({ inputOffset, endOffset = Infinity }) => inputOffset >= endOffset)
  }
}
