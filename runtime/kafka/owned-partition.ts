import { type LogRecord, valueBytesIn } from '../../kafka/log-record.ts'
import type { CommittedOffset, Position } from '../../kafka/offsets.ts'
import { type OutgoingRecord, sizeOf } from '../../kafka/producer.ts'
import {
  type Checkpoint,
  CHECKPOINT_KEY,
  encodeCheckpoint,
  offsetNote,
  placementNote,
  statePartitionIn,
  wantedTrainIn,
} from './checkpoint.ts'
import { CheckpointSchedule } from './checkpoint-schedule.ts'
import type { Work } from './commit.ts'
import type { Slice } from './event-log.ts'
import type { Lag, PartitionLogic, Pipeline, TrainStates } from './pipeline.ts'
import { type Placement, type State, storedKey } from './state-topic.ts'
import { decodeHandover, encodeHandover, handoverKey } from './train-handover.ts'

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
  /** Where its state is kept, and how far that was read. */
  readonly stateEnd?: Pick<Position, 'partition' | 'offset'>
}

/** One input partition's task, and how far it is ahead of what is committed and of its checkpoint. */
export class OwnedPartition {
  readonly partition: number
  readonly statePartition: number
  /** A train that is handed to this partition is written at or after this offset. */
  stateReadOffset: number
  /** For metrics: the partition's end at the last fetch, and when the last record processed was appended. */
  endOffset: number | undefined
  newestAppendedMicros: number | undefined
  /** Where the pipeline's span of this partition ends. */
  readonly untilOffset: number
  /** See `Checkpoint.trainEventOffsets`. */
  readonly trainEventOffsets: Map<string, number>
  readonly #pipeline: Pipeline
  readonly #logic: PartitionLogic
  readonly #schedule = new CheckpointSchedule()
  #at: Checkpoint
  #checkpointOffset: number
  readonly #discardedKeys: string[]
  #committed: CommittedOffset | undefined
  /** Output for input before this offset has been published. */
  #published: Pick<Position, 'offset' | 'epoch'>
  #wantedTrain: string | undefined
  /** The state of trains that are leaving, addressed to their new partitions. */
  readonly #handovers: OutgoingRecord[] = []
  #outputs: OutgoingRecord[] = []
  /** A recent average. It starts high, so that the first fetch is taken in small steps. */
  #msPerRecord = 0.1
  #memory: 'as-committed' | 'ahead' = 'as-committed'

  constructor(
    pipeline: Pipeline,
    partition: number,
    { logic, checkpoint, committed, discardedKeys = [], stateEnd }: Restored,
  ) {
    this.partition = partition
    this.statePartition = stateEnd?.partition ?? partition
    this.stateReadOffset = stateEnd?.offset ?? 0
    this.trainEventOffsets = new Map(checkpoint.trainEventOffsets)
    this.#wantedTrain = wantedTrainIn(committed?.note ?? '')
    this.endOffset = pipeline.spanOf?.(partition).untilOffset
    this.untilOffset = this.endOffset ?? Infinity
    this.#pipeline = pipeline
    this.#logic = logic
    this.#at = checkpoint
    this.#checkpointOffset = checkpoint.inputOffset
    this.#committed = committed
    this.#discardedKeys = [...discardedKeys]
    const { inputOffset: offset, inputEpoch: epoch } = checkpoint
    this.#published =
      committed && (committed.offset > offset || (committed.offset === offset && epoch === undefined))
        ? committed
        : { offset, epoch }
    // The first checkpoint is written even if empty, because a restore needs one to detect lost input or state.
    if (!committed || committed.offset < offset) this.#schedule.makeDue()
    // Other partitions wait for the note and the list of trains, which release 0.1.0 did not write.
    else if (logic.trains && statePartitionIn(committed.note) === undefined) this.#schedule.makeDue()
  }

  get inputOffset(): number {
    return this.#at.inputOffset
  }

  get eventOffset(): number {
    return this.#at.eventOffset
  }

  get publishedOffset(): number {
    return this.#published.offset
  }

