// CSV and its kin, as people save them: with any separator, title rows, empty rows and repeated headers.
import { WHOLE_FILE } from '../file-bytes.ts'
import { FILE_LIMITS, overLimit } from '../limits.ts'
import type { Mapping } from '../mapping/schema.ts'
import { checkEnd, endingsOf } from './cut-end.ts'
import { fillerTest, isBlank } from './filler-rows.ts'
import { headerKey, splitHeader } from './header.ts'
import { hasFigure, readHeadings } from './headings.ts'
import { RowSplitter } from './split-rows.ts'
import { detached, type Row, type Table, textOf } from './table.ts'
import { type Lines, type LineSource, linesWithin } from './text-lines.ts'

/** In order of preference: a comma may be a decimal mark, and the others cannot. */
const SEPARATORS = ['\t', ';', '|', ',']
export const HEAD_LINES = 200

type TableRule = NonNullable<Mapping['table']>

/** `expected` holds names that the header is likely to have, which tell it from a title. */
export function openTextTable(
  path: string,
  source: LineSource,
  head: Lines,
  rule: TableRule,
  expected: readonly string[],
): Table {
  const expectedKeys = new Set(expected.map(headerKey))
  const { separator, headerRow, width, rows } = findLayout(head, rule, expectedKeys)
  const headerLine = rule.header === 'none' ? 0 : (headerRow?.position ?? 0)
  const cells = rule.header === 'none' ? Array.from({ length: width }, () => '') : (headerRow?.cells ?? [])
  if (cells.length > FILE_LIMITS.columns) {
    const problem = `${cells.length} columns are over the limit of ${FILE_LIMITS.columns}`
    throw overLimit(`${path} line ${headerLine || 1}`, problem, 'Export fewer, with one row for each time')
  }
  const names = cells.map((cell) => detached(textOf(cell).trim()))
  // A separator at the end of the header adds no column.
  while (headerLine > 0 && names.length > width && names.at(-1) === '') names.pop()
  const firstRows = rows.filter((row) => row.position > headerLine)
  const above = rows.find((row) => row.position === headerLine - 1)?.cells ?? []
  const headings = readHeadings(names, headerLine, above, headerLine > 0 ? firstRows : [])
  const { header, lastLine } = headings
  // Some loggers write a last column, such as a comment, only in the rows that have something in it.
  const mayBeAbsent = (name: string): boolean =>
    splitHeader(name).unit === undefined && !expectedKeys.has(headerKey(name))
  const leastWidth =
    width > 1 && header.slice(width).every(mayBeAbsent) ? Math.min(width, header.length) : header.length

  const isFiller = fillerTest(path, headings)
  const dataOf = (split: Row[]): Row[] => {
    const data: Row[] = []
    for (const row of split) {
      if (row.position <= lastLine || isFiller(row)) continue
      data.push(row.cells.length === header.length || row.problem ? row : fitWidth(row, leastWidth, header.length))
    }
    return data
  }
  const endings = endingsOf(firstRows)
  return {
    path,
    header,
    otherHeaders: headings.rows,
    positions: 'line',
    text: { separator, headerLine: headerLine || 'none' },
    async *batches(onRead, range = WHOLE_FILE) {
      const splitter = new RowSplitter(separator)
      for await (const lines of linesWithin(source(onRead), range)) {
        const data = dataOf(splitter.push(lines))
        yield lines.ending === 'none' ? data.map((row) => checkEnd(row, endings)) : data
      }
      if (splitter.isInsideQuote && range.to < Infinity) throw new Error(`${path} was divided inside a quoted cell.`)
      yield dataOf(splitter.end())
    },
  }
}

interface Layout {
  readonly separator: string
  readonly headerRow: Row | undefined
  /** The most usual number of cells. */
  readonly width: number
  /** The first ones that are not blank. */
  readonly rows: readonly Row[]
  readonly score: number
}

function findLayout(head: Lines, rule: TableRule, expected: ReadonlySet<string>): Layout {
  const layoutWith = (separator: string): Layout => {
    const splitter = new RowSplitter(separator)
    const rows = [...splitter.push(head), ...splitter.end()].filter((row) => !isBlank(row.cells, 0))
    const byWidth = Map.groupBy(rows, (row) => row.cells.length)
    const [width = 0] = [...byWidth.keys()].toSorted((a, b) => byWidth.get(b)!.length - byWidth.get(a)!.length || b - a)
    let best: Layout = { separator, headerRow: undefined, width, rows, score: width > 1 ? 0 : -1 }
    for (const row of rule.header === 'none' ? [] : rule.header ? rows : withoutPreamble(rows, width)) {
      const score =
        row.position === rule.header ? row.cells.length : rule.header ? 0 : headerScore(row, width, expected)
      if (score > Math.max(0, best.score)) best = { separator, headerRow: row, width, rows, score }
    }
    return best
  }
  if (rule.separator) return layoutWith(rule.separator)
  const layouts = SEPARATORS.map(layoutWith)
  if (layouts.every((layout) => layout.width < 2)) layouts.push(layoutWith(' '))
  return layouts.reduce((best, layout) => (layout.score > best.score ? layout : best))
}

/** Expected names count most, then words in a row that is as wide as the data. */
function headerScore({ cells }: Row, width: number, expected: ReadonlySet<string>): number {
  const texts = cells.slice(0, FILE_LIMITS.columns).map(textOf)
  const known = texts.filter((text) => expected.has(headerKey(text)) || expected.has(headerKey(splitHeader(text).name)))
  const words = texts.filter(isWord)
  const fits = Math.abs(cells.length - width) <= 1 || (cells.length > width && isBlank(cells, width))
  return known.length * FILE_LIMITS.columns + (fits ? words.length : 0)
}

/** A preamble of properties may hold expected names too, as in `Time,08:00`. Its figures tell it from the header. */
function withoutPreamble(rows: readonly Row[], width: number): readonly Row[] {
  const firstData = rows.findIndex(
    ({ cells }) => cells.length === width && !isWord(textOf(cells[0])) && hasFigure(cells),
  )
  const above = rows.slice(0, Math.max(0, firstData))
  const lastWords = above.findLastIndex(
    ({ cells }) => !hasFigure(cells) && cells.length >= width && cells.map(textOf).filter(isWord).length > width / 2,
  )
  return rows.slice(
    Math.max(
      0,
      above.slice(0, lastWords + 1).findLastIndex(({ cells }) => hasFigure(cells)),
    ),
  )
}

function isWord(text: string): boolean {
  return /^[^\p{L}\d]*\p{L}/u.test(text) && !/^\s*(?:nan|null|n\/?a)\s*$/i.test(text)
}

function fitWidth(row: Row, leastWidth: number, width: number): Row {
  const { cells } = row
  if (cells.length > width && isBlank(cells, width)) return row
  if (cells.length >= leastWidth && cells.length < width) {
    return { ...row, cells: cells.concat(Array<string>(width - cells.length).fill('')) }
  }
  const cause = row.cells.length > width ? 'a separator or decimal comma outside quotes' : 'a line that was cut short'
  return { ...row, problem: `The row has ${row.cells.length} cells where the table has ${width}. Look for ${cause}.` }
}
