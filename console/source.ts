// What the console is handed. It knows nothing of Kafka or of the drivers.
import type { EventHistory, KnownFault } from '../schemas/event-warnings.ts'
import type { MaintenanceEvent } from '../schemas/event.ts'
import type { Fault } from '../schemas/fault.ts'
import type { Health } from '../schemas/health.ts'

/** The next offset to read in each stream, such as `topic/3`. */
export type Positions = Readonly<Record<string, number>>

export const LINKS = ['catching-up', 'current', 'lost'] as const
export type Link = (typeof LINKS)[number]

export interface RecordBatch {
  readonly health: readonly Health[]
  readonly faults: readonly Fault[]
  /** Stored in the same transaction as the records. */
  readonly positions?: Positions
  /** How the source stands after this batch. Absent means `current`. */
  readonly link?: Link
}

export interface LogIdentity {
  /** What the user calls it. A database that was filled from another is refused. */
  readonly name: string
  /** Changes when the topics are recreated, which makes every stored position invalid. */
  readonly generation: string
}

/** The console, as its source sees it. A source that always starts afresh needs none of this. */
export interface RecordReader {
  /** Aborts when the console closes. */
  readonly signal: AbortSignal
  /** Where to carry on in this log. */
  resume(log: LogIdentity): Positions
  /** Whether the console has ever caught up, in this run or an earlier one, and so has something to show. */
  isComplete(): boolean
}

export type RecordSource = (reader: RecordReader) => AsyncIterable<RecordBatch>

/** Resolves once the event is safely recorded. A sink that applies it at once returns the records that it caused. */
export type EventSink = (event: MaintenanceEvent) => Promise<RecordBatch | void>

/** Asked before an event is recorded. `faults` are those that it may change. */
export type EventHistoryReader = (train: string, faults: readonly KnownFault[]) => Promise<EventHistory>
