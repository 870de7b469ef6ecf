import { MOST_MISSING_SHARE } from './tuning.ts'

/** Three phase currents of equal length, positive into the motor. */
export type Currents = readonly Float32Array[]

/** Channels over one stretch of time, all at the currents' rate. One that is absent or unusable is undefined. */
export interface Waveforms {
  readonly sampleHz: number
  readonly currents: readonly (Float32Array | undefined)[]
  /** These three are in the order of `SWITCHES`. */
  readonly vces: readonly (Float32Array | undefined)[]
  readonly gates: readonly (Float32Array | undefined)[]
  readonly flags: readonly (Float32Array | undefined)[]
  readonly link: Float32Array | undefined
}

export type Activity =
  /** The waveforms span whole electrical periods. */
  | { readonly kind: 'running'; readonly frequencyHz: number }
  /** The waveforms span the time after a trip, in which the motor feeds a short. */
  | { readonly kind: 'surge' }
  /** A desaturation flag rose and the drive stopped. */
  | { readonly kind: 'flagged' }
  | { readonly kind: 'unreadable'; readonly reason: string }

/** A stretch of one capture that can be judged by itself. */
export interface Excerpt {
  readonly activity: Activity
  readonly startMicros: number
  readonly endMicros: number
  readonly waveforms: Waveforms
  /** The currents as measured up to the excerpt's end, for the fault's plot. At a trip they reach back before it. */
  readonly history: readonly (Float32Array | undefined)[]
  /** NaN without a reading. */
  readonly statorCelsius: number
}

export const NO_CURRENT = 'The drive carries too little current to judge its switches.'

/** A sum is NaN if any term is, and adding four at a time is quicker than testing each. */
export function mayLackSamples(samples: Float32Array): boolean {
  const { length } = samples
  let total = 0
  let index = 0
  for (; index + 3 < length; index += 4)
    total += samples[index] + samples[index + 1] + (samples[index + 2] + samples[index + 3])
  for (; index < length; index++) total += samples[index]
  return Number.isNaN(total)
}

/** Bridges a few missing samples with their predecessors. A channel that lacks more is unusable. */
export function mended(samples: Float32Array | undefined): Float32Array | undefined {
  if (!samples || !mayLackSamples(samples)) return samples
  let missing = 0
  for (let index = 0; index < samples.length; index++) if (Number.isNaN(samples[index])) missing++
  if (missing === 0) return samples
  if (missing > MOST_MISSING_SHARE * samples.length) return undefined
  let held = samples.find((value) => !Number.isNaN(value))!
  return samples.map((value) => (Number.isNaN(value) ? held : (held = value)))
}

export function isConstant(samples: Float32Array): boolean {
  for (let index = 1; index < samples.length; index++) if (samples[index] !== samples[0]) return false
  return true
}

/** The star point has no return path, so one current that is missing or frozen is minus the sum of the other two. */
export function completeCurrents(measured: readonly (Float32Array | undefined)[]): Currents | undefined {
  const [first, second, third] = measured.filter((samples) => samples !== undefined && !isConstant(samples))
  if (third) return [first!, second!, third]
  if (!first || !second) return undefined
  return measured.map((samples) =>
    samples === first || samples === second ? samples : first.map((amps, index) => -amps - second[index]),
  )
}

/** Over all three phases. */
export function rmsOf(currents: Currents, from = 0, to = currents[0].length): number {
  let squares = 0
  for (let leg = 0; leg < currents.length; leg++) {
    const samples = currents[leg]
    for (let index = from; index < to; index++) squares += samples[index] * samples[index]
  }
  return Math.sqrt(squares / (currents.length * (to - from)))
}

/** ρ = mean(i) / mean(|i|), from -1 for a current that is never positive to 1. */
export function onesidednessOf(samples: Float32Array, offset = 0, from = 0, to = samples.length): number {
  let total = 0
  let magnitude = 0
  for (let index = from; index < to; index++) {
    total += samples[index] - offset
    magnitude += Math.abs(samples[index] - offset)
  }
  return magnitude === 0 ? 0 : total / magnitude
}

/** The sum of the three currents, which is nothing but the sensors' errors. */
export function residualOf([a, b, c]: Currents): Float32Array {
  const residual = new Float32Array(a.length)
  for (let index = 0; index < a.length; index++) residual[index] = a[index] + b[index] + c[index]
  return residual
}
