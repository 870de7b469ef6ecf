import { expect, it } from 'vitest'
import { advanceCusum, averageRunLength } from '../../algorithms/cusum.ts'
import { Random } from '../../algorithms/random.ts'
import { shiftLogLikelihoodRatio } from '../../algorithms/sprt.ts'
import { describeWithReference, readOracle } from '../support/reference.ts'

describeWithReference('the CUSUM against integral equations', 'oracles/sprt.json', () => {
  it('follows the traces', () => {
    for (const trace of readOracle('sprt').traces) {
      let sum = 0
      const sums: number[] = trace.observations.map((observation: number) => {
        const ratio = shiftLogLikelihoodRatio(observation - trace.healthyMean, trace.shift, trace.sigma ** 2)
        return (sum = advanceCusum(sum, ratio))
      })
      expect(sums).toEqual(trace.cusum.map((value: number) => expect.closeTo(value, 9)))
      expect(sums.findIndex((value) => value >= trace.threshold)).toBe(trace.firstAlarm)
    }
  })

  it('calculates run lengths, from a few observations to millions', () => {
    const { cusum, tolerance } = readOracle('sprt')
    for (const given of cusum) {
      const error = Math.abs(averageRunLength(given, given.trueMean) / given.averageRunLength - 1)
      expect(error).toBeLessThan(tolerance.runLengthRelative)
    }
  })
})

it('raises false alarms as often as calculated', () => {
  const random = new Random('run-length')
  const observations = 2_000_000
  let alarms = 0
  for (let index = 0, sum = 0; index < observations; index++) {
    sum = advanceCusum(sum, shiftLogLikelihoodRatio(random.normal(), 1, 1))
    if (sum < 4) continue
    alarms++
    sum = 0
  }
  const expected = observations / averageRunLength({ shift: 1, sigma: 1, threshold: 4 }, 0)
  expect(Math.abs(alarms - expected)).toBeLessThan(4 * Math.sqrt(expected))
})

it('refuses a design that would need a huge grid', () => {
  expect(() => averageRunLength({ shift: 1e-6, sigma: 1, threshold: 14 }, 0)).toThrow('at most 100 times')
})
