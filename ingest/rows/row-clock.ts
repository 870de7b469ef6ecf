// When each row was measured: by its time column, by counting rows at a stated rate, or by both.
import { InputError } from '../../schemas/errors.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import type { TimeRule } from '../mapping/schema.ts'
import { findColumn, type Header, requireColumn, splitHeader } from '../tables/header.ts'
import { detached, misreadTable, quoted, textOf } from '../tables/table.ts'
import { parseWallTime, zoneConverter } from './dates.ts'
import type { NumberReader, NumberReaders } from './numbers.ts'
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
    const isWhole = /\d[-/.]\d+[-/.]\d|^\d{9}/.test(texts.at(-1)!)
    return isWhole ? cells[columns.at(-1)!] : texts.join(' ').replace(/[T ]00:00:00(?:\.0+)?Z? /, ' ')
  }
}

export interface ClockContext {
  readonly table: Header
  readonly rule: TimeRule
  readonly columns: readonly number[]
  readonly format: TimeFormat
  readonly order: 'file' | 'topic'
  readonly numberReaderFor: NumberReaders
  /** Called once a row's time has depended on the rows before it. */
  readonly onOrderMatters: () => void
  /** Names the part and signal of the row being read. */
  readonly series: () => string
  readonly note: (text: string) => void
}

/** Gives the time that the row states, or the origin where it states none. */
export type StampReader = (cells: readonly unknown[]) => number

export function stampReader(context: ClockContext): StampReader {
  const { table, rule, columns, format } = context
  if (columns.length === 0) {
    const originMicros = originOf(context)
    return () => originMicros
  }
  const headedZone = columns
    .map((column) => splitHeader(table.header[column]).unit)
    .find((text) => text && ZONE.test(text))
  let noted = /^(?:UTC|GMT|Z)$/i.test(headedZone ?? '')
  let numbers: NumberReader | undefined
  const read = timeReader(format, {
    zone: rule.zone,
    readNumber: (cell) => (numbers ??= context.numberReaderFor(columns[0])).read(cell),
    unwrap: context.order === 'file' ? counterUnwrapper(context) : undefined,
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

const COUNTER_BITS = [16, 24, 31, 32]
/** A wrap is believed where it gives a step no longer than this many of the one before. */
const WRAP_STEPS = 16

/** A logger's counter of elapsed time starts again from zero when its bits are used up. */
function counterUnwrapper({ series, onOrderMatters, note }: ClockContext): (count: number) => number {
  const states = new Map<string, { count: number; step: number; added: number }>()
  let [lastKey, state]: [string, ReturnType<typeof states.get>] = ['', undefined]
  return (count) => {
    const key = series()
    if (key !== lastKey) state = states.get((lastKey = key))
    if (!state) states.set(detached(key), (state = { count, step: 0, added: 0 }))
    const { count: last, step: lastStep } = state
    if (count > last) state.step = count - last
    else if (count < last) {
      const bits = COUNTER_BITS.find((each) => {
        const step = count + 2 ** each - last
        return step > 0 && step <= Math.min(WRAP_STEPS * lastStep, 2 ** each / 4)
      })
      if (bits !== undefined) {
        state.added += 2 ** bits
        onOrderMatters()
        note(`The elapsed time jumps back by 2^${bits}, as a counter does when it wraps. It was counted on.`)
      }
    }
    state.count = count
    return count + state.added
  }
}

interface Count {
  startMicros: number
  rows: number
  stampMicros: number
  /** Whether every stamp so far has been a whole minute, as a spreadsheet saves them. */
  isToTheMinute: boolean
}

/** Spreads the rows of each series at a stated rate. Where rows have stamps too, a jump in those starts a new count. */
export class RowCounters {
  readonly #periodMicros: number
  readonly #toleranceMicros: number
  readonly #counts = new Map<string, Count>()
  #last: Count | undefined

  constructor(periodMicros: number, stamps: 'stamped' | 'unstamped') {
    this.#periodMicros = periodMicros
    // Stamps are counted over because they are coarse, usually to the second.
    this.#toleranceMicros = stamps === 'stamped' ? Math.max(SECOND_MICROS, periodMicros / 2) : Infinity
  }

  /** The time of the first of a row's `samples`. */
  next(series: string, stampMicros: number, samples: number): number {
    let count = this.#counts.get(series)
    if (!count) {
      count = { startMicros: NaN, rows: 0, stampMicros: NaN, isToTheMinute: true }
      this.#counts.set(detached(series), count)
    }
    this.#last = count
    count.isToTheMinute &&= stampMicros % MINUTE_MICROS === 0
    const counted = count.startMicros + Math.round(count.rows * this.#periodMicros)
    const isInItsMinute =
      count.isToTheMinute && stampMicros === count.stampMicros && counted < stampMicros + MINUTE_MICROS
    // A long list has an exact stamp of its own.
    const isShort = samples === 1 || samples * this.#periodMicros < this.#toleranceMicros
    count.stampMicros = stampMicros
    count.rows += samples
    if (isShort && (Math.abs(counted - stampMicros) <= this.#toleranceMicros || isInItsMinute)) return counted
    count.startMicros = stampMicros
    count.rows = samples
    return stampMicros
  }

  /** An unreadable row still took its turn. */
  skip(): void {
    if (this.#last) this.#last.rows++
  }
}
