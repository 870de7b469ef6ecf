// What a bundle holds, and how a valve with no past of its own is set against its fleet.
import { z } from 'zod'
import { clamp } from '../../algorithms/statistics.ts'
import type { SvmModel } from '../../algorithms/svm/index.ts'
import { type Bundle, jsonOf } from '../../schemas/bundle.ts'
import { meanShiftOf, residualsOf } from './compare.ts'
import { type Cycle, FEATURE_NAMES, LEVEL_BLOCKS, BLOCK_ENDS_SECONDS } from './cycle.ts'
import { expectationOf, REGRESSOR_COUNT, type ValveModel } from './valve-model.ts'
import { DEMAND_MARGIN_KPA, EXCESS, LEAK_SIGNS } from './tuning.ts'

export const FLEET_FILE = 'fleet.json'

export interface Fleet {
  /** The range of levels that it was trained on. */
  readonly demandKpa: readonly [number, number]
  readonly model: ValveModel
  /** Names a cycle from its eight features: their residuals by default, and as they are in the paper's method. */
  readonly classifier: SvmModel | null
}

const numbers = z.array(z.number())
const curve = z.object({ coefficients: numbers.length(REGRESSOR_COUNT), scatter: z.number().positive() })
const zero = z.object({ kpa: z.number(), scatterKpa: z.number() })
const perFeature = numbers.length(FEATURE_NAMES.length)
const machine = z.object({
  vectors: z.array(perFeature),
  coefficients: numbers,
  bias: z.number(),
  dualObjective: z.number(),
})
const cycleClass = z.enum(['normal', 'internal-leak', 'external-leak'])

const fleetShape: z.ZodType<Fleet> = z.object({
  demandKpa: z.tuple([z.number(), z.number()]),
  model: z.object({
    reservoirKpa: z.number().nullable(),
    level: curve,
    levelCovariance: numbers.length(REGRESSOR_COUNT ** 2),
    correlation: z.number(),
    blocks: z.array(curve).min(LEVEL_BLOCKS.to).max(BLOCK_ENDS_SECONDS.length),
    features: z.array(curve).length(FEATURE_NAMES.length),
    zeros: z.object({ cv1: zero, bc: zero }).nullable(),
  }),
  classifier: z
    .object({
      kernel: z.union([
        z.object({ kind: z.literal('linear') }),
        z.object({ kind: z.literal('rbf'), gamma: z.number() }),
      ]),
      scaling: z.object({ mean: perFeature, scale: perFeature }),
      pairs: z.array(z.object({ positive: cycleClass, negative: cycleClass, machine })),
    })
    .nullable(),
})

export function fleetOf(bundle: Bundle): Fleet {
  return jsonOf(bundle, FLEET_FILE, fleetShape)
}

/** At a middling level, where every other regressor is zero. */
export function followingErrorOf({ model }: Fleet): number {
  return model.level.coefficients[0]
}

export function coversLevel({ demandKpa: [least, most] }: Fleet, { demandKpa }: Cycle): boolean {
  return demandKpa >= least - DEMAND_MARGIN_KPA && demandKpa <= most + DEMAND_MARGIN_KPA
}

export interface FleetVerdict {
  /** `unclear`: it differs from the fleet, but as a valve of another make or a sensor's zero might. */
  readonly finding: 'sound' | 'unclear' | 'leaking'
  readonly expectedKpa: readonly number[]
  readonly shiftKpa: number
}

/** Only an internal leak stands out here: an external one is smaller than the difference between sound valves. */
export function compareWithFleet(fleet: Fleet, cycle: Cycle): FleetVerdict {
  const expected = expectationOf(fleet.model, { ...cycle, demandKpa: clamp(cycle.demandKpa, ...fleet.demandKpa) })
  const residualsKpa = residualsOf(cycle, expected)
  const verdict = { expectedKpa: expected.profileKpa, shiftKpa: meanShiftOf(residualsKpa) }
  const excessKpa = Math.max(...residualsKpa.slice(LEVEL_BLOCKS.from))
  if (excessKpa < Math.max(EXCESS.leastKpa, EXCESS.scatters * fleet.model.level.scatter)) {
    return { ...verdict, finding: 'sound' }
  }
  const creepKpa = Math.max(...cycle.profileKpa.slice(LEVEL_BLOCKS.from)) - cycle.profileKpa[1]
  const releasedKpa = cycle.rest ? cycle.rest.bc - cycle.rest.cv1 : 0
  const isUnexplained = Math.abs(excessKpa - releasedKpa) > LEAK_SIGNS.unexplainedKpa
  const holdsAir = (cycle.rest?.bc ?? 0) > LEAK_SIGNS.releasedKpa && releasedKpa > LEAK_SIGNS.releasedKpa
  const isLeaking = creepKpa > LEAK_SIGNS.creepKpa || (holdsAir && isUnexplained)
  return { ...verdict, finding: isLeaking ? 'leaking' : 'unclear' }
}
