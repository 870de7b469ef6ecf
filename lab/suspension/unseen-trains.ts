// Trains for evaluation: designs that training never drew, on lines that it never used, stepped through time.
import type { Random } from '../../algorithms/random.ts'
import type { Frame } from '../../schemas/frame.ts'
import { HOUR_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import type { InjectedFault, SimulatedTrain } from '../../simulator/plant.ts'
import {
  CLASSES,
  type ClassName,
  drawDesign,
  drawTrain,
  inService,
  withSofterBushes,
} from '../../simulator/suspension/family.ts'
import { type Duty, simulateDuty } from '../../simulator/suspension/index.ts'
import { type Line, LINES, otherStretch } from '../../simulator/suspension/lines.ts'
import type { Vehicle } from '../../simulator/suspension/vehicle.ts'
import { DAMPER_RATE_HZ } from '../../topologies/suspension/spectra.ts'
import { PAIRED_TRAIN, START_MICROS } from './scenarios.ts'

/** With how much rougher than line A each is. */
const UNSEEN_LINES = [
  [LINES.B, 2],
  [LINES.C, -1.5],
  [LINES.D, 9],
] as const
/** In m/s², of which the cant balances half. */
const CURVE_ACCELERATION = 1.3

export interface Day {
  readonly stock: readonly Vehicle[]
  readonly line: Line
  readonly speedKmh: number
  readonly random: Random
}

export interface UnseenTrain {
  readonly hasYawDampers: boolean
  /** The day of its baseline, and one with other load, adhesion, oil temperature, wear, gains and track. */
  readonly days: readonly [first: Day, later: Day]
}

/** Half of the lines have curves. In a third of the trains, one bogie's bushes have lost 30% by the later day. */
export function drawUnseenTrain(name: ClassName, cars: number, random: Random): UnseenTrain {
  const { speedsKmh, roughnessDb } = CLASSES[name]
  const topKmh = random.uniform(speedsKmh[0], speedsKmh[1])
  const design = drawDesign(name, topKmh, random)
  const built = drawTrain(design, cars, random)
  const [shape, shapeDb] = random.pick(UNSEEN_LINES)
  const gainDb = random.uniform(roughnessDb[0], roughnessDb[1]) - shapeDb
  const topMs = topKmh / 3.6
  const curve = { radiusM: topMs ** 2 / CURVE_ACCELERATION, lengthM: 12 * topMs, balancedMs: topMs * Math.SQRT1_2 }
  const line = { ...shape, curves: random.next() < 0.5 ? curve : undefined }
  const wear = random.next()
  const dayOf = (key: string, stock: Vehicle[]): Day => ({
    stock,
    line: otherStretch(line, gainDb + random.uniform(-3, 3), random),
    speedKmh: topKmh * random.uniform(0.95, 1),
    random: random.fork(key),
  })
  const later = inService(built, random.uniform(wear, 1), random)
  const softened = random.integer(3 * cars)
  if (softened < cars) later[softened] = withSofterBushes(later[softened], random.integer(2), 0.7)
  return {
    hasYawDampers: design.yawDamping > 0,
    days: [dayOf('first', inService(built, wear, random)), dayOf('later', later)],
  }
}

export interface Shift extends Partial<Pick<Duty, 'speedsKmh' | 'isReversed' | 'rateHz'>> {
  readonly hour: number
  readonly seconds: number
  readonly faults?: readonly InjectedFault[]
}

/** At 100 Hz and the day's speed, unless the shift says otherwise. */
export function simulateShift({ stock, line, speedKmh, random }: Day, shift: Shift): SimulatedTrain {
  const {
    hour,
    seconds,
    faults = [],
    isReversed,
    rateHz = DAMPER_RATE_HZ,
    speedsKmh = { next: () => ({ value: speedKmh }) },
  } = shift
  const span = { startMicros: START_MICROS + hour * HOUR_MICROS, durationMicros: seconds * SECOND_MICROS }
  const run = { train: PAIRED_TRAIN, cars: stock.length, ...span, faults, random: random.fork(hour) }
  return simulateDuty(run, { line, stock, speedsKmh, isReversed, rateHz })
}

/** The train's frames, with the rear car's taken from another run of that car alone. */
export function withRearCar(frames: readonly Frame[], car: string, alone: Iterable<Frame>): Frame[] {
  const others = alone[Symbol.iterator]()
  return frames.map((frame) =>
    frame.part.startsWith(`${car}/`) ? { ...(others.next().value as Frame), part: frame.part } : frame,
  )
}
