// A condition node with one sensor node for each feature, learned and queried by the code that the topology uses.
import { type Finding, likelihoodsOf } from '../../algorithms/bayes/evidence.ts'
import { estimateTables } from '../../algorithms/bayes/learning.ts'
import { createNetwork, withTables } from '../../algorithms/bayes/network.ts'
import { PearlPropagation } from '../../algorithms/bayes/pearl.ts'
import { Random } from '../../algorithms/random.ts'
import { clamp, median } from '../../algorithms/statistics.ts'

export interface Example {
  readonly label: string
  readonly features: readonly number[]
}

const BINS = 64
const RECORDS_PER_CLASS = 2000
const PRIOR = 0.1
/** Makes the median absolute deviation estimate a normal distribution's σ. */
const MAD_TO_SIGMA = 1.4826

/**
 * Each feature is cut into equal bins. A handful of examples cannot fill those, so each is repeated with noise as large
 * as the scatter within a class. Returns the most probable class, with all classes equally likely beforehand.
 */
export function learnClassifier(examples: readonly Example[]): (features: readonly number[]) => string {
  const classes = [...Map.groupBy(examples, ({ label }) => label)]
  const scales = examples[0].features.map((_, feature) => {
    const valuesOf = (some: readonly Example[]): number[] => some.map(({ features }) => features[feature])
    // Differences between examples, not from their mean, which two examples would underestimate.
    const gaps = classes.map(([, members]) =>
      median(valuesOf(members).flatMap((one, at, all) => all.slice(0, at).map((other) => Math.abs(one - other)))),
    )
    const [low, high] = [Math.min(...valuesOf(examples)), Math.max(...valuesOf(examples))]
    const binWidth = (high - low) / BINS || 1
    return { low, binWidth, sigma: Math.max(binWidth, MAD_TO_SIGMA * median(gaps)) }
  })
  const binOf = (value: number, feature: number): number =>
    clamp(Math.floor((value - scales[feature].low) / scales[feature].binWidth), 0, BINS - 1)

  const uniform = (states: number, rows: number): Float64Array => new Float64Array(states * rows).fill(1 / states)
  const bins = Array.from({ length: BINS }, (_, bin) => String(bin))
  const structure = createNetwork('classifier', [
    { name: 'condition', states: classes.map(([label]) => label), parents: [], table: uniform(classes.length, 1) },
    ...scales.map((_, feature) => ({
      name: `sensor${feature}`,
      states: bins,
      parents: ['condition'],
      table: uniform(BINS, classes.length),
    })),
  ])
  const random = new Random('jitter')
  const records = classes.flatMap(([, members], state) =>
    Array.from({ length: RECORDS_PER_CLASS }, (_, draw) =>
      Int32Array.of(
        state,
        ...members[draw % members.length].features.map((value, feature) =>
          binOf(value + scales[feature].sigma * random.normal(), feature),
        ),
      ),
    ),
  )
  const network = withTables(estimateTables(structure, records, PRIOR), [structure.nodes[0].table])
  const pearl = new PearlPropagation(network)
  return (features) => {
    const findings = features.map((value, feature): Finding => [`sensor${feature}`, String(binOf(value, feature))])
    const [posterior] = pearl.infer(likelihoodsOf(network, findings)).marginals
    return classes[posterior.indexOf(Math.max(...posterior))][0]
  }
}
