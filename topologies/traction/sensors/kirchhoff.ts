// Physical references for the sensors of a running drive: the phase currents sum to zero, and a leg's two Vce sum to
// the link voltage. A failed switch obeys both laws, so a breach is always a sensor's.
import { mean, median, standardDeviation, sum } from '../../../algorithms/statistics.ts'
import type { Context } from '../../../operators/step.ts'
import { CURRENTS, FLAGS, GATES, LINK, LOGIC_THRESHOLD, partnerOf, VCES } from '../channels.ts'
import { completeCurrents, type Currents, isConstant, onesidednessOf, residualOf, rmsOf } from '../excerpt.ts'
import { fundamentalOf, powerOfLine } from '../period.ts'
import {
  DRIFT,
  LEADING,
  LEAST_BREACHING_SHARE,
  LEFT_WHEN_TURNED,
  MOST_GAIN_ERROR,
  MOST_LINK_ERROR,
  MOST_RESIDUAL,
  MOST_VOLTAGE_ERROR,
  PILED_UP_SHARE,
} from '../tuning.ts'

export type Standing = 'sound' | 'stuck' | 'saturated' | 'drifting' | 'reversed'
/** What one excerpt says of each channel that it could test. */
export type Standings = Map<string, Standing>
type Channels = readonly (Float32Array | undefined)[]

/** A failure takes four strikes. Two are one capture's, and a drive that holds its load may repeat those. */
const TWICE_RUNNING = { channel: 'currents', timeMicros: 0, failAfter: { count: 2 }, forgetAfter: { count: 1 } }

/** Returns the currents if they can be believed, with a stuck or clipping one worked out from the other two. */
export function checkCurrents(
  measured: Channels,
  cyclesPerSample: number,
  highestRmsAmps: number,
  standings: Standings,
  context: Context<never>,
): Currents | undefined {
  const currents = completeCurrents(measured)!
  const rebuilt = currents.findIndex((samples, leg) => samples !== measured[leg])
  if (rebuilt >= 0) {
    if (measured[rebuilt]) standings.set(CURRENTS[rebuilt], 'stuck')
    return currents
  }
  const residual = residualOf(currents)
  const rmsAmps = rmsOf(currents)
  const offsetAmps = mean(residual)
  const alternatingAmps = standardDeviation(residual)
  const blame = (standing: Standing, errors: readonly number[]): void =>
    void standings.set(CURRENTS[errors.indexOf(Math.max(...errors))], standing)

  // In a coasting drive, hum on the sensors can pass for a small current that obeys no law.
  const spreads = alternatingAmps > 0.03 * rmsAmps ? currents.map(standardDeviation) : undefined
  if (spreads && Math.max(...spreads) < 3 * Math.min(...spreads) && alternatingAmps > 0.9 * Math.max(...spreads)) {
    const left = currents.map((samples) => standardDeviation(residual.map((amps, at) => amps - 2 * samples[at])))
    context.noteNearness('one current reversed', (LEFT_WHEN_TURNED * alternatingAmps) / Math.min(...left))
    const reversed = left.findIndex((amps) => amps < LEFT_WHEN_TURNED * alternatingAmps)
    // Two reversed sensors look just like the third, so turning this one round could name the opposite switches.
    if (reversed >= 0) standings.set(CURRENTS[reversed], 'reversed')
    return undefined
  }
  const clipped = spreads
    ? currents.findIndex((samples) => isClipped(samples, residual, offsetAmps, rmsAmps, context))
    : -1
  if (clipped >= 0) {
    standings.set(CURRENTS[clipped], 'saturated')
    return completeCurrents(measured.with(clipped, undefined))
  }
  const gainError = spreads
    ? Math.sqrt(powerOfLine(residual, cyclesPerSample)) / (MOST_GAIN_ERROR * median(spreads))
    : 0
  const offsetError =
    Math.abs(offsetAmps) /
    Math.max(DRIFT.ofPresent * rmsAmps, DRIFT.ofHighest * highestRmsAmps, DRIFT.ofNoise * alternatingAmps)
  context.noteNearness("a current's gain", gainError, TWICE_RUNNING)
  context.noteNearness("a current's offset", offsetError)
  if (spreads && gainError > 1) {
    blame(
      'drifting',
      spreads.map((spread) => Math.abs(spread - median(spreads))),
    )
  } else if (offsetError > 1) {
    blame(
      'drifting',
      currents.map((samples) => Math.sign(offsetAmps) * mean(samples)),
    )
  } else if (Math.abs(offsetAmps) < DRIFT.ofPresent * rmsAmps) for (const name of CURRENTS) standings.set(name, 'sound')
  // Under current control the loop hides an error in the other phases, so the blame is not sure enough to rebuild on.
  return Math.abs(offsetAmps) < MOST_RESIDUAL.offset * rmsAmps && alternatingAmps < MOST_RESIDUAL.alternating * rmsAmps
    ? currents
    : undefined
}

