// Finds the family of lines that best explains each point's envelope spectrum, once the lines of the shaft, the gear, the
// track and the other points have been set aside.
//
//   outer race   harmonics of its order
//   inner race   the same, with sidebands one order apart, since the defect passes through the load once a revolution
//   roller       the same, with sidebands at the cage's order
//   wheel flat   many harmonics of the shaft
import { bestFamily, type Family, type Pattern, patternOf, setAside } from '../../algorithms/signal/order-spectrum.ts'
import { mean } from '../../algorithms/statistics.ts'
import { mapStep, type Step } from '../../operators/step.ts'
import {
  CARRIERS,
  clearestOf,
  type Found,
  isPresent,
  isRipple,
  isSmooth,
  isStray,
  modulatedAt,
  search,
  searchAll,
  searchShaft,
  shareOf,
  within,
} from './families.ts'
import { type Bearing, bearingOf, type Options, type Race, RACES } from './options.ts'
import { isFlatsEcho, siblingsOf, sourceOf } from './siblings.ts'
import { type BandSpectrum, spectraOf } from './spectra.ts'
import * as tuning from './tuning.ts'
import type { Window, Windows } from './windows.ts'

/** `unmatched` is a family that fits none of a bearing's three orders. */
export type Defect = Race | 'bearing-defect' | 'unmatched' | 'wheel-flat'

export interface Lines extends Family {
  readonly defect: Defect
  readonly pattern: Pattern
  /** The band that shows them best. */
  readonly spectrum: BandSpectrum
  /** The impacts' share of the power in that band. */
  readonly share: number
  readonly hasSidebands: boolean
  /** False where the shaft, another defect or another point explains them. */
  readonly isEvidence: boolean
}

export interface Reading extends Omit<Window, 'slices'> {
  readonly seconds: number
  readonly rms: number
  readonly peak: number
  readonly kurtosis: number
  /** The best family for each defect that was sought. */
  readonly lines: readonly Lines[]
}

export interface Readings extends Omit<Windows, 'windows'> {
  readonly readings: readonly Reading[]
}

interface Point extends Window {
  readonly spectra: readonly BandSpectrum[]
}

/** Sleepers, corrugation and a pinion may each give a family before the bearing's is reached. */
const MOST_SET_ASIDE = 3
/** Of the usual bearing, where its orders do not give it. */
const CAGE_ORDER = 0.42

export function diagnose(options: Options): Step<Windows, Readings> {
  return mapStep('diagnose', ({ windows, ...rest }, context) => {
    const points = windows.map((window): Point => ({ ...window, spectra: spectraOf(window) }))
    const readings = points.map((point): Reading => {
      const { slices, spectra, ...window } = point
      const siblings = siblingsOf(point, points).filter((other) => other.spectra.length === spectra.length)
      const variance = mean(slices.map((slice) => slice.variance))
      return {
        ...window,
        seconds: slices.length,
        rms: Math.sqrt(variance),
        peak: Math.max(...slices.map(({ peak }) => peak)),
        kurtosis: mean(slices.map(({ fourthMoment }) => fourthMoment)) / variance ** 2,
        lines: findLines(point, siblings, bearingOf(options, point.point)),
      }
    })
    context.emit({ ...rest, readings })
  })
}

