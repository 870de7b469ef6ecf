import type { MotorTruth } from './capture.ts'
import { type Drive, RATED_HZ, RATED_SLIP_HZ, steadyState } from './drive.ts'

const TIME_CONSTANT_SECONDS = 600
const AMBIENT_CELSIUS = 35
const RATED_RISE_KELVIN = 120

/** Temperature rises as shares of those that the rated losses settle to. Above 1 is overheating. */
export interface Heat {
  readonly stator: number
  readonly rotor: number
}

/** A motor in ordinary service. */
export const WARM: Heat = { stator: 0.5, rotor: 0.5 }

export function relativeLosses(drive: Drive, { statorLossWatts, rotorLossWatts }: MotorTruth): Heat {
  const rated = steadyState(drive, RATED_HZ, RATED_SLIP_HZ)
  return { stator: statorLossWatts / rated.statorLossWatts, rotor: rotorLossWatts / rated.rotorLossWatts }
}

/** First-order lags. */
export function heatAfter(start: Heat, losses: Heat, seconds: number): Heat {
  const share = -Math.expm1(-seconds / TIME_CONSTANT_SECONDS)
  return {
    stator: start.stator + share * (losses.stator - start.stator),
    rotor: start.rotor + share * (losses.rotor - start.rotor),
  }
}

export function statorCelsiusOf({ stator }: Heat): number {
  return AMBIENT_CELSIUS + RATED_RISE_KELVIN * stator
}
