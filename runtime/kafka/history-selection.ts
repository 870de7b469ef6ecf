// What a replay gives its task: the chosen trains' frames, cut to a range of event time, with the events among them.
import type { LogRecord } from '../../kafka/log-record.ts'
import { type Frame, sampleCountOf, sliceFrame } from '../../schemas/frame.ts'
import type { Input } from '../../schemas/input.ts'
import { EventSchedule } from '../event-schedule.ts'
import type { Selection } from './topology-pipeline.ts'

export type EventInput = Extract<Input, { kind: 'event' }>

export interface HistoryRange {
  /** Null leaves that end open, or takes every train. */
  readonly fromMicros: number | null
  readonly toMicros: number | null
  readonly trains: readonly string[] | null
}

export interface History extends HistoryRange {
  /** All that lie before `eventsEndOffset`. Any that are read from there on apply as they do live. */
  readonly events: readonly EventInput[]
  readonly eventsEndOffset: number
}

/** How many of each train's events have been applied. The replay's plan holds the format's version. */
type Counts = [train: string, count: number][]
/** After the partition's history, all have been applied but those of the trains that are `leaving`. */
type Saved = Counts | 'all' | { readonly leaving: Counts }

/** Of the trains that have events, those whose last frame in the history is in another partition. */
export type FindLeaving = () => Promise<ReadonlySet<string>>

export class HistorySelection implements Selection {
  readonly #history: History
  readonly #endOffset: number
  readonly #trains: ReadonlySet<string> | null
  readonly #events: Map<string, EventInput[]>
  readonly #findLeaving: FindLeaving | undefined
  #leaving: ReadonlySet<string> | undefined
  #schedule: EventSchedule
  #hasEnded: boolean
  /** A train that is missing has had none of its events before the end, and all of them after. */
  #applied: Map<string, number>

  /** The partition's history ends at `endOffset`. */
  constructor(history: History, endOffset: number, saved: Buffer | undefined, findLeaving?: FindLeaving) {
    const stored = saved ? (JSON.parse(saved.toString()) as Saved) : []
    this.#hasEnded = !Array.isArray(stored)
    this.#applied = new Map(Array.isArray(stored) ? stored : stored === 'all' ? [] : stored.leaving)
    // Earlier events stay, because the bundle's baseline is wrong for a part that was replaced before the range.
    const inOrder = history.events
      .filter(({ event }) => event.effective < (history.toMicros ?? Infinity))
      .sort((a, b) => a.event.effective - b.event.effective)
    this.#events = Map.groupBy(inOrder, ({ event }) => event.train)
    this.#schedule = this.#newSchedule()
    this.#history = history
    this.#endOffset = endOffset
    this.#trains = history.trains && new Set(history.trains)
    this.#findLeaving = findLeaving
  }

  async prepare(trains: ReadonlySet<string>, nextOffset: number): Promise<void> {
    if (this.#hasEnded || nextOffset < this.#endOffset) return
    if (trains.values().some((train) => this.#waitingOf(train).length > 0))
      this.#leaving ??= await this.#findLeaving?.()
  }

  select(inputs: readonly Input[], nextOffset: number): readonly Input[] {
    const chosen = inputs.flatMap((input) => this.#choose(input) ?? [])
    if (this.#hasEnded)
      return this.#applied.size === 0 ? chosen : chosen.flatMap((input) => [...this.#takeBefore(input), input])
    const firstLive = chosen.findIndex(({ kind, origin }) => kind === 'event' || origin.position >= this.#endOffset)
    const past = this.#schedule.merge(firstLive < 0 ? chosen : chosen.slice(0, firstLive))
    for (const input of past)
      if (input.kind === 'event') this.#applied.set(input.event.train, this.#countOf(input.event.train) + 1)
    if (firstLive < 0 && nextOffset < this.#endOffset) return past
    // A train that goes on in another partition takes its remaining events there.
    const trains = [...this.#events.keys()].filter((train) => this.#waitingOf(train).length > 0)
    const rest = trains.flatMap((train) => (this.#leaving?.has(train) ? [] : this.#waitingOf(train)))
    this.#applied = new Map(
      trains.filter((train) => this.#leaving?.has(train)).map((train) => [train, this.#countOf(train)]),
    )
    this.#hasEnded = true
    return [...past, ...rest, ...(firstLive < 0 ? [] : chosen.slice(firstLive))]
  }

  save(): Buffer {
    const counts = [...this.#applied]
    const saved: Saved = !this.#hasEnded ? counts : counts.length === 0 ? 'all' : { leaving: counts }
    return Buffer.from(JSON.stringify(saved))
  }

  remove(train: string): number {
    const count = this.#countOf(train)
    this.adopt(train, this.#events.get(train)?.length ?? 0)
    return count
  }

  adopt(train: string, pastEventCount: number): void {
    if (!this.#events.has(train)) return
    this.#applied.set(train, pastEventCount)
    this.#schedule = this.#newSchedule()
  }

  #countOf(train: string): number {
    return this.#applied.get(train) ?? (this.#hasEnded ? (this.#events.get(train)?.length ?? 0) : 0)
  }

  #waitingOf(train: string): EventInput[] {
    return this.#events.get(train)?.slice(this.#countOf(train)) ?? []
  }

  #newSchedule(): EventSchedule {
    return new EventSchedule([...this.#events.keys()].flatMap((train) => this.#waitingOf(train)))
  }

  /** A train that arrives after the end of the history has the rest of its events before its first live frame. */
  #takeBefore(input: Input): EventInput[] {
    if (input.kind !== 'frame') return []
    const waiting = this.#waitingOf(input.frame.train)
    this.#applied.delete(input.frame.train)
    return waiting
  }

  #choose(input: Input): Input | undefined {
    if (input.kind === 'event') return input.origin.position >= this.#history.eventsEndOffset ? input : undefined
    const train = input.kind === 'frame' ? input.frame.train : (input.origin as LogRecord).key?.toString()
    // An unreadable record without a key could be any train's.
    if (train !== undefined && this.#trains?.has(train) === false) return undefined
    if (input.kind === 'unreadable') return input
    const frame = cutTo(this.#history, input.frame)
    return frame && (frame === input.frame ? input : { ...input, frame })
  }
}

/** Keeps the samples that lie in the range, so that how frames were cut changes nothing. */
function cutTo({ fromMicros, toMicros }: HistoryRange, frame: Frame): Frame | undefined {
  const [from, to] = [fromMicros ?? -Infinity, toMicros ?? Infinity]
  const { start, durationMicros } = frame
  const count = sampleCountOf(frame)
  // A misshapen frame is for admission to reject.
  if (count === 0 || durationMicros < count) return start >= from && start < to ? frame : undefined
  const indexAt = (micros: number): number =>
    Math.min(count, Math.max(0, Math.ceil(((micros - start) * count) / durationMicros)))
  const [first, end] = [indexAt(from), indexAt(to)]
  if (first >= end) return undefined
  return end - first === count ? frame : sliceFrame(frame, first, end)
}
