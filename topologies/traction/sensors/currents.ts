// The star point has no return path, so the three currents sum to zero. A failed switch obeys that law too, so a
// breach is always a sensor's.
import { median } from '../../../algorithms/statistics.ts'
import { CURRENTS } from '../channels.ts'
import { type Channels, completeCurrents, type Currents, isConstant, rmsOf } from '../excerpt.ts'
import type { Rotation } from '../half-waves.ts'
import { lineOf, ratioOf, sizeOf, spaceVectorOf } from '../space-vector.ts'
import { CURRENT_SENSORS as LIMITS } from '../tuning.ts'
import { FAILED, note, type Results } from './alarms.ts'

/** What one pass over the three currents gives. */
export interface Moments {
  readonly rmsAmps: number
  readonly means: readonly number[]
  readonly variances: readonly number[]
  /** The covariance of each current with the sum of all three. */
  readonly withSum: readonly number[]
}

export function momentsOf([a, b, c]: Currents): Moments {
  const { length } = a
  let [sumA, sumB, sumC, aa, bb, cc, ab, bc, ca] = [0, 0, 0, 0, 0, 0, 0, 0, 0]
  for (let index = 0; index < length; index++) {
    const x = a[index]
    const y = b[index]
    const z = c[index]
    sumA += x
    sumB += y
    sumC += z
    aa += x * x
    bb += y * y
    cc += z * z
    ab += x * y
    bc += y * z
    ca += z * x
  }
  const means = [sumA / length, sumB / length, sumC / length]
  const meanSum = means[0] + means[1] + means[2]
  return {
    rmsAmps: Math.sqrt((aa + bb + cc) / (3 * length)),
    means,
    variances: [aa, bb, cc].map((squares, leg) => Math.max(0, squares / length - means[leg] ** 2)),
    withSum: [aa + ab + ca, ab + bb + bc, ca + bc + cc].map((total, leg) => total / length - means[leg] * meanSum),
  }
}

/** Returns the currents if they can be believed, with a stuck or clipping one worked out from the other two. */
export function checkCurrents(
  measured: Channels,
  currents: Currents,
  { rmsAmps, means, variances, withSum }: Moments,
  highestRmsAmps: number,
  results: Results,
): Currents | undefined {
  const rebuilt = currents.findIndex((samples, leg) => samples !== measured[leg])
  if (rebuilt >= 0) {
    // A phase with both switches open stands still at zero by right.
    const errorAmps = Math.hypot(Math.sqrt(variances[rebuilt]), means[rebuilt] - (measured[rebuilt]?.[0] ?? Number.NaN))
    note(results, CURRENTS[rebuilt], 'stuck', errorAmps / (LIMITS.stuck * rmsAmps))
    return currents
  }
  const offsetAmps = means[0] + means[1] + means[2]
  const sumVariance = Math.max(0, withSum[0] + withSum[1] + withSum[2])
  const alternatingAmps = Math.sqrt(sumVariance)
  const spreads = variances.map(Math.sqrt)
  const largestOf = (errors: readonly number[]): number => errors.indexOf(Math.max(...errors))

  // In a coasting drive, hum on the sensors can pass for a small current that obeys no law.
  if (Math.max(...spreads) < 3 * Math.min(...spreads) && alternatingAmps > 0.9 * Math.max(...spreads)) {
    // var(sum − 2i) = var(sum) − 4 cov(sum, i) + 4 var(i)
    const left = variances.map((own, leg) => Math.sqrt(Math.max(0, sumVariance - 4 * withSum[leg] + 4 * own)))
    const leg = left.indexOf(Math.min(...left))
    const nearness = (LIMITS.leftWhenTurned * alternatingAmps) / left[leg]
    // Two reversed sensors look just like the third, so turning this one round could name the opposite switches.
    if (nearness > 1) note(results, CURRENTS[leg], 'reversed', nearness)
    return undefined
  }
  if (alternatingAmps > LIMITS.clipping.lost * rmsAmps * Math.sqrt(LIMITS.clipping.piledUp)) {
    const clipped = CURRENTS.findIndex((name, leg) =>
      note(results, name, 'saturated', clippingOf(currents, leg, offsetAmps, rmsAmps)),
    )
    if (clipped >= 0) return completeCurrents(measured.with(clipped, undefined))
  }
  // A wrong gain leaves a copy of that current in the sum. Noise leaves its own variance, which is far less.
  const typical = median(spreads)
  const gainError = Math.max(...withSum.map(Math.abs)) / (LIMITS.mostGainError * typical ** 2)
  const { ofPresent, ofHighest, ofNoise } = LIMITS.drift
  const offsetError =
    Math.abs(offsetAmps) / Math.max(ofPresent * rmsAmps, ofHighest * highestRmsAmps, ofNoise * alternatingAmps)
  const suspect = largestOf(
    gainError > offsetError
      ? spreads.map((spread) => Math.abs(spread - typical))
      : means.map((amps) => Math.sign(offsetAmps) * amps),
  )
  if (!note(results, CURRENTS[suspect], 'drifting', Math.max(gainError, offsetError))) {
    // An offset that only the higher limits excuse is neither a strike nor a pass.
    if (Math.abs(offsetAmps) < ofPresent * rmsAmps) for (const name of CURRENTS) note(results, name, 'drifting', 0)
    else for (const name of CURRENTS) results.delete(name)
  }
  // Under current control the loop hides an error in the other phases, so the blame is not sure enough to rebuild on.
  const { offset, alternating } = LIMITS.mostSum
  return Math.abs(offsetAmps) < offset * rmsAmps && alternatingAmps < alternating * rmsAmps ? currents : undefined
}

