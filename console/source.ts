// What the console is handed. It knows nothing of Kafka or of the drivers.
import type { EventHistory, KnownFault } from '../schemas/event-warnings.ts'
import type { MaintenanceEvent } from '../schemas/event.ts'
import type { Fault } from '../schemas/fault.ts'
import type { Health } from '../schemas/health.ts'

/** The next offset to read in each stream, such as `topic/3`. */
export type Positions = Readonly<Record<string, number>>

export const LINKS = ['catching-up', 'current', 'lost'] as const
export type Link = (typeof LINKS)[number]

export interface ReplayStatus {
  readonly name: string
  readonly from: string | null
  readonly to: string | null
  readonly trains: string[] | null
  readonly done: number | null
}

export interface LoggedEvent {
  readonly event: MaintenanceEvent
  /** Its place on the events topic, where that is known. */
  readonly offset?: number
  readonly warnings?: readonly string[]
  /** Whatever it caused has been published. */
  readonly isRead?: boolean
}

export interface RecordBatch {
  readonly health: readonly Health[]
  readonly faults: readonly Fault[]
  readonly events?: readonly LoggedEvent[]
  /** Stored in the same transaction as the records. */
  readonly positions?: Positions
  /** How the source stands after this batch. Absent means `current`. */
  readonly link?: Link
}

export interface LogIdentity {
  /** What the user calls it. A database that was filled from another is refused. */
  readonly name: string
  /** A word for each topic, which changes when that topic is created again. Its stored positions are then void. */
  readonly generation: string
  /** In the order of those words. Their streams are named `topic/…`. */
  readonly topics?: readonly string[]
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

/** How the workers stand. It replaces the report before, apart from `events`, which are new ones. */
export interface WorkerReport {
  readonly events?: readonly LoggedEvent[]
  /** By topology: its workers have read every event before this offset. */
  readonly eventOffsets?: ReadonlyMap<string, number>
  /** Topologies whose frames are waiting for a worker. */
  readonly unassessed?: readonly string[]
  /** Topologies for which that cannot be found out. */
  readonly unchecked?: readonly string[]
  readonly replay?: ReplayStatus
}

/** Reports every few seconds until the signal aborts. `topologies` gives those that the console has parts of. */
export type WorkerWatch = (signal: AbortSignal, topologies: () => string[]) => AsyncIterable<WorkerReport>
