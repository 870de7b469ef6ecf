import { HeldRows } from './held-rows.ts'
import type { PartPlan } from './part-plan.ts'
import { PartChannels, PartRows, type Rows, type StoredPart } from './part-rows.ts'

/** Readings of different channels that lie within this share of a period are one row. */
const SAME_ROW_PERIODS = 0.75
/** Kept behind the reader, for judging the rate. */
export const ROWS_BEHIND = 16

/**
 * A moving window on a part's rows, with every channel in every row. Readings that were logged a little apart are
 * joined, and a slower channel's reading is held until its next is due.
 */
export class RowWindow {
  times = new Float64Array(8)
  positions = new Uint32Array(this.times.length)
  readonly sources: string[] = []
  /** Row after row, `width` values each. */
  values: Float32Array<ArrayBuffer>
  readonly width: number
  length = 0
  readonly #rows: Rows
  readonly #sameRowMicros: number
  readonly #slower: PartPlan['channels']
  readonly #readMicros: Float64Array
  readonly #readValues: Float32Array
  #hasMore: boolean

  constructor(stored: StoredPart, plan: PartPlan, bufferBytes: number) {
    const known = PartChannels.of(stored)
    this.width = known.all.length
    this.values = new Float32Array(this.times.length * this.width)
    const rows = new PartRows(stored, known, bufferBytes)
    this.#rows = plan.holdRule ? new HeldRows(rows, known.all, plan.holdRule) : rows
    this.#sameRowMicros = SAME_ROW_PERIODS * plan.periodMicros
    this.#slower = plan.channels.filter((channel) => channel.holdMicros > 0)
    this.#readMicros = new Float64Array(this.width).fill(-Infinity)
    this.#readValues = new Float32Array(this.width)
    this.#hasMore = this.#rows.next()
  }

  /** Reads on until row `index` is here. False if the part ends before it. */
  reach(index: number): boolean {
    while (this.length <= index && this.#hasMore) this.#append()
    return index < this.length
  }

  /** Forgets rows well before `index`, and returns where that row is now. */
  advanceTo(index: number): number {
    const dropped = index - ROWS_BEHIND
    if (dropped < 2 * ROWS_BEHIND) return index
    this.times.copyWithin(0, dropped, this.length)
    this.positions.copyWithin(0, dropped, this.length)
    for (let row = dropped; row < this.length; row++) this.sources[row - dropped] = this.sources[row]
    this.values.copyWithin(0, dropped * this.width, this.length * this.width)
    this.length -= dropped
    return ROWS_BEHIND
  }

  #append(): void {
    if (this.length === this.times.length) this.#grow()
    const { values, width } = this
    const row = this.#rows
    const { timeMicros, channels, values: readings } = row
    const slower = this.#slower
    const at = this.length * width
    this.times[this.length] = timeMicros
    this.positions[this.length] = row.position
    this.sources[this.length++] = row.source
    if (row.count < width) for (let index = 0; index < width; index++) values[at + index] = NaN
    do {
      const { count } = row
      for (let index = 0; index < count; index++) values[at + channels[index]] = readings[index]
      if (slower.length > 0) this.#remember()
      this.#hasMore = row.next()
    } while (this.#hasMore && this.#joins(timeMicros, at))
    for (let place = 0; place < slower.length; place++) {
      const { index, holdMicros } = slower[place]
      if (timeMicros - this.#readMicros[index] < holdMicros) values[at + index] = this.#readValues[index]
    }
  }

  #remember(): void {
    const { timeMicros, count, channels, values } = this.#rows
    for (let index = 0; index < count; index++) {
      this.#readValues[channels[index]] = values[index]
      this.#readMicros[channels[index]] = timeMicros
    }
  }

  #joins(timeMicros: number, at: number): boolean {
    const row = this.#rows
    if (row.timeMicros - timeMicros >= this.#sameRowMicros) return false
    for (let index = 0; index < row.count; index++)
      if (!Number.isNaN(this.values[at + row.channels[index]])) return false
    return true
  }

  #grow(): void {
    const doubled = ({ buffer }: { buffer: ArrayBuffer }): ArrayBuffer => {
      const bytes = new Uint8Array(2 * buffer.byteLength)
      bytes.set(new Uint8Array(buffer))
      return bytes.buffer
    }
    this.times = new Float64Array(doubled(this.times))
    this.positions = new Uint32Array(doubled(this.positions))
    this.values = new Float32Array(doubled(this.values))
  }
}
