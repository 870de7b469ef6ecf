import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { tonalityOf } from '../../../topologies/suspension/reading.ts'
import { FRONT, lastOf, REAR, ride, story, tamper, topologyWith } from './bogies.ts'

const sine = (hz: number, index: number) => Math.SQRT2 * Math.sin((2 * Math.PI * hz * index) / 250)
const windowOf = (sample: (index: number) => number) => Float32Array.from({ length: 1250 }, (_, index) => sample(index))
const topology = await topologyWith()
const rough = ride({ seconds: 120, line: 'D', speed: () => 300 }).filter(({ part }) => part === FRONT)

it.each([1.3, 2.4, 3, 4.4, 6.25, 8.1, 10])('finds a sine of %d Hz tonal', (hz) => {
  const tone = windowOf((index) => sine(hz, index))
  expect(tonalityOf(tone, 1)).toBeGreaterThan(0.85)
})

it('finds no tone in noise, bursts or silence', () => {
  const random = new Random(1)
  const bursts = (index: number) => (index % 250 < 100 ? sine(6, index) : 0)
  for (const sample of [() => random.normal(), bursts, () => 0])
    expect(tonalityOf(windowOf(sample), 3)).toBeLessThan(0.1)
})

it('does not take rough track over the limit for hunting, nor call it healthy', async () => {
  const strict = await topologyWith({ options: { suspension: { huntingRms: 1 } } })
  const { faults, health } = await runEmbedded(strict, rough)
  expect(faults).toEqual([])
  expect(health.at(-1)).toMatchObject({ status: 'unknown', reason: expect.stringContaining('over the hunting limit') })
})

it.each<[string, (value: number, index: number) => number, string[]]>([
  ['a tone under the limit', (value, index) => value + 3 * sine(7, index), []],
  ['a tone over the limit', (value, index) => value + 4.2 * sine(7, index), [`${FRONT} hunting open`]],
  ['anything over twice the limit', (value) => 8 * value, [`${FRONT} hunting open`]],
])('judges %s with no sibling', async (_name, change, expected) => {
  expect(story((await runEmbedded(topology, tamper(rough, 'lateral', change))).faults)).toEqual(expected)
})

it.each([40, 100])("finds a slow vehicle's hunting at 2.4 Hz in a signal of %d Hz", async (rateHz) => {
  let samples = 0
  const hunt = (value: number) => value + 5 * Math.sin((2 * Math.PI * 2.4 * samples++) / rateHz)
  const frames = tamper(ride({ seconds: 90, speed: () => 140, rateHz }), 'lateral', hunt, 30)
  const { faults } = await runEmbedded(topology, frames)
  expect(faults).toMatchObject([{ part: FRONT, condition: 'hunting', severity: 'urgent' }])
  const [{ yLabel, series }] = faults[0].evidence.plots
  expect([yLabel, series.map(({ name }) => name)]).toEqual(['RMS [m/s²]', ['this bogie', REAR, 'limit']])
  expect(series[0].y[0]).toBeLessThan(1)
  expect(series[0].y.at(-1)! / (5 / Math.SQRT2)).toBeCloseTo(1, 1)
})

it('does not call a bogie healthy at a rate that shows only hunting', async () => {
  const { health } = await runEmbedded(topology, ride({ seconds: 130, rateHz: 50 }))
  expect(lastOf(health)).toMatchObject({ status: 'unknown', reason: expect.stringContaining('100 Hz or more') })
})

it('names no yaw dampers on a vehicle that has none', async () => {
  const frames = ride({ seconds: 200, speed: () => 290, rateHz: 100, faults: [['yaw-damper', 0, 0]] })
  const none = await topologyWith({ options: { suspension: { yawDampers: 'none' } } })
  const output = await runEmbedded(none, frames)
  expect(story(output.faults)).toEqual([`${FRONT} hunting open`])
  expect(JSON.stringify([output.faults, output.health])).not.toMatch(/yaw(Health| damper)/)
})
