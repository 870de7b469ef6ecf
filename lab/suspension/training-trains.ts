// The trains from which the default network learns. Each is one design, on the day of its baseline and on a later day.
import { Random } from '../../algorithms/random.ts'
import {
  CLASSES,
  type ClassName,
  drawDesign,
  drawTrain,
  inService,
  withBogies,
  withSofterBushes,
} from '../../simulator/suspension/family.ts'
import { LinearCar, type Response } from '../../simulator/suspension/linear.ts'
import { inventLine, type Line, LINES, otherStretch } from '../../simulator/suspension/lines.ts'
import {
  type DamperHealth,
  nominalVehicle,
  reversed,
  SOUND_DAMPERS,
  type Vehicle,
} from '../../simulator/suspension/vehicle.ts'
import { POINTS_HZ, steppedSpectra } from './expected-spectra.ts'

export const SPEEDS_KMH: [number, number] = [30, 380]
export const CARS = 4
const HUNTING_SECONDS = 12
/** The paper's car is one design in twelve. */
// oxfmt-ignore
const KINDS = ['metro', 'metro', 'metro', 'regional', 'regional', 'regional', 'intercity', 'intercity', 'high speed', 'high speed', 'high speed', 'paper'] as const
/** Of failures. The two add up to more than 1, since both kinds may fail together. */
const SHARES = { lateral: 0.6, yaw: 0.48 }
/** Of trains, those that are unchanged since their baseline but for the failure. */
const SAME_DAY_SHARE = 0.15
const SOUND = [SOUND_DAMPERS, SOUND_DAMPERS]

/** One car on one day. */
export interface CarState {
  readonly dampers: readonly DamperHealth[]
  /** For each bogie: its linear response, or the densities of a car that may hunt. */
  readonly motion: { readonly responses: Response[] } | { readonly densities: Float32Array[] }
}

function drawFailure({ yawDamping }: Vehicle, random: Random): DamperHealth[] {
  const size = (): number => random.pick([0, 0, 0.5, 0.5, random.uniform(0.05, 0.5), random.uniform(0.3, 0.8)])
  const kind = yawDamping > 0 ? random.next() : 0
  const health = { lateral: kind < SHARES.lateral ? size() : 1, yaw: kind > 1 - SHARES.yaw ? size() : 1 }
  return random.next() < 0.2 ? [health, health] : SOUND.with(random.integer(2), health)
}

/** A car that the linear equations call unstable is stepped through time, since only its flanges bound its motion. */
function stateOf(
  vehicle: Vehicle,
  dampers: readonly DamperHealth[],
  speedKmh: number,
  line: Line,
  random: Random,
): CarState {
  const car = new LinearCar(vehicle, dampers, speedKmh)
  const kicked = [0, 1].filter(
    (bogie) => dampers[bogie].yaw < 0.6 || dampers[bogie].lateral < 0.3 || vehicle.bogies[bogie].conicity > 0.4,
  )
  // Creep saturates, so hunting that has started can last below the linear critical speed.
  const isCalm = kicked.length === 0 || new LinearCar(vehicle, dampers, speedKmh * random.uniform(1, 1.25)).isStable()
  if (isCalm) return { dampers, motion: { responses: car.responses(POINTS_HZ) } }
  const run = { dampers, speedKmh, seconds: HUNTING_SECONDS, line, kicked, trackRandom: random }
  return { dampers, motion: { densities: steppedSpectra(vehicle, run, random) } }
}

/** Rough track and curves saturate the creep and open the yaw dampers' valves. To a linear model, both then seem weaker. */
function saturated(cars: readonly Vehicle[], random: Random): Vehicle[] {
  const depth = random.next() ** 2
  const yawShare = 1 - 0.3 * depth * random.next()
  return cars.map((car) =>
    withBogies({ ...car, yawDamping: car.yawDamping * yawShare }, ({ creepScale }) => ({
      creepScale: creepScale * (1 - 0.45 * depth) * Math.exp(0.06 * depth * random.normal()),
    })),
  )
}

