// The rows of a text table that hold no readings: empty ones, comments, and the headings again.
import { headerKey, splitHeader } from './header.ts'
import { hasFigure, type Headings, unitShareOf, unitsOf } from './headings.ts'
import { misreadTable, type Row, textOf } from './table.ts'

export function isBlank(cells: readonly unknown[], from: number): boolean {
  for (let index = from; index < cells.length; index++) if ((cells[index] as string).trim() !== '') return false
  return true
}

/** Where files were joined, the header comes again. One that differs stops the file, since its rows would be misread. */
export function fillerTest(path: string, { rows, units }: Headings): (row: Row) => boolean {
  const [names] = rows
  const nameKey = (text: string): string => headerKey(splitHeader(text).name)
  const known = new Set(names.map(nameKey).filter(Boolean))
  const keyOf = (texts: readonly unknown[]): string =>
    unitsOf(texts)
      .map((text) => headerKey(text).replaceAll(' ', ''))
      .join('\n')
      .trimEnd()
  const headingKeys = new Set(rows.map(keyOf))
  const firstCells = rows.map(([first]) => first)
  return (row) => {
    const { cells } = row
    const first = cells[0] as string
    if (first.startsWith('#') && names.length > 1 && (cells.length < names.length || isBlank(cells, 1))) return true
    if (hasFigure(cells) && !firstCells.includes(first.trim())) return false
    if (isBlank(cells, 0) || headingKeys.has(keyOf(cells))) return true
    const shared = cells.filter((cell) => known.has(nameKey(textOf(cell)))).length
    const isHeader = cells.length > 1 && shared >= (known.size > 2 ? 2 : 1) && !(first === '' && hasFigure(cells))
    if (!isHeader && !(units && unitShareOf(cells) > 0)) return false
    throw misreadTable(
      `${path} line ${row.position}: a second header has other ${isHeader ? 'columns' : 'units'} than the first. ` +
        'Save each table as a file of its own, and give all the files.',
    )
  }
}
