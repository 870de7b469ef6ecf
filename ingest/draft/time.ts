// Which columns give the time, and in what form.
import { median } from '../../algorithms/statistics.ts'
import { InputError } from '../../schemas/errors.ts'
import { areBunched, roughTimesOf } from '../rows/arrival-times.ts'
import { timeCellOf } from '../rows/row-clock.ts'
import { findTimeFormat, formatShownBy, type TimeFormat } from '../rows/times.ts'
import { headerKey, splitHeader } from '../tables/header.ts'
import { type Row, StoredTime, type Table, textOf } from '../tables/table.ts'
import { type Column, hasRole, numbersIn, oneOrList } from './columns.ts'
import { flow } from './yaml-text.ts'

const ELAPSED_UNITS: readonly (readonly [RegExp, TimeFormat])[] = [
  [/(?:^| )(?:[uµμ]s|usec|micros|microseconds)$/, 'microseconds'],
  [/(?:^| )(?:ms|msec|millis|milliseconds)$/, 'milliseconds'],
  [/(?:^| )(?:s|secs?|seconds|x value)$/, 'seconds'],
  [/(?:^| )(?:min|minutes)$/, 'minutes'],
  [/(?:^| )(?:h|hours)$/, 'hours'],
]
/** When a row was stored or sent, which is later than when it was measured. */
const STORAGE_TIME = /receiv|arriv|insert|ingest|export|upload|creat|updat|modif|server|loaded|processed/i
/** The years 2000 to 2100, as a spreadsheet counts days. */
const SPREADSHEET_DAYS = { least: 36_526, most: 73_051 }
const STAND_IN_ORIGIN = 'origin: 2020-01-01T00:00:00Z # a stand-in: put when the recording began'

const shownBy = ({ cells }: Column): string => formatShownBy(cells[cells.length >> 1]) ?? ''
const isDate = (column: Column): boolean => /iso|first|ambiguous/.test(shownBy(column))
const isTimeOfDay = (column: Column): boolean => shownBy(column) === 'time-of-day'

export function holdsTimes(column: Column): boolean {
  return (
    isDate(column) ||
    isTimeOfDay(column) ||
    (shownBy(column).startsWith('epoch') &&
      (hasRole(column, 'time') || /(?:_|\b)(?:at|ts)(?:_|\b)/.test(column.header)))
  )
}

/** One column, or a date and a time of day. A time that does not vary, such as that of the export, is passed over. */
export function chooseTimeColumns(
  columns: readonly Column[],
  rows: readonly Row[],
  listed: ReadonlySet<number>,
): Column[] {
  const kinds = [
    columns.filter(holdsTimes),
    columns.filter((column) => hasRole(column, 'time') && shownBy(column) !== ''),
    columns.filter((column) => shownBy(column).startsWith('epoch')),
    columns.filter((column) => shownBy(column) === 'elapsed' && elapsedFormatOf(column) && rises(column)),
  ]
  const varies = ({ texts, cells }: Column): boolean => texts.length > 1 || cells.length < 2
  const candidates = kinds.map((kind) => kind.filter(varies)).find((kind) => kind.length > 0) ?? kinds[0]
  const most = Math.max(...candidates.map(({ texts }) => texts.length))
  const measured = candidates.filter(({ header, texts }) => !STORAGE_TIME.test(header) && 20 * texts.length >= most)
  const pool = measured.length > 0 ? measured : candidates
  const isDay = (column: Column): boolean =>
    isDate(column) && column.texts.every((text) => !/:(?!00)|[1-9]0?:/.test(text))
  // An item of a list has its own time, and its record only that of the sending.
  const clocks = pool
    .filter((column) => !isDay(column))
    .sort((a, b) => Number(listed.has(b.index)) - Number(listed.has(a.index)))
  const chosen = clocks.find(({ index }) => !clocks.some((other) => areBunched(rows, [index], other.index))) ?? pool[0]
  if (!chosen) return []
  const byDistance = columns.toSorted((a, b) => Math.abs(a.index - chosen.index) - Math.abs(b.index - chosen.index))
  const [date, clock] = isTimeOfDay(chosen)
    ? [byDistance.find(isDay), chosen]
    : [chosen, isDay(chosen) ? byDistance.find(isTimeOfDay) : undefined]
  return [date, clock].filter((column) => column !== undefined)
}

function rises({ cells }: Column): boolean {
  const values = numbersIn(cells)
  return values.filter((value, at) => value > values[at - 1]).length >= 0.9 * (values.length - 1)
}

function elapsedFormatOf({ header }: Column): TimeFormat | undefined {
  const key = headerKey(splitHeader(header).unit ?? header)
  return ELAPSED_UNITS.find(([pattern]) => pattern.test(key))?.[1]
}

/** Good enough to compare rows by. The order of a date and the unit of an elapsed time may be guesses. */
export function timesOf(rows: readonly Row[], columns: readonly Column[]): number[] {
  if (columns.length === 0) return [...rows.keys()]
  return roughTimesOf(
    rows,
    columns.map(({ index }) => index),
    elapsedFormatOf(columns[0]),
  )
}

/** The lines under `time:`. */
export async function timeLines(table: Table, columns: readonly Column[]): Promise<string[]> {
  if (columns.length === 0) return ['rateHz: # rows a second, since no column holds times', STAND_IN_ORIGIN]
  const [first, last] = [columns[0], columns.at(-1)!]
  const lines = [`column: ${flow(oneOrList(columns))}`]
  const headed = splitHeader(last.header).unit
  const zone =
    headed && /^[A-Z]{2,4}[TZ]$|^[Ll]ocal|[+-]\d/.test(headed) && headed !== 'GMT'
      ? 'zone: # the header names a zone: put it as Europe/Berlin, or Etc/GMT-1 for a fixed hour ahead of UTC'
      : 'zone: UTC # the times give no offset: put their zone, such as Europe/Berlin'
  const format = await findTimeFormat(table, timeCellOf(columns.map(({ index }) => index))).catch((error: unknown) => {
    if (error instanceof InputError && error.code === 'ambiguous-time') return undefined
    throw error
  })
  if (!format && !isDate(first)) {
    const elapsed = elapsedFormatOf(first)
    const values = numbersIn(first.cells)
    const isDays =
      values.every((days) => days > SPREADSHEET_DAYS.least && days < SPREADSHEET_DAYS.most) &&
      median(values.slice(1).map((days, at) => days - values[at])) < 0.1
    if (!elapsed && isDays) return [...lines, "format: excel # the numbers look like a spreadsheet's days", zone]
    return [...lines, `format: ${elapsed ?? '# seconds, milliseconds, minutes or hours'}`, STAND_IN_ORIGIN]
  }
  lines.push(`format: ${format ?? '# day-first or month-first: the dates could be either'}`)
  if (format === 'time-of-day') lines.push('origin: 2020-01-01 # a stand-in: put the first day')
  const [cell] = last.cells
  const hasOffset =
    cell instanceof StoredTime ? cell.clock === 'utc' : /:.*(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$/.test(textOf(cell))
  return hasOffset || format?.startsWith('epoch') ? lines : [...lines, zone]
}
