// Finds the impacts that come about once a revolution or less often: the shaft's own, and those of close joints in the track.
import { bestFamily, type Family, patternOf } from '../../algorithms/signal/order-spectrum.ts'
import { CARRIERS, type Found, isPresent, searchShaft, shareOf, within } from './families.ts'
import { type Bearing, USUAL_WHEEL_MM } from './options.ts'
import type { BandSpectrum } from './spectra.ts'
import * as tuning from './tuning.ts'
import type { Window } from './windows.ts'

/** A family at two, three or four times the order has none of these. */
const PRIME_HARMONICS = patternOf([5, 7, 11, 13])

/** Where the wheel's diameter is only assumed, the shaft's first three harmonics may show it to be any wheel's. */
export function findShaft(spectra: readonly BandSpectrum[], drive: Window['drive'], bearing: Bearing): Found {
  const near = searchShaft(spectra, within(1, tuning.SPEED_TOLERANCE[drive]))
  if (drive === 'shaft' || bearing.wheelDiameterMm !== undefined) return near
  const far = searchShaft(spectra, [USUAL_WHEEL_MM / tuning.WHEEL_MM.most, USUAL_WHEEL_MM / tuning.WHEEL_MM.least])
  const isSure =
    far.surprise > tuning.SURE && isPresent(bestFamily(spectra[far.band], CARRIERS, [far.order, far.order]))
  return isSure && far.surprise > near.surprise ? far : near
}

/** The joints of slabs and short rails are too close to be blanked, and their harmonics would pass for a flat's or a race's. */
export function findJoints(spectra: readonly BandSpectrum[]): Found | undefined {
  const found = searchShaft(spectra, tuning.JOINT_ORDERS)
  const { band, order } = found
  const isSharp = (): boolean =>
    isPresent(bestFamily(spectra[band], PRIME_HARMONICS, [order, order])) &&
    shareOf(spectra[band], PRIME_HARMONICS, order) > tuning.LEAST_JOINT_SHARE
  return isPresent(found) && isSharp() ? found : undefined
}

export function isHarmonicOf({ order }: Family, baseOrder: number, { resolution }: BandSpectrum): boolean {
  return Math.abs(order - Math.round(order / baseOrder) * baseOrder) <= resolution / 2
}
