import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { checkSteps } from '../../../runtime/checks.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { SECOND_MICROS } from '../../../schemas/time.ts'
import { buildRunningGear } from '../../../topologies/running-gear/index.ts'
import { recut } from '../../support/recut.ts'
import { alter, bundle, PART, replacement, run, START } from './support.ts'

const topology = buildRunningGear(bundle, { baselineMicros: 400 * SECOND_MICROS })
const second = (seconds: number) => START + seconds * SECOND_MICROS
const onset = second(800)

/** A pump with channels at three rates. Its oil warms up all the time, and its head follows its flow. */
function pump(): Frame[] {
  const random = new Random(4)
  return Array.from({ length: 120 }, (_, index) => {
    const channel = (name: string, unit: string, length: number, value: (at: number) => number) => ({
      name,
      unit,
      samples: Float32Array.from({ length }, (_, at) => value(at)),
    })
    const flow = channel('flow', 'l/min', 10, () => 50 + random.normal())
    const channels = [
      flow,
      channel('head', 'furlong', 10, (at) => 100 - flow.samples[at] + 0.3 * random.normal()),
      channel('oil', 'degF', 2, () => 100 + index / 5 + 0.05 * random.normal()),
      channel('casing', 'g', 50, () => Math.exp(0.1 * random.normal())),
      channel('P.vibration', 'm/s2', 10, () => 3 * Math.exp(0.05 * random.normal())),
    ]
    return { train: 'sim-1', part: PART, start: second(10 * index), durationMicros: 10 * SECOND_MICROS, channels }
  })
}
const healthy = pump()
const blocked = alter(healthy, 'flow', onset, (sample) => sample - 3)

it('says unknown while it learns, and then healthy although the oil drifts', async () => {
  const { named, statuses } = await run(healthy, topology)
  expect([named, statuses(0, second(400)), statuses(second(410))]).toEqual([
    [],
    new Set(['unknown']),
    new Set(['healthy']),
  ])
})

it('names the channel that has shifted', async () => {
  const { named, faults } = await run(blocked, topology)
  expect(named).toEqual([`${PART} anomaly flow`])
  expect(faults[0].summary).toMatch(
    /^flow is off its baseline.* flow last averaged 4[4-9].* l\/min where (49|50).* was expected/,
  )
  expect(faults[0].time).toBeLessThan(second(840))
})

it('sees changed dynamics at an unchanged level', async () => {
  let sign = 1
  const { faults } = await run(
    alter(healthy, 'flow', onset, (sample) => sample + 4 * (sign = -sign)),
    topology,
  )
  expect(faults[0]).toMatchObject({ component: 'flow', summary: expect.stringContaining('fluctuates') })
})

it('counts only a large rise of an amplitude', async () => {
  const scaled = async (name: string, factor: number) =>
    (
      await run(
        alter(healthy, name, onset, (sample) => factor * sample),
        topology,
      )
    ).named
  expect(await scaled('P.vibration', 0.3)).toEqual([])
  expect(await scaled('P.vibration', 1.3)).toEqual([])
  expect(await scaled('P.vibration', 1.8)).toEqual([`${PART} wear P`])
  expect(await scaled('casing', 1.8)).toEqual([`${PART} anomaly casing`])
})

it.each([
  ['casingPeak', 'g'],
  ['kurtosis', '1'],
  ['AccelerometerPeak', '1'],
])('judges %s as it does impact, and still names the wear beside it', async (name, unit) => {
  const frames = healthy.map((frame) => ({
    ...frame,
    channels: frame.channels.map((channel) => (channel.name === 'casing' ? { ...channel, name, unit } : channel)),
  }))
  const [doubled, knocking] = [2, 8].map((factor) => alter(frames, name, onset, (sample) => factor * sample))
  expect((await run(doubled, topology)).named).toEqual([])
  const worn = alter(knocking, 'P.vibration', onset, (sample) => 1.8 * sample)
  const { named, faults } = await run(worn, topology)
  expect(named).toEqual([`${PART} wear P`])
  expect(faults.at(-1)!.summary).toContain(`anomaly on ${name}`)
})

it('ignores lone spikes', async () => {
  let count = 0
  const spike = (sample: number) => (count++ % 37 === 0 ? 100 * sample : sample)
  expect((await run(alter(alter(healthy, 'flow', onset, spike), 'P.vibration', onset, spike), topology)).named).toEqual(
    [],
  )
})

it.each(['flow', 'oil', 'casing', 'P.vibration'])(
  'gives a sensor fault and no other when %s sticks at a rail or stops',
  async (name) => {
    for (const reading of [999, Number.NaN]) {
      const { named } = await run(
        alter(healthy, name, onset, () => reading),
        topology,
      )
      expect(named).toEqual([`${PART} sensor ${name}`])
    }
  },
)

it('closes an anomaly that has passed', async () => {
  const { faults } = await run(
    alter(
      alter(healthy, 'flow', second(600), (sample) => sample - 3),
      'flow',
      second(700),
      (sample) => sample + 3,
    ),
    topology,
  )
  expect([faults[0].state, faults.at(-1)!.state]).toEqual(['open', 'closed'])
})

it('passes the common checks, and gives the same faults for other frames', async () => {
  await checkSteps(topology, [replacement(null, second(1000)), ...blocked])
  const even = blocked.map((frame) => ({
    ...frame,
    channels: frame.channels.filter(({ samples }) => samples.length === 10),
  }))
  const { faults } = await run(even, topology)
  expect(faults.length).toBeGreaterThan(0)
  expect((await run(recut(even, new Random(1), 3), topology)).faults).toEqual(faults)
})

it('opens one fault when the machine shuts down and all its channels freeze', async () => {
  const last = healthy[79].channels
  const frozen = healthy.map((frame, index) => {
    if (index < 80) return frame
    return {
      ...frame,
      channels: last.map((channel) => ({ ...channel, samples: channel.samples.map(() => channel.samples.at(-1)!) })),
    }
  })
  const { faults, statuses } = await run(frozen, topology)
  expect([...new Set(faults.map(({ id }) => id))]).toHaveLength(1)
  expect(statuses(second(900))).toEqual(new Set(['unknown']))
})

it('keeps an anomaly open when a new channel appears', async () => {
  const random = new Random(2)
  const frames = alter(healthy, 'flow', second(450), (sample) => sample - 3).map((frame) => {
    const samples = Float32Array.from({ length: 10 }, () => random.normal())
    return frame.start < second(500)
      ? frame
      : { ...frame, channels: [{ name: 'new', unit: '1', samples }, ...frame.channels] }
  })
  const { named, faults, statuses } = await run(frames, topology)
  expect([named, faults.at(-1)!.state]).toEqual([[`${PART} anomaly flow`], 'open'])
  expect(statuses(second(500))).not.toContain('healthy')
})

it('refuses a raw waveform that is sent as a vibration, and says what to send', async () => {
  const samples = Float32Array.from({ length: 2500 }, (_, index) => 9.81 + 4 * Math.sin(index))
  const raw = {
    ...healthy[0],
    durationMicros: SECOND_MICROS / 2,
    channels: [{ name: 'P.vibration', unit: 'm/s2', samples }],
  }
  const { rejected, health } = await runEmbedded(topology, [raw])
  expect(rejected).toMatchObject([
    { code: 'fast-channel', reason: expect.stringMatching(/P\.vibration .* 5000 Hz.* RMS/) },
  ])
  expect(health.filter(({ status }) => status === 'healthy')).toEqual([])
})
