import { expect, it } from 'vitest'
import { fitGaussian, fitMixture, likeliest, squaredDistance } from '../../algorithms/gaussian-mixture.ts'
import { Random } from '../../algorithms/random.ts'

it('measures distance through the inverse covariance', () => {
  // The covariance is [[2.5, 1.5], [1.5, 2.5]], with variance 4 along the diagonal and 1 across it.
  const gaussian = fitGaussian(
    [
      [2, 2],
      [-2, -2],
      [1, -1],
      [-1, 1],
    ],
    0,
  )
  expect(gaussian.logDeterminant).toBeCloseTo(Math.log(4), 10)
  expect(squaredDistance(gaussian, [3, 3])).toBeCloseTo(18 / 4, 10)
  expect(squaredDistance(gaussian, [3, -3])).toBeCloseTo(18, 10)
})

it('finds the space between two clusters far from both', () => {
  const random = new Random(1)
  const rows = Array.from({ length: 400 }, (_, index) => [random.normal() + 20 * (index % 2), random.normal()])
  const gaussians = fitMixture(rows, 4, 0.01, random)
  expect(likeliest(gaussians, [20, 0]).distance).toBeLessThan(6)
  expect(likeliest(gaussians, [10, 0]).distance).toBeGreaterThan(40)
})
