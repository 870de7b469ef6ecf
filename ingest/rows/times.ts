// From a table's time cells to microseconds since 1970.
import { InputError } from '../../schemas/errors.ts'
import { DAY_MICROS, HOUR_MICROS, MINUTE_MICROS, parseDurationMicros, SECOND_MICROS } from '../../schemas/time.ts'
import { DATE_ORDERS, type DateOrder, EPOCH_FORMATS, type TimeRule } from '../mapping/schema.ts'
import { badRow, detached, placeOf, quoted, StoredTime, type Table, textOf } from '../tables/table.ts'
import { dateOrderOf, parseTimeOfDay, parseWallTime, zoneConverter } from './dates.ts'
import { isNumber } from './numbers.ts'

export type TimeFormat = NonNullable<TimeRule['format']>
/** `series` tells apart rows that each pass midnight on their own, such as those of different parts. */
export type TimeReader = (cell: unknown, series?: () => string) => number

const UNIT_MICROS: Partial<Record<TimeFormat, number>> = {
  'epoch-seconds': SECOND_MICROS,
  'epoch-milliseconds': 1000,
  'epoch-microseconds': 1,
  'epoch-nanoseconds': 0.001,
  microseconds: 1,
  milliseconds: 1000,
  seconds: SECOND_MICROS,
  minutes: MINUTE_MICROS,
  hours: HOUR_MICROS,
}
const EXCEL_DAYS_TO_1970 = 25_569
const [YEAR_2000_MICROS, YEAR_2100_MICROS] = [Date.UTC(2000, 0) * 1000, Date.UTC(2100, 0) * 1000]

export function periodMicrosOf(rule: TimeRule): number | undefined {
  return rule.rateHz ? SECOND_MICROS / rule.rateHz : rule.period ? parseDurationMicros(rule.period) : undefined
}

/** What one cell proves of its column's format. The epoch units cannot be confused within this century. */
export function formatShownBy(cell: unknown): TimeFormat | 'ambiguous' | 'elapsed' | undefined {
  if (cell instanceof StoredTime) return 'iso'
  const order = dateOrderOf(textOf(cell))
  if (order) return order
  if (!isNumber(cell)) return parseTimeOfDay(textOf(cell)) && 'time-of-day'
  const value = Number(textOf(cell).replace(',', '.'))
  const fits = (format: TimeFormat): boolean =>
    value * UNIT_MICROS[format]! >= YEAR_2000_MICROS && value * UNIT_MICROS[format]! < YEAR_2100_MICROS
  return EPOCH_FORMATS.find(fits) ?? 'elapsed'
}

const COUNTED_ROWS = 1000

/** Reads only as far as it takes: a file that starts on 01/02 may prove its order days later. */
export async function findTimeFormat(
  table: Table,
  cellOf: (cells: readonly unknown[]) => unknown,
): Promise<TimeFormat> {
  const seen: { shown: ReturnType<typeof formatShownBy>; position: number; cell: unknown }[] = []
  let ambiguousDate: string | undefined
  let unproving = 0
  search: for await (const rows of table.batches()) {
    for (const { cells, position, problem } of rows) {
      const [cell] = [cellOf(cells)].flat()
      if (problem || (ambiguousDate && textOf(cell).startsWith(ambiguousDate))) continue
      const shown = formatShownBy(cell)
      if (shown === 'time-of-day' || DATE_ORDERS.includes(shown as DateOrder)) return shown as TimeFormat
      if (shown && seen.length < COUNTED_ROWS) seen.push({ shown, position, cell })
      if (shown === 'ambiguous') ambiguousDate = textOf(cell).slice(0, 10)
      else if (++unproving === COUNTED_ROWS) break search
    }
  }
  if (seen.length === 0) return 'iso'
  // A count from a start passes through the range of an epoch unit, so nearly all numbers must lie in it.
  const epoch = EPOCH_FORMATS.find((format) => seen.filter(({ shown }) => shown === format).length >= 0.9 * seen.length)
  if (epoch) return epoch
  const { shown, position, cell } = seen.find((each) => !each.shown?.startsWith('epoch')) ?? seen[0]
  throw new InputError(
    'ambiguous-time',
    shown === 'ambiguous'
      ? `${placeOf(table, position)}: in ${quoted(cell)} the day and the month could be either way round. ` +
          'Say which in a mapping: "time: { format: day-first }" or month-first.'
      : `${placeOf(table, position)}: the time ${quoted(cell)} is not a date. If it counts from a start, give its unit ` +
          'and that start in a mapping: "time: { format: seconds, origin: 2026-03-01T08:00:00Z }". Other formats are ' +
          `${EPOCH_FORMATS.join(', ')}, and excel for a spreadsheet's days.`,
  )
}

export interface TimeContext {
  readonly zone: string | undefined
  /** Called only by the formats that count from a start. */
  originMicros(): number
  readonly readNumber: (cell: unknown) => number
  /** Applied to an elapsed count before its unit is. */
  readonly unwrap?: (count: number) => number
  /** Called when a time has neither an offset nor a zone, and is taken as UTC. */
  onAssumedUtc(): void
  /** Called before a row is rejected for its time. */
  onUnreadable?(cell: unknown): void
}

