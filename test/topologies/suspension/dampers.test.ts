import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { resampleInto } from '../../../algorithms/signal/resample.ts'
import { checkSteps } from '../../../runtime/checks.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import type { Fault } from '../../../schemas/fault.ts'
import { type Frame, samplesOf } from '../../../schemas/frame.ts'
import { plant } from '../../../simulator/suspension/index.ts'
import { buildTopology } from '../../../workflows/topologies.ts'
import { recut } from '../../support/recut.ts'
import {
  at,
  FRONT,
  lastOf,
  REAR,
  releasedBundle,
  replacement,
  ride,
  secondsOf,
  stages,
  story,
  tamper,
  topologyWith,
} from './bogies.ts'

const topology = await topologyWith()
const lateralRemoved = ride({ seconds: 300, faults: [['lateral-damper', 0, 60]] })
const expected = await runEmbedded(topology, lateralRemoved)

it('finds removed lateral dampers, and leads with the reading in m/s² that opened the fault', () => {
  expect(story(expected.faults)).toEqual([`${FRONT} lateral-damper open`])
  const [{ summary, advice, since, time, evidence }] = expected.faults
  expect(summary).toMatch(
    /^The lateral dampers have about \d+% of their strength.*car1\/bogie2.* m\/s² RMS at 250 km\/h, where/,
  )
  expect(advice).toContain('Inspect both lateral dampers')
  expect(Math.abs(secondsOf(since) - 60)).toBeLessThan(45)
  const [{ x, yLabel, series }] = evidence.plots
  expect([yLabel, series.map(({ name }) => name)]).toEqual(['RMS [m/s²]', ['this bogie', 'expected', REAR]])
  expect([x[0] <= since + 30e6, x.at(-1)]).toEqual([true, time])
  expect([series[0].y.at(-1), series[1].y.at(-1)]).toEqual(
    [evidence.values.rms, evidence.values.expectedRms].map((rms) => expect.closeTo(rms, 5)),
  )
  expect(Math.abs(evidence.values.rms / evidence.values.expectedRms - 1)).toBeGreaterThan(0.15)
  const last = (part: string) => expected.health.findLast((health) => health.part === part)!
  expect([last(FRONT).status, last(REAR).status]).toEqual(['faulty', 'healthy'])
})

it.each([
  [['yaw-damper'], ['hunting', 'yaw-damper']],
  [
    ['yaw-damper', 'lateral-damper'],
    ['hunting', 'lateral-damper', 'yaw-damper'],
  ],
  [['hunting'], ['hunting']],
])('names %j on the trailing bogie, and blames nothing else', async (injected, found) => {
  const frames = ride({
    seconds: 420,
    speed: () => 290,
    faults: injected.map((condition) => [condition, null, 30, REAR]),
  })
  expect(story((await runEmbedded(topology, frames)).faults).sort()).toEqual(
    found.map((name) => `${REAR} ${name} open`),
  )
})

const alone = (frames: Frame[]) => frames.filter(({ part }) => part === FRONT)

const rawSignal = (await buildTopology(await releasedBundle(), {})).topology
const conditionsOf = ({ faults }: { faults: Fault[] }) =>
  faults.map(({ part, condition }) => `${part} ${condition}`).sort()

it("finds both of a car's bogies without lateral dampers", async () => {
  const frames = ride({
    seconds: 600,
    faults: [
      ['lateral-damper', 0, 150],
      ['lateral-damper', 0, 150, REAR],
    ],
  })
  const learning = await topologyWith({ baselineMicros: 120e6 })
  expect(conditionsOf(await runEmbedded(learning, frames))).toEqual([
    `${FRONT} lateral-damper`,
    `${REAR} lateral-damper`,
  ])
})

it.each([1, 2, 3, 4])('never calls a car healthy that had no lateral dampers from the start, seed %d', async (seed) => {
  const frames = ride({
    seconds: 240,
    seed,
    faults: [
      ['lateral-damper', 0, 0],
      ['lateral-damper', 0, 0, REAR],
    ],
  })
  expect((await runEmbedded(topology, frames)).health.filter(({ status }) => status === 'healthy')).toEqual([])
})

it('finds removed yaw dampers on a bogie that has no sibling', async () => {
  const frames = alone(ride({ seconds: 420, faults: [['yaw-damper', 0, 120]] }))
  for (const each of [topology, rawSignal])
    expect(conditionsOf(await runEmbedded(each, frames))).toEqual([`${FRONT} hunting`, `${FRONT} yaw-damper`])
})

it.each([
  ['lateral-damper', 0],
  ['lateral-damper', 150],
  ['yaw-damper', 0],
  ['yaw-damper', 150],
])('never calls a lone bogie healthy whose %s is at half strength from second %d', async (condition, onset) => {
  const frames = alone(ride({ seconds: 360, rateHz: 100, faults: [[condition, 0.5, onset]] }))
  const { health } = await runEmbedded(await topologyWith({ baselineMicros: 120e6 }), frames)
  expect(health.filter(({ status }) => status === 'healthy')).toEqual([])
  expect(health.at(-1)!.indicators).toHaveProperty('lateralHealth')
})

it('opens no fault on a sound lone bogie on rough track, and says what it lacks', async () => {
  const { faults, health } = await runEmbedded(topology, alone(ride({ seconds: 240, line: 'D', speed: () => 225 })))
  expect(faults).toEqual([])
  expect(health.at(-1)).toMatchObject({ status: 'unknown', reason: expect.stringContaining("the car's other bogie") })
  const broken = alone(ride({ seconds: 240, line: 'D', speed: () => 225, faults: [['yaw-damper', 0, 0]] }))
  expect(story((await runEmbedded(topology, broken)).faults)).toContain(`${FRONT} yaw-damper open`)
})

