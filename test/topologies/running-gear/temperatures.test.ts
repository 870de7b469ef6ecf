// With thermometers alone, nothing but the other thermometers tells wear from load and weather.
import { expect, it } from 'vitest'
import { DAY_MICROS, MINUTE_MICROS } from '../../../schemas/time.ts'
import { buildRunningGear } from '../../../topologies/running-gear/index.ts'
import { BOGIES, rigLog, START, type TrainLog, trainLog } from './logs.ts'
import { alter, bundle, day, PART, run } from './support.ts'

const topology = buildRunningGear(bundle, { baselineMicros: 10 * DAY_MICROS })
const lone = [PART]
const boxes = { A1: 22, A2: 22, A3: 22, A4: 22 }
const hotter =
  (points: RegExp, factor: number, fromDays = 11, parts = /car1.bogie2/): TrainLog['heat'] =>
  (part, point, days) =>
    parts.test(part) && points.test(point) && days >= fromDays ? factor : 1
const judge = (log: TrainLog) => run(trainLog({ days: 14, ...log }), topology)

it.each<[string, TrainLog, RegExp, string]>([
  ['a lone gearbox', { parts: lone, points: { C1: 30, C2: 30 }, heat: hotter(/./, 2) }, /anomaly C/, 'plan'],
  ['every point of a lone bogie', { parts: lone, heat: hotter(/./, 1.5) }, /anomaly/, 'watch'],
  ['both bearings of a motor', { heat: hotter(/B/, 1.7) }, /wear B/, 'urgent'],
  ['all axle boxes of a bogie', { points: boxes, heat: hotter(/A/, 1.8) }, /anomaly A/, 'plan'],
  [
    'two freely named boxes',
    { points: { l1: 22, r1: 22, l2: 22, r2: 22 }, heat: hotter(/1/, 1.8) },
    /anomaly .1/,
    'plan',
  ],
])('reports %s that heat together', async (_, log, fault, severity) => {
  const { named, faults, statuses } = await judge(log)
  expect(named.length).toBeLessThanOrEqual(fault.source.startsWith('wear') ? 2 : 1)
  for (const each of named) expect(each).toMatch(new RegExp(`^${PART} ${fault.source}`))
  expect([faults.at(-1)?.severity, faults.at(-1)?.state]).toEqual([severity, 'open'])
  expect(statuses(day(11.9))).not.toContain('healthy')
})

it.each([
  ['axle boxes', /A/, 1],
  ['motors', /B/, 0],
])('blames no bearing when the %s of a whole car heat, and does not call them healthy', async (_, points, notices) => {
  const { named, statuses } = await judge({ points: { ...boxes, B1: 48 }, heat: hotter(points, 1.8, 11, /car1/) })
  expect(named).toEqual(Array(notices).fill(expect.stringMatching(`^${BOGIES[0]} anomaly A`)))
  expect(statuses(day(11.5))).not.toContain('healthy')
})

it.each([
  [{ A1: 22, B1: 48 }, 0.35],
  [{ A1: 22, B1: 48 }, 0.8],
  [{ A1: 22, A2: 22, B1: 48, B2: 36 }, 0.35],
])('keeps a lone bogie with %o healthy while its motor heats %d times as much', async (points, factor) => {
  const { named, statuses } = await judge({ parts: lone, points, heat: hotter(/B/, factor) })
  expect([named, statuses(day(11))]).toEqual([[], new Set(['healthy'])])
})

it.each([lone, BOGIES])('names a hot axle box beside a cut-out motor (%#)', async (...parts) => {
  const heat: TrainLog['heat'] = (...at) => hotter(/B/, 0.45)!(...at) * hotter(/A1/, 2)!(...at)
  expect((await judge({ parts, heat })).named).toEqual([`${PART} wear A1`])
})

it.each<[string, string[], number]>([
  ['a lone bogie', lone, 3],
  ['a train', BOGIES, 3],
  ['a train', BOGIES, 10],
])('blames nothing on %s (%j) whose motors were cut out for the first %d days', async (_, parts, until) => {
  const heat: TrainLog['heat'] = (part, point, days) =>
    /car1/.test(part) && /B/.test(point) && days < until ? 0.35 : 1
  const { named } = await judge({ parts, heat })
  expect(named.filter((fault) => !fault.endsWith('anomaly null'))).toEqual([])
})

const spring: TrainLog = { parts: lone, points: { A1: 22 }, days: 45, air: (days) => 5 + 0.4 * days }

