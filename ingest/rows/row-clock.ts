// When each row was measured: by its time column, by counting rows at a stated rate, or by both.
import { InputError } from '../../schemas/errors.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import type { TimeRule } from '../mapping/schema.ts'
import { findColumn, type Header, requireColumn, splitHeader } from '../tables/header.ts'
import { misreadTable, quoted, textOf } from '../tables/table.ts'
import { parseWallTime, zoneConverter } from './dates.ts'
import type { NumberReader } from './numbers.ts'
import { textReader } from './texts.ts'
import { periodMicrosOf, type TimeFormat, timeReader } from './times.ts'

export const TIME_HEADERS = ['time', 'timestamp', 'datetime', 'date time', 'date/time', 'date'] as const

/** In a header, as in `time (CET)`. */
const ZONE = /^(?:Z|UTC|[A-Z]{2,4}T|MES?Z|(?:UTC|GMT)? ?[+−-]\d[\d:]*|[Ll]ocal\b.*|[A-Z][a-z]+\/[A-Z][\w/]+)$/

/** Empty where rows are counted. */
export function timeColumnsOf(table: Header, rule: TimeRule): number[] {
  if (rule.column !== undefined) {
    return [rule.column].flat().map((column) => requireColumn(table, column, 'Correct "time.column" in the mapping'))
  }
  if (periodMicrosOf(rule) !== undefined && rule.origin !== undefined) return []
  const [date, time] = [findColumn(table, 'date'), findColumn(table, 'time')]
  if (date !== undefined && time !== undefined) return [date, time]
  const name = TIME_HEADERS.find((each) => findColumn(table, each) !== undefined) ?? 'time'
  return [
    requireColumn(table, name, 'Head the time column "time", or use a mapping: `wheeltapper mapping FILE` drafts one'),
  ]
}

export function timeCellOf(columns: readonly number[]): (cells: readonly unknown[]) => unknown {
  const [first] = columns
  if (columns.length === 1) return (cells) => cells[first]
  return (cells) => {
    const texts = columns.map((column) => textOf(cells[column]).trim())
    // A date beside a whole time adds nothing, and a date without its time of day is not midnight.
    if (texts.includes('')) return ''
    return /\d[-/.]\d+[-/.]\d/.test(texts.at(-1)!) ? texts.at(-1) : texts.join(' ').replace(/T00:00:00\.000Z /, ' ')
  }
}

export interface ClockContext {
  readonly table: Header
  readonly rule: TimeRule
  readonly columns: readonly number[]
  readonly format: TimeFormat
  readonly readNumber: NumberReader
  /** Names the part and signal of the row being read. */
  readonly series: () => string
  readonly note: (text: string) => void
}

/** Gives the time that the row states, or the origin where it states none. */
export function stampReader(context: ClockContext): (cells: readonly unknown[]) => number {
  const { table, rule, columns, format, readNumber } = context
  if (columns.length === 0) {
    const originMicros = originOf(context)
    return () => originMicros
  }
  const headedZone = columns
    .map((column) => splitHeader(table.header[column]).unit)
    .find((text) => text && ZONE.test(text))
  let noted = /^(?:UTC|GMT|Z)$/i.test(headedZone ?? '')
  const read = timeReader(format, {
    zone: rule.zone,
    readNumber,
    originMicros: () => originOf(context),
    onAssumedUtc() {
      if (noted) return
      if (headedZone) {
        throw misreadTable(
          `the times are headed ${quoted(headedZone)} and have no offset. Name their zone in a mapping: ` +
            '"time: { zone: Europe/Berlin }", or Etc/GMT-1 for a clock that is always an hour ahead of UTC.',
        )
      }
      context.note('Times without an offset were taken as UTC. "time.zone" in a mapping sets their zone.')
      noted = true
    },
    onUnreadable(cell) {
      const other = format === 'day-first' ? 'month-first' : format === 'month-first' ? 'day-first' : undefined
      if (rule.format !== undefined || !other || !parseWallTime(textOf(cell), other)) return
      throw misreadTable(
        `${quoted(cell)} is ${other}, but an earlier date was taken as ${format}. Write all dates one way, or say ` +
          `which is meant in a mapping: "time: { format: ${other} }".`,
      )
    },
  })
  const cellOf = timeCellOf(columns)
  return (cells) => read(cellOf(cells), context.series)
}

function originOf({ table, rule, format }: ClockContext): number {
  const text = rule.origin === undefined ? '' : textReader(table, rule.origin, 'time.origin')([])
  const time = parseWallTime(text.replace(/^(\d{4})(\d\d)(\d\d)$/, '$1-$2-$3'), 'iso')
  if (!time) {
    const problem = text === '' ? `times in the format "${format}" need a start` : `${quoted(text)} is not a start`
    const example = format === 'time-of-day' ? '2026-03-01' : '2026-03-01T08:00:00Z'
    throw new InputError(
      'bad-origin',
      `${table.path}: ${problem}. Give it in a mapping: "time: { origin: ${example} }".`,
    )
  }
  if (format === 'time-of-day') return time.wallMicros
  if (time.offsetMicros !== undefined) return time.wallMicros - time.offsetMicros
  return zoneConverter(rule.zone ?? 'UTC')(time.wallMicros, text)
}

/** Spreads the rows of one series at a stated rate. Where rows have stamps too, a jump in those starts a new count. */
export class RowCounter {
  readonly #periodMicros: number
  readonly #toleranceMicros: number
  #startMicros = NaN
  #count = 0

  constructor(periodMicros: number, stamps: 'stamped' | 'unstamped') {
    this.#periodMicros = periodMicros
    // Stamps are counted over because they are coarse, usually to the second.
    this.#toleranceMicros = stamps === 'stamped' ? Math.max(SECOND_MICROS, periodMicros / 2) : Infinity
  }

  next(stampMicros: number): number {
    const counted = this.#startMicros + Math.round(this.#count++ * this.#periodMicros)
    if (Math.abs(counted - stampMicros) <= this.#toleranceMicros) return counted
    this.#startMicros = stampMicros
    this.#count = 1
    return stampMicros
  }

  /** An unreadable row still took its turn. */
  skip(): void {
    this.#count++
  }
}
