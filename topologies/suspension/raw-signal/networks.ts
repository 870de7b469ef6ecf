// The networks that read a window's samples: what each is shown, and what its answer means.
import type { Architecture, Block, NetworkInput } from '../../../algorithms/cnn/architecture.ts'
import { Random } from '../../../algorithms/random.ts'
import { upperEnvelope } from '../../../algorithms/signal/envelope.ts'
import { type DamperHealth, DAMPERS, expectedHealthOf, gradedTargetOf, HEALTH_LEVELS } from '../dampers.ts'
import { spacingM } from '../observe.ts'
import { VIEW_SAMPLES, viewOf, WINDOW_SAMPLES } from './features.ts'
import type { RawObservation, RawReading } from './observe.ts'

/** In order of preference. */
export const NETWORK_KINDS = ['hunting', 'paired', 'lone', 'paper'] as const
export type NetworkKind = (typeof NETWORK_KINDS)[number]

export interface NetworkDesign {
  readonly architecture: Architecture
  /** The numbers by which a window is compared with the training data. Undefined if this network cannot take it. */
  readonly profileOf: (observation: RawObservation) => number[] | undefined
  readonly inputOf: (observation: RawObservation) => NetworkInput
  readonly targetOf: (health: DamperHealth) => number[]
  readonly healthOf: (probabilities: Float32Array) => DamperHealth
}

/** In m/s². Rough track at top speed stays under it. */
const VIOLENT_RMS = 4.5
const SPACING_M = [12, 24]

const graded: Pick<NetworkDesign, 'targetOf' | 'healthOf'> = {
  targetOf: gradedTargetOf,
  healthOf: (probabilities) => ({
    lateral: expectedHealthOf(probabilities),
    yaw: expectedHealthOf(probabilities, HEALTH_LEVELS.length),
  }),
}

function filterBank(filters: number, kernel: number, stride: number): Block {
  return { kind: 'filter-bank', filters, kernel, stride, band: [0.008, 0.3] }
}

function compact(channels: number, blocks: readonly Block[]): Architecture {
  return {
    channels,
    length: VIEW_SAMPLES,
    conditions: channels,
    blocks,
    hidden: [128, 64],
    heads: DAMPERS.map(() => HEALTH_LEVELS.length),
  }
}

function speedCondition({ speedKmh }: RawReading): number {
  return (speedKmh - 275) / 50
}

/** 1 if this bogie leads, and -1 if it trails. */
function roleOf({ delaySeconds, place }: NonNullable<RawObservation['aligned']>): number {
  return Math.sign(delaySeconds) * (place === 0 ? 1 : -1)
}

/** In tens of km/h, so that one variance floor suits it and the decibels. */
function loneProfile({ own }: RawObservation): number[] {
  const profile = withLevels([], own)
  profile.push(own.speedKmh / 10)
  return profile
}

/** Many times faster than spreading a typed array. */
function withLevels(profile: number[], { levelsDb }: RawReading): number[] {
  for (let band = 0; band < levelsDb.length; band++) profile.push(levelsDb[band])
  return profile
}

export const PAPER_CLASSES = ['normal', 'lateral removed', 'yaw removed', 'both removed'] as const
export const PAPER_NOISE_SHARE = 0.2

export function paperClassOf({ lateral, yaw }: DamperHealth): number {
  return (lateral < 0.5 ? 1 : 0) + (yaw < 0.5 ? 2 : 0)
}

/** `width` is the first block's number of filters, 32 in the paper. */
export function paperDesign(width: number, noiseShare: number): NetworkDesign {
  return {
    architecture: {
      channels: 1,
      length: WINDOW_SAMPLES,
      conditions: 0,
      blocks: [1, 2, 4, 8, 16].map((times) => ({ kind: 'convolution', filters: width * times, kernel: 3, stride: 1 })),
      hidden: [64],
      heads: [PAPER_CLASSES.length],
    },
    profileOf: loneProfile,
    inputOf({ own }) {
      // The noise lifts the envelope, so service adds it too. Its seed makes a rerun agree.
      const random = new Random(`${own.part} ${own.endMicros}`)
      const noise = noiseShare * own.rms
      const envelope = upperEnvelope(own.signal.map((sample) => sample + noise * random.normal()))
      return { channels: [Float32Array.from(envelope)], conditions: [] }
    },
    targetOf: (health) => PAPER_CLASSES.map((_, index) => Number(index === paperClassOf(health))),
    healthOf: ([normal, noLateral, noYaw]) => ({ lateral: normal + noYaw, yaw: normal + noLateral }),
  }
}

export const DESIGNS: Readonly<Record<NetworkKind, NetworkDesign>> = {
  // A hunting bogie no longer follows the track, so its sibling is no reference. The dampers show
  // in the shape of the wave instead, which powers alone cannot see.
  hunting: {
    ...graded,
    architecture: compact(1, [{ kind: 'convolution', filters: 16, kernel: 32, stride: 2 }, filterBank(64, 16, 4)]),
    profileOf: (observation) => (observation.own.rms > VIOLENT_RMS ? loneProfile(observation) : undefined),
    inputOf: ({ own }) => ({
      channels: [viewOf(own.signal).map((sample) => sample / (2 * VIOLENT_RMS))],
      conditions: [speedCondition(own)],
    }),
  },
  paired: {
    ...graded,
    architecture: compact(2, [filterBank(96, 80, 8)]),
    profileOf(observation) {
      const { own, sibling, aligned } = observation
      const spacing = aligned ? spacingM(aligned, own.speedKmh) : 0
      if (!aligned || !sibling || spacing < SPACING_M[0] || spacing > SPACING_M[1]) return undefined
      const profile = withLevels(loneProfile(observation), sibling)
      profile.push(10 * roleOf(aligned))
      return profile
    },
    inputOf({ own, aligned }) {
      const { views, place } = aligned!
      return { channels: [views[place], views[1 - place]], conditions: [speedCondition(own), roleOf(aligned!)] }
    },
  },
  lone: {
    ...graded,
    architecture: compact(1, [filterBank(64, 96, 8)]),
    profileOf: loneProfile,
    // An aligned view serves as well as any, and sharing it halves training's memory.
    inputOf: ({ own, aligned }) => ({
      channels: [aligned?.views[aligned.place] ?? viewOf(own.signal)],
      conditions: [speedCondition(own)],
    }),
  },
  paper: paperDesign(32, PAPER_NOISE_SHARE),
}