  get eventEpoch(): number | undefined {
    return this.#at.eventEpoch
  }

  /** The furthest that any owner is known to have read, for a reader to check against the broker's log. */
  get reached(): Pick<Position, 'offset' | 'epoch'> {
    const { offset, epoch } = this.#published
    return offset >= this.inputOffset && epoch !== undefined
      ? { offset, epoch }
      : { offset: this.inputOffset, epoch: this.#at.inputEpoch }
  }

  get trains(): TrainStates | undefined {
    return this.#logic.trains
  }

  /** While it waits for a train's state, the partition must process nothing: that could write the train's keys. */
  get wantedTrain(): string | undefined {
    return this.#wantedTrain
  }

  /** Whether the task may be kept: all that it has done is committed, and nobody else has committed since. */
  matches(committed: CommittedOffset | undefined): boolean {
    const own = this.#committed
    return this.#memory === 'as-committed' && own?.offset === committed?.offset && own?.note === committed?.note
  }

  /** A slice lies wholly before the published offset, or wholly after. */
  async process(slice: Slice): Promise<void> {
    const { records, inputOffset, eventOffset } = slice
    if (inputOffset === this.inputOffset && eventOffset === this.eventOffset) return
    await this.#run(records, inputOffset)
    this.#advance(slice)
  }

  /**
   * Processes a whole fetch that has no events, in the order that `regroup` gives. Or returns false and does nothing.
   * No offset describes the state in between, so `betweenPieces` must not commit.
   */
  async processRegrouped(slice: Slice, pieceRecords: number, betweenPieces: () => Promise<void>): Promise<boolean> {
    const { records, inputOffset } = slice
    const isWorthIt = records.length > pieceRecords && records.length * this.#msPerRecord < LONGEST_REGROUPED_MS
    const isFirstPass = this.inputOffset >= this.publishedOffset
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
    const pass = this.inputOffset < this.publishedOffset ? 'again' : 'first'
    const startedMs = performance.now()
    const { outputs, checkpoint } = await this.#logic.process(records, pass, nextOffset, this.#lag)
    const elapsedMs = performance.now() - startedMs
    this.#schedule.noteWork(valueBytesIn(records), elapsedMs)
    this.#msPerRecord += (elapsedMs - records.length * this.#msPerRecord) / (records.length + REMEMBERED_RECORDS)
    for (const output of outputs) this.#outputs.push(output)
    if (pass === 'first' || outputs.length > 0) this.#memory = 'ahead'
    if (checkpoint === 'now') this.#schedule.makeDue()
  }

  #advance({ records, inputOffset, eventOffset, inputEpoch, eventEpoch }: Slice): void {
    // Processing again after a restore reads no events, so a checkpoint must follow each event.
    if (eventOffset !== this.eventOffset) this.#schedule.makeDue()
    if (eventOffset !== this.eventOffset) this.#at = { ...this.#at, eventOffset, eventEpoch }
    if (inputOffset !== this.inputOffset) this.#at = { ...this.#at, inputOffset, inputEpoch }
    this.newestAppendedMicros = records.at(-1)?.receivedMicros ?? this.newestAppendedMicros
  }

  /** Reports a loss on the rejected topic. The checkpoint keeps a restart from reporting it again. */
  noteLoss(reason: string): void {
    this.#outputs.push(this.#pipeline.recordLoss(this.partition, this.inputOffset, reason))
    this.checkpointSoon()
  }

