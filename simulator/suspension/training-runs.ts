import type { Random } from '../../algorithms/random.ts'
import { Car } from './car.ts'
import type { Line } from './lines.ts'
import { Track } from './track.ts'
import { withTolerances } from './vehicle.ts'
import type { DamperHealth, Vehicle } from './vehicle.ts'

export const ROUGHNESS_SPREAD = 0.2
const START_M = 20

/** One unit of the design, with its own tolerances, on its own stretch of the line. */
export function buildCar(design: Vehicle, line: Line, random: Random): Car {
  const track = new Track(line, random.fork('track'), ROUGHNESS_SPREAD)
  return new Car(withTolerances(design, random.fork('tolerances')), track, START_M, random.fork('noise'))
}

/** A short run of one car. Pairs hold the leading bogie, then the trailing one. */
export interface TrainingRun {
  readonly fromKmh: number
  readonly toKmh: number
  /** Against the design, tolerances included, so a sound damper lies between 0.9 and 1.1. */
  readonly dampers: readonly DamperHealth[]
  readonly lateral: readonly Float32Array[]
}
