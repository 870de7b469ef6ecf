import { type Checkpoint, CHECKPOINT_KEY, encodeCheckpoint, offsetNote } from './checkpoint.ts'
import type { Work } from './commit.ts'
import type { Slice } from './event-log.ts'
import { valueBytesIn } from './log-record.ts'
import type { CommittedOffset } from './offsets.ts'
import type { Pace, PartitionLogic, Pipeline } from './pipeline.ts'
import { type OutgoingRecord, sizeOf } from './producer.ts'

/** A routine checkpoint waits for this many times its size in input, so that state adds little to a broker's load. */
const INPUT_PER_CHECKPOINT_BYTE = 5
/** But no longer than this many checkpoint intervals, since a restore has to process that input again. */
const MOST_INTERVALS = 12
/** Far behind, it also waits for work of this many times its own time, which for a large fleet is seconds. */
const WORK_PER_CHECKPOINT_MS = 20
const FAR_BEHIND_RECORDS = 10_000

export interface Restored {
  readonly logic: PartitionLogic
  /** Where processing resumes. */
  readonly checkpoint: Checkpoint
  readonly committed: CommittedOffset | undefined
  /** Keys of the state topic that were not used, and must not come back with the next restore. */
  readonly discardedKeys?: readonly string[]
}

/** One input partition's task, and how far it is ahead of what is committed and of its checkpoint. */
export class OwnedPartition {
  readonly partition: number
  /** For metrics: the partition's end at the last fetch, and when the last record processed was appended. */
  endOffset: number | undefined
  newestAppendedMicros: number | undefined
  /** Where the pipeline's span of this partition ends. */
  readonly untilOffset: number
  readonly #pipeline: Pipeline
  readonly #logic: PartitionLogic
  #at: Checkpoint
  #checkpointOffset: number
  readonly #discardedKeys: string[]
  #committed: CommittedOffset | undefined
  /** Output for input before this offset has been published. */
  #publishedOffset: number
  #outputs: OutgoingRecord[] = []
  /** Since when the state has been ahead of its checkpoint. -Infinity makes one due at once. */
  #aheadSinceMs: number | undefined
  /** The input that must come before the next checkpoint is worth its size, going by the last. */
  #unearnedBytes = 0
  #unearnedMs = 0
  #memory: 'as-committed' | 'ahead' = 'as-committed'

  constructor(pipeline: Pipeline, partition: number, { logic, checkpoint, committed, discardedKeys = [] }: Restored) {
    this.partition = partition
    this.endOffset = pipeline.spans?.[partition].untilOffset
    this.untilOffset = this.endOffset ?? Infinity
    this.#pipeline = pipeline
    this.#logic = logic
    this.#at = checkpoint
    this.#checkpointOffset = checkpoint.inputOffset
    this.#committed = committed
    this.#discardedKeys = [...discardedKeys]
    this.#publishedOffset = Math.max(checkpoint.inputOffset, committed?.offset ?? 0)
    // A first checkpoint, even of nothing, is what later shows that input or state has gone missing.
    if (!committed || committed.offset < checkpoint.inputOffset) this.#aheadSinceMs = -Infinity
  }

  get inputOffset(): number {
    return this.#at.inputOffset
  }

  get eventOffset(): number {
    return this.#at.eventOffset
  }

  get publishedOffset(): number {
    return this.#publishedOffset
  }

  /** Whether the task may be kept: all that it has done is committed, and nobody else has committed since. */
  matches(committed: CommittedOffset | undefined): boolean {
    const own = this.#committed
    return this.#memory === 'as-committed' && own?.offset === committed?.offset && own?.note === committed?.note
  }

