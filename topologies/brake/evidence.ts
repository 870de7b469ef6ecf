// Two tiers of evidence. Within a hold, sequential tests look for a large shift. Across cycles, cumulative sums look
// for a small one: samples of one hold share that cycle's offset, so more of them cannot reveal it.
import { clamp } from '../../algorithms/statistics.ts'
import { accumulate, type Accumulated, type CusumObservation } from '../../operators/kit/cusum.ts'
import { sequentialTests, type Tested } from '../../operators/kit/sprt.ts'
import type { Step } from '../../operators/step.ts'
import { type Judged, renewsValve } from './baseline.ts'
import type { Compared, Direction } from './compare.ts'
import { MOST_RATIO } from './tuning.ts'

/** The paper's error rates. */
export const ERROR_RATES = { alpha: 0.001, beta: 0.005 } as const
export const DIRECTIONS = ['up', 'down'] as const

export const THRESHOLDS = { raised: 24, lowered: 26, decay: 14 } as const
export type LeakTest = keyof typeof THRESHOLDS

/** What a hold's verdict is worth. A low hold has more innocent causes than a high one, so it must come twice. */
const HOLD_VERDICT = { up: 1.25 * THRESHOLDS.raised, down: 0.6 * THRESHOLDS.lowered } as const

export type HoldTested = Tested<Judged, Direction>
export type Weighed = Accumulated<HoldTested, LeakTest>

export const testHolds: Step<Judged, HoldTested> = sequentialTests('hold-test', {
  ...ERROR_RATES,
  tests: DIRECTIONS,
  spans: 'one-value',
  ratiosOf: (judged: Judged, direction) => (judged.kind === 'compared' ? judged.holdRatios[direction] : []),
})

export const weighCycles: Step<HoldTested, Weighed> = accumulate('cycle-test', {
  thresholds: THRESHOLDS,
  observe,
  isEndedBy: renewsValve,
})

function observe({ value: judged, scaled }: HoldTested): Partial<Record<LeakTest, CusumObservation>> {
  if (judged.kind === 'skipped') return {}
  const saying = (logLikelihoodRatio: number): CusumObservation => ({
    timeMicros: judged.cycle.fromMicros,
    logLikelihoodRatio,
    size: judged.shiftKpa,
  })
  if (judged.kind === 'learning') {
    const ratio = { leaking: HOLD_VERDICT.up, unclear: -1, sound: -MOST_RATIO.level }[judged.finding]
    return { raised: saying(ratio) }
  }
  const { raised, lowered, decay } = cycleRatiosOf(judged, (direction) => scaled[direction].includes(1))
  return { raised: saying(raised), lowered: saying(lowered), decay: saying(decay) }
}

/** What a cycle adds to each sum, given whether its hold's sequential test decided for a shift. */
export function cycleRatiosOf(
  { levelRatios, decayRatio }: Compared,
  isHoldShifted: (direction: Direction) => boolean,
): Record<LeakTest, number> {
  const levelRatio = (direction: Direction): number =>
    isHoldShifted(direction)
      ? HOLD_VERDICT[direction]
      : clamp(levelRatios[direction], -MOST_RATIO.level, MOST_RATIO.level)
  // Cycles that cannot tell let old evidence fade, or a sum could stand just under its threshold for ever.
  const decay = decayRatio === null ? -0.1 : clamp(decayRatio, -MOST_RATIO.decay, MOST_RATIO.decay)
  return { raised: levelRatio('up'), lowered: levelRatio('down'), decay }
}
