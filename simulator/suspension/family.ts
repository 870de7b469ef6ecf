// Designs of passenger cars from metro to high speed, and what changes on them in service. The ranges are typical of
// each class, and describe no real train.
import type { Random } from '../../algorithms/random.ts'
import { LinearCar } from './linear.ts'
import { type Bogie, nominalVehicle, reversed, SOUND_DAMPERS, type Vehicle, withTolerances } from './vehicle.ts'

type Range = readonly [number, number]

interface VehicleClass {
  readonly speedsKmh: Range
  readonly bodyTonnes: Range
  readonly wheelbaseM: Range
  readonly spacingM: Range
  readonly primaryLongitudinalMnM: Range
  readonly yawDampingKnsM: Range
  /** The share of designs that have yaw dampers. */
  readonly yawFitted: number
  /** How much rougher than line A its lines are. */
  readonly roughnessDb: Range
}

// oxfmt-ignore
export const CLASSES = {
  metro: { speedsKmh: [40, 100], bodyTonnes: [20, 36], wheelbaseM: [2, 2.5], spacingM: [11, 16], primaryLongitudinalMnM: [4, 12], yawDampingKnsM: [80, 250], yawFitted: 0.35, roughnessDb: [3, 12] },
  regional: { speedsKmh: [100, 160], bodyTonnes: [26, 44], wheelbaseM: [2.2, 2.7], spacingM: [14, 19], primaryLongitudinalMnM: [5, 16], yawDampingKnsM: [120, 350], yawFitted: 0.8, roughnessDb: [2, 10] },
  intercity: { speedsKmh: [160, 230], bodyTonnes: [30, 50], wheelbaseM: [2.4, 2.8], spacingM: [17, 19.5], primaryLongitudinalMnM: [8, 25], yawDampingKnsM: [200, 500], yawFitted: 1, roughnessDb: [0, 6] },
  'high speed': { speedsKmh: [200, 350], bodyTonnes: [28, 48], wheelbaseM: [2.5, 3], spacingM: [17, 19], primaryLongitudinalMnM: [10, 30], yawDampingKnsM: [250, 650], yawFitted: 1, roughnessDb: [-3, 2] },
} as const satisfies Record<string, VehicleClass>
export type ClassName = keyof typeof CLASSES
export const CLASS_NAMES = Object.keys(CLASSES) as ClassName[]

/** The most that wear adds to conicity. */
const MOST_WEAR = 0.12
/** A sound design is stable, with worn wheels, at this multiple of its top speed. */
const SPEED_MARGIN = 1.15

export function logUniform(random: Random, [low, high]: Range): number {
  return low * (high / low) ** random.next()
}

export function withBogies(vehicle: Vehicle, change: (bogie: Bogie, place: number) => Partial<Bogie>): Vehicle {
  const [first, second] = vehicle.bogies.map((bogie, place) => ({ ...bogie, ...change(bogie, place) }))
  return { ...vehicle, bogies: [first, second] }
}

