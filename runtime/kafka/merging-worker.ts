import type { Cluster } from '../../kafka/cluster.ts'
import type { LogRecord } from '../../kafka/log-record.ts'
import type { Generation } from '../../kafka/membership.ts'
import { type Bound, type CommittedOffset, committedOffsets, listTopicOffsets } from '../../kafka/offsets.ts'
import type { OutgoingRecord, Producer } from '../../kafka/producer.ts'
import { CommittedReader, OffsetOutOfRangeError } from '../../kafka/reader.ts'
import { pause } from '../../kafka/waiting.ts'
import { commit } from './commit.ts'
import { type Duty, GroupMember, type WorkerStatus } from './group-member.ts'
import { isGroupIdle } from './idle.ts'
import { lostInput } from './losses.ts'
import { MAX_HELD_BYTES, MergedInput } from './merged-input.ts'
import { whenAvailable } from './outage.ts'
import type { Phase, Pipeline, WorkerSettings } from './pipeline.ts'

const TOPIC_CHECK_INTERVAL_MS = 5000
const LIVE_FETCH = { minBytes: 32 * 1024, maxWaitMs: 100 }

/** A pipeline whose outputs depend on records of several partitions. It stores nothing but the group's offsets. */
export interface MergingPipeline<Item> extends Pick<Pipeline, 'name' | 'group' | 'inputTopic' | 'recordLoss'> {
  /** Where a group that has committed nothing begins. */
  readonly start: Bound
  readonly waitMs: number
  /** One item for each record. May throw UnavailableError. */
  read(records: readonly LogRecord[]): Promise<Item[]>
  /** Takes all the `due` items, and any of the `waiting` that must go with them or before them. */
  release(due: readonly Item[], waiting: readonly Item[]): { outputs: OutgoingRecord[]; taken: ReadonlySet<Item> }
}

/** The member that is given the group's only share reads every partition. The others stand by. */
export class MergingWorker<Item extends object> extends GroupMember {
  readonly #pipeline: MergingPipeline<Item>
  #input: MergedInput<Item> | undefined

  constructor(pipeline: MergingPipeline<Item>, settings: WorkerSettings) {
    super(pipeline, settings)
    this.#pipeline = pipeline
  }

  protected partitions(): WorkerStatus['partitions'] {
    return (this.#input?.lanes ?? []).map(({ nextOffset, endOffset, clockMicros }, partition) => ({
      partition,
      lagRecords: endOffset === undefined ? undefined : Math.max(0, endOffset - nextOffset),
      newestAppendedMicros: Number.isFinite(clockMicros) ? clockMicros : undefined,
    }))
  }

  protected async prepare(cluster: Cluster): Promise<Duty> {
    await cluster.describe(this.#pipeline.inputTopic)
    return {
      partitionCount: 1,
      held: () => (this.#input ? [0] : []),
      work: async (generation, producer, interrupted) => {
        this.#input = undefined
        for (; !interrupted.aborted; await pause(200, interrupted)) {
          this.phase = { kind: 'running' }
          try {
            if (generation.partitions.length > 0) await this.#consume(cluster, generation, producer, interrupted)
            if (await this.#isIdle(cluster)) return 'idle'
          } catch (error) {
            // The next attempt sees where the topic now begins.
            if (!(error instanceof OffsetOutOfRangeError)) throw error
          }
        }
        return 'interrupted'
      },
    }
  }

  /** Starts from what is committed. Returns when interrupted, idle, or the topic has changed. */
  async #consume(
    cluster: Cluster,
    generation: Generation,
    producer: Producer,
    interrupted: AbortSignal,
  ): Promise<void> {
    const [pipeline, { settings }] = [this.#pipeline, this]
    const { name, inputTopic: topic } = pipeline
    const described = JSON.stringify(await cluster.describe(topic))
    let outputs: OutgoingRecord[] = []
    const from = await this.#resume(cluster, outputs)
    const input = (this.#input = new MergedInput<Item>(from, pipeline.waitMs))
    const context = { settings, setPhase: (phase: Phase) => void (this.phase = phase) }
    await using reader = new CommittedReader(
      settings.cluster,
      from.map(({ offset }, partition) => ({ topic, partition, offset })),
      // One fetch of each partition must fit well inside what can be held.
      {
        ...LIVE_FETCH,
        maxPartitionBytes: Math.min(128 * 1024, Math.ceil(MAX_HELD_BYTES / 32 / from.length)),
        wants: (partition) => input.wants(partition),
      },
    )
    let [commitDueMs, checkDueMs, committed] = [0, 0, '']
    for await (const answer of reader.read(interrupted)) {
      for (const fetched of answer) {
        const take = async (): Promise<void> => input.take(fetched, await pipeline.read(input.unreleased(fetched)))
        await whenAvailable(context, interrupted, take)
      }
      const startedMs = performance.now()
      if (startedMs < commitDueMs) continue
      const offsets = input.release((due, waiting) => {
        const released = pipeline.release(due, waiting)
        outputs = outputs.concat(released.outputs)
        return released.taken
      })
      if (JSON.stringify(offsets) !== committed) {
        const work = offsets.map((offset, partition) => {
          return { outputs: partition === 0 ? outputs : [], state: [], input: { topic, partition, ...offset } }
        })
        await commit(cluster, producer, generation, work, async (step) => {
          for (const observer of settings.observers) await observer.afterCommitStep?.(name, step)
        })
        for (const observer of settings.observers) observer.committed?.(name, performance.now() - startedMs, 0)
        ;[committed, outputs] = [JSON.stringify(offsets), []]
      }
      commitDueMs = Math.max(startedMs + settings.commitIntervalMs, performance.now())
      const isDone = input.lanes.every(({ endOffset = Infinity }, partition) => offsets[partition].offset >= endOffset)
      if (isDone && (await this.#isIdle(cluster))) return
      if (startedMs < checkDueMs) continue
      checkDueMs = startedMs + TOPIC_CHECK_INTERVAL_MS
      if (JSON.stringify(await cluster.describe(topic)) !== described) return
    }
  }

  /** By partition. A loss that was accepted is added to `outputs`. */
  async #resume(cluster: Cluster, outputs: OutgoingRecord[]): Promise<CommittedOffset[]> {
    const pipeline = this.#pipeline
    const { group, inputTopic, start } = pipeline
    const starts = await listTopicOffsets(cluster, inputTopic, 'start')
    const committed = await committedOffsets(cluster, group, inputTopic, [...starts.keys()], 'stable')
    const ends = await listTopicOffsets(cluster, inputTopic, 'end')
    // A partition that was added since is read from its start.
    const fresh = committed.size === 0 ? await listTopicOffsets(cluster, inputTopic, start) : starts
    return starts.map(({ partition, offset: startOffset }) => {
      const own = committed.get(partition)
      if (!own) return { offset: fresh[partition].offset, note: '' }
      if (startOffset <= own.offset && own.offset <= ends[partition].offset) return own
      const reason = lostInput(pipeline, this.settings, partition, own.offset, startOffset)
      outputs.push(pipeline.recordLoss(partition, own.offset, reason))
      return { offset: startOffset, note: '' }
    })
  }

  async #isIdle(cluster: Cluster): Promise<boolean> {
    return this.settings.until === 'idle' && (await isGroupIdle(cluster, this.#pipeline))
  }
}
