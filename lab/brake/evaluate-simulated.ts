import { Random } from '../../algorithms/random.ts'
import { mean } from '../../algorithms/statistics.ts'
import type { Report } from '../../schemas/report.ts'
import { CLASS_SIGNS } from '../../topologies/brake/assess.ts'
import type { Leak } from '../../topologies/brake/cycle.ts'
import { DEFAULT_OPTIONS } from '../../topologies/brake/index.ts'
import { runnerFor } from '../runner.ts'
import { summariseDelays } from '../scorer.ts'
import { type Evaluation, type Job, joinReport, type ReportPart } from '../workbench.ts'
import { CYCLE_CORRELATION, CYCLES_PER_BASELINE } from './cycle-statistics.ts'
import { runHealthyValves } from './healthy-fleet.ts'
import { BASELINE_APPLICATIONS, type Experiment, runValves, type ValveOutcome } from './trials.ts'

interface LeakExperiment extends Experiment {
  readonly title: string
  readonly fault: { readonly condition: Leak; readonly size?: number }
  readonly valves: Readonly<Record<Job['effort'], number>>
}

/** An internal leak of this size lifts the following error by 5 kPa on the paper's bench. */
export const FIVE_KPA_LEAK_MM2 = 0.055
const SMALL_INTERNAL = { condition: 'internal-leak', size: FIVE_KPA_LEAK_MM2 } as const

const EXPERIMENTS: readonly LeakExperiment[] = [
  {
    name: 'internal5Kpa',
    title: 'internal, 5 kPa',
    fault: SMALL_INTERNAL,
    valves: { quick: 4, full: 100 },
    applications: 6,
  },
  {
    name: 'internal',
    title: 'internal, as in Table 4',
    fault: { condition: 'internal-leak' },
    valves: { quick: 2, full: 40 },
    applications: 6,
  },
  {
    name: 'external',
    title: 'external, as in Table 4',
    fault: { condition: 'external-leak' },
    valves: { quick: 6, full: 200 },
    applications: 70,
  },
  {
    name: 'internalFromStart',
    title: 'internal, 5 kPa, with no baseline',
    fault: SMALL_INTERNAL,
    valves: { quick: 2, full: 40 },
    applications: 20,
    soundApplications: 0,
  },
]

export async function evaluateSimulated(job: Evaluation): Promise<Report> {
  const title = `Brake leaks on simulated valves, ${job.bundle.manifest.method} method`
  return joinReport(title, [await measureLeaks(job), await measureHealthy(job)])
}

async function measureLeaks(job: Evaluation): Promise<ReportPart> {
  const run = await runnerFor(job)
  const random = new Random(job.seed).fork('evaluate')
  const figures: Record<string, number> = { wrongFaults: 0 }
  const rows: (string | number)[][] = []
  const addDelays = (name: string, title: string, delays: number[], rest: (string | number)[]): void => {
    const summary = summariseDelays(delays)
    rows.push([title, ...summary.cells, ...rest])
    figures[`${name}FoundShare`] = summary.found / delays.length
    if (Number.isFinite(summary.median)) figures[`${name}MedianCycles`] = summary.median
    if (Number.isFinite(summary.percentile95)) figures[`${name}Percentile95Cycles`] = summary.percentile95
  }
  for (const [index, experiment] of EXPERIMENTS.entries()) {
    job.progress('Leaking valves', index, EXPERIMENTS.length)
    const { condition } = experiment.fault
    const outcomes = await runValves(run, experiment, experiment.valves[job.effort], random)
    const wrong = outcomes.flatMap((outcome) => outcome.wrong).length
    figures.wrongFaults += wrong
    const delays = outcomes.map(({ delay }) => delay)
    addDelays(experiment.name, experiment.title, delays, [wrong, svmRecallOf(outcomes, CLASS_SIGNS[condition])])
    if (condition !== 'external-leak' || !outcomes.some(({ judged }) => judged.at(-1)?.indicators.loweredEvidence))
      continue
    const levelDelays = outcomes.map(
      ({ judged }) => judged.findIndex(({ indicators }) => indicators.loweredEvidence >= 1) + 1 || Infinity,
    )
    addDelays('externalByLevel', 'the same, from the pressure level alone', levelDelays, ['', ''])
  }
  const text =
    `Simulated valves that the bundle never saw, at mixed levels and loads, which start to leak after ` +
    `${BASELINE_APPLICATIONS} applications. Delays are in judged cycles. A wrong fault is one of another kind, ` +
    'or from before the leak. The last column is the share of single cycles that the SVM named rightly.'
  const columns = ['leak', 'found', 'median', '95%', 'worst', 'wrong faults', 'SVM']
  return { figures, sections: [{ heading: 'Detection', text, table: { columns, rows } }] }
}

async function measureHealthy(job: Evaluation): Promise<ReportPart> {
  const { outcomes, cycles, faults, statistics } = await runHealthyValves(job)
  const figures = { healthyCycles: cycles, healthyFaults: faults.length }
  const rows = [['sample by sample, through the whole chain', cycles, faults.length]]
  if (statistics) rows.push(['from per-cycle statistics', statistics.cycles, statistics.alarms])
  const highest = statistics && Math.max(...Object.values(statistics.peaks)).toFixed(2)
  const text =
    `Simulated healthy valves, with a correlation of ${CYCLE_CORRELATION} between cycles. ` +
    `The SVM called ${svmRecallOf(outcomes, CLASS_SIGNS.normal)} of single cycles normal.` +
    (highest
      ? ` The statistics learn a new baseline of ${DEFAULT_OPTIONS.baselineCycles} cycles, whatever --baseline says, every ${CYCLES_PER_BASELINE} cycles, and their evidence reached ${highest} of its threshold.`
      : '')
  return {
    figures: statistics
      ? { ...figures, statisticalCycles: statistics.cycles, statisticalAlarms: statistics.alarms }
      : figures,
    sections: [{ heading: 'False faults', text, table: { columns: ['simulated', 'cycles', 'false faults'], rows } }],
  }
}

function svmRecallOf(outcomes: readonly ValveOutcome[], sign: number): string {
  const hits = outcomes.flatMap(({ judged }) =>
    judged.flatMap(({ indicators }) => ('svmClass' in indicators ? Number(indicators.svmClass === sign) : [])),
  )
  return hits.length > 0 ? `${(100 * mean(hits)).toFixed(1)}%` : 'none'
}
