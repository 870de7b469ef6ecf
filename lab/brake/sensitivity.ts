import { median } from '../../algorithms/statistics.ts'
import { baselinesOf, type Bundle } from '../../schemas/bundle.ts'
import { BASELINE_STEP, modelIn } from '../../topologies/brake/baseline.ts'
import { leastShiftKpaOf, scoreOf } from '../../topologies/brake/compare.ts'
import { CONDITIONS } from '../../topologies/brake/cycle.ts'
import type { Score } from '../../topologies/brake/judged.ts'
import { CUSUM, LEAST_SHIFTS } from '../../topologies/brake/tuning.ts'
import type { ValveModel } from '../../topologies/brake/valve-model.ts'
import type { DetectableSize } from '../workbench.ts'

const FAMILIAR = { value: 0, variance: 0, error: 0 } as const

function levelScoreOf(model: ValveModel): Score | null {
  const finest = model.cv1 ?? model.demand
  return scoreOf(finest, 'level', FAMILIAR, leastShiftKpaOf(model, finest))
}

function releaseScoreOf({ demand }: ValveModel): Score | null {
  return scoreOf(demand, 'release', FAMILIAR, LEAST_SHIFTS.releaseShare)
}

/** For the median valve, in familiar duty and among peers. It leaves out the tests of a leak's shape, which are often sooner. */
export function smallestDetectable(bundle: Bundle): DetectableSize[] {
  const models = baselinesOf(bundle).flatMap((record) => (record.step === BASELINE_STEP ? (modelIn(record) ?? []) : []))
  return CONDITIONS.flatMap((condition) => {
    const isRelease = condition === 'slow-release'
    const scores = models.flatMap((model) => (isRelease ? releaseScoreOf(model) : levelScoreOf(model)) ?? [])
    if (scores.length === 0) return []
    const shift = median(scores.map((score) => score.shift))
    const ratioPerCycle = Math.min(
      CUSUM.mostRatio,
      median(scores.map((score) => score.shift ** 2 / 2 / score.variance)),
    )
    const cycles = Math.ceil((CUSUM.threshold * (bundle.manifest.openAt[condition] ?? 1)) / ratioPerCycle)
    const size = isRelease
      ? `${(1 + shift).toFixed(1)} times as long in about ${cycles} cycles`
      : `${shift.toFixed(1)} kPa in about ${cycles} cycles, from the pressure level alone`
    return { condition, size }
  })
}
