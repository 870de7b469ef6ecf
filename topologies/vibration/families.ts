// Searches a point's spectra for families of lines.
import {
  bestFamily,
  type Family,
  familyPowerOf,
  type Pattern,
  patternOf,
  type Range,
} from '../../algorithms/signal/order-spectrum.ts'
import type { BandSpectrum } from './spectra.ts'
import * as tuning from './tuning.ts'

export interface Found extends Family {
  readonly pattern: Pattern
  /** The index of the spectrum that shows it best. */
  readonly band: number
}

export const CARRIERS = patternOf(tuning.CARRIERS)
const ODD_HARMONICS = tuning.HARMONICS.filter(({ harmonic }) => harmonic % 2 === 1)
const MANY_HARMONICS = patternOf(Array.from({ length: 32 }, (_, index) => index + 1))

/** The first harmonics, each with a sideband on either side. */
export function modulatedAt(order: number): Pattern {
  return patternOf(tuning.CARRIERS, [-order, 0, order])
}

export function within(order: number, share: number): Range {
  return [order * (1 - share), order * (1 + share)]
}

export function isPresent({ surprise }: Family): boolean {
  return surprise > tuning.PRESENT
}

/** Sharp impacts with a share s of a band's power give each harmonic an amplitude of 2s times the envelope's mean. */
export function shareOf({ envelope }: BandSpectrum, pattern: Pattern, order: number): number {
  return Math.min(1, Math.sqrt(familyPowerOf(envelope, tuning.SAMPLES_PER_REVOLUTION, pattern, order)) / 2)
}

/** Corrugation and sleepers swell the noise smoothly, which gives one strong line. Impacts give several that are alike. */
export function isSmooth(spectra: readonly BandSpectrum[], { band, pattern, order }: Found): boolean {
  const [first, second] = pattern.map((line) => shareOf(spectra[band], [line], order)).sort((a, b) => b - a)
  return first > tuning.SMOOTH_RATIO * second
}

/** With a free order and nine lines, any two stray lines fit some family with sidebands. A true one shows its carriers. */
export function isStray(spectra: readonly BandSpectrum[], found: Found): boolean {
  const { band, pattern, order } = found
  if (pattern === tuning.HARMONICS || !isPresent(found)) return false
  const orders = within(order, spectra[band].resolution / order / 2)
  return !isPresent(bestFamily(spectra[band], CARRIERS, orders))
}

/** Whether a family is faint beside the shaft's own impacts in its band. */
export function isRipple(spectra: readonly BandSpectrum[], { band, order }: Found, shaftOrder: number): boolean {
  const shaftShare = shareOf(spectra[band], tuning.FLAT_HARMONICS, shaftOrder)
  return shareOf(spectra[band], CARRIERS, order) < tuning.LEAST_BESIDE_SHAFT * shaftShare
}

/** A wide band often shows a family most surely, but dilutes it. Its level is read where its share is greatest. */
export function clearestOf(spectra: readonly BandSpectrum[], found: Found): BandSpectrum {
  const { band, pattern, order, surprise } = found
  if (!isPresent(found)) return spectra[band]
  const showing = spectra.filter(
    (own, at) => at === band || bestFamily(own, pattern, [order, order]).surprise > surprise / 2,
  )
  const shares = showing.map((own) => shareOf(own, CARRIERS, order))
  return showing[shares.indexOf(Math.max(...shares))]
}

/** The most surprising family in any band. Its surprise is lowered for the number of tries. */
export function search(spectra: readonly BandSpectrum[], patterns: readonly Pattern[], range: Range): Found {
  const all = spectra.flatMap((own, band) =>
    patterns.map((pattern) => ({ ...bestFamily(own, pattern, range), pattern, band })),
  )
  const best = all.reduce((a, b) => (b.surprise > a.surprise ? b : a))
  return { ...best, surprise: best.surprise - Math.log(all.length) }
}

/** The shaft's own harmonics, at an order exact enough to set the high ones aside. */
export function searchShaft(spectra: readonly BandSpectrum[], range: Range): Found {
  const found = search(spectra, [tuning.SHAFT_HARMONICS], range)
  const spectrum = spectra[found.band]
  return { ...found, order: bestFamily(spectrum, MANY_HARMONICS, within(found.order, spectrum.resolution / 8)).order }
}

/** The best family of any order, given by its carrier. */
export function searchAll(spectra: readonly BandSpectrum[], shaftOrder: number): Found {
  const found = search(spectra, [tuning.HARMONICS, modulatedAt(shaftOrder)], tuning.SEARCHED_ORDERS)
  const { order, band, pattern } = found
  if (!isPresent(found)) return found
  const isHalf = pattern === tuning.HARMONICS && !isPresent(bestFamily(spectra[band], ODD_HARMONICS, [order, order]))
  if (isHalf) return { ...found, order: 2 * order }
  // A sideband's multiples are sidebands too, but further out. Those of the carrier are the strongest of each cluster.
  const orders = [0, -1, 1]
    .map((shift) => order + shift * shaftOrder)
    .filter((each) => each >= tuning.SEARCHED_ORDERS[0])
  const shares = orders.map((each) => shareOf(spectra[band], CARRIERS, each))
  return { ...found, order: orders[shares.indexOf(Math.max(...shares))] ?? order }
}
