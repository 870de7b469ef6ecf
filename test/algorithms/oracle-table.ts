import { readFileSync } from 'node:fs'
import { gunzipSync } from 'node:zlib'
import { parse } from 'csv-parse/sync'
import { referencePath } from '../support/reference.ts'

/** The named columns of a table that an oracle points to. */
export function readOracleTable(file: string, columns: string[], delimiter = ',') {
  const bytes = readFileSync(referencePath('oracles', file))
  const records = parse<Record<string, string>>(file.endsWith('.gz') ? gunzipSync(bytes) : bytes, {
    columns: true,
    delimiter,
  })
  return records.map((record) => columns.map((column) => Number(record[column])))
}
