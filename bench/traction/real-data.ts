// Usage: node bench/traction/real-data.ts FOLDER, which holds pmsm-inverter and itsc.
import { join } from 'node:path'
import { formatTable, print } from '../../cli/output.ts'
import { scoreInverter, scoreWindings } from './public-sets.ts'

const folder = process.argv[2]
if (folder === undefined) throw new Error('Name the folder that holds the two data sets.')

const rows = (['development', 'test'] as const).map((split) => {
  const { windows, allSignals, currents, currentsWithoutHeat } = scoreInverter(join(folder, 'pmsm-inverter'), split)
  return [split, windows, allSignals, currents, currentsWithoutHeat]
})
print('pmsm-inverter, macro F1')
print(
  formatTable({ columns: ['split', 'windows', 'all signals', 'currents', 'currents, overheating as healthy'], rows }),
)
const { files, wrong } = scoreWindings(join(folder, 'itsc'))
print(`\nitsc: ${files - wrong.length} of ${files} files right. Wrong: ${wrong.join(', ')}`)
