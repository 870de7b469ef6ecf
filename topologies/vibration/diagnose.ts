// Finds the family of lines that best explains each point's envelope spectrum, once the lines of the shaft, the gear, the
// track and the other points have been set aside.
//
//   outer race   harmonics of its order
//   inner race   the same, with sidebands one order apart, since the defect passes through the load once a revolution
//   roller       the same, with sidebands at the cage's order
//   wheel flat   many harmonics of the shaft
import {
  bestFamily,
  type Family,
  type Pattern,
  patternOf,
  type Range,
  setAside,
} from '../../algorithms/signal/order-spectrum.ts'
import { mean, sum } from '../../algorithms/statistics.ts'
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
  shareOf,
  within,
} from './families.ts'
import { type Bearing, bearingOf, type Options, type Race, RACES } from './options.ts'
import { decibels, type Levels } from './past.ts'
import { findJoints, findShaft, isHarmonicOf } from './shaft.ts'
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
  readonly quietest: Levels
  /** The best family for each defect that was sought. */
  readonly lines: readonly Lines[]
  /** Strong impacts that could be neither named nor ruled out. */
  readonly doubt?: string
  readonly isWheelAssumed: boolean
}

export interface Readings extends Omit<Windows, 'windows'> {
  readonly readings: readonly Reading[]
}

type Measured = Omit<Lines, 'isEvidence'>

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
      const bearing = bearingOf(options, point.point)
      const variance = mean(slices.map((slice) => slice.variance))
      return {
        ...window,
        seconds: slices.length,
        rms: Math.sqrt(variance),
        peak: Math.max(...slices.map(({ peak }) => peak)),
        kurtosis: mean(slices.map(({ fourthMoment }) => fourthMoment)) / variance ** 2,
        quietest: quietestOf(point),
        isWheelAssumed: point.drive === 'wheel' && bearing.wheelDiameterMm === undefined,
        ...findLines(point, siblings, bearing),
      }
    })
    context.emit({ ...rest, readings })
  })
}

function quietestOf({ slices }: Window): Levels {
  const leastDb = (meanSquares: number[]): number => decibels(Math.sqrt(Math.min(...meanSquares)))
  return {
    wholeDb: leastDb(slices.map(({ variance }) => variance)),
    bandsDb: leastDb(slices.map(({ bands }) => sum(bands.map(({ meanSquare }) => meanSquare)))),
  }
}

/** One point's spectra, with what is known of it so far. */
interface Scene {
  readonly point: Point
  readonly siblings: readonly Point[]
  readonly bearing: Bearing
  /** Copies of the spectra in which explained lines are set aside. The siblings compare with the whole ones. */
  readonly rest: readonly BandSpectrum[]
  /** The shaft's true speed over the stated one. */
  readonly shaftOrder: number
  /** Slower families may be the sleepers'. */
  readonly leastOrder: number
}

function findLines(point: Point, siblings: readonly Point[], bearing: Bearing): Pick<Reading, 'lines' | 'doubt'> {
  const { spectra, drive } = point
  const rest = spectra.map((own) => ({ ...own, surprises: own.surprises.slice() }))
  const joints = drive === 'wheel' ? findJoints(spectra) : undefined
  const shaft = findShaft(spectra, drive, bearing)
  const isTurning = isPresent(shaft) && !(joints && isHarmonicOf(shaft, joints.order, spectra[0]))
  const shaftOrder = isTurning ? shaft.order : 1
  if (joints) remove(rest, joints)
  if (isTurning) remove(rest, shaft)
  const { gearRatio } = bearing
  const pinion = gearRatio && search(rest, [tuning.HARMONICS], within(gearRatio, tuning.SPEED_TOLERANCE[drive]))
  if (pinion && isPresent(pinion)) remove(rest, pinion)

  const sought = rangesOf(bearing, drive, shaftOrder)
  const leastOrder = drive === 'wheel' ? Math.min(tuning.LEAST_AXLE_ORDER, ...sought.map(({ range }) => range[0])) : 0
  const scene: Scene = { point, siblings, bearing, rest, shaftOrder, leastOrder }
  const { any, isAnyOwn, doubt } = findAny(scene)
  const named = sought.map(({ race, range }) => ({
    race,
    ...search(rest, patternsOf(race, bearing, shaftOrder), range),
  }))
  const chosen = chooseRace(scene, named, any)
  const unnamed = linesOf(scene, named.length === RACES.length ? 'unmatched' : 'bearing-defect', any)
  const flat = linesOf(scene, 'wheel-flat', shaft)
  const races = named.map((found) => ({ ...linesOf(scene, found.race, found), isEvidence: found === chosen }))
  const hasFlat = isTurning && isFlat(flat, [unnamed, ...races]) && !isFlatsEcho(shaft, point, siblings)
  return {
    lines: [...races, { ...unnamed, isEvidence: !chosen && isAnyOwn }, { ...flat, isEvidence: hasFlat }],
    doubt: doubt ?? doubtOfJoints(scene, joints),
  }
}

