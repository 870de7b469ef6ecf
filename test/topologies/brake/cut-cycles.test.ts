import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { clamp, mean } from '../../../algorithms/statistics.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { TRAIN_LOG } from '../../../simulator/brake/index.ts'
import { ABSENT, type Cycle } from '../../../topologies/brake/cycle.ts'
import { recut } from '../../support/recut.ts'
import { between, cut, cyclesOf, PLAIN, tamper, valveFrames } from './valves.ts'

const plain = valveFrames(6, { settings: { mix: PLAIN } })
const kindsOf = async (frames: Frame[]) =>
  (await cut(frames)).map((outcome) => (outcome.kind === 'cycle' ? 'cycle' : outcome.reason))
/** From 3 to 5.5 s after the command. */
const heldKpaOf = ({ bc }: Cycle) => mean(bc.subarray(6, 11))

it('finds the same ticks in any recut of the samples, at any rate', async () => {
  const rates = fc.oneof(fc.integer({ min: 1, max: 10 }), fc.integer({ min: 11, max: 1000 }))
  await fc.assert(
    fc.asyncProperty(rates, fc.integer({ min: 5, max: 700 }), async (rateHz, most) => {
      const frames = valveFrames(2, { settings: { rateHz, mix: PLAIN } })
      const whole = await cyclesOf(frames)
      const pieces = await cyclesOf(recut(frames, new Random(most), most))
      expect(whole).toHaveLength(2)
      expect(pieces.map(({ bc }) => [...bc])).toEqual(
        whole.map(({ bc }) => [...bc].map((kpa) => expect.closeTo(kpa, 2))),
      )
    }),
    { seed: 1, numRuns: 16 },
  )
})

it('measures the same level at 100 Hz and 1 kHz', async () => {
  const fast = await cyclesOf(valveFrames(6, { settings: { mix: PLAIN, rateHz: 1000 } }))
  const slow = await cyclesOf(plain)
  expect(fast).toHaveLength(6)
  for (const [index, cycle] of fast.entries())
    expect(Math.abs(heldKpaOf(cycle) - heldKpaOf(slow[index]))).toBeLessThan(0.3)
})

it.each(['stepped', 'blended', 'closed-loop'])('makes one cycle of each %s stop in a 1 Hz log', async (kind) => {
  const settings = { ...TRAIN_LOG, rateHz: 1, mix: { [kind]: 1 } }
  expect(await kindsOf(valveFrames(20, { settings }))).toEqual(Array(20).fill('cycle'))
})

it('keeps no reading from after an emergency pilot has taken over', async () => {
  const outcomes = await cut(valveFrames(20, { settings: { mix: { emergency: 1 } } }))
  expect(outcomes).toHaveLength(20)
  expect(new Set(outcomes.map((each) => (each.kind === 'cycle' ? 'cycle' : each.reason)))).toEqual(
    new Set(['cycle', 'emergency']),
  )
  for (const cycle of outcomes.filter((each) => each.kind === 'cycle')) {
    expect(cycle.bc.at(-1)).toBe(ABSENT)
    expect(Math.max(...cycle.bc)).toBeLessThan(cycle.demand[0])
  }
})

it('lets no cycle span a gap', async () => {
  const [first] = await cyclesOf(plain)
  const inside = plain.filter(({ start }) => start > first.fromMicros && start < first.releaseMicros)
  expect(inside.length).toBeGreaterThan(5)
  for (const lost of inside) {
    const cycles = await cyclesOf(between(plain, 0, 1).filter((frame) => frame !== lost))
    expect(cycles.filter(({ fromMicros, toMicros }) => fromMicros < lost.start && toMicros > lost.start)).toEqual([])
  }
})

it('bridges scattered missing samples', async () => {
  let count = 0
  const frames = tamper(plain, 'bc', 0, (kpa) => (++count % 97 === 0 ? Number.NaN : kpa))
  expect(await kindsOf(frames)).toEqual(Array(6).fill('cycle'))
})

it('keeps a cycle whose recording stops during the release, without its release time', async () => {
  const cycles = await cyclesOf(valveFrames(6, { settings: { mix: PLAIN, leadSeconds: 0, tailSeconds: 0.5 } }))
  expect(cycles.map(({ features }) => features!.releaseSeconds)).toEqual(Array(5).fill(null))
})

it.each([
  [2, 30],
  [100, 150],
  [1000, 600],
])('cuts one cycle at %d Hz from pressures that ramp at %d kPa/s', async (rateHz, kpaPerSecond) => {
  const rampSeconds = 250 / kpaPerSecond
  const seconds = Math.ceil(2 * rampSeconds) + 16
  const demand = Float32Array.from({ length: seconds * rateHz }, (_, index) => {
    const elapsed = index / rateHz - 2
    return clamp(kpaPerSecond * Math.min(elapsed, 2 * rampSeconds + 10 - elapsed), 0, 250)
  })
  const bc = demand.map((kpa) => Math.max(0, kpa - 17))
  const channels = Object.entries({ demand, bc }).map(([name, samples]) => ({ name, unit: 'kPa', samples }))
  const outcomes = await cut([{ ...plain[0], durationMicros: seconds * 1e6, channels }])
  expect(outcomes.map((each) => each.kind === 'cycle' && Math.max(...each.bc))).toEqual([233])
})

it('takes a demand that ramps, is noisy, or is logged more slowly than the cylinder', async () => {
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
  const expected = (await cyclesOf(plain)).map((cycle) => expect.closeTo(heldKpaOf(cycle), 0))
  for (const frames of [ramped, noisy, slow]) expect((await cyclesOf(frames)).map(heldKpaOf)).toEqual(expected)
})
