// Usage: node bench/brake/real-data.ts FOLDER, which holds relay-valve-table4, hydraulic and metropt3-windows.
import { join } from 'node:path'
import { formatTable, print } from '../../cli/output.ts'
import { accuracy, type Choice, scoreHydraulic, scoreMetro, scoreTable4 } from './public-sets.ts'

const folder = process.argv[2]
if (folder === undefined) throw new Error('Name the folder that holds the three data sets.')

const table4Rows = (['centre', 'standardise'] as const).map((scaling) => {
  const outcomes = scoreTable4(join(folder, 'relay-valve-table4'), scaling)
  return ['Table 4, accuracy', `linear, C 1, ${scaling}`, '', accuracy(outcomes).toFixed(3), outcomes.length]
})
const rowOf = (title: string, { settings, width, validation, test, testCases }: Choice): (string | number)[] => [
  title,
  `${settings.kernel.kind}, C ${settings.cost}, ${width} features`,
  validation.toFixed(3),
  test.toFixed(3),
  testCases,
]
const rows = [
  ...table4Rows,
  rowOf('hydraulic, accuracy', scoreHydraulic(join(folder, 'hydraulic'))),
  rowOf('MetroPT-3, F1', scoreMetro(join(folder, 'metropt3-windows'))),
]
print(formatTable({ columns: ['set', 'settings', 'validation', 'test', 'test cases'], rows }))
