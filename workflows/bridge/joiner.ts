// Puts readings in order of event time, and joins those of one part and moment: a part's channels travel together.
import type { HoldRule } from '../../ingest/framing/held-values.ts'
import { EVERY_PART } from '../../ingest/rows/reading.ts'
import { quoted } from '../../ingest/tables/table.ts'
import { type Channel, type Frame, sampleCountOf } from '../../schemas/frame.ts'
import { formatInstant, MAX_AHEAD_MICROS } from '../../schemas/time.ts'
import { FittedChannels } from './fitted-channels.ts'
import type { Message, Rejection } from './frame-reader.ts'
import { Holder } from './holder.ts'

type Carrier = Pick<Message, 'frames' | 'rejections'>

/** What one channel of a reading added. */
export type Outcome = 'new' | 'repeat' | Rejection

export interface Joined<Item> {
  /** In order for each train. */
  readonly frames: Frame[]
  /** The waiting messages that went too. */
  readonly taken: ReadonlySet<Item>
  /** Each message that went is counted once. */
  readonly counts: { processed: number; duplicate: number; rejected: number; ignored: number }
  readonly rejections: (readonly [Item, Rejection])[]
}

interface Reading<Item> {
  readonly frame: Frame
  readonly item: Item
}

interface Slot<Item> {
  readonly readings: Reading<Item>[]
  durationMicros: number
  sampleCount: number
}

const hasValue = ({ samples }: Channel): boolean => samples.some((sample) => !Number.isNaN(sample))

export class Joiner {
  readonly #fitted: FittedChannels
  readonly #holder: Holder | undefined
  /** The newest reading of each channel, while restoring. */
  readonly #restored = new Map<string, Frame>()

  /** Channels keep the order of `names`. With a rule, the readings are a log of changes. */
  constructor(names: readonly string[], holdRule?: HoldRule) {
    this.#fitted = new FittedChannels(names)
    this.#holder = holdRule && new Holder(holdRule, this.#fitted)
  }

  join<Item extends Carrier>(due: readonly Item[], waiting: readonly Item[], nowMicros: number): Joined<Item> {
    const taken = takenAlong(due, waiting, nowMicros)
    const items = [...due, ...taken]
    const readings = this.#sharedOut(items)
    const rejections = items.flatMap((item) => item.rejections.map((each) => [item, each] as const))
    const outcomes = new Map<Item, 'new' | 'repeat'>()
    const rejected = new Set(rejections.map(([item]) => item))
    const onOutcome = (item: Item, outcome: Outcome): void => {
      if (typeof outcome === 'string') outcomes.set(item, outcomes.get(item) === 'new' ? 'new' : outcome)
      else if (!rejected.has(item)) {
        rejected.add(item)
        rejections.push([item, outcome])
      }
    }
    const frames: Frame[] = []
    if (this.#holder) {
      for (const { frame, item } of readings) {
        this.#fit(frame, item)
        this.#holder.add(frame, nowMicros, frames, (outcome) => onOutcome(item, outcome))
      }
      this.#holder.flush(frames)
      frames.sort(byStartAndPart)
    } else for (const slot of slotsOf(readings)) frames.push(...this.#frameOf(slot, onOutcome))

    const counts = { processed: 0, duplicate: 0, rejected: 0, ignored: 0 }
    for (const item of items) {
      const outcome = outcomes.get(item)
      const hasReading = item.frames.some(({ channels }) => channels.some(hasValue))
      if (rejected.has(item) && !(outcome === 'new' && hasReading)) counts.rejected++
      else counts[outcome === 'new' ? 'processed' : outcome === 'repeat' ? 'duplicate' : 'ignored']++
    }
    return { frames, taken, counts, rejections }
  }

  /** Takes a message that was sent before a restart, in any order, for the values that it left held. */
  restore(message: Carrier, nowMicros: number): void {
    for (const frame of message.frames.filter(({ start }) => start <= nowMicros + MAX_AHEAD_MICROS)) {
      if (frame.part !== EVERY_PART) this.#fit(frame, message)
      for (const channel of frame.channels) {
        const key = `${frame.train}\n${frame.part}\n${channel.name}`
        if (frame.start > (this.#restored.get(key)?.start ?? -Infinity))
          this.#restored.set(key, { ...frame, channels: [channel] })
      }
    }
  }

  endRestore(): void {
    const readings = this.#sharedOut([{ frames: [...this.#restored.values()], rejections: [] }])
    this.#restored.clear()
    for (const { frame, item } of readings) this.#fit(frame, item)
    this.#holder?.restore(readings.map(({ frame }) => frame))
  }

  /** In order. A signal that names no part goes to each part of its train that has been seen. */
  #sharedOut<Item extends Carrier>(items: readonly Item[]): Reading<Item>[] {
    const all = readingsOf(items)
    const own = all.filter(({ frame }) => frame.part !== EVERY_PART)
    const shared = all.filter(({ frame }) => frame.part === EVERY_PART)
    if (shared.length > 0) for (const { frame, item } of own) this.#fit(frame, item)
    const copies = shared.flatMap(({ frame, item }) =>
      this.#fitted.partsOf(frame.train).map((part) => ({ frame: { ...frame, part }, item })),
    )
    return own.concat(copies).sort((a, b) => byStartAndPart(a.frame, b.frame))
  }

  /** A channel is fitted once it has had a value, or a cell that could not be read. */
  #fit({ train, part, channels }: Frame, { rejections }: Carrier): void {
    for (const channel of channels) {
      const isUnreadable = rejections.some(({ cell }) => cell?.channel === channel.name && cell.part === part)
      if (isUnreadable || hasValue(channel)) this.#fitted.add(train, part, channel)
    }
  }

  #frameOf<Item extends Carrier>(slot: Slot<Item>, onOutcome: (item: Item, outcome: Outcome) => void): Frame[] {
    const { train, part, start } = slot.readings[0].frame
    const given = new Map<string, Channel>()
    for (const { frame, item } of slot.readings) {
      this.#fit(frame, item)
      if (!frame.channels.some(hasValue)) onOutcome(item, 'new')
      for (const channel of frame.channels.filter(hasValue)) {
        const first = given.get(channel.name)
        if (!first) given.set(channel.name, channel)
        onOutcome(
          item,
          !first ? 'new' : areEqual(first.samples, channel.samples) ? 'repeat' : conflictOf(frame, channel),
        )
      }
    }
    const channels = Array.from(this.#fitted.unitsOf(train, part), ([name, unit]) => {
      return given.get(name) ?? { name, unit, samples: new Float32Array(slot.sampleCount).fill(Number.NaN) }
    })
    // More names than a frame can hold push each other out of the list. Admission then rejects the frame.
    const all = [...new Set([...channels, ...given.values()])]
    return all.length > 0 ? [{ train, part, start, durationMicros: slot.durationMicros, channels: all }] : []
  }
}

