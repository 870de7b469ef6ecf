import { median } from '../../algorithms/statistics.ts'
import { baselinesOf, type Bundle } from '../../schemas/bundle.ts'
import { codecOf } from '../../schemas/codec.ts'
import { BASELINE_STEP, baselineSchema, upgradeBaselineV1 } from '../../topologies/brake/baseline.ts'
import { testedShiftsOf } from '../../topologies/brake/compare.ts'
import { THRESHOLDS } from '../../topologies/brake/evidence.ts'
import type { DetectableSize } from '../workbench.ts'

/** For the median valve at a middling level. It leaves out the decay test, which usually finds an external leak sooner. */
export function smallestDetectable(bundle: Bundle): DetectableSize[] {
  const tests = baselinesOf(bundle)
    .filter(({ step }) => step === BASELINE_STEP)
    .flatMap(
      ({ version, payload }) =>
        (version === 1 ? upgradeBaselineV1(payload) : codecOf(baselineSchema).decode(payload)).model ?? [],
    )
    .map((model) => testedShiftsOf(model, Math.sqrt(model.levelCovariance[0])))
  if (tests.length === 0) return []
  const shiftKpa = median(tests.map(({ cycleShiftKpa }) => cycleShiftKpa))
  const ratioPerCycle = median(
    tests.map(({ cycleShiftKpa, longRunVariance }) => cycleShiftKpa ** 2 / 2 / longRunVariance),
  )
  return (['internal-leak', 'external-leak'] as const).map((condition) => {
    const threshold = THRESHOLDS[condition === 'internal-leak' ? 'raised' : 'lowered']
    const cycles = Math.ceil((threshold * (bundle.manifest.openAt[condition] ?? 1)) / ratioPerCycle)
    return { condition, size: `${shiftKpa.toFixed(1)} kPa in about ${cycles} cycles, from the pressure level alone` }
  })
}
