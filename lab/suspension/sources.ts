// Labelled windows, from the simulator or from a user's recordings.
import type { Random } from '../../algorithms/random.ts'
import { admit } from '../../operators/admission/admit.ts'
import type { Chain } from '../../operators/chain.ts'
import type { Frame } from '../../schemas/frame.ts'
import { indexLabels, type Label } from '../../schemas/label.ts'
import type { Progress } from '../../schemas/progress.ts'
import type { Line } from '../../simulator/suspension/lines.ts'
import { buildCar, simulateTrainingRun, type TrainingRun } from '../../simulator/suspension/training-runs.ts'
import { nominalVehicle, SOUND_DAMPERS } from '../../simulator/suspension/vehicle.ts'
import { RATE_HZ, WINDOW_SAMPLES } from '../../topologies/suspension/raw-signal/features.ts'
import { WINDOW_MICROS, WINDOW_SECONDS } from '../../topologies/suspension/spectra.ts'
import { inputFrom } from '../../topologies/suspension/input.ts'
import { type Damper, type DamperHealth, DAMPERS } from '../../topologies/suspension/dampers.ts'
import { carObserver, isSteady, observeRaw } from '../../topologies/suspension/raw-signal/observe.ts'
import { checkSpeed } from '../../topologies/suspension/sensors/speed-check.ts'
import { DEFAULT_OPTIONS } from '../../topologies/suspension/options.ts'
import { runChain } from '../runner.ts'
import type { LabelledWindow } from './recipe.ts'
import type { Recordings } from '../workbench.ts'

/** In the order of the paper's classes. */
export const PAPER_HEALTHS: readonly DamperHealth[] = [
  { lateral: 1, yaw: 1 },
  { lateral: 0, yaw: 1 },
  { lateral: 1, yaw: 0 },
  { lateral: 0, yaw: 0 },
]
export const PAPER_SPEED_KMH = 250
export const WINDOWS_PER_MINUTE = 12

export function admitRaw(): Chain<Frame> {
  return admit(inputFrom(RATE_HZ))
}

const observeCars = carObserver(DEFAULT_OPTIONS)

/** The simulator's samples lie on the grid already, so they need none of the steps before measuring. */
export async function windowsOf(
  { lateral, dampers, fromKmh, toKmh }: TrainingRun,
  group: string,
): Promise<LabelledWindow[]> {
  const count = lateral[0].length / WINDOW_SAMPLES
  const change = (toKmh - fromKmh) / count
  const cars = Array.from({ length: count }, (_, window) =>
    lateral.map((samples, bogie) => ({
      part: `${group}/${bogie}`,
      value: {
        endMicros: (window + 1) * WINDOW_MICROS,
        signal: samples.subarray(window * WINDOW_SAMPLES, (window + 1) * WINDOW_SAMPLES),
        companion: { mean: fromKmh + change * (window + 0.5), change },
      },
    })),
  )
  return (await observeCars(cars)).flatMap((car) =>
    car.map((observation, bogie) => ({ observation, health: dampers[bogie], group })),
  )
}

/** Short runs of many vehicles teach more than long runs of a few. */
const RUN_SECONDS = 4 * WINDOW_SECONDS
const TRAINING_SPEEDS_KMH = [180, 365] as const

export async function* variedWindows(runs: number, random: Random, progress: Progress): AsyncGenerator<LabelledWindow> {
  for (let run = 0; run < runs; run++) {
    progress('Simulating vehicles', run, runs)
    yield* await windowsOf(simulateTrainingRun(RUN_SECONDS, TRAINING_SPEEDS_KMH, random.fork(run)), `run${run}`)
  }
}

/** The paper's experiment: a minute at 250 km/h for each run, of which only the tested bogie is kept. */
export async function* paperWindows(
  line: Line,
  mileagesKm: readonly number[],
  runsPerClass: number,
  random: Random,
  bogie = 0,
): AsyncGenerator<LabelledWindow> {
  for (let run = 0; run < runsPerClass; run++) {
    for (const [index, health] of PAPER_HEALTHS.entries()) {
      const group = `run${run}-${index}`
      const car = buildCar(nominalVehicle(mileagesKm[run % mileagesKm.length]), line, random.fork(group))
      car.dynamics.setDampers(bogie, health)
      car.run(10, PAPER_SPEED_KMH)
      const lateral = car.run(WINDOWS_PER_MINUTE * WINDOW_SECONDS, PAPER_SPEED_KMH)
      const recorded = {
        fromKmh: PAPER_SPEED_KMH,
        toKmh: PAPER_SPEED_KMH,
        dampers: [SOUND_DAMPERS, SOUND_DAMPERS].with(bogie, health),
        lateral,
      }
      yield* (await windowsOf(recorded, group)).filter((_, place) => place % 2 === bogie)
    }
  }
}

const HEALTH_OF_STATUS: Partial<Record<Label['status'], number>> = { faulty: 0, degraded: 0.5 }

/** Returns a look-up of what the labels say of a window's dampers. A label of another condition says nothing. */
export function truthFinder(
  labels: readonly Label[],
): (train: string, part: string, endMicros: number) => Omit<LabelledWindow, 'observation'> | undefined {
  const labelsOver = indexLabels(labels)
  return (train, part, endMicros) => {
    const found = labelsOver(train, part, endMicros - WINDOW_MICROS, endMicros)
    const stated = (damper: Damper): number | undefined =>
      HEALTH_OF_STATUS[found.find(({ condition }) => condition === `${damper}-damper`)?.status ?? 'unknown']
    const [lateral, yaw] = DAMPERS.map(stated)
    const isHealthy = found.length > 0 && found.every(({ status }) => status === 'healthy')
    if (!isHealthy && lateral === undefined && yaw === undefined) return undefined
    return { health: { lateral: lateral ?? 1, yaw: yaw ?? 1 }, group: found[0].group }
  }
}

export async function* recordedWindows(recordings: Recordings): AsyncGenerator<LabelledWindow> {
  const truthOf = truthFinder(recordings.labels)
  for await (const { part, value: observation } of runChain(
    observeRaw(admitRaw()).pipe(checkSpeed()),
    recordings.read(),
  )) {
    const truth = truthOf(part.train, part.name, observation.own.endMicros)
    if (truth && isSteady(observation.own)) yield { observation, ...truth }
  }
}
