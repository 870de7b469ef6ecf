// Turns the default network's answer on a block into a judgement.
import { InlineNetwork } from '../../algorithms/cnn/inline-network.ts'
import { ModelError } from '../../algorithms/errors.ts'
import { type Bundle, fileOf } from '../../schemas/bundle.ts'
import { InputError } from '../../schemas/errors.ts'
import type { Block } from './blocks.ts'
import { type DamperEstimate, type Judgement, UNFAMILIAR_REASON } from './dampers.ts'
import { type Answer, answerOf, ARCHITECTURE, inputOf, WEIGHTS_FILE } from './departure.ts'
import type { UsualEstimates } from './raw-signal/judge.ts'
import type { Spectra } from './spectra.ts'
import { CERTAIN_LOG_ODDS, FOREIGN_LOG_ODDS, WEAK_LOG_ODDS } from './tuning.ts'

/** What a bogie has learned of a block's speed and direction. */
export interface Learned {
  readonly normal: Spectra | undefined
  /** As `normal`, but it may be a coarse spectrum from an earlier release. */
  readonly reference: Spectra | undefined
  readonly usual: UsualEstimates
}

/** What a bundle's networks make of a block. */
export interface DamperJudge {
  judge(block: Block, learned: Learned): Judgement
  /** For networks whose estimates need a baseline of their own. It is called for each block that is free of faults. */
  learn?(block: Block, usual: UsualEstimates, isOpen: (windows: number) => boolean): void
}

export function hasDepartureNetwork({ files }: Bundle): boolean {
  return files.has(WEIGHTS_FILE)
}

function networkOf(bundle: Bundle): InlineNetwork {
  try {
    return new InlineNetwork(ARCHITECTURE, fileOf(bundle, WEIGHTS_FILE))
  } catch (error) {
    if (!(error instanceof ModelError)) throw error
    throw new InputError('bad-bundle', `${WEIGHTS_FILE} cannot be used. ${error.message} Train it again.`, {
      cause: error,
    })
  }
}

/** An answer near even odds hardly counts, so running at which a damper cannot be seen leaves its evidence as it was. */
function estimateOf({ health, weakLogOdds }: Answer['yaw'], isAgainstBaseline: boolean): DamperEstimate {
  const { sound, fault } = WEAK_LOG_ODDS
  const score = (weakLogOdds - sound) / (fault - sound)
  return {
    health,
    score,
    doubt: score,
    certainty: Math.min(1, 0.25 + (weakLogOdds / CERTAIN_LOG_ODDS) ** 2),
    isAgainstBaseline,
  }
}

export function departureJudge(bundle: Bundle): DamperJudge {
  const network = networkOf(bundle)
  return {
    judge({ recent, role }, { normal }) {
      const { lateral, yaw, foreignLogOdds } = answerOf(
        network.run(inputOf({ recent, normal, role: recent.toSiblingDb ? role : 0 })),
      )
      if (!(foreignLogOdds < FOREIGN_LOG_ODDS)) return { dampers: {}, reason: UNFAMILIAR_REASON }
      const of = (answer: Answer['yaw']): DamperEstimate => estimateOf(answer, normal !== undefined)
      // This moves the limit to even odds.
      const yawIfHunting = of({ ...yaw, weakLogOdds: yaw.weakLogOdds + WEAK_LOG_ODDS.fault })
      return { dampers: { lateral: of(lateral), yaw: of(yaw) }, yawIfHunting }
    },
  }
}

/** Either may find a weak damper, and either may doubt a sound one. */
function worseOf(first?: DamperEstimate, second?: DamperEstimate): DamperEstimate | undefined {
  if (!first || !second) return first ?? second
  return { ...(first.score > second.score ? first : second), doubt: Math.max(first.doubt, second.doubt) }
}

/** Raw-signal networks know one car, but see more on it: they need no baseline or sibling, and can read a hunting bogie. */
export function jointJudge(departure: DamperJudge, rawSignal: DamperJudge): DamperJudge {
  return {
    judge(block, learned) {
      const general = departure.judge(block, learned)
      // They would name a damper for a change that is no suspension's.
      if (general.reason) return general
      const { lateral, yaw } = rawSignal.judge(block, learned).dampers
      return {
        dampers: { lateral: worseOf(general.dampers.lateral, lateral), yaw: worseOf(general.dampers.yaw, yaw) },
        yawIfHunting: yaw ? undefined : general.yawIfHunting,
      }
    },
    learn: (block, usual, isOpen) => rawSignal.learn?.(block, usual, isOpen),
  }
}
