// One sheet of an .xlsx workbook as lines of tab-separated text, so that it is read by the same rules as CSV.
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate'
import readXlsxFile from 'read-excel-file/node'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { withFile } from '../file-bytes.ts'
import { FILE_LIMITS, MIB, overLimit } from '../limits.ts'
import { headerKey } from './header.ts'
import { quoted, textOf } from './table.ts'
import type { LineSource } from './text-lines.ts'

const DAY_MS = 86_400_000
const REMEDY = 'Save the sheet as CSV'
const LINES_IN_A_PIECE = 512
/** The library's time grows with the square of a sheet's size, until its stack overflows. So it reads slices of rows. */
const LEAST_SLICE_BYTES = MIB
const ROW_START = /<(?:\w+:)?row\s(?:[^<>]*\s)?r=["'](\d+)/g
const SHEET = /<(?:\w+:)?sheetData\b/

type Files = Record<string, Uint8Array>

interface Sheet {
  readonly sheet: string
  /** The lines of each slice, and the number of cells in each of those. */
  readonly slices: { readonly lines: readonly string[]; readonly width: number }[]
}

export async function readSheetLines(path: string, name: string | undefined): Promise<LineSource> {
  let lines: string[]
  try {
    lines = linesOf(chooseSheet(path, await readSheets(unpack(path)), name))
  } catch (error) {
    if (error instanceof InputError) throw error
    const problem = messageOf(error)
    throw new InputError(
      'damaged-file',
      `${path} cannot be read as a workbook or a ZIP archive: ${problem}. ${REMEDY}.`,
    )
  }
  return async function* () {
    for (let first = 0; first < lines.length; first += LINES_IN_A_PIECE) {
      const piece = lines.slice(first, first + LINES_IN_A_PIECE)
      yield { text: piece.join('\n'), firstLine: first + 1, count: piece.length }
    }
  }
}

function unpack(path: string): Files {
  const tooLarge = (): InputError =>
    overLimit(path, `a workbook may be ${FILE_LIMITS.workbookBytes / MIB} MiB when unpacked`, REMEDY)
  const packed = withFile(path, (file) => {
    if (file.size > FILE_LIMITS.workbookBytes) throw tooLarge()
    return file.read(0, file.size)
  })
  let bytes = 0
  const files = unzipSync(packed, {
    filter({ name, size, originalSize }) {
      if (!/^xl\/.*\.(?:xml|rels)$/.test(name)) return false
      if ((bytes += Math.max(size, originalSize)) > FILE_LIMITS.workbookBytes) throw tooLarge()
      return true
    },
  })
  if (!files['xl/workbook.xml']) {
    const problem = 'is a ZIP archive, or a workbook that is not .xlsx. Neither is read'
    throw new InputError('unknown-format', `${path} ${problem}. Unpack it, or save it as .xlsx or CSV.`)
  }
  let cells = 0
  return editSheets(files, (given) => {
    const xml = withAddresses(given)
    if ((cells += cellCountOf(xml)) > FILE_LIMITS.workbookCells) {
      throw overLimit(path, `its sheets span over ${FILE_LIMITS.workbookCells} cells, which is the limit`, REMEDY)
    }
    // The library reads an error such as #DIV/0! as an empty cell. As text, it is reported.
    return xml.replaceAll(' t="e"', ' t="str"')
  })
}

/** Rows and cells need not give their places, and some writers leave them out. The library needs them. */
function withAddresses(xml: string): string {
  let [row, column] = [0, 0]
  return xml.replaceAll(/<((?:\w+:)?(row|c))(?=[\s/>])([^<>]*)/g, (tag, name: string, kind: string, rest: string) => {
    const [stated, letters = '', number] = /\sr=["']([A-Z]*)(\d+)/.exec(rest) ?? []
    if (kind === 'row') [row, column] = [stated ? Number(number) : row + 1, 0]
    else column = stated ? columnNumberOf(letters) : column + 1
    return stated ? tag : `<${name} r="${kind === 'row' ? '' : lettersOf(column)}${row}"${rest}`
  })
}

function columnNumberOf(letters: string): number {
  let column = 0
  for (let at = 0; at < letters.length; at++) column = 26 * column + letters.charCodeAt(at) - 64
  return column
}

function lettersOf(column: number): string {
  return column === 0 ? '' : lettersOf(Math.floor((column - 1) / 26)) + String.fromCharCode(65 + ((column - 1) % 26))
}

function editSheets(files: Files, edit: (xml: string) => string): Files {
  const entries = Object.entries(files).map(([name, bytes]) => {
    const xml = strFromU8(bytes)
    return [name, SHEET.test(xml) ? strToU8(edit(xml)) : bytes] as const
  })
  return Object.fromEntries(entries)
}

/** The library fills the whole rectangle up to the last row and column that hold a value. */
function cellCountOf(xml: string): number {
  let [rows, columns] = [0, 1]
  for (const [, letters, row, isEmpty] of xml.matchAll(/\sr=["']([A-Z]*)(\d+)["'][^<>/]{0,400}(\/?)/g)) {
    rows = Math.max(rows, Number(row))
    if (!isEmpty) columns = Math.max(columns, columnNumberOf(letters))
  }
  return rows * columns
}

const lastRowOf = (xml: string): number => xml.matchAll(ROW_START).reduce((_last, [, row]) => Number(row), 0)

/** Whole sheets, with their rows counted afresh. Each ends in a row with one cell, which is not the sheet's own. */
function* slicesOf(xml: string, length: number): Generator<string, undefined> {
  const [first, end] = [xml.search(/<(?:\w+:)?row\s/), xml.search(/<\/(?:\w+:)?sheetData>/)]
  if (first < 0 || end < first) {
    yield xml
    return
  }
  const rowStart = new RegExp(ROW_START)
  const address = /(<(?:\w+:)?(?:row|c)\s(?:[^<>]*?\s)?r=["'][A-Z]*)(\d+)/g
  for (let [from, rowsBefore] = [first, 0]; from < end;) {
    rowStart.lastIndex = from + length
    const next = rowStart.exec(xml)
    const to = next?.index ?? end
    const nextRow = next ? Number(next[1]) : 1 + lastRowOf(xml.slice(from, to))
    // The library drops empty rows at the end, which would shift the line numbers after them.
    const mark = `<row r="${nextRow}"><c r="A${nextRow}"><v>0</v></c></row>`
    const rows = (xml.slice(from, to) + mark).replaceAll(
      address,
      (_all, start: string, row: string) => start + (Number(row) - rowsBefore),
    )
    yield xml.slice(0, first) + rows + xml.slice(end)
    ;[from, rowsBefore] = [to, nextRow - 1]
  }
}

async function readSheets(files: Files): Promise<Sheet[]> {
  const texts = Object.entries(files).map(([name, bytes]) => ({ name, xml: strFromU8(bytes) }))
  // The other files, such as the shared strings, are read again with each slice.
  const length = texts.reduce((sum, { xml }) => sum + (SHEET.test(xml) ? 0 : xml.length), LEAST_SLICE_BYTES)
  const slicers = texts.flatMap(({ name, xml }) => (SHEET.test(xml) ? { name, slices: slicesOf(xml, length) } : []))
  const sheets = new Map<string, Sheet>()
  for (;;) {
    const next = slicers.map(({ name, slices }) => [name, slices.next().value] as const)
    if (next.every(([, xml]) => xml === undefined)) return [...sheets.values()]
    const own = next.map(([name, xml]) => [name, strToU8(xml ?? '<worksheet><sheetData/></worksheet>')] as const)
    const sliced = { ...files, ...Object.fromEntries(own) }
    // The library rounds a time down, so 08:00 can become 07:59:59.999. Without the cells' styles it gives the days.
    const plain = await readWhole(editSheets(sliced, (xml) => xml.replaceAll(/ s="\d+"/g, '')))
    for (const [index, { sheet, data }] of (await readWhole(sliced)).entries()) {
      const days = plain[index].data
      const lines = data
        .slice(0, -1)
        .map((cells, row) => cells.map((cell, column) => cellOf(cell, days[row][column])).join('\t'))
      if (!sheets.has(sheet)) sheets.set(sheet, { sheet, slices: [] })
      if (lines.length > 0) sheets.get(sheet)!.slices.push({ lines, width: data[0].length })
    }
  }
}

function readWhole(files: Files): ReturnType<typeof readXlsxFile<number>> {
  const { buffer, byteOffset, length } = zipSync(files, { level: 0 })
  return readXlsxFile(Buffer.from(buffer, byteOffset, length))
}

function linesOf({ slices }: Sheet): string[] {
  const most = Math.max(0, ...slices.map(({ width }) => width))
  return slices.flatMap(({ lines, width }) => lines.map((line) => line + '\t'.repeat(most - width)))
}

function chooseSheet(path: string, sheets: readonly Sheet[], name: string | undefined): Sheet {
  const holdsReadings = ({ slices }: Sheet): boolean =>
    slices.some(({ lines }) => lines.filter((line) => /(?:^|\t)-?\d.*\t-?\d/.test(line)).length > 1)
  const found = sheets.filter(name === undefined ? holdsReadings : ({ sheet }) => headerKey(sheet) === headerKey(name))
  if (found.length === 1 || (name === undefined && found.length === 0)) return found[0] ?? sheets[0]
  const problem = name === undefined ? 'has readings on several sheets' : `has no sheet ${quoted(name)}`
  throw new InputError(
    'ambiguous-sheet',
    `${path} ${problem}. Its sheets are ${sheets.map(({ sheet }) => quoted(sheet)).join(', ')}. Choose one in a ` +
      'mapping: "table: { sheet: NAME }", or save each as a file of its own.',
  )
}

function cellOf(cell: unknown, days: unknown): string {
  if (!(cell instanceof Date)) {
    const text = textOf(cell).replaceAll(/[\t\r\n]/g, ' ')
    return text.includes('"') ? `"${text.replaceAll('"', '""')}"` : text
  }
  const exactMs = typeof days === 'number' ? Math.round(days * DAY_MS) : cell.getTime()
  // The two differ by whole days, which the workbook's epoch decides, and by the library's rounding.
  const text = new Date(exactMs + DAY_MS * Math.round((cell.getTime() - exactMs) / DAY_MS)).toJSON() ?? ''
  return typeof days === 'number' && days < 1 ? text.slice(11, -1) : text.slice(0, -1).replace('T00:00:00.000', '')
}
