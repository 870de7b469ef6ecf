import { parse } from 'csv-parse/sync'
import { type CaseRecord, HIDDEN } from '../../algorithms/bayes/learning.ts'
import { type BayesNetwork, type BayesNode, nodeIndex, stateIndex } from '../../algorithms/bayes/network.ts'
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
    parse(text, {
      delimiter,
      record_delimiter: ['\r\n', '\n', '\r'],
      trim: true,
      skip_empty_lines: true,
      skip_records_with_empty_values: true,
      on_record(cells: string[], { lines }) {
        line = lines
        readRow(cells)
        return null
      },
    })
  } catch (error) {
    throw new InputError('bad-records', `${source}, at or after line ${line}: ${messageOf(error)}`, { cause: error })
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
