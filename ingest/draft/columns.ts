// What a table's columns hold, by a sample of its rows.
import { isEmptyCell, isNumber, parseNumber, splitUnit, unitInCells } from '../rows/numbers.ts'
import { type Role, suggests } from '../rows/roles.ts'
import { SAMPLE_ROWS } from '../rows/row-reader.ts'
import { cellText } from '../rows/texts.ts'
import { itemsOf } from '../tables/fields.ts'
import { headerKey, splitHeader } from '../tables/header.ts'
import { detached, type Row, type Table } from '../tables/table.ts'

/** A column with more different texts than this holds no names. */
const MAX_NAMES = 2000
/** Over a twentieth of the first rows, which is the share of repeated times that shows a second series. */
const ROWS_FOR_EACH_NAME = 64
const MAX_SAMPLE_CELLS = 2_000_000

export interface Column {
  readonly index: number
  readonly header: string
  /** How a mapping refers to it. */
  readonly rule: string | number
  /** The sample's cells that are not empty. */
  readonly cells: readonly unknown[]
  /** Its different texts, in the order in which they come. */
  readonly texts: readonly string[]
}

/** The first rows, and the first few of each name that comes later. A table may be sorted by vehicle or by signal. */
export async function sampleOf(table: Table): Promise<{ rows: Row[]; listed: Set<number> }> {
  const sample: Row[] = []
  /** The columns whose lists were taken apart into rows. */
  const listed = new Set<number>()
  const counts = new Map(table.header.keys().map((column) => [column, new Map<string, number>()]))
  const hasRareName = (cells: readonly unknown[]): boolean => {
    let isRare = false
    for (const [column, names] of counts) {
      const name = cellText(cells[column])
      const count = names.get(name) ?? 0
      if (count >= ROWS_FOR_EACH_NAME) continue
      names.set(count === 0 ? detached(name) : name, count + 1)
      const isReading = /^-?\d*[.,]\d+$|\d:\d\d/.test(name)
      if (isReading || names.size > MAX_NAMES) counts.delete(column)
      else isRare = true
    }
    return isRare
  }
  for await (const rows of table.batches()) {
    for (const { cells: whole, position, problem } of rows) {
      if (problem) continue
      // A list of texts names the items of the lists beside it.
      const list = whole.findIndex((cell) => Array.isArray(cell) && typeof cell[0] === 'string' && !isNumber(cell[0]))
      if (list >= 0) for (const [column, cell] of whole.entries()) if (Array.isArray(cell)) listed.add(column)
      for (const cells of list < 0 ? [whole] : itemsOf(whole, list)) {
        if (!hasRareName(cells) && sample.length >= SAMPLE_ROWS) continue
        sample.push({ cells: cells.map((cell) => (typeof cell === 'string' ? detached(cell) : cell)), position })
        if (sample.length * cells.length >= MAX_SAMPLE_CELLS) return { rows: sample, listed }
      }
    }
    if (counts.size === 0 && sample.length >= SAMPLE_ROWS) break
  }
  return { rows: sample, listed }
}

export function columnsOf({ header }: Table, sample: readonly Row[]): Column[] {
  const byKey = Map.groupBy(header, headerKey)
  return header.map((name, index) => {
    const cells = sample.flatMap((row) => row.cells[index]).filter((cell) => !isEmptyCell(cell))
    const isUnique = name !== '' && byKey.get(headerKey(name))!.length === 1
    return { index, header: name, rule: isUnique ? name : index + 1, cells, texts: [...new Set(cells.map(cellText))] }
  })
}

export const oneOrList = (columns: readonly Column[]): Column['rule'] | Column['rule'][] =>
  columns.length > 1 ? columns.map(({ rule }) => rule) : columns[0].rule

/** Also by a nested field's last name, and by the words of `vehicleId`. */
export function hasRole({ header }: Column, role: Role): boolean {
  const words = header.replaceAll(/(?<=[a-z])(?=[A-Z])/g, ' ')
  return [header, words, words.replaceAll('.', ' '), words.slice(words.lastIndexOf('.') + 1)].some((each) =>
    suggests(each, role),
  )
}

export const unitOf = ({ header, cells }: Column): string | undefined => splitHeader(header).unit ?? unitInCells(cells)

/** A state word may fill most of a column, but it is only one of its different texts. */
export function isNumeric(column: Column): boolean {
  const count = column.texts.filter((text) => isNumber(text) || /^(?:true|false)$/i.test(text)).length
  return (
    count > column.texts.length / 2 ||
    column.cells.filter(isNumber).length > column.cells.length / 2 ||
    unitInCells(column.cells) !== undefined
  )
}

export function numbersIn(cells: readonly unknown[]): number[] {
  return cells.flatMap((cell) => {
    const text = splitUnit(cell)?.number ?? cellText(cell)
    return parseNumber(text, '.') ?? parseNumber(text, ',') ?? []
  })
}
