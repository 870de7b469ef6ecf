import { expect, it } from 'vitest'
import { clamp } from '../../../algorithms/statistics.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { at, FRONT, lastOf, REAR, ride, stages, tamper, topologyWith } from './bogies.ts'

const topology = await topologyWith({ baselineMicros: 60e6 })
const healthy = ride({ seconds: 600, speed: stages([0, 250], [130, 310], [330, 230], [450, 310]) })

it.each<[string, string, (value: number) => number]>([
  ['lateral', 'stuck', () => 0.31],
  ['lateral', 'saturated', (value) => clamp(value, -1, 1)],
  ['lateral', 'impossible', () => 9999],
  ['lateral', 'missing', () => Number.NaN],
  ['speed', 'stuck', () => 250],
  ['speed', 'stuck at zero', () => 0],
  ['speed', 'saturated', (value) => Math.min(value, 260)],
  ['speed', 'reading high', (value) => 1.15 * value],
  ['speed', 'impossible', () => 9999],
  ['speed', 'missing', () => Number.NaN],
])('gives one sensor fault, and no other, when %s is %s', async (channel, problem, change) => {
  const { faults, health } = await runEmbedded(topology, tamper(healthy, channel, change, 102))
  expect(faults).toMatchObject([{ part: FRONT, condition: 'sensor', component: channel }])
  expect(health.filter(({ part, time, status }) => part === FRONT && time > at(150) && status !== 'unknown')).toEqual(
    [],
  )
  // The other bogie is still judged. It has no sibling if the first one's windows are lost.
  const isAlone = channel === 'lateral' || ['impossible', 'missing'].includes(problem)
  expect(lastOf(health, REAR).status).toBe(isAlone ? 'unknown' : 'healthy')
  expect(lastOf(health, REAR).indicators.lateralHealth).toBeGreaterThan(0.75)
})

it('reports clipping at 0.5 g or more as hunting, and at less as a sensor with too small a range', async () => {
  const faultsAt = async (rail: number, faults: [string, null, number][]) => {
    const frames = ride({ seconds: 90, speed: () => 320, faults })
    return (
      await runEmbedded(
        topology,
        tamper(frames, 'lateral', (value) => clamp(value, -rail, rail)),
      )
    ).faults
  }
  for (const rail of [4.9, 9.81]) {
    const summary = expect.stringContaining(`${rail} m/s², so the sensor may be to blame`)
    expect(await faultsAt(rail, [['hunting', null, 20]])).toMatchObject([
      { condition: 'hunting', severity: 'urgent', summary },
    ])
  }
  expect((await faultsAt(1, [])).filter(({ part }) => part === FRONT)).toMatchObject([
    { condition: 'sensor', severity: 'plan' },
  ])
})

it('gives one sensor fault for a bogie that falls silent', async () => {
  const { faults } = await runEmbedded(
    topology,
    healthy.filter(({ part, start }) => part === REAR || start < at(100)),
  )
  expect(faults).toMatchObject([{ part: FRONT, condition: 'sensor' }])
})

it('closes the fault when the speed is right again', async () => {
  const frames = tamper(healthy, 'speed', () => 0, 20).map((frame, index) =>
    frame.start < at(120) ? frame : healthy[index],
  )
  expect((await runEmbedded(topology, frames)).faults.map(({ state }) => state)).toEqual(['open', 'closed'])
})

it('raises nothing on a parked train whose readings stand still', async () => {
  const parked = tamper(
    tamper(healthy, 'speed', () => 0, 0, null),
    'lateral',
    () => 0,
    0,
    null,
  )
  const { faults, health } = await runEmbedded(topology, parked)
  expect(faults).toEqual([])
  expect(new Set(health.map(({ status }) => status))).toEqual(new Set(['unknown']))
})
