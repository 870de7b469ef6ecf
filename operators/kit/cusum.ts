import { advanceCusum } from '../../algorithms/cusum.ts'
import * as avro from '../../schemas/avro.ts'
import type { Renewal } from '../item.ts'
import { keyedStep, type Step } from '../step.ts'

/** Sums stop at this many thresholds, so that a long fault does not take as long again to clear. */
const CEILING = 3
const TRAIL_LENGTH = 40

export const tallySchema = avro.record('CusumTally', {
  /** The sum over its threshold, as a finding wants it. */
  strength: avro.double,
  /** When the sum last left zero, which estimates the onset. */
  sinceMicros: avro.double,
  /** The mean size of the observations since then, weighted by their evidence and favouring recent ones. */
  size: avro.double,
  sizeWeight: avro.double,
  /** The latest strengths since then, oldest first, for a plot. */
  trail: avro.array(avro.double),
})
const talliesSchema = avro.record('CusumTallies', { tallies: avro.map('NamedCusumTally', tallySchema) })

export type Tally = Readonly<avro.Infer<typeof tallySchema>>

export interface CusumObservation {
  readonly timeMicros: number
  readonly logLikelihoodRatio: number
  /** Of the shift, in the caller's unit. */
  readonly size: number
}

export interface CusumSettings<In, Test extends string> {
  /** Each test's threshold, in log-likelihood units. */
  readonly thresholds: Readonly<Record<Test, number>>
  /** A test that is left out keeps its sum. */
  observe(value: In): Partial<Record<Test, CusumObservation>>
  /** Whether this work ends the evidence. Any does by default. */
  readonly isEndedBy?: (renewal: Renewal) => boolean
}

export interface Accumulated<In, Test extends string> {
  readonly value: In
  readonly tallies: Readonly<Record<Test, Tally>>
}

export const NO_EVIDENCE: Tally = { strength: 0, sinceMicros: 0, size: 0, sizeWeight: 0, trail: [] }

/** Accumulates evidence in named cumulative sums. They outlast gaps, since a worn part stays worn while parked. */
export function accumulate<In, Test extends string>(
  name: string,
  settings: CusumSettings<In, Test>,
): Step<In, Accumulated<In, Test>> {
  const thresholds = Object.entries(settings.thresholds) as [Test, number][]
  return keyedStep<In, Accumulated<In, Test>, { tallies: Map<string, Tally> }>({
    name,
    scope: 'part',
    lanes: 'separate',
    state: { schema: talliesSchema, version: 1, role: 'evidence', initial: () => ({ tallies: new Map() }) },
    onData(state, value, context) {
      const observations = settings.observe(value)
      const tallies = {} as Record<Test, Tally>
      for (const [test, threshold] of thresholds) {
        tallies[test] = advanceTally(state.tallies.get(test) ?? NO_EVIDENCE, observations[test], threshold)
        state.tallies.set(test, tallies[test])
      }
      context.emit({ value, tallies })
    },
    onRenewal({ tallies }, renewal) {
      if (settings.isEndedBy?.(renewal) ?? true) tallies.clear()
    },
  })
}

/** One step of `accumulate`, for a step whose tests are not known in advance, such as one for each point of a part. */
export function advanceTally(tally: Tally, observation: CusumObservation | undefined, threshold: number): Tally {
  if (!observation || !Number.isFinite(observation.logLikelihoodRatio + observation.size)) return tally
  const share = observation.logLikelihoodRatio / threshold
  const strength = Math.min(CEILING, advanceCusum(tally.strength, share))
  if (strength === 0) return NO_EVIDENCE
  const trail = [...tally.trail.slice(1 - TRAIL_LENGTH), strength]
  if (share <= 0) return { ...tally, strength, trail }
  return {
    strength,
    sinceMicros: tally.strength === 0 ? observation.timeMicros : tally.sinceMicros,
    size: tally.size + ((observation.size - tally.size) * share) / (tally.sizeWeight + share),
    sizeWeight: Math.min(CEILING, tally.sizeWeight + share),
    trail,
  }
}
