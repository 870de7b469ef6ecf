import type { Bundle } from '../../schemas/bundle.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import type { Signals } from '../../simulator/traction/capture.ts'
import { CAPTURE_EVERY_MICROS, plant } from '../../simulator/traction/index.ts'
import { extrapolateUnits, type Extrapolation } from '../unit-peaks.ts'
import type { FalseFaultRate, Job } from '../workbench.ts'
import { CAPTURES_PER_DRIVE, HAZARDS, type HealthyRun, runHealthy } from './trials.ts'

const CAPTURES = { quick: 400, full: 50_000 }
const RUNNING_HOURS_A_DAY = 16
const CAPTURES_PER_TRAIN_DAY = (plant.partsOf(8).length * RUNNING_HOURS_A_DAY * HOUR_MICROS) / CAPTURE_EVERY_MICROS

export function runHealthyFleet(job: Job & { readonly bundle: Bundle }): Promise<HealthyRun> {
  return runHealthy(job.bundle, CAPTURES[job.effort], job)
}

export function extrapolate(
  { captures, peaks }: Pick<HealthyRun, 'captures' | 'peaks'>,
  signals: Signals,
): Extrapolation {
  const byHazard = new Map(HAZARDS.map((hazard) => [hazard, peaks.map((peak) => peak[signals][hazard])]))
  return extrapolateUnits(byHazard, captures / CAPTURES_PER_TRAIN_DAY)
}

export function falseFaultRateOf(run: HealthyRun): FalseFaultRate {
  const sensorFaults = run.faults.filter(({ fault }) => fault.condition === 'sensor').length
  const simulatedTrainDays = run.captures / CAPTURES_PER_TRAIN_DAY
  return {
    ...extrapolate(run, 'all'),
    lesserEquipped: { name: 'currents alone', ...extrapolate(run, 'currents') },
    method:
      `Extrapolated, for four inverters and a capture every 5 s, ${RUNNING_HOURS_A_DAY} hours a day: exponential ` +
      'tails fitted to how near the measures behind the signatures come to a set that would open a fault. ' +
      `Each drive gives one peak from its ${CAPTURES_PER_DRIVE} captures, and each window is taken to repeat, which allows for correlation.`,
    simulatedTrainDays,
    detectorFaults: run.faults.length - sensorFaults,
    sensorFaults,
    sensorChecks: extrapolateUnits(run.doubts, simulatedTrainDays),
  }
}
