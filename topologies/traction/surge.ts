// After a trip the spinning motor drives current through the shorted switch and back through the other legs' diodes.
// So the faulty leg's current has one sign, the other two have the other, and all are far above their running level.
import { mean } from '../../algorithms/statistics.ts'
import { type Currents, onesidednessOf, rmsOf } from './excerpt.ts'
import { frequencyOf } from './period.ts'

export type SurgeSignature = 'surge-positive' | 'surge-negative' | 'quiet'

/** Within this share of the surge's RMS, a current counts as zero: sensors have offsets and noise. */
const DEAD_BAND = 0.1
const MOST_WRONG_WAY_SHARE = 0.02
/** A phase whose mean is below this share of the faulty leg's has not conducted yet. */
const QUIET_SHARE = 0.03
/** Loose, because a surge often passes the range of its sensor. */
const MOST_IMBALANCE = 0.6
const LEAST_RISE = 1.45
/** Below this the currents of a healthy drive keep their signs for as long as a surge does. */
const LEAST_RUNNING_HZ = 12

/** A test that costs one pass, and that nearly all healthy stretches fail. */
export function mayBeSurge(measured: readonly (Float32Array | undefined)[]): boolean {
  return measured.some((samples) => samples !== undefined && !(Math.abs(onesidednessOf(samples)) < 0.9))
}

/** Undefined unless the currents have a surge's signs. With a `quiet` phase, either of the other legs may be the one. */
export function surgeSignatures(currents: Currents): SurgeSignature[] | undefined {
  const means = currents.map(mean)
  const largest = Math.max(...means.map(Math.abs))
  if (!(Math.abs(means[0] + means[1] + means[2]) < MOST_IMBALANCE * largest)) return undefined
  const bandAmps = DEAD_BAND * rmsOf(currents)
  const signatures: SurgeSignature[] = []
  for (const [leg, samples] of currents.entries()) {
    const sign = Math.sign(means[leg])
    let wrongWay = 0
    let rightWay = 0
    // The start may hold what was left of the running current, which can have either sign.
    const settledFrom = samples.length / 3
    for (let index = 0; index < samples.length; index++) {
      const amps = sign * samples[index]
      if (amps > bandAmps && index >= settledFrom) rightWay += amps - bandAmps
      else if (amps < -bandAmps) wrongWay -= amps + bandAmps
    }
    const quietArea = QUIET_SHARE * largest * samples.length
    if (wrongWay > MOST_WRONG_WAY_SHARE * Math.max(rightWay, 5 * quietArea)) return undefined
    signatures.push(rightWay < quietArea ? 'quiet' : sign > 0 ? 'surge-positive' : 'surge-negative')
  }
  return signatures.includes('surge-positive') && signatures.includes('surge-negative') ? signatures : undefined
}

/** An open switch, a torque step at a crawl and a start from rest can all give a surge's signs, but not this too. */
export function roseFromRunning(before: Currents, after: Currents, sampleHz: number): boolean {
  return rmsOf(after) > LEAST_RISE * rmsOf(before) && (frequencyOf(before, sampleHz) ?? 0) >= LEAST_RUNNING_HZ
}
