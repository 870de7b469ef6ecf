// Two tiers of evidence. Within a cycle, sequential tests on the innovation look for a large shift. Across cycles,
// cumulative sums look for a small one: the ticks of one cycle share its offset, so more of them cannot reveal it.
// Both add up the log-likelihood ratio of a shift Δ in a value x of variance σ²:  λ += (Δ/σ²)(x − Δ/2).
import { shiftLogLikelihoodRatio } from '../../algorithms/sprt.ts'
import { clamp } from '../../algorithms/statistics.ts'
import { accumulate, type Accumulated, type CusumObservation } from '../../operators/kit/cusum.ts'
import { sequentialTests, type Tested } from '../../operators/kit/sprt.ts'
import type { Step } from '../../operators/step.ts'
import { renewsValve } from './baseline.ts'
import { DOUBT_NAMES, type DoubtName, DOUBTS } from './doubts.ts'
import type { Score, ScoreName } from './judged.ts'
import type { InContext, Scored } from './peers.ts'
import { CUSUM, ERROR_RATES, FADING_RATIO, TICK_TEST, VERDICT } from './tuning.ts'

export const DIRECTIONS = ['up', 'down'] as const
export type Direction = (typeof DIRECTIONS)[number]

/** Each sum watches one score, in one direction. */
export const TESTS = {
  raised: ['level', 'up'],
  lowered: ['level', 'down'],
  creep: ['trend', 'up'],
  sag: ['trend', 'down'],
  decay: ['decay', 'up'],
  shortfall: ['shortfall', 'down'],
  release: ['release', 'up'],
  belowPeers: ['ownLevel', 'down'],
  leakierThanPeers: ['ownLoss', 'up'],
} as const satisfies Record<string, readonly [ScoreName, Direction]>
export type Test = keyof typeof TESTS
export const TEST_NAMES = Object.keys(TESTS) as Test[]

export type HoldTested = Tested<Scored, Direction>
export type Weighed = Accumulated<HoldTested, Test | DoubtName>

export const testTicks: Step<Scored, HoldTested> = sequentialTests('hold-test', {
  ...ERROR_RATES,
  tests: DIRECTIONS,
  spans: 'one-value',
  ratiosOf: (scored: Scored, direction) => (scored.kind === 'compared' ? tickRatiosOf(scored, direction) : []),
})

export const weighCycles: Step<HoldTested, Weighed> = accumulate('cycle-test', {
  thresholds: Object.fromEntries([
    ...TEST_NAMES.map((test) => [test, CUSUM.threshold]),
    ...DOUBT_NAMES.map((name) => [name, DOUBTS[name].threshold]),
  ]) as Record<Test | DoubtName, number>,
  observe: (tested) => ({ ...observe(tested), ...observeDoubts(tested.value) }),
  isEndedBy: renewsValve,
})

function tickRatiosOf(
  { innovationsKpa, deviationsKpa, scores, shared, isUnweighed }: InContext,
  direction: Direction,
): number[] {
  const { allowedAbove, allowedBelow } = scores.level!
  const sharedKpa = shared.level!
  const settledKpa = 2 * Math.min(...deviationsKpa)
  // Weather moves a whole cycle, so it excuses a rise only as far as the cycle began with one.
  const first = deviationsKpa.findIndex((kpa) => kpa < settledKpa)
  const aboveKpa = isUnweighed ? allowedAbove : clamp(innovationsKpa[first] - sharedKpa, 0, allowedAbove)
  return innovationsKpa.map((kpa, tick) => {
    const deviationKpa = deviationsKpa[tick]
    if (deviationKpa >= settledKpa) return Number.NaN
    const excessKpa = direction === 'up' ? kpa - sharedKpa - aboveKpa : sharedKpa - kpa - allowedBelow
    const shiftKpa = Math.max(TICK_TEST.leastKpa, TICK_TEST.deviations * deviationKpa, scores.level!.shift)
    return clamp(
      shiftLogLikelihoodRatio(excessKpa, shiftKpa, deviationKpa ** 2),
      -TICK_TEST.mostRatio,
      TICK_TEST.mostRatio,
    )
  })
}

function ratioOf(score: Score | undefined, direction: Direction): number {
  if (!score) return FADING_RATIO
  const excess = direction === 'up' ? score.value - score.allowedAbove : -score.value - score.allowedBelow
  return clamp(shiftLogLikelihoodRatio(excess, score.shift, score.variance), -CUSUM.mostRatio, CUSUM.mostRatio)
}

function observeDoubts(scored: Scored): Partial<Record<DoubtName, CusumObservation>> {
  if (scored.kind !== 'compared') return {}
  return Object.fromEntries(
    DOUBT_NAMES.map((name) => {
      const score = DOUBTS[name].scoreOf(scored)
      return [
        name,
        { timeMicros: scored.fromMicros, logLikelihoodRatio: ratioOf(score, 'up'), size: score?.value ?? 0 },
      ]
    }),
  )
}

function observe({ value: scored, scaled }: HoldTested): Partial<Record<Test, CusumObservation>> {
  if (scored.kind === 'skipped') return {}
  const timeMicros = scored.fromMicros
  if (scored.kind === 'learning') {
    const logLikelihoodRatio = { leaking: VERDICT.once, unclear: -1, sound: -CUSUM.mostRatio }[scored.finding]
    return { raised: { timeMicros, logLikelihoodRatio, size: scored.shiftKpa ?? 0 } }
  }
  const { scores, hasPilot, isUnweighed, others } = scored
  const { value: levelKpa, allowedAbove, allowedBelow } = scores.level!
  const ratios = Object.fromEntries(
    TEST_NAMES.map((test) => [test, ratioOf(scores[TESTS[test][0]], TESTS[test][1])]),
  ) as Record<Test, number>
  const staysHigh = scaled.up.lastIndexOf(1) > scaled.up.lastIndexOf(-1)
  // A poor supply moves only the hardest part of a stop, by more than the mean that was taken off each tick.
  const isOwn = (excessKpa: number, allowedKpa: number): boolean => others.length === 0 || excessKpa > allowedKpa
  if (scaled.up.includes(1) && isOwn(levelKpa, allowedAbove))
    ratios.raised = hasPilot && staysHigh ? VERDICT.once : VERDICT.twice
  if (scaled.down.includes(1) && isOwn(-levelKpa, allowedBelow)) ratios.lowered = VERDICT.twice
  // A shape counts only for the leak that the level agrees with, where the level can be known.
  if (!isUnweighed) {
    const contradicted = levelKpa <= 0 ? 'creep' : 'sag'
    ratios[contradicted] = -Math.abs(ratios[contradicted])
    if (levelKpa > scores.level!.shift / 2) ratios.decay = -Math.abs(ratios.decay)
  }

  const sizeOf = (test: Test): number => {
    const [name] = TESTS[test]
    return name === 'decay' || (name === 'trend' && !isUnweighed) ? levelKpa : (scores[name]?.value ?? 0)
  }
  return Object.fromEntries(
    TEST_NAMES.map((test) => [test, { timeMicros, logLikelihoodRatio: ratios[test], size: sizeOf(test) }]),
  )
}
