// Signs that blame no valve, but forbid calling it healthy: a change that its peers or the load could explain, and a
// baseline that may itself have been faulty.
import { CLEAR_STRENGTH } from '../../operators/verdict/assessment.ts'
import type { Tally } from '../../operators/kit/cusum.ts'
import type { Compared, Score } from './judged.ts'
import { type InContext, middleNearest } from './peers.ts'
import { CONTEXT, CUSUM, FLEET_TEST, LEAST_SHIFTS, OUTLIER_DEVIATIONS, PLAUSIBLE } from './tuning.ts'

interface Doubt {
  /** In log-likelihood units. Health is `unknown` from half of it. */
  readonly threshold: number
  /** Signed so that trouble is positive. Undefined if this stop cannot tell. */
  scoreOf(cycle: InContext): Score | undefined
  reasonOf(size: number): string
}

/** A baseline has no scatter left to average out, so one stop is enough. */
const AT_ONCE = 2 * CUSUM.mostRatio
const RECOMMISSION = 'If it is repaired, record a replacement.'
const SHARED = "The train's other valves share too much of that for this one to be blamed."

export const DOUBTS = {
  sharedLow: {
    threshold: CUSUM.threshold,
    scoreOf: (cycle) => levelChangeOf(cycle, -1),
    reasonOf: (kpa) =>
      `It holds ${kpa.toFixed(0)} kPa less than it did, and the cause may lie outside the valve. Check the air supply and the load signal.`,
  },
  sharedHigh: {
    threshold: CUSUM.threshold,
    scoreOf: (cycle) => levelChangeOf(cycle, 1),
    reasonOf: (kpa) =>
      `It holds ${kpa.toFixed(0)} kPa more than it did, and the cause may lie outside the valve. Check the demand and the load signal.`,
  },
  sharedSlow: {
    threshold: CUSUM.threshold,
    scoreOf: ({ unshared, others }) => (others.length > 0 ? unshared.get('release') : undefined),
    reasonOf: (share) => `Its release takes ${(1 + share).toFixed(1)} times as long as it did. ${SHARED}`,
  },
  sharedLoss: {
    threshold: CUSUM.threshold,
    scoreOf: ({ unshared, others }) => (others.length > 0 ? unshared.get('decay') : undefined),
    reasonOf: (kpaPerSecond) => `It loses ${kpaPerSecond.toFixed(1)} kPa/s more than it did. ${SHARED}`,
  },
  learnedOffDemand: {
    threshold: AT_ONCE,
    scoreOf: ({ learned: { excessKpa }, pressureKpa }) =>
      excessKpa === null
        ? undefined
        : over(Math.abs(excessKpa), PLAUSIBLE.levelKpa + PLAUSIBLE.demandShare * (pressureKpa - excessKpa)),
    reasonOf: (kpa) =>
      `Its baseline lies ${kpa.toFixed(0)} kPa from the demand. Check it with a test gauge. If that is by design, give the demand in percent.`,
  },
  learnedLow: {
    threshold: AT_ONCE,
    // A valve that holds more than its demand is no standard for the others.
    scoreOf: (cycle) =>
      behindBest(cycle, ({ learned: { excessKpa } }) => excessKpa && Math.max(0, -excessKpa), PLAUSIBLE.levelKpa),
    reasonOf: (kpa) =>
      `In its baseline it held ${kpa.toFixed(0)} kPa less than other valves of the train. ${RECOMMISSION}`,
  },
  learnedHigh: {
    threshold: AT_ONCE,
    scoreOf({ learned: { excessKpa, releasedKpa }, others }) {
      // Valves that are far too low are no standard either.
      const values = others.flatMap(({ learned }) => learned.excessKpa ?? []).filter((kpa) => kpa > -PLAUSIBLE.levelKpa)
      if (excessKpa === null || values.length === 0) return undefined
      // Air in the released cylinder is a second sign of an internal leak.
      const limitKpa = releasedKpa > FLEET_TEST.releasedKpa ? PLAUSIBLE.levelKpa / 2 : PLAUSIBLE.levelKpa
      return over(excessKpa - middleNearest(values, excessKpa), limitKpa)
    },
    reasonOf: (kpa) =>
      `In its baseline it held ${kpa.toFixed(0)} kPa more than other valves of the train. ${RECOMMISSION}`,
  },
  learnedWeak: {
    threshold: AT_ONCE,
    scoreOf: (cycle) =>
      behindBest(cycle, ({ learned: { gain } }) => gain && -Math.log(gain), Math.log(PLAUSIBLE.gainRatio)),
    reasonOf: (logRatio) =>
      `In its baseline it gave ${(100 * Math.exp(-logRatio)).toFixed(0)}% of the pressure of other valves of the train. If its car is that much lighter, give the demand as a pressure.`,
  },
  learnedSlow: {
    threshold: AT_ONCE,
    scoreOf: (cycle) =>
      behindBest(
        cycle,
        ({ learned: { releaseSeconds } }) => releaseSeconds && Math.log(releaseSeconds),
        Math.log(PLAUSIBLE.releaseRatio),
      ),
    reasonOf: (logRatio) =>
      `In its baseline it took ${Math.exp(logRatio).toFixed(1)} times as long to release as other valves of the train. ${RECOMMISSION}`,
  },
  learnedLoss: {
    threshold: AT_ONCE,
    scoreOf(cycle) {
      const own = cycle.unshared.get('ownLoss')
      return own && behindBest(cycle, ({ scores }) => scores.get('ownLoss')?.value ?? null, own.shift / 2)
    },
    reasonOf: (kpaPerSecond) =>
      `In its baseline it lost ${kpaPerSecond.toFixed(1)} kPa/s more than other valves of the train. ${RECOMMISSION}`,
  },
  learnedDrift: {
    threshold: AT_ONCE,
    scoreOf({ learned, isUnweighed, unshared }) {
      // An unknown load blurs the fit, and that misfit passes for a trend.
      const misfitKpa = isUnweighed ? (unshared.get('trend')?.shift ?? 0) : 0
      return over(Math.abs(learned.trendKpa), Math.max(PLAUSIBLE.trendKpa, misfitKpa))
    },
    reasonOf: (kpa) =>
      `In its baseline the cylinder drifted by ${kpa.toFixed(0)} kPa during an application, as a leak makes it. ${RECOMMISSION}`,
  },
} as const satisfies Record<string, Doubt>
export type DoubtName = keyof typeof DOUBTS
export const DOUBT_NAMES = Object.keys(DOUBTS) as DoubtName[]

