// The simulated fleets. Each purpose has its own random stream, so no train is in both training and test.
import { Random } from '../../algorithms/random.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Label } from '../../schemas/label.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import { simulatedTrainName } from '../../simulator/fleet.ts'
import type { InjectedFault } from '../../simulator/plant.ts'
import { ALL_POINTS, runningGearPlant } from '../../simulator/running-gear/index.ts'
import type { Service } from '../../simulator/running-gear/service.ts'
import { neighbourOf } from '../../topologies/running-gear/channels.ts'
import type { Job } from '../workbench.ts'

export type Purpose = 'training' | 'test' | 'healthy'

export interface FleetPlan {
  readonly trains: number
  readonly days: number
  readonly points: readonly string[]
  readonly service?: readonly Service[]
}

export const CARS = 4
const FIRST_START_MICROS = Date.UTC(2024, 0, 1) * 1000
const QUICK_POINTS = ['A1', 'A2', 'C1', 'C2']
const FULL_TRAINS: Readonly<Record<Purpose, number>> = { training: 20, test: 32, healthy: 20 }

export function planOf(purpose: Purpose, effort: Job['effort']): FleetPlan {
  if (effort === 'full') return { trains: FULL_TRAINS[purpose], days: 60, points: ALL_POINTS }
  return { trains: 2, days: 40, points: QUICK_POINTS }
}

export interface FleetTrain {
  readonly frames: Iterable<Frame>
  readonly labels: readonly Label[]
}

export function* fleetOf(purpose: Purpose, seed: number, plan: FleetPlan): Generator<FleetTrain> {
  const plant = runningGearPlant({ points: plan.points, frameMinutes: 240, service: plan.service ?? [] })
  for (let number = 1; number <= plan.trains; number++) {
    const random = new Random(seed).fork(`running-gear/${purpose}/${number}`)
    const parts = random.shuffle(plant.partsOf(CARS))
    const simulated = plant.simulate({
      train: simulatedTrainName(number),
      cars: CARS,
      startMicros: FIRST_START_MICROS + random.integer(365) * DAY_MICROS,
      durationMicros: plan.days * DAY_MICROS,
      faults: faultsOf(purpose, parts, plan, random),
      random,
    })
    yield { frames: simulated.frames, labels: simulated.truth() }
  }
}

/**
 * A test train has one point wearing on each of two bogies, from day 10 to 20 until the last day. A training train has
 * one on each axle position, with lives of 20 to 80 days, so that the grader does not learn a single rate of wear. Two on one position
 * would raise the siblings' mean, and the grader would then read too high on trains that have one.
 */
function faultsOf(
  purpose: Purpose,
  parts: readonly string[],
  { days, points }: FleetPlan,
  random: Random,
): InjectedFault[] {
  const wear = (part: string, component: string, onsetDays: number, size: number): InjectedFault => ({
    part,
    condition: 'wear',
    component,
    onsetMicros: onsetDays * DAY_MICROS,
    size,
  })
  if (purpose === 'healthy') return []
  if (purpose === 'test') {
    return parts.slice(0, 2).map((part) => {
      const onsetDays = random.uniform(10, 20)
      return wear(part, random.pick(points), onsetDays, days - onsetDays)
    })
  }
  const axles = random.shuffle(points.filter((point) => point < (neighbourOf(point) ?? '~')))
  return axles.map((first, index) => {
    const point = random.pick([first, neighbourOf(first) ?? first])
    return wear(parts[index % 4], point, random.uniform(10, 20), (days / 3) * 4 ** random.next())
  })
}
