import { openRecordTable } from '../container/record-table.ts'
import { InputError } from '../../schemas/errors.ts'
import { formatOf, unreadFormat } from '../file-bytes.ts'
import type { Mapping } from '../mapping/schema.ts'
import { isRecord } from './fields.ts'
import { withFolderColumns } from './folder-columns.ts'
import { parseJsonRecord } from './json-record.ts'
import { openJsonTable } from './json-table.ts'
import type { Row, Table } from './table.ts'
import { type LineSource, readHead, readLines } from './text-lines.ts'
import { HEAD_LINES, openTextTable } from './text-table.ts'

/** `expected` holds the names of the columns that the caller will look for, and `wanted` says if it reads others too. */
export async function openTable(
  path: string,
  rule: Mapping['table'],
  expected: readonly string[],
  wanted: 'expected' | 'all' = 'all',
): Promise<Table> {
  return withFolderColumns(await openFile(path, rule ?? {}, expected, wanted))
}

async function openFile(
  path: string,
  rule: NonNullable<Mapping['table']>,
  expected: readonly string[],
  wanted: 'expected' | 'all',
): Promise<Table> {
  const format = formatOf(path)
  if (format === 'avro') return openRecordTable(path, expected)
  if (format === 'parquet') return (await import('./parquet-table.ts')).openParquetTable(path, expected)
  if (format === 'wav') return (await import('./wav-table.ts')).openWavTable(path)
  const source: LineSource =
    format === 'zip'
      ? await (await import('./workbook.ts')).readSheetLines(path, rule.sheet)
      : (onRead) => readLines(path, rule.encoding, onRead)
  const head = await readHead(source, HEAD_LINES + (typeof rule.header === 'number' ? rule.header : 0))
  if (format === 'zip') return openTextTable(path, source, head, { ...rule, separator: '\t' }, expected)
  if (head.text.includes('\0')) {
    const formats = 'CSV, JSON Lines, .xlsx, Parquet, Avro or WAV'
    throw new InputError('unknown-format', `${path} is not ${formats}. If it is text, save it as UTF-8.`)
  }
  const lines = head.text.split('\n').filter((line) => line.trim() !== '')
  const records = lines.filter((line) => line.startsWith('{') && isRecord(parseJsonRecord(line)))
  if (2 * records.length >= Math.max(1, lines.length)) return openJsonTable(path, source, expected, wanted)
  if (/^\s*(?:\[\s*[[{]|\{\s*")/.test(head.text)) {
    throw unreadFormat(path, 'one JSON document', "Write one record on each line, as `jq -c '.[]'` does")
  }
  if (/^\s*<(?:\?xml|!doctype|html|table)/i.test(head.text)) throw unreadFormat(path, 'XML or HTML')
  return openTextTable(path, source, head, rule, expected)
}

/** The first rows that have their cells. */
export async function sampleRows(table: Table, count: number): Promise<Row[]> {
  let rows: Row[] = []
  for await (const batch of table.batches()) {
    rows = rows.concat(batch.slice(0, count - rows.length))
    if (rows.length >= count || rows.length * table.header.length > 100 * count) break
  }
  return rows.filter((row) => !row.problem)
}
