import { appendEpoch, epochBefore, type EpochSpan } from '../../kafka/leader-epochs.ts'
import type { LogRecord } from '../../kafka/log-record.ts'
import type { Fetched } from '../../kafka/reader.ts'

/** Records to process, and where the input and the events stand after them. */
export interface Slice {
  readonly records: readonly LogRecord[]
  readonly inputOffset: number
  readonly eventOffset: number
  readonly inputEpoch?: number
  readonly eventEpoch?: number
}

/**
 * The events that some partition of this worker has yet to apply.
 *
 * An event goes between the frames that the broker appended before it and those after, as it would if the worker were
 * keeping up. So a backlog, a restart or a rebuild gives the same result as an undisturbed run.
 */
export class EventLog {
  #events: LogRecord[] = []
  readonly #epochs: EpochSpan[] = []
  #nextOffset: number
  #lastReadAtMs = -Infinity

  constructor(fromOffset: number) {
    this.#nextOffset = fromOffset
  }

  get nextOffset(): number {
    return this.#nextOffset
  }

  epochBefore(offset: number): number | undefined {
    return epochBefore(this.#epochs, offset)
  }

  /** Two readers may bring the same events. */
  append({ records, nextOffset, epochs, answeredAtMs }: Fetched): void {
    if (nextOffset <= this.#nextOffset) return
    for (const span of epochs) appendEpoch(this.#epochs, span)
    for (const record of records) if (record.position >= this.#nextOffset) this.#events.push(record.detached())
    this.#lastReadAtMs = answeredAtMs
    this.#nextOffset = nextOffset
  }

  forgetBefore(offset: number): void {
    if (this.#events[0]?.position < offset) this.#events = this.#events.filter(({ position }) => position >= offset)
  }

  /**
   * Merges the events from `slice.eventOffset` on into the slice's records.
   * `drainedAtMs` is a time at which the partition held nothing after them, if there is one.
   */
  mergeInto(slice: Slice, drainedAtMs?: number): Slice {
    if (slice.eventOffset >= this.#nextOffset) return slice
    const waiting = this.#events.filter(({ position }) => position >= slice.eventOffset)
    const records: LogRecord[] = []
    let next = 0
    for (const record of slice.records) {
      while (next < waiting.length && waiting[next].receivedMicros < record.receivedMicros)
        records.push(waiting[next++])
      records.push(record)
    }
    // Only an answer that was asked for after the events were read shows that no earlier frame is still to come.
    if (drainedAtMs !== undefined && drainedAtMs >= this.#lastReadAtMs) {
      while (next < waiting.length) records.push(waiting[next++])
    }
    return { records, inputOffset: slice.inputOffset, eventOffset: waiting[next]?.position ?? this.#nextOffset }
  }
}
