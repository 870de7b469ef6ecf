import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { sum } from '../../algorithms/statistics.ts'
import { classifySvm, MOST_SVM_ROWS, trainSvm } from '../../algorithms/svm/index.ts'
import { kernelValue } from '../../algorithms/svm/kernel.ts'
import { vote } from '../../algorithms/svm/one-against-one.ts'
import { solveDual } from '../../algorithms/svm/smo.ts'
import { describeWithReference, readOracle } from '../support/reference.ts'
import { readOracleTable } from './oracle-table.ts'

const linear = { kernel: { kind: 'linear' }, cost: 1 } as const

describeWithReference('SVM against scikit-learn', 'oracles/svm.json', () => {
  const { problems, tolerance } = readOracle('svm')
  for (const { name, columns, train, query, cases } of problems) {
    it(name, () => {
      const [rows, queries] = [train, query].map((side) => {
        const table = readOracleTable(side.file, columns)
        return side.rows.map((row: number) => table[row])
      })
      for (const expected of cases) {
        const trained = trainSvm(rows, train.labels, {
          kernel: { kind: expected.kernel, gamma: expected.gamma },
          cost: expected.C,
          scaling: expected.scale.every((scale: number) => scale === 1) ? 'centre' : 'standardise',
          tolerance: 1e-7,
        })
        const votes = queries.map((row: number[]) => classifySvm(JSON.parse(JSON.stringify(trained)), row))
        expect(votes.map((each: any) => each.label)).toEqual(expected.predicted)
        expected.pairs.forEach(({ positive, negative, dualObjective, decision }: any, pair: number) => {
          expect(trained.pairs[pair]).toMatchObject({ positive, negative })
          const objectiveError = Math.abs(trained.pairs[pair].machine.dualObjective / dualObjective - 1)
          expect(objectiveError).toBeLessThan(tolerance.dualObjectiveRelative)
          const errors = decision.map((value: number, row: number) => Math.abs(votes[row].decisions[pair] - value))
          expect(Math.max(...errors)).toBeLessThan(tolerance.decisionAbsolute)
        })
      }
    })
  }
})

describe('SVM', () => {
  it('meets the optimality conditions on noisy problems with repeated rows', async () => {
    const kernels = fc.constantFrom(linear.kernel, { kind: 'rbf', gamma: 0.7 } as const)
    await fc.assert(
      fc.property(fc.nat(), kernels, fc.constantFrom(0.01, 1, 30), (seed, kernel, cost) => {
        const random = new Random(seed)
        const signs = Array.from({ length: 2 + random.integer(200) }, (_, row) => (row % 2 ? 1 : -1))
        const rows = signs.map((sign) => Float64Array.of(Math.round(sign + 2 * random.normal()), random.integer(5)))
        const { coefficients, bias } = solveDual({ rows, signs, kernel, cost, tolerance: 1e-6 })
        expect(sum(coefficients)).toBeCloseTo(0, 8)
        rows.forEach((row, index) => {
          const decision = bias + sum(rows.map((other, at) => coefficients[at] * kernelValue(kernel, row, other)))
          const multiplier = signs[index] * coefficients[index]
          expect(multiplier >= 0 && multiplier <= cost).toBe(true)
          if (multiplier < cost) expect(signs[index] * decision).toBeGreaterThan(1 - 1e-5)
          if (multiplier > 0) expect(signs[index] * decision).toBeLessThan(1 + 1e-5)
        })
      }),
      { seed: 1, numRuns: 25 },
    )
  })

  it('breaks a three-way tie by summed margin', () => {
    const pairs = [
      { positive: 'a', negative: 'b', machine: 0.1 },
      { positive: 'a', negative: 'c', machine: -2 },
      { positive: 'b', negative: 'c', machine: 0.3 },
    ]
    expect(vote(pairs, (decision) => decision).label).toBe('c')
  })

  it('refuses what it cannot learn from or answer', () => {
    expect(() => trainSvm([[1], [2]], ['a', 'a'], linear)).toThrow(/at least two classes/)
    expect(() => trainSvm([[1], [Number.NaN]], ['a', 'b'], linear)).toThrow(/Row 1 has NaN in column 0/)
    expect(() => trainSvm([[1], [2]], ['a', 'b'], { ...linear, cost: 0 })).toThrow(/cost must be above 0/)
    expect(() => trainSvm(Array(MOST_SVM_ROWS + 1).fill([1]), [], linear)).toThrow(/at most/)
    expect(() => classifySvm(trainSvm([[1], [2]], ['a', 'b'], linear), [1, 2])).toThrow(/2 values, not 1/)
  })
})
