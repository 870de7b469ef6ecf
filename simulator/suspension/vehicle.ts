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
  /** Against the vehicle's. A motor bogie is heavier than a trailer bogie. */
  readonly massScale: number
  readonly creepScale: number
  readonly sensorGain: number
  /** How far ahead of the bogie's centre its accelerometer sits. Negative when the car runs the other way. */
  readonly sensorLead: number
}

export interface Vehicle {
  readonly bodyMass: number
  readonly bogieMass: number
  readonly wheelsetMass: number
  readonly halfBogieSpacing: number
  readonly halfWheelbase: number
  /** Inertia over mass, in m². */
  readonly gyration: Readonly<Record<'bogieYaw' | 'bogieRoll' | 'bodyYaw' | 'bodyRoll', number>>
  readonly bogieToSecondary: number
  readonly primaryLateralDamping: number
  /** Against the usual roll stiffness and damping of the primary suspension. */
  readonly primaryRollScale: number
  readonly secondaryStiffness: number
  readonly lateralDamping: number
  readonly lateralSeriesStiffness: number
  /** 0 where no yaw dampers are fitted. */
  readonly yawDamping: number
  readonly yawSeriesStiffness: number
  /** Against the design's creep coefficients. */
  readonly creepScale: number
  readonly friction: number
  /** Each wheelset meets an alignment error of its own, which is this share of the track's. */
  readonly wheelErrorShare: number
  /** Above the bogie's centre. */
  readonly sensorHeight: number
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
    massScale: 1,
    creepScale: 1,
    sensorGain: 1,
    sensorLead: 1.25,
  }
  return {
    bodyMass: 38_000,
    bogieMass: 2600,
    wheelsetMass: 1800,
    halfBogieSpacing: 8.6875,
    halfWheelbase: 1.25,
    gyration: { bogieYaw: 1, bogieRoll: 1800 / 2600, bodyYaw: 1.7e6 / 38_000, bodyRoll: 1.1e5 / 38_000 },
    bogieToSecondary: 0.3,
    primaryLateralDamping: 0,
    primaryRollScale: 1,
    secondaryStiffness: 0.15e6,
    lateralDamping: 25e3,
    lateralSeriesStiffness: 4e6,
    yawDamping: 400e3,
    yawSeriesStiffness: 10e6,
    creepScale: 1,
    friction: 0.3,
    wheelErrorShare: 0,
    sensorHeight: 0,
    sensorNoise: 0.05,
    bogies: [bogie, bogie],
  }
}

/** One unit of a series: ±10% on each bogie's stiffness, conicity and dampers and on the contact, ±3% on the sensors. */
export function withTolerances(design: Vehicle, random: Random): Vehicle {
  const scatter = (value: number): number => value * random.uniform(0.9, 1.1)
  const vary = (bogie: Bogie): Bogie => ({
    ...bogie,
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

/** The same car, running the other way. */
export function reversed(vehicle: Vehicle): Vehicle {
  const [first, second] = vehicle.bogies.map((bogie) => ({ ...bogie, sensorLead: -bogie.sensorLead }))
  return { ...vehicle, bogies: [second, first] }
}
