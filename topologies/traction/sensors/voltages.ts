// A leg's two Vce sum to the link voltage. A failed switch obeys that law too, so a breach is always a sensor's.
import { mean, median } from '../../../algorithms/statistics.ts'
import { LINK, partnerOf, VCES } from '../channels.ts'
import type { Channels } from '../excerpt.ts'
import { VOLTAGE_SENSORS as LIMITS } from '../tuning.ts'
import { note, type Results } from './alarms.ts'
import { checkSwitching } from './switching.ts'

/** Steps of the golden ratio spread evenly over a window, and cannot lock to the carrier as a fixed stride would. */
const PLACES = Float64Array.from(
  { length: LIMITS.samples },
  (_, index) => (index * (Math.sqrt(5) - 1) * 0.5) % 1,
).sort()

/** The mean of the readings at `PLACES`, of one channel or of the sum of two. */
function meanVoltsOf(one: Float32Array, other?: Float32Array): number {
  let total = 0
  let count = 0
  for (let place = 0; place < PLACES.length; place++) {
    const index = Math.floor(PLACES[place] * one.length)
    const volts = one[index] + (other ? other[index] : 0)
    if (Number.isNaN(volts)) continue
    total += volts
    count++
  }
  return total / count
}

/** From `udc` and each leg's sum, by majority. NaN without either. */
export function linkVoltsOf(vces: Channels, link: Float32Array | undefined): { linkVolts: number; witnesses: number } {
  const estimates = link ? [meanVoltsOf(link)] : []
  for (let leg = 0; leg < 3; leg++) {
    const [upper, lower] = [vces[leg], vces[partnerOf(leg)]]
    if (upper && lower) estimates.push(meanVoltsOf(upper, lower))
  }
  return { linkVolts: median(estimates), witnesses: estimates.length }
}

/** Returns the Vce channels that can be believed. */
export function checkVoltages(
  measured: Channels,
  link: Float32Array | undefined,
  results: Results,
): { vces: Channels; linkVolts: number } {
  const vces = [...checkSwitching(measured, VCES, results)]
  const { linkVolts, witnesses } = linkVoltsOf(vces, link)
  const hasMajority = witnesses > 2
  if (link && hasMajority)
    note(results, LINK, 'drifting', Math.abs(meanVoltsOf(link) - linkVolts) / (LIMITS.mostLinkError * linkVolts))
  for (let leg = 0; leg < 3; leg++) {
    const [upper, lower] = [vces[leg], vces[partnerOf(leg)]]
    if (!upper || !lower) continue
    const { breachingShare, errorVolts } = legErrorOf(upper, lower, linkVolts)
    const nearness = errorVolts / (LIMITS.mostLegError.sound * linkVolts)
    if (breachingShare < LIMITS.leastBreachingShare) {
      note(results, VCES[leg], 'drifting', Math.min(nearness, breachingShare / LIMITS.leastBreachingShare))
      continue
    }
    const culprit = VCES[railErrorOf(upper, linkVolts) > railErrorOf(lower, linkVolts) ? leg : partnerOf(leg)]
    // A channel that is set aside but not failed has not passed either.
    if (!hasMajority || !note(results, culprit, 'drifting', nearness)) results.delete(culprit)
    vces[leg] = vces[partnerOf(leg)] = undefined
  }
  return { vces, linkVolts }
}

/** `errorVolts` is the RMS error of the sum while one switch blocks, for the worse switch. A wrong gain shows in only one. */
function legErrorOf(
  upper: Float32Array,
  lower: Float32Array,
  linkVolts: number,
): { breachingShare: number; errorVolts: number } {
  const toleranceVolts = LIMITS.mostLegError.used * linkVolts
  let [breaches, upperBlocks, lowerBlocks, upperSquares, lowerSquares] = [0, 0, 0, 0, 0]
  for (let place = 0; place < PLACES.length; place++) {
    const index = Math.floor(PLACES[place] * upper.length)
    const error = upper[index] + lower[index] - linkVolts
    if (Math.abs(error) > toleranceVolts) breaches++
    if (upper[index] > lower[index]) {
      upperBlocks++
      upperSquares += error * error
    } else if (upper[index] <= lower[index]) {
      lowerBlocks++
      lowerSquares += error * error
    }
  }
  const least = LIMITS.leastBreachingShare * PLACES.length
  const squares = Math.max(upperSquares / Math.max(least, upperBlocks), lowerSquares / Math.max(least, lowerBlocks))
  return { breachingShare: breaches / PLACES.length, errorVolts: Math.sqrt(squares) }
}

/** How far the two levels of a Vce are from zero and the link voltage. */
function railErrorOf(vce: Float32Array, linkVolts: number): number {
  const middle = meanVoltsOf(vce)
  return (
    Math.abs(mean(vce.filter((volts) => volts < middle))) +
    Math.abs(mean(vce.filter((volts) => volts >= middle)) - linkVolts)
  )
}
