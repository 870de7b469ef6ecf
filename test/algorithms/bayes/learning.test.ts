import { describe, expect, it } from 'vitest'
import { emSteps, estimateTables, HIDDEN, learnByEm, sampleCase } from '../../../algorithms/bayes/learning.ts'
import { type BayesNetwork, createNetwork } from '../../../algorithms/bayes/network.ts'
import { Random } from '../../../algorithms/random.ts'
import { referenceLeg } from '../../../lab/traction/reference-leg.ts'
import { describeWithReference, readOracle } from '../../support/reference.ts'

type Tables = Record<string, number[][]>

const networkOf = ({ columns, states, parents }: any, tables: Tables) =>
  createNetwork(
    'oracle',
    columns.map((name: string) => ({ name, states: states[name], parents: parents[name], table: tables[name].flat() })),
  )
const recordsOf = ({ records }: any) =>
  records.map((record: (number | null)[]) => Int32Array.from(record, (state) => state ?? HIDDEN))
const errorOf = (network: BayesNetwork, tables: Tables) =>
  Math.max(
    ...network.nodes.flatMap(({ name, table }) =>
      tables[name].flat().map((value, cell) => Math.abs(value - table[cell])),
    ),
  )

describeWithReference('learning against pgmpy and pyAgrum', 'oracles/bayes.json', () => {
  it('gives the Dirichlet estimates', () => {
    for (const problem of readOracle('bayes').dirichlet) {
      const uniform = Object.fromEntries(
        Object.entries<number[][]>(problem.tables).map(([name, rows]) => [
          name,
          rows.map((row) => row.map(() => 1 / row.length)),
        ]),
      )
      expect(
        errorOf(estimateTables(networkOf(problem, uniform), recordsOf(problem), problem.prior), problem.tables),
      ).toBeLessThan(1e-8)
    }
  })

  it('takes the same EM steps, and converges to the same tables', () => {
    for (const problem of readOracle('bayes').em) {
      const start = networkOf(problem, problem.steps[0].tables)
      const steps = emSteps(start, recordsOf(problem), problem.prior)
      for (const expected of problem.steps.slice(0, 3)) {
        const { network, logLikelihood, objective } = steps.next().value
        expect(errorOf(network, expected.tables)).toBeLessThan(1e-8)
        expect([logLikelihood, objective]).toEqual([
          expect.closeTo(expected.logLikelihood, 7),
          expect.closeTo(expected.objective, 7),
        ])
      }
      const { network, stopped } = learnByEm(start, recordsOf(problem), {
        prior: problem.prior,
        tolerance: 1e-9,
        maxIterations: 5000,
      })
      expect(stopped).toBe('converged')
      expect(errorOf(network, problem.steps.at(-1).tables)).toBeLessThan(1e-5)
    }
  })
})

describe('EM', () => {
  const network = referenceLeg()

  it('never lowers its objective, however much is hidden', () => {
    const random = new Random(1)
    const records = Array.from({ length: 300 }, (_, index) =>
      sampleCase(network, random).map((state) => (random.next() < index / 300 ? HIDDEN : state)),
    )
    const objectives = [...emSteps(network, records, 0.5).take(12)].map(({ objective }) => objective)
    expect(objectives).toEqual(objectives.toSorted((one, other) => one - other))
    expect(objectives[11]).toBeGreaterThan(objectives[0])
  })

  it('refuses records that it cannot use', () => {
    expect(() => estimateTables(network, [new Int32Array(11).fill(HIDDEN)], 1)).toThrow(/Record 1 has a hidden value/)
    expect(() => estimateTables(network, [new Int32Array(11).fill(2)], 1)).toThrow(/Record 1 needs/)
    expect(() => estimateTables(network, [], -1)).toThrow(/pseudo-count/)
  })
})
