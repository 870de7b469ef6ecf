// Names the kind of fault that the tests have found: by a rule on their evidence, and by the paper's SVM.
import { classifySvm, type SvmModel } from '../../algorithms/svm/index.ts'
import type { Condition, CycleClass } from './cycle.ts'
import type { Test, Weighed } from './evidence.ts'
import type { InContext } from './peers.ts'
import { LEAK_SHAPE_STRENGTH, SOUGHT_LEAK_KPA_PER_SECOND, URGENT } from './tuning.ts'

type Tallies = Weighed['tallies']

const LEAK_SHAPES = ['decay', 'sag', 'leakierThanPeers'] as const

/** The test that speaks for each condition. Of `external-leak` and `low-pressure`, one has none. */
export function testsByCondition(tallies: Tallies, hasPilot: boolean): Record<Condition, Test | null> {
  const strongest = (...tests: Test[]): Test =>
    tests.reduce((one, other) => (tallies[other].strength > tallies[one].strength ? other : one))
  const low = strongest('lowered', 'shortfall', 'belowPeers', ...LEAK_SHAPES)
  // A valve that makes up a leak stays just below its pilot. A larger shortfall with no leak's shape can have any cause.
  const isMadeUp = hasPilot && low === 'lowered' && tallies.lowered.size > -URGENT.leakKpa
  const isLeak =
    isMadeUp || tallies[strongest(...LEAK_SHAPES)].strength >= Math.min(LEAK_SHAPE_STRENGTH, tallies[low].strength)
  return {
    'internal-leak': strongest('raised', 'creep'),
    'external-leak': isLeak ? low : null,
    'low-pressure': isLeak ? null : low,
    'slow-release': 'release',
  }
}

export const SVM_FEATURE_COUNT = 6

/** The paper's features, as departures from the model, so that they mean the same in any duty. Large ones are compressed. */
export function svmRowOf({ scores: { level, trend, decay, release, shortfall }, hasPilot }: InContext): number[] {
  return [
    Math.asinh(level!.value),
    Math.asinh((trend?.value ?? 0) / (trend?.shift ?? 1)),
    Math.asinh((decay?.value ?? 0) / SOUGHT_LEAK_KPA_PER_SECOND),
    Math.asinh((release?.value ?? 0) / (release?.shift ?? 1)),
    Math.asinh((shortfall ?? level!).value / (shortfall ?? level!).shift),
    Number(hasPilot),
  ]
}

/** Null if the bundle has no SVM for these features, as a bundle of release 0.1.0 has not. */
export function svmClassOf(classifier: SvmModel | null, cycle: InContext): CycleClass | null {
  return classifier?.scaling.mean.length === SVM_FEATURE_COUNT
    ? (classifySvm(classifier, svmRowOf(cycle)).label as CycleClass)
    : null
}

/** A class as an indicator. */
export const CLASS_CODES: Readonly<Record<CycleClass, number>> = {
  normal: 0,
  'internal-leak': 1,
  'external-leak': -1,
  'low-pressure': -2,
  'slow-release': 2,
}
