// One part's rows from all files, as readings of one set of channels.
import { InputError } from '../../schemas/errors.ts'
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import { conversionBetween } from '../../schemas/units.ts'
import { type ChannelName, tooManyChannels } from '../rows/channels.ts'
import { MARKED_MISSING } from '../rows/reading.ts'
import { quoted } from '../tables/table.ts'
import { type Cursor, type Records, recordsOf, type Run } from './runs.ts'

/** A stored row: its places in its legend's two lists, as 4 bytes each, then its values as 32-bit floats. */
export const [LAYOUT_AT, TRUTH_AT, VALUES_AT] = [0, 4, 8]

/** What a stored row's values are. */
export interface Layout {
  readonly source: string
  /** The same array wherever files have the same channels. */
  channels: readonly ChannelName[]
  /** Indices of the channels whose cells have all been empty for this part. */
  blank: readonly number[]
}

export interface Legend {
  readonly layouts: Layout[]
  /** Labels as JSON. The first, which is empty, stands for none. */
  readonly truths: string[]
}

/** Plain data, so it can be sent to another thread. */
export interface StoredPart {
  readonly train: string
  readonly part: string
  readonly runs: readonly Run<Legend>[]
}

/** Where a stored value goes among the part's channels, and how it reaches that channel's unit. */
interface Slot {
  readonly channel: number
  readonly scale: number
  readonly offset: number
}

export class PartChannels {
  readonly all: ChannelName[] = []
  /** Channels whose cells have held anything. */
  readonly written: boolean[] = []
  readonly slots = new Map<readonly ChannelName[], Slot[]>()
  readonly #part: string

