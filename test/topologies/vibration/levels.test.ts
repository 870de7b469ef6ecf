import { describe, expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import type { Frame } from '../../../schemas/frame.ts'
import type { Health } from '../../../schemas/health.ts'
import { eventAt } from '../../support/gauge.ts'
import { captures, changed, judge, PLACE } from './captures.ts'
import { metresOf, signal, signals } from './signals.ts'

const POINTS = ['A1', 'A2', 'A3', 'A4']
const random = new Random(1)
const hiss = () => 0.01 * random.normal()
const onPoints = (frames: Frame[], points: string[], change: (sample: number, index: number) => number) =>
  frames.map((frame) => points.reduce((own, point) => changed(own, `${point}.acceleration`, change), frame))
const withSpeed = (frames: Frame[], kmh: number) => frames.map((frame) => changed(frame, 'speed', () => kmh))
const statusesFrom = (health: Health[], { start }: Frame) => [
  ...new Set(health.filter(({ time }) => time > start).map(({ status }) => status)),
]

describe('dead sensors', () => {
  it.each([2, 4])('blames %d of four, and no sound axle box', async (count) => {
    const dead = onPoints(captures(1, 8), POINTS.slice(0, count), hiss)
    const { latest, health } = await judge([...captures(0, 1), ...dead])
    expect(latest.map(({ condition }) => condition)).toEqual(['sensor'])
    expect(POINTS.filter((point) => latest[0].summary.includes(point))).toEqual(POINTS.slice(0, count))
    expect(statusesFrom(health, dead[0])).toEqual(['unknown'])
  })

  it.each([
    ['hiss', hiss],
    ['mains hum', (_: number, at: number) => 3 * Math.sin((2 * Math.PI * at) / 160) + hiss()],
    ['hiss after two seconds', (x: number, at: number) => (at < 16_000 ? x : hiss())],
  ])('does not believe a lone calibrated point that gives %s', async (_, change) => {
    const { health } = await judge(onPoints([signal(0)], ['A1'], change))
    expect(health.at(-1)).toMatchObject({ status: 'unknown', reason: 'A1 is too quiet to be believed.' })
  })

  it('sets an uncalibrated point against its past, also at a new speed, until it is replaced', async () => {
    const dead = signals(2, 8, { unit: '1', rms: 0.1, kmh: 160 })
    const feed = [...signals(0, 2, { unit: '1' }), ...dead]
    const { named, health } = await judge(feed)
    expect([named, statusesFrom(health, dead[0])]).toEqual([['sensor A1.acceleration'], ['unknown']])
    const next = signal(8, { unit: '1', rms: 0.1 })
    const at = { ...PLACE, topology: 'vibration', effective: next.start - 1, recorded: next.start - 1 }
    const replaced = eventAt(0, { ...at, kind: 'part-replaced', component: 'A1.acceleration' })
    expect((await judge([...feed, replaced, next])).health.at(-1)!.status).toBe('healthy')
  })

  it.each([0, 1, 2])('believes a point whose level grows with speed to the power %d', async (power) => {
    const frames = [300, 30, 120, 20, 250].map((kmh, at) => signal(at, { kmh, rms: 10 * (kmh / 100) ** power }))
    const { faults, health } = await judge(frames)
    expect(faults).toEqual([])
    expect(health.filter(({ status, reason }) => status !== 'healthy' && !/turned too/.test(reason!))).toEqual([])
  })
})

describe('a speed that says that the train stands', () => {
  it.each([0, 8])('is not believed at %d km/h while the axle box vibrates as in running', async (kmh) => {
    const stuck = withSpeed(signals(2, 6), kmh)
    const { named, health } = await judge([...signals(0, 2), ...stuck])
    expect([named, statusesFrom(health, stuck[0])]).toEqual([['sensor speed'], ['unknown']])
    const mended = await judge([...signals(0, 2), ...stuck, ...signals(6, 11)])
    expect(mended.health.at(-1)!.status).toBe('healthy')
  })

  it('keeps the status of a train that does stand', async () => {
    const { faults, health } = await judge([...signals(0, 2), ...signals(2, 8, { kmh: 0, rms: 0.3 })])
    expect([faults, health.at(-1)!.status]).toEqual([[], 'healthy'])
  })
})

describe('a whole bogie that is far louder than its past', () => {
  it('is an anomaly if it stays so', async () => {
    const loud = captures(2, 10)
    const { latest, health } = await judge([...onPoints(captures(0, 2), POINTS, (x) => x / 8), ...loud])
    expect(latest).toMatchObject([{ condition: 'anomaly', summary: expect.stringContaining('its own past') }])
    expect(statusesFrom(health, loud[0])).toEqual(['degraded', 'faulty'])
  })

  it('opens nothing for one stretch of rough track', async () => {
    const { faults, health } = await judge([...signals(0, 2), signal(2, { rms: 100 }), ...signals(3, 5)])
    expect(faults).toEqual([])
    expect([...new Set(health.map(({ status }) => status)), health.at(-1)!.status]).toEqual([
      'healthy',
      'degraded',
      'healthy',
    ])
  })
})

describe('impacts against the wheel and the track', () => {
  it.each([680, 760, 840, 920, 1250])('names a flat on a wheel of %d mm whose diameter is not given', async (mm) => {
    expect((await judge(signals(0, 2, { impacts: [[metresOf(1, mm), 12]] }))).named).toEqual(['wheel-flat A1'])
  })

  it.each([4.8, 5.6, 6.5, 12.5])('opens nothing on joints %d m apart, and still finds a race there', async (metres) => {
    expect((await judge(signals(0, 3, { impacts: [[metres, 12]] }))).named).toEqual([])
    const impacts = [[metres, 12] as const, [metresOf(8.3), 4] as const]
    expect((await judge(signals(0, 3, { impacts }))).named).toEqual(['bearing-defect A1'])
  })

  it.each([
    ['every box', POINTS, { status: 'healthy' }],
    ['one box, as a broken cage does', ['A1'], { status: 'unknown', reason: expect.stringMatching(/^A1 alone/) }],
  ])('tells joints from a defect where slow impacts strike %s', async (_, struck, expected) => {
    const boxes = POINTS.map((point, at) => {
      const [own] = signal(at, { impacts: struck.includes(point) ? [[6.6, 12]] : [] }).channels
      return { ...own, name: `${point}.acceleration` }
    })
    const { channels, ...frame } = signal(0)
    expect((await judge([{ ...frame, channels: [...boxes, channels[1]] }])).health.at(-1)).toMatchObject(expected)
  })

  it('does not call strong impacts healthy because sleepers could give them', async () => {
    const frames = [signal(0, { impacts: [[metresOf(5.2), 6]] })]
    const reason = expect.stringContaining('impacts 5.2 times a revolution')
    expect((await judge(frames)).health.at(-1)).toMatchObject({ status: 'unknown', reason })
    expect((await judge(frames, { outerOrder: 5.2 })).named).toEqual(['outer-race A1'])
  })

  it("says that a race's name rests on the wheel's diameter, unless that is given", async () => {
    const summaryOf = async (options: object) =>
      (await judge([signal(0, { impacts: [[metresOf(8.3), 4]] })], { outerOrder: 8.3, ...options })).latest[0].summary
    expect(await summaryOf({})).toContain('no diameter was given')
    expect(await summaryOf({ wheelDiameterMm: 920 })).not.toContain('diameter')
  })
})
