// The running in which dampers can be judged.
import type { Bundle } from '../../schemas/bundle.ts'
import { InputError } from '../../schemas/errors.ts'
import type { Reading } from './reading.ts'
import { DAMPER_RATE_HZ } from './spectra.ts'
import { MOST_SPEED_CHANGE, MOVING_ABOVE_KMH } from './tuning.ts'

export type Speeds = readonly [leastKmh: number, mostKmh: number]

export function speedsOf({ manifest }: Bundle): Speeds {
  const { speedKmh } = manifest.validConditions
  if (speedKmh) return speedKmh
  throw new InputError('bad-bundle', 'The suspension bundle has no validConditions.speedKmh. Train it again.')
}

export function isMoving({ speedKmh }: Reading): boolean {
  return speedKmh > MOVING_ABOVE_KMH
}

/** Whether the window has a spectrum that belongs to one speed. */
export function hasSpectrum(reading: Reading): boolean {
  return (
    reading.densities !== null && isMoving(reading) && reading.speedChangeKmh <= MOST_SPEED_CHANGE * reading.speedKmh
  )
}

export function reasonToRefuse(reading: Reading, [leastKmh, mostKmh]: Speeds): string | undefined {
  const { speedKmh } = reading
  if (!isMoving(reading)) return 'The train is standing still or barely moving.'
  if (!reading.densities)
    return `Only hunting is checked, since judging dampers needs lateral at ${DAMPER_RATE_HZ} Hz or more.`
  if (speedKmh < leastKmh || speedKmh > mostKmh)
    return `The speed of ${Math.round(speedKmh)} km/h is outside the ${leastKmh} to ${mostKmh} km/h at which the model can judge dampers.`
  return hasSpectrum(reading) ? undefined : 'The speed is changing too fast to judge the dampers.'
}
