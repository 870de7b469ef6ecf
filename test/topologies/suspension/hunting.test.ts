import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { tonalityOf } from '../../../topologies/suspension/features.ts'
import { FRONT, ride, story, tamper, topologyWith } from './bogies.ts'

const sine = (hz: number, index: number) => Math.SQRT2 * Math.sin((2 * Math.PI * hz * index) / 250)
const windowOf = (sample: (index: number) => number) => Float32Array.from({ length: 1250 }, (_, index) => sample(index))
const topology = await topologyWith()
const rough = ride({ seconds: 120, line: 'D', speed: () => 300 }).filter(({ part }) => part === FRONT)

it.each([3, 4.4, 6.25, 8.1, 10])('finds a sine of %d Hz tonal', (hz) => {
  const tone = windowOf((index) => sine(hz, index))
  expect(tonalityOf(tone, 3)).toBeGreaterThan(0.85)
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