function findLines(point: Point, siblings: readonly Point[], bearing: Bearing): Lines[] {
  const { spectra, drive } = point
  // Copies, since the siblings compare with the whole spectra.
  const rest = spectra.map((own) => ({ ...own, surprises: own.surprises.slice() }))
  const remove = (order: number): void => rest.forEach((own) => setAside(own, order))

  // 1. The shaft's harmonics give its true speed. They and the pinion's are set aside.
  const shaft = searchShaft(spectra, within(1, tuning.SPEED_TOLERANCE[drive]))
  const shaftOrder = isPresent(shaft) ? shaft.order : 1
  if (isPresent(shaft)) remove(shaftOrder)
  const { gearRatio } = bearing
  const pinion = gearRatio && search(rest, [tuning.HARMONICS], within(gearRatio, tuning.SPEED_TOLERANCE[drive]))
  if (pinion && isPresent(pinion)) remove(pinion.order)
  // A harmonic of the rail joints can pass for a wheel's, so on a wheel the races are sought over all of its wear.
  const [scale, wear] = drive === 'wheel' ? [1, tuning.SPEED_TOLERANCE.wheel] : [shaftOrder, 0]
  const sought = RACES.flatMap((race) => {
    const order = bearing.orders[race]
    const [below, above] = tuning.SLIP[race].map((slip) => Math.hypot(slip, wear))
    return order ? [{ race, range: [order * scale * (1 - below), order * scale * (1 + above)] as const }] : []
  })

  // 2. The best family of any order, once those of the track and of other points are set aside.
  const leastOrder = drive === 'wheel' ? Math.min(tuning.LEAST_AXLE_ORDER, ...sought.map(({ range }) => range[0])) : 0
  const isArtefact = (found: Found): boolean =>
    isPresent(found) && (isSmooth(spectra, found) || isRipple(spectra, found, shaftOrder))
  const isOwn = (found: Found): boolean =>
    found.order >= leastOrder && !isArtefact(found) && sourceOf(found, point, siblings) === 'own'
  const isOffShaft = ({ order }: Found): boolean =>
    Math.abs(order - Math.round(order / shaftOrder) * shaftOrder) > rest[0].resolution / 2
  let any: Found
  let isAnyOwn: boolean
  for (let count = 0; ; count++) {
    any = searchAll(rest, shaftOrder)
    isAnyOwn = isOffShaft(any) && !isStray(rest, any) && isOwn(any)
    if (isAnyOwn || !isPresent(any) || count === MOST_SET_ASIDE) break
    remove(any.order)
  }

  // 3. The bearing's own orders. One defect's sidebands can fall on another's lines, so the carriers decide between them.
  const named = sought.map(({ race, range }) => ({
    race,
    ...search(rest, patternsOf(race, bearing, shaftOrder), range),
  }))
  const carried = ({ band, order }: Found): number => bestFamily(rest[band], CARRIERS, [order, order]).surprise
  const best = named.toSorted((a, b) => carried(b) - carried(a)).find(isOwn)
  const isNamed =
    best !== undefined && (!isPresent(any) || best.surprise > any.surprise / 2 || carried(best) > carried(any) / 2)

  const linesOf = (defect: Defect, found: Found, isEvidence: boolean): Lines => {
    const { order, surprise, pattern, band } = found
    const spectrum = defect === 'wheel-flat' ? spectra[band] : clearestOf(spectra, found)
    const share = shareOf(spectrum, defect === 'wheel-flat' ? pattern : CARRIERS, order)
    const sidebands = patternOf(tuning.CARRIERS, [-shaftOrder, shaftOrder])
    const hasSidebands = defect !== 'wheel-flat' && shareOf(spectrum, sidebands, order) > tuning.SIDEBAND_SHARE * share
    return { defect, order, surprise, pattern, spectrum, share, hasSidebands, isEvidence }
  }
  const unnamed = linesOf(named.length === RACES.length ? 'unmatched' : 'bearing-defect', any, !isNamed && isAnyOwn)

  // 4. A flat, unless the bearing or a sibling explains the shaft's harmonics.
  const flat = linesOf('wheel-flat', shaft, false)
  const turningShare = isPresent(any)
    ? Math.max(shareOf(flat.spectrum, CARRIERS, any.order), unnamed.hasSidebands ? unnamed.share : 0)
    : 0
  const isFlat =
    shareOf(flat.spectrum, tuning.FLAT_HARMONICS, shaft.order) >=
      Math.max(tuning.LEAST_FLAT_SHARE, tuning.FLAT_OVER_DEFECT * turningShare) && !isFlatsEcho(shaft, point, siblings)
  return [
    ...named.map((found) => linesOf(found.race, found, isNamed && found === best)),
    unnamed,
    { ...flat, isEvidence: isFlat },
  ]
}

function patternsOf(race: Race, { orders }: Bearing, shaftOrder: number): Pattern[] {
  if (race === 'outer-race') return [tuning.HARMONICS]
  const [outer, inner] = [orders['outer-race'], orders['inner-race']]
  const cage = outer && inner ? outer / (outer + inner) : CAGE_ORDER
  return [tuning.HARMONICS, modulatedAt(shaftOrder * (race === 'roller' ? cage : 1))]
}
