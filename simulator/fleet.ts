import { Random } from '../algorithms/random.ts'
import { InputError } from '../schemas/errors.ts'
import type { Frame } from '../schemas/frame.ts'
import type { InjectedFault, Plant, SimulatedTrain } from './plant.ts'

export interface FleetFault extends InjectedFault {
  /** Counted from 1. */
  readonly trainNumber: number
}

export interface FleetRun {
  readonly trains: number
  readonly cars: number
  readonly startMicros: number
  readonly durationMicros: number
  readonly seed: number | string
  readonly faults: readonly FleetFault[]
}

export function simulatedTrainName(trainNumber: number): string {
  return `sim-${String(trainNumber).padStart(3, '0')}`
}

/** A train depends on the seed and its own number alone, so a larger fleet contains the smaller one. */
export function simulateTrain(plant: Plant, run: Omit<FleetRun, 'trains'>, trainNumber: number): SimulatedTrain {
  const { cars, startMicros, durationMicros, seed } = run
  return plant.simulate({
    train: simulatedTrainName(trainNumber),
    cars,
    startMicros,
    durationMicros,
    faults: run.faults.filter((fault) => fault.trainNumber === trainNumber),
    random: new Random(seed).fork(plant.topology).fork(trainNumber),
  })
}

/** All trains at once, with their frames in order of time. */
export function simulateFleet(plant: Plant, run: FleetRun): SimulatedTrain {
  const trains = Array.from({ length: run.trains }, (_, index) => simulateTrain(plant, run, index + 1))
  return {
    frames: mergeByStart(trains.map(({ frames }) => frames)),
    truth: () => trains.flatMap((train) => train.truth()),
  }
}

export function checkFault(
  plant: Plant,
  run: Omit<FleetRun, 'faults'>,
  { trainNumber, part, condition, component, onsetMicros }: FleetFault,
): void {
  const refuse = (problem: string): never => {
    throw new InputError('bad-fault', `The ${condition} fault ${problem}.`)
  }
  const parts = plant.partsOf(run.cars)
  if (trainNumber < 1 || trainNumber > run.trains) refuse(`is on train ${trainNumber}, but the fleet has ${run.trains}`)
  if (!parts.includes(part)) refuse(`is on "${part}". Choose from ${parts.join(', ')}`)
  if (component !== null && !plant.components.includes(component)) {
    refuse(`names "${component}". Choose from: ${plant.components.join(', ') || 'no components'}`)
  }
  if (onsetMicros >= run.durationMicros) refuse('starts after the run has ended. Lengthen the run')
}

/** A tournament of two-way merges, which costs the logarithm of the fleet's size for each frame. */
export function* mergeByStart(sources: readonly Iterable<Frame>[]): Generator<Frame> {
  if (sources.length <= 1) return yield* sources[0] ?? []
  const half = sources.length >> 1
  const second = mergeByStart(sources.slice(half))
  let other = second.next()
  for (const frame of mergeByStart(sources.slice(0, half))) {
    for (; !other.done && other.value.start < frame.start; other = second.next()) yield other.value
    yield frame
  }
  for (; !other.done; other = second.next()) yield other.value
}
