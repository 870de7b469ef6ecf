import { describe, expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { admit, type Frame, runEmbedded, SECOND_MICROS } from '../../../index.ts'
import { around, brief, eventAt, frameAt, gauge, secondsOf } from '../../support/gauge.ts'

const constant = (value: number, count: number) => Array.from({ length: count }, () => value)

describe('sensor checks', () => {
  it.each([
    ['NaN', Number.NaN, 54, /no readings/],
    ['infinity', Infinity, 54, /impossible/],
    ['an impossible value', 5000, 54, /impossible readings, such as 5000 kPa/],
    ['a stuck value', 0.25, 80, /stuck at 0.25 kPa/],
  ])('open one sensor fault on %s, and the part is never healthy again', async (_what, value, seconds, summary) => {
    const { faults, health } = await runEmbedded(gauge(), [frameAt(0, [...around(0, 50), ...constant(value, 200)])])
    expect(brief(faults)).toEqual([`${seconds} open sensor A1.level`])
    expect(faults[0].summary).toMatch(summary)
    expect(secondsOf(faults[0].since)).toBe(50)
    const after = health.filter(({ time }) => secondsOf(time) >= seconds)
    expect(new Set(after.map(({ status }) => status))).toEqual(new Set(['unknown']))
    expect(after.at(-1)!.reason).toMatch(summary)
  })

  it('take a channel that stops coming as missing', async () => {
    const both = { 'A1.level': around(0, 10), 'A2.level': around(0, 10) }
    const { faults, health } = await runEmbedded(gauge(), [frameAt(0, both), frameAt(10, around(0, 10))])
    expect(brief(faults)).toEqual(['14 open sensor A2.level'])
    expect(health.at(-1)!.status).toBe('unknown')
  })

  it('still find a fault from the sensors that remain', async () => {
    const frame = frameAt(0, { 'A1.level': [...around(0, 20), ...around(2, 5)], 'A2.level': constant(Number.NaN, 25) })
    const { faults, health } = await runEmbedded(gauge(), [frame])
    expect(brief(faults)).toEqual(['4 open sensor A2.level', '20 open wear A1'])
    expect(health.at(-1)!.status).toBe('faulty')
  })

  it('close the fault only after a long unbroken run of good data', async () => {
    const flaky = [...constant(5000, 6), ...around(0, 15), 5000, ...around(0, 30)]
    expect(brief((await runEmbedded(gauge(), [frameAt(0, flaky)])).faults)).toEqual([
      '4 open sensor A1.level',
      '41 closed sensor A1.level',
    ])
  })

  it('never let a dead sensor close a fault', async () => {
    const { faults } = await runEmbedded(gauge(), [frameAt(0, [...around(2, 5), ...constant(Number.NaN, 500)])])
    expect(brief(faults)).toEqual(['0 open wear A1', '9 open sensor A1.level'])
  })

  it('raise nothing for one wild reading, a parked train or a channel that never varied', async () => {
    const parked = frameAt(0, {
      'A1.level': [...around(0, 50), ...constant(0, 500)],
      speed: [...constant(80, 50), ...constant(0, 500)],
    })
    for (const frame of [frameAt(0, [...around(0, 9), 5000, ...around(0, 9)]), parked, frameAt(0, constant(0, 500))]) {
      expect((await runEmbedded(gauge(), [frame])).faults).toEqual([])
    }
  })

  it('start afresh on a replaced sensor', async () => {
    const replaced = eventAt(10, { kind: 'part-replaced', component: 'A1.level' })
    const { faults, health } = await runEmbedded(gauge(), [
      frameAt(0, constant(5000, 10)),
      replaced,
      frameAt(10, around(0, 3)),
    ])
    expect(brief(faults)).toEqual(['4 open sensor A1.level', '10 closed sensor A1.level'])
    expect(health.at(-1)!.status).toBe('healthy')
  })

  it('find a probe that is still stuck on a new bearing', async () => {
    const replaced = eventAt(100, { kind: 'part-replaced', component: 'A1' })
    const feed = [frameAt(0, [...around(0, 50), ...constant(0.25, 50)]), replaced, frameAt(100, constant(0.25, 50))]
    expect(brief((await runEmbedded(gauge(), feed)).faults).slice(1)).toEqual([
      '100 closed sensor A1.level',
      '130 open sensor A1.level',
    ])
  })

  it('stay failed when only the recorder is replaced, and when an inspection blames them', async () => {
    const dead = (from: number) => frameAt(from, { 'A1.level': around(0, 10), 'A2.level': constant(5000, 10) })
    const [{ id }] = (await runEmbedded(gauge(), [dead(0)])).faults
    const recorder = eventAt(10, { kind: 'part-replaced', component: 'sensor' })
    const finding = eventAt(10, { kind: 'inspection-finding', fault: id, finding: 'sensor' })
    const { faults, health } = await runEmbedded(gauge(), [dead(0), recorder, finding, dead(10)])
    expect(brief(faults)).toEqual(['4 open sensor A2.level', '10 acknowledged sensor A2.level'])
    expect(health.at(-1)!.status).toBe('unknown')
  })

  it('make a backlog unknown, and open no fault, where they fail only within it', async () => {
    const backlog = frameAt(0, { 'A1.level': around(0, 100), 'A2.level': constant(Number.NaN, 100) })
    const live = (from: number) => frameAt(from, { 'A1.level': around(0, 40), 'A2.level': around(0, 40) })
    const { faults, health } = await runEmbedded(gauge(), [live(500), backlog, live(540)])
    expect(faults).toEqual([])
    expect(health.findLast(({ late }) => late)!.status).toBe('unknown')
    expect(health.at(-1)).toMatchObject({ status: 'healthy', late: false })
  })

  it.each([0.25, 2])('do not let a backlog believe a sensor that is known to be stuck, at %d', async (level) => {
    const stuck = frameAt(0, [...around(0, 50), ...constant(0.25, 50)])
    const { faults, health } = await runEmbedded(gauge(), [
      stuck,
      frameAt(500, [0.25]),
      frameAt(100, constant(level, 100)),
    ])
    expect(brief(faults)).toEqual(['80 open sensor A1.level'])
    expect(new Set(health.filter(({ late }) => late).map(({ status }) => status))).toEqual(new Set(['unknown']))
  })

  it('blank an oscillation that clips, and not one that is merely loud', async () => {
    const sensor = { failAfterMicros: 50 * SECOND_MICROS, saturation: { leastMagnitude: 1, blockSamples: 500 } }
    const chain = admit({ channels: [{ name: 'A1.level', unit: 'kPa', presence: 'required', sensor }] })
    const random = new Random(1)
    const noise = Array.from({ length: 1000 }, () => 3 * random.normal())
    const lastOf = async (samples: number[]) =>
      ((await runEmbedded(chain, [frameAt(0, samples)])).results.at(-1)!.value as Frame).channels[0].samples.at(-1)
    expect(await lastOf(noise)).toBeCloseTo(noise.at(-1)!)
    expect(await lastOf(noise.map((value) => Math.max(-5, Math.min(5, value))))).toBeNaN()
  })
})

describe('silence', () => {
  const pair = (from: number, to: number, parts: string[], speed = 80) =>
    Array.from({ length: (to - from) / 10 }, (_, index) =>
      parts.map((part) => frameAt(from + 10 * index, { 'A1.level': around(0, 10), speed: [speed] }, { part })),
    ).flat()

  it('is a sensor fault of a part whose siblings go on, until it has been back for as long', async () => {
    const { faults, health } = await runEmbedded(gauge(), [
      ...pair(0, 20, ['a', 'b']),
      ...pair(20, 200, ['a']),
      ...pair(200, 210, ['a', 'b']),
      ...pair(210, 300, ['a']),
      ...pair(300, 370, ['a', 'b']),
    ])
    expect(brief(faults)).toEqual(['80 open sensor null', '360 closed sensor null'])
    const statuses = health.filter(({ part }) => part === 'b').map(({ status }) => status)
    expect(statuses.join(' ')).toMatch(/^healthy( unknown)+ healthy$/)
  })

  it('is reported again if a replacement does not end it', async () => {
    const replaced = eventAt(100, { kind: 'part-replaced', part: 'b' })
    const feed = [...pair(0, 20, ['a', 'b']), ...pair(20, 100, ['a']), replaced, ...pair(100, 200, ['a'])]
    expect(brief((await runEmbedded(gauge(), feed)).faults)).toEqual([
      '80 open sensor null',
      '100 closed sensor null',
      '160 open sensor null',
    ])
  })

  it('is not raised against a part that sends long frames, each at its end', async () => {
    const feed = [0, 200, 400].flatMap((from) => [
      ...pair(from, from + 200, ['a']),
      frameAt(from, around(0, 200), { part: 'b' }),
    ])
    expect((await runEmbedded(gauge(), feed)).faults).toEqual([])
  })

  it('is not raised by a night in the depot, a tunnel, or long frames', async () => {
    const parked = [...pair(0, 20, ['a', 'b']), ...pair(20, 500, ['a'], 0)]
    const tunnel = [...pair(0, 20, ['a', 'b']), ...pair(5000, 5020, ['a', 'b'])]
    const long = [0, 500].flatMap((from) => ['a', 'b'].map((part) => frameAt(from, around(0, 500), { part })))
    for (const feed of [parked, tunnel, long]) expect((await runEmbedded(gauge(), feed)).faults).toEqual([])
  })
})
