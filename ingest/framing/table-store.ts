// Gathers the rows of any number of tables by part.
import { InputError } from '../../schemas/errors.ts'
import { formatInstant } from '../../schemas/time.ts'
import { FILE_LIMITS, overLimit } from '../limits.ts'
import type { ChannelColumn, ChannelName } from '../rows/channels.ts'
import type { Truth } from '../rows/row-labels.ts'
import type { Reading, RowReader } from '../rows/row-reader.ts'
import { requireDecoded } from '../tables/header.ts'
import { detached, isBadRow, misreadTable, placeOf, quoted, type Row, type Table, textOf } from '../tables/table.ts'
import { type PartPlan, planPart } from './part-plan.ts'
import { type Layout, PartRows } from './part-rows.ts'
import { Rejections } from './rejections.ts'
import { type RowHead, Series } from './row-store.ts'
import { ScratchFile } from './scratch-file.ts'

/** A file that begins with this many bad rows and no good one is being read the wrong way. */
const HOPELESS_ROWS = 10_000

export class TableStore {
  readonly #scratch = new ScratchFile()
  readonly rejections = new Rejections(this.#scratch)
  readonly #memoryBytes: number
  readonly #trains = new Map<string, Map<string, PartRows>>()
  readonly #parts: PartRows[] = []
  readonly #layouts: Layout[] = []
  readonly #channelSets = new Map<string, readonly ChannelName[]>()
  /** Number 0 is unlabelled. */
  readonly #truths: (Truth | undefined)[] = [undefined]
  readonly #truthNumbers = new Map<string, number>()
  #heldBytes = 0

  constructor(memoryBytes: number) {
    this.#memoryBytes = memoryBytes
  }

  /** Returns how many rows were taken. A table whose rows are all bad is an error. */
  async add(table: Table, reader: RowReader, onRead: (bytes: number) => void): Promise<number> {
    const layouts = new Map<readonly ChannelColumn[], number>()
    const head: RowHead = { timeMicros: 0, position: 0, layout: 0, truth: 0, count: 0 }
    let [taken, bad, firstProblem] = [0, 0, '']
    let part: PartRows | undefined
    const take = (row: Row, reading: Reading): void => {
      const { channels, values } = reading
      if (part?.part !== reading.part || part.train !== reading.train) part = this.#partOf(reading, table, row)
      let layout = layouts.get(channels)
      if (layout === undefined) layouts.set(channels, (layout = this.#newLayout(table.path, channels)))
      const slots = part.slotsOf(layout)
      for (let index = 0; index < slots.length; index++) {
        part.written[slots[index].channel] ||= textOf(row.cells[channels[index].column]).trim() !== ''
      }
      head.timeMicros = reading.timeMicros
      head.position = row.position
      head.layout = layout
      head.truth = reading.truth ? this.#numberOf(reading.truth, table.path) : 0
      head.count = channels.length
      this.#heldBytes += part.series.add(head, values)
      if (this.#heldBytes > this.#memoryBytes) this.#writeOut()
      taken++
    }
    for await (const rows of table.batches(onRead)) {
      for (const row of rows) {
        try {
          const reading = reader.read(row)
          if (reading) take(row, reading)
        } catch (error) {
          if (error instanceof InputError && error.code === 'misread-table') {
            throw misreadTable(`${placeOf(table, row.position)}: ${error.message}`)
          }
          if (!isBadRow(error)) throw error
          if (bad++ === 0) firstProblem = `${placeOf(table, row.position)}: ${error.message}`
          const text = row.cells.map(textOf).join(table.text?.separator ?? ',')
          this.rejections.add(table.path, row.position, error.code, error.message, text)
        }
      }
      if (taken === 0 && bad >= HOPELESS_ROWS) break
    }
    if (taken === 0 && bad > 0) throw new InputError('no-usable-rows', `No row could be read. ${firstProblem}`)
    return taken
  }

  /** Call once, after the last table. Sorted by name, so that the order of rows in the files does not matter. */
  *plans(receivedMicros: number): Generator<PartPlan & { readonly repeatedRows: number }> {
    if (this.#heldBytes > this.#memoryBytes / 4) this.#writeOut()
    const nameOf = (rows: PartRows): string => `${rows.train}\n${rows.part}`
    for (const rows of this.#parts.toSorted((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1))) {
      let repeatedRows = 0
      const plan = planPart(rows, this.#truths, receivedMicros, (row, conflicting) => {
        if (!conflicting) {
          repeatedRows++
          return
        }
        const time = formatInstant(row.timeMicros)
        const reason =
          `Another row gives ${quoted(conflicting.name)} of ${quoted(rows.part)} a different value at ${time}. If the ` +
          'rows are of different parts, name the part; if times are too coarse, give "time.rateHz" in a mapping; if ' +
          'the clocks went back, export in UTC.'
        const values = Array.from({ length: row.count }, (_, index) => Number(row.value(index).toPrecision(7)))
        this.rejections.add(
          rows.sourceOf(row.layout),
          row.position,
          'conflicting-row',
          reason,
          [time, ...values].join(),
        )
      })
      yield { ...plan, repeatedRows }
    }
  }

  get partCount(): number {
    return this.#parts.length
  }

  close(): void {
    this.#scratch.close()
  }

  #writeOut(): void {
    for (const { series } of this.#parts) series.writeOut()
    this.#heldBytes = 0
  }

  #partOf({ train, part }: Reading, table: Table, row: Row): PartRows {
    const known = this.#trains.get(train)?.get(part)
    if (known) return known
    const place = placeOf(table, row.position)
    requireDecoded(train + part, place)
    if (this.#parts.length === FILE_LIMITS.parts) {
      throw overLimit(
        place,
        `there are more parts than the limit of ${FILE_LIMITS.parts}`,
        'Check which columns name them',
      )
    }
    const rows = new PartRows(detached(train), detached(part), new Series(this.#scratch), this.#layouts)
    this.#trains.set(rows.train, (this.#trains.get(train) ?? new Map<string, PartRows>()).set(rows.part, rows))
    this.#parts.push(rows)
    return rows
  }

  #newLayout(source: string, columns: readonly ChannelColumn[]): number {
    const names = columns.map(({ name, unit }) => ({ name, unit }))
    const key = JSON.stringify(names)
    const channels = this.#channelSets.get(key) ?? names
    this.#channelSets.set(key, channels)
    return this.#layouts.push({ source, channels }) - 1
  }

  #numberOf(truth: Truth, path: string): number {
    const key = JSON.stringify(truth)
    const known = this.#truthNumbers.get(key)
    if (known !== undefined) return known
    if (this.#truths.length > FILE_LIMITS.distinctLabels) {
      throw overLimit(
        path,
        `there are over ${FILE_LIMITS.distinctLabels} different labels`,
        'Check "labels" in the mapping',
      )
    }
    this.#truthNumbers.set(key, this.#truths.length)
    return this.#truths.push(JSON.parse(key) as Truth) - 1
  }
}
