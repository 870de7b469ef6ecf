// The paper's experiment: ten groups of 600 training and 400 test records, complete and with a fifth of the cells hidden.
import { type Finding, likelihoodsOf } from '../../algorithms/bayes/evidence.ts'
import { JunctionTree } from '../../algorithms/bayes/junction-tree.ts'
import {
  type CaseRecord,
  estimateFromVisibleFamilies,
  HIDDEN,
  learnByEm,
  sampleCase,
} from '../../algorithms/bayes/learning.ts'
import { type BayesNetwork, childrenOf, withTables } from '../../algorithms/bayes/network.ts'
import { PearlPropagation } from '../../algorithms/bayes/pearl.ts'
import type { Random } from '../../algorithms/random.ts'
import { mean, sum } from '../../algorithms/statistics.ts'
import { evenPriorOf, withPriorsOf } from '../../topologies/traction/learn.ts'
import { referenceLeg } from './reference-leg.ts'

export const RECORDS = { training: 600, test: 400 }
const HIDDEN_SHARE = 0.2
/** Thirty times the natural share of IGBT faults, since their rows decide the posteriors that matter. */
const OVERSAMPLED = { igbt: [0.4, 0.6], diode: [0.9, 0.1] }
const CALIBRATION_BINS = 10

export const DATA_KINDS = ['complete', 'incomplete'] as const
export type DataKind = (typeof DATA_KINDS)[number]

export interface LeafScore {
  readonly leaf: string
  readonly accuracy: number
  /** The accuracy of always predicting the commoner state. */
  readonly majorityAccuracy: number
  readonly brier: number
  /** The mean gap between predicted and observed frequency, over ten bins of the prediction. */
  readonly calibrationError: number
}

export interface Group {
  readonly training: readonly CaseRecord[]
  readonly test: readonly CaseRecord[]
}

/** The roots keep the given network's priors, whatever their share of the records. */
export function learnGroup(
  network: BayesNetwork,
  training: readonly CaseRecord[],
  kind: DataKind,
  random: Random,
): BayesNetwork {
  const prior = evenPriorOf(network)
  const records =
    kind === 'complete'
      ? training
      : training.map((record) => record.map((state) => (random.next() < HIDDEN_SHARE ? HIDDEN : state)))
  let learned = estimateFromVisibleFamilies(network, records, prior)
  if (kind === 'incomplete') learned = learnByEm(learned, records, { prior, tolerance: 0.01, maxIterations: 8 }).network
  return withPriorsOf(network, learned)
}

function leavesOf({ nodes }: BayesNetwork): number[] {
  const children = childrenOf(nodes)
  return [...nodes.keys()].filter((node) => children[node].length === 0)
}

function rootsOf({ nodes }: BayesNetwork): number[] {
  return [...nodes.keys()].filter((node) => nodes[node].parents.length === 0)
}

/** Predicts each test record's leaves from the states of its components, pooling all groups. */
export function scoreLeaves(learned: readonly BayesNetwork[], groups: readonly Group[]): LeafScore[] {
  const roots = rootsOf(learned[0])
  const outcomes = groups.flatMap(({ test }, group) => {
    const network = learned[group]
    const tree = new JunctionTree(network)
    return [...Map.groupBy(test, (record) => roots.map((root) => record[root]).join()).values()].flatMap((alike) => {
      const findings = roots.map((root): Finding => [
        network.nodes[root].name,
        network.nodes[root].states[alike[0][root]],
      ])
      const { marginals } = tree.infer(likelihoodsOf(network, findings))
      return alike.map((record) => ({ record, marginals }))
    })
  })
  return leavesOf(learned[0]).map((leaf) => {
    const pairs = outcomes.map(({ record, marginals }) => ({
      predicted: 1 - marginals[leaf][0],
      actual: record[leaf] === 0 ? 0 : 1,
    }))
    const share = mean(pairs.map(({ actual }) => actual))
    const bins = [...Map.groupBy(pairs, ({ predicted }) => Math.floor(predicted * CALIBRATION_BINS)).values()]
    return {
      leaf: learned[0].nodes[leaf].name,
      accuracy: mean(pairs.map(({ predicted, actual }) => Number(Math.round(predicted) === actual))),
      majorityAccuracy: Math.max(share, 1 - share),
      brier: mean(pairs.map(({ predicted, actual }) => (predicted - actual) ** 2)),
      calibrationError:
        sum(bins.map((bin) => Math.abs(sum(bin.map(({ predicted, actual }) => predicted - actual))))) / pairs.length,
    }
  })
}

export interface ReferenceResult {
  readonly sampling: 'natural' | 'oversampled'
  readonly kind: DataKind
  /** The mean over groups of |learned - true| P(leaf | one IGBT has failed), for the worst leaf. */
  readonly posteriorError: number
  readonly leaves: readonly LeafScore[]
}

/** On one leg whose true tables are known. Test records and priors always have the natural prevalence of 1 to 2%. */
export function runOnReferenceLeg(groupCount: number, random: Random): ReferenceResult[] {
  const truth = referenceLeg()
  const oversampled = withTables(
    truth,
    truth.nodes.map(({ name, parents }) =>
      parents.length === 0 ? OVERSAMPLED[name.endsWith('diode') ? 'diode' : 'igbt'] : undefined,
    ),
  )
  const posteriorsOf = (network: BayesNetwork): number[][] => {
    const pearl = new PearlPropagation(network)
    const given = ['upper', 'lower'].map((name) => pearl.infer(likelihoodsOf(network, [[name, 'failed']])).marginals)
    return leavesOf(network).map((leaf) => given.map((marginals) => marginals[leaf][1]))
  }
  const expected = posteriorsOf(truth)
  return (['natural', 'oversampled'] as const).flatMap((sampling) => {
    const draw = (network: BayesNetwork, length: number): CaseRecord[] =>
      Array.from({ length }, () => sampleCase(network, random))
    const groups = Array.from({ length: groupCount }, () => ({
      training: draw(sampling === 'natural' ? truth : oversampled, RECORDS.training),
      test: draw(truth, RECORDS.test),
    }))
    return DATA_KINDS.map((kind) => {
      const learned = groups.map(({ training }) => learnGroup(truth, training, kind, random))
      const posteriors = learned.map(posteriorsOf)
      const errors = expected.map((right, leaf) =>
        mean(posteriors.flatMap((found) => found[leaf].map((value, given) => Math.abs(value - right[given])))),
      )
      return { sampling, kind, posteriorError: Math.max(...errors), leaves: scoreLeaves(learned, groups) }
    })
  })
}