/** Something on one bogie that is no damper's doing: softer bushes, other wear, or hollow wheels. */
function withOtherChange(car: Vehicle, random: Random): Vehicle {
  const place = random.integer(2)
  const kind = random.next()
  if (kind < 0.45) return withSofterBushes(car, place, random.uniform(0.55, 0.9))
  if (kind < 0.6) return withBogies(car, ({ creepScale }) => ({ creepScale: creepScale * random.uniform(0.8, 1.2) }))
  const changed = kind < 0.8 ? car.bogies[place].conicity * random.uniform(0.6, 1.4) : random.uniform(0.4, 1)
  return withBogies(car, ({ conicity }, at) => ({ conicity: at === place ? changed : conicity }))
}

export interface Day {
  readonly speedKmh: number
  /** For each car, its states. The first is sound. */
  readonly cars: readonly (readonly CarState[])[]
}

export interface Train {
  readonly design: Vehicle
  readonly name: ClassName
  readonly lineSeed: number
  readonly first: Day
  readonly later: Day
  /** The baseline is then of the other direction, which a bogie with no sibling cannot tell. */
  readonly isTurned: boolean
}

export function lineOf({ name, lineSeed }: Pick<Train, 'name' | 'lineSeed'>): Line {
  const random = new Random(lineSeed)
  const roughnessDb = random.uniform(...(CLASSES[name].roughnessDb as readonly [number, number]))
  return random.next() < 0.5
    ? inventLine(random)
    : { ...otherStretch(LINES.A, roughnessDb, random), shortestWavelengthM: random.pick([1, 2, 2]) }
}

/** In a neglected train the failures lie on cars that have changed in other ways too, which must not excuse them. */
export function drawDays(isNeglected: boolean, random: Random): Train {
  const kind = random.pick(KINDS)
  const name: ClassName = kind === 'paper' ? 'high speed' : kind
  const topKmh = random.uniform(...(CLASSES[name].speedsKmh as readonly [number, number])) * 1.08
  const speedKmh = Math.max(
    SPEEDS_KMH[0],
    topKmh * (random.next() < 0.7 ? random.uniform(0.88, 1) : random.uniform(0.3, 0.9)),
  )
  const paperCar = random.next() < 0.8 ? nominalVehicle(0) : reversed(nominalVehicle(0))
  const design = kind === 'paper' ? paperCar : drawDesign(name, topKmh, random)
  const lineSeed = random.integer(2 ** 31)
  const line = lineOf({ name, lineSeed })
  const built = drawTrain(design, CARS, random)
  const wear = random.next()
  const before = saturated(inService(built, wear, random), random)
  const isSameDay = random.next() < SAME_DAY_SHARE
  const laterWear = random.pick([wear, random.uniform(wear, 1), random.next()])
  const isTurned = random.next() < 0.05
  const changed = isSameDay ? before : saturated(inService(built, laterWear, random), random)
  const after = isTurned ? changed.map(reversed) : changed
  const laterKmh = speedKmh * Math.exp(random.uniform(-1, 1) * random.pick([0, 0.03, 0.1]))
  const [first, later]: CarState[][][] = [[], []]
  for (let car = 0; car < CARS; car++) {
    first.push([stateOf(before[car], SOUND, speedKmh, line, random)])
    later.push([stateOf(after[car], SOUND, laterKmh, line, random)])
    const failure = drawFailure(design, random)
    const failing = (): Vehicle => (isNeglected ? withOtherChange(after[car], random) : after[car])
    if (car < 2) first[car].push(stateOf(before[car], failure, speedKmh, line, random))
    later[car].push(stateOf(failing(), failure, laterKmh, line, random))
    const other = car % 2 === 0 ? withOtherChange(after[car], random) : failing()
    later[car].push(stateOf(other, car % 2 === 0 ? SOUND : drawFailure(design, random), laterKmh, line, random))
  }
  return {
    design,
    name,
    lineSeed,
    first: { speedKmh, cars: first },
    later: { speedKmh: laterKmh, cars: later },
    isTurned,
  }
}
