import { InputError } from '../../schemas/errors.ts'
import { type Conversion, conversionBetween, quantityOf } from '../../schemas/units.ts'
import type { Mapping } from '../mapping/schema.ts'
import { columnName, type Header } from '../tables/header.ts'
import { misreadTable, placeOf, quoted, type Row, type Table } from '../tables/table.ts'

export type DecimalMark = '.' | ','

export interface NumberReader {
  /** NaN for a cell that is missing or cannot be read. */
  readonly read: (cell: unknown) => number
  /** For a cell that gave NaN. Undefined if it only stands for a missing reading. */
  readonly problemWith: (cell: unknown) => string | undefined
}

export interface NumberRule {
  readonly missing?: readonly (string | number)[]
  /** A cell may repeat it, or give another that converts to it. */
  readonly unit?: string
}

const ALWAYS_MISSING = ['', 'nan', '-nan', 'na', 'n/a', '#n/a', 'null', 'none', '-', '--', '–', '—', '\\n']
const WORDS = new Map([
  ['true', 1],
  ['false', 0],
  ...['inf', '+inf', 'infinity', '+infinity'].map((word) => [word, Infinity] as const),
  ...['-inf', '-infinity'].map((word) => [word, -Infinity] as const),
])
const POWERS_OF_TEN = Float64Array.from({ length: 16 }, (_, power) => 10 ** power)
const MAX_EXACT_DIGITS = 15
const MAX_NUMBER_CHARACTERS = 400
const NUMBER: Record<DecimalMark, RegExp> = {
  '.': /^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:[,\s'’]\d{3})+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/,
  ',': /^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:[.\s'’]\d{3})+)(?:,\d*)?|,\d+)(?:e[+-]?\d+)?$/,
}

const tidy = (text: string): string =>
  text
    .trim()
    .toLowerCase()
    .replace('−', '-')
    .replace(/^([+-]) +(?=\d)/, '$1')

/** Undefined where the text is not a number with this decimal mark. */
export function parseNumber(raw: string, mark: DecimalMark): number | undefined {
  const text = tidy(raw)
  if (text.length > MAX_NUMBER_CHARACTERS || !NUMBER[mark].test(text)) return undefined
  return Number(text.replaceAll(mark === '.' ? /[,\s'’]/g : /[.\s'’]/g, '').replace(',', '.'))
}

export function isNumber(cell: unknown): boolean {
  if (typeof cell !== 'string') return ['number', 'bigint', 'boolean'].includes(typeof cell)
  return (parseNumber(cell, '.') ?? parseNumber(cell, ',')) !== undefined
}

export function isEmptyCell(cell: unknown): boolean {
  if (typeof cell === 'string') return cell.trim() === ''
  return cell === null || cell === undefined || (Array.isArray(cell) && cell.length === 0)
}

const NUMBER_AND_UNIT = /^([+−-]?[.,]?\d[\d.,]*(?:e[+-]?\d+)?)(\s?)([^\s\d.,:+-][^\s:]{0,15})$/i

/** For a cell such as `221 km/h`. */
export function splitUnit(cell: unknown): { readonly number: string; readonly unit: string } | undefined {
  const [, number, space, unit] = (typeof cell === 'string' && NUMBER_AND_UNIT.exec(cell.trim())) || []
  // 1A and 2F are names more often than amperes and degrees.
  return unit === undefined || (space === '' && /^[a-z]$/i.test(unit) && /^\d+$/.test(number) && unit !== 'g')
    ? undefined
    : { number, unit }
}

/** The known unit that most of the cells which are not empty repeat. */
export function unitInCells(cells: readonly unknown[]): string | undefined {
  const filled = cells.filter((cell) => !isEmptyCell(cell))
  const units = filled.flatMap((cell) => splitUnit(cell)?.unit ?? []).filter(quantityOf)
  if (2 * units.length <= filled.length) return undefined
  return [...Map.groupBy(units, (unit) => unit)].sort((a, b) => b[1].length - a[1].length)[0][0]
}

/** Nearly every cell is a sign, digits and a decimal mark. This reads those exactly, and gives NaN for the rest. */
function parseShortDecimal(text: string, markCode: number): number {
  const { length } = text
  const first = text.charCodeAt(0) === 0x2d ? 1 : 0
  let digits = 0
  let markAt = -1
  for (let index = first; index < length; index++) {
    const code = text.charCodeAt(index)
    if (code >= 0x30 && code <= 0x39) digits = digits * 10 + (code - 0x30)
    else if (code === markCode && markAt < 0) markAt = index
    else return NaN
  }
  const count = length - first - (markAt < 0 ? 0 : 1)
  if (count < 1) return NaN
  if (count > MAX_EXACT_DIGITS) return markCode === 0x2e ? Number(text) : NaN
  const value = markAt < 0 ? digits : digits / POWERS_OF_TEN[length - 1 - markAt]
  return first === 1 ? -value : value
}

/** `name` is the column's, for messages. */
export function numberReader(name: string, mark: DecimalMark, { missing = [], unit }: NumberRule = {}): NumberReader {
  const markCode = mark.charCodeAt(0)
  const missingTexts = new Set([...ALWAYS_MISSING, ...missing.map((marker) => tidy(String(marker)))])
  const missingNumbers = missing.map((marker) => (typeof marker === 'number' ? marker : parseNumber(marker, mark)))
  let last: { unit: string; conversion: Conversion | undefined } | undefined
  const withUnit = (cell: string): number | undefined => {
    const split = unit === undefined ? undefined : splitUnit(cell)
    const value = split && parseNumber(split.number, mark)
    if (!split || value === undefined) return undefined
    if (last?.unit !== split.unit) last = { unit: split.unit, conversion: conversionBetween(split.unit, unit!) }
    if (missingNumbers.includes(value)) return NaN
    return last.conversion && value * last.conversion.scale + last.conversion.offset
  }
  /** Undefined for a cell that cannot be read. */
  const parse = (cell: unknown): number | undefined => {
    if (cell === '' || cell === null || cell === undefined) return NaN
    if (typeof cell !== 'string') return isNumber(cell) ? Number(cell) : undefined
    return missingTexts.has(tidy(cell)) ? NaN : (parseNumber(cell, mark) ?? WORDS.get(tidy(cell)) ?? withUnit(cell))
  }
  return {
    read(cell) {
      let value = typeof cell === 'string' ? parseShortDecimal(cell, markCode) : typeof cell === 'number' ? cell : NaN
      if (Number.isNaN(value)) value = parse(cell) ?? NaN
      return missingNumbers.length > 0 && missingNumbers.includes(value) ? NaN : value
    },
    problemWith: (cell) =>
      parse(cell) === undefined
        ? `${quoted(cell)} in ${name} is not a number. ${remedyFor(cell, mark, unit)}.`
        : undefined,
  }
}

function remedyFor(cell: unknown, mark: DecimalMark, unit: string | undefined): string {
  const split = splitUnit(cell)
  if (isNumber(cell)) return `The column's decimal mark is "${mark}"`
  if (split && quantityOf(split.unit) && unit) return `The column is in ${unit}, with the decimal mark "${mark}"`
  const isBase64 =
    typeof cell === 'string' && cell.length % 4 === 0 && /^[\w+/]{2,43}==?$|^[A/][A-Z\d+/][\w+/]{2}$/.test(cell)
  return isBase64 || cell instanceof Uint8Array
    ? 'It looks like a decimal without its schema. In Debezium, set "decimal.handling.mode" to double'
    : 'If it stands for a missing reading, list it under "missing" in a mapping'
}

/** Which mark these cells prove, and one such as 1,234 that can be read both ways. */
function weigh(rows: readonly Row[], columns: readonly number[]): { mark?: DecimalMark; doubt?: [Row, string] } {
  let balance = 0
  let doubt: [Row, string] | undefined
  for (const row of rows) {
    for (const column of columns) {
      const whole = row.cells[column]
      if (typeof whole !== 'string' || !/[.,]/.test(whole)) continue
      const cell = splitUnit(whole)?.number ?? whole
      const [point, comma] = [parseNumber(cell, '.') !== undefined, parseNumber(cell, ',') !== undefined]
      if (point && comma) doubt ??= [row, cell]
      else balance += Number(point) - Number(comma)
    }
    if (Math.abs(balance) > 8) break
  }
  return { mark: balance > 0 ? '.' : balance < 0 ? ',' : undefined, doubt }
}

/** Each column's decimal mark: by its own cells, or else by the other columns'. It is never guessed from 1,234. */
export function decimalMarks(
  table: Header,
  sample: readonly Row[],
  columns: readonly number[],
): (column: number) => DecimalMark | undefined {
  const { mark: tableMark } = weigh(sample, columns)
  return (column) => {
    const { mark = tableMark, doubt } = weigh(sample, [column])
    if (mark || !doubt) return mark
    const [row, cell] = doubt
    if (isTakenAsPoint(cell, table)) return '.'
    throw new InputError('ambiguous-number', `${placeOf(table, row.position)}: ${ambiguityOf(cell)}`)
  }
}

/** For a cell such as 1,234. Semicolons are what spreadsheets write where the point groups thousands. */
function isTakenAsPoint(cell: string, table: Pick<Table, 'text'>): boolean {
  return cell.includes('.') && table.text?.separator !== ';'
}

function ambiguityOf(cell: string): string {
  return (
    `${quoted(cell)} may have a decimal mark or a thousands separator. ` +
    `Say which mark is the decimal one in a mapping: "table: { decimal: '${cell.includes(',') ? ',' : '.'}' }".`
  )
}

/** For a column whose first rows held only whole numbers: its first fraction settles the mark. */
function undecidedNumberReader(
  table: Pick<Table, 'text'>,
  readerFor: (mark: DecimalMark) => NumberReader,
  onSettled: () => void,
): NumberReader {
  const byPoint = readerFor('.')
  let settled: NumberReader | undefined
  const read = (cell: unknown): number => {
    if (settled) return settled.read(cell)
    if (typeof cell !== 'string' || !(cell.includes('.') || cell.includes(','))) return byPoint.read(cell)
    const { mark, doubt } = weigh([{ cells: [cell], position: 0 }], [0])
    if (doubt && !isTakenAsPoint(cell, table)) throw misreadTable(ambiguityOf(cell))
    if (mark || doubt) {
      settled = readerFor(mark ?? '.')
      onSettled()
    }
    return (settled ?? byPoint).read(cell)
  }
  return { read, problemWith: (cell) => (settled ?? byPoint).problemWith(cell) }
}

export type NumberReaders = (column: number, rule?: NumberRule) => NumberReader

/** `onSettled` is called when a row after the sample settles a column's decimal mark. */
export function numberReaders(
  table: Header,
  sample: readonly Row[],
  rule: Mapping['table'],
  textColumns: ReadonlySet<number>,
  onSettled: () => void,
): NumberReaders {
  const columns = [...table.header.keys()].filter((column) => !textColumns.has(column))
  const stated = rule?.decimal
  const markOf = stated ? () => stated : decimalMarks(table, sample, columns)
  const marks = new Map<number, DecimalMark | undefined>()
  return (column, { missing = [], unit } = {}) => {
    const own = { missing: [...(rule?.missing ?? []), ...missing], unit }
    const readerFor = (mark: DecimalMark): NumberReader => numberReader(columnName(table, column), mark, own)
    if (!marks.has(column)) marks.set(column, markOf(column))
    const mark = marks.get(column)
    return mark ? readerFor(mark) : undecidedNumberReader(table, readerFor, onSettled)
  }
}
