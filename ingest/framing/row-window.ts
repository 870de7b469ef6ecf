import type { PartPlan } from './part-plan.ts'
import type { PartRow } from './part-rows.ts'

/** Readings of different channels that lie within this share of a period are one row. */
const SAME_ROW_PERIODS = 0.75
/** Kept behind the reader, for judging the rate. */
export const ROWS_BEHIND = 16

/**
 * A moving window on a part's rows, with every channel in every row. Readings that were logged a little apart are
 * joined, and a slower channel's reading is held until its next is due.
 */
export class RowWindow {
  times = new Float64Array(2)
  positions = new Uint32Array(this.times.length)
  layouts = new Uint32Array(this.times.length)
  /** Row after row, `width` values each. */
  values: Float32Array<ArrayBuffer>
  readonly width: number
  length = 0
  readonly #rows: Iterator<PartRow>
  readonly #sameRowMicros: number
  readonly #slower: PartPlan['channels']
  readonly #readMicros: Float64Array
  readonly #readValues: Float32Array
  #next: PartRow | undefined

  constructor(plan: PartPlan, bufferBytes: number) {
    this.width = plan.rows.channels.length
    this.values = new Float32Array(this.times.length * this.width)
    this.#rows = plan.rows.rows(bufferBytes)
    this.#sameRowMicros = SAME_ROW_PERIODS * plan.periodMicros
    this.#slower = plan.channels.filter((channel) => channel.holdMicros > 0)
    this.#readMicros = new Float64Array(this.width).fill(-Infinity)
    this.#readValues = new Float32Array(this.width)
    this.#next = this.#rows.next().value as PartRow | undefined
  }

  /** Reads on until row `index` is here. False if the part ends before it. */
  reach(index: number): boolean {
    while (this.length <= index && this.#next) this.#append(this.#next)
    return index < this.length
  }

  /** Forgets rows well before `index`, and returns where that row is now. */
  advanceTo(index: number): number {
    const dropped = index - ROWS_BEHIND
    if (dropped < ROWS_BEHIND) return index
    for (const column of [this.times, this.positions, this.layouts]) column.copyWithin(0, dropped, this.length)
    this.values.copyWithin(0, dropped * this.width, this.length * this.width)
    this.length -= dropped
    return ROWS_BEHIND
  }

  #append(first: PartRow): void {
    if (this.length === this.times.length) this.#grow()
    const { values, width } = this
    const { timeMicros, position, layout } = first.stored
    const at = this.length * width
    this.times[this.length] = timeMicros
    this.positions[this.length] = position
    this.layouts[this.length++] = layout
    if (first.count < width) values.fill(NaN, at, at + width)
    let row: PartRow | undefined = first
    do {
      for (let index = 0; index < row.count; index++) {
        const channel = row.channels[index]
        values[at + channel] = this.#readValues[channel] = row.values[index]
        this.#readMicros[channel] = row.stored.timeMicros
      }
      row = this.#rows.next().value as PartRow | undefined
    } while (row && this.#joins(row, timeMicros, at))
    this.#next = row
    for (const { index, holdMicros } of this.#slower) {
      if (timeMicros - this.#readMicros[index] < holdMicros) values[at + index] = this.#readValues[index]
    }
  }

  #joins(row: PartRow, timeMicros: number, at: number): boolean {
    if (row.stored.timeMicros - timeMicros >= this.#sameRowMicros) return false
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
    this.layouts = new Uint32Array(doubled(this.layouts))
    this.values = new Float32Array(doubled(this.values))
  }
}
