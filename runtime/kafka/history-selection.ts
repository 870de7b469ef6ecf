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
type Saved = [train: string, count: number][] | 'all'

export class HistorySelection implements Selection {
  readonly #history: History
  readonly #endOffset: number
  readonly #trains: ReadonlySet<string> | null
  readonly #schedule: EventSchedule
  #applied: Map<string, number> | 'all'

  /** The partition's history ends at `endOffset`. */
  constructor(history: History, endOffset: number, saved: Buffer | undefined) {
    const stored = saved ? (JSON.parse(saved.toString()) as Saved) : []
    const applied = stored === 'all' ? stored : new Map(stored)
    // Earlier events stay, because the bundle's baseline is wrong for a part that was replaced before the range.
    const inOrder = history.events
      .filter(({ event }) => event.effective < (history.toMicros ?? Infinity))
      .sort((a, b) => a.event.effective - b.event.effective)
    const byTrain = [...Map.groupBy(inOrder, ({ event }) => event.train)]
    this.#schedule = new EventSchedule(
      applied === 'all' ? [] : byTrain.flatMap(([train, events]) => events.slice(applied.get(train) ?? 0)),
    )
    this.#history = history
    this.#endOffset = endOffset
    this.#trains = history.trains && new Set(history.trains)
    this.#applied = applied
  }

  select(inputs: readonly Input[], nextOffset: number): readonly Input[] {
    const chosen = inputs.flatMap((input) => this.#choose(input) ?? [])
    const applied = this.#applied
    if (applied === 'all') return chosen
    const firstLive = chosen.findIndex(({ kind, origin }) => kind === 'event' || origin.position >= this.#endOffset)
    const past = this.#schedule.merge(firstLive < 0 ? chosen : chosen.slice(0, firstLive))
    if (firstLive >= 0 || nextOffset >= this.#endOffset) {
      this.#applied = 'all'
      return [...past, ...this.#schedule.takeRest(), ...(firstLive < 0 ? [] : chosen.slice(firstLive))]
    }
    for (const input of past) {
      if (input.kind === 'event') applied.set(input.event.train, (applied.get(input.event.train) ?? 0) + 1)
    }
    return past
  }

  save(): Buffer {
    const saved: Saved = this.#applied === 'all' ? 'all' : [...this.#applied]
    return Buffer.from(JSON.stringify(saved))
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
