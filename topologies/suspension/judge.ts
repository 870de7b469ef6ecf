// Turns the default network's answer on a block into a judgement.
import { InlineNetwork } from '../../algorithms/cnn/inline-network.ts'
import { ModelError } from '../../algorithms/errors.ts'
import { mean } from '../../algorithms/statistics.ts'
import { type Bundle, fileOf } from '../../schemas/bundle.ts'
import { InputError } from '../../schemas/errors.ts'
import type { Block } from './blocks.ts'
import { type DamperEstimate, type Judgement, UNFAMILIAR_REASON } from './dampers.ts'
import { type Answer, answerOf, ARCHITECTURE, inputOf, WEIGHTS_FILE } from './departure.ts'
import type { UsualEstimates } from './raw-signal/judge.ts'
import { changeOf, type Spectra } from './spectra.ts'
import { CERTAIN_LOG_ODDS, FOREIGN_LOG_ODDS, MOST_SOUND_CHANGE, UNINFORMED_DOUBT, WEAK_LOG_ODDS } from './tuning.ts'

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

const CHANGED_REASON =
  'Its spectrum has moved since the baseline, as with softer bushes or other wheel profiles, which could hide a weak damper.'

/** Against the sibling only a rise counts, since a fall is more often the sibling's rise. */
function hasChanged(recent: Spectra, normal: Spectra | undefined): boolean {
  const { db, bands } = MOST_SOUND_CHANGE
  const changeDb = changeOf('toPeersDb', recent, normal)?.map(Math.abs) ?? changeOf('toSiblingDb', recent, normal)
  return changeDb?.subarray(bands - 1).some((_, band) => mean(changeDb.subarray(band, band + bands)) > db) ?? false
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
      // Shifted so that a fault opens once the damper is more likely weak than sound.
      const yawIfHunting = of({ ...yaw, weakLogOdds: yaw.weakLogOdds + WEAK_LOG_ODDS.fault })
      const reason = hasChanged(recent, normal) ? CHANGED_REASON : undefined
      return { dampers: { lateral: of(lateral), yaw: of(yaw) }, yawIfHunting, reason }
    },
  }
}

/** Either may find a weak damper. The departure network's mere want of information does not outweigh a sound raw estimate. */
function worseOf(general?: DamperEstimate, raw?: DamperEstimate): DamperEstimate | undefined {
  if (!general || !raw) return general ?? raw
  return {
    ...(general.score > raw.score ? general : raw),
    doubt: Math.max(general.doubt - UNINFORMED_DOUBT, raw.doubt),
  }
}

/** Raw-signal networks know one car, but see more on it: they need no baseline or sibling, and can read a hunting bogie. */
export function jointJudge(departure: DamperJudge, rawSignal: DamperJudge): DamperJudge {
  return {
    judge(block, learned) {
      const general = departure.judge(block, learned)
      // They would name a damper for a change that is no suspension's.
      if (general.reason === UNFAMILIAR_REASON) return general
      const { lateral, yaw } = rawSignal.judge(block, learned).dampers
      return {
        dampers: { lateral: worseOf(general.dampers.lateral, lateral), yaw: worseOf(general.dampers.yaw, yaw) },
        yawIfHunting: yaw ? undefined : general.yawIfHunting,
        reason: general.reason,
      }
    },
    learn: (block, usual, isOpen) => rawSignal.learn?.(block, usual, isOpen),
  }
}
