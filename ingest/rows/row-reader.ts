// Applies a mapping to the rows of one table.
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import type { RowOwner } from '../framing/rejections.ts'
import type { ColumnRule, Mapping, TextRule } from '../mapping/schema.ts'
import { columnName, findColumn, type Header, splitHeader } from '../tables/header.ts'
import { sampleRows } from '../tables/open-table.ts'
import { badRow, detached, isBadRow, misreadTable, quoted, type Row, type Table } from '../tables/table.ts'
import { type ChannelColumn, type ChannelContext, channelsOfRow, type ChannelsOfRow } from './channels.ts'
import { type DecimalMark, decimalMarks, type NumberReader, numberReader, undecidedNumberReader } from './numbers.ts'
import { suggests } from './roles.ts'
import { RowCounter, stampReader, TIME_HEADERS, timeCellOf, timeColumnsOf } from './row-clock.ts'
import { type Truth, truthReader, type TruthReader } from './row-labels.ts'
import { cellText, columnsOfText, type TextReader, textReader } from './texts.ts'
import { findTimeFormat, periodMicrosOf, type TimeFormat } from './times.ts'

export const SAMPLE_ROWS = 1000

/** One row, understood. Its reader reuses it for the next row. */
export interface Reading {
  train: string
  part: string
  timeMicros: number
  channels: readonly ChannelColumn[]
  /** One for each channel. NaN is missing. */
  readonly values: Float64Array
  truth: Truth | undefined
}

export interface RowContext {
  readonly mapping: Mapping
  /** Stands for the train and the part where nothing else names them. */
  readonly name: string
  readonly note: (text: string) => void
}

function textRulesOf({ train, part, long, labels }: Mapping): (TextRule | undefined)[] {
  return [
    train ?? { column: 'train' },
    part ?? { column: 'part' },
    long?.signal,
    long?.unit,
    ...Object.values(labels ?? {}),
  ]
}

/** The names that a mapping will look for in a header. */
export function expectedColumns(mapping: Mapping): string[] {
  const channels = mapping.long
    ? [mapping.long.value]
    : Object.entries(mapping.channels ?? {}).map(([name, rule]) => rule.column ?? name)
  const rules: ColumnRule[] = [
    mapping.time?.column ?? TIME_HEADERS,
    channels,
    ...textRulesOf(mapping).map(columnsOfText),
  ].flat()
  return rules.filter((rule) => typeof rule === 'string')
}

/** Looks at the table's first rows for what the mapping leaves open. */
export async function openRowReader(table: Table, context: RowContext): Promise<RowReader> {
  const rule = context.mapping.time ?? {}
  const columns = timeColumnsOf(table, rule)
  const format = rule.format ?? (columns.length > 0 ? await findTimeFormat(table, timeCellOf(columns)) : 'seconds')
  return new RowReader(table, await sampleRows(table, SAMPLE_ROWS), format, context)
}

