// The header and the rows under it that also describe the columns: more names, units, addresses and types.
import { quantityOf } from '../../schemas/units.ts'
import { splitHeader } from './header.ts'
import { detached, type Row, textOf } from './table.ts'

/** The start of a number or a time, but not of the unit 1/min. */
const FIGURE = /^\s*[+−-]?[.,]?\d(?!\/[ms])/
const MAX_HEADING_ROWS = 32

export const isFigure = (cell: unknown): boolean => FIGURE.test(cell as string)

/** Nearly every row of readings has a number or a time, and most headers do not. */
export const hasFigure = (cells: readonly unknown[]): boolean => cells.some(isFigure)

export interface Headings {
  /** With their units. */
  readonly header: readonly string[]
  /** The header's own row, then those under it. */
  readonly rows: readonly (readonly string[])[]
  readonly units: readonly string[] | undefined
  readonly lastLine: number
}

export const unitsOf = (cells: readonly unknown[]): string[] =>
  cells.map((cell) =>
    textOf(cell)
      .trim()
      .replace(/^[[(](.*)[\])]$/, '$1')
      .replace(/^-$/, ''),
  )

/** Of the cells that are not empty, the share that are known units. */
export function unitShareOf(cells: readonly unknown[]): number {
  const units = hasFigure(cells) ? [] : unitsOf(cells).filter(Boolean)
  return units.filter(quantityOf).length / Math.max(1, units.length)
}

/** `above` holds the cells of the line over the header, and `below` the first rows under it. */
export function readHeadings(
  names: readonly string[],
  headerLine: number,
  above: readonly unknown[],
  below: readonly Row[],
): Headings {
  const under = headingRowsIn(below)
  const rows = under.map(({ cells }) => cells.map((cell) => detached(textOf(cell).trim())))
  const [likeliest] = rows.toSorted((a, b) => unitShareOf(b) - unitShareOf(a))
  // A few names such as v or A are units by chance. That matters only where the header needs more names.
  const isUnits = likeliest && unitShareOf(likeliest) > (areDistinct(withoutOrdinals(names)) ? 0 : 0.49)
  const units = isUnits ? unitsOf(likeliest) : undefined
  const joined = joinNames(
    names,
    rows.filter((row) => !isUnits || row !== likeliest),
  )
  const header = withGroups(joined, above).map((name, column) => withUnit(name, units?.[column]))
  return { header, rows: [names, ...rows], units, lastLine: under.at(-1)?.position ?? headerLine }
}

/** A number in brackets, as in `Temp(2)`, counts the sensors where a row gives their unit. */
function withUnit(name: string, unit: string | undefined): string {
  if (!name || !unit) return name
  const own = splitHeader(name)
  if (own.unit === undefined) return `${name} [${unit}]`
  return /^\d+$/.test(own.unit) && own.unit !== unit ? `${own.name}(${own.unit}) [${unit}]` : name
}

/** Names that repeat are told apart by the line above, where a merged cell such as `Bogie 1` heads several of them. */
function withGroups(names: readonly string[], above: readonly unknown[]): readonly string[] {
  const counts = Map.groupBy(names, (name) => name)
  // Repeated times are paired with their channels by their places.
  const isRepeated = (name: string): boolean => name !== '' && counts.get(name)!.length > 1 && !/time|date/i.test(name)
  let group = ''
  const grouped = names.map((name, column) => {
    group = textOf(above[column]).trim() || group
    return isRepeated(name) ? detached(`${group} ${name}`.trim()) : name
  })
  const changed = grouped.filter((_name, column) => isRepeated(names[column]))
  return new Set(changed).size === changed.length && !changed.some((name) => counts.has(name)) ? grouped : names
}

/** The rows before the first that begins the readings. Without times or units, they may be bad readings instead. */
function headingRowsIn(below: readonly Row[]): readonly Row[] {
  const head = below.slice(0, MAX_HEADING_ROWS)
  const isTimed = ({ cells }: Row): boolean =>
    cells.some((cell) => /\d:\d\d|\d[-/.]\d+[-/.]\d|\d{9}/.test(textOf(cell)))
  const firstTimed = head.findIndex(isTimed)
  const isWords = ({ cells, problem }: Row): boolean => !hasFigure(cells) && problem === undefined
  if (firstTimed >= 0) return head.slice(0, head.slice(0, firstTimed).findLastIndex(isWords) + 1)
  const firstFigure = head.findIndex((row) => !isWords(row))
  const words = firstFigure < 0 ? head : head.slice(0, firstFigure)
  return words.some(({ cells }) => unitShareOf(cells) > 0) ? words : []
}

const withoutOrdinals = (names: readonly string[]): string[] => names.map((name) => (/^\d+$/.test(name) ? '' : name))

/** The first column may be unnamed, as the numbers of rows are. */
function areDistinct(names: readonly string[]): boolean {
  return new Set(names).size === names.length && !names.slice(1).includes('')
}

/** Adds the rows' words to the names until each column has its own. A merged cell stands for the empty ones after it. */
function joinNames(first: readonly string[], rows: readonly (readonly string[])[]): readonly string[] {
  let names = withoutOrdinals(first)
  for (const row of rows) {
    if (areDistinct(names)) break
    const own = names.map((_name, column) => row[column] ?? '')
    let group = ''
    names = names.map((name, column) => {
      if (own[column] === '') return ((group = ''), name)
      group = name || (first[column] === '' ? group : '')
      return `${group} ${own[column]}`.trim()
    })
  }
  return names.map((name, column) => name || first[column])
}
