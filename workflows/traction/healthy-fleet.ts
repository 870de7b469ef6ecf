import { PeakFinder } from '../../algorithms/tail.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import type { Signals } from '../../simulator/traction/capture.ts'
import { CAPTURE_EVERY_MICROS, plant } from '../../simulator/traction/index.ts'
import { estimateFalseFaults } from '../false-faults.ts'
import type { FalseFaultRate, Job } from '../workbench.ts'
import { CAPTURES_PER_DRIVE, HAZARDS, type HealthyRun, runHealthy } from './trials.ts'

const CAPTURES = { quick: 400, full: 50_000 }
const RUNNING_HOURS_A_DAY = 16
const CAPTURES_PER_TRAIN_DAY = (plant.partsOf(8).length * RUNNING_HOURS_A_DAY * HOUR_MICROS) / CAPTURE_EVERY_MICROS

export function runHealthyFleet(job: Job & { readonly bundle: Bundle }): Promise<HealthyRun> {
  return runHealthy(job.bundle, CAPTURES[job.effort], job)
}

/** Per train-day, with a 90% interval, and the nearest that any drive came to a fault. */
export function extrapolate(
  { captures, peaks }: Pick<HealthyRun, 'captures' | 'peaks'>,
  signals: Signals,
): Pick<FalseFaultRate, 'perTrainDay' | 'low' | 'high'> & { readonly nearest: number } {
  const drives = peaks.map((peak) => ({
    train: '',
    part: '',
    assessedMicros: 0,
    newestMicros: 0,
    finders: new Map(
      HAZARDS.map((hazard) => {
        const finder = new PeakFinder()
        finder.add(peak[signals][hazard])
        return [hazard, new Map([[null, finder]])]
      }),
    ),
  }))
  const { expected, low, high } = estimateFalseFaults(drives, HAZARDS, {})
  const trainDays = captures / CAPTURES_PER_TRAIN_DAY
  const nearest = Math.max(...peaks.flatMap((peak) => Object.values(peak[signals])))
  return { perTrainDay: expected / trainDays, low: low / trainDays, high: high / trainDays, nearest }
}

/** With all signals. The rate from the currents alone is given in the method's text. */
export function falseFaultRateOf(run: HealthyRun): FalseFaultRate {
  const { perTrainDay, low, high } = extrapolate(run, 'all')
  const alone = extrapolate(run, 'currents')
  const sensorFaults = run.faults.filter(({ fault }) => fault.condition === 'sensor').length
  const method =
    `Extrapolated, for four inverters with all signals and a capture every 5 s, ${RUNNING_HOURS_A_DAY} hours a day: exponential ` +
    'tails fitted to how near the measures behind the signatures come to a set that would open a fault. ' +
    `Each drive gives one peak from its ${CAPTURES_PER_DRIVE} captures, and each window is taken to repeat, which allows for correlation. ` +
    `From the currents alone the rate is ${alone.perTrainDay.toExponential(1)} (${alone.low.toExponential(1)} to ${alone.high.toExponential(1)}).`
  const simulatedTrainDays = run.captures / CAPTURES_PER_TRAIN_DAY
  return {
    perTrainDay,
    low,
    high,
    method,
    simulatedTrainDays,
    detectorFaults: run.faults.length - sensorFaults,
    sensorFaults,
  }
}
