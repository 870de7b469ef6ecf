// The exponentially weighted mean: m ← m + g (x − m).

/**
 * The gain g = 1 − exp(−step / memory), which makes the mean a first-order lag whatever the steps' lengths. Give both in
 * one unit, such as microseconds or kilometres.
 */
export function fadingGain(step: number, memory: number): number {
  return -Math.expm1(-step / memory)
}

/** The mean after one more value. */
export function fade(mean: number, value: number, gain: number): number {
  return mean + gain * (value - mean)
}
