import { sum } from '../../algorithms/statistics.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import { ALL_POINTS } from '../../simulator/running-gear/index.ts'
import { peaksOf, StrengthRecord } from '../../workflows/commission/strength-record.ts'
import { runHealthyFleet } from '../runner.ts'
import { countFleet, extrapolateUnits } from '../unit-peaks.ts'
import type { Evaluation, FalseFaultRate } from '../workbench.ts'
import { fleetOf, planOf } from './fleets.ts'

const BOGIES_OF_EIGHT_CARS = 16

export async function falseFaults(job: Evaluation): Promise<FalseFaultRate> {
  const plan = planOf('healthy', job.effort)
  const trains = [...fleetOf('healthy', job.seed, plan)]
  const record = new StrengthRecord()
  const { results, sensorPeaks } = await runHealthyFleet(job, trains.length, (run, index) =>
    run({ feed: trains[index].frames, observers: [record.observe] }),
  )
  const { parts, conditions } = record
  const share = plan.points.length / ALL_POINTS.length / BOGIES_OF_EIGHT_CARS
  const trainDays = (share * sum(parts.map(({ assessedMicros }) => assessedMicros))) / DAY_MICROS
  const highestOf = (condition: string): number[] =>
    parts.map((part) => Math.max(0, ...peaksOf([part], condition)) / (job.bundle.manifest.openAt[condition] ?? 1))
  return {
    ...extrapolateUnits(new Map(conditions.map((condition) => [condition, highestOf(condition)])), trainDays),
    ...countFleet(
      results.flatMap(({ opened }) => opened),
      sensorPeaks,
      trainDays,
    ),
    method:
      `Extrapolated, for ${BOGIES_OF_EIGHT_CARS} bogies of ${ALL_POINTS.length} points in service 16 hours a day. ` +
      'Each bogie gives one peak for each condition, which allows for correlation and for unusual bogies.',
  }
}