/** A broken cage strikes as seldom as joints do, but not on most of a bogie's points. */
function doubtOfJoints({ point, siblings }: Scene, joints: Found | undefined): string | undefined {
  if (!joints || siblings.length < 2 || sourceOf(joints, point, siblings) !== 'own') return undefined
  return `${point.point} alone is struck once in ${(1 / joints.order).toFixed(1)} revolutions, as by a broken cage.`
}

function remove(spectra: readonly BandSpectrum[], { order }: Family): void {
  for (const own of spectra) setAside(own, order)
}

/** A harmonic of the rail joints can pass for a wheel's, so on a wheel the races are sought over all of its wear. */
function rangesOf({ orders }: Bearing, drive: Point['drive'], shaftOrder: number): { race: Race; range: Range }[] {
  const [scale, wear] = drive === 'wheel' ? [1, tuning.SPEED_TOLERANCE.wheel] : [shaftOrder, 0]
  return RACES.flatMap((race) => {
    const order = orders[race]
    const [below, above] = tuning.SLIP[race].map((slip) => Math.hypot(slip, wear))
    return order ? [{ race, range: [order * scale * (1 - below), order * scale * (1 + above)] as const }] : []
  })
}

/** Whether a family is one of impacts, and neither the track's nor another point's. */
function isOwn({ point, siblings, shaftOrder }: Scene, found: Found): boolean {
  const isArtefact = isPresent(found) && (isSmooth(point.spectra, found) || isRipple(point.spectra, found, shaftOrder))
  return !isArtefact && sourceOf(found, point, siblings) === 'own'
}

/** The best family of any order, once those of the track and of other points are set aside. */
function findAny(scene: Scene): { any: Found; isAnyOwn: boolean; doubt?: string } {
  const { point, rest, shaftOrder, leastOrder } = scene
  let doubt: string | undefined
  for (let count = 0; ; count++) {
    const any = searchAll(rest, shaftOrder)
    const isImpacts = !isHarmonicOf(any, shaftOrder, rest[0]) && !isStray(rest, any) && isOwn(scene, any)
    const isAnyOwn = isImpacts && any.order >= leastOrder
    if (isAnyOwn || !isPresent(any) || count === MOST_SET_ASIDE) return { any, isAnyOwn, doubt }
    if (isImpacts && linesOf(scene, 'unmatched', any).share >= tuning.SEVERITY.planShare) {
      doubt ??= `${point.point} has impacts ${any.order.toFixed(1)} times a revolution, which may be the sleepers', the pinion's or a bearing's.`
    }
    remove(rest, any)
  }
}

/** One defect's sidebands can fall on another's lines, so the carriers decide between them. */
function chooseRace(scene: Scene, named: readonly Found[], any: Found): Found | undefined {
  const carried = ({ band, order }: Found): number => bestFamily(scene.rest[band], CARRIERS, [order, order]).surprise
  const best = named.toSorted((a, b) => carried(b) - carried(a)).find((found) => isOwn(scene, found))
  if (!best || !isPresent(any)) return best
  const isClear = best.surprise > tuning.NAMED_SHARE * any.surprise || carried(best) > tuning.NAMED_SHARE * carried(any)
  return isClear ? best : undefined
}

/** Whether the shaft's harmonics are sharp, and stronger than a defect of the bearing would make them. */
function isFlat({ spectrum, order }: Measured, rivals: readonly Measured[]): boolean {
  const turningShares = rivals
    .filter(isPresent)
    .map((rival) => Math.max(shareOf(spectrum, CARRIERS, rival.order), rival.hasSidebands ? rival.share : 0))
  const leastShare = Math.max(tuning.LEAST_FLAT_SHARE, tuning.FLAT_OVER_DEFECT * Math.max(...turningShares))
  return shareOf(spectrum, tuning.FLAT_HARMONICS, order) >= leastShare
}

function linesOf({ point, shaftOrder }: Scene, defect: Defect, found: Found): Measured {
  const { order, surprise, pattern } = found
  const spectrum = clearestOf(point.spectra, found)
  const share = shareOf(spectrum, defect === 'wheel-flat' ? pattern : CARRIERS, order)
  const sidebands = patternOf(tuning.CARRIERS, [-shaftOrder, shaftOrder])
  const hasSidebands = defect !== 'wheel-flat' && shareOf(spectrum, sidebands, order) > tuning.SIDEBAND_SHARE * share
  return { defect, order, surprise, pattern, spectrum, share, hasSidebands }
}

function patternsOf(race: Race, { orders }: Bearing, shaftOrder: number): Pattern[] {
  if (race === 'outer-race') return [tuning.HARMONICS]
  const [outer, inner] = [orders['outer-race'], orders['inner-race']]
  const cage = outer && inner ? outer / (outer + inner) : CAGE_ORDER
  return [tuning.HARMONICS, modulatedAt(shaftOrder * (race === 'roller' ? cage : 1))]
}
