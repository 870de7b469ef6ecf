import type { Random } from '../../algorithms/random.ts'

/** 1 is as designed and 0 is removed. */
export interface DamperHealth {
  readonly lateral: number
  readonly yaw: number
}

export const SOUND_DAMPERS: DamperHealth = { lateral: 1, yaw: 1 }

/** SI units. Stiffness and damping are those of one element. */
export interface Bogie {
  readonly primaryLongitudinalStiffness: number
  readonly primaryLateralStiffness: number
  readonly conicity: number
  /** This bogie's dampers against the design, when sound. */
  readonly damperTolerance: DamperHealth
  readonly sensorGain: number
}

export interface Vehicle {
  readonly bodyMass: number
  readonly bogieMass: number
  readonly wheelsetMass: number
  readonly halfBogieSpacing: number
  readonly secondaryStiffness: number
  /** Against the design's creep coefficients. */
  readonly creepScale: number
  readonly friction: number
  /** How far ahead of its bogie's centre each accelerometer sits. Negative when the car runs the other way. */
  readonly sensorLead: number
  readonly sensorNoise: number
  /** Leading, then trailing. */
  readonly bogies: readonly [Bogie, Bogie]
}

export const WORN_MILEAGE_KM = 190_000

export function nominalVehicle(mileageKm: number): Vehicle {
  const bogie: Bogie = {
    primaryLongitudinalStiffness: 15e6,
    primaryLateralStiffness: 6e6,
    conicity: 0.17 + (0.13 * mileageKm) / WORN_MILEAGE_KM,
    damperTolerance: SOUND_DAMPERS,
    sensorGain: 1,
  }
  return {
    bodyMass: 38_000,
    bogieMass: 2600,
    wheelsetMass: 1800,
    halfBogieSpacing: 8.6875,
    secondaryStiffness: 0.15e6,
    creepScale: 1,
    friction: 0.3,
    sensorLead: 1.25,
    sensorNoise: 0.05,
    bogies: [bogie, bogie],
  }
}

/** One unit of a series: ±10% on each bogie's stiffness, conicity and dampers and on the contact, ±3% on the sensors. */
export function withTolerances(design: Vehicle, random: Random): Vehicle {
  const scatter = (value: number): number => value * random.uniform(0.9, 1.1)
  const vary = (bogie: Bogie): Bogie => ({
    primaryLongitudinalStiffness: scatter(bogie.primaryLongitudinalStiffness),
    primaryLateralStiffness: scatter(bogie.primaryLateralStiffness),
    conicity: scatter(bogie.conicity),
    damperTolerance: { lateral: scatter(1), yaw: scatter(1) },
    sensorGain: bogie.sensorGain * random.uniform(0.97, 1.03),
  })
  return {
    ...design,
    creepScale: scatter(design.creepScale),
    friction: scatter(design.friction),
    bogies: [vary(design.bogies[0]), vary(design.bogies[1])],
  }
}

/** A related design with other loads, springs and sensors, so that training does not overfit one vehicle. */
export function inventDesign(mileageKm: number, random: Random): Vehicle {
  const nominal = nominalVehicle(mileageKm)
  const vary = (value: number, spread: number): number => value * random.uniform(1 - spread, 1 + spread)
  const primaryScale = vary(1, 0.12)
  const bogie = (): Bogie => ({
    ...nominal.bogies[0],
    primaryLongitudinalStiffness: primaryScale * nominal.bogies[0].primaryLongitudinalStiffness,
    primaryLateralStiffness: primaryScale * nominal.bogies[0].primaryLateralStiffness,
    sensorGain: vary(1, 0.08),
  })
  return {
    ...nominal,
    bodyMass: vary(nominal.bodyMass, 0.2),
    bogieMass: vary(nominal.bogieMass, 0.1),
    wheelsetMass: vary(nominal.wheelsetMass, 0.1),
    halfBogieSpacing: vary(nominal.halfBogieSpacing, 0.06),
    secondaryStiffness: vary(nominal.secondaryStiffness, 0.25),
    creepScale: vary(1, 0.15),
    sensorLead: random.next() < 0.3 ? -nominal.sensorLead : nominal.sensorLead,
    sensorNoise: nominal.sensorNoise * 2 ** random.uniform(-2.5, 1.7),
    bogies: [bogie(), bogie()],
  }
}
