// Applies a mapping to rows. Files and the bridge both read through this.
import { InputError } from '../../schemas/errors.ts'
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import type { ColumnRule, Mapping, TextRule } from '../mapping/schema.ts'
import { itemsOf } from '../tables/fields.ts'
import { findColumn, type Header } from '../tables/header.ts'
import { sampleRows } from '../tables/open-table.ts'
import { badRow, isBadRow, type Row, type Table } from '../tables/table.ts'
import { refuseArrivalTimes } from './arrival-times.ts'
import { type ChannelColumn, type ChannelContext, longChannels } from './channels.ts'
import { type ColumnGroup, columnGroupsOf } from './column-groups.ts'
import { MixedSeriesWatch } from './mixed-series.ts'
import { isEmptyCell, numberReaders } from './numbers.ts'
import { flagColumnsOf } from './quality.ts'
import { EVERY_PART, MARKED_MISSING, type Reading, type ReadingSink, type RowOwner } from './reading.ts'
import { RowCounters, type StampReader, stampReader, TIME_HEADERS, timeCellOf, timeColumnsOf } from './row-clock.ts'
import { truthReader, type TruthReader } from './row-labels.ts'
import { columnsOfText, partNameSplitter, type TextReader, textReader } from './texts.ts'
import { findTimeFormat, periodMicrosOf, type TimeFormat } from './times.ts'
import { mayHoldNames, noteUnread } from './unread-columns.ts'

export const SAMPLE_ROWS = 1000

export interface RowContext {
  readonly mapping: Mapping
  /** Stands for the train and the part where nothing else names them. */
  readonly name: string
  /** A topic's records may come twice and out of order, so each is read on its own. */
  readonly order: 'file' | 'topic'
  readonly note: (text: string) => void
}

const NAME_KEYS = ['train', 'part'] as const

function textRulesOf({ train, part, long, labels }: Mapping): (TextRule | undefined)[] {
  return [train, part, long?.signal, long?.unit, ...Object.values(labels ?? {})]
}

/** The names that a mapping will look for in a header. */
export function expectedColumns(mapping: Mapping): string[] {
  const channelRules = Object.entries(mapping.channels ?? {}).filter(([, rule]) => rule.value === undefined)
  const channels = mapping.long ? [mapping.long.value].flat() : channelRules.map(([name, rule]) => rule.column ?? name)
  const rules: (ColumnRule | undefined)[] = [
    mapping.time?.column ?? TIME_HEADERS,
    channels,
    NAME_KEYS.filter((key) => mapping[key] === undefined),
    ...textRulesOf(mapping).map(columnsOfText),
    mapping.quality?.column,
    ...channelRules.map(([, rule]) => [rule.time, rule.quality?.column]),
  ].flat()
  return rules.filter((rule) => typeof rule === 'string')
}

/** Looks at the table's first rows for what the mapping leaves open. */
export async function openRowReader(table: Table, given: RowContext): Promise<RowReader> {
  const context = { ...given, mapping: withStatedRate(table, given.mapping) }
  const rule = context.mapping.time ?? {}
  const columns = timeColumnsOf(table, rule)
  const format = rule.format ?? (columns.length > 0 ? await findTimeFormat(table, timeCellOf(columns)) : 'seconds')
  return new RowReader(table, await sampleRows(table, SAMPLE_ROWS), format, context)
}

/** A rate in the mapping comes before the file's own. */
function withStatedRate({ path, rateHz }: Table, mapping: Mapping): Mapping {
  if (rateHz === undefined) return mapping
  if (mapping.time?.origin === undefined || !mapping.channels) {
    const remedy = 'Give "time.origin" and "channels" in a mapping, which `wheeltapper mapping FILE` drafts.'
    throw new InputError('needs-mapping', `${path} does not say when it began, or what it measured. ${remedy}`)
  }
  return periodMicrosOf(mapping.time) ? mapping : { ...mapping, time: { ...mapping.time, rateHz } }
}