it('takes its hunting limits from the options', async () => {
  const strict = await topologyWith({ options: { suspension: { huntingRms: 0.1, huntingSeconds: 10 } } })
  const { faults } = await runEmbedded(strict, lateralRemoved.slice(0, 60))
  expect(faults.map(({ condition, time }) => [condition, secondsOf(time)])).toEqual([
    ['hunting', 10],
    ['hunting', 10],
  ])
  await expect(topologyWith({ options: { suspension: { huntingLowHz: 20 } } })).rejects.toThrow('must be below')
})

it('raises nothing on a healthy bogie on rough track, through a stop', async () => {
  const { faults, health } = await runEmbedded(
    topology,
    ride({ seconds: 900, line: 'D', speed: stages([0, 320], [200, 0], [480, 220]) }),
  )
  expect(faults).toEqual([])
  expect(health.at(-1)!.status).toBe('healthy')
  const reasons = health.map(({ reason }) => reason).join()
  for (const words of ['standing still', 'speed is changing']) expect(reasons).toContain(words)
})

it.each<[string, (value: number, index: number, random: Random) => number]>([
  ['white noise', (_value, _index, random) => random.normal()],
  ['a tone', (value, index) => value + Math.sin((2 * Math.PI * 11 * index) / 250)],
  ['g sent as m/s2', (value) => value / 9.81],
  ['bare sensor noise', (_value, _index, random) => 0.05 * random.normal()],
])('says unknown of %s, and blames neither bogie', async (_name, change) => {
  const random = new Random(1)
  const frames = tamper(ride({ seconds: 240 }), 'lateral', (value, index) => change(value, index, random))
  const { faults, health } = await runEmbedded(topology, frames)
  expect(faults).toEqual([])
  expect(health.filter(({ part, status }) => part === FRONT && status !== 'unknown')).toEqual([])
  expect(lastOf(health).reason).toContain('unlike')
  // The sibling has lost its reference, so it may be unknown too.
  expect(health.filter(({ status }) => status === 'degraded' || status === 'faulty')).toEqual([])
})

it.each([1 / 9.81, 9.81])('never judges the dampers when both bogies read %d times the truth', async (gain) => {
  const { faults, health } = await runEmbedded(
    topology,
    tamper(lateralRemoved, 'lateral', (value) => gain * value, 0, null),
  )
  expect(faults.filter(({ condition }) => condition !== 'hunting')).toEqual([])
  expect(health.filter(({ status }) => status === 'healthy')).toEqual([])
})

it('gives the same faults however the samples are cut into frames', async () => {
  const minutes = [
    ...Map.groupBy(lateralRemoved, ({ part, start }) => part + Math.floor(secondsOf(start) / 60)).values(),
  ].map((frames): Frame => ({
    ...frames[0],
    durationMicros: 60e6,
    channels: frames[0].channels.map((channel) => ({
      ...channel,
      samples: Float32Array.from(frames.flatMap((frame) => [...samplesOf(frame, channel.name)!])),
    })),
  }))
  for (const frames of [minutes, recut(lateralRemoved, new Random(1), 120), recut(minutes, new Random(2), 3000)]) {
    expect((await runEmbedded(topology, frames)).faults).toEqual(expected.faults)
  }
})

it("finds the fault in another recorder's data: 1,024 Hz, in g, tilted, inverted, late and with other names", async () => {
  const frames = [FRONT, REAR].flatMap((part) => {
    const whole = lateralRemoved
      .filter((frame) => frame.part === part)
      .flatMap((frame) => [...samplesOf(frame, 'lateral')!])
    return Array.from({ length: 149 }, (_, index): Frame => {
      const fast = new Float32Array(2048)
      resampleInto(fast, [Float32Array.from(whole)], { first: 500 * index, stride: 250 / 1024, ratio: 0.25 })
      const read = (sample: number) => 0.05 + ((part === REAR ? -1 : 1) * sample) / 9.80665
      const channels = [
        { name: 'lateral', unit: 'g', samples: fast.map(read) },
        { name: 'speed', unit: 'm/s', samples: Float32Array.of(250 / 3.6) },
      ]
      return {
        train: 'ICE',
        part: part === FRONT ? 'W7/B' : 'W7/A',
        start: at(2 * index) + (part === REAR ? 31_337 : 0),
        durationMicros: 2e6,
        channels,
      }
    })
  })
  const { faults } = await runEmbedded(
    topology,
    frames.sort((a, b) => a.start - b.start),
  )
  expect(story(faults)).toEqual(['W7/B lateral-damper open'])
})

it('passes the common checks, which include that no estimate depends on its batch', async () => {
  const frames = ride({
    seconds: 240,
    speed: stages([0, 280], [200, 240]),
    faults: [
      ['lateral-damper', 0, 50],
      ['yaw-damper', 0, 100, REAR],
    ],
  })
  await checkSteps(
    await topologyWith({ baselineMicros: 40e6 }),
    frames.toSpliced(400, 0, replacement('lateral-damper', 205) as never),
  )
})

it('shows all three faults in the demo', async () => {
  const { frames } = plant.simulate({ ...plant.demo, train: 'sim-1', startMicros: at(0), random: new Random(1) })
  const { faults } = await runEmbedded(await topologyWith({ baselineMicros: plant.demo.baselineMicros }), frames)
  expect(story(faults).sort()).toEqual([
    'car1/bogie1 lateral-damper open',
    'car2/bogie2 hunting open',
    'car2/bogie2 yaw-damper open',
  ])
})
