// The smallest shortfall that is found on 95% of simulated valves within 10 stops, by recorder, under blended and
// closed-loop braking. Usage: node bench/brake/rates.ts [seed]
import { Random } from '../../algorithms/random.ts'
import { median } from '../../algorithms/statistics.ts'
import { formatTable, print } from '../../cli/output.ts'
import type { Service } from '../../lab/brake/service.ts'
import { runValves } from '../../lab/brake/trials.ts'
import { runnerOf } from '../../lab/runner.ts'
import { TRAIN_LOG } from '../../simulator/brake/index.ts'
import { loadTopologies } from '../../workflows/topologies.ts'

const RECORDERS: Readonly<Record<string, Service['settings']>> = {
  '1 Hz, steps of 5 kPa': { rateHz: 1 },
  '2 Hz, steps of 5 kPa': {},
  '2 Hz, steps of 5 kPa, demand in percent, load logged': { demandUnit: '%', channels: ['demand', 'bc', 'load'] },
  '2 Hz, steps of 5 kPa, demand in percent, load not logged': { demandUnit: '%' },
  '2 Hz, steps of 1 kPa': { stepKpa: 1 },
  '10 Hz, steps of 1 kPa': { rateHz: 10, stepKpa: 1 },
  '10 Hz, steps of 1 kPa, with the pilot': { rateHz: 10, stepKpa: 1, channels: ['demand', 'cv1', 'bc'] },
  '100 Hz': { rateHz: 100, stepKpa: 0 },
  '100 Hz, with the pilot': { rateHz: 100, stepKpa: 0, channels: ['demand', 'cv1', 'bc'] },
}
const SIZES_KPA = [1, 1.5, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 40, 60, 80]
const [VALVES, STOPS] = [20, 10]

const run = runnerOf((await loadTopologies(['brake']))[0].topology)
const random = new Random(process.argv[2] ?? 1).fork('rates')
const rows = []
for (const [name, changes] of Object.entries(RECORDERS)) {
  const settings = { ...TRAIN_LOG, ...changes }
  const sound = await runValves(run, { name, applications: STOPS, settings }, 8, random)
  const statedKpa = median(sound.flatMap(({ judged }) => judged.map(({ indicators }) => indicators.smallestShiftKpa)))
  let foundKpa: number | string = 'none'
  for (const size of SIZES_KPA.filter((kpa) => kpa > statedKpa / 2)) {
    const experiment = {
      name: `${name} ${size}`,
      fault: { condition: 'low-pressure', size },
      applications: STOPS,
      settings,
    }
    // Under either name, since a small shortfall against the pilot is called a leak.
    const found = (await runValves(run, experiment, VALVES, random)).filter(
      ({ isFaulty, opened }) => isFaulty && opened.length > 0,
    )
    if (found.length < 0.95 * VALVES) continue
    foundKpa = size
    break
  }
  rows.push([name, foundKpa, statedKpa.toFixed(1)])
}
print(formatTable({ columns: ['recorder', 'smallest found, kPa', 'median smallestShiftKpa in health'], rows }))
