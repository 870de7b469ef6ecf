// Runs many sound trains for a few days each, because each baseline has an error of its own.
import { Random } from '../../algorithms/random.ts'
import { sum } from '../../algorithms/statistics.ts'
import type { Assessment } from '../../operators/verdict/assessment.ts'
import { FAULTS_STEP } from '../../operators/verdict/faults.ts'
import type { Fault } from '../../schemas/fault.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import { TRAIN_LOG } from '../../simulator/brake/index.ts'
import { CONDITIONS } from '../../topologies/brake/cycle.ts'
import { runHealthyFleet, tap } from '../runner.ts'
import { countFleet, extrapolateUnits, type UnitPeaks } from '../unit-peaks.ts'
import type { Evaluation, FalseFaultRate } from '../workbench.ts'
import type { Service } from './service.ts'
import { runTrain } from './trials.ts'

const SIZES = { quick: { trains: 1, applications: 60 }, full: { trains: 40, applications: 400 } } as const
const DUTY = { valves: 16, applicationsPerDay: 100 } as const
export const CYCLE_CORRELATION = 0.5
const WEATHER_KPA = 1.5

const CONDITIONS_OF_SERVICE = {
  frictionCorrelation: CYCLE_CORRELATION,
  // The baseline sees only the first two hours of this.
  weatherKpa: (elapsedMicros: number): number => WEATHER_KPA * Math.sin((4 * Math.PI * elapsedMicros) / DAY_MICROS),
}
export const RECORDERS = {
  fine: CONDITIONS_OF_SERVICE,
  log: { ...TRAIN_LOG, ...CONDITIONS_OF_SERVICE },
} as const satisfies Record<string, Service['settings']>

export interface HealthyFleet {
  /** After the baselines. */
  readonly applications: number
  readonly judged: number
  readonly trainDays: number
  readonly faults: readonly Fault[]
  /** Each valve's highest evidence for each condition. */
  readonly peaks: UnitPeaks
  readonly sensorPeaks: UnitPeaks
}

export async function runHealthyValves(job: Evaluation, recorder: keyof typeof RECORDERS): Promise<HealthyFleet> {
  const { trains, applications } = SIZES[job.effort]
  const random = new Random(job.seed).fork('healthy')
  const experiment = { name: recorder, applications, settings: RECORDERS[recorder] }
  const highest = new Map(CONDITIONS.map((condition): [string, Map<string, number>] => [condition, new Map()]))
  const observer = tap<Assessment>(FAULTS_STEP, ({ part, value }) => {
    for (const { condition, strength } of value.findings) {
      const [byValve, valve] = [highest.get(condition)!, `${part.train} ${part.name}`]
      byValve.set(valve, Math.max(byValve.get(valve) ?? 0, strength / (job.bundle.manifest.openAt[condition] ?? 1)))
    }
  })
  const { results, sensorPeaks } = await runHealthyFleet(job, trains, (run, index) =>
    runTrain((trial) => run({ ...trial, observers: [observer] }), experiment, index, random),
  )
  const outcomes = results.flat()
  const judged = sum(outcomes.map((outcome) => outcome.judged.length))
  return {
    applications: outcomes.length * applications,
    judged,
    trainDays: judged / (DUTY.valves * DUTY.applicationsPerDay),
    faults: outcomes.flatMap(({ wrong }) => wrong),
    peaks: new Map(Array.from(highest, ([condition, byValve]) => [condition, [...byValve.values()]])),
    sensorPeaks,
  }
}

export async function falseFaults(job: Evaluation): Promise<FalseFaultRate> {
  const fine = await runHealthyValves(job, 'fine')
  // The paper's method needs a pilot.
  const log = job.bundle.manifest.method === 'paper' ? null : await runHealthyValves(job, 'log')
  return {
    ...countFleet([...fine.faults, ...(log?.faults ?? [])], fine.sensorPeaks, fine.trainDays),
    ...extrapolateUnits(fine.peaks, fine.trainDays),
    lesserEquipped: log ? { name: 'at 2 Hz with no pilot', ...extrapolateUnits(log.peaks, log.trainDays) } : undefined,
    method:
      `Extrapolated, for ${DUTY.valves} valves and ${DUTY.applicationsPerDay} applications a day, from one peak for each valve and ` +
      `condition in ${fine.judged} applications. They have a correlation of ${CYCLE_CORRELATION} from one to the next, and weather of ±${WEATHER_KPA} kPa.`,
  }
}
