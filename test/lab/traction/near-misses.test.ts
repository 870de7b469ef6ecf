import { describe, expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { admit } from '../../../operators/admission/admit.ts'
import { resultsOf, runEmbedded } from '../../../runtime/embedded.ts'
import { CURRENTS, input, VCES } from '../../../topologies/traction/channels.ts'
import { observe } from '../../../topologies/traction/index.ts'
import { currentsOnly, driveOf, loneCase, scenarioOf, simulateCase, START_MICROS } from '../../../lab/traction/cases.ts'
import { extrapolate } from '../../../lab/traction/healthy-fleet.ts'
import { FaultNearness, surgeNearnessOf } from '../../../lab/traction/near-misses.ts'
import { bundle, capture, topology } from '../../topologies/traction/captures.ts'

const nearness = new FaultNearness(bundle)
const fromCurrents = new Map(CURRENTS.map((name) => [name, 'alternating']))
const fromAll = new Map([...fromCurrents, ...VCES.map((name) => [name, 'conducts'] as const)])

describe('nearness to a fault', () => {
  it('reaches 1 on just those captures that open one', async () => {
    const random = new Random('nearness')
    for (let index = 0; index < 60; index++) {
      const kind = (['healthy', 'open', 'short'] as const)[index % 3]
      const { frame: whole } = loneCase(kind, 'foreign', 'all', random.fork(index), 'sim-test')
      for (const frame of [whole, currentsOnly(whole)]) {
        let nearest = surgeNearnessOf(frame, 0)
        for await (const results of resultsOf(observe(admit(input)), [frame]))
          for (const { value } of results) nearest = nearness.ofWindow(value, nearest)
        expect(nearest >= 1).toBe((await runEmbedded(topology, [frame])).faults.length > 0)
      }
    }
  })

  it('stays far from a surge when a slow drive goes from full power to full braking', async () => {
    const manoeuvre = { kind: 'torque-step', atSeconds: 0.1, slipHz: -2.1 } as const
    for (let slot = 0; slot < 16; slot++) {
      const frame = currentsOnly(capture(slot, { frequencyHz: 21, slipHz: 1.7, manoeuvre }))
      expect((await runEmbedded(topology, [frame])).faults).toEqual([])
      expect(surgeNearnessOf(frame, 0)).toBeLessThan(0.6)
    }
  })

  it.each([
    ['whose healthy |ρ| reaches 0.995', new Random(7001).fork(635), 0.99],
    ['that takes a torque step', new Random(2030).fork('traction healthy').fork(227), 0.89],
  ])('stays far from an open on a drive %s at eight pulses to a period', async (_name, random, lean) => {
    const drive = driveOf('foreign', random)
    const frames = Array.from({ length: 20 }, (_, slot) => {
      const place = { train: 'sim-test', start: START_MICROS + slot * 5_000_000 }
      return simulateCase(drive, scenarioOf('healthy', drive, random), 'currents', random, place).frame
    })
    let [nearest, furthestLean] = [0, 0]
    for await (const results of resultsOf(observe(admit(input)), frames))
      for (const { value } of results) {
        nearest = nearness.ofWindow(value, nearest)
        furthestLean = Math.max(furthestLean, value.values['b.onesidedness'] ?? 0)
      }
    expect(furthestLean).toBeGreaterThan(lean)
    expect(nearest).toBeLessThan(0.5)
  })

  it('is that of the furthest signature that the network needs', () => {
    const misses = [
      { node: 'b.lower.vce', state: 'idle', nearness: 0.9 },
      { node: 'ia', state: 'no-positive', nearness: 0.8 },
      { node: 'a.upper.vce', state: 'idle', nearness: 0.3 },
    ]
    expect(nearness.ofMisses(fromCurrents, [misses[1]], 0)).toBe(0.8)
    expect(nearness.ofMisses(fromAll, misses, 0)).toBe(0.3)
  })

  it('counts a weak sign that adds up, but never a lean', () => {
    expect(nearness.opensIfHeld(new Map([...fromCurrents, ['ia', 'none']]))).toBe(true)
    expect(nearness.opensIfHeld(new Map([...fromCurrents, ['ia', 'low']]))).toBe(false)
    expect(nearness.opensIfHeld(new Map([...fromAll, ['ia', 'low'], ['a.upper.vce', 'idle']]))).toBe(false)
  })
})

it('extrapolates to the known rate of exponential peaks', () => {
  const random = new Random('peaks')
  const draw = (scale: number) => ({
    lowestEvenRatio: -scale * Math.log(1 - random.next()),
    otherSpeeds: 0.01 * random.next(),
    surge: 0.01 * random.next(),
  })
  // One train-day.
  const run = {
    captures: 46_080,
    peaks: Array.from({ length: 2304 }, () => ({ all: draw(0.05), currents: draw(0.1) })),
  }
  for (const [signals, scale] of [
    ['all', 0.05],
    ['currents', 0.1],
  ] as const) {
    const { low, high } = extrapolate(run, signals)
    expect(low).toBeLessThan(2304 * Math.exp(-1 / scale))
    expect(high).toBeGreaterThan(2304 * Math.exp(-1 / scale))
    expect(high / low).toBeLessThan(100_000)
  }
})
