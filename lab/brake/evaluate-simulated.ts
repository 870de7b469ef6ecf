import { Random } from '../../algorithms/random.ts'
import { mean } from '../../algorithms/statistics.ts'
import type { Topology } from '../../operators/topology.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import type { Report, ReportSection } from '../../schemas/report.ts'
import { CLASS_SIGNS } from '../../topologies/brake/assess.ts'
import type { Leak } from '../../topologies/brake/cycle.ts'
import { DEFAULT_OPTIONS } from '../../topologies/brake/index.ts'
import type { Job } from '../workbench.ts'
import { CYCLE_CORRELATION, CYCLES_PER_BASELINE } from './cycle-statistics.ts'
import { runHealthyFleet } from './healthy-fleet.ts'
import {
  BASELINE_APPLICATIONS,
  delayCells,
  delayOf,
  runTrial,
  summariseDelays,
  type ValveOutcome,
  wrongFaultsOf,
} from './trials.ts'

interface LeakTrial {
  readonly name: string
  readonly title: string
  readonly fault: { readonly condition: Leak; readonly size?: number }
  readonly valves: Readonly<Record<Job['effort'], number>>
  readonly applications: number
  readonly soundApplications?: number
}

/** An internal leak of this size lifts the following error by 5 kPa on the paper's bench. */
export const FIVE_KPA_LEAK_MM2 = 0.055
const SMALL_INTERNAL = { condition: 'internal-leak', size: FIVE_KPA_LEAK_MM2 } as const

const TRIALS: readonly LeakTrial[] = [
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

interface Measured {
  readonly figures: Record<string, number>
  readonly section: ReportSection
}

export async function evaluateSimulated(topology: Topology, job: Job & { readonly bundle: Bundle }): Promise<Report> {
  const parts = [await measureLeaks(topology, job), await measureHealthy(topology, job)]
  return {
    title: `Brake leaks on simulated valves, ${job.bundle.manifest.method} method`,
    figures: Object.fromEntries(parts.flatMap(({ figures }) => Object.entries(figures))),
    sections: parts.map(({ section }) => section),
  }
}

async function measureLeaks(topology: Topology, job: Job): Promise<Measured> {
  const random = new Random(job.seed).fork('evaluate')
  const figures: Record<string, number> = { wrongFaults: 0 }
  const rows: (string | number)[][] = []
  const addDelays = (name: string, title: string, delays: number[], rest: (string | number)[]): void => {
    const summary = summariseDelays(delays)
    rows.push([title, ...delayCells(summary, delays.length), ...rest])
    figures[`${name}FoundShare`] = summary.found / delays.length
    if (Number.isFinite(summary.median)) figures[`${name}MedianCycles`] = summary.median
    if (Number.isFinite(summary.percentile95)) figures[`${name}Percentile95Cycles`] = summary.percentile95
  }
  for (const [index, trial] of TRIALS.entries()) {
    job.progress('Leaking valves', index, TRIALS.length)
    const { condition } = trial.fault
    const outcomes = await runTrial(topology, { ...trial, valves: trial.valves[job.effort] }, random)
    const wrong = wrongFaultsOf(outcomes, condition)
    figures.wrongFaults += wrong
    const delays = outcomes.map((outcome) => delayOf(outcome, condition))
    addDelays(trial.name, trial.title, delays, [wrong, svmRecallOf(outcomes, CLASS_SIGNS[condition])])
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
  return { figures, section: { heading: 'Detection', text, table: { columns, rows } } }
}

async function measureHealthy(topology: Topology, job: Job & { readonly bundle: Bundle }): Promise<Measured> {
  const { outcomes, cycles, faults, statistics } = await runHealthyFleet(topology, job)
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
    section: { heading: 'False faults', text, table: { columns: ['simulated', 'cycles', 'false faults'], rows } },
  }
}

function svmRecallOf(outcomes: readonly ValveOutcome[], sign: number): string {
  const hits = outcomes.flatMap(({ judged }) =>
    judged.flatMap(({ indicators }) => ('svmClass' in indicators ? Number(indicators.svmClass === sign) : [])),
  )
  return hits.length > 0 ? `${(100 * mean(hits)).toFixed(1)}%` : 'none'
}
