import { expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { mean } from '../../algorithms/statistics.ts'
import { extendTrace, onsetOf, timeToLimit } from '../../algorithms/trend.ts'

const noise = { leastDeviation: 0.03, leastCorrelationTime: 5 }

/** First-order noise around a line that starts to rise at time 100. */
function traceOf(slope: number, end: number, random: Random, deviation = noise.leastDeviation) {
  const trace = { times: [], values: [] }
  const kept = Math.exp(-1 / noise.leastCorrelationTime)
  for (let time = 0, wander = 0; time <= end; time++) {
    wander = kept * wander + deviation * Math.sqrt(1 - kept ** 2) * random.normal()
    extendTrace(trace, time, slope * Math.max(0, time - 100) + wander, 64)
  }
  return trace
}

it('finds the onset and the crossing of a clean ramp', () => {
  const trace = traceOf(0.005, 180, new Random(1), 0)
  expect(trace.times).toHaveLength(64)
  expect(Math.abs(trace.times[onsetOf(trace)] - 100)).toBeLessThan(3)
  expect(timeToLimit(trace, 0.7, noise)!.expected).toBeCloseTo(240, 0)
})

it('covers the time at which the noisy indicator stands at the limit about four times in five', () => {
  const random = new Random(2)
  const covered = Array.from({ length: 600 }, () => {
    const { earliest, latest } = timeToLimit(traceOf(0.005, 180, random), 0.7, noise)!
    const truth = 240 + (noise.leastDeviation * random.normal()) / 0.005
    return Number(earliest <= truth && truth <= latest)
  })
  expect(Math.abs(mean(covered) - 0.8)).toBeLessThan(0.06)
})

it('withholds on noise, on a fall and past the limit', () => {
  const random = new Random(3)
  const onNoise = Array.from({ length: 300 }, () =>
    Number(timeToLimit(traceOf(0, 180, random), 0.7, noise) !== undefined),
  )
  expect(mean(onNoise)).toBeLessThan(0.02)
  expect(timeToLimit(traceOf(-0.005, 180, random), 0.7, noise)).toBeUndefined()
  expect(timeToLimit(traceOf(0.005, 300, random), 0.7, noise)).toBeUndefined()
  expect(timeToLimit({ times: [1], values: [0.5] }, 0.7, noise)).toBeUndefined()
})