/** Why the valve cannot be called healthy, if anything says so. */
export function doubtOf(tallies: Readonly<Record<DoubtName, Tally>>): string | undefined {
  const name = DOUBT_NAMES.find((each) => tallies[each].strength >= CLEAR_STRENGTH)
  return name && DOUBTS[name].reasonOf(tallies[name].size)
}

/** A score whose test takes sides at this limit. */
function over(value: number, limit: number): Score {
  return { value, variance: (limit / OUTLIER_DEVIATIONS) ** 2, shift: 2 * limit, allowedBelow: 0, allowedAbove: 0 }
}

/** The whole change of the level against the demand, with nothing taken off for the peers. */
function levelChangeOf({ unshared, others, isNominal }: InContext, sign: 1 | -1): Score | undefined {
  const unweighed = isNominal ? unshared.get('ownLevel') : undefined
  if (unweighed) {
    // An unknown load may move a car by half its range, and by the rest only if most other cars move with it.
    const values = others.flatMap(({ scores }) => scores.get('ownLevel')?.value ?? [])
    const withOthersKpa = values.length > 0 ? Math.max(0, sign * middleNearest(values, 0)) : Infinity
    const allowedAbove = Math.min(withOthersKpa, unweighed.shift / 2)
    return { ...unweighed, value: sign * unweighed.value, allowedAbove }
  }
  if (others.length === 0) return undefined
  const level = unshared.get('shortfall') ?? unshared.get('level')!
  const shift = Math.max(level.shift, 2 * LEAST_SHIFTS.demandKpa)
  return { ...level, value: sign * level.value, shift, allowedAbove: CONTEXT.weatherKpa }
}

/**
 * Faulty valves may be the majority, so the standard is the best quarter of the others and not their median.
 * `badnessOf` gives null where a valve has no such measure.
 */
function behindBest(
  cycle: InContext,
  badnessOf: (valve: Pick<Compared, 'learned' | 'scores'>) => number | null,
  limit: number,
): Score | undefined {
  const own = badnessOf({ learned: cycle.learned, scores: cycle.unshared })
  const values = cycle.others.flatMap((other) => badnessOf(other) ?? []).sort((one, other) => one - other)
  return own === null || values.length === 0 ? undefined : over(own - values[(values.length - 1) >> 2], limit)
}