  /** Throws if there are too many, or if one comes in units that do not convert. */
  constructor(part: string, layouts: Iterable<Layout>) {
    this.#part = part
    for (const layout of layouts) {
      const { channels, blank } = layout
      let slots = this.slots.get(channels)
      if (!slots) this.slots.set(channels, (slots = channels.map((channel) => this.#slotOf(channel, layout))))
      for (const [index, { channel }] of slots.entries()) this.written[channel] ||= !blank.includes(index)
    }
  }

  static of({ part, runs }: StoredPart): PartChannels {
    const legends = new Set(runs.map(({ tag }) => tag))
    return new PartChannels(
      part,
      legends.values().flatMap(({ layouts }) => layouts),
    )
  }

  /** Takes on a channel that is new to the part. */
  #slotOf(named: ChannelName, { source, channels: beside }: Layout): Slot {
    const { name, unit } = named
    const { all } = this
    let channel = all.length
    // The columns of the first file are all different.
    if (this.slots.size > 0) {
      // Files may differ in the case of a header, but two columns of one file are two channels.
      const isRespelt = (other: string): boolean =>
        other.toLowerCase() === name.toLowerCase() && !beside.some((each) => each.name === other)
      channel = all.findIndex((each) => each.name === name)
      if (channel < 0) channel = all.findIndex((each) => isRespelt(each.name))
    }
    if (!all[channel]) {
      if (all.length === FRAME_LIMITS.channels) throw tooManyChannels(`${source}, part ${quoted(this.#part)}`)
      this.written.push(false)
      return { channel: all.push(named) - 1, scale: 1, offset: 0 }
    }
    const conversion = conversionBetween(unit, all[channel].unit)
    if (conversion) return { channel, scale: conversion.scale, offset: conversion.offset }
    throw new InputError(
      'conflicting-unit',
      `${source}: ${quoted(name)} of ${quoted(this.#part)} is in ${quoted(unit)} here and in ` +
        `${quoted(all[channel].unit)} elsewhere. Give it one unit.`,
    )
  }
}

/** Told of a row at a time already seen: with the same values, or with others on the channel named. */
export type OnRepeat = (row: PartRows, conflicting: ChannelName | undefined) => void

/** A cursor on rows in time order. */
export interface Rows {
  readonly timeMicros: number
  readonly position: number
  readonly source: string
  /** The first `count` of `channels` and `values` are the row's readings. */
  readonly count: number
  readonly channels: Int32Array
  readonly values: Float32Array
  /** False at the end. */
  next(): boolean
}

/** Holds one row after another, in time order. Of two readings of a channel at one time, the first stands. */
export class PartRows implements Rows {
  timeMicros = NaN
  position = 0
  source = ''
  truth = ''
  /** Missing and repeated readings are left out. */
  count = 0
  readonly channels: Int32Array
  readonly values: Float32Array
  /** The first `markedCount` of these are the channels that the row says are missing. */
  readonly marked: Int32Array
  markedCount = 0
  readonly #known: PartChannels
  readonly #records: Records<Legend>
  readonly #onRepeat: OnRepeat | undefined
  /** Kept only for rows that share their time with the next. */
  readonly #seenMicros: Float64Array
  readonly #seenValues: Float32Array
  #record: Cursor<Legend> | undefined
  #layout: Layout | undefined
  #slots: readonly Slot[] = []

  constructor({ runs }: StoredPart, known: PartChannels, bufferBytes: number, onRepeat?: OnRepeat) {
    const width = known.all.length
    this.channels = new Int32Array(width)
    this.values = new Float32Array(width)
    this.marked = new Int32Array(width)
    this.#known = known
    this.#records = recordsOf(runs, bufferBytes)
    this.#onRepeat = onRepeat
    this.#seenMicros = new Float64Array(width).fill(NaN)
    this.#seenValues = new Float32Array(width)
  }

  next(): boolean {
    for (let record = this.#records.next(); record; record = this.#records.next()) {
      const isSameTime = record.timeMicros === this.timeMicros
      if (isSameTime) this.#remember()
      this.#load(record)
      if (!isSameTime || this.#dropRepeats()) return true
    }
    return false
  }

  /** As its file gave them. */
  storedValues(): Float32Array {
    const { floats, at, size } = this.#record!
    return floats.subarray((at + VALUES_AT) / 4, (at + size) / 4)
  }

  #load(record: Cursor<Legend>): void {
    const { view, floats, at, tag } = record
    const layout = tag.layouts[view.getInt32(at + LAYOUT_AT, true)]
    if (layout !== this.#layout) {
      this.#layout = layout
      this.#slots = this.#known.slots.get(layout.channels)!
      this.source = layout.source
    }
    this.#record = record
    this.timeMicros = record.timeMicros
    this.position = record.position
    this.truth = tag.truths[view.getInt32(at + TRUTH_AT, true)]
    const { channels, values } = this
    const slots = this.#slots
    const first = (at + VALUES_AT) >> 2
    let count = 0
    this.markedCount = 0
    for (let index = 0; index < slots.length; index++) {
      const value = floats[first + index]
      const { channel, scale, offset } = slots[index]
      if (value !== MARKED_MISSING && !Number.isNaN(value)) {
        channels[count] = channel
        values[count++] = value * scale + offset
      }
      // A long table's row is about its one channel, so there an empty value says that it is missing.
      else if (value === MARKED_MISSING || slots.length === 1) this.marked[this.markedCount++] = channel
    }
    this.count = count
  }

  #remember(): void {
    for (let index = 0; index < this.count; index++) {
      this.#seenMicros[this.channels[index]] = this.timeMicros
      this.#seenValues[this.channels[index]] = this.values[index]
    }
  }

  /** Leaves out the readings that an earlier row gave. False if the whole row repeats or contradicts one. */
  #dropRepeats(): boolean {
    const { channels, values, count: given } = this
    let count = 0
    let conflicting: ChannelName | undefined
    for (let index = 0; index < given; index++) {
      const channel = channels[index]
      if (this.#seenMicros[channel] !== this.timeMicros) {
        channels[count] = channel
        values[count++] = values[index]
      } else if (this.#seenValues[channel] !== values[index]) conflicting ??= this.#known.all[channel]
    }
    const isRepeat = conflicting !== undefined || (given > 0 && count === 0)
    this.count = isRepeat ? 0 : count
    if (isRepeat) this.#onRepeat?.(this, conflicting)
    return !isRepeat
  }
}
