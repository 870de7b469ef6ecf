import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { predictRegression, startRegression, updateRegression, updateScalar } from '../../algorithms/kalman.ts'
import { describeWithReference, readOracle } from '../support/reference.ts'

function expectNear(actual: ArrayLike<number>, expected: number[]) {
  expect(actual).toHaveLength(expected.length)
  expect(Math.max(...expected.map((value, index) => Math.abs(actual[index] - value)))).toBeLessThan(1e-8)
}

describeWithReference('Kalman filters against filterpy', 'oracles/kalman.json', () => {
  it('gives the scalar innovations and states', () => {
    for (const given of readOracle('kalman').scalar) {
      const filter = { estimate: given.initialState, variance: given.initialVariance }
      const noise = { processVariance: given.q, measurementVariance: given.r }
      const states: number[] = []
      const innovations = given.observations.map((observation: number) => {
        const innovation = updateScalar(filter, observation, noise)
        states.push(filter.estimate)
        return innovation
      })
      expectNear(innovations, given.innovation)
      expectNear([...states, filter.variance], [...given.state, given.finalVariance])
    }
  })

  it('learns a regression, then predicts with it frozen', () => {
    for (const given of readOracle('kalman').regression) {
      const filter = startRegression(given.initialState, given.initialVariances)
      const noise = { processVariance: given.q, measurementVariance: given.r }
      for (const [row, regressors] of given.regressors.entries()) {
        const { value, variance } = updateRegression(filter, regressors, given.observations[row], noise)
        expectNear([value, variance], [given.innovation[row], given.innovationVariance[row]])
      }
      const { frozen } = given
      for (const [row, regressors] of frozen.regressors.entries()) {
        const { mean, variance } = predictRegression(filter, regressors)
        expectNear(
          [frozen.observations[row] - mean, variance + given.r],
          [frozen.innovation[row], frozen.innovationVariance[row]],
        )
      }
      expectNear(filter.coefficients, given.finalState)
      expectNear(filter.covariance, given.finalCovariance.flat())
    }
  })
})

it('learns the same regression from any order of observations, when the state does not wander', async () => {
  const value = fc.double({ min: -3, max: 3, noNaN: true })
  const learn = (rows: [number, number][]) => {
    const filter = startRegression([0, 0], [4, 4])
    for (const [x, y] of rows) updateRegression(filter, [1, x], y, { processVariance: 0, measurementVariance: 0.1 })
    return [...filter.coefficients, ...filter.covariance]
  }
  await fc.assert(
    fc.property(fc.array(fc.tuple(value, value)), (rows) => expectNear(learn(rows), learn(rows.toReversed()))),
    { seed: 1 },
  )
})