/** An induction motor's current lags its voltage, in braking too. If all three lead, they are measured out of the motor. */
export function areAllReversed(
  currents: Currents,
  vces: Channels,
  linkVolts: number,
  cyclesPerSample: number,
  context: Context<never>,
): boolean {
  // A lower switch's Vce is its leg's voltage.
  const legs = vces.slice(3).filter((samples) => samples !== undefined)
  if (legs.length < 3) return false
  const [amps, volts] = [fundamentalOf(currents, cyclesPerSample), fundamentalOf(legs, cyclesPerSample)]
  const leading = sum(amps.map(([real, imaginary], axis) => imaginary * volts[axis][0] - real * volts[axis][1]))
  const [sizeAmps, sizeVolts] = [Math.hypot(...amps.flat()), Math.hypot(...volts.flat())]
  // From 0 for a current that lags by a right angle.
  const lead = (1 + leading / (sizeAmps * sizeVolts)) / (1 + LEADING.sine)
  const nearness = Math.min(sizeVolts / (LEADING.ofLink * linkVolts), lead)
  context.noteNearness('all currents reversed', nearness, TWICE_RUNNING)
  return nearness > 1
}

/**
 * Where a recorder works out its third current, a reversed sensor leaves the sum at zero, and makes that current √3
 * times the others. Two open switches can do as much, but not with currents that alternate.
 */
export function isThirdFromReversed(currents: Currents): boolean {
  const sizes = currents.map((samples) => rmsOf([samples]))
  return (
    Math.max(...sizes) > 1.5 * median(sizes) && currents.every((samples) => Math.abs(onesidednessOf(samples)) < 0.2)
  )
}

/** Samples pile up at one extreme, and the other two phases say that the current went further. */
function isClipped(
  samples: Float32Array,
  residual: Float32Array,
  offsetAmps: number,
  rmsAmps: number,
  context: Context<never>,
): boolean {
  return [1, -1].some((sign) => {
    let extreme = -Infinity
    let hits = 0
    let lostAmps = 0
    for (let index = 0; index < samples.length; index++) {
      const amps = sign * samples[index]
      if (amps < extreme) continue
      if (amps > extreme) hits = lostAmps = 0
      extreme = amps
      hits++
      lostAmps -= sign * (residual[index] - offsetAmps)
    }
    context.noteNearness('a current clipping', hits / (PILED_UP_SHARE * samples.length))
    return hits > PILED_UP_SHARE * samples.length && lostAmps > 0.05 * rmsAmps * hits
  })
}

/** A gate or Vce that stands still is stuck if its like are switching. If all stand still, sampling is locked to the carrier. */
function checkSwitching(channels: Channels, names: readonly string[], standings: Standings): Channels {
  const moving = channels.map((samples) => (samples && !isConstant(samples) ? samples : undefined))
  const isSwitching = 2 * moving.filter(Boolean).length >= channels.filter(Boolean).length
  channels.forEach((samples, index) => {
    if (samples && isSwitching) standings.set(names[index], moving[index] ? 'sound' : 'stuck')
  })
  return moving
}

