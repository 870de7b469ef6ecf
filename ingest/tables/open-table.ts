import { openRecordTable } from '../container/record-table.ts'
import { formatOf } from '../file-bytes.ts'
import type { Mapping } from '../mapping/schema.ts'
import type { Row, Table } from './table.ts'
import { openTextTable } from './text-table.ts'

/** `expected` holds the names of the columns that the caller will look for. */
export async function openTable(path: string, rule: Mapping['table'], expected: readonly string[]): Promise<Table> {
  const format = formatOf(path)
  if (format === 'avro') return openRecordTable(path)
  if (format === 'parquet') return (await import('./parquet-table.ts')).openParquetTable(path)
  return openTextTable(path, rule ?? {}, expected)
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
