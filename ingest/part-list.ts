import type { InputError } from '../schemas/errors.ts'
import type { Frame } from '../schemas/frame.ts'
import type { PartPlan } from './framing/part-plan.ts'
import { listSharer } from './framing/shared-lists.ts'
import { FILE_LIMITS, overLimit } from './limits.ts'
import type { ChannelName } from './rows/channels.ts'
import { Span } from './span.ts'

export interface ChannelSummary extends ChannelName {
  /** Between readings, as a rule. */
  readonly periodMicros: number
}

export interface PartSummary {
  readonly train: string
  readonly part: string
  /** Like parts share one array. */
  readonly channels: readonly ChannelSummary[]
  /** When its data begins and ends. */
  readonly firstMicros: number
  readonly lastMicros: number
  /** Rows of tables that were dropped as exact repeats. */
  readonly repeatedRows: number
  /** When its frames start, if they come from logs and all start together. */
  readonly onlyStartMicros: number | undefined
}

export function followEachOther(parts: readonly PartSummary[]): boolean {
  return parts
    .toSorted((a, b) => a.firstMicros - b.firstMicros)
    .every((part, at, all) => at === 0 || part.firstMicros >= all[at - 1].lastMicros)
}

interface Entry {
  channels: readonly ChannelSummary[]
  readonly span: Span
  repeatedRows: number
  /** NaN once there are several. */
  onlyStartMicros: number | undefined
}

/** What the files hold, part by part. */
export class PartList {
  readonly #receivedMicros: number
  readonly #trains = new Map<string, Map<string, Entry>>()
  readonly #share = listSharer<ChannelSummary>()
  #count = 0

  constructor(receivedMicros: number) {
    this.#receivedMicros = receivedMicros
  }

  /** Takes a frame without looking at its samples, unless its part or one of its channels is new. */
  addKnown(frame: Frame): boolean {
    const entry = this.#trains.get(frame.train)?.get(frame.part)
    if (!entry || !hasAll(entry.channels, frame.channels)) return false
    include(entry, frame.start, frame.start + frame.durationMicros, frame.start)
    return true
  }

  addFrame(frame: Frame, source: string): void {
    if (this.addKnown(frame)) return
    const { train, part, start, durationMicros } = frame
    const entry = this.#entry(train, part, source)
    include(entry, start, start + durationMicros, start)
    const channels = frame.channels.map(({ name, unit, samples }) => ({
      name,
      unit,
      periodMicros: durationMicros / samples.length,
    }))
    this.#addChannels(entry, channels, source)
  }

  addSummary(summary: PartSummary, source: string): void {
    const entry = this.#entry(summary.train, summary.part, source)
    include(entry, summary.firstMicros, summary.lastMicros, summary.onlyStartMicros ?? NaN)
    entry.repeatedRows += summary.repeatedRows
    this.#addChannels(entry, summary.channels, source)
  }

  addPlan({ train, part }: Pick<Frame, 'train' | 'part'>, plan: PartPlan, source: string): void {
    const { channels, firstMicros, lastMicros, repeatedRows } = plan
    this.addSummary(
      { train, part, channels, firstMicros, lastMicros, repeatedRows, onlyStartMicros: undefined },
      source,
    )
    this.#entry(train, part, source).span.include(firstMicros, lastMicros + Math.ceil(plan.periodMicros))
  }

  summaries(): PartSummary[] {
    return [...this.#trains].flatMap(([train, parts]) =>
      [...parts].map(([part, { channels, span, repeatedRows, onlyStartMicros }]) => {
        const { firstMicros, lastMicros } = span.ends()
        const only = Number.isNaN(onlyStartMicros) ? undefined : onlyStartMicros
        return { train, part, channels, firstMicros, lastMicros, repeatedRows, onlyStartMicros: only }
      }),
    )
  }

  /** A channel stays as it was first seen. */
  #addChannels(entry: Entry, channels: readonly ChannelSummary[], source: string): void {
    const known = entry.channels
    if (hasAll(known, channels)) return
    const names = new Set(known.map(({ name }) => name))
    const added = channels.filter(({ name }) => !names.has(name) && names.add(name))
    if (names.size > FILE_LIMITS.columns) {
      throw overLimit(source, `a part has over ${FILE_LIMITS.columns} channel names`, 'Check how its frames are named')
    }
    // Only first lists are shared, or a part whose names keep changing would leave each of its lists behind.
    if (known.length > 0) entry.channels = [...known, ...added]
    else entry.channels = this.#share(added.length === channels.length ? channels : added)
  }

  #entry(train: string, part: string, source: string): Entry {
    let parts = this.#trains.get(train)
    if (!parts) this.#trains.set(train, (parts = new Map()))
    let entry = parts.get(part)
    if (entry) return entry
    if (++this.#count > FILE_LIMITS.parts) throw tooManyParts(source)
    entry = { channels: [], span: new Span(this.#receivedMicros), repeatedRows: 0, onlyStartMicros: undefined }
    parts.set(part, entry)
    return entry
  }
}

function include(entry: Entry, fromMicros: number, toMicros: number, startMicros: number): void {
  entry.span.include(fromMicros, toMicros)
  entry.onlyStartMicros = (entry.onlyStartMicros ?? startMicros) === startMicros ? startMicros : NaN
}

const namesOfList = new WeakMap<readonly ChannelName[], ReadonlySet<string>>()

function hasAll(known: readonly ChannelName[], channels: readonly ChannelName[]): boolean {
  let index = 0
  while (index < channels.length && index < known.length && channels[index].name === known[index].name) index++
  if (index === channels.length) return true
  if (known.length === 0) return false
  const names = namesOfList.get(known) ?? new Set(known.map(({ name }) => name))
  namesOfList.set(known, names)
  return channels.every(({ name }) => names.has(name))
}

export function tooManyParts(place: string): InputError {
  return overLimit(place, `there are more parts than the limit of ${FILE_LIMITS.parts}`, 'Check what names them')
}

/** Spellings of one train and part, which were probably meant as one. */
export function lookalikesIn(parts: readonly PartSummary[]): string[] | undefined {
  const names = parts.map(({ train, part }) => `${train} ${part}`)
  const byLetters = Map.groupBy(names, (name) => name.toLowerCase().replaceAll(/\s/g, ''))
  return byLetters.values().find((spellings) => spellings.length > 1)
}
