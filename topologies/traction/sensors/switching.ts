// In a running drive the gates and Vce keep switching, and no desaturation flag is up.
import { FLAGS, LOGIC_THRESHOLD } from '../channels.ts'
import { type Channels, isConstant } from '../excerpt.ts'
import { FAILED, note, type Results } from './alarms.ts'

/**
 * Returns the channels that move. One that stands still is stuck if most of its kind are switching. If all stand still,
 * sampling is locked to the carrier.
 */
export function checkSwitching(channels: Channels, names: readonly string[], results: Results): Channels {
  const moving = channels.map((samples) => (samples && !isConstant(samples) ? samples : undefined))
  const isSwitching = 2 * moving.filter(Boolean).length >= channels.filter(Boolean).length
  channels.forEach((samples, index) => {
    if (samples && isSwitching) note(results, names[index], 'stuck', moving[index] ? 0 : FAILED)
  })
  return moving
}

/** Returns the flags that are down. */
export function checkFlags(flags: Channels, results: Results): Channels {
  return flags.map((samples, index) =>
    samples && !note(results, FLAGS[index], 'stuck', isRaised(samples) ? FAILED : 0) ? samples : undefined,
  )
}

export function isRaised(flag: Float32Array): boolean {
  return flag[flag.length - 1] > LOGIC_THRESHOLD
}
