// Detection on simulated valves and recorders unlike those that the default bundle was trained on.
// Usage: node bench/brake/other-valves.ts [seed]
import { Random } from '../../algorithms/random.ts'
import { formatTable, print } from '../../cli/output.ts'
import { TRAIN_LOG } from '../../simulator/brake/index.ts'
import { BENCH_VALVE, type ValveDesign } from '../../simulator/brake/valve.ts'
import { FIVE_KPA_LEAK_MM2 } from '../../lab/brake/evaluate-simulated.ts'
import type { Service } from '../../lab/brake/service.ts'
import { delaysOf, type Experiment, runValves } from '../../lab/brake/trials.ts'
import { runnerOf } from '../../lab/runner.ts'
import { summariseDelays } from '../../lab/scorer.ts'
import { loadTopologies } from '../../workflows/topologies.ts'

const unlike = (changes: Partial<ValveDesign>): Service['settings'] => ({ design: { ...BENCH_VALVE, ...changes } })

const VARIANTS: Readonly<Record<string, Service['settings']>> = {
  'no cv2 or reservoir, 333 Hz': { channels: ['demand', 'cv1', 'bc'], rateHz: 333 },
  'no lead, a 1 s tail': { leadSeconds: 0, tailSeconds: 1 },
  'twice the sensor noise': { noise: 2 },
  'twice the friction': { frictionKpa: 0.6 },
  'slow: 3 times the pilot lags, twice the volume': unlike({
    applyLagSeconds: 0.3,
    releaseLagSeconds: 1.6,
    volumeLitres: 20,
  }),
  'following error 10 kPa smaller': unlike({ supplyLapKpa: 8, exhaustLapKpa: -2 }),
  'twice the dead band': unlike({ supplyLapKpa: 28 }),
  'more overshoot': unlike({ feedbackLagSeconds: 0.06 }),
  'less overshoot': unlike({ feedbackLagSeconds: 0.034 }),
  'no overshoot': unlike({ feedbackLagSeconds: 0.01 }),
  'no overshoot, blended and closed-loop braking': { ...unlike({ feedbackLagSeconds: 0.01 }), mix: TRAIN_LOG.mix },
  'blended and closed-loop braking': { mix: TRAIN_LOG.mix },
  'light wheel slide in half of the stops': { mix: { 'light-slide': 0.5 } },
  'no overshoot, a soft supply': unlike({ supplyMm2PerKpa: 0.1 }),
}

const [{ topology }] = await loadTopologies(['brake'])
const random = new Random(process.argv[2] ?? 1).fork('other-valves')
const rows = []
for (const [name, settings] of Object.entries(VARIANTS)) {
  let wrongFaults = 0
  const cells = []
  const experiments: (Omit<Experiment, 'name'> & { valves: number })[] = [
    { valves: 10, applications: 8, fault: { condition: 'internal-leak', size: FIVE_KPA_LEAK_MM2 } },
    { valves: 10, applications: 40, fault: { condition: 'external-leak' } },
    { valves: 4, applications: 200 },
  ]
  for (const [index, experiment] of experiments.entries()) {
    const outcomes = await runValves(
      runnerOf(topology),
      { ...experiment, name: `${name} ${index}`, settings },
      experiment.valves,
      random,
    )
    wrongFaults += outcomes.flatMap(({ wrong }) => wrong).length
    if (!experiment.fault) {
      const judged = outcomes.flatMap((outcome) => outcome.judged).filter(({ status }) => status !== 'unknown')
      cells.push(judged.length)
      continue
    }
    const { found, median } = summariseDelays(delaysOf(outcomes))
    cells.push(`${found} of ${experiment.valves}`, Number.isFinite(median) ? median : '')
  }
  rows.push([name, ...cells, wrongFaults])
}
const columns = ['valve or recorder', 'internal', 'median', 'external', 'median', 'healthy cycles', 'wrong faults']
print(formatTable({ columns, rows }))
