// Tells a point's own lines from those that the track gives every axle, and from those that come through the axle.
import { bestFamily } from '../../algorithms/signal/order-spectrum.ts'
import { median, sum } from '../../algorithms/statistics.ts'
import { type Found, shareOf, within } from './families.ts'
import type { BandSpectrum } from './spectra.ts'
import { ECHO_RATIO, EVIDENCE, SHARED_SHARE, SIBLING_SPEED_SHARE, WHEEL_SPREAD } from './tuning.ts'
import type { Window } from './windows.ts'

interface Point {
  readonly spectra: readonly BandSpectrum[]
}

/** The other points that are measured in the same unit and turn at the same speed. */
export function siblingsOf<T extends Pick<Window, 'unit' | 'shaftHz'>>(own: T, all: readonly T[]): T[] {
  const isAlike = ({ unit, shaftHz }: T): boolean =>
    unit === own.unit && Math.abs(shaftHz / own.shaftHz - 1) < SIBLING_SPEED_SHARE
  return all.filter((other) => other !== own && isAlike(other))
}

type Heard = Readonly<Record<'surprise' | 'level', number>>

/** Where a family that was found on a point comes from. */
export function sourceOf(found: Found, point: Point, siblings: readonly Point[]): 'own' | 'sibling' | 'track' {
  if (siblings.length === 0 || found.surprise <= EVIDENCE.drift) return 'own'
  const heard = [point, ...siblings].map((each) => heardOn(each, found))
  if (isEcho(heard)) return 'sibling'
  return isShared(heard) ? 'track' : 'own'
}

/** A flat rings in many bands, and in any one of them rough track can make its echo seem as strong. */
export function isFlatsEcho(flat: Found, point: Point, siblings: readonly Point[]): boolean {
  const overAllBands = (each: Point): Heard => ({
    surprise: heardOn(each, flat).surprise,
    level: sum(each.spectra.map((_, band) => heardOn(each, { ...flat, band }).level)),
  })
  return sourceOf(flat, point, siblings) === 'sibling' || isEcho([point, ...siblings].map(overAllBands))
}

/** It takes two siblings, since two sensors on one failing bearing also show the same lines. */
function isShared([own, ...others]: readonly Heard[]): boolean {
  if (others.length < 2) return false
  const isAlike = (measure: keyof Heard): boolean =>
    median(others.map((other) => other[measure])) > SHARED_SHARE * own[measure]
  return isAlike('surprise') && isAlike('level')
}

function isEcho([own, ...others]: readonly Heard[]): boolean {
  return others.some(({ surprise, level }) => surprise > own.surprise / 2 && level > ECHO_RATIO * own.level)
}

/** How a point shows a family that was found on any point. The level is its impacts' mean square. */
function heardOn({ spectra }: Point, { band, pattern, order }: Found): Heard {
  const own = spectra[band]
  const near = bestFamily(own, pattern, within(order, WHEEL_SPREAD))
  return { surprise: near.surprise, level: shareOf(own, pattern, near.order) * own.meanSquare }
}
