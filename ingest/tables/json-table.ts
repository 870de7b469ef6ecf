// JSON Lines: one record on each line, with its fields as columns.
import { WHOLE_FILE } from '../file-bytes.ts'
import { FILE_LIMITS, overLimit } from '../limits.ts'
import { fieldOf, headerOf, isRecord, pathsLacking, SeenFields, withInnerPaths } from './fields.ts'
import { parseJsonRecord } from './json-record.ts'
import type { Row, Table } from './table.ts'
import { type Lines, linesWithin, type LineSource } from './text-lines.ts'

const LEAST_SCANNED_LINES = 1000
const NOT_A_RECORD = 'The line is not a JSON object. Write one whole record on each line.'

function* recordsIn({ text, firstLine }: Lines): Generator<{ line: string; position: number; record: unknown }> {
  for (const [index, line] of text.split('\n').entries()) {
    if (line.trim() !== '') yield { line, position: firstLine + index, record: parseJsonRecord(line) }
  }
}

/** Records may leave fields out. So the lines are scanned to their end, or until all the wanted fields have come. */
export async function openJsonTable(
  path: string,
  source: LineSource,
  expected: readonly string[],
  wanted: 'expected' | 'all',
): Promise<Table> {
  const seen = new SeenFields()
  let [isComplete, hasGrown] = [false, false]
  for await (const lines of source()) {
    for (const { record } of recordsIn(lines)) if (isRecord(record) && seen.add(record)) hasGrown = true
    if (seen.isOverLimit) {
      throw overLimit(path, `it has more fields than the limit of ${FILE_LIMITS.columns}`, 'Export fewer')
    }
    if (hasGrown) isComplete = wanted === 'expected' && pathsLacking(seen.paths, expected).length === 0
    hasGrown = false
    if (isComplete && lines.firstLine > LEAST_SCANNED_LINES) break
  }
  const paths = withInnerPaths(seen.paths, expected)
  return {
    path,
    header: headerOf(paths),
    positions: 'line',
    async *batches(onRead, range = WHOLE_FILE) {
      for await (const lines of linesWithin(source(onRead), range)) {
        let rows: Row[] = []
        for (const { line, position, record } of recordsIn(lines)) {
          if (isRecord(record)) rows.push({ cells: paths.map((each) => fieldOf(record, each)), position, text: line })
          else rows.push({ cells: [], position, text: line, problem: NOT_A_RECORD })
          if (rows.length * paths.length < FILE_LIMITS.batchCells) continue
          yield rows
          rows = []
        }
        yield rows
      }
    },
  }
}
