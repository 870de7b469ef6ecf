// The rows of a text table that hold no readings: empty ones, comments, units, and the header again.
import { quantityOf } from '../../schemas/units.ts'
import { headerKey, splitHeader } from './header.ts'
import { detached, misreadTable, type Row, textOf } from './table.ts'

/** But not the unit 1/min. */
const FIGURE = /^\s*[+−-]?[.,]?\d(?!\/[ms])/

export function isBlank(cells: readonly unknown[], from: number): boolean {
  for (let index = from; index < cells.length; index++) if ((cells[index] as string).trim() !== '') return false
  return true
}

/** Nearly every row of readings has a number or a time, and no header does. */
function hasFigure(cells: readonly unknown[]): boolean {
  return cells.some((cell) => FIGURE.test(cell as string))
}

/** Loggers put units in a row of their own, under the names. Undefined for any other row. */
export function unitsIn(row: Row | undefined): string[] | undefined {
  if (!row || hasFigure(row.cells)) return undefined
  const units = row.cells.map((cell) =>
    textOf(cell)
      .trim()
      .replace(/^[[(](.*)[\])]$/, '$1')
      .replace(/^-$/, ''),
  )
  return units.some((unit) => unit !== '' && quantityOf(unit)) ? units.map(detached) : undefined
}

export function withUnit(name: string, unit: string | undefined): string {
  return name && unit && splitHeader(name).unit === undefined ? `${name} [${unit}]` : name
}

/** Where files were joined, the header comes again. One that differs stops the file, since its rows would be misread. */
export function fillerTest(
  path: string,
  names: readonly string[],
  units: readonly string[] | undefined,
): (row: Row) => boolean {
  const nameKey = (text: string): string => headerKey(splitHeader(text).name)
  const known = new Set(names.map(nameKey).filter(Boolean))
  const keyOf = (texts: readonly unknown[]): string =>
    texts
      .map((text) => headerKey(textOf(text)).replaceAll(' ', ''))
      .join('\n')
      .trimEnd()
  return (row) => {
    const { cells } = row
    const first = cells[0] as string
    if (first.startsWith('#') && names.length > 1 && (cells.length < names.length || isBlank(cells, 1))) return true
    if (hasFigure(cells) && first.trim() !== names[0]) return false
    if (isBlank(cells, 0) || keyOf(cells) === keyOf(names)) return true
    const shared = cells.filter((cell) => known.has(nameKey(textOf(cell)))).length
    const isHeader = cells.length > 1 && shared >= (known.size > 2 ? 2 : 1)
    const ownUnits = units && !isHeader ? unitsIn(row) : undefined
    if (ownUnits && keyOf(ownUnits) === keyOf(units!)) return true
    if (!isHeader && !ownUnits) return false
    throw misreadTable(
      `${path} line ${row.position}: a second header has other ${isHeader ? 'columns' : 'units'} than the first. ` +
        'Save each table as a file of its own, and give all the files.',
    )
  }
}
