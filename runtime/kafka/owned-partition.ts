import { type LogRecord, valueBytesIn } from '../../kafka/log-record.ts'
import type { CommittedOffset } from '../../kafka/offsets.ts'
import { type OutgoingRecord, sizeOf } from '../../kafka/producer.ts'
import { type Checkpoint, CHECKPOINT_KEY, encodeCheckpoint, offsetNote } from './checkpoint.ts'
import { CheckpointSchedule } from './checkpoint-schedule.ts'
import type { Work } from './commit.ts'
import type { Slice } from './event-log.ts'
import type { Lag, PartitionLogic, Pipeline } from './pipeline.ts'

/** Over twenty seconds of the busiest partition in a live fleet of 300 trains. */
const FAR_BEHIND_RECORDS = 10_000
/** A regrouped fetch cannot be interrupted, so commits and a stop may wait this long. */
const LONGEST_REGROUPED_MS = 250
/** The time that a record takes is averaged over about this many. */
const REMEMBERED_RECORDS = 2000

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
  readonly #schedule = new CheckpointSchedule()
  #at: Checkpoint
  #checkpointOffset: number
  readonly #discardedKeys: string[]
  #committed: CommittedOffset | undefined
  /** Output for input before this offset has been published. */
  #publishedOffset: number
  #outputs: OutgoingRecord[] = []
  /** A recent average. It starts high, so that the first fetch is taken in small steps. */
  #msPerRecord = 0.1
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
    // The first checkpoint is written even if empty, because a restore needs one to detect lost input or state.
    if (!committed || committed.offset < checkpoint.inputOffset) this.#schedule.makeDue()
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
    await this.#run(records, inputOffset)
    this.#advance({ records, inputOffset, eventOffset })
  }

  /**
   * Processes a whole fetch that has no events, in the order that `regroup` gives. Or returns false and does nothing.
   * No offset describes the state in between, so `betweenPieces` must not commit.
   */
  async processRegrouped(slice: Slice, pieceRecords: number, betweenPieces: () => Promise<void>): Promise<boolean> {
    const { records, inputOffset } = slice
    const isWorthIt = records.length > pieceRecords && records.length * this.#msPerRecord < LONGEST_REGROUPED_MS
    const isFirstPass = this.inputOffset >= this.#publishedOffset
    const regrouped = isWorthIt && isFirstPass ? this.#logic.regroup?.(records) : undefined
    if (!regrouped) return false
    for (let from = 0; from < regrouped.length; from += pieceRecords) {
      await this.#run(regrouped.slice(from, from + pieceRecords), inputOffset)
      await betweenPieces()
    }
    this.#advance(slice)
    return true
  }

  async #run(records: readonly LogRecord[], nextOffset: number): Promise<void> {
    const pass = this.inputOffset < this.#publishedOffset ? 'again' : 'first'
    const startedMs = performance.now()
    const { outputs, checkpoint } = await this.#logic.process(records, pass, nextOffset, this.#lag)
    const elapsedMs = performance.now() - startedMs
    this.#schedule.noteWork(valueBytesIn(records), elapsedMs)
    this.#msPerRecord += (elapsedMs - records.length * this.#msPerRecord) / (records.length + REMEMBERED_RECORDS)
    for (const output of outputs) this.#outputs.push(output)
    if (pass === 'first' || outputs.length > 0) this.#memory = 'ahead'
    if (checkpoint === 'now') this.#schedule.makeDue()
  }

  #advance({ records, inputOffset, eventOffset }: Slice): void {
    // Processing again after a restore reads no events, so a checkpoint must follow each event.
    if (eventOffset !== this.eventOffset) this.#schedule.makeDue()
    this.#at = { ...this.#at, inputOffset, eventOffset }
    this.newestAppendedMicros = records.at(-1)?.receivedMicros ?? this.newestAppendedMicros
  }

  /** Reports a loss on the rejected topic. The checkpoint keeps a restart from reporting it again. */
  noteLoss(reason: string): void {
    this.#outputs.push(this.#pipeline.recordLoss(this.partition, this.inputOffset, reason))
    this.#schedule.makeDue()
    this.#memory = 'ahead'
  }

  /** Carries on from another offset, and reports the loss. */
  skipTo(inputOffset: number, reason: string): void {
    this.noteLoss(reason)
    // Going back means that the log was cut short, so what lies there now is new.
    this.#publishedOffset = inputOffset <= this.inputOffset ? inputOffset : Math.max(inputOffset, this.#publishedOffset)
    this.#at = { ...this.#at, inputOffset }
  }

  /** Hands over what there is to commit, with a checkpoint if the state has been ahead for that long. */
  takeWork(writer: string, checkpointAfterMs: number): Work | undefined {
    const isCheckpointDue = this.#schedule.isDue(checkpointAfterMs, this.#lag)
    if (!isCheckpointDue && this.#memory === 'as-committed') return undefined
    this.#memory = 'ahead'
    const outputs = this.#outputs
    this.#outputs = []
    const startedMs = performance.now()
    const state = isCheckpointDue ? this.#takeCheckpoint() : []
    const stateBytes = state.reduce((sum, record) => sum + sizeOf(record), 0)
    if (isCheckpointDue) this.#schedule.noteCheckpoint(stateBytes, performance.now() - startedMs)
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

  get #lag(): Lag {
    return (this.endOffset ?? 0) - this.inputOffset > FAR_BEHIND_RECORDS ? 'far-behind' : 'keeping-up'
  }

  #takeCheckpoint(): OutgoingRecord[] {
    this.#checkpointOffset = this.inputOffset
    const { stateTopic: topic } = this.#pipeline
    if (topic === undefined) return []
    const deletions = this.#discardedKeys.splice(0).map((key) => ({ key, value: null }))
    const changes = [
      ...deletions,
      ...this.#logic.checkpoint(),
      { key: CHECKPOINT_KEY, value: encodeCheckpoint({ ...this.#at, keyCount: this.#logic.keyCount?.() }) },
    ]
    return changes.map(({ key, value }) => ({
      topic,
      partition: this.partition,
      key: Buffer.from(key),
      value,
    }))
  }
}
