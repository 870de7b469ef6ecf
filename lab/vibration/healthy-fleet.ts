// Sound bogies in service through the whole topology. Every second one has its bearings' orders given.
import { Random } from '../../algorithms/random.ts'
import type { Assessment } from '../../operators/verdict/assessment.ts'
import type { Fault } from '../../schemas/fault.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import { CAPTURE_EVERY_MICROS, plant, runBogie } from '../../simulator/vibration/index.ts'
import { tap } from '../runner.ts'
import { SensorPeaks } from '../sensor-peaks.ts'
import { countFleet, extrapolateUnits } from '../unit-peaks.ts'
import type { Evaluation, FalseFaultRate } from '../workbench.ts'
import { PART, runnersFor, START_MICROS } from './evaluate-simulated.ts'

const SIZES = { quick: { bogies: 4, captures: 3 }, full: { bogies: 240, captures: 6 } }
const RUNNING_HOURS_A_DAY = 16
const CAPTURES_PER_TRAIN_DAY = (plant.partsOf(8).length * RUNNING_HOURS_A_DAY * HOUR_MICROS) / CAPTURE_EVERY_MICROS

export async function falseFaults(job: Evaluation): Promise<FalseFaultRate> {
  const { bogies, captures } = SIZES[job.effort]
  const runners = Object.values(await runnersFor(job))
  const sensors = new SensorPeaks()
  const peaks = { bearing: [] as number[], 'wheel-flat': [] as number[], anomaly: [] as number[] }
  const faults: Fault[] = []
  for (let index = 0; index < bogies; index++) {
    job.progress('Running healthy bogies', index, bogies)
    const random = new Random(job.seed).fork('vibration healthy').fork(index)
    const run = { train: `sim-${index}`, startMicros: START_MICROS, durationMicros: captures * CAPTURE_EVERY_MICROS }
    for (const own of Object.values(peaks)) own.push(0)
    const observer = tap<Assessment>('assess', ({ value }) => {
      for (const { condition, strength } of value.findings) {
        const own = peaks[condition === 'wheel-flat' || condition === 'anomaly' ? condition : 'bearing']
        own[index] = Math.max(own[index], strength / (job.bundle.manifest.openAt[condition] ?? 1))
      }
    })
    const feed = runBogie({ ...run, faults: [], random }, PART)
    const { opened } = await runners[index % 2]({ feed, observers: [observer], onNearness: sensors.addTrain() })
    faults.push(...opened)
  }
  const trainDays = (bogies * captures) / CAPTURES_PER_TRAIN_DAY
  return {
    ...countFleet(faults, sensors.peaks(), trainDays),
    ...extrapolateUnits(new Map(Object.entries(peaks)), trainDays),
    method:
      `Extrapolated, for 64 axle boxes and a capture every 10 minutes, ${RUNNING_HOURS_A_DAY} hours a day. Each bogie ` +
      `gives one peak for each kind of fault from ${captures} captures, at any speed from 40 to 300 km/h.`,
  }
}
