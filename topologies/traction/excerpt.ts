import { WINDOW } from './tuning.ts'

/** Three phase currents of equal length, positive into the motor. */
export type Currents = readonly Float32Array[]

/** One that is absent or unusable is undefined. */
export type Channels = readonly (Float32Array | undefined)[]

/** Channels over one stretch of time, all at the currents' rate. Only the currents are free of NaN. */
export interface Waveforms {
  readonly sampleHz: number
  readonly currents: Channels
  /** These three are in the order of `SWITCHES`. */
  readonly vces: Channels
  readonly gates: Channels
  readonly flags: Channels
  readonly link: Float32Array | undefined
}

/** Windows follow each other. An onset is the time since a switch stopped carrying current, and overlaps them. */
export type Span = 'window' | 'onset'

export type Activity =
  /** The frequency is negative in reverse. */
  | { readonly kind: 'running'; readonly frequencyHz: number; readonly span: Span }
  /** The currents flow one way and the inverter no longer drives them, but no switch can be named yet. */
  | { readonly kind: 'stopped' }
  /** A switch falters between two windows. */
  | { readonly kind: 'faltering' }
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
  /** When what it shows began, which can be before its start. */
  readonly onsetMicros: number
  /** A switch has just begun to carry less, and it is too soon to say why. */
  readonly isFaltering: boolean
  readonly waveforms: Waveforms
  /** As measured, from before the onset to the excerpt's end, for the fault's plots. Only a trip has its flags. */
  readonly history: Pick<Waveforms, 'currents' | 'flags'>
  /** NaN without a reading. */
  readonly statorCelsius: number
}

export const FALTERING_SWITCH =
  'One switch has just begun to carry less current. A torque step can do that as well as an open, so more periods are needed.'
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
  if (missing > WINDOW.mostMissingShare * samples.length) return undefined
  let held = samples.find((value) => !Number.isNaN(value))!
  return samples.map((value) => (Number.isNaN(value) ? held : (held = value)))
}

/** The channel, unless twenty evenly spread samples show that it lacks too many. Its readers must pass over NaN. */
export function ifPresent(samples: Float32Array | undefined): Float32Array | undefined {
  if (!samples) return undefined
  let missing = 0
  for (let place = 0; place < 20; place++)
    if (Number.isNaN(samples[Math.floor((place * samples.length) / 20)])) missing++
  return missing > 20 * WINDOW.mostMissingShare ? undefined : samples
}

/** Passes over missing samples. */
export function isConstant(samples: Float32Array): boolean {
  for (let index = 1; index < samples.length; index++)
    if (Math.abs(samples[index] - samples[index - 1]) > 0) return false
  return true
}

/** The star point has no return path, so one current that is missing or frozen is minus the sum of the other two. */
export function completeCurrents(measured: Channels): Currents | undefined {
  const [first, second, third] = measured.filter((samples) => samples !== undefined && !isConstant(samples))
  if (third) return [first!, second!, third]
  if (!first || !second) return undefined
  return measured.map((samples) =>
    samples === first || samples === second ? samples : first.map((amps, index) => -amps - second[index]),
  )
}

/** Over all three phases. */
export function rmsOf(currents: Currents): number {
  let squares = 0
  for (const samples of currents) for (const amps of samples) squares += amps * amps
  return Math.sqrt(squares / (currents.length * currents[0].length))
}
