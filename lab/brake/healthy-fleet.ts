import { Random } from '../../algorithms/random.ts'
import { sum } from '../../algorithms/statistics.ts'
import type { Fault } from '../../schemas/fault.ts'
import { fleetOf } from '../../topologies/brake/fleet.ts'
import { runHealthyFleet } from '../runner.ts'
import { countedRate, countFleet, type UnitPeaks } from '../unit-peaks.ts'
import type { Evaluation, FalseFaultRate } from '../workbench.ts'
import { countFalseAlarms, CYCLE_CORRELATION, type FalseAlarms } from './cycle-statistics.ts'
import { runTrain, type ValveOutcome } from './trials.ts'

const SIZES = {
  quick: { trains: 2, applications: 100, baselines: 20 },
  // No alarm in 12 million cycles puts the rate under one in 4 million, with 95% confidence.
  full: { trains: 20, applications: 560, baselines: 3200 },
} as const
const DUTY = { valves: 16, applicationsPerDay: 100 } as const

export interface HealthyFleet {
  readonly outcomes: readonly ValveOutcome[]
  /** Judged after the baselines. */
  readonly cycles: number
  readonly faults: readonly Fault[]
  readonly sensorPeaks: UnitPeaks
  /** Null for the paper's method, whose false faults are frequent enough to count directly. */
  readonly statistics: FalseAlarms | null
}

export async function runHealthyValves(job: Evaluation): Promise<HealthyFleet> {
  const { bundle, progress } = job
  const { trains, applications, baselines } = SIZES[job.effort]
  const random = new Random(job.seed).fork('healthy')
  const experiment = { name: 'healthy', applications, settings: { frictionCorrelation: CYCLE_CORRELATION } }
  const { results, sensorPeaks } = await runHealthyFleet(job, trains, (run, index) =>
    runTrain(run, experiment, index, random),
  )
  const outcomes = results.flat()
  const openAt = Math.min(...['internal-leak', 'external-leak'].map((leak) => bundle.manifest.openAt[leak] ?? 1))
  const isPaper = bundle.manifest.method === 'paper'
  return {
    outcomes,
    cycles: sum(outcomes.map(({ judged }) => judged.length)),
    faults: outcomes.flatMap(({ wrong }) => wrong),
    sensorPeaks,
    statistics: isPaper
      ? null
      : await countFalseAlarms({ fleet: fleetOf(bundle), baselines, openAt, progress }, random),
  }
}

export async function falseFaults(job: Evaluation): Promise<FalseFaultRate> {
  const { cycles, faults, sensorPeaks, statistics } = await runHealthyValves(job)
  const cyclesPerDay = DUTY.valves * DUTY.applicationsPerDay
  const counts = countFleet(faults, sensorPeaks, cycles / cyclesPerDay)
  const trainDays = (cycles + (statistics?.cycles ?? 0)) / cyclesPerDay
  const source = statistics ? 'mostly on per-cycle statistics' : 'through the whole chain'
  return {
    ...counts,
    ...countedRate(counts.detectorFaults + (statistics?.alarms ?? 0), trainDays),
    method:
      `Counted over ${Math.round(trainDays)} train-days of ${DUTY.valves} valves and ${DUTY.applicationsPerDay} ` +
      `applications, ${source}, with a correlation of ${CYCLE_CORRELATION} between cycles.`,
  }
}
