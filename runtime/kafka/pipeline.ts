// What the Kafka driver runs. A pipeline takes and gives bytes, so the same driver runs topologies and replays.
import type { Logger } from 'pino'
import type { ClusterSettings } from '../../kafka/cluster.ts'
import type { LogRecord } from '../../kafka/log-record.ts'
import type { OutgoingRecord } from '../../kafka/producer.ts'
import type { Checkpoint } from './checkpoint.ts'
import type { CommitStep } from './commit.ts'
import type { Throttle } from './throttle.ts'

export interface Pipeline {
  /** For logs and metrics. */
  readonly name: string
  readonly group: string
  readonly inputTopic: string
  /** Its first partition is merged into every partition of the input. It needs a state topic. */
  readonly eventsTopic?: string
  readonly stateTopic?: string
  /** If it changes, the open faults are published again. */
  readonly faultsTopicId?: string
  /** Without it, all that the input holds and will hold is read. */
  readonly spanOf?: (partition: number) => Span
  /** `state` is the latest value of each key at the last checkpoint. */
  open(
    partition: number,
    state: ReadonlyMap<string, Buffer>,
    checkpoint: Pick<Checkpoint, 'partitionCount' | 'trains'>,
  ): PartitionLogic
  /** The output that reports a skipped span of input. */
  recordLoss(partition: number, fromOffset: number, reason: string): OutgoingRecord
}

/** All that the consumer group needs to know of a pipeline. */
export type PipelineIdentity = Pick<Pipeline, 'name' | 'group' | 'inputTopic' | 'eventsTopic' | 'spanOf'>

export interface Span {
  readonly fromOffset: number
  /** Absent where reading goes on. */
  readonly untilOffset?: number
}

/** After a restore, the input between the checkpoint and the committed offset is processed `again`. */
export type Pass = 'first' | 'again'

export type Lag = 'keeping-up' | 'far-behind'

export interface PartitionLogic {
  /** May throw UnavailableError, but only before it has changed anything. `nextOffset` follows the records. */
  process(records: readonly LogRecord[], pass: Pass, nextOffset: number, lag?: Lag): Promise<Processed>
  /**
   * The records in an order that is faster to process. Undefined if that could change any train's output or state.
   * `process` is then given them in pieces, and must not throw UnavailableError.
   */
  regroup?(records: readonly LogRecord[]): LogRecord[] | undefined
  /** What has changed since the last call. A null value deletes its key. */
  checkpoint(): { readonly key: string; readonly value: Buffer | null }[]
  /** How many keys the state topic must hold once those changes are written. */
  keyCount?(): number
  /** The last record of each fault that is open. */
  openFaults?(): OutgoingRecord[]
  readonly trains?: TrainStates
}

/** Lets a train's state follow its frames to another partition. */
export interface TrainStates {
  /** The trains whose frames have left state here. */
  readonly held: ReadonlySet<string>
  /** The train that an event names. May throw UnavailableError. */
  namedBy(event: LogRecord): Promise<string | undefined>
  /** Takes the train's state out. The next checkpoint deletes its keys. */
  remove(train: string): RemovedTrain
  isKeyOf(train: string, key: string): boolean
  /** Takes in what another partition has removed. The state topic holds it already. */
  adopt(train: string, removed: RemovedTrain): void
}

export interface RemovedTrain {
  readonly state: ReadonlyMap<string, Buffer>
  /** In a replay, how many of the train's past events have been applied. */
  readonly pastEventCount?: number
}

export interface Processed {
  /** On a second pass, only what the first cannot have sent. */
  readonly outputs: readonly OutgoingRecord[]
  /** `now` where a second pass could not be trusted to give the same result, or must not give it twice. */
  readonly checkpoint: 'now' | 'later'
}

export const LOSSES = ['input', 'state', 'output'] as const
export type Loss = (typeof LOSSES)[number]
/** The code under which an accepted loss goes to the rejected topic. */
export const DATA_LOST = 'data-lost'

export interface WorkerSettings {
  readonly cluster: ClusterSettings
  /** Unique among running workers, and the same after a restart. Without one, each start is a new member. */
  readonly name?: string
  readonly sessionTimeoutMs: number
  readonly commitIntervalMs: number
  readonly checkpointIntervalMs: number
  /** A worker lengthens it if a quota makes a commit outlast it. */
  readonly transactionTimeoutMs?: number
  /** `idle` stops the worker once its group has committed all input. */
  readonly until: 'stopped' | 'idle'
  /** Any other loss stops the worker. */
  readonly acceptedLosses: readonly Loss[]
  readonly throttle?: Throttle
  readonly log: Logger
  readonly observers: readonly WorkerObserver[]
}

export const DEFAULT_TIMING = { sessionTimeoutMs: 10_000, commitIntervalMs: 100, checkpointIntervalMs: 10_000 } as const

/** Each call names the pipeline. */
export interface WorkerObserver {
  restored?(pipeline: string, partitions: readonly number[]): void
  committed?(pipeline: string, elapsedMs: number, stateBytes: number): void
  recovering?(pipeline: string): void
  /** A loss was accepted. */
  lost?(pipeline: string): void
  /** Awaited, so that a test can kill or pause the worker between any two steps. */
  afterCommitStep?(pipeline: string, step: CommitStep): void | Promise<void>
}

export type Phase =
  /** `finished` is the end that `until: 'idle'` asks for. */
  | { readonly kind: 'joining' | 'running' | 'finished' | 'stopped' }
  | { readonly kind: 'restoring'; readonly remainingRecords: number }
  | { readonly kind: 'waiting'; readonly reason: string }
