import type { Random } from '../../algorithms/random.ts'
import { Car } from './car.ts'
import { inventLine, type Line } from './lines.ts'
import { Track } from './track.ts'
import { nominalVehicle, withTolerances, WORN_MILEAGE_KM } from './vehicle.ts'
import type { Bogie, DamperHealth, Vehicle } from './vehicle.ts'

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

/** A related design with other loads, springs and sensors, so that training does not overfit one vehicle. */
function inventDesign(mileageKm: number, random: Random): Vehicle {
  const nominal = nominalVehicle(mileageKm)
  const vary = (value: number, spread: number): number => value * random.uniform(1 - spread, 1 + spread)
  const primaryScale = vary(1, 0.12)
  const sensorLead = nominal.bogies[0].sensorLead * (random.next() < 0.3 ? -1 : 1)
  const bogie = (): Bogie => ({
    ...nominal.bogies[0],
    primaryLongitudinalStiffness: primaryScale * nominal.bogies[0].primaryLongitudinalStiffness,
    primaryLateralStiffness: primaryScale * nominal.bogies[0].primaryLateralStiffness,
    sensorGain: vary(1, 0.08),
    sensorLead,
  })
  return {
    ...nominal,
    bodyMass: vary(nominal.bodyMass, 0.2),
    bogieMass: vary(nominal.bogieMass, 0.1),
    wheelsetMass: vary(nominal.wheelsetMass, 0.1),
    halfBogieSpacing: vary(nominal.halfBogieSpacing, 0.06),
    secondaryStiffness: vary(nominal.secondaryStiffness, 0.25),
    creepScale: vary(1, 0.15),
    sensorNoise: nominal.sensorNoise * 2 ** random.uniform(-2.5, 1.7),
    bogies: [bogie(), bogie()],
  }
}

const SETTLING_SECONDS = 4

/** Draws everything afresh: line, design, wear, speed and the health of all four dampers. */
export function simulateTrainingRun(
  seconds: number,
  speedsKmh: readonly [number, number],
  random: Random,
): TrainingRun {
  const mileageKm = WORN_MILEAGE_KM * random.uniform(-0.15, 1.15)
  const design = random.next() < 0.65 ? nominalVehicle(mileageKm) : inventDesign(mileageKm, random)
  const car = buildCar(design, inventLine(random), random)
  const fromKmh = random.uniform(...speedsKmh)
  const toKmh = fromKmh + (random.next() < 0.25 ? random.uniform(-0.7, 0.7) * seconds : 0)
  const dampers = [0, 1].map((bogie) => {
    const draw = (chance: number): number =>
      random.next() >= chance ? 1 : random.next() < 0.4 ? 0 : random.uniform(0.1, 0.85)
    const health = { lateral: draw(0.45), yaw: draw(0.24) }
    car.dynamics.setDampers(bogie, health)
    const { lateral, yaw } = car.vehicle.bogies[bogie].damperTolerance
    // Hollow wheels make a bogie hunt with sound dampers, and the network must not report those dampers as failed.
    const isHollow = random.next() < 0.03
    if (isHollow) car.dynamics.setConicity(bogie, random.uniform(0.35, 0.9))
    // Hunting can take minutes to start by itself, and a short run would end before it began.
    if ((isHollow || health.yaw < 0.4) && random.next() < 0.5) car.dynamics.kick(bogie, 0.7)
    return { lateral: health.lateral * lateral, yaw: health.yaw * yaw }
  })
  car.run(SETTLING_SECONDS, fromKmh)
  return { fromKmh, toKmh, dampers, lateral: car.run(seconds, fromKmh, toKmh) }
}
