import { describe, expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { checkSteps } from '../../../index.ts'
import { ORDERS } from '../../../simulator/vibration/bogie.ts'
import { CAPTURE_EVERY_MICROS, runBogie } from '../../../simulator/vibration/index.ts'
import { bearingOf, options } from '../../../topologies/vibration/options.ts'
import { eventAt } from '../../support/gauge.ts'
import { recut } from '../../support/recut.ts'
import { capture, captures, changed, defect, judge, only, PLACE, START_MICROS, topologyWith } from './captures.ts'

const OUTER = [defect('outer-race', -10)]

describe('defects', () => {
  it.each(['outer-race', 'inner-race', 'roller'])('names %s from one capture, on its own axle box', async (race) => {
    expect((await judge([capture(0, [defect(race, -8)])], ORDERS)).named).toEqual([`${race} A2`])
  })

  it.each(['outer', 'inner'])('without geometry, says that it resembles an %s race', async (race) => {
    const { latest } = await judge([capture(0, [defect(`${race}-race`, -8)])])
    const summary = expect.stringContaining(`resembles an ${race} race`)
    expect(latest).toMatchObject([{ condition: 'bearing-defect', component: 'A2', summary }])
  })

  it('follows the speed within a capture, which a constant speed cannot', async () => {
    const braking = capture(0, OUTER, { kmh: 60, metresPerSecondSquared: -1, seconds: 4 })
    const orderOf = async (frame: typeof braking) => (await judge([frame], ORDERS)).latest[0]?.evidence.values
    const [followed, blurred] = [await orderOf(braking), await orderOf(changed(braking, 'speed', () => 53))]
    expect(followed.order / ORDERS.outerOrder).toBeCloseTo(1.025, 1)
    expect(followed.share).toBeGreaterThan(1.5 * (blurred?.share ?? 0))
  })

  it('adds up evidence that one capture does not give', async () => {
    const [sound, faint] = [capture(0), captures(1, 13, [defect('outer-race', -22)])]
    for (const one of faint) expect((await judge([sound, one], ORDERS)).named).toEqual([])
    expect((await judge([sound, ...faint], ORDERS)).named).toEqual(['outer-race A2'])
  })

  it('needs less evidence for a lone recording, but not on a bogie in service', async () => {
    const faint = capture(1, [defect('outer-race', -21)])
    const alone = (frame: typeof faint) => only(frame, 'A2.acceleration', 'speed')
    expect((await judge([alone(faint)], ORDERS)).named).toEqual(['outer-race A2'])
    expect((await judge([capture(0), faint].map(alone), ORDERS)).named).toEqual([])
    const { named, health } = await judge([faint], ORDERS)
    expect([named, health.at(-1)!.status]).toEqual([[], 'degraded'])
  })

  it.each([40, 300])('puts a flat on its own wheel at %d km/h', async (kmh) => {
    const frames = captures(0, 2, [defect('wheel-flat', 30, 'A3')], { kmh, seconds: 4 })
    expect((await judge(frames)).named).toEqual(['wheel-flat A3'])
  })

  it("does not blame the axle's other wheel where one band hears the flat as well there", async () => {
    const faults = [{ ...defect('wheel-flat', 30), part: PLACE.part, component: 'A3', onsetMicros: 0 }]
    const random = new Random(1).fork('wheelFlat').fork(14)
    const run = { ...PLACE, startMicros: START_MICROS, durationMicros: 4 * CAPTURE_EVERY_MICROS, faults, random }
    expect((await judge([...runBogie(run, PLACE.part, 40 + (260 * 14) / 19)])).named).toEqual(['wheel-flat A3'])
  })

  it('finds a flat and a bearing defect on one axle box', async () => {
    const { named } = await judge(captures(0, 2, [defect('wheel-flat', 30), defect('outer-race', -5)]), ORDERS)
    expect(named.toSorted()).toEqual(['outer-race A2', 'wheel-flat A2'])
  })

  it('names a race on jointed rail, whose harmonics lie near the shaft', async () => {
    const { faults } = await judge([capture(6, [defect('outer-race', -5)])], ORDERS)
    expect(faults.map(({ condition }) => condition)).toEqual(['outer-race'])
  })

  it('calls lines that fit none of the orders an anomaly', async () => {
    const { latest } = await judge([capture(0, OUTER)], { outerOrder: 6.2, innerOrder: 7.8, rollerOrder: 5.1 })
    expect(latest).toMatchObject([{ condition: 'anomaly', advice: expect.stringContaining('check the orders') }])
  })

  it('explains with a marked spectrum, a waveform and a trend, and gives each level in health', async () => {
    const { latest, health } = await judge([capture(0, OUTER)], ORDERS)
    const { plots, values } = latest[0].evidence
    expect(plots.map(({ title }) => title.split(',')[0])).toEqual(['Envelope spectrum', 'Waveform', 'Trend'])
    const [observed, marks] = plots[0].series
    const highest = observed.y.indexOf(Math.max(...observed.y.slice(10)))
    expect(plots[0].x[highest]).toBeCloseTo(values.order, 1)
    expect(marks.y[highest]).toBeGreaterThan(0)
    const { indicators } = health.at(-1)!
    for (const name of ['rms', 'peak', 'kurtosis', 'inner-race', 'roller', 'wheel-flat'])
      expect(indicators[`A1.${name}`]).toBeGreaterThan(0)
    expect(indicators['A2.outer-race']).toBeGreaterThan(2 * indicators['A3.outer-race'])
  })

  it('raises the severity of one fault as the defect grows', async () => {
    const frames = [-20, -5, 12].flatMap((size, at) => captures(6 * at, 6 * at + 6, [defect('outer-race', size)]))
    const { faults, named } = await judge(frames, ORDERS)
    expect(named).toEqual(['outer-race A2'])
    expect([...new Set(faults.map(({ severity }) => severity))]).toEqual(['watch', 'plan', 'urgent'])
  })
})

describe('sound and doubtful points', () => {
  it('opens nothing on joints, switches and corrugation', async () => {
    const frames = Array.from({ length: 20 }, (_, index) => capture(index, [], { kmh: 40 + 13 * index }))
    const { named, health } = await judge(frames)
    expect([named, health.at(-1)!.status]).toEqual([[], 'healthy'])
  })

  it('calls a loud point with no lines an anomaly, and never healthy', async () => {
    const { named, health } = await judge(captures(0, 3, [defect('anomaly', 18)]))
    expect(named).toEqual(['anomaly A2'])
    expect(health.filter(({ status }) => status === 'healthy')).toEqual([])
  })

  it('sets a lone point against its own past', async () => {
    const frames = [...captures(0, 4), ...captures(4, 12, [defect('anomaly', 22)])]
    const { latest } = await judge(frames.map((frame) => only(frame, 'A2.acceleration', 'speed')))
    expect(latest).toMatchObject([{ condition: 'anomaly', summary: expect.stringContaining('its own past') }])
  })

  it.each([
    ['no speed', [only(capture(0), 'A1.acceleration')], /no speed/],
    ['a standing train', [changed(capture(0), 'speed', () => 0)], /turned too little/],
    ['missing samples', [changed(capture(0), 'A3.acceleration', (x, at) => (at % 9 ? x : NaN))], /A3/],
    ['a loose sensor', [changed(capture(0), 'A3.acceleration', (x) => x / 100)], /A3 is too quiet/],
  ])('says why it cannot judge %s', async (_, frames, reason) => {
    const { health } = await judge(frames)
    expect(health.at(-1)).toMatchObject({ status: 'unknown', reason: expect.stringMatching(reason) })
    expect(health.filter(({ status }) => status === 'healthy')).toEqual([])
  })

  it('opens a sensor fault for one that stays quiet', async () => {
    const frames = captures(0, 8).map((frame) => changed(frame, 'A3.acceleration', (x) => x / 100))
    expect((await judge(frames)).named).toEqual(['sensor A3.acceleration'])
  })
})

describe('frames and events', () => {
  it('gives the same fault however a capture is cut, and keeps the rules for steps', async () => {
    const frames = captures(0, 2, OUTER, { seconds: 4 })
    const lives = async (feed: typeof frames) =>
      (await judge(feed, ORDERS)).faults.map(({ condition, component, since, time }) => [
        condition,
        component,
        since,
        time,
      ])
    const pieces = recut(frames, new Random(1), 20_000)
    expect(await lives(frames)).not.toEqual([])
    expect(await lives(pieces)).toEqual(await lives(frames))
    await checkSteps(await topologyWith(ORDERS), pieces)
  })

  it('ends a flat on reprofiling, and a bearing defect only on replacement', async () => {
    const sick = captures(0, 2, [defect('wheel-flat', 30, 'A3'), ...OUTER])
    const at = { ...PLACE, effective: capture(2).start - 1, recorded: capture(2).start - 1 }
    const reprofiled = eventAt(0, { ...at, kind: 'wheels-reprofiled', topology: null })
    const replaced = eventAt(1, { ...at, kind: 'part-replaced', topology: 'vibration', component: 'A2' })
    const openAfter = async (...events: (typeof replaced)[]) =>
      (await judge([...sick, ...events, capture(2)], ORDERS)).latest.flatMap((fault) =>
        fault.state === 'closed' ? [] : fault.condition,
      )
    expect(await openAfter(reprofiled)).toEqual(['outer-race'])
    expect(await openAfter(replaced)).toEqual(['wheel-flat'])
  })
})

it("derives the orders of a 6205 bearing from its dimensions, and lets a point's own settings come first", () => {
  const geometry = { rollers: 9, rollerDiameterMm: 7.94, pitchDiameterMm: 39.04 }
  const given = options.parse({ outerOrder: 8.6, points: { A1: { geometry } } })
  expect(bearingOf(given, 'A1').orders).toEqual({
    'outer-race': expect.closeTo(3.585, 2),
    'inner-race': expect.closeTo(5.415, 2),
    roller: expect.closeTo(4.713, 2),
  })
  expect(bearingOf(given, 'A2').orders).toEqual({ 'outer-race': 8.6 })
})
