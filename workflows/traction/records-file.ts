import { parse } from 'csv-parse/sync'
import { type CaseRecord, HIDDEN } from '../../algorithms/bayes/learning.ts'
import { type BayesNetwork, nodeIndex, stateIndex } from '../../algorithms/bayes/network.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'

/** What pandas, R, pyAgrum and people write for a hidden value. A state of the same name comes first. */
const HIDDEN_MARKS = ['', '?', '*', 'NA', 'N/A', 'nan', 'NaN']

/** Reads a CSV file whose header names nodes and whose cells name states. A node without a column is hidden. */
export function parseRecords(text: string, network: BayesNetwork, source: string): CaseRecord[] {
  let columns: number[] | undefined
  const records: CaseRecord[] = []
  const readRow = (cells: string[]): void => {
    if (!columns) {
      columns = cells.map((name) => nodeIndex(network, name))
      if (new Set(columns).size < columns.length) throw new Error('A node has two columns. Remove one.')
      return
    }
    const record = new Int32Array(network.nodes.length).fill(HIDDEN)
    columns.forEach((index, column) => {
      const node = network.nodes[index]
      if (node.states.includes(cells[column]) || !HIDDEN_MARKS.includes(cells[column]))
        record[index] = stateIndex(node, cells[column])
    })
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
