import { Random } from '../../algorithms/random.ts'
import { percent, type Report } from '../../schemas/report.ts'
import { TRAIN_LOG } from '../../simulator/brake/index.ts'
import type { Condition } from '../../topologies/brake/cycle.ts'
import { CLASS_CODES } from '../../topologies/brake/name-fault.ts'
import { runnerFor } from '../runner.ts'
import { shareOf, summariseDelays } from '../scorer.ts'
import { type Evaluation, type Job, joinReport, type ReportPart } from '../workbench.ts'
import { CYCLE_CORRELATION, runHealthyValves } from './healthy-fleet.ts'
import { BASELINE_APPLICATIONS, delaysOf, type Experiment, namingsOf, runValves } from './trials.ts'

interface FaultExperiment extends Experiment {
  readonly title: string
  readonly fault: { readonly condition: Condition; readonly size?: number }
  readonly valves: Readonly<Record<Job['effort'], number>>
}

/** An internal leak of this size lifts the following error by 5 kPa on the paper's bench. */
export const FIVE_KPA_LEAK_MM2 = 0.055
const SMALL_INTERNAL = { condition: 'internal-leak', size: FIVE_KPA_LEAK_MM2 } as const
const EXTERNAL = { condition: 'external-leak' } as const

const WITH_PILOT: readonly FaultExperiment[] = [
  {
    name: 'internal5Kpa',
    title: 'internal leak, 5 kPa',
    fault: SMALL_INTERNAL,
    valves: { quick: 2, full: 100 },
    applications: 6,
  },
  {
    name: 'internal',
    title: 'internal leak, as in Table 4',
    fault: { condition: 'internal-leak' },
    valves: { quick: 2, full: 40 },
    applications: 6,
  },
  {
    name: 'external',
    title: 'external leak, as in Table 4',
    fault: EXTERNAL,
    valves: { quick: 4, full: 200 },
    applications: 16,
  },
  {
    name: 'internalFromStart',
    title: 'internal leak, 5 kPa, with no baseline',
    fault: SMALL_INTERNAL,
    valves: { quick: 2, full: 40 },
    applications: 20,
    soundApplications: 0,
  },
  {
    name: 'externalFromStart',
    title: 'external leak, as in Table 4, all through the baseline',
    fault: EXTERNAL,
    valves: { quick: 1, full: 20 },
    applications: 70,
    soundApplications: 0,
    isOnOneValve: true,
  },
]

const logged = { settings: TRAIN_LOG, valves: { quick: 2, full: 100 }, applications: 16 } as const
const FROM_LOGS: readonly FaultExperiment[] = [
  { ...logged, name: 'shortfall', title: 'log: 10 kPa too low', fault: { condition: 'low-pressure', size: 10 } },
  {
    ...logged,
    name: 'slowRelease',
    title: 'log: release takes twice as long',
    fault: { condition: 'slow-release', size: 2 },
  },
]

export async function evaluateSimulated(job: Evaluation): Promise<Report> {
  const title = `Brake faults on simulated valves, ${job.bundle.manifest.method} method`
  return joinReport(title, [await measureFaults(job), await measureHealthy(job)])
}

/** The paper's method needs a pilot. */
function takesLogs({ bundle }: Evaluation): boolean {
  return bundle.manifest.method !== 'paper'
}

async function measureFaults(job: Evaluation): Promise<ReportPart> {
  const run = await runnerFor(job)
  const random = new Random(job.seed).fork('evaluate')
  const figures: Record<string, number> = { wrongFaults: 0 }
  const rows: (string | number)[][] = []
  const valves = { found: 0, faulty: 0 }
  const experiments = [...WITH_PILOT, ...(takesLogs(job) ? FROM_LOGS : [])]
  for (const [index, experiment] of experiments.entries()) {
    job.progress('Faulty valves', index, experiments.length)
    const { name, title, fault } = experiment
    const outcomes = await runValves(run, experiment, experiment.valves[job.effort], random)
    const wrong = outcomes.flatMap((outcome) => outcome.wrong).length
    const delays = delaysOf(outcomes)
    const summary = summariseDelays(delays)
    const namings = namingsOf(outcomes, fault.condition, CLASS_CODES[fault.condition])
    const named = (by: 'byRule' | 'bySvm'): string =>
      namings.length > 0 ? percent(shareOf(namings, (each) => each[by])) : ''
    rows.push([title, ...summary.cells, wrong, named('byRule'), named('bySvm')])
    valves.found += summary.found
    valves.faulty += delays.length
    figures.wrongFaults += wrong
    figures[`${name}FoundShare`] = summary.found / delays.length
    if (Number.isFinite(summary.median)) figures[`${name}MedianCycles`] = summary.median
    if (Number.isFinite(summary.percentile95)) figures[`${name}Percentile95Cycles`] = summary.percentile95
  }
  const text =
    `Simulated valves that the bundle never saw, at mixed levels and loads, which fail after ${BASELINE_APPLICATIONS} applications. ` +
    'They are recorded at 100 Hz with their pilot. A log has only demand and bc, at 2 Hz in steps of 5 kPa, under blended and ' +
    'closed-loop braking. Delays are in applications. A wrong fault is one of another kind, on a sound valve, or from before ' +
    'the onset. The last two columns give the share of opened faults that the rule and the SVM named rightly.'
  const columns = ['fault', 'found', 'median delay', '95% within', 'worst', 'wrong faults', 'rule', 'SVM']
  const verdict = `It found the fault in ${valves.found} of ${valves.faulty} simulated faulty valves. Wrong faults: ${figures.wrongFaults}.`
  return { verdict, figures, sections: [{ heading: 'Detection', text, table: { columns, rows } }] }
}

async function measureHealthy(job: Evaluation): Promise<ReportPart> {
  const figures: Record<string, number> = { healthyCycles: 0, healthyFaults: 0 }
  const rows = []
  for (const recorder of takesLogs(job) ? (['fine', 'log'] as const) : (['fine'] as const)) {
    const { applications, judged, faults, peaks } = await runHealthyValves(job, recorder)
    figures.healthyCycles += judged
    figures.healthyFaults += faults.length
    figures[`${recorder}JudgedShare`] = judged / applications
    const highest = Math.max(0, ...[...peaks.values()].flat())
    rows.push([
      recorder === 'fine' ? '100 Hz' : 'log',
      applications,
      percent(judged / applications),
      faults.length,
      highest.toFixed(2),
    ])
  }
  const text = `Simulated healthy valves in changing weather, with a correlation of ${CYCLE_CORRELATION} between cycles. Evidence of 1 opens a fault.`
  const columns = ['recorder', 'applications', 'judged', 'false faults', 'highest evidence']
  const verdict = `False faults: ${figures.healthyFaults} in ${figures.healthyCycles} judged applications of sound valves.`
  return { verdict, figures, sections: [{ heading: 'False faults', text, table: { columns, rows } }] }
}
