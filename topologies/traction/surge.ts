// After a trip the spinning motor drives current through the shorted switch and back through the other legs' diodes.
// So the faulty leg's current has one sign, the other two have the other, and all are far above their running level.
import { mean } from '../../algorithms/statistics.ts'
import { type Currents, onesidednessOf, rmsOf } from './excerpt.ts'
import { frequencyOf } from './period.ts'
import {
  DEAD_BAND,
  LEAST_LASTING_SHARE,
  LEAST_RUNNING_HZ,
  LEAST_SURGE_SECONDS,
  MOST_IMBALANCE,
  MOST_WRONG_WAY_SHARE,
  QUIET_SHARE,
  RISE,
} from './tuning.ts'

export type SurgeSignature = 'surge-positive' | 'surge-negative' | 'quiet'

/** A test that costs one pass, and that nearly all healthy stretches fail. */
export function mayBeSurge(measured: readonly (Float32Array | undefined)[]): boolean {
  return measured.some((samples) => samples !== undefined && !(Math.abs(onesidednessOf(samples)) < 0.9))
}

/** Undefined unless the currents have a surge's signs. With a `quiet` phase, either of the other legs may be the one. */
export function surgeSignatures(currents: Currents): SurgeSignature[] | undefined {
  const means = currents.map(mean)
  const largest = Math.max(...means.map(Math.abs))
  if (!(Math.abs(means[0] + means[1] + means[2]) < MOST_IMBALANCE * largest)) return undefined
  const flows = flowsOf(currents, means)
  if (flows.some(({ wrongWayShare }) => wrongWayShare > MOST_WRONG_WAY_SHARE)) return undefined
  const signatures = flows.map(({ signature }) => signature)
  return signatures.includes('surge-positive') && signatures.includes('surge-negative') ? signatures : undefined
}

/** How near the currents come to keeping their signs: 0 if one flows equally both ways, and 1 at the threshold. */
export function signsNearnessOf(currents: Currents): number {
  const most = Math.max(...flowsOf(currents, currents.map(mean)).map(({ wrongWayShare }) => wrongWayShare))
  return Math.log(most) / Math.log(MOST_WRONG_WAY_SHARE)
}

function flowsOf(currents: Currents, means: readonly number[]): { signature: SurgeSignature; wrongWayShare: number }[] {
  const bandAmps = DEAD_BAND * rmsOf(currents)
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
      signature: rightWay < QUIET_SHARE * largestArea ? 'quiet' : sign > 0 ? 'surge-positive' : 'surge-negative',
      wrongWayShare: wrongWay / Math.max(rightWay, largestArea / 6),
    }
  })
}

/**
 * How near the currents come to a surge's rise from a running drive: 0 for no rise, and 1 at the threshold. An open
 * switch, a torque step at a crawl and a start from rest can all give a surge's signs without it.
 */
export function riseNearnessOf(before: Currents, after: Currents, sampleHz: number): number {
  // Two open switches on one rail keep a surge's signs all the time.
  if (surgeSignatures(before) || (frequencyOf(before, sampleHz) ?? 0) < LEAST_RUNNING_HZ) return 0
  const rise = Math.max(
    (rmsOf(after) / rmsOf(before) - 1) / (RISE.rms - 1),
    (peakOf(after) / peakOf(before) - 1) / (RISE.peak - 1),
  )
  // The last moments before a normal switch to coasting have a surge's signs too, but then the current is gone.
  return Math.min(rise, rmsOf(after, after[0].length >> 1) / (LEAST_LASTING_SHARE * rmsOf(before)))
}

/** Where in `after` the surge has surely started, since what is left of the running current would mislead. */
export function startOfSurge(before: Currents, after: Currents, sampleHz: number): number | undefined {
  if (!(riseNearnessOf(before, after, sampleHz) >= 1)) return undefined
  const runningAmps = peakOf(before)
  const start = after[0].findIndex((_, index) =>
    after.some((samples) => Math.abs(samples[index]) > RISE.started * runningAmps),
  )
  return start < 0 || start > after[0].length - LEAST_SURGE_SECONDS * sampleHz ? undefined : start
}

export function peakOf(currents: Currents): number {
  return Math.max(...currents.map((samples) => samples.reduce((most, amps) => Math.max(most, Math.abs(amps)), 0)))
}
