// Gathers the rows of any number of tables by part.
import { InputError } from '../../schemas/errors.ts'
import type { Range } from '../file-bytes.ts'
import { FILE_LIMITS, overLimit } from '../limits.ts'
import { tooManyParts } from '../part-list.ts'
import type { ChannelColumn, ChannelName } from '../rows/channels.ts'
import type { Truth } from '../rows/row-labels.ts'
import { MARKED_MISSING, type Problem, type Reading, type ReadingSink } from '../rows/reading.ts'
import type { RowReader } from '../rows/row-reader.ts'
import { requireDecoded } from '../tables/header.ts'
import { detached, misreadTable, placeOf, type Row, type Table, textOf } from '../tables/table.ts'
import { LAYOUT_AT, type Legend, PartChannels, type StoredPart, TRUTH_AT, VALUES_AT } from './part-rows.ts'
import type { Rejections } from './rejections.ts'
import { listSharer } from './shared-lists.ts'
import { Series, type Sorter } from './sorter.ts'

/** A file that begins with this many bad rows and no good one is being read the wrong way. */
const HOPELESS_ROWS = 10_000
const NONE_BLANK: readonly number[] = []

interface Part {
  readonly train: string
  readonly part: string
  readonly series: Series<Legend>
  /** Places in its legend. */
  readonly layouts: Map<readonly ChannelColumn[], number>
  truths: Map<string, number> | undefined
  /** Of its last row. */
  columns: readonly ChannelColumn[] | undefined
  layout: number
  /** The part whose row came next, which in a table that is in time order will come next again. */
  follower: Part | undefined
}

export interface TableProgress {
  readonly onRead: (bytes: number) => void
  readonly note: (text: string) => void
}

export interface TableCounts {
  /** Readings that were taken, which is one for each part in a row. */
  readonly taken: number
  /** Values that a quality flag marked as missing. */
  readonly flagged: number
}

export class TableStore {
  readonly #sorter: Sorter
  readonly #rejections: Rejections
  readonly #trains = new Map<string, Map<string, Part>>()
  readonly #parts: Part[] = []
  readonly #names = new WeakMap<readonly ChannelColumn[], readonly ChannelName[]>()
  readonly #share = listSharer<ChannelName>()
  readonly #truths = new Set<string>()
  /** Between the samples of a list. */
  readonly #periodMicros: number | undefined
  #lastPart: Part | undefined

  constructor(sorter: Sorter, rejections: Rejections, periodMicros: number | undefined) {
    this.#periodMicros = periodMicros
    this.#sorter = sorter
    this.#rejections = rejections
  }

  /** A table in which no reading can be read is an error. */
  async add(table: Table, reader: RowReader, range: Range, { onRead, note }: TableProgress): Promise<TableCounts> {
    let row: Row = { cells: [], position: 0 }
    let [taken, problemCount, firstProblem, hasValue] = [0, 0, '', false]
    const sink: ReadingSink = {
      take: (reading) => {
        taken++
        hasValue ||=
          reading.lists !== undefined || reading.channels.some((_channel, at) => reading.values[at] > MARKED_MISSING)
        if (reading.lists) this.#takeSamples(reading, reading.lists, table, row)
        else this.#take(reading, table, row)
      },
      reject: (problem) => {
        if (problemCount++ === 0) firstProblem = `${placeOf(table, row.position)}: ${problem.reason}`
        const { code, reason, owner } = problem
        this.#rejections.add(row.position, table.path, code, reason, rejectedTextOf(problem, row, table), owner)
      },
    }
    const readRows = (rows: readonly Row[]): void => {
      for (row of rows) reader.read(row, sink)
    }
    const atRow = (read: () => void): void => {
      try {
        read()
      } catch (error) {
        const isMisread = error instanceof InputError && error.code === 'misread-table'
        throw isMisread ? misreadTable(`${placeOf(table, row.position)}: ${error.message}`) : error
      }
    }
    for await (const rows of table.batches(onRead, range)) {
      atRow(() => readRows(rows))
      const last = rows.at(-1)
      if (last?.doubt && !last.problem) note(`${placeOf(table, last.position)}: ${last.doubt}`)
      if (taken === 0 && problemCount >= HOPELESS_ROWS) break
    }
    atRow(() => reader.end())
    if (!hasValue && problemCount > 0) throw new InputError('no-usable-rows', `No row could be read. ${firstProblem}`)
    return { taken, flagged: reader.flaggedCount }
  }

  /** Complete once the sorter has finished. */
  parts(): StoredPart[] {
    return this.#parts.map(({ train, part, series }) => ({ train, part, runs: series.runs }))
  }