  /** For a faults topic that was created again. */
  republishOpenFaults(): void {
    for (const output of this.#logic.openFaults?.() ?? []) this.#outputs.push(output)
    this.checkpointSoon()
  }

  /** The next commit will hold a checkpoint. */
  checkpointSoon(): void {
    this.#schedule.makeDue()
    this.#memory = 'ahead'
  }

  /** Carries on from another offset, and reports the loss. */
  skipTo(inputOffset: number, reason: string): void {
    this.noteLoss(reason)
    // Going back means that the log was cut short, so what lies there now is new.
    if (inputOffset <= this.inputOffset || inputOffset > this.publishedOffset) this.#published = { offset: inputOffset }
    this.#at = { ...this.#at, inputOffset, inputEpoch: undefined }
  }

  /** The input was truncated here, so whatever lies beyond is new. */
  truncateInput(endOffset: number, reason: string): void {
    if (endOffset < this.inputOffset) return this.skipTo(endOffset, reason)
    this.noteLoss(reason)
    // The cut may lie in frames that were fetched and are still waiting. Nothing has been published for those.
    if (endOffset < this.publishedOffset) this.#published = { offset: endOffset }
  }

  truncateEvents(endOffset: number): void {
    for (const [train, offset] of this.trainEventOffsets) this.trainEventOffsets.set(train, Math.min(offset, endOffset))
    if (endOffset >= this.eventOffset) return
    this.#at = { ...this.#at, eventOffset: endOffset, eventEpoch: undefined }
    this.checkpointSoon()
  }

  /** Asks the train's holder for its state, or with undefined stops asking. */
  want(train: string | undefined): void {
    // Events leave some state for a train in every partition.
    if (train !== undefined) this.trains!.remove(train)
    this.#wantedTrain = train
    this.checkpointSoon()
  }

  /** The next commit deletes the train's state here, and writes it under the keys of the partition that asked. */
  handOver(train: string, to: Placement): void {
    const { state, pastEventCount } = this.trains!.remove(train)
    const eventOffset = Math.max(this.eventOffset, this.trainEventOffsets.get(train) ?? 0)
    this.trainEventOffsets.delete(train)
    for (const [key, value] of [
      ...state,
      [handoverKey(train), encodeHandover({ eventOffset, pastEventCount })] as const,
    ])
      this.#handovers.push(this.#stateRecord(to, key, value))
    this.checkpointSoon()
  }

  /** `handover` is the value under the train's `handoverKey`. */
  adopt(train: string, handover: Buffer, state: State): void {
    const { eventOffset, pastEventCount } = decodeHandover(handover)
    this.trains!.adopt(train, { state, pastEventCount })
    this.trainEventOffsets.set(train, eventOffset)
    this.#discardedKeys.push(handoverKey(train))
    this.want(undefined)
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
      offset: Math.max(this.inputOffset, this.publishedOffset),
      epoch: this.inputOffset >= this.publishedOffset ? this.#at.inputEpoch : this.#published.epoch,
      note:
        offsetNote(writer, this.eventOffset, this.#checkpointOffset) +
        placementNote(this.statePartition, this.#wantedTrain),
    }
    return { outputs, state, input }
  }

  markCommitted({ input }: Work): void {
    this.#committed = input
    this.#published = input
    this.#memory = 'as-committed'
  }

  get #lag(): Lag {
    return (this.endOffset ?? 0) - this.inputOffset > FAR_BEHIND_RECORDS ? 'far-behind' : 'keeping-up'
  }

  #takeCheckpoint(): OutgoingRecord[] {
    this.#checkpointOffset = this.inputOffset
    if (this.#pipeline.stateTopic === undefined) return []
    const deletions = this.#discardedKeys.splice(0).map((key) => ({ key, value: null }))
    const changes = [...deletions, ...this.#logic.checkpoint()]
    for (const [train, offset] of this.trainEventOffsets)
      if (offset <= this.eventOffset) this.trainEventOffsets.delete(train)
    const checkpoint = {
      ...this.#at,
      keyCount: this.#logic.keyCount?.(),
      trains: this.trains && [...this.trains.held].sort(),
      trainEventOffsets: this.trainEventOffsets.size > 0 ? [...this.trainEventOffsets] : undefined,
    }
    changes.push({ key: CHECKPOINT_KEY, value: encodeCheckpoint(checkpoint) })
    return [...this.#handovers.splice(0), ...changes.map(({ key, value }) => this.#stateRecord(this, key, value))]
  }

  #stateRecord(owner: Placement, key: string, value: Buffer | null): OutgoingRecord {
    return { topic: this.#pipeline.stateTopic!, partition: owner.statePartition, key: storedKey(owner, key), value }
  }
}
