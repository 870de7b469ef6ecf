import { sum } from '../algorithms/statistics.ts'
import type { Bundle } from '../schemas/bundle.ts'
import type { Report, ReportSection } from '../schemas/report.ts'
import { BUDGET_PER_TRAIN_DAY, SHARE_PER_TRAIN_DAY } from '../workflows/commission/budget.ts'
import { countedRate, type Extrapolation, type Rate } from './unit-peaks.ts'
import type { FalseFaultRate, Job } from './workbench.ts'
import { loadWorkbench } from './workbenches.ts'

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
    rates.set(topology, await (await loadWorkbench(topology)).falseFaults({ ...job, bundle }))
  }
  return reportBudget(rates, job.effort)
}

function totalOf(rates: readonly Rate[]): Rate {
  const [perTrainDay, low, high] = (['perTrainDay', 'low', 'high'] as const).map((field) =>
    sum(rates.map((rate) => rate[field])),
  )
  return { perTrainDay, low, high }
}

/** Uses the count instead where more faults opened than the tail can explain. Some checks have no tail at all. */
function orCounted<Own extends Rate>(rate: Own, faults: number, trainDays: number): Own {
  const counted = countedRate(faults, trainDays)
  return counted.low > rate.high ? { ...rate, ...counted } : rate
}

function withCounts(rate: FalseFaultRate): FalseFaultRate {
  const { detectorFaults, sensorFaults, sensorChecks, simulatedTrainDays: days } = rate
  return { ...orCounted(rate, detectorFaults, days), sensorChecks: orCounted(sensorChecks, sensorFaults, days) }
}

export function reportBudget(fitted: ReadonlyMap<string, FalseFaultRate>, effort: Job['effort']): Report {
  const rates = new Map(Array.from(fitted, ([name, rate]) => [name, withCounts(rate)]))
  const rowOf = (name: string, budget: number, { perTrainDay, low, high }: Rate): string[] => {
    const figures = [perTrainDay, low, high, budget].map((value) => value.toExponential(1))
    // A tail fitted to a quick run's few units can be out by orders of magnitude.
    return [name, ...figures, effort === 'quick' ? 'too short to tell' : verdictOf(budget, perTrainDay, high)]
  }
  const sensors = totalOf([...rates.values()].map(({ sensorChecks }) => sensorChecks))
  const worse = [...rates.values()].map((rate) =>
    rate.lesserEquipped && rate.lesserEquipped.high > rate.high ? rate.lesserEquipped : rate,
  )
  const total = totalOf([...worse, sensors])
  const rows = [...rates].flatMap(([name, rate]) => [
    rowOf(name, SHARE_PER_TRAIN_DAY, rate),
    ...(rate.lesserEquipped
      ? [rowOf(`${name}, ${rate.lesserEquipped.name}`, SHARE_PER_TRAIN_DAY, rate.lesserEquipped)]
      : []),
  ])
  rows.push(rowOf('sensor checks', SHARE_PER_TRAIN_DAY, sensors))
  if (rates.size > 1) rows.push(rowOf('in all', BUDGET_PER_TRAIN_DAY, total))
  const namesWith = (wanted: string): string =>
    rows.flatMap((row) => (row.at(-1) === wanted ? `"${row[0]}"` : [])).join(', ')
  const [missed, unproven] = [namesWith('MISSED'), namesWith('not shown')]
  const verdict = [
    missed && `The false-fault budget is missed for ${missed}.`,
    unproven && `The run is too short to show that the budget is met for ${unproven}.`,
    effort === 'quick' && 'The run is too short to tell whether the false-fault budget is met.',
  ]
  return {
    title: 'False faults on a healthy simulated fleet',
    verdict: verdict.filter(Boolean).join(' ') || 'The false-fault budget is met in simulation.',
    figures: {
      ...total,
      budget: BUDGET_PER_TRAIN_DAY,
      sensorFaults: sum([...rates.values()].map(({ sensorFaults }) => sensorFaults)),
      sensorChecks: sensors.perTrainDay,
      ...Object.fromEntries([...rates].map(([name, { perTrainDay }]) => [name, perTrainDay])),
    },
    sections: [
      {
        heading: 'False faults per day of an eight-car train',
        text:
          "Simulated and extrapolated. Intervals are 90% if the tails are exponential, and a total's is the sum of their ends, with each topology's higher row. " +
          'The budget is one in 420 train-days, of which each topology and the sensor checks get a sixth. It is met only if the whole interval is within it.',
        table: { columns: ['Source', 'Rate', 'Low', 'High', 'Budget', 'Verdict'], rows },
      },
      {
        heading: 'What was really run',
        text: 'The last column is the 95% bound on the sensor faults a train-day that the count alone gives.',
        table: {
          columns: ['Topology', 'Train-days', 'Detector faults', 'Sensor faults', 'Sensor rate under'],
          rows: [...rates].map(([name, { simulatedTrainDays, detectorFaults, sensorFaults }]) => [
            name,
            simulatedTrainDays,
            detectorFaults,
            sensorFaults,
            countedRate(sensorFaults, simulatedTrainDays).high.toExponential(1),
          ]),
        },
      },
      describeTails(rates),
      ...[...rates].map(([name, { method }]) => ({ heading: `Method: ${name}`, text: method })),
      {
        heading: 'Method: sensor checks',
        text:
          'Extrapolated from the nearest that each check came to failing a sensor on each unit. Where that takes several bad results, the weakest of them counts. ' +
          'The checks for missing, impossible, silent and disagreeing readings need data that is really lost or wrong, and sound simulated sensors give none.',
      },
    ],
  }
}

function describeTails(rates: ReadonlyMap<string, FalseFaultRate>): ReportSection {
  const sources = [...rates].flatMap(([name, rate]): [string, Partial<Extrapolation> | undefined][] => [
    [name, rate],
    [`${name}, ${rate.lesserEquipped?.name}`, rate.lesserEquipped],
    [`${name} sensors`, rate.sensorChecks],
  ])
  return {
    heading: 'The tails',
    text:
      'A fault opens at a nearness of 1. As a test, each tail is also fitted to a quarter of the units, with the level lowered until it ' +
      'foresees one of the other units above it. Far more counted than foreseen means that the tail is heavier than the one fitted. The test cannot see beyond the units that were run.',
    table: {
      columns: ['Source', 'Way to a fault', 'Units', 'Nearest', 'Rate', 'Foreseen', 'Counted'],
      rows: sources.flatMap(([source, rate]) =>
        (rate?.hazards ?? []).map(({ hazard, units, nearest, perTrainDay, backtest: { foreseen, counted } }) => [
          source,
          hazard,
          units,
          nearest.toFixed(2),
          perTrainDay.toExponential(1),
          foreseen,
          counted,
        ]),
      ),
    },
  }
}
