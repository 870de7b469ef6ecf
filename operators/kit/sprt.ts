import { scaledRatio, sprtBoundaries, sprtVerdict } from '../../algorithms/sprt.ts'
import * as avro from '../../schemas/avro.ts'
import { keyedStep, type Step } from '../step.ts'

const ratiosSchema = avro.record('SprtRatios', { ratios: avro.map('SprtRatio', avro.double) })

export interface SprtSettings<In, Test extends string> {
  /** Tests that run side by side, such as one for each sign of a shift. */
  readonly tests: readonly Test[]
  readonly alpha: number
  readonly beta: number
  /** Whether an undecided test goes on with the next value. It never bridges a gap. */
  readonly spans: 'one-value' | 'many-values'
  /** The log-likelihood ratio of each observation in a value. NaN says nothing. */
  ratiosOf(value: In, test: Test): ArrayLike<number>
}

export interface Tested<In, Test extends string> {
  readonly value: In
  /** The summed ratio after each observation: 1 decides for the shift, -1 for normal, and either restarts the test. */
  readonly scaled: Readonly<Record<Test, Float64Array>>
}

/** Runs Wald's sequential tests over the observations that each value holds. */
export function sequentialTests<In, Test extends string>(
  name: string,
  settings: SprtSettings<In, Test>,
): Step<In, Tested<In, Test>> {
  const { tests, alpha, beta, spans } = settings
  const boundaries = sprtBoundaries(alpha, beta)
  return keyedStep<In, Tested<In, Test>, avro.Infer<typeof ratiosSchema>>({
    name,
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: ratiosSchema,
      version: 1,
      role: 'evidence',
      parameters: { alpha, beta },
      initial: () => ({ ratios: new Map() }),
    },
    onData({ ratios }, value, context) {
      const scaled = {} as Record<Test, Float64Array>
      for (const test of tests) {
        const observed = settings.ratiosOf(value, test)
        const trace = (scaled[test] = new Float64Array(observed.length))
        let ratio = ratios.get(test) ?? 0
        for (let index = 0; index < observed.length; index++) {
          if (!Number.isNaN(observed[index])) ratio += observed[index]
          trace[index] = scaledRatio(ratio, boundaries)
          if (sprtVerdict(ratio, boundaries) !== 'undecided') ratio = 0
        }
        if (spans === 'many-values') ratios.set(test, ratio)
      }
      context.emit({ value, scaled })
    },
    onGap({ ratios }) {
      ratios.clear()
    },
  })
}
