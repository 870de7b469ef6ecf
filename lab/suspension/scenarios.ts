import type { Random } from '../../algorithms/random.ts'
import type { Frame } from '../../schemas/frame.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { simulateDuty } from '../../simulator/suspension/index.ts'
import { type LineName, LINES } from '../../simulator/suspension/lines.ts'
import { WORN_MILEAGE_KM } from '../../simulator/suspension/vehicle.ts'
import { type DamperHealth, DAMPERS } from '../../topologies/suspension/dampers.ts'

export const START_MICROS = Date.UTC(2026, 0, 5) * 1000
export const PAIRED_TRAIN = 'sim-paired'
export const LONE_TRAIN = 'sim-lone'
export const BOGIES = ['car1/bogie1', 'car1/bogie2']

/** One car at a steady speed, with one bogie whose dampers change at the onset. */
export interface Scenario {
  readonly line: LineName
  readonly mileageKm: number
  readonly speedKmh: number
  readonly part: string
  readonly health: DamperHealth
  readonly onsetSeconds: number
  readonly seconds: number
  readonly random: Random
}

export type Conditions = Pick<Scenario, 'health' | 'onsetSeconds' | 'seconds'> & {
  readonly lines: readonly LineName[]
  readonly speedsKmh: readonly [number, number]
}

export function drawScenario({ lines, speedsKmh, ...fixed }: Conditions, random: Random): Scenario {
  const line = random.pick(lines)
  const mileageKm = random.uniform(0, WORN_MILEAGE_KM)
  return { ...fixed, line, mileageKm, speedKmh: random.uniform(...speedsKmh), part: random.pick(BOGIES), random }
}

export function framesOf(scenario: Scenario): Iterable<Frame> {
  const { part, health, random, mileageKm } = scenario
  const onsetMicros = scenario.onsetSeconds * SECOND_MICROS
  const faults = DAMPERS.map((damper) => ({
    part,
    condition: `${damper}-damper`,
    component: null,
    onsetMicros,
    size: health[damper],
  }))
  // The filter needs a little more signal before it emits the last window.
  const durationMicros = (scenario.seconds + 1) * SECOND_MICROS
  const speedsKmh = { next: () => ({ value: scenario.speedKmh }) }
  const run = { train: PAIRED_TRAIN, cars: 1, startMicros: START_MICROS, durationMicros, faults, random }
  return simulateDuty(run, { line: LINES[scenario.line], stock: mileageKm, speedsKmh }).frames
}

/** Adds a train on which one of these bogies is the only part, so that one simulation tests both cases. */
export function* withLoneTwin(frames: Iterable<Frame>, part: string): Generator<Frame> {
  for (const frame of frames) {
    yield frame
    if (frame.part === part) yield { ...frame, train: LONE_TRAIN }
  }
}
