import { forwardSignOf, LOGIC_THRESHOLD } from './channels.ts'
import { CONDUCTION } from './tuning.ts'

/** `idle` was never put to the test: it was not asked to carry current in its own direction. */
export type ConductionSignature = 'conducts' | 'idle' | 'blocks-when-on' | 'conducts-when-off'

export interface SwitchWaveforms {
  readonly vce: Float32Array
  readonly gate: Float32Array
  readonly amps: Float32Array
  readonly linkVolts: number
  readonly rmsAmps: number
}

/**
 * Mean Vce is no use: samples lock to the carrier, and move it as much as an open does. A switch is sound if it is seen
 * to carry its own current, and open if it never does and yet holds off voltage with its gate on.
 */
export function conductionOf(switchIndex: number, waveforms: SwitchWaveforms): ConductionSignature {
  const { length } = waveforms.vce
  const least = CONDUCTION.leastShare * length
  const { carriedOn, carriedOff, blockedOn, blocked } = tally(switchIndex, waveforms, least)
  if (blocked < least && carriedOff > 10 * least) return 'conducts-when-off'
  if (carriedOn > least) return 'conducts'
  // A gate signal of the wrong polarity shows as current carried while off, and an offset Vce never comes down at all.
  const isCredible = carriedOn + carriedOff < Math.min(least, 0.1 * blockedOn) && blocked < length - least
  return blockedOn > least && isCredible ? 'blocks-when-on' : 'idle'
}

/**
 * How near a switch comes to each signature but `conducts`, where 1 is the threshold. Counts of samples are 0 on a sound
 * switch, so this gives the levels that just enough samples reach. It leaves tests out, which can only raise it.
 */
export function conductionNearnessOf(
  switchIndex: number,
  waveforms: SwitchWaveforms,
  exactFrom: number,
): Partial<Record<ConductionSignature, number>> {
  const { vce, gate, linkVolts } = waveforms
  const { carriedOn, carriedOff, blocked } = tally(switchIndex, waveforms, Infinity)
  const least = CONDUCTION.leastShare * vce.length
  const idle = least / carriedOn
  let blocking = Infinity
  if (idle >= exactFrom) {
    const volts = vce.filter((_, index) => gate[index] > LOGIC_THRESHOLD).sort()
    blocking = (volts.at(-1 - Math.floor(least)) ?? 0) / (CONDUCTION.blockingShare * linkVolts)
  }
  return {
    idle,
    'blocks-when-on': Math.min(idle, blocking),
    'conducts-when-off': Math.min(least / blocked, carriedOff / (10 * least)),
  }
}

/** Stops once the switch has both carried and blocked for more than `enough` samples, which a sound one soon does. */
function tally(
  switchIndex: number,
  { vce, gate, amps, linkVolts, rmsAmps }: SwitchWaveforms,
  enough: number,
): { carriedOn: number; carriedOff: number; blockedOn: number; blocked: number } {
  const sign = forwardSignOf(switchIndex)
  const blockingVolts = CONDUCTION.blockingShare * linkVolts
  const carryingAmps = CONDUCTION.carryingShare * rmsAmps
  let carriedOn = 0
  let carriedOff = 0
  let blockedOn = 0
  let blocked = 0
  for (let index = 0; index < vce.length && (carriedOn <= enough || blocked <= enough); index++) {
    const isOn = gate[index] > LOGIC_THRESHOLD
    if (vce[index] > blockingVolts) {
      blocked++
      if (isOn) blockedOn++
    } else if (vce[index] <= blockingVolts && sign * amps[index] > carryingAmps) {
      if (isOn) carriedOn++
      else if (gate[index] <= LOGIC_THRESHOLD) carriedOff++
    }
  }
  return { carriedOn, carriedOff, blockedOn, blocked }
}
