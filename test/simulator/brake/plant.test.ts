import { describe, expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { mean } from '../../../algorithms/statistics.ts'
import { samplesOf } from '../../../schemas/frame.ts'
import { MINUTE_MICROS } from '../../../schemas/time.ts'
import { BENCH_TEST, runBenchTest } from '../../../simulator/brake/bench.ts'
import { BENCH_LEAK_MM2 } from '../../../simulator/brake/valve.ts'
import { FEATURE_NAMES } from '../../../topologies/brake/features.ts'
import { simulateService, START_MICROS } from '../../../lab/brake/service.ts'
import { carFrames, cyclesOf } from '../../topologies/brake/valves.ts'

describe("the bench valve, against the means of the paper's Table 4", () => {
  const tolerances = [0.06, 0.06, 0.03, 0.8, 0.8, 0.1, 0.015, 0.015]
  it.each([
    ['normal', {}, [254.65, 237.35, -17.3, 239.6, 236.2, 0.57, 0.769, 2.284]],
    ['internal', { internalLeakMm2: BENCH_LEAK_MM2.internal }, [257, 250.05, -6.95, 252, 244.4, 1.02, 0.767, 2.539]],
    ['external', { externalLeakMm2: BENCH_LEAK_MM2.external }, [254.52, 236.4, -18.12, 239, 235.3, 0.57, 0.776, 2.262]],
  ])('%s', async (name, leak, published) => {
    const random = new Random(name)
    const frames = Array.from({ length: 30 }, (_, index) =>
      runBenchTest({ ...BENCH_TEST, ...leak }, START_MICROS + index * MINUTE_MICROS, random),
    )
    const cycles = await cyclesOf(frames)
    expect(cycles).toHaveLength(30)
    for (const [index, feature] of FEATURE_NAMES.entries()) {
      const error = mean(cycles.map(({ features }) => features![feature]!)) - published[index]
      expect(Math.abs(error), feature).toBeLessThan(tolerances[index])
    }
  })
})

it('holds a released cylinder at 3 kPa with the internal leak of Table 4', () => {
  const frame = runBenchTest({ ...BENCH_TEST, internalLeakMm2: BENCH_LEAK_MM2.internal }, START_MICROS, new Random(1))
  expect(mean(samplesOf(frame, 'bc')!.subarray(0, 1000))).toBeCloseTo(3, 0)
})

it('repeats itself for a seed, in order of time', () => {
  const frames = carFrames(2)
  expect(carFrames(2)).toEqual(frames)
  expect(carFrames(2, { seed: 2 })).not.toEqual(frames)
  expect(frames.map(({ start }) => start)).toEqual(frames.map(({ start }) => start).sort((a, b) => a - b))
})

it('labels the time before a fault as healthy', () => {
  const faults = [{ part: 'car1/valve2', condition: 'external-leak', after: 3 }]
  const { labels } = simulateService({ train: 'sim-1', cars: 1, applications: 5, faults }, new Random(1))
  const minutes = (micros: number) => (micros - START_MICROS) / MINUTE_MICROS
  expect(
    labels.map((label) => [label.part, label.condition, minutes(label.fromMicros), minutes(label.toMicros)]),
  ).toEqual([
    ['car1/valve1', null, 0, 10],
    ['car1/valve2', null, 0, 6],
    ['car1/valve2', 'external-leak', 6, 10],
  ])
})
