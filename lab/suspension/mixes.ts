// How often training shows each kind of case. The shares are our own judgement.
import type { ClassName } from '../../simulator/suspension/family.ts'

export interface Mix {
  /** One is picked for each design. */
  readonly kinds: readonly (ClassName | 'paper')[]
  /** Looks at each design's train. */
  readonly scenes: number
  /** A failed damper has one of these strengths, or one of two that are drawn in between. */
  readonly strengths: readonly number[]
  /** Of failures. Where the two add up to more than 1, both kinds fail together. */
  readonly lateralShare: number
  readonly yawShare: number
  /** Of trains, those that are unchanged since their baseline but for the failure. */
  readonly sameDayShare: number
  /** Of scenes, those with a sibling, a known direction, a baseline, and averages of nearly full length. */
  readonly siblingShare: number
  readonly roleShare: number
  readonly baselineShare: number
  readonly longShare: number
  /** On half of the cars: the failures that were there during the baseline, and the sound cars that had one then. */
  readonly earlyShare: number
  readonly renewedShare: number
}

/** Much is missing or misleading, so that the network learns to be unsure. Faster classes are harder, and get more designs. */
export const BROAD: Mix = {
  // oxfmt-ignore
  kinds: ['metro', 'metro', 'regional', 'regional', 'intercity', 'intercity', 'high speed', 'high speed', 'high speed', 'paper', 'paper'],
  scenes: 24,
  strengths: [0, 0, 0.5, 0.5],
  lateralShare: 0.6,
  yawShare: 0.5,
  sameDayShare: 0.2,
  siblingShare: 0.85,
  roleShare: 0.95,
  baselineShare: 0.75,
  longShare: 0.65,
  earlyShare: 0.6,
  renewedShare: 0.08,
}

/** Nearer to service, where most bogies have a sibling and a sound baseline. */
export const IN_SERVICE: Mix = {
  ...BROAD,
  scenes: 40,
  siblingShare: 0.94,
  roleShare: 0.97,
  baselineShare: 0.82,
  longShare: 0.8,
  earlyShare: 0.25,
  renewedShare: 0.02,
}

/** The paper's car, with more of the paper's case in which both kinds of damper are removed. */
export const PAPER_CAR: Mix = {
  ...IN_SERVICE,
  kinds: ['paper'],
  strengths: [0, 0, 0, 0, 0.5, 0.5, 0.5],
  lateralShare: 0.7,
  yawShare: 0.6,
  sameDayShare: 0.6,
  baselineShare: 0.65,
  longShare: 0.5,
}
