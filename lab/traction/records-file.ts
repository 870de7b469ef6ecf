import { type CaseRecord, HIDDEN } from '../../algorithms/bayes/learning.ts'
import { type BayesNetwork, type BayesNode, nodeIndex, stateIndex } from '../../algorithms/bayes/network.ts'
import { cellText } from '../../ingest/rows/texts.ts'
import { RowSplitter } from '../../ingest/tables/split-rows.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'

/** What pandas, R, pyAgrum and people write for a hidden value. A state of the same name comes first. */
const HIDDEN_MARKS = ['', '?', '*', 'NA', 'N/A', 'n/a', 'nan', 'NaN']

/** Reads a CSV file whose header names nodes and whose cells name states. A node without a column is hidden. */
export function parseRecords(text: string, network: BayesNetwork, source: string): CaseRecord[] {
  let columns: { column: number; node: number }[] | undefined
  const records: CaseRecord[] = []
  const readRow = (cells: string[]): void => {
    if (!columns) {
      // pandas writes its row numbers under no name.
      columns = cells.flatMap((name, column) => (name === '' ? [] : { column, node: nodeIndex(network, name) }))
      if (new Set(columns.map(({ node }) => node)).size < columns.length)
        throw new Error('A node has two columns. Remove one.')
      return
    }
    const record = new Int32Array(network.nodes.length).fill(HIDDEN)
    for (const { column, node } of columns) record[node] = stateOf(network.nodes[node], cells[column])
    records.push(record)
  }
  let line = 1
  try {
    const delimiter = /^[^,;\t]*([,;\t])/.exec(text)?.[1] ?? ','
    const lines = text.split(/\r\n?|\n/)
    const splitter = new RowSplitter(delimiter)
    const rows = splitter.push({ text: lines.join('\n'), firstLine: 1, count: lines.length }).concat(splitter.end())
    let width: number | undefined
    for (const row of rows) {
      line = row.position
      const cells = row.cells.map(cellText)
      if (row.problem) throw new Error(row.problem)
      if (cells.every((cell) => cell === '')) continue
      width ??= cells.length
      if (cells.length !== width) throw new Error(`The row has ${cells.length} cells where the header has ${width}.`)
      readRow(cells)
    }
  } catch (error) {
    throw new InputError('bad-records', `${source}, line ${line}: ${messageOf(error)}`, { cause: error })
  }
  if (records.length === 0)
    throw new InputError(
      'bad-records',
      `${source} holds no records. Give a header of node names, then a row of states for each record.`,
    )
  return records
}

function stateOf(node: BayesNode, cell: string): number {
  if (node.states.includes(cell)) return stateIndex(node, cell)
  // In a column that has gaps, pandas writes 1 as 1.0.
  return HIDDEN_MARKS.includes(cell) ? HIDDEN : stateIndex(node, cell.replace(/(?<=^\d+)\.0$/, ''))
}
