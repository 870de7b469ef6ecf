import type { TopicDescription } from '../../kafka/cluster.ts'
import { findTruncation } from '../../kafka/leader-epochs.ts'
import type { LogRecord } from '../../kafka/log-record.ts'
import { type Bound, type CommittedOffset, committedOffsets, listTopicOffsets } from '../../kafka/offsets.ts'
import type { OutgoingRecord } from '../../kafka/producer.ts'
import { CommittedReader, type Fetched, type OffsetOutOfRangeError, TruncationError } from '../../kafka/reader.ts'
import { pause } from '../../kafka/waiting.ts'
import { compactedInput, lostInput, truncatedInput } from './losses.ts'
import { cutAt, MAX_HELD_BYTES, MergedInput, sentUntil } from './merged-input.ts'
import type { Pipeline } from './pipeline.ts'
import { Session } from './session.ts'

const LIVE_FETCH = { minBytes: 32 * 1024, maxWaitMs: 100 }

/** A pipeline whose outputs depend on records of several partitions. It stores nothing but the group's offsets. */
export interface MergingPipeline<Item> extends Pick<Pipeline, 'name' | 'group' | 'inputTopic' | 'recordLoss'> {
  /** Where a group that has committed nothing begins. */
  readonly start: Bound
  readonly waitMs: number
  /** Called before each new reader, with where each partition goes on. May throw UnavailableError. */
  resume?(partitions: readonly { readonly nextOffset: number; readonly done: ReadonlySet<number> }[]): Promise<void>
  /** One item for each record. May throw UnavailableError. */
  read(records: readonly LogRecord[]): Promise<Item[]>
  /** Takes all the `due` items, and any of the `waiting` that must go with them or before them. */
  release(due: readonly Item[], waiting: readonly Item[]): { outputs: OutgoingRecord[]; taken: ReadonlySet<Item> }
}

/** Reads every partition of the input. Each new reader starts from what is committed. */
export class MergingSession<Item extends object> extends Session<MergingPipeline<Item>> {
  /** It has no partitions in a member that stands by. */
  input = new MergedInput<Item>([], 0)
  #topic: TopicDescription | undefined
  #outputs: OutgoingRecord[] = []
  #committed: CommittedOffset[] = []
  /** What the last reader found. It may concern only records that were held, which no committed offset shows. */
  #truncation: TruncationError | undefined

  protected async openReader(): Promise<CommittedReader> {
    const { pipeline, settings, cluster } = this.context
    this.#topic = await cluster.describe(pipeline.inputTopic)
    this.#outputs = []
    this.#committed = []
    const from = await this.#resume()
    this.input = new MergedInput<Item>(from, pipeline.waitMs)
    if (from.length > 0) await this.whenAvailable(async () => pipeline.resume?.(this.input.partitions))
    const positions = from.map((committed, partition) => ({
      topic: pipeline.inputTopic,
      partition,
      offset: committed.offset,
      reached: sentUntil(committed),
    }))
    return new CommittedReader(settings.cluster, positions, {
      ...LIVE_FETCH,
      // One fetch of each partition must fit well inside what can be held.
      maxPartitionBytes: Math.min(128 * 1024, Math.ceil(MAX_HELD_BYTES / 32 / from.length)),
      wants: (partition) => this.input.wants(partition),
    })
  }

  protected async process(answer: readonly Fetched[]): Promise<void> {
    const { input } = this
    const { pipeline, settings } = this.context
    for (const fetched of answer) {
      const { partition, compactedCount } = fetched
      if (compactedCount > 0) {
        const reason = compactedInput(pipeline, settings, fetched)
        this.#outputs.push(pipeline.recordLoss(partition, input.partitions[partition].nextOffset, reason))
      }
      await this.whenAvailable(async () => input.take(fetched, await pipeline.read(input.unreleased(fetched))))
    }
  }

  protected async commit(): Promise<void> {
    const { pipeline, settings } = this.context
    this.commitDueMs = performance.now() + settings.commitIntervalMs
    const offsets = this.input.release((due, waiting) => {
      const { outputs, taken } = pipeline.release(due, waiting)
      this.#outputs = this.#outputs.concat(outputs)
      return taken
    })
    if (JSON.stringify(offsets) === JSON.stringify(this.#committed)) return
    const work = offsets.map((offset, partition) => {
      const input = { topic: pipeline.inputTopic, partition, ...offset }
      return { outputs: partition === 0 ? this.#outputs : [], state: [], input }
    })
    await this.transact(work, 0)
    this.#outputs = []
    this.#committed = offsets
  }

  protected isCaughtUp(): boolean {
    return this.input.partitions.every(({ endOffset = Infinity }, index) => this.#committed[index]?.offset >= endOffset)
  }

  protected reactTo({ id, partitionCount }: TopicDescription): 'carry-on' | 'reopen' {
    return id === this.#topic?.id && partitionCount === this.#topic.partitionCount ? 'carry-on' : 'reopen'
  }

  /** The next reader finds what the topic has lost. */
  protected recover(error: OffsetOutOfRangeError): Promise<void> {
    if (error instanceof TruncationError) this.#truncation = error
    return pause(200, this.context.interrupted)
  }

  /** Where to read from, by partition. A loss that was accepted is added to the outputs. */
  async #resume(): Promise<CommittedOffset[]> {
    const { pipeline, settings, cluster } = this.context
    const { group, inputTopic, start } = pipeline
    const starts = await listTopicOffsets(cluster, inputTopic, 'start')
    const committed = await committedOffsets(cluster, group, inputTopic, [...starts.keys()], 'stable')
    const ends = await listTopicOffsets(cluster, inputTopic, 'end')
    // A partition that was added after the group's first commit is read from its start.
    const fresh = committed.size === 0 ? await listTopicOffsets(cluster, inputTopic, start) : starts
    for (const [partition, own] of committed) {
      const seen = this.#truncation?.position.partition === partition ? [this.#truncation.position] : []
      const truncation = await findTruncation(cluster, [...seen, { topic: inputTopic, partition, ...sentUntil(own) }])
      if (!truncation) continue
      const reason = truncatedInput(pipeline, settings, new TruncationError(truncation.reached, truncation.endOffset))
      this.#outputs.push(pipeline.recordLoss(partition, own.offset, reason))
      committed.set(partition, cutAt(own, Math.max(truncation.endOffset, starts[partition].offset)))
    }
    this.#truncation = undefined
    return starts.map(({ partition, offset: startOffset }) => {
      const own = committed.get(partition)
      if (!own) return { offset: fresh[partition].offset, note: '' }
      if (startOffset <= own.offset && own.offset <= ends[partition].offset) return own
      const reason = lostInput(pipeline, settings, partition, own.offset, startOffset)
      this.#outputs.push(pipeline.recordLoss(partition, own.offset, reason))
      return { offset: startOffset, note: '' }
    })
  }
}
