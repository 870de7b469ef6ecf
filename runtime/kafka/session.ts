import { setImmediate as letOthersRun } from 'node:timers/promises'
import type { Generation } from '../../kafka/membership.ts'
import { listOffsets, listTopicOffsets, type Position } from '../../kafka/offsets.ts'
import { type Producer, sizeOf } from '../../kafka/producer.ts'
import { CommittedReader, type Fetched, OffsetOutOfRangeError, readSpans } from '../../kafka/reader.ts'
import { pause } from '../../kafka/waiting.ts'
import { limitYoungGeneration, collectIfDue } from '../garbage.ts'
import { commit, type Work } from './commit.ts'
import { EventLog } from './event-log.ts'
import { isGroupIdle } from './idle.ts'
import { lostInput, partitionCountChanged } from './losses.ts'
import { whenAvailable } from './outage.ts'
import type { OwnedPartition } from './owned-partition.ts'
import type { RestoreContext } from './restore.ts'

/** Keeps a batch's items in the processor's cache, and synchronous work far below the session timeout. */
const SLICE_RECORDS = 512
/** At live pace the broker gathers records for a while, or each would cost a request of its own. */
const LIVE_FETCH = { minBytes: 128 * 1024, maxWaitMs: 100 }
/**
 * Further partitions go in another transaction. An event or a stop checkpoints them all, and a whole fleet's state
 * could pass the broker's limit for a request, or the transaction's timeout, at every try.
 */
const TRANSACTION_STATE_BYTES = 8 << 20
const BREATHE_INTERVAL_MS = 20
const IDLE_CHECK_INTERVAL_MS = 200
const TOPIC_CHECK_INTERVAL_MS = 5000

/** The work of one generation: fetch, process and commit, until interrupted or idle. */
export class Session {
  readonly #context: RestoreContext
  readonly #generation: Generation
  readonly #producer: Producer
  readonly #owned: ReadonlyMap<number, OwnedPartition>
  readonly #interrupted: AbortSignal
  #events = new EventLog(0)
  /** By partition: every event that came before the frames up to this offset has been read. */
  readonly #eventsKnownUntil = new Map<number, number>()
  readonly #dueMs = { commit: 0, breathe: 0, idleCheck: 0, topicCheck: 0 }

  constructor(
    context: RestoreContext,
    generation: Generation,
    producer: Producer,
    owned: ReadonlyMap<number, OwnedPartition>,
    interrupted: AbortSignal,
  ) {
    this.#context = context
    this.#generation = generation
    this.#producer = producer
    this.#owned = owned
    this.#interrupted = interrupted
  }

  /** Ends with a checkpoint, so that whoever has these partitions next has nothing to process again. */
  async run(): Promise<'interrupted' | 'idle'> {
    let outcome: 'interrupted' | 'idle' | undefined
    await this.#openEvents()
    while (!outcome) {
      try {
        outcome = this.#owned.size > 0 ? await this.#consume() : await this.#standBy()
      } catch (error) {
        if (!(error instanceof OffsetOutOfRangeError)) throw error
        await this.#skipLostInput(error)
      }
    }
    await this.#commit(0)
    return outcome
  }