export function checkGates(gates: Channels, standings: Standings): Channels {
  return checkSwitching(gates, GATES, standings)
}

/** A flag blocks the gates, so it cannot be up in a drive that runs. */
export function checkFlags(flags: Channels, standings: Standings): Channels {
  return flags.map((samples, index) => {
    if (!samples) return undefined
    const isUp = samples[samples.length - 1] > LOGIC_THRESHOLD
    standings.set(FLAGS[index], isUp ? 'stuck' : 'sound')
    return isUp ? undefined : samples
  })
}

/** From `udc` and each leg's sum, by majority. NaN without either. */
export function linkVoltsOf(vces: Channels, link: Float32Array | undefined): { linkVolts: number; witnesses: number } {
  const sums = [0, 1, 2].flatMap((leg) => (vces[leg] && vces[leg + 3] ? mean(vces[leg]) + mean(vces[leg + 3]!) : []))
  const estimates = link ? [...sums, mean(link)] : sums
  return { linkVolts: median(estimates), witnesses: estimates.length }
}

/** Returns the Vce channels that can be believed. */
export function checkVoltages(
  measured: Channels,
  link: Float32Array | undefined,
  standings: Standings,
  context: Context<never>,
): { vces: Channels; linkVolts: number } {
  const vces = [...checkSwitching(measured, VCES, standings)]
  const { linkVolts, witnesses } = linkVoltsOf(vces, link)
  if (link && witnesses > 2) {
    const errorVolts = Math.abs(mean(link) - linkVolts)
    context.noteNearness('the link voltage', errorVolts / (MOST_LINK_ERROR * linkVolts))
    standings.set(LINK, errorVolts > MOST_LINK_ERROR * linkVolts ? 'drifting' : 'sound')
  }
  for (let leg = 0; leg < 3; leg++) {
    const [upper, lower] = [vces[leg], vces[partnerOf(leg)]]
    if (!upper || !lower) continue
    const { breachingShare, errorVolts } = legErrorOf(upper, lower, linkVolts)
    const nearness = errorVolts / (MOST_VOLTAGE_ERROR.sound * linkVolts)
    context.noteNearness('a Vce', nearness)
    if (breachingShare < LEAST_BREACHING_SHARE) continue
    const culprit = railError(upper, linkVolts) > railError(lower, linkVolts) ? leg : partnerOf(leg)
    if (witnesses > 2 && nearness > 1) standings.set(VCES[culprit], 'drifting')
    else standings.delete(VCES[culprit])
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
  const { length } = upper
  const toleranceVolts = MOST_VOLTAGE_ERROR.used * linkVolts
  let [breaches, upperBlocks, upperSquares, lowerSquares] = [0, 0, 0, 0]
  for (let index = 0; index < length; index++) {
    const error = upper[index] + lower[index] - linkVolts
    if (Math.abs(error) > toleranceVolts) breaches++
    if (upper[index] > lower[index]) {
      upperBlocks++
      upperSquares += error * error
    } else lowerSquares += error * error
  }
  const least = LEAST_BREACHING_SHARE * length
  const squares = Math.max(
    upperSquares / Math.max(least, upperBlocks),
    lowerSquares / Math.max(least, length - upperBlocks),
  )
  return { breachingShare: breaches / length, errorVolts: Math.sqrt(squares) }
}

/** How far the two levels of a Vce are from zero and the link voltage. */
function railError(vce: Float32Array, linkVolts: number): number {
  const middle = mean(vce)
  return (
    Math.abs(mean(vce.filter((volts) => volts < middle))) +
    Math.abs(mean(vce.filter((volts) => volts >= middle)) - linkVolts)
  )
}
