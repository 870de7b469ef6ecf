import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { clamp } from '../../../algorithms/statistics.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { levelOf } from '../../../topologies/brake/valve-model.ts'
import { recut } from '../../support/recut.ts'
import { between, cut, cyclesOf, PLAIN, tamper, valveFrames } from './valves.ts'

const plain = valveFrames(6, { settings: { mix: PLAIN } })
const kindsOf = async (frames: Frame[]) =>
  (await cut(frames)).map((outcome) => (outcome.kind === 'cycle' ? 'cycle' : outcome.reason))

it('finds the same holds in any recut of the samples, at any rate', async () => {
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 100, max: 1000 }), fc.integer({ min: 5, max: 700 }), async (rateHz, most) => {
      const frames = valveFrames(2, { settings: { rateHz, mix: PLAIN } })
      const whole = await cyclesOf(frames)
      const pieces = await cyclesOf(recut(frames, new Random(most), most))
      expect(whole).toHaveLength(2)
      expect(pieces.map(({ profileKpa }) => profileKpa)).toEqual(
        whole.map(({ profileKpa }) => profileKpa.map((kpa) => expect.closeTo(kpa, 2))),
      )
    }),
    { seed: 1, numRuns: 12 },
  )
})

it('measures the same level at 100 Hz and 1 kHz', async () => {
  const fast = await cyclesOf(valveFrames(6, { settings: { mix: PLAIN, rateHz: 1000 } }))
  const slow = await cyclesOf(plain)
  for (const [index, cycle] of fast.entries()) expect(Math.abs(levelOf(cycle) - levelOf(slow[index]))).toBeLessThan(0.3)
})

it.each([
  ['stepped', 'levelChange'],
  ['wheel-slide', 'wheelSlide'],
  ['emergency', 'emergency'],
])('skips every %s application, once', async (kind, reason) => {
  const kinds = await kindsOf(valveFrames(40, { settings: { mix: { ...PLAIN, [kind]: 1 } } }))
  expect(kinds).toEqual(Array(40).fill(reason))
})

it('skips a cycle once, wherever a gap cuts its filling or its hold', async () => {
  const [first] = await cyclesOf(plain)
  const inside = plain.filter(
    ({ start }) => start > first.fromMicros && start < first.fromMicros + first.holdSeconds * 1e6,
  )
  for (const lost of inside) {
    expect(await kindsOf(between(plain, 0, 2).filter((frame) => frame !== lost))).toEqual(['gap', 'cycle'])
  }
})

it('bridges scattered missing samples', async () => {
  let count = 0
  const frames = tamper(plain, 'bc', 0, (kpa) => (++count % 97 === 0 ? Number.NaN : kpa))
  expect(await kindsOf(frames)).toEqual(Array(6).fill('cycle'))
})

it('keeps a cycle whose recording stops during the release, without its release time', async () => {
  const cycles = await cyclesOf(valveFrames(6, { settings: { mix: PLAIN, leadSeconds: 0, tailSeconds: 0.5 } }))
  expect(cycles.map(({ features }) => features.releaseSeconds)).toEqual(Array(5).fill(null))
})

it.each([
  [100, 30],
  [100, 150],
  [1000, 150],
  [1000, 600],
])('cuts one cycle at %d Hz from pressures that ramp at %d kPa/s', async (rateHz, kpaPerSecond) => {
  const random = new Random(1)
  const rampSeconds = 250 / kpaPerSecond
  const seconds = Math.ceil(2 * rampSeconds) + 16
  const demand = Float32Array.from({ length: seconds * rateHz }, (_, index) => {
    const elapsed = index / rateHz - 2
    return clamp(kpaPerSecond * Math.min(elapsed, 2 * rampSeconds + 10 - elapsed), 0, 250)
  })
  const below = (kpa: number) => demand.map((level) => Math.max(0, level - kpa) + 0.3 * random.normal())
  const channels = Object.entries({ demand, cv1: below(0), bc: below(17) }).map(([name, samples]) => ({
    name,
    unit: 'kPa',
    samples,
  }))
  const outcomes = await cut([{ ...plain[0], durationMicros: seconds * 1e6, channels }])
  expect(outcomes).toMatchObject([{ kind: 'cycle', demandKpa: 250 }])
  expect(outcomes.filter((outcome) => outcome.kind === 'cycle').map(levelOf)).toEqual([expect.closeTo(-17, 0)])
})

it.each([-3, -1, 1, 3])('skips a hold whose demand changes by only %d kPa', async (stepKpa) => {
  const [{ fromMicros }] = await cyclesOf(plain)
  const stepped = tamper(between(plain, 0, 1), 'demand', fromMicros + 3e6, (kpa) => kpa && kpa + stepKpa)
  expect(await kindsOf(stepped)).toEqual(['levelChange'])
})

it('takes a demand that ramps, is noisy, or is logged at 10 Hz', async () => {
  const random = new Random(1)
  let last = 0
  const ramped = tamper(plain, 'demand', 0, (kpa) => (last = Math.min(kpa, last + 5)))
  const noisy = tamper(plain, 'demand', 0, (kpa) => kpa + 0.4 * random.normal())
  const slow = plain.map((frame) => ({
    ...frame,
    channels: frame.channels.map((channel) =>
      channel.name === 'demand'
        ? { ...channel, samples: channel.samples.filter((_, index) => index % 10 === 0) }
        : channel,
    ),
  }))
  const expected = (await cyclesOf(plain)).map((cycle) => expect.closeTo(levelOf(cycle), 0))
  for (const frames of [ramped, noisy, slow]) expect((await cyclesOf(frames)).map(levelOf)).toEqual(expected)
})