  async #consume(): Promise<'interrupted' | 'idle'> {
    const { pipeline, settings, setPhase } = this.#context
    const { inputTopic, eventsTopic } = pipeline
    const positions: Position[] = [...this.#owned.values()].map(({ partition, inputOffset, untilOffset }) => {
      return { topic: inputTopic, partition, offset: inputOffset, untilOffset }
    })
    if (eventsTopic !== undefined)
      positions.unshift({ topic: eventsTopic, partition: 0, offset: this.#events.nextOffset })
    setPhase({ kind: 'running' })
    await using reader = new CommittedReader(settings.cluster, positions, LIVE_FETCH)
    for await (const answer of reader.read(this.#interrupted)) {
      for (const fetched of answer) if (fetched.topic !== inputTopic) this.#events.append(fetched)
      const inputs = answer.filter(({ topic }) => topic === inputTopic)
      await this.#readEventsBefore(inputs)
      for (const fetched of inputs) await this.#take(fetched)
      await this.#commitIfDue()
      await this.#checkTopic()
      if (await this.#isIdle()) return 'idle'
    }
    return this.#standBy()
  }

  /** For a member that was given no partition, or has come to the end of its spans. */
  async #standBy(): Promise<'interrupted' | 'idle'> {
    this.#context.setPhase({ kind: 'running' })
    for (; !this.#interrupted.aborted; await pause(IDLE_CHECK_INTERVAL_MS, this.#interrupted)) {
      if (await this.#isIdle()) return 'idle'
    }
    return 'interrupted'
  }

  async #take(fetched: Fetched): Promise<void> {
    const { partition, records, nextOffset, endOffset } = fetched
    const owned = this.#owned.get(partition)!
    owned.endOffset = Math.min(endOffset, owned.untilOffset)
    const { throttle, checkpointIntervalMs } = this.#context.settings
    const { eventOffset } = owned
    const hasEvents = eventOffset < this.#events.nextOffset
    if (!hasEvents && !throttle && !this.#interrupted.aborted) {
      const whole = { records, inputOffset: nextOffset, eventOffset }
      if (await owned.processRegrouped(whole, SLICE_RECORDS, () => this.#breathe())) return this.#commitIfDue()
    }
    const drainedAtMs = hasEvents ? await this.#drainedAtMs(fetched) : undefined
    let from = 0
    do {
      if (this.#interrupted.aborted) return
      const isSecondPass = owned.inputOffset < owned.publishedOffset
      const limit = isSecondPass ? Math.min(owned.publishedOffset, nextOffset) : nextOffset
      let to = Math.min(from + SLICE_RECORDS, from + (throttle?.burstRecords ?? Infinity), records.length)
      while (to > from && records[to - 1].position >= limit) to--
      const inputOffset = Math.min(records[to]?.position ?? nextOffset, limit)
      const slice = { records: records.slice(from, to), inputOffset, eventOffset: owned.eventOffset }
      const isLast = inputOffset === nextOffset
      const merged = isSecondPass ? slice : this.#events.mergeInto(slice, isLast ? drainedAtMs : undefined)
      await whenAvailable(
        this.#context,
        this.#interrupted,
        () => owned.process(merged),
        () => this.#commit(checkpointIntervalMs),
      )
      from = to
      await this.#breathe()
      if (slice.records.length > 0) await this.#commitIfDue()
      await throttle?.after(slice.records.length, this.#interrupted)
    } while (owned.inputOffset < nextOffset)
  }

  /** Heartbeats, probes and signals share this thread. */
  async #breathe(): Promise<void> {
    collectIfDue()
    if (!this.#isDue('breathe', BREATHE_INTERVAL_MS)) return
    limitYoungGeneration()
    await letOthersRun()
  }

  async #commitIfDue(): Promise<void> {
    if (performance.now() >= this.#dueMs.commit) await this.#commit(this.#context.settings.checkpointIntervalMs)
  }

  async #commit(checkpointAfterMs: number): Promise<void> {
    const startedMs = performance.now()
    const writer = `${this.#producer.producerId}.${this.#producer.producerEpoch}`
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
      await this.#transact(work.splice(0), stateBytes)
      collectIfDue()
      ;[stateBytes, hasCommitted] = [0, true]
    }
    if (!hasCommitted) return
    this.#events.forgetBefore(Math.min(...owned.map(({ eventOffset }) => eventOffset)))
    // A slow commit must leave time for work, or a backlog would never clear.
    const { commitIntervalMs } = this.#context.settings
    this.#dueMs.commit = Math.max(startedMs + commitIntervalMs, 2 * performance.now() - startedMs)
  }

  async #transact(work: readonly Work[], stateBytes: number): Promise<void> {
    const { pipeline, settings, cluster } = this.#context
    const { observers } = settings
    const startedMs = performance.now()
    await commit(cluster, this.#producer, this.#generation, work, async (step) => {
      for (const observer of observers) await observer.afterCommitStep?.(pipeline.name, step)
    })
    for (const done of work) this.#owned.get(done.input.partition)!.markCommitted(done)
    for (const observer of observers) observer.committed?.(pipeline.name, performance.now() - startedMs, stateBytes)
  }

  async #openEvents(): Promise<void> {
    const { pipeline, cluster } = this.#context
    if (pipeline.eventsTopic === undefined || this.#owned.size === 0) return
    const [start] = await listTopicOffsets(cluster, pipeline.eventsTopic, 'start')
    const applied = Math.min(...[...this.#owned.values()].map(({ eventOffset }) => eventOffset))
    this.#events = new EventLog(Math.max(start.offset, applied))
    await this.#readEventsSoFar(pipeline.eventsTopic)
  }

  /** Events may come from another broker, and frames must not overtake them while that one is slow or away. */
  async #readEventsBefore(inputs: readonly Fetched[]): Promise<void> {
    const { eventsTopic } = this.#context.pipeline
    const known = this.#eventsKnownUntil
    const isAhead = ({ partition, records, nextOffset }: Fetched): boolean =>
      records.length > 0 && nextOffset > (known.get(partition) ?? 0)
    if (eventsTopic === undefined || !inputs.some(isAhead)) return
    await this.#readEventsSoFar(eventsTopic)
    for (const { partition, stableEndOffset } of inputs) known.set(partition, stableEndOffset)
  }

  async #readEventsSoFar(topic: string): Promise<void> {
    const { settings, cluster } = this.#context
    const [end] = await listTopicOffsets(cluster, topic, 'stable-end')
    const from = { ...end, offset: this.#events.nextOffset }
    if (from.offset >= end.offset) return
    for await (const fetched of readSpans(settings.cluster, [from], [end], this.#interrupted)) {
      this.#events.append(fetched)
    }
  }

  /** A new leader's fetch can end short of what the last one acknowledged. Its list of offsets cannot (KIP-207). */
  async #drainedAtMs(fetched: Fetched): Promise<number | undefined> {
    if (fetched.nextOffset < fetched.stableEndOffset) return undefined
    const askedAtMs = performance.now()
    const [end] = await listOffsets(this.#context.cluster, [fetched], 'stable-end')
    return fetched.nextOffset >= end.offset ? askedAtMs : undefined
  }

  async #skipLostInput(error: OffsetOutOfRangeError): Promise<void> {
    const { pipeline, settings, cluster } = this.#context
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

  async #checkTopic(): Promise<void> {
    if (!this.#isDue('topicCheck', TOPIC_CHECK_INTERVAL_MS)) return
    const { pipeline, cluster, input } = this.#context
    const { id, partitionCount } = await cluster.describe(pipeline.inputTopic)
    if (partitionCount !== input.partitionCount)
      throw partitionCountChanged(pipeline, input.partitionCount, partitionCount)
    if (id !== input.id)
      throw new Error(`${pipeline.inputTopic} was deleted and made anew while this worker was reading it.`)
  }

  async #isIdle(): Promise<boolean> {
    const { pipeline, settings, cluster } = this.#context
    if (settings.until !== 'idle') return false
    for (const { inputOffset, endOffset = Infinity } of this.#owned.values()) if (inputOffset < endOffset) return false
    if (!this.#isDue('idleCheck', IDLE_CHECK_INTERVAL_MS)) return false
    await this.#commit(settings.checkpointIntervalMs)
    return isGroupIdle(cluster, pipeline)
  }

  #isDue(chore: 'breathe' | 'idleCheck' | 'topicCheck', intervalMs: number): boolean {
    if (performance.now() < this.#dueMs[chore]) return false
    this.#dueMs[chore] = performance.now() + intervalMs
    return true
  }
}