function areEqual(a: Float32Array, b: Float32Array): boolean {
  return a.length === b.length && a.every((value, index) => value === b[index] || Object.is(value, b[index]))
}

function conflictOf({ part, start }: Frame, { name }: Channel): Rejection {
  const reason =
    `Another record gives ${quoted(name)} of ${quoted(part)} a different value at ${formatInstant(start)}. If the ` +
    'records are of different parts, name the part; if they come more often, correct "time.period" or "time.rateHz".'
  return { code: 'conflicting-row', reason }
}

function readingsOf<Item extends Carrier>(items: readonly Item[]): Reading<Item>[] {
  return items.flatMap((item) => item.frames.map((frame) => ({ frame, item })))
}

/** A due reading takes along whatever of its train is no later, so that nothing is left to come out behind it. */
function takenAlong<Item extends Carrier>(
  due: readonly Item[],
  waiting: readonly Item[],
  nowMicros: number,
): Set<Item> {
  const limits = new Map<string, number>()
  for (const { frames } of due) {
    for (const { train, start } of frames) {
      // A reading from the future is about to be rejected, and must take no other along.
      if (start <= nowMicros && start > (limits.get(train) ?? -Infinity)) limits.set(train, start)
    }
  }
  const limitOf = (train: string): number => limits.get(train) ?? -Infinity
  const isNear = ({ train, start, durationMicros }: Frame): boolean => start <= limitOf(train) + durationMicros
  const near = new Set(waiting.filter(({ frames }) => frames.some(isNear)))
  const taken = new Set<Item>()
  if (near.size === 0) return taken
  for (const { readings } of slotsOf(readingsOf([...due, ...near]).sort((a, b) => byStartAndPart(a.frame, b.frame)))) {
    const { train, start } = readings[0].frame
    if (start > limitOf(train) && readings.every(({ item }) => near.has(item))) continue
    for (const { item } of readings) if (near.has(item)) taken.add(item)
  }
  return taken
}

/** So that the order does not depend on which partition a reading came by. */
function byStartAndPart(a: Frame, b: Frame): number {
  return a.start - b.start || (a.part < b.part ? -1 : Number(a.part > b.part))
}

function slotsOf<Item>(inOrder: readonly Reading<Item>[]): Slot<Item>[] {
  const slots: Slot<Item>[] = []
  const newest = new Map<string, Slot<Item>>()
  for (const reading of inOrder) {
    const { frame } = reading
    const key = `${frame.train}\n${frame.part}`
    const sampleCount = Math.max(1, sampleCountOf(frame))
    let slot = newest.get(key)
    if (!slot || !belongs(frame, sampleCount, slot)) {
      slot = { readings: [], durationMicros: 0, sampleCount: 0 }
      slots.push(slot)
      newest.set(key, slot)
    }
    slot.readings.push(reading)
    slot.durationMicros = Math.max(slot.durationMicros, frame.durationMicros)
    slot.sampleCount = Math.max(slot.sampleCount, sampleCount)
  }
  return slots
}

/** It starts within half a sample, and joining would stretch no list. One sample is a reading for the whole frame. */
function belongs({ start, durationMicros }: Frame, sampleCount: number, slot: Slot<unknown>): boolean {
  const isAsLong = sampleCount === 1 || slot.sampleCount === 1 || durationMicros === slot.durationMicros
  return isAsLong && start - slot.readings[0].frame.start < slot.durationMicros / slot.sampleCount / 2
}
