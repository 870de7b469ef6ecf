import { expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import {
  expectedAbove,
  fitTail,
  intervalAbove,
  levelExceeded,
  PeakFinder,
  poissonInterval,
} from '../../algorithms/tail.ts'

/** Peaks of a CUSUM on Gaussian samples with a correlation of 0.5. */
function cusumPeaks(seed: number, samples: number) {
  const random = new Random(seed)
  const finder = new PeakFinder()
  let crossings = 0
  for (let index = 0, noise = 0, sum = 0, isAbove = false; index < samples; index++) {
    noise = 0.5 * noise + Math.sqrt(0.75) * random.normal()
    sum = Math.max(0, sum + noise - 1)
    if (sum >= 14 && !isAbove) crossings++
    isAbove = sum >= 14 || (isAbove && sum > 0)
    finder.add(sum)
  }
  return { peaks: finder.peaks(), crossings }
}

it('counts a long swell as one peak', () => {
  const finder = new PeakFinder()
  for (const value of [0, 3, 4, 3, 5, 3, 2, 1, 1.5, 0.8, 3, 2]) finder.add(value)
  expect(finder.peaks()).toEqual([5, 3])
})

it('predicts from short runs how often a correlated CUSUM alarms in a long one', () => {
  const trueCount = cusumPeaks(0, 8_000_000).crossings / 400
  const tails = Array.from({ length: 30 }, (_, seed) => fitTail(cusumPeaks(seed + 1, 20_000).peaks)!)
  const covering = tails
    .map((tail) => intervalAbove([{ tail, level: 14 }]))
    .filter(([low, high]) => low < trueCount && trueCount < high)
  expect(trueCount).toBeLessThan(1)
  expect(covering.length).toBeGreaterThanOrEqual(22)
  expect(expectedAbove(tails[0], levelExceeded(tails[0], 0.001))).toBeCloseTo(0.001, 9)
})

it('says nothing from a handful of peaks', () => expect(fitTail([1, 2, 3])).toBeUndefined())

it('gives the tabulated Poisson limits', () => {
  expect(poissonInterval(0)[1]).toBeCloseTo(3.0, 1)
  expect(poissonInterval(10).map((limit) => Number(limit.toFixed(1)))).toEqual([5.4, 17])
})