  /** A record with lists of samples is stored as a row for each sample. Shorter lists are spread over the longest. */
  #takeSamples(reading: Reading, lists: NonNullable<Reading['lists']>, table: Table, row: Row): void {
    const { timeMicros, channels, values } = reading
    if (this.#periodMicros === undefined) {
      throw misreadTable('a field holds a list of samples. Give their rate in a mapping: "time: { rateHz: 100 }".')
    }
    const samples = channels.map((_channel, index) => lists[index] ?? Float32Array.of(values[index]))
    const count = Math.max(...samples.map(({ length }) => length))
    for (let at = 0; at < count; at++) {
      for (const [index, own] of samples.entries()) {
        const value = own[Math.floor((at * own.length) / count)]
        values[index] = lists[index] && Number.isNaN(value) ? MARKED_MISSING : value
      }
      reading.timeMicros = timeMicros + Math.round(at * this.#periodMicros)
      this.#take(reading, table, row)
    }
  }

  #take(reading: Reading, table: Table, row: Row): void {
    const { channels, values } = reading
    const part = this.#partOf(reading, table, row)
    if (part.columns !== channels) {
      part.columns = channels
      part.layout = part.layouts.get(channels) ?? this.#newLayout(part, table.path, channels)
    }
    const layout = part.series.tag.layouts[part.layout]
    if (layout.blank.length > 0) layout.blank = stillBlank(layout.blank, values)
    const truth = reading.truth ? this.#placeOfTruth(part, reading.truth, table.path) : 0
    const at = this.#sorter.add(part.series, reading.timeMicros, row.position, VALUES_AT + 4 * channels.length)
    const { view, floats } = this.#sorter
    view.setInt32(at + LAYOUT_AT, part.layout, true)
    view.setInt32(at + TRUTH_AT, truth, true)
    const first = (at + VALUES_AT) >> 2
    for (let index = 0; index < channels.length; index++) floats[first + index] = values[index]
  }

  #partOf({ train, part: name }: Reading, table: Table, row: Row): Part {
    const last = this.#lastPart
    if (last?.part === name && last.train === train) return last
    let part = last?.follower
    if (part?.part !== name || part.train !== train) {
      part = this.#trains.get(train)?.get(name) ?? this.#newPart(train, name, placeOf(table, row.position))
      if (last) last.follower = part
    }
    return (this.#lastPart = part)
  }

  #newPart(train: string, name: string, place: string): Part {
    requireDecoded(train + name, place)
    if (this.#parts.length === FILE_LIMITS.parts) throw tooManyParts(place)
    const part: Part = {
      train: detached(train),
      part: detached(name),
      series: new Series({ layouts: [], truths: [''] }),
      layouts: new Map(),
      truths: undefined,
      columns: undefined,
      layout: 0,
      follower: undefined,
    }
    this.#trains.set(part.train, (this.#trains.get(train) ?? new Map<string, Part>()).set(part.part, part))
    this.#parts.push(part)
    return part
  }

  #newLayout(part: Part, source: string, columns: readonly ChannelColumn[]): number {
    let channels = this.#names.get(columns)
    if (!channels) this.#names.set(columns, (channels = this.#share(columns.map(({ name, unit }) => ({ name, unit })))))
    const { layouts } = part.series.tag
    const count = layouts.push({ source, channels, blank: [...channels.keys()] })
    // Checked each time that the list has doubled: soon enough to refuse quickly, and at no cost that grows.
    if (count > 1 && (count & (count - 1)) === 0) new PartChannels(part.part, layouts)
    // Holding on to an earlier file's columns would keep its whole reader.
    if (layouts[count - 2]?.source !== source) part.layouts.clear()
    part.layouts.set(columns, count - 1)
    return count - 1
  }

  #placeOfTruth(part: Part, truth: Truth, path: string): number {
    const text = JSON.stringify(truth)
    let place = (part.truths ??= new Map<string, number>()).get(text)
    if (place !== undefined) return place
    if (this.#truths.add(text).size > FILE_LIMITS.distinctLabels) {
      const problem = `there are over ${FILE_LIMITS.distinctLabels} different labels`
      throw overLimit(path, problem, 'Check "labels" in the mapping')
    }
    part.truths.set(text, (place = part.series.tag.truths.push(text) - 1))
    return place
  }
}

function rejectedTextOf(problem: Problem, row: Row, table: Table): string {
  if (problem.code === 'bad-cell') return textOf(problem.cell)
  return row.text ?? row.cells.map(textOf).join(table.text?.separator ?? ',')
}

function stillBlank(blank: readonly number[], values: Float64Array): readonly number[] {
  const isBlank = (index: number): boolean => Number.isNaN(values[index])
  if (blank.every(isBlank)) return blank
  return blank.some(isBlank) ? blank.filter(isBlank) : NONE_BLANK
}