function drawCandidate(kind: VehicleClass, random: Random): Vehicle {
  const draw = (low: number, high: number): number => logUniform(random, [low, high])
  const isOneIn = (count: number): boolean => random.next() < 1 / count
  const halfWheelbase = draw(...kind.wheelbaseM) / 2
  const halfBogieSpacing = draw(...kind.spacingM) / 2
  const lead = halfWheelbase * random.pick([1, -1]) * (isOneIn(3) ? random.pick([0, 0, random.next()]) : 1)
  const shared = {
    primaryLongitudinalStiffness: 1e6 * draw(...kind.primaryLongitudinalMnM),
    // Some bogies guide their axles by links, and leave the lateral stiffness to the coil springs.
    primaryLateralStiffness: 1e6 * (isOneIn(4) ? draw(0.5, 2) : draw(2, 12)),
    conicity: draw(0.08, 0.25),
  }
  const second = { sensorLead: isOneIn(4) ? -lead : lead, massScale: isOneIn(8) ? draw(0.75, 1.3) : 1 }
  const vehicle: Vehicle = {
    ...nominalVehicle(0),
    bodyMass: 1000 * draw(...kind.bodyTonnes),
    bogieMass: draw(1600, 3800),
    wheelsetMass: draw(1100, 2100),
    halfBogieSpacing,
    halfWheelbase,
    gyration: {
      bogieYaw: halfWheelbase ** 2 * draw(0.45, 0.9),
      bogieRoll: draw(0.4, 0.8),
      bodyYaw: halfBogieSpacing ** 2 * draw(0.5, 0.9),
      bodyRoll: draw(1.8, 3.2),
    },
    bogieToSecondary: random.uniform(0, 0.45),
    primaryLateralDamping: isOneIn(2) ? 0 : draw(500, 6000),
    primaryRollScale: draw(0.6, 1.6),
    secondaryStiffness: draw(0.1e6, 0.28e6),
    lateralDamping: draw(15e3, 45e3),
    lateralSeriesStiffness: draw(2.5e6, 12e6),
    yawDamping: random.next() < kind.yawFitted ? 1000 * draw(...kind.yawDampingKnsM) : 0,
    yawSeriesStiffness: draw(6e6, 16e6),
    creepScale: draw(0.7, 1.15),
    wheelErrorShare: random.uniform(0.1, 0.25),
    sensorHeight: isOneIn(2) ? 0 : random.uniform(-0.2, 0.3),
    sensorNoise: draw(0.01, 0.08),
  }
  return withBogies(vehicle, (_, place) => ({ ...shared, sensorLead: lead, ...(place === 1 && second) }))
}

/** A design with new wheels, which is stable up to `topKmh` for all its life. */
export function drawDesign(name: ClassName, topKmh: number, random: Random): Vehicle {
  for (;;) {
    const design = drawCandidate(CLASSES[name], random)
    const worn = withBogies(design, ({ conicity }) => ({ conicity: conicity + MOST_WEAR }))
    if (new LinearCar(worn, [SOUND_DAMPERS, SOUND_DAMPERS], SPEED_MARGIN * topKmh).isStable()) return design
  }
}

/**
 * Each car has its own tolerances. In half of all trains the cars also differ in weight, as motor cars and trailers do,
 * and in a third some cars face the other way.
 */
export function drawTrain(design: Vehicle, cars: number, random: Random): Vehicle[] {
  const spread = random.pick([0.02, 0.15])
  const turnedShare = random.pick([0, 0, 0.5])
  return Array.from({ length: cars }, () => {
    const car = withTolerances(random.next() < turnedShare ? reversed(design) : design, random)
    const scale = random.uniform(1 - spread, 1 + spread)
    return { ...car, bodyMass: design.bodyMass * scale, bogieMass: design.bogieMass * scale }
  })
}

/** The train on some day, with its own load, adhesion, oil temperature and sensor gains. `wear` runs from 0 to 1. */
export function inService(cars: readonly Vehicle[], wear: number, random: Random): Vehicle[] {
  const around = (spread: number): number => random.uniform(1 - spread, 1 + spread)
  const [load, friction, creep, oil] = [
    random.uniform(0.95, 1.25),
    random.uniform(0.25, 0.45),
    around(0.15),
    around(0.15),
  ]
  return cars.map((car) => {
    const ownLoad = load * around(0.05)
    const changed = {
      ...car,
      bodyMass: car.bodyMass * ownLoad,
      // Air springs stiffen under load.
      secondaryStiffness: car.secondaryStiffness * Math.sqrt(ownLoad),
      friction,
      creepScale: car.creepScale * creep,
      lateralDamping: car.lateralDamping * oil,
      yawDamping: car.yawDamping * oil,
    }
    return withBogies(changed, ({ conicity, sensorGain }) => ({
      conicity: conicity + MOST_WEAR * wear * random.uniform(0.75, 1),
      creepScale: around(0.03),
      sensorGain: sensorGain * around(0.05),
    }))
  })
}

/** `share` is what is left of the stiffness of that bogie's primary bushes. */
export function withSofterBushes(car: Vehicle, place: number, share: number): Vehicle {
  return withBogies(car, (bogie, at) => ({
    primaryLongitudinalStiffness: bogie.primaryLongitudinalStiffness * (at === place ? share : 1),
    primaryLateralStiffness: bogie.primaryLateralStiffness * (at === place ? share : 1),
  }))
}