export class RowReader {
  readonly #reading: Reading = {
    train: '',
    part: '',
    timeMicros: 0,
    channels: [],
    values: new Float64Array(FRAME_LIMITS.channels),
    truth: undefined,
  }
  readonly #train: TextReader
  readonly #part: TextReader
  readonly #stamp: (cells: readonly unknown[]) => number
  readonly #channels: ChannelsOfRow
  readonly #requireOnePart: ((cells: readonly unknown[]) => void) | undefined
  readonly #truth: TruthReader | undefined
  readonly #newCounter: (() => RowCounter) | undefined
  readonly #counters = new Map<string, RowCounter>()
  #counter: RowCounter | undefined
  #dependsOnOrder = false
  /** Whether the last row was read as far as its time. */
  #isTimed = false

  constructor(table: Header, sample: readonly Row[], format: TimeFormat, { mapping, name, note }: RowContext) {
    const rule = mapping.time ?? {}
    const columns = timeColumnsOf(table, rule)
    const named = textRulesOf(mapping).flatMap(columnsOfText)
    const taken = new Set(named.flatMap((column) => findColumn(table, column) ?? []))
    const numberReaderFor = numberReaders(table, sample, mapping, taken, () => (this.#dependsOnOrder = true))
    for (const column of columns) taken.add(column)
    const nameReader = (key: 'train' | 'part'): TextReader =>
      textReader(table, mapping[key] ?? (findColumn(table, key) === undefined ? name : { column: key }), key)
    this.#train = nameReader('train')
    this.#part = nameReader('part')
    let readNumber: NumberReader | undefined
    const readTimeNumber: NumberReader = (cell) => (readNumber ??= numberReaderFor(columns[0]))(cell)
    this.#stamp = stampReader({
      table,
      rule,
      columns,
      format,
      readNumber: readTimeNumber,
      series: () => seriesOf(this.#reading),
      note,
    })
    this.#channels = channelsOfRow({ table, mapping, sample, taken, numberReaderFor, note })
    this.#requireOnePart = onePartCheck(table, mapping, taken)
    this.#truth = mapping.labels && truthReader(table, mapping.labels, name, note)
    const periodMicros = periodMicrosOf(rule)
    const stamps = columns.length > 0 ? 'stamped' : 'unstamped'
    this.#newCounter = periodMicros === undefined ? undefined : () => new RowCounter(periodMicros, stamps)
    this.#dependsOnOrder = periodMicros !== undefined || format === 'time-of-day' || this.#requireOnePart !== undefined
  }

  /** Whether a row can be understood only after those before it. This may become so as rows are read. */
  get dependsOnOrder(): boolean {
    return this.#dependsOnOrder
  }

  /** Undefined for a row that the mapping does not want. Throws `badRow` for one that cannot be read. */
  read({ cells, problem }: Row): Reading | undefined {
    this.#isTimed = false
    if (problem !== undefined) {
      this.#counter?.skip()
      throw badRow(problem)
    }
    const reading = this.identify(cells)
    if (!reading) return undefined
    const { channels, values } = reading
    if (this.#newCounter) reading.timeMicros = this.#counterOf(reading, this.#newCounter).next(reading.timeMicros)
    this.#isTimed = true
    for (let index = 0; index < channels.length; index++) {
      const channel = channels[index]
      values[index] = channel.read(cells[channel.column])
    }
    this.#requireOnePart?.(cells)
    reading.truth = this.#truth?.(cells)
    return reading
  }

  /** Of the row that `read` has just refused. Undefined where its names cannot be read either. */
  ownerOf({ cells }: Row): RowOwner | undefined {
    try {
      const [train, part] = [checkedName(this.#train(cells), 'train'), checkedName(this.#part(cells), 'part')]
      return { train, part, timeMicros: this.#isTimed ? this.#reading.timeMicros : undefined }
    } catch (error) {
      if (isBadRow(error)) return undefined
      throw error
    }
  }

  /** A row's part, channels and stated time, without its values. */
  identify(cells: readonly unknown[]): Reading | undefined {
    const channels = this.#channels(cells)
    if (!channels) return undefined
    const reading = this.#reading
    reading.channels = channels
    reading.train = checkedName(this.#train(cells), 'train')
    reading.part = checkedName(this.#part(cells), 'part')
    reading.timeMicros = this.#stamp(cells)
    return reading
  }

  #counterOf(reading: Reading, create: () => RowCounter): RowCounter {
    const key = seriesOf(reading)
    this.#counter = this.#counters.get(key)
    if (!this.#counter) this.#counters.set(detached(key), (this.#counter = create()))
    return this.#counter
  }
}

function seriesOf({ train, part, channels }: Reading): string {
  return `${train}\n${part}\n${channels[0].name}`
}

function checkedName(name: string, what: string): string {
  if (name === '') throw badRow(`The row names no ${what}. Fill it in on every row.`)
  if (name.length > FRAME_LIMITS.nameLength)
    throw badRow(`The ${what}'s name is over ${FRAME_LIMITS.nameLength} characters.`)
  return name
}

/** Where the file's name stands for the train or the part, a column such as `Vehicle` must not name several. */
function onePartCheck(
  table: Header,
  mapping: Mapping,
  taken: ReadonlySet<number>,
): ((cells: readonly unknown[]) => void) | undefined {
  const isUnnamed = (key: 'train' | 'part'): boolean =>
    mapping[key] === undefined && findColumn(table, key) === undefined
  const keyOf = (column: number): 'train' | 'part' => (suggests(table.header[column], 'train') ? 'train' : 'part')
  const watched = [...table.header.keys()]
    .filter((column) => !taken.has(column) && suggests(table.header[column], 'identity') && isUnnamed(keyOf(column)))
    .filter((column) => splitHeader(table.header[column]).unit === undefined)
    .map((column) => ({ column, first: '' }))
  if (watched.length === 0) return undefined
  return (cells) => {
    for (const each of watched) {
      const text = cellText(cells[each.column])
      if (text === '' || text === (each.first ||= detached(text))) continue
      throw misreadTable(
        `${columnName(table, each.column)} holds both ${quoted(each.first)} and ${quoted(text)}, whose readings would ` +
          `be mixed. Head it "${keyOf(each.column)}", or give "${keyOf(each.column)}" in a mapping.`,
      )
    }
  }
}

function numberReaders(
  table: Header,
  sample: readonly Row[],
  mapping: Mapping,
  textColumns: ReadonlySet<number>,
  onSettled: () => void,
): ChannelContext['numberReaderFor'] {
  const columns = [...table.header.keys()].filter((column) => !textColumns.has(column))
  const stated = mapping.table?.decimal
  const markOf = stated ? () => stated : decimalMarks(table, sample, columns)
  const marks = new Map<number, DecimalMark | undefined>()
  return (column, missing = []) => {
    const markers = [...(mapping.table?.missing ?? []), ...missing]
    const readerFor = (mark: DecimalMark): NumberReader => numberReader(columnName(table, column), mark, markers)
    if (!marks.has(column)) marks.set(column, markOf(column))
    const mark = marks.get(column)
    return mark ? readerFor(mark) : undecidedNumberReader(table, readerFor, onSettled)
  }
}
