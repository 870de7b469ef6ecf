import { describe, expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { mean } from '../../algorithms/statistics.ts'
import { classifyStm, trainStm } from '../../algorithms/stm.ts'
import { classifySvm, trainSvm } from '../../algorithms/svm/index.ts'

const random = new Random(5)
const draw = (count: number, size: number) =>
  Array.from({ length: count }, () => Array.from({ length: size }, () => random.normal()))

describe('support tensor machine', () => {
  it('is the linear SVM when there is one mode', () => {
    const rows = draw(120, 4)
    const labels = rows.map((row) => ['a', 'b', 'c'][Number(row[0] + random.normal() > 0) + Number(row[1] > 0.5)])
    const stm = trainStm(rows, labels, { shape: [4], rank: 1, cost: 2, tolerance: 1e-8 })
    const svm = trainSvm(rows, labels, { kernel: { kind: 'linear' }, cost: 2, scaling: 'centre', tolerance: 1e-8 })
    for (const row of draw(30, 4)) {
      const { label, decisions } = classifySvm(svm, row)
      expect(classifyStm(stm, row)).toEqual({ label, decisions: decisions.map((value) => expect.closeTo(value, 5)) })
    }
  })

  it('needs rank 2 for a rule of rank 2', () => {
    const rule = (tensor: number[]) => (tensor[0] + tensor[7] > 0 ? 'up' : 'down')
    const [training, test] = [draw(300, 8), draw(500, 8)]
    const [first, second] = [1, 2].map((rank) => {
      const model = trainStm(training, training.map(rule), { shape: [2, 2, 2], rank, cost: 1 })
      return mean(test.map((tensor) => Number(classifyStm(model, tensor).label === rule(tensor))))
    })
    expect(first).toBeLessThan(0.85)
    expect(second).toBeGreaterThan(0.95)
  })

  it('keeps its weights at rank 1', () => {
    const tensors = draw(100, 4)
    const labels = tensors.map((tensor) => String(tensor[0] + tensor[1] / 2 + tensor[3] > 0))
    const [a, b, c, d] = trainStm(tensors, labels, { shape: [2, 2], rank: 1, cost: 1 }).pairs[0].machine.weights
    expect(Math.abs(a)).toBeGreaterThan(0.1)
    expect(a * d - b * c).toBeCloseTo(0, 9)
  })

  it('starts again when the all-ones start sees nothing', () => {
    const tensors = [1, 2, -1, -2].map((level) => [level, -level, -level, level])
    const model = trainStm(tensors, ['p', 'p', 'n', 'n'], { shape: [2, 2], rank: 1, cost: 10 })
    expect(tensors.map((tensor) => classifyStm(model, tensor).label)).toEqual(['p', 'p', 'n', 'n'])
  })

  it('refuses a wrong shape and identical classes', () => {
    expect(() => trainStm(draw(2, 3), ['a', 'b'], { shape: [2, 2], rank: 1, cost: 1 })).toThrow(/shape 2×2/)
    expect(() => trainStm([[1], [1]], ['a', 'b'], { shape: [1], rank: 1, cost: 1 })).toThrow(/tells two/)
  })
})