/** Samples pile up at one extreme, and the other two phases say that the current went further. */
function clippingOf(currents: Currents, leg: number, offsetAmps: number, rmsAmps: number): number {
  const [a, b, c] = currents
  const samples = currents[leg]
  let nearness = 0
  for (let sign = -1; sign <= 1; sign += 2) {
    let extreme = -Infinity
    let hits = 0
    let lostAmps = 0
    for (let index = 0; index < samples.length; index++) {
      const amps = sign * samples[index]
      if (amps < extreme) continue
      if (amps > extreme) hits = lostAmps = 0
      extreme = amps
      hits++
      lostAmps -= sign * (a[index] + b[index] + c[index] - offsetAmps)
    }
    // One sample is always at the extreme.
    const piledUp = (hits - 1) / (LIMITS.clipping.piledUp * samples.length)
    nearness = Math.max(nearness, Math.min(piledUp, lostAmps / (LIMITS.clipping.lost * rmsAmps * hits)))
  }
  return nearness
}

/** An induction motor's current lags its voltage, in braking too. If all three lead, they are measured out of the motor. */
export function areAllReversed(
  { vector, frequencyHz, fundamental }: Rotation,
  vces: Channels,
  linkVolts: number,
  sampleHz: number,
  results: Results,
): boolean {
  // A lower switch's Vce is its leg's voltage.
  const legs = vces.slice(3).filter((samples) => samples !== undefined)
  if (legs.length < 3) return false
  const volts = lineOf(spaceVectorOf(legs, sampleHz, Math.round(sampleHz / vector.pointHz)), frequencyHz)
  const admittance = ratioOf(fundamental, volts)
  // From 0 for a current that lags by a right angle.
  const lead = (1 + (Math.sign(frequencyHz) * admittance[1]) / sizeOf(admittance)) / (1 + LIMITS.leading.sine)
  const nearness = Math.min(sizeOf(volts) / (LIMITS.leading.ofLink * linkVolts), lead)
  for (const name of CURRENTS) if (results.has(name) || nearness > 1) note(results, name, 'reversed', nearness)
  return nearness > 1
}

/**
 * Where a recorder works out its third current, a reversed sensor leaves the sum at zero, and makes that current √3
 * times the others. Two open switches can do as much, but not with currents that alternate.
 */
export function isThirdFromReversed({ means, variances }: Moments): boolean {
  const spreads = variances.map(Math.sqrt)
  return Math.max(...spreads) > 1.5 * median(spreads) && means.every((amps, leg) => Math.abs(amps) < 0.2 * spreads[leg])
}

/** With two or three sensors frozen there is no period to find. A coasting drive would read about zero. */
export function checkFrozenCurrents(measured: Channels, highestRmsAmps: number, results: Results): void {
  measured.forEach((samples, leg) => {
    if (samples && highestRmsAmps > 0 && isConstant(samples) && rmsOf([samples]) > LIMITS.stuck * highestRmsAmps)
      note(results, CURRENTS[leg], 'stuck', FAILED)
  })
}