it.each<[string, TrainLog]>([
  ['stands each night', { without: ['ambient'] }],
  ['never stands', { without: ['ambient'], isContinuous: true }],
  ['has no speed', { without: ['ambient', 'speed'] }],
  ['is a gearbox that never stands', { without: ['ambient'], isContinuous: true, points: { C1: 30, C2: 30 } }],
])('does not take spring for wear on a lone part with no ambient that %s', async (_, log) => {
  expect((await judge({ ...spring, ...log })).named).toEqual([])
})

it('takes the air from its standstills, and so finds wear in autumn', async () => {
  const autumn = { air: (days: number) => 25 - 0.4 * days, heat: hotter(/A1/, 1.6, 40) }
  const { named, statuses } = await judge({ ...spring, ...autumn, without: ['ambient'] })
  expect([named, statuses(day(11), day(40))]).toEqual([[`${PART} wear A1`], new Set(['healthy'])])
})

it('keeps the notice on a hot gearbox open after the season could explain its heat', async () => {
  const gearbox = { parts: lone, points: { C1: 30, C2: 30 }, isContinuous: true, heat: hotter(/./, 1.9) }
  const { named, faults, statuses } = await judge({ ...gearbox, days: 50, without: ['ambient'] })
  expect([named.length, faults.at(-1)!.state]).toEqual([1, 'open'])
  expect(statuses(day(12))).not.toContain('healthy')
})

it.each([lone, BOGIES.slice(0, 2)])(
  'does not learn a bearing that fails during its baseline (%#)',
  async (...parts) => {
    const { named, statuses } = await judge({ parts, heat: hotter(/A1/, 1.7, 5.5) })
    expect(named).toEqual([`${PART} wear A1`])
    expect(statuses(day(10.5))).not.toContain('healthy')
  },
)

it('does not make a planned fault urgent for one hot window', async () => {
  const frames = trainLog({ days: 16, heat: hotter(/B1/, 1.19) })
  const spiked = frames.map((frame) => {
    let sample = 0
    const spike = (celsius: number) => celsius + (sample++ < 10 ? 12 : 0)
    return frame.start === day(15.5) ? alter([frame], 'B1.temperature', 0, spike)[0] : frame
  })
  const { named, faults } = await run(spiked, topology)
  expect([named, faults.at(-1)!.severity]).toEqual([[`${PART} wear B1`], 'plan'])
})

it('does not close the fault of a warm bearing when its neighbour overtakes it', async () => {
  const heat: TrainLog['heat'] = (...at) => hotter(/B1/, 1.19)!(...at) * hotter(/B2/, 1.3, 15)!(...at)
  const { named, faults } = await judge({ days: 20, heat })
  expect(named).toEqual([`${PART} wear B1`, `${PART} wear B2`])
  expect(faults.filter(({ state }) => state === 'closed')).toEqual([])
})

it('reports a tenfold vibration of a quiet machine, and does not learn it', async () => {
  const frames = rigLog(60, (minute) => ({ 'pump.vibration': [minute < 25 ? 0.12 : 1.2, 'm/s2'] }))
  const { named, faults, statuses } = await run(
    frames,
    buildRunningGear(bundle, { baselineMicros: 15 * MINUTE_MICROS }),
  )
  expect([named, statuses(START + 26 * MINUTE_MICROS, Infinity, 'rig')]).toEqual([
    ['rig wear pump'],
    new Set(['faulty']),
  ])
  expect(faults[0].summary).toContain('stood during its baseline')
})

it('learns a rise as running in, on a rig with a baseline of minutes', async () => {
  const frames = rigLog(25, (minute) => ({ 'pump.vibration': [minute < 8 ? 2 : 3.4, 'm/s2'] }))
  const { named } = await run(frames, buildRunningGear(bundle, { baselineMicros: 15 * MINUTE_MICROS }))
  expect(named).toEqual([])
})

it('keeps its status while it creeps out of the depot, but not for hours', async () => {
  const frames = trainLog({ parts: lone, days: 13 }).map((frame) => {
    let sample = 0
    if (frame.start === day(11 + 5 / 24)) return alter([frame], 'speed', 0, () => (sample++ < 20 ? 0 : 6))[0]
    return frame.start >= day(12 + 2 / 24) && frame.start < day(12.25)
      ? alter([frame], 'speed', 0, () => 5 + (sample++ % 3))[0]
      : frame
  })
  const { statuses } = await run(frames, topology)
  expect([statuses(day(11), day(12)), statuses(day(12.15), day(12.25))]).toEqual([
    new Set(['healthy']),
    new Set(['unknown']),
  ])
})

it('still says why a part is unknown once it is parked', async () => {
  const { health } = await judge({ parts: lone, days: 2 })
  expect(health.at(-1)!.reason).toMatch(/^Learning its baseline/)
})
