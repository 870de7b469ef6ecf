import { expect, it } from 'vitest'
import { classifyNaiveBayes, trainNaiveBayes } from '../../algorithms/naive-bayes.ts'

it('puts the boundary where the weighted densities cross', () => {
  // N(0, 1) with prior 2/3 meets N(4, 1) with prior 1/3 at 2 + ln(2)/4 = 2.173. The second column is constant.
  const rows = [-1, 1, -1, 1, 3, 5].map((value) => [value, 7])
  const model = trainNaiveBayes(rows, ['low', 'low', 'low', 'low', 'high', 'high'])
  expect([2.17, 2.18].map((value) => classifyNaiveBayes(model, [value, 7]))).toEqual(['low', 'high'])
})

it('gives both tails to the wider class', () => {
  const model = trainNaiveBayes([[-1], [1], [-5], [5]], ['narrow', 'narrow', 'wide', 'wide'])
  expect([-4, 0, 4].map((value) => classifyNaiveBayes(model, [value]))).toEqual(['wide', 'narrow', 'wide'])
})