export function timeReader(format: TimeFormat, context: TimeContext): TimeReader {
  const convert = zoneConverter(context.zone ?? 'UTC')
  const toUtc = (wallMicros: number, cell: unknown): number => {
    if (context.zone === undefined) context.onAssumedUtc()
    return convert(wallMicros, cell)
  }
  const read = DATE_ORDERS.includes(format as DateOrder)
    ? dateReader(format as DateOrder, toUtc)
    : format === 'time-of-day'
      ? timeOfDayReader(context, toUtc)
      : countReader(format, context, toUtc)
  return (cell, series) => {
    let micros: number
    if (cell instanceof StoredTime) micros = cell.clock === 'utc' ? cell.micros : toUtc(cell.micros, cell)
    else micros = read(cell, series)
    if (Math.abs(micros) < 2 ** 52) return micros
    if (textOf(cell).trim() === '') throw badRow('The time is empty.')
    context.onUnreadable?.(cell)
    throw badRow(`${quoted(cell)} is not a time in the table's format (${format}). Correct it, or set "time.format".`)
  }
}

type ToUtc = (wallMicros: number, cell: unknown) => number

function countReader(format: TimeFormat, context: TimeContext, toUtc: ToUtc): TimeReader {
  const read = context.readNumber
  if (format === 'excel') {
    return (cell) => {
      // A spreadsheet's days are good to about a microsecond, so milliseconds are what was meant.
      const wallMicros = Math.round(((read(cell) - EXCEL_DAYS_TO_1970) * DAY_MICROS) / 1000) * 1000
      return Math.abs(wallMicros) < 2 ** 52 ? toUtc(wallMicros, cell) : NaN
    }
  }
  const unitMicros = UNIT_MICROS[format]!
  if (!format.startsWith('epoch')) {
    const originMicros = context.originMicros()
    const { unwrap = (count) => count } = context
    return (cell) => {
      const count = read(cell)
      // Parquet's and Avro's time of day is such a count too.
      if (Number.isNaN(count)) return originMicros + (parseTimeOfDay(textOf(cell))?.wallMicros ?? NaN)
      return originMicros + Math.round(unwrap(count) * unitMicros)
    }
  }
  return (cell) => {
    if (typeof cell === 'string' && cell.length < 13 && /\de/i.test(cell)) {
      throw badRow(`The time ${quoted(cell)} has lost its last digits. Export it again, as a date or a whole number.`)
    }
    return Math.round(read(cell) * unitMicros)
  }
}

/** Hours and minutes, then the seconds, then any offset. */
const AROUND_SECONDS = /^(.*?\d:\d\d:)\d\d(?:[.,]\d+)?(.*)$/

function dateReader(order: DateOrder, toUtc: ToUtc): TimeReader {
  // Rows mostly share their minute with the row before, and then only the seconds need reading.
  let [head, tail, minuteMicros] = ['\0', '', 0]
  return (cell) => {
    const text = textOf(cell)
    if (text.slice(0, head.length) === head && text.endsWith(tail)) {
      const micros = secondsMicros(text, head.length, text.length - tail.length)
      if (micros < MINUTE_MICROS) return minuteMicros + micros
    }
    const time = parseWallTime(text, order)
    if (!time || Math.abs(time.wallMicros) > 2 ** 52) return NaN
    const micros = time.offsetMicros === undefined ? toUtc(time.wallMicros, cell) : time.wallMicros - time.offsetMicros
    const around = AROUND_SECONDS.exec(text)
    if (around) {
      ;[, head, tail] = around
      minuteMicros = micros - secondsMicros(text, head.length, text.length - tail.length)
    }
    return micros
  }
}

/** `07` or `07.25`, or NaN. */
function secondsMicros(text: string, from: number, to: number): number {
  if (to - from !== 2 && (to - from < 4 || (text[from + 2] !== '.' && text[from + 2] !== ','))) return NaN
  let micros = 0
  let weight = 10 * SECOND_MICROS
  for (let index = from; index < to; index++) {
    if (index === from + 2) continue
    const digit = text.charCodeAt(index) - 0x30
    if (!(digit >= 0 && digit <= 9)) return NaN
    micros += digit * weight
    weight /= 10
  }
  return Math.round(micros)
}

/** The origin gives the first row's day. Each later row is on the day that puts it nearest to the one before. */
function timeOfDayReader(context: TimeContext, toUtc: ToUtc): TimeReader {
  const originMicros = context.originMicros()
  const latest = new Map<string, number>()
  return (cell, series) => {
    const time = parseTimeOfDay(textOf(cell))
    if (!time) return NaN
    const key = series?.() ?? ''
    const previousMicros = latest.get(key)
    let wallMicros = originMicros + time.wallMicros
    if (previousMicros !== undefined) wallMicros += DAY_MICROS * Math.round((previousMicros - wallMicros) / DAY_MICROS)
    latest.set(previousMicros === undefined ? detached(key) : key, wallMicros)
    return time.offsetMicros === undefined ? toUtc(wallMicros, cell) : wallMicros - time.offsetMicros
  }
}
