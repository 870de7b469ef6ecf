import { describe, expect, it } from 'vitest'
import { EmbeddedDriver, runEmbedded } from '../../../runtime/embedded.ts'
import { type Frame, samplesOf } from '../../../schemas/frame.ts'
import { loadTopologies } from '../../../workflows/topologies.ts'
import { eventAt } from '../../support/gauge.ts'
import { between, brief, carFrames, cyclesOf, tamper, VALVE, valveFrames } from './valves.ts'

const [{ topology }] = await loadTopologies(['brake'])
const all = valveFrames(100)
const driver = new EmbeddedDriver(topology)
await driver.run(between(all, 0, 60))
const state = driver.state()
const later = between(all, 60)
const [{ fromMicros, releaseMicros }] = await cyclesOf(later)
const holdSeconds = (releaseMicros - fromMicros) / 1e6
const ONSETS_SECONDS = [-1, 0.3, 0.7, 3, holdSeconds - 1, holdSeconds + 0.5]

const RAILS_KPA: Record<string, number> = { demand: 250, cv1: 250, bc: 250, cv2: -5, reservoir: 700 }
const FAILURES: Record<string, (channel: string) => (kpa: number) => number> = {
  stuck: () => {
    let frozen: number | undefined
    return (kpa) => (frozen ??= kpa)
  },
  saturated: (channel) => (kpa) => Math.min(kpa, RAILS_KPA[channel]),
  impossible: () => () => 9999,
  missing: () => () => Number.NaN,
}

async function expectSensorFault(frames: Frame[], channel: string, options?: { state: typeof state }) {
  const { faults, health } = await runEmbedded(topology, frames, options)
  expect(brief(faults)).toEqual([`open sensor ${channel}`])
  const since = health.filter(({ part, time }) => part === VALVE && time >= faults[0].time)
  expect(since.filter(({ status }) => status !== 'unknown')).toEqual([])
}

/** These readings are also what a brake that drags would give. */
async function expectDragging(frames: Frame[], channel: string, options?: { state: typeof state }) {
  const { faults } = await runEmbedded(topology, frames, options)
  expect(new Set(faults.map(({ id }) => id)).size).toBe(1)
  const summary = expect.stringMatching(`The ${channel} sensor .* may be to blame`)
  expect(faults.at(-1)).toMatchObject({ state: 'open', condition: 'dragging', severity: 'urgent', summary })
}

describe.each(Object.keys(RAILS_KPA))('%s', (channel) => {
  it.each(Object.keys(FAILURES))(
    'gives one fault that names the sensor when %s, from any point of a cycle',
    async (failure) => {
      for (const seconds of ONSETS_SECONDS) {
        const frames = tamper(later, channel, fromMicros + seconds * 1e6, FAILURES[failure](channel))
        const lastKpa = samplesOf(frames.at(-1)!, channel)![0]
        const drags = failure === 'stuck' && (channel === 'bc' ? lastKpa >= 20 : channel === 'demand' && lastKpa < 10)
        await (drags ? expectDragging : expectSensorFault)(frames, channel, { state })
      }
    },
  )
})

it.each([
  ['demand', 0, expectDragging],
  ['demand', 250, expectSensorFault],
  ['cv1', 0, expectSensorFault],
  ['bc', 240, expectDragging],
])('finds %s stuck at %d kPa from the very start', async (channel, kpa, expectFault) => {
  await expectFault(
    tamper(between(all, 0, 20), channel, 0, () => kpa),
    channel,
  )
})

it('blames the brake for a cylinder that never fills, and says that the sensor may be to blame', async () => {
  const { faults } = await runEmbedded(
    topology,
    tamper(between(all, 0, 20), 'bc', 0, () => 0),
  )
  const summary = expect.stringMatching('The bc sensor .* may be to blame')
  expect(faults).toMatchObject([{ condition: 'low-pressure', severity: 'urgent', summary }])
})

it('calls a zero of bc that has drifted past 20 kPa dragging, and says that the sensor may be to blame', async () => {
  await expectDragging(
    valveFrames(160, { faults: [{ condition: 'sensor', component: 'bc', size: 10, after: 60 }] }),
    'bc',
  )
})

it.each([
  ['bc', -0.5],
  ['bc', 0.5],
  ['bc', -10],
  ['bc', 5],
  ['cv1', -1],
  ['cv1', 1],
  ['cv1', -10],
])("takes the zero of %s drifting by %d kPa an hour for a sensor's fault, not a leak", async (component, size) => {
  await expectSensorFault(
    valveFrames(160, { faults: [{ condition: 'sensor', component, size, after: 60 }] }),
    component,
  )
})

it.each([6, -6])('takes a sudden step of %d kPa in the zero of bc for a sensor fault', async (stepKpa) => {
  await expectSensorFault(
    tamper(later, 'bc', 0, (kpa) => kpa + stepKpa),
    'bc',
    { state },
  )
})

it.each([
  ['offset', (kpa: number) => kpa + 8],
  ['dead', () => 0.5],
])('closes the fault of a bc sensor that was %s, although another was replaced meanwhile', async (_, spoil) => {
  const frames = valveFrames(200)
  const mended = between(frames, 100)
  const place = { train: 'sim-1', part: VALVE, topology: 'brake', component: 'reservoir' }
  const replaced = eventAt(0, {
    kind: 'part-replaced',
    ...place,
    effective: mended[0].start,
    recorded: mended[0].start,
  })
  const feed = [...between(frames, 0, 70), ...tamper(between(frames, 70, 100), 'bc', 0, spoil), replaced, ...mended]
  expect(brief((await runEmbedded(topology, feed)).faults)).toEqual(['open sensor bc', 'closed sensor bc'])
})

it.each(['bc', 'cv1'])('follows the zero of %s as it drifts below what the recorder keeps', async (component) => {
  const drifting = valveFrames(130, { faults: [{ condition: 'sensor', component, size: -2, after: 60 }] })
  await expectSensorFault(
    tamper(drifting, component, 0, (kpa) => Math.max(0, kpa + 0.3)),
    component,
  )
})

it('still finds a leak behind a drifting sensor', async () => {
  const injected = [
    { condition: 'sensor', size: 1, after: 60 },
    { condition: 'external-leak', after: 110 },
  ]
  const { faults } = await runEmbedded(topology, valveFrames(130, { faults: injected }))
  expect(brief(faults)).toEqual(['open sensor bc', 'open external-leak'])
})

it('finds a valve that goes silent while its sibling brakes', async () => {
  await expectSensorFault(
    carFrames(85).filter(({ part, start }) => part !== VALVE || start < later[0].start),
    'bc',
  )
})

it('finds a leak and a stuck sensor in readings that stand still when sound', async () => {
  const settings = { noise: 0.2, channels: ['demand', 'cv1', 'bc'] as const }
  const quiet = valveFrames(80, { settings, faults: [{ condition: 'external-leak', after: 60 }] })
  const rounded = ['cv1', 'bc'].reduce((frames, name) => tamper(frames, name, 0, Math.round), quiet)
  expect(brief((await runEmbedded(topology, rounded)).faults)).toEqual(['open external-leak'])
  const stuck = tamper(rounded, 'bc', fromMicros, () => 200)
  await expectDragging(stuck, 'bc')
})

it('accepts sensors rounded to whole kPa', async () => {
  const rounded = ['cv1', 'bc', 'cv2', 'reservoir'].reduce((frames, name) => tamper(frames, name, 0, Math.round), all)
  const { faults, health } = await runEmbedded(topology, rounded)
  expect([faults, health.at(-1)!.status]).toEqual([[], 'healthy'])
})
