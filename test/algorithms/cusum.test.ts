import { expect, it } from 'vitest'
import { advanceCusum } from '../../algorithms/cusum.ts'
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

  it('alarms after as many observations as they give', () => {
    const random = new Random('run-length')
    const designs = readOracle('sprt').cusum.filter((given: any) => given.averageRunLength < 2000)
    expect(designs.length).toBeGreaterThan(0)
    for (const { shift, sigma, threshold, trueMean, averageRunLength } of designs) {
      const runs = 400
      let observations = 0
      for (let run = 0; run < runs; run++) {
        for (let sum = 0; sum < threshold; observations++) {
          sum = advanceCusum(sum, shiftLogLikelihoodRatio(trueMean + sigma * random.normal(), shift, sigma ** 2))
        }
      }
      // A run length's standard deviation is at most its mean.
      expect(Math.abs(observations / runs / averageRunLength - 1)).toBeLessThan(4 / Math.sqrt(runs))
    }
  })
})
