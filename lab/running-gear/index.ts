import { sum } from '../../algorithms/statistics.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import { ALL_POINTS } from '../../simulator/running-gear/index.ts'
import { measureFalseFaults } from '../../workflows/false-faults.ts'
import type { Workbench } from '../workbench.ts'
import { evaluate } from './evaluate.ts'
import { fleetOf, planOf } from './fleets.ts'
import { smallestDetectable } from './sensitivity.ts'
import { train } from './train.ts'

const BOGIES_OF_EIGHT_CARS = 16

export const workbench: Workbench = {
  train,
  evaluate,
  smallestDetectable,
  falseFaults({ bundle, baselineMicros, seed, effort, progress }) {
    const plan = planOf('healthy', effort)
    const feeds = fleetOf('healthy', seed, plan).map(({ frames }, done) => {
      progress('Running healthy trains', done, plan.trains)
      return frames
    })
    const share = plan.points.length / ALL_POINTS.length / BOGIES_OF_EIGHT_CARS
    return measureFalseFaults({
      bundle,
      baselineMicros,
      feeds,
      trainDaysOf: (parts) => (share * sum(parts.map(({ assessedMicros }) => assessedMicros))) / DAY_MICROS,
      duty: `${BOGIES_OF_EIGHT_CARS} bogies of ${ALL_POINTS.length} points in service 16 hours a day`,
    })
  },
}
