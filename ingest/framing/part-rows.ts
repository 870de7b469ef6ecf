// One part's rows from all files, as readings of one set of channels.
import { InputError } from '../../schemas/errors.ts'
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import { conversionBetween } from '../../schemas/units.ts'
import { type ChannelName, tooManyChannels } from '../rows/channels.ts'
import { quoted } from '../tables/table.ts'
import type { Series, StoredRow } from './row-store.ts'

/** What a stored row's values are. */
export interface Layout {
  readonly source: string
  /** The same array wherever files have the same channels. */
  readonly channels: readonly ChannelName[]
}

/** Where a stored value goes among the part's channels, and how it reaches that channel's unit. */
interface Slot {
  readonly channel: number
  readonly scale: number
  readonly offset: number
}

/** Reused from one row to the next. */
export interface PartRow {
  stored: StoredRow
  /** The first `count` of these are the row's readings. Missing and repeated ones are left out. */
  count: number
  readonly channels: Int32Array
  readonly values: Float32Array
}

/** Told of a row at a time already seen: with the same values, or with others on the channel named. */
export type OnRepeat = (row: StoredRow, conflicting: ChannelName | undefined) => void

export class PartRows {
  readonly train: string
  readonly part: string
  readonly series: Series
  readonly channels: ChannelName[] = []
  /** Channels whose cells have held anything, even a marker for a missing value. */
  readonly written: boolean[] = []
  readonly #layouts: readonly Layout[]
  readonly #slots = new Map<readonly ChannelName[], Slot[]>()

  constructor(train: string, part: string, series: Series, layouts: readonly Layout[]) {
    this.train = train
    this.part = part
    this.series = series
    this.#layouts = layouts
  }

  sourceOf(layout: number): string {
    return this.#layouts[layout].source
  }

  /** Takes on any channels that are new to the part. */
  slotsOf(layout: number): readonly Slot[] {
    const { channels } = this.#layouts[layout]
    let slots = this.#slots.get(channels)
    if (!slots) this.#slots.set(channels, (slots = channels.map((channel) => this.#slotOf(channel, layout))))
    return slots
  }

  #slotOf({ name, unit }: ChannelName, layout: number): Slot {
    const { source, channels: beside } = this.#layouts[layout]
    // Files may differ in the case of a header, but two columns of one file are two channels.
    const isRespelt = (other: string): boolean =>
      other.toLowerCase() === name.toLowerCase() && !beside.some((each) => each.name === other)
    let channel = this.channels.findIndex((each) => each.name === name)
    if (channel < 0) channel = this.channels.findIndex((each) => isRespelt(each.name))
    if (channel < 0) {
      if (this.channels.length === FRAME_LIMITS.channels) throw tooManyChannels(`${source}, part ${quoted(this.part)}`)
      channel = this.channels.push({ name, unit }) - 1
      this.written.push(false)
    }
    const conversion = conversionBetween(unit, this.channels[channel].unit)
    if (conversion) return { channel, ...conversion }
    throw new InputError(
      'conflicting-unit',
      `${source}: ${quoted(name)} of ${quoted(this.part)} is in ${quoted(unit)} here and in ` +
        `${quoted(this.channels[channel].unit)} elsewhere. Give it one unit.`,
    )
  }

  /** In time order. Of two readings of a channel at one time, the first stands. */
  *rows(bufferBytes: number, onRepeat?: OnRepeat): Generator<PartRow> {
    const taker = new RowTaker(this.channels, onRepeat)
    let layout = -1
    let slots: readonly Slot[] = []
    for (const stored of this.series.rows(bufferBytes)) {
      if (stored.layout !== layout) slots = this.slotsOf((layout = stored.layout))
      if (taker.take(stored, slots) === 'taken') yield taker
    }
  }
}

/** Holds the row that it last took. */
class RowTaker implements PartRow {
  stored!: StoredRow
  count = 0
  readonly channels: Int32Array
  readonly values: Float32Array
  readonly #names: readonly ChannelName[]
  readonly #onRepeat: OnRepeat | undefined
  readonly #seenMicros: Float64Array
  readonly #seenValues: Float32Array

  constructor(names: readonly ChannelName[], onRepeat: OnRepeat | undefined) {
    this.channels = new Int32Array(names.length)
    this.values = new Float32Array(names.length)
    this.#names = names
    this.#onRepeat = onRepeat
    this.#seenMicros = new Float64Array(names.length).fill(NaN)
    this.#seenValues = new Float32Array(names.length)
  }

  take(stored: StoredRow, slots: readonly Slot[]): 'taken' | 'repeat' {
    const { channels, values } = this
    const seenMicros = this.#seenMicros
    const seenValues = this.#seenValues
    const { timeMicros } = stored
    let count = 0
    let repeats = 0
    let conflicting: ChannelName | undefined
    for (let index = 0; index < stored.count; index++) {
      const { channel, scale, offset } = slots[index]
      const value = Math.fround(stored.value(index) * scale + offset)
      if (Number.isNaN(value)) continue
      if (seenMicros[channel] !== timeMicros) {
        channels[count] = channel
        values[count++] = value
      } else if (seenValues[channel] === value) repeats++
      else conflicting ??= this.#names[channel]
    }
    if (conflicting || (repeats > 0 && count === 0)) {
      this.#onRepeat?.(stored, conflicting)
      return 'repeat'
    }
    for (let index = 0; index < count; index++) {
      seenMicros[channels[index]] = timeMicros
      seenValues[channels[index]] = values[index]
    }
    this.stored = stored
    this.count = count
    return 'taken'
  }
}