export class RowReader {
  readonly #reading: Reading = {
    train: '',
    part: '',
    timeMicros: 0,
    channels: [],
    values: new Float64Array(FRAME_LIMITS.channels),
    lists: undefined,
    truth: undefined,
  }
  readonly #train: TextReader
  /** Undefined where headers or signals name the parts. */
  readonly #part: TextReader | undefined
  /** By a group's own time column. The table's is under `undefined`. */
  readonly #stamps = new Map<number | undefined, StampReader>()
  readonly #stamp: StampReader
  /** Empty for a row of a signal that is not mapped. */
  readonly #groupsOf: (cells: readonly unknown[]) => readonly ColumnGroup[]
  /** A list in one of these makes a row of each item, as in a list of names and values. */
  readonly #keyColumns: readonly number[]
  readonly #readColumns: readonly number[]
  readonly #mixedSeries: MixedSeriesWatch | undefined
  readonly #truth: TruthReader | undefined
  readonly #counters: RowCounters | undefined
  readonly #isLong: boolean
  #dependsOnOrder = false
  #flaggedCount = 0
  #lastSeries: (Pick<Reading, 'train' | 'part' | 'channels'> & { readonly name: string }) | undefined
  /** Whether the reading in hand was read as far as its time. */
  #isTimed = false

  constructor(table: Header, sample: readonly Row[], format: TimeFormat, { mapping, name, order, note }: RowContext) {
    const rule = mapping.time ?? {}
    const onOrderMatters = (): void => void (this.#dependsOnOrder = true)
    const columnsOf = (rules: readonly ColumnRule[]): number[] => rules.flatMap((each) => findColumn(table, each) ?? [])
    const timeColumns = timeColumnsOf(table, rule)
    const named = columnsOf([
      ...textRulesOf(mapping).flatMap(columnsOfText),
      ...NAME_KEYS.filter((key) => mapping[key] === undefined),
    ])
    const numberReaderFor = numberReaders(table, sample, mapping.table, new Set(named), onOrderMatters)
    const folders = [...table.header.keys()].slice(table.firstFolderColumn ?? Infinity)
    const taken = new Set([...named, ...timeColumns, ...folders, ...columnsOf(mapping.ignore ?? [])])
    this.#keyColumns = table.text ? [] : [...timeColumns, ...named]

    const nameReader = (key: 'train' | 'part'): TextReader =>
      textReader(table, mapping[key] ?? (findColumn(table, key) === undefined ? name : { column: key }), key)
    this.#train = nameReader('train')
    this.#part = partNameSplitter(mapping.part) ? undefined : nameReader('part')
    const series = (): string => this.#series()
    const stampOf = (columns: readonly number[]): StampReader =>
      stampReader({ table, rule, columns, format, order, numberReaderFor, series, onOrderMatters, note })
    this.#stamp = stampOf(timeColumns)

    const flags = flagColumnsOf(table, sample).filter((column) => !taken.has(column))
    const context: ChannelContext = { table, mapping, sample, taken, flags, numberReaderFor, note }
    const used = new Set(taken)
    this.#isLong = mapping.long !== undefined
    if (mapping.long) {
      const { columns, groupsOf } = longChannels(context, mapping.long)
      this.#groupsOf = groupsOf
      for (const column of columns) used.add(column)
    } else {
      const groups = columnGroupsOf(context, timeColumns)
      this.#groupsOf = () => groups
      for (const { timeColumn, channels } of groups) {
        if (timeColumn !== undefined) this.#stamps.set(timeColumn, stampOf([timeColumn]))
        for (const { column, quality } of channels)
          used
            .add(column)
            .add(quality?.column ?? column)
            .add(timeColumn ?? column)
      }
    }
    const ignored = columnsOf(mapping.ignore ?? [])
    this.#readColumns = [...used].filter((column) => !ignored.includes(column))
    const unread = [...table.header.keys()].filter((column) => !used.has(column))
    if (order === 'file') noteUnread(context, unread)
    if (rule.column === undefined) refuseArrivalTimes(table, sample, timeColumns, unread)
    const watched = order === 'file' ? unread.filter((column) => mayHoldNames(table, sample, column)) : []
    const unnamed = NAME_KEYS.filter((key) => mapping[key] === undefined && findColumn(table, key) === undefined)
    this.#mixedSeries = watched.length > 0 ? new MixedSeriesWatch(table, watched, unnamed) : undefined

    this.#truth = mapping.labels && truthReader(table, mapping.labels, name, note)
    const periodMicros = periodMicrosOf(rule)
    const isCounted = periodMicros !== undefined && order === 'file' && (!mapping.onChange || timeColumns.length === 0)
    this.#counters = isCounted
      ? new RowCounters(periodMicros, timeColumns.length > 0 ? 'stamped' : 'unstamped')
      : undefined
    this.#dependsOnOrder = isCounted || format === 'time-of-day' || this.#mixedSeries?.needsWholeTable === true
  }

  /** Whether a row can be understood only after those before it. This may become so as rows are read. */
  get dependsOnOrder(): boolean {
    return this.#dependsOnOrder
  }

  /** Readings that a quality flag has marked as missing so far. */
  get flaggedCount(): number {
    return this.#flaggedCount
  }

  /** Throws `misreadTable` where the row shows that the rows around it would be misread. */
  read({ cells, problem }: Row, sink: ReadingSink): void {
    if (problem !== undefined) {
      this.#isTimed = false
      this.#counters?.skip()
      return sink.reject({ code: 'bad-row', reason: problem, owner: this.#ownerOf(cells) })
    }
    for (const column of this.#keyColumns) {
      if (!Array.isArray(cells[column])) continue
      const { length } = cells[column]
      if (this.#readColumns.some((other) => Array.isArray(cells[other]) && cells[other].length !== length)) {
        const reason =
          'The lists in the record differ in length, so their items cannot be paired. Give each name a value.'
        return sink.reject({ code: 'bad-row', reason, owner: undefined })
      }
      for (const item of itemsOf(cells, column)) this.#readCells(item, sink)
      return
    }
    this.#readCells(cells, sink)
  }

  /** Call it after the last row. It may throw as `read` does. */
  end(): void {
    this.#mixedSeries?.end()
  }

  #readCells(cells: readonly unknown[], sink: ReadingSink): void {
    const reading = this.#reading
    this.#isTimed = false
    try {
      const groups = this.#groupsOf(cells)
      if (groups.length === 0) return
      reading.train = checkedName(this.#train(cells), 'train')
      if (this.#part) reading.part = checkedName(this.#part(cells), 'part')
      for (let index = 0; index < groups.length; index++) {
        const group = groups[index]
        if (group.part !== undefined) reading.part = group.part
        reading.channels = group.channels
        // Columns with times of their own end on different rows, and parts are not all in every record.
        if (groups.length > 1 && !this.#counters && group.channels.every(({ column }) => isEmptyCell(cells[column])))
          continue
        if (!this.#readTime(group, cells, sink)) continue
        reading.truth = this.#truth?.(cells)
        this.#readValues(cells, sink)
        if (index === 0) this.#mixedSeries?.add(cells, reading)
        sink.take(reading)
      }
    } catch (error) {
      if (!isBadRow(error)) throw error
      sink.reject({ code: 'bad-row', reason: error.message, owner: this.#ownerOf(cells) })
    }
  }

  /** False where the group's own time cannot be read, which costs only its readings. */
  #readTime({ timeColumn, channels }: ColumnGroup, cells: readonly unknown[], sink: ReadingSink): boolean {
    const reading = this.#reading
    if (timeColumn === undefined) reading.timeMicros = this.#stamp(cells)
    else {
      try {
        reading.timeMicros = this.#stamps.get(timeColumn)!(cells)
      } catch (error) {
        if (!isBadRow(error)) throw error
        const owner = { train: reading.train, part: reading.part, timeMicros: undefined, channel: channels[0].name }
        sink.reject({ code: 'bad-cell', reason: error.message, owner, cell: cells[timeColumn] })
        return false
      }
    }
    if (this.#counters) {
      let samples = 1
      for (const { column } of channels)
        if (Array.isArray(cells[column])) samples = Math.max(samples, cells[column].length)
      reading.timeMicros = this.#counters.next(this.#series(), reading.timeMicros, samples)
    }
    this.#isTimed = true
    return true
  }

  #readValues(cells: readonly unknown[], sink: ReadingSink): void {
    const reading = this.#reading
    const { channels, values } = reading
    reading.lists = undefined
    for (let index = 0; index < channels.length; index++) {
      const channel = channels[index]
      const cell = cells[channel.column]
      if (channel.quality?.isBad(cells[channel.quality.column]) && (this.#isLong || !isEmptyCell(cell))) {
        values[index] = MARKED_MISSING
        this.#flaggedCount++
        continue
      }
      const value = channel.read(cell)
      values[index] = Number.isNaN(value) ? this.#readOther(index, cell, sink) : value
    }
  }

  /** For a cell that is not one number. */
  #readOther(index: number, cell: unknown, sink: ReadingSink): number {
    if (isEmptyCell(cell)) return NaN
    const reading = this.#reading
    const channel = reading.channels[index]
    if (!Array.isArray(cell)) {
      this.#rejectIfUnreadable(channel, cell, sink)
      return MARKED_MISSING
    }
    const count = (reading.lists ??= []).reduce((sum, list) => sum + (list?.length ?? 0), cell.length)
    if (count > FRAME_LIMITS.samples) throw badRow(`The record is over the limit of ${FRAME_LIMITS.samples} samples.`)
    const samples = (reading.lists[index] = Float32Array.from(cell, (item) => channel.read(item)))
    // Only the first of a list is reported.
    cell.some((item, at) => Number.isNaN(samples[at]) && this.#rejectIfUnreadable(channel, item, sink))
    return NaN
  }

  #rejectIfUnreadable(channel: ChannelColumn, cell: unknown, sink: ReadingSink): boolean {
    const reason = channel.problemWith(cell)
    if (reason === undefined) return false
    const { train, part, timeMicros } = this.#reading
    sink.reject({ code: 'bad-cell', reason, owner: { train, part, timeMicros, channel: channel.name }, cell })
    return true
  }

  /** Names the part and signal of the reading in hand. Mostly they are those of the one before. */
  #series(): string {
    const { train, part, channels } = this.#reading
    const last = this.#lastSeries
    if (last?.train === train && last.part === part && last.channels === channels) return last.name
    return (this.#lastSeries = { train, part, channels, name: `${train}\n${part}\n${channels[0].name}` }).name
  }

  /** Undefined where the row's names cannot be read either. */
  #ownerOf(cells: readonly unknown[]): RowOwner | undefined {
    try {
      const train = checkedName(this.#train(cells), 'train')
      const part = this.#part ? checkedName(this.#part(cells), 'part') : EVERY_PART
      return { train, part, timeMicros: this.#isTimed ? this.#reading.timeMicros : undefined }
    } catch (error) {
      if (isBadRow(error)) return undefined
      throw error
    }
  }
}

function checkedName(name: string, what: string): string {
  if (name === '') throw badRow(`The row names no ${what}. Fill it in on every row.`)
  if (name.length > FRAME_LIMITS.nameLength)
    throw badRow(`The ${what}'s name is over ${FRAME_LIMITS.nameLength} characters.`)
  return name
}
