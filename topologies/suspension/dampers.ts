export const DAMPERS = ['lateral', 'yaw'] as const
export type Damper = (typeof DAMPERS)[number]
/** 1 is as designed and 0 is removed. */
export type DamperHealth = Readonly<Record<Damper, number>>

/** A network gives each damper a softmax over these. */
export const HEALTH_LEVELS = [0, 0.25, 0.5, 0.75, 1]

/** A health between two levels is shared between them. */
export function gradedTargetOf(health: DamperHealth): number[] {
  return DAMPERS.flatMap((damper) =>
    HEALTH_LEVELS.map((level) => Math.max(0, 1 - Math.abs(Math.min(1, health[damper]) - level) / HEALTH_LEVELS[1])),
  )
}

export function expectedHealthOf(probabilities: ArrayLike<number>, first = 0): number {
  return HEALTH_LEVELS.reduce((total, level, index) => total + level * probabilities[first + index], 0)
}

/** What any network makes of one kind of damper on one bogie. */
export interface DamperEstimate {
  readonly health: number
  /** Evidence of weakness over its limit: 1 would open a fault, and a sound damper lies around or under 0. */
  readonly score: number
  /** Above 0, the damper is not clearly sound. */
  readonly doubt: number
  /** From 0 to 1: how much this estimate counts. */
  readonly certainty: number
  readonly isAgainstBaseline: boolean
}

export interface Judgement {
  /** A damper that cannot be judged is left out. */
  readonly dampers: Readonly<Partial<Record<Damper, DamperEstimate>>>
  /** For a bogie that is known to hunt. It is inspected anyway, so a likelier cause is worth naming. */
  readonly yawIfHunting?: DamperEstimate
  /** Why the bogie cannot be called healthy on this, if so. */
  readonly reason?: string
}

export const UNFAMILIAR_REASON =
  'The vibration is unlike what the model was trained on, so the dampers are not judged. Check the sensor and its unit, or train on this fleet.'
