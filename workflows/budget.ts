import { poissonInterval } from '../algorithms/tail.ts'
import type { Bundle } from '../schemas/bundle.ts'
import type { Report } from '../schemas/report.ts'
import { catalogueEntry } from './catalogue.ts'
import { BUDGET_PER_TRAIN_DAY, SHARE_PER_TRAIN_DAY } from './false-faults.ts'
import type { FalseFaultRate, Job } from './workbench.ts'

/** A run too short to bound the rate has not met the budget, however few faults it saw. */
export function verdictOf(budget: number, rate: number, high: number): 'met' | 'not shown' | 'MISSED' {
  if (high <= budget) return 'met'
  return rate <= budget ? 'not shown' : 'MISSED'
}

/** Sets each bundle's false faults on a healthy simulated fleet, and their sum, against the budget. */
export async function evaluateBudget(bundles: readonly Bundle[], job: Job): Promise<Report> {
  const rates = new Map<string, FalseFaultRate>()
  for (const bundle of bundles) {
    const { topology } = bundle.manifest
    rates.set(topology, await (await catalogueEntry(topology).workbench()).falseFaults({ ...job, bundle }))
  }
  const totalOf = (field: Exclude<keyof FalseFaultRate, 'method'>): number =>
    [...rates.values()].reduce((total, rate) => total + rate[field], 0)
  const rowOf = (name: string, budget: number, rate: number, low: number, high: number): (string | number)[] => {
    return [name, ...[rate, low, high, budget].map((value) => value.toExponential(1)), verdictOf(budget, rate, high)]
  }
  const rows = [...rates].map(([name, rate]) => rowOf(name, SHARE_PER_TRAIN_DAY, rate.perTrainDay, rate.low, rate.high))
  if (rates.size > 1)
    rows.push(rowOf('in all', BUDGET_PER_TRAIN_DAY, totalOf('perTrainDay'), totalOf('low'), totalOf('high')))
  return {
    title: 'False faults on a healthy simulated fleet',
    figures: {
      perTrainDay: totalOf('perTrainDay'),
      low: totalOf('low'),
      high: totalOf('high'),
      budget: BUDGET_PER_TRAIN_DAY,
      sensorFaults: totalOf('sensorFaults'),
      ...Object.fromEntries([...rates].map(([name, { perTrainDay }]) => [name, perTrainDay])),
    },
    sections: [
      {
        heading: 'Detector faults per day of an eight-car train',
        text: "Simulated and extrapolated. Intervals are 90%, and the total's is the sum of their ends. The budget is one in 420 train-days, of which each topology and the sensor checks get a fifth. It is met only if the whole interval is within it.",
        table: { columns: ['Topology', 'Rate', 'Low', 'High', 'Budget', 'Verdict'], rows },
      },
      {
        heading: 'What was really run',
        text: 'Sensor checks have no tail to extrapolate from, so their rate is bounded only by the count. The bound is 95%.',
        table: {
          columns: ['Topology', 'Train-days', 'Detector faults', 'Sensor faults', 'Sensor rate under'],
          rows: [...rates].map(([name, { simulatedTrainDays, detectorFaults, sensorFaults }]) => [
            name,
            simulatedTrainDays,
            detectorFaults,
            sensorFaults,
            (poissonInterval(sensorFaults)[1] / simulatedTrainDays).toExponential(1),
          ]),
        },
      },
      ...[...rates].map(([name, { method }]) => ({ heading: `Method: ${name}`, text: method })),
    ],
  }
}
