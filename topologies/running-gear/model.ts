// What a running-gear bundle holds.
import { z } from 'zod'
import { type Grade, GRADES } from '../../operators/verdict/assessment.ts'
import { type Bundle, jsonOf } from '../../schemas/bundle.ts'

export const MODEL_FILE = 'graders.json'

export { type Grade, GRADES }

/** Normal, general and bad in the paper, with the wear at which each begins. */
export const WEAR_AT = { healthy: 0, degraded: 0.35, faulty: 0.7 } as const

/** Not zod's `readonly()`, which freezes: V8 reads a frozen array several times more slowly. */
const listOf = <T>(item: z.ZodType<T>, least = 0, most = Infinity): z.ZodType<readonly T[]> =>
  z.array(item).min(least).max(most)
const numbers = listOf(z.number())
const pairSchema = z.object({
  positive: z.enum(GRADES),
  negative: z.enum(GRADES),
  machine: z.object({ weights: numbers, bias: z.number(), objective: z.number() }),
})

const graderSchema = z
  .object({
    slowFeatures: z.object({
      mean: numbers,
      weights: listOf(numbers),
      slowness: numbers,
      inputSlowness: numbers,
      kept: z.int().positive(),
    }),
    machine: z.object({
      shape: numbers,
      rank: z.int().positive(),
      pairs: listOf(pairSchema, 3, 3),
    }),
    /** The wear index is 0 at this tensor, the mean of points that never left health, and spreads this much there. */
    healthyTensor: numbers,
    healthyDeviation: z.number().nonnegative(),
  })
  .refine(
    ({ slowFeatures: { mean, weights, kept }, machine, healthyTensor }) =>
      kept <= weights.length &&
      weights.every((row) => row.length === mean.length) &&
      [healthyTensor, ...machine.pairs.map((pair) => pair.machine.weights)].every(
        (tensor) => tensor.length === 2 * kept,
      ),
    'its sizes do not agree',
  )
export type Grader = z.infer<typeof graderSchema>

const modelSchema = z.object({ formatVersion: z.literal(1), graders: z.record(z.string(), graderSchema) })
export type Model = z.infer<typeof modelSchema>

/** One grader for each kind of input, by `GraderInput.key`. */
export function gradersOf(bundle: Bundle): Map<string, Grader> {
  return new Map(Object.entries(jsonOf(bundle, MODEL_FILE, modelSchema).graders))
}
