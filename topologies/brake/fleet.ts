// What a bundle holds, and how a valve with no past of its own is set against its fleet.
import { z } from 'zod'
import { clamp, mean, robustDeviation } from '../../algorithms/statistics.ts'
import type { SvmModel } from '../../algorithms/svm/index.ts'
import { type Bundle, jsonOf } from '../../schemas/bundle.ts'
import { ABSENT, CLASSES, type Cycle } from './cycle.ts'
import { FEATURE_NAMES } from './features.ts'
import { type Learning, shownOf } from './judged.ts'
import { SVM_FEATURE_COUNT } from './name-fault.ts'
import {
  AGREE_KPA,
  DEMAND_NOISE_KPA,
  FLEET_TEST,
  LEAK_PACE_KPA_PER_SECOND,
  OUTLIER_DEVIATIONS,
  RELEASED_KPA,
  TICK_SECONDS,
} from './tuning.ts'

export const FLEET_FILE = 'fleet.json'

export interface Fleet {
  /** The range of levels that it was trained on. */
  readonly demandKpa: readonly [number, number]
  /** The sound valves' bc - cv1 in a steady hold. Null if they had no pilot. */
  readonly followingError: { readonly kpa: number; readonly scatterKpa: number } | null
  /** Names a cycle: from its scores by default, and from its eight features in the paper's method. */
  readonly classifier: SvmModel | null
}

const numbers = z.array(z.number())
const machine = z.object({
  vectors: z.array(numbers),
  coefficients: numbers,
  bias: z.number(),
  dualObjective: z.number(),
})
const classifier = z
  .object({
    kernel: z.union([z.object({ kind: z.literal('linear') }), z.object({ kind: z.literal('rbf'), gamma: z.number() })]),
    scaling: z.object({ mean: numbers, scale: numbers }),
    pairs: z.array(z.object({ positive: z.enum(CLASSES), negative: z.enum(CLASSES), machine })),
  })
  .refine(({ scaling, pairs }) => {
    const rows = [scaling.mean, scaling.scale, ...pairs.flatMap((pair) => pair.machine.vectors)]
    return [SVM_FEATURE_COUNT, FEATURE_NAMES.length].some((width) => rows.every((row) => row.length === width))
  }, 'Its vectors must have one number for each feature')
const shared = { demandKpa: z.tuple([z.number(), z.number()]), classifier: classifier.nullable() }

const fleetShape: z.ZodType<Fleet> = z.union([
  z.object({
    ...shared,
    followingError: z.object({ kpa: z.number(), scatterKpa: z.number().nonnegative() }).nullable(),
  }),
  // Release 0.1.0 kept a curve, whose first coefficient is the error at a middling level.
  z
    .object({
      ...shared,
      model: z.object({ level: z.object({ coefficients: numbers.min(1), scatter: z.number().positive() }) }),
    })
    .transform(({ model: { level }, ...rest }) => ({
      ...rest,
      followingError: { kpa: level.coefficients[0], scatterKpa: level.scatter },
    })),
])

export function fleetOf(bundle: Bundle): Fleet {
  return jsonOf(bundle, FLEET_FILE, fleetShape)
}

/**
 * Only an internal leak stands out here: an external one is smaller than the difference between sound valves. A valve
 * of another make may also hold higher than the fleet, so it must also creep upwards or keep air when it is released.
 */
export function compareWithFleet({ followingError }: Fleet, cycle: Cycle, learnedCycles: number): Learning {
  const { cv1, bc, rest, stepKpa } = cycle
  const { heldTicks, tailKpa } = followingError ? firstHoldOf(cycle) : { heldTicks: [], tailKpa: 0 }
  const expectedKpa = cv1.map((kpa) => Math.max(0, kpa + (followingError?.kpa ?? 0)))
  const learning = { kind: 'learning', ...shownOf(cycle), expectedKpa, heldTicks, learnedCycles } as const
  if (!followingError || heldTicks.length < 4)
    return { ...learning, pressureKpa: 0, finding: 'unclear', shiftKpa: null }

  const excessesKpa = heldTicks.map((tick) => bc[tick] - expectedKpa[tick])
  const shown = { ...learning, pressureKpa: expectedKpa[heldTicks[0]], shiftKpa: mean(excessesKpa) }
  const excessKpa = mean(excessesKpa.slice(-2))
  if (excessKpa < Math.max(FLEET_TEST.excessKpa, FLEET_TEST.scatters * followingError.scatterKpa))
    return { ...shown, finding: 'sound' }
  const bends = excessesKpa.slice(2).map((kpa, at) => kpa - 2 * excessesKpa[at + 1] + excessesKpa[at])
  const noiseKpa = stepKpa + (OUTLIER_DEVIATIONS * robustDeviation(bends)) / Math.sqrt(6)
  const creepKpa = Math.min(excessKpa - excessesKpa[0], bc[heldTicks.at(-1)!] - bc[heldTicks[0]]) - tailKpa
  const releasedKpa = rest ? Math.min(rest.bc, rest.bc - (rest.cv1 ?? 0)) : 0
  // A sensor's zero would raise the hold by as much as the released cylinder.
  const holdsAir = releasedKpa > FLEET_TEST.releasedKpa + stepKpa && Math.abs(excessKpa - releasedKpa) > AGREE_KPA
  return { ...shown, finding: creepKpa > FLEET_TEST.creepKpa + noiseKpa || holdsAir ? 'leaking' : 'unclear' }
}

/** The ticks from the end of the fill until the demand moves. `tailKpa` is the rise that a slow fill may still add. */
function firstHoldOf({ demand, cv1, bc, wasApplied }: Cycle): { heldTicks: number[]; tailKpa: number } {
  const ticks = [...cv1.keys()].filter((tick) => bc[tick] !== ABSENT)
  const gainAt = (at: number): number => bc[ticks[at]] - bc[ticks[at - 1]]
  const first = ticks.findIndex(
    (tick, at) =>
      at > 1 &&
      bc[tick] > Math.max(RELEASED_KPA, cv1[tick] / 2) &&
      gainAt(at) < LEAK_PACE_KPA_PER_SECOND * TICK_SECONDS,
  )
  if (first < 0 || wasApplied) return { heldTicks: [], tailKpa: 0 }
  const end = ticks.findIndex(
    (tick, at) =>
      at > first &&
      (Math.abs(demand[tick] - demand[ticks[first]]) > DEMAND_NOISE_KPA / 2 ||
        Math.abs(gainAt(at)) > LEAK_PACE_KPA_PER_SECOND * TICK_SECONDS + 1),
  )
  // The sum of a geometric series, in which each tick gains this share of the one before.
  const share = clamp(gainAt(first) / gainAt(first - 1) || 0, 0, 0.95)
  return {
    heldTicks: ticks.slice(first, end < 0 ? undefined : end - 1),
    tailKpa: (Math.max(0, gainAt(first)) * share) / (1 - share),
  }
}
