import { expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { scaledRatio, shiftLogLikelihoodRatio, sprtBoundaries, sprtVerdict } from '../../algorithms/sprt.ts'
import { describeWithReference, readOracle } from '../support/reference.ts'

describeWithReference('the SPRT against integral equations', 'oracles/sprt.json', () => {
  it('places the boundaries', () => {
    for (const { alpha, beta, upper, lower } of readOracle('sprt').boundaries) {
      expect(sprtBoundaries(alpha, beta)).toEqual({ upper: expect.closeTo(upper, 9), lower: expect.closeTo(lower, 9) })
    }
  })

  it('follows the traces, restarting after each decision', () => {
    for (const trace of readOracle('sprt').traces) {
      const boundaries = sprtBoundaries(trace.alpha, trace.beta)
      const decisions = []
      let ratio = 0
      for (const [index, observation] of trace.observations.entries()) {
        ratio += shiftLogLikelihoodRatio(observation - trace.healthyMean, trace.shift, trace.sigma ** 2)
        expect(ratio).toBeCloseTo(trace.sprt[index], 9)
        const verdict = sprtVerdict(ratio, boundaries)
        if (verdict === 'undecided') continue
        decisions.push([index, verdict === 'shifted' ? 'leak' : verdict])
        ratio = 0
      }
      expect(decisions).toEqual(trace.decisions)
    }
  })

  it('errs as often as calculated, and less often than α and β allow', () => {
    const trials = 200_000
    const random = new Random('operating')
    for (const { alpha, beta, shift, sigma, trueMean, leakProbability, meanSamples } of readOracle('sprt').operating) {
      const boundaries = sprtBoundaries(alpha, beta)
      let shifted = 0
      let samples = 0
      for (let trial = 0; trial < trials; trial++) {
        let ratio = 0
        for (; sprtVerdict(ratio, boundaries) === 'undecided'; samples++) {
          ratio += shiftLogLikelihoodRatio(trueMean + sigma * random.normal(), shift, sigma ** 2)
        }
        if (ratio > 0) shifted++
      }
      const standardError = Math.sqrt((leakProbability * (1 - leakProbability)) / trials)
      expect(Math.abs(shifted / trials - leakProbability)).toBeLessThan(4 * standardError)
      expect(samples / trials / meanSamples).toBeCloseTo(1, 1.7)
      if (trueMean === 0) expect(shifted / trials).toBeLessThan(alpha)
      if (trueMean === shift) expect(1 - shifted / trials).toBeLessThan(beta)
    }
  })
})

it('scales each boundary to one, and stops there', () => {
  const boundaries = { upper: 8, lower: -4 }
  expect([-9, -4, -2, 0, 2, 8, 9].map((ratio) => scaledRatio(ratio, boundaries))).toEqual([-1, -1, -0.5, 0, 0.25, 1, 1])
})

it.each([
  [0, 0.1],
  [0.6, 0.5],
  [Number.NaN, 0.1],
])('refuses α = %d with β = %d', (alpha, beta) => {
  expect(() => sprtBoundaries(alpha, beta)).toThrow('must be positive')
})
