import { InputError } from '../../schemas/errors.ts'
import type { ColumnRule } from '../mapping/schema.ts'
import { placeOf, quoted, type Table } from './table.ts'

export type Header = Pick<Table, 'path' | 'header' | 'otherHeaders' | 'firstFolderColumn' | 'positions' | 'text'>

/** Headers match whatever their case and spacing. */
export function headerKey(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replaceAll(/[\s_]+/g, ' ')
    .trim()
}

/** `speed [km/h]` or `speed (km/h)`, also with the full-width brackets of Chinese and Japanese. */
export function splitHeader(text: string): { readonly name: string; readonly unit: string | undefined } {
  const trimmed = text
    .replaceAll(/\s+/g, ' ')
    .replaceAll(/[（）［］【】]/g, (bracket) => '()[][]'['（）［］【】'.indexOf(bracket)])
    .trim()
  const open = trimmed.endsWith(']') ? trimmed.indexOf('[') : trimmed.endsWith(')') ? trimmed.indexOf('(') : -1
  if (open < 1) return { name: trimmed, unit: undefined }
  return {
    name: trimmed
      .slice(0, open)
      .replace(/[\s_]$/, '')
      .trim(),
    unit: trimmed.slice(open + 1, -1).trim(),
  }
}

export function headerPlace(table: Header): string {
  const line = table.text?.headerLine
  return typeof line === 'number' ? placeOf(table, line) : table.path
}

/** The closest kind of match wins: exact, then in any case, then without the header's unit, then in another row of headings. */
export function findColumn(table: Header, rule: ColumnRule): number | undefined {
  if (typeof rule === 'number') return rule <= table.header.length ? rule - 1 : undefined
  const key = headerKey(rule)
  const tests = [
    (name: string) => name === rule,
    (name: string) => headerKey(name) === key,
    (name: string) => headerKey(splitHeader(name).name) === key,
  ]
  for (const test of tests) {
    const [first, last] = [table.header.findIndex(test), table.header.findLastIndex(test)]
    if (first < 0) continue
    if (first === last) return first
    throw new InputError(
      'ambiguous-column',
      `${headerPlace(table)}: columns ${first + 1} and ${last + 1} are both ${quoted(rule)}. ` +
        'Rename one, or give its number in a mapping.',
    )
  }
  for (const names of table.otherHeaders ?? []) {
    const columns = [...table.header.keys()].filter((column) => headerKey(names[column] ?? '') === key)
    if (columns.length === 1) return columns[0]
  }
  return undefined
}

export function requireColumn(table: Header, rule: ColumnRule, remedy: string): number {
  const column = findColumn(table, rule)
  if (column !== undefined) return column
  requireDecoded(table.header.join(), headerPlace(table))
  const names = table.header.filter((name) => name !== '')
  const shown = `${names.slice(0, 12).map(quoted).join(', ')}${names.length > 12 ? ' and more' : ''}`
  const found = names.length > 0 ? `The columns are ${shown}` : 'No header was found'
  throw new InputError(
    'missing-column',
    `${headerPlace(table)}: there is no column ${quoted(rule)}. ${found}. ${remedy}.`,
  )
}

export function columnName(table: Header, column: number): string {
  return table.header[column] ? quoted(table.header[column]) : `column ${column + 1}`
}

/** Names and units with a lost character would be kept wrong for ever. */
export function requireDecoded(text: string, place: string): void {
  if (!text.includes('\ufffd')) return
  throw new InputError(
    'bad-encoding',
    `${place}: the text is not UTF-8. Save the file as UTF-8, or name its encoding in a mapping: ` +
      '"table: { encoding: windows-1252 }" for Western Europe, or windows-1250, windows-1251, gbk, shift_jis or euc-kr. `wheeltapper mapping` takes it as --encoding.',
  )
}
