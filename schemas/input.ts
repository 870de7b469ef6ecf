import type { MaintenanceEvent } from './event.ts'
import type { Frame } from './frame.ts'

/** Where an input came from. */
export interface Origin {
  /** A file, or a topic and partition as `topic/3`. */
  readonly source: string
  /** The offset, the line, or the number of the record in its container. */
  readonly position: number
  /** The broker's append time or, for files, the start of the run. Clocks are judged against it. */
  readonly receivedMicros: number
  /** As it arrived. Where absent, a rejected frame is encoded afresh. */
  readonly bytes?: Uint8Array
}

/** So many of a part's rows were rejected that the rest cannot show it to be healthy. */
export interface RejectedRows {
  /** `throughout` is on each of the part's frames. `after` is on its last, which only rejected rows follow. */
  readonly place: 'throughout' | 'after'
  readonly count: number
  /** All of the part's rows, good and bad. */
  readonly total: number
  /** Set where the counts are of one channel's cells. Frames before its first bad cell are not marked. */
  readonly cells?: { readonly channel: string; readonly fromMicros: number }
  /** Of the first of them. */
  readonly code: string
  readonly reason: string
}

/** What readers of topics and files hand to a task. */
export type Input =
  | { readonly kind: 'frame'; readonly frame: Frame; readonly origin: Origin; readonly rejectedRows?: RejectedRows }
  | { readonly kind: 'event'; readonly event: MaintenanceEvent; readonly origin: Origin }
  | { readonly kind: 'unreadable'; readonly code: string; readonly reason: string; readonly origin: Origin }
