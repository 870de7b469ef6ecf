import { Random } from '../../algorithms/random.ts'
import { sum } from '../../algorithms/statistics.ts'
import { poissonInterval } from '../../algorithms/tail.ts'
import type { Topology } from '../../operators/topology.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import type { Fault } from '../../schemas/fault.ts'
import { fleetOf } from '../../topologies/brake/fleet.ts'
import { withDoubts } from '../sensor-doubts.ts'
import { extrapolateUnits, type UnitPeaks } from '../unit-peaks.ts'
import type { FalseFaultRate, Job } from '../workbench.ts'
import { countFalseAlarms, CYCLE_CORRELATION, type FalseAlarms } from './cycle-statistics.ts'
import { runTrial, type ValveOutcome } from './trials.ts'

const SIZES = {
  quick: { valves: 4, applications: 100, baselines: 20 },
  // No alarm in 12 million cycles puts the rate under one in 4 million, with 95% confidence.
  full: { valves: 40, applications: 560, baselines: 3200 },
} as const
const DUTY = { valves: 16, applicationsPerDay: 100 } as const

export interface HealthyFleet {
  readonly outcomes: readonly ValveOutcome[]
  /** Judged after the baselines. */
  readonly cycles: number
  readonly faults: readonly Fault[]
  readonly doubts: UnitPeaks
  /** Null for the paper's method, whose false faults are frequent enough to count directly. */
  readonly statistics: FalseAlarms | null
}

export async function runHealthyFleet(
  topology: Topology,
  job: Job & { readonly bundle: Bundle },
): Promise<HealthyFleet> {
  const { bundle, progress } = job
  const { valves, applications, baselines } = SIZES[job.effort]
  const random = new Random(job.seed).fork('healthy')
  progress('Healthy valves, sample by sample')
  const trial = { name: 'healthy', valves, applications, settings: { frictionCorrelation: CYCLE_CORRELATION } }
  const [outcomes, doubts] = await withDoubts((beforeTrain) => runTrial(topology, { ...trial, beforeTrain }, random))
  const openAt = Math.min(...['internal-leak', 'external-leak'].map((leak) => bundle.manifest.openAt[leak] ?? 1))
  const isPaper = bundle.manifest.method === 'paper'
  return {
    outcomes,
    cycles: sum(outcomes.map(({ judged }) => judged.length)),
    faults: outcomes.flatMap(({ faults }) => faults),
    doubts,
    statistics: isPaper
      ? null
      : await countFalseAlarms({ fleet: fleetOf(bundle), baselines, openAt, progress }, random),
  }
}

export function falseFaultRateOf({ cycles, faults, doubts, statistics }: HealthyFleet): FalseFaultRate {
  const cyclesPerDay = DUTY.valves * DUTY.applicationsPerDay
  const sensorFaults = faults.filter(({ condition }) => condition === 'sensor').length
  const detectorFaults = faults.length - sensorFaults
  const count = detectorFaults + (statistics?.alarms ?? 0)
  const trainDays = (cycles + (statistics?.cycles ?? 0)) / cyclesPerDay
  const [low, high] = poissonInterval(count)
  const source = statistics ? 'mostly on per-cycle statistics' : 'through the whole chain'
  return {
    perTrainDay: count / trainDays,
    low: low / trainDays,
    high: high / trainDays,
    method:
      `Counted over ${Math.round(trainDays)} train-days of ${DUTY.valves} valves and ${DUTY.applicationsPerDay} ` +
      `applications, ${source}, with a correlation of ${CYCLE_CORRELATION} between cycles.`,
    simulatedTrainDays: cycles / cyclesPerDay,
    detectorFaults,
    sensorFaults,
    sensorChecks: extrapolateUnits(doubts, cycles / cyclesPerDay),
  }
}
