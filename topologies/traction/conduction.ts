import { forwardSignOf, LOGIC_THRESHOLD } from './channels.ts'

/** `idle` was never put to the test: it was not asked to carry current in its own direction. */
export type ConductionSignature = 'conducts' | 'idle' | 'blocks-when-on' | 'conducts-when-off'

export interface SwitchWaveforms {
  readonly vce: Float32Array
  readonly gate: Float32Array
  readonly amps: Float32Array
  readonly linkVolts: number
  readonly rmsAmps: number
}

/** Well clear of the noise on a conducting switch, and well below the half link at which an idle leg floats. */
const BLOCKING_SHARE = 0.15
const CARRYING_SHARE = 0.3
/** Of all samples. A recorder that samples the gate and Vce slightly apart gets a few wrong at each edge. */
const LEAST_SHARE = 0.01

/**
 * Mean Vce is no use: samples lock to the carrier, and move it as much as an open does. A switch is sound if it is seen
 * to carry its own current, and open if it never does and yet holds off voltage with its gate on.
 */
export function conductionOf(
  switchIndex: number,
  { vce, gate, amps, linkVolts, rmsAmps }: SwitchWaveforms,
): ConductionSignature {
  const sign = forwardSignOf(switchIndex)
  const blockingVolts = BLOCKING_SHARE * linkVolts
  const carryingAmps = CARRYING_SHARE * rmsAmps
  let carriedOn = 0
  let carriedOff = 0
  let blockedOn = 0
  let blocked = 0
  for (let index = 0; index < vce.length; index++) {
    const isOn = gate[index] > LOGIC_THRESHOLD
    if (vce[index] > blockingVolts) {
      blocked++
      if (isOn) blockedOn++
    } else if (sign * amps[index] > carryingAmps) {
      if (isOn) carriedOn++
      else carriedOff++
    }
  }
  const least = LEAST_SHARE * vce.length
  if (blocked < least && carriedOff > 10 * least) return 'conducts-when-off'
  if (carriedOn > least) return 'conducts'
  // A gate signal of the wrong polarity shows as current carried while off, and an offset Vce never comes down at all.
  const isCredible = carriedOn + carriedOff < Math.min(least, 0.1 * blockedOn) && blocked < vce.length - least
  return blockedOn > least && isCredible ? 'blocks-when-on' : 'idle'
}
