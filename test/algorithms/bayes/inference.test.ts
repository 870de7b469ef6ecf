import { readFileSync } from 'node:fs'
import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { parseBif } from '../../../algorithms/bayes/bif.ts'
import { type Finding, type Likelihoods, likelihoodsOf } from '../../../algorithms/bayes/evidence.ts'
import { JunctionTree } from '../../../algorithms/bayes/junction-tree.ts'
import {
  advance,
  type BayesNetwork,
  createNetwork,
  type NodeSpec,
  rowStart,
} from '../../../algorithms/bayes/network.ts'
import { isPolytree, PearlPropagation } from '../../../algorithms/bayes/pearl.ts'
import { Random } from '../../../algorithms/random.ts'
import { sum } from '../../../algorithms/statistics.ts'
import { describeWithReference, readOracle, referencePath } from '../../support/reference.ts'

const enginesOf = (network: BayesNetwork) => [
  new JunctionTree(network),
  ...(isPolytree(network) ? [new PearlPropagation(network)] : []),
]
const weightOf = (random: Random) => (random.next() < 0.15 ? 0 : random.next())

function randomNetwork(random: Random, shape: 'polytree' | 'any'): BayesNetwork {
  const sizes = Array.from({ length: 1 + random.integer(8) }, () => 1 + random.integer(3))
  const parents = sizes.map((): number[] => [])
  for (let node = 1; node < sizes.length; node++) {
    const other = random.integer(node)
    if (shape === 'any') parents[node] = [...Array(node).keys()].filter(() => random.next() < 0.45)
    else if (random.next() < 0.45) parents[node].push(other)
    else if (random.next() < 0.85) parents[other].push(node)
  }
  const specs = sizes.map((size, node): NodeSpec => {
    const rows = Array.from({ length: parents[node].reduce((count, parent) => count * sizes[parent], 1) }, () => {
      const weights = random.shuffle(Array.from({ length: size }, (_, state) => (state === 0 ? 0.1 : weightOf(random))))
      return weights.map((weight) => weight / sum(weights))
    })
    return {
      name: `n${node}`,
      states: ['x', 'y', 'z'].slice(0, size),
      parents: parents[node].map((parent) => `n${parent}`),
      table: rows.flat(),
    }
  })
  return createNetwork('random', random.shuffle(specs))
}

function enumerate(network: BayesNetwork, likelihoods: Likelihoods) {
  const sizes = network.nodes.map(({ states }) => states.length)
  const joints = sizes.map((size) => new Float64Array(size))
  const states = new Int32Array(sizes.length)
  do {
    const joint = network.nodes.reduce(
      (product, node, index) =>
        product *
        node.table[rowStart(network, node, states) + states[index]] *
        (likelihoods[index]?.[states[index]] ?? 1),
      1,
    )
    states.forEach((state, node) => (joints[node][state] += joint))
  } while (advance(states, sizes))
  return { joints, probability: sum(joints[0]) }
}

describe('exact inference', () => {
  it.each(['polytree', 'any'] as const)(
    'equals enumeration on random networks (%s), with hard, soft and no evidence',
    async (shape) => {
      const property = fc.property(fc.integer(), (seed) => {
        const random = new Random(seed)
        const network = randomNetwork(random, shape)
        const engines = enginesOf(network)
        if (shape === 'polytree') expect(engines).toHaveLength(2)
        // Several queries of one engine, so that nothing may be left over from the last.
        for (let query = 0; query < 3; query++) {
          const findings = network.nodes
            .filter(() => random.next() < 0.4)
            .map(({ name, states }): Finding => [
              name,
              random.next() < 0.5 ? random.pick(states) : states.map(() => 3 * weightOf(random)),
            ])
          const likelihoods = likelihoodsOf(network, findings)
          const { joints, probability } = enumerate(network, likelihoods)
          for (const engine of engines) {
            if (probability === 0) {
              expect(() => engine.infer(likelihoods)).toThrow(/impossible/)
              continue
            }
            const { marginals, logProbability } = engine.infer(likelihoods)
            const errors = joints.flatMap((joint, node) =>
              [...joint].map((value, state) => Math.abs(value / probability - marginals[node][state])),
            )
            expect(Math.max(...errors, Math.abs(logProbability - Math.log(probability)))).toBeLessThan(1e-11)
          }
        }
      })
      await fc.assert(property, { seed: 1, numRuns: 200 })
    },
  )

  const binary = (name: string, parents: string[]): NodeSpec => ({
    name,
    states: ['no', 'yes'],
    parents,
    table: Array.from({ length: 2 ** parents.length }, (_, row) => (row === 0 ? [0.9, 0.1] : [0.8, 0.2])).flat(),
  })

  it('does not underflow under two thousand findings', () => {
    const children = Array.from({ length: 2000 }, (_, index) => binary(`c${index}`, ['root']))
    const network = createNetwork('star', [binary('root', []), ...children])
    for (const engine of enginesOf(network)) {
      const { logProbability } = engine.infer([undefined, ...children.map(() => [0, 1])])
      expect(logProbability).toBeCloseTo(Math.log(0.1) + 2000 * Math.log(0.2), 6)
    }
  })

  it('refuses a grid whose cliques would not fit, and Pearl refuses any loop', () => {
    const side = 30
    const grid = Array.from({ length: side * side }, (_, at) =>
      binary(`${at}`, [...(at % side ? [`${at - 1}`] : []), ...(at >= side ? [`${at - side}`] : [])]),
    )
    expect(() => new JunctionTree(createNetwork('grid', grid))).toThrow(/too large to compile/)
    expect(() => new PearlPropagation(createNetwork('grid', grid))).toThrow(/has loops/)
  })

  it('names what is wrong with a network or its evidence', () => {
    expect(() => createNetwork('n', [binary('a', ['b']), binary('b', ['a'])])).toThrow(/cycle among a, b/)
    expect(() => createNetwork('n', [{ ...binary('a', []), table: [0.5, 0.6] }])).toThrow(/Row 1 of the table of a/)
    expect(() => createNetwork('n', [{ ...binary('a', []), table: [1.5, -0.5] }])).toThrow(/Row 1 of the table of a/)
    const network = createNetwork('n', [binary('a', [])])
    expect(() => likelihoodsOf(network, [['a', 'maybe']])).toThrow('a has no state "maybe". It has no, yes.')
    expect(() => likelihoodsOf(network, [['a', [1, Number.NaN]]])).toThrow(/finite weight/)
  })
})

describeWithReference('inference against pyAgrum and pgmpy', 'oracles/bayes.json', () => {
  it('matches on seven published networks', () => {
    const { inference } = readOracle('bayes')
    expect(inference).toHaveLength(7)
    for (const { file, tolerance, cases } of inference) {
      const network = parseBif(readFileSync(referencePath('oracles', file), 'utf8'))
      for (const engine of enginesOf(network)) {
        for (const { evidence, likelihoods, probability, posteriors } of cases) {
          const infer = () =>
            engine.infer(
              likelihoodsOf(network, [...Object.entries<string>(evidence), ...Object.entries<number[]>(likelihoods)]),
            )
          if (posteriors === null) {
            expect(infer).toThrow(/impossible/)
            continue
          }
          const { marginals, logProbability } = infer()
          expect(Math.abs(Math.exp(logProbability) / probability - 1)).toBeLessThan(tolerance)
          for (const [name, expected] of Object.entries<number[]>(posteriors)) {
            const found = marginals[network.nodes.findIndex((node) => node.name === name)]
            expect(Math.max(...expected.map((value, state) => Math.abs(value - found[state])))).toBeLessThan(tolerance)
          }
        }
      }
    }
  })
})
