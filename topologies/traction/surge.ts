// After a trip the spinning motor drives current through the shorted switch and back through the other legs' diodes.
// So the faulty leg's current has one sign, and the other two have the other. Two open switches on one rail give the
// same signs, but there the inverter still drives the motor, so the fundamental keeps its phase.
import { clamp, mean } from '../../algorithms/statistics.ts'
import { type Currents, rmsOf } from './excerpt.ts'
import { frequencyOf, lineOf, ratioOf, spaceVectorOf } from './space-vector.ts'
import { SURGE } from './tuning.ts'

export type SurgeSignature = 'surge-positive' | 'surge-negative' | 'quiet'

/** How the currents changed at one moment. Each nearness is 0 for no change, and 1 at its threshold. */
export interface Change {
  /** That the inverter may have stopped driving the motor. */
  readonly stopNearness: number
  /** That it has stopped, and the motor feeds a short. */
  readonly shortNearness: number
  readonly runningPeakAmps: number
}

/** For how long the currents must keep a surge's signs. */
export function surgeSecondsOf(periodSeconds: number): number {
  return clamp(SURGE.lasts.periods * periodSeconds, SURGE.lasts.leastSeconds, SURGE.lasts.mostSeconds)
}

/**
 * Compares the currents from sample `at` on with those before it. Undefined unless the drive was running then.
 *
 * A running motor draws its magnetising current, and one that feeds a short gives it back. So with r as the fundamental
 * after over the fundamental before, the jump is the distance of r from the positive real axis.
 */
export function changeOf(currents: Currents, at: number, sampleHz: number): Change | undefined {
  const before = currents.map((samples) => samples.subarray(0, at))
  const frequencyHz = frequencyOf(before, sampleHz)
  if (frequencyHz === undefined || Math.abs(frequencyHz) < SURGE.leastRunningHz) return undefined
  if (at * Math.abs(frequencyHz) < SURGE.leastRunningPeriods * sampleHz) return undefined
  const vector = spaceVectorOf(currents, sampleHz, 1)
  const from = Math.max(0, at - Math.round((2 * sampleHz) / Math.abs(frequencyHz)))
  const [real, imaginary] = ratioOf(lineOf(vector, frequencyHz, at), lineOf(vector, frequencyHz, from, at))
  const jump = Math.hypot(Math.min(0, real), imaginary)
  const runningPeakAmps = peakOf(before)
  const rise = peakOf(currents.map((samples) => samples.subarray(at))) / runningPeakAmps
  return {
    stopNearness: jump / SURGE.jump.stop,
    shortNearness: Math.min(jump / SURGE.jump.short, (rise - 1) / (SURGE.leastRise - 1)),
    runningPeakAmps,
  }
}

/** Undefined unless the currents have a surge's signs. With a `quiet` phase, either of the other legs may be the one. */
export function surgeSignatures(currents: Currents): SurgeSignature[] | undefined {
  const means = currents.map(mean)
  const largest = Math.max(...means.map(Math.abs))
  if (!(Math.abs(means[0] + means[1] + means[2]) < SURGE.mostImbalance * largest)) return undefined
  const flows = flowsOf(currents, means)
  if (flows.some(({ wrongWayShare }) => wrongWayShare > SURGE.mostWrongWayShare)) return undefined
  const signatures = flows.map(({ signature }) => signature)
  return signatures.includes('surge-positive') && signatures.includes('surge-negative') ? signatures : undefined
}

/** How near the currents come to keeping their signs: 0 if one flows equally both ways, and 1 at the threshold. */
export function signsNearnessOf(currents: Currents): number {
  const most = Math.max(...flowsOf(currents, currents.map(mean)).map(({ wrongWayShare }) => wrongWayShare))
  return Math.log(most) / Math.log(SURGE.mostWrongWayShare)
}

function flowsOf(currents: Currents, means: readonly number[]): { signature: SurgeSignature; wrongWayShare: number }[] {
  const bandAmps = SURGE.deadBand * rmsOf(currents)
  const largestArea = Math.max(...means.map(Math.abs)) * currents[0].length
  return currents.map((samples, leg) => {
    const sign = Math.sign(means[leg])
    let wrongWay = 0
    let rightWay = 0
    for (let index = 0; index < samples.length; index++) {
      const amps = sign * samples[index]
      if (amps > bandAmps) rightWay += amps - bandAmps
      else if (amps < -bandAmps) wrongWay -= amps + bandAmps
    }
    return {
      signature: rightWay < SURGE.quietShare * largestArea ? 'quiet' : sign > 0 ? 'surge-positive' : 'surge-negative',
      wrongWayShare: wrongWay / Math.max(rightWay, largestArea / 6),
    }
  })
}

export function peakOf(currents: Currents): number {
  let peakAmps = 0
  for (const samples of currents) for (const amps of samples) peakAmps = Math.max(peakAmps, Math.abs(amps))
  return peakAmps
}