  /** A slice lies wholly before the published offset, or wholly after. */
  async process({ records, inputOffset, eventOffset }: Slice): Promise<void> {
    if (inputOffset === this.inputOffset && eventOffset === this.eventOffset) return
    const pass = this.inputOffset < this.#publishedOffset ? 'again' : 'first'
    const startedMs = performance.now()
    const { outputs, checkpoint } = await this.#logic.process(records, pass, inputOffset, this.#pace)
    this.#unearnedMs -= performance.now() - startedMs
    for (const output of outputs) this.#outputs.push(output)
    if (pass === 'first' || outputs.length > 0) this.#memory = 'ahead'
    // A second pass reads no events, so it must never have to cross one.
    if (checkpoint === 'now' || eventOffset !== this.eventOffset) this.#aheadSinceMs = -Infinity
    this.#aheadSinceMs ??= performance.now()
    this.#unearnedBytes -= valueBytesIn(records)
    this.#at = { ...this.#at, inputOffset, eventOffset }
    this.newestAppendedMicros = records.at(-1)?.receivedMicros ?? this.newestAppendedMicros
  }

  /** Puts a loss on record, with a checkpoint so that this happens once. */
  noteLoss(reason: string): void {
    this.#outputs.push(this.#pipeline.recordLoss(this.partition, this.inputOffset, reason))
    this.#aheadSinceMs = -Infinity
    this.#memory = 'ahead'
  }

  /** Carries on from another offset, and puts that on record. */
  skipTo(inputOffset: number, reason: string): void {
    this.noteLoss(reason)
    // Going back means that the log was cut short, so what lies there now is new.
    this.#publishedOffset = inputOffset <= this.inputOffset ? inputOffset : Math.max(inputOffset, this.#publishedOffset)
    this.#at = { ...this.#at, inputOffset }
  }

  /** Hands over what there is to commit, with a checkpoint if the state has been ahead for that long. */
  takeWork(writer: string, checkpointAfterMs: number): Work | undefined {
    const isEarned = this.#unearnedBytes <= 0 && (this.#unearnedMs <= 0 || this.#pace === 'keeping-up')
    const waitMs = checkpointAfterMs * (isEarned ? 1 : MOST_INTERVALS)
    const isCheckpointDue = performance.now() - (this.#aheadSinceMs ?? Infinity) >= waitMs
    if (!isCheckpointDue && this.#memory === 'as-committed') return undefined
    this.#memory = 'ahead'
    const outputs = this.#outputs
    this.#outputs = []
    const state = isCheckpointDue ? this.#takeCheckpoint() : []
    const input = {
      topic: this.#pipeline.inputTopic,
      partition: this.partition,
      offset: Math.max(this.inputOffset, this.#publishedOffset),
      note: offsetNote(writer, this.eventOffset, this.#checkpointOffset),
    }
    return { outputs, state, input }
  }

  markCommitted({ input }: Work): void {
    this.#committed = input
    this.#publishedOffset = input.offset
    this.#memory = 'as-committed'
  }

  get #pace(): Pace {
    return (this.endOffset ?? 0) - this.inputOffset > FAR_BEHIND_RECORDS ? 'far-behind' : 'keeping-up'
  }

  #takeCheckpoint(): OutgoingRecord[] {
    const startedMs = performance.now()
    this.#aheadSinceMs = undefined
    this.#checkpointOffset = this.inputOffset
    const { stateTopic: topic } = this.#pipeline
    if (topic === undefined) return []
    const deletions = this.#discardedKeys.splice(0).map((key) => ({ key, value: null }))
    const changes = [
      ...deletions,
      ...this.#logic.checkpoint(),
      { key: CHECKPOINT_KEY, value: encodeCheckpoint({ ...this.#at, keyCount: this.#logic.keyCount?.() }) },
    ]
    const records = changes.map(({ key, value }) => ({
      topic,
      partition: this.partition,
      key: Buffer.from(key),
      value,
    }))
    this.#unearnedBytes = INPUT_PER_CHECKPOINT_BYTE * records.reduce((sum, record) => sum + sizeOf(record), 0)
    this.#unearnedMs = WORK_PER_CHECKPOINT_MS * (performance.now() - startedMs)
    return records
  }
}
