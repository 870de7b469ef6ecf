import { ModelError } from '../errors.ts'
import { type BayesNetwork, nodeIndex, stateIndex } from './network.ts'

/** For each node, a weight per state that multiplies the joint distribution. Undefined where nothing is known. */
export type Likelihoods = readonly (ArrayLike<number> | undefined)[]

/** A state's name is hard evidence; a weight per state is soft (virtual) evidence. */
export type Finding = readonly [node: string, value: string | ArrayLike<number>]

export interface Posterior {
  /** By node, then by state. */
  readonly marginals: readonly Float64Array[]
  /** Natural logarithm of the probability of the evidence, soft weights included. */
  readonly logProbability: number
}

export interface InferenceEngine {
  /** Throws `impossible-evidence` when the evidence has probability 0. */
  infer(likelihoods: Likelihoods): Posterior
}

/** Several findings on one node multiply, so two different hard ones are impossible evidence. */
export function likelihoodsOf(network: BayesNetwork, findings: Iterable<Finding>): Likelihoods {
  const likelihoods: (Float64Array | undefined)[] = []
  for (const [name, value] of findings) {
    const index = nodeIndex(network, name)
    const node = network.nodes[index]
    const weights =
      typeof value === 'string' ? certainly(node.states.length, stateIndex(node, value)) : Float64Array.from(value)
    if (weights.length !== node.states.length || !weights.every((weight) => weight >= 0 && weight < Infinity)) {
      throw new ModelError(
        'bad-evidence',
        `Soft evidence on ${name} needs a finite weight of 0 or more for each of ${node.states.join(', ')}.`,
      )
    }
    likelihoods[index] = likelihoods[index]?.map((earlier, state) => earlier * weights[state]) ?? weights
  }
  return likelihoods
}

export function certainly(stateCount: number, state: number): Float64Array {
  const weights = new Float64Array(stateCount)
  weights[state] = 1
  return weights
}

/** Scales to a sum of 1 in place, and returns the logarithm of the former sum. */
export function normalise(weights: Float64Array): number {
  let total = 0
  for (let index = 0; index < weights.length; index++) total += weights[index]
  if (!(total > 0)) {
    throw new ModelError(
      'impossible-evidence',
      'The evidence is impossible: the network gives it probability 0. Remove a finding, or make it soft.',
    )
  }
  for (let index = 0; index < weights.length; index++) weights[index] /= total
  return Math.log(total)
}
