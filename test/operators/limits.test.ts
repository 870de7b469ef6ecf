import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { checkSteps, defineTopology, EmbeddedDriver, type Limits, RESTART, runEmbedded } from '../../index.ts'
import type { FeedEntry } from '../../runtime/embedded.ts'
import { around, at, brief, eventAt, frameAt, gauge, secondsOf } from '../support/gauge.ts'
import { recut } from '../support/recut.ts'

const limited = (limit: Partial<Limits[string]>) => gauge(undefined, { high: { channel: 'oil*', for: '5s', ...limit } })
/** The gauge's own detector finds nothing in these, and has no use for `oil`. */
const oilAt = (seconds: number, readings: Record<string, number[]>, part = 'car1/bogie1') =>
  frameAt(seconds, { 'A1.level': around(0, Object.values(readings)[0].length), ...readings }, { part })
const times = (count: number, value: number) => Array<number>(count).fill(value)
const ramp = (count: number, from: number, perSecond: number) =>
  times(count, 0).map((_, index) => Math.round(from + perSecond * index))
const faultsOf = async (limit: Partial<Limits[string]>, ...feed: FeedEntry[]) =>
  (await runEmbedded(limited(limit), feed)).faults

describe('a level', () => {
  it('opens a fault once it has held, from the first frame, and quotes the reading', async () => {
    const [fault] = await faultsOf({ above: 90 }, oilAt(0, { oil: [91, 92, 93, 94, 95.5] }))
    expect(fault).toMatchObject({ condition: 'high', component: 'oil', severity: 'plan', since: at(0), time: at(4) })
    expect(fault.summary).toBe('oil reads 95.5 kPa, over its limit of 90 kPa.')
    expect(fault.evidence.plots[0].series.map(({ y }) => y.at(-1))).toEqual([95.5, 90])
  })

  it('opens nothing for shorter spells, however many', async () => {
    expect(await faultsOf({ above: 90 }, oilAt(0, { oil: times(50, 0).flatMap(() => [95, 95, 95, 95, 89]) }))).toEqual(
      [],
    )
  })

  it('can be a lower bound, in another unit', async () => {
    const faults = await faultsOf({ below: 0.5, unit: 'bar' }, oilAt(0, { oil: [...times(9, 51), ...times(5, 49)] }))
    expect(faults).toMatchObject([{ time: at(13), summary: 'oil reads 0.49 bar, under its limit of 0.5 bar.' }])
  })

  it('refuses a channel whose unit does not fit', async () => {
    const { rejected } = await runEmbedded(limited({ above: 1, unit: 'Cel' }), [oilAt(0, { oil: [1] })])
    expect(rejected).toMatchObject([{ code: 'bad-unit', reason: expect.stringContaining('a limit on it is in "Cel"') }])
  })

  it('withdraws healthy on one slow reading, and opens a fault only on the second', async () => {
    const slowly = (oil: number[]) => [{ ...oilAt(0, { oil }), durationMicros: oil.length * 600e6 }]
    const one = await runEmbedded(limited({ above: 90 }), slowly([95]))
    expect([one.faults, one.health.map(({ status }) => status)]).toEqual([[], ['degraded']])
    expect(await faultsOf({ above: 90 }, ...slowly([95, 20, 95]))).toEqual([])
    expect(brief(await faultsOf({ above: 90 }, ...slowly([95, 95])))).toEqual(['600 open high oil'])
  })

  it('is not cleared by missing or impossible readings, nor passed by impossible ones', async () => {
    const limit = { channel: 'B1.level', above: -10 }
    const { health } = await runEmbedded(limited(limit), [
      oilAt(0, { 'B1.level': [...around(-5, 9), ...times(40, Number.NaN), ...times(40, -999)] }),
    ])
    expect(health.at(-1)).toMatchObject({ status: 'faulty', condition: 'high' })
    expect((await faultsOf(limit, oilAt(0, { 'B1.level': times(40, 999) }))).map(({ condition }) => condition)).toEqual(
      ['sensor'],
    )
  })

  it('judges a sensor that has failed and is not yet trusted again, in the same fault', async () => {
    const readings = [...times(10, Number.NaN), ...around(-5, 8)]
    const faults = await faultsOf({ channel: 'B1.level', above: -10 }, oilAt(0, { 'B1.level': readings }))
    expect(brief(faults)).toEqual(['4 open sensor B1.level', '14 open high B1'])
    expect(faults[1]).toMatchObject({ id: faults[0].id, summary: expect.stringContaining('may be to blame') })
  })

  it('closes a fault that is not urgent once the readings have stayed within it', async () => {
    const oil = [...times(6, 95), ...times(8, 50), ...times(6, 95), ...times(30, 50)]
    expect(brief(await faultsOf({ above: 90 }, oilAt(0, { oil })))).toEqual(['4 open high oil', '30 closed high oil'])
    expect(brief(await faultsOf({ above: 90, severity: 'urgent' }, oilAt(0, { oil })))).toEqual(['4 open high oil'])
  })

  it('does not take a night between two glitches for time beyond it', async () => {
    const feed = [oilAt(0, { oil: [20, 20, 95] }), oilAt(30_000, { oil: [95, 20, 20] })]
    expect(await faultsOf({ above: 90 }, ...feed)).toEqual([])
  })

  it('counts the time between the readings of a sparse channel, and between bursts', async () => {
    const oil = [20, 95, 95].flatMap((reading) => [reading, ...times(9, Number.NaN)])
    expect(brief(await faultsOf({ above: 90 }, oilAt(0, { oil })))).toEqual(['20 open high oil'])
    const bursts = [0, 1800, 3600].map((seconds) => oilAt(seconds, { oil: [95, 95] }))
    expect(brief(await faultsOf({ above: 90, for: '3m' }, ...bursts))).toEqual(['3600 open high oil'])
  })

  it.each(['live', 'late'])('gives the same %s health in one frame as in many', async (lane) => {
    const whole = oilAt(0, { oil: [...times(40, 20), ...times(40, 95), ...times(40, 20)] })
    const first = lane === 'late' ? [oilAt(1000, { oil: [20] }), oilAt(500, { oil: [20] })] : []
    const statusesOf = async (frames: FeedEntry[]) =>
      (await runEmbedded(limited({ above: 90 }), [...first, ...frames])).health.map(
        ({ time, status }) => `${secondsOf(time)} ${status}`,
      )
    expect(await statusesOf([whole])).toEqual(await statusesOf(recut([whole], new Random(1), 1)))
  })

  it('finds a fault in a backlog', async () => {
    const faults = await faultsOf(
      { above: 90 },
      oilAt(1000, { oil: [20] }),
      oilAt(500, { oil: [20] }),
      oilAt(0, { oil: times(5, 95) }),
    )
    expect(faults).toMatchObject([{ time: at(4), late: true }])
  })
})

describe('a fault that only a backlog showed', () => {
  const backlog = [oilAt(1000, { oil: [20] }), oilAt(500, { oil: [20] }), oilAt(0, { oil: times(5, 95) })]

  it('closes on live readings within the limit, unless it is urgent', async () => {
    const feed = [...backlog, oilAt(1001, { oil: times(30, 20) })]
    expect(brief(await faultsOf({ above: 90 }, ...feed))).toEqual(['4 open high oil', '1010 closed high oil'])
    expect(brief(await faultsOf({ above: 90, severity: 'urgent' }, ...feed))).toEqual(['4 open high oil'])
  })

  it('stays while live readings pass the limit too', async () => {
    const faults = await faultsOf({ above: 90 }, ...backlog, oilAt(1001, { oil: times(60, 95) }))
    expect(brief(faults)).toEqual(['4 open high oil'])
  })

  it('does not mute the next live incident once it is dismissed', async () => {
    const driver = new EmbeddedDriver(limited({ above: 90, severity: 'urgent' }))
    const [{ id }] = (await driver.run(backlog)).faults
    await driver.run([eventAt(1001, { kind: 'inspection-finding', fault: id, finding: 'nothing-found' })])
    const { faults } = await driver.run([oilAt(1001, { oil: [...times(99, 20), ...times(5, 95)] })])
    expect(brief(faults)).toEqual(['1104 open high oil'])
  })
})

describe('gates', () => {
  const limit = { above: 20, while: [{ channel: 'demand', below: 10 }], unless: [{ channel: 'parking', above: 0.5 }] }

  it('add up the time for which they are open, and quote the settled reading', async () => {
    const demand = [0, 0, 0, 200, 200, 200, 200, 200, 0, 0]
    const faults = await faultsOf(limit, oilAt(0, { oil: [31, 30, 30, 200, 200, 200, 200, 200, 150, 90], demand }))
    expect(faults).toMatchObject([
      { time: at(9), summary: expect.stringContaining('reads 30 kPa while demand is under 10') },
    ])
  })

  it('excuse the time between the readings of a sparse flag, until it is off or long gone', async () => {
    const flagged = (flags: number[], seconds: number) => {
      const parking = flags.flatMap((flag) => [flag, ...times(seconds - 1, Number.NaN)])
      return oilAt(0, { oil: times(parking.length, 50), demand: times(parking.length, 0), parking })
    }
    expect(brief(await faultsOf(limit, flagged([1, 1, 1, 0], 10)))).toEqual(['34 open high oil'])
    expect(brief(await faultsOf(limit, flagged([1], 700)))).toEqual(['604 open high oil'])
  })

  it('excuse nothing by a flag that is never read', async () => {
    const unless = [...limit.unless, { channel: 'holding', above: 0.5 }]
    const flags = { parking: [1, ...times(9, 0)], holding: times(10, Number.NaN) }
    const frame = oilAt(0, { oil: times(10, 50), demand: times(10, 0), ...flags })
    expect(brief(await faultsOf({ ...limit, unless }, frame))).toEqual(['5 open high oil'])
  })

  it.each([
    { demand: times(20, 50) },
    { demand: times(20, Number.NaN) },
    { demand: times(20, 0), parking: times(20, 1) },
    {},
  ])('let nothing be judged with %j', async (others) => {
    expect(await faultsOf(limit, oilAt(0, { oil: times(20, 50), ...others } as never))).toEqual([])
  })
})

describe('peers', () => {
  const train = (seconds: number, levels: number[][]) =>
    times(seconds, 0).flatMap((_, second) =>
      levels.map((own, index) =>
        oilAt(second, Object.fromEntries(own.map((level, at) => [`oil${at}`, [level]])), `p${index}`),
      ),
    )
  const named = async (levels: number[][], limit: object = { abovePeers: 30 }) =>
    (await faultsOf(limit, ...train(10, levels))).map(({ part, component }) => `${part} ${component}`)

  it('are the same channels on the whole train', async () => {
    expect(await named([[60], [25], [26], [29]])).toEqual(['p0 oil0'])
    expect(await named([[54], [25], [26], [24]])).toEqual([])
    expect(
      await named([
        [70, 71],
        [25, 26],
        [25, 27],
      ]),
    ).toEqual(['p0 oil0', 'p0 oil1'])
    expect(
      await named(
        [
          [70, 71],
          [75, 76],
          [75, 35],
        ],
        { belowPeers: 30 },
      ),
    ).toEqual(['p2 oil1'])
  })

  it('blame nobody for one probe that reads far too low, or for a part that is alone', async () => {
    expect(await named([[40, 41, -40]])).toEqual([])
    expect(await named([[80]])).toEqual([])
  })

  it('are not needed to show that a glitch over the level has passed', async () => {
    const oil = times(5, 0).flatMap(() => [95, 20, 20])
    expect(await faultsOf({ above: 90, abovePeers: 30 }, oilAt(0, { oil }))).toEqual([])
  })

  it('are needed to show that a reading has come back to them', async () => {
    const readings = { oil1: times(15, 60), oil2: [...times(6, 20), ...times(9, Number.NaN)] }
    const { health } = await runEmbedded(limited({ abovePeers: 30 }), [oilAt(0, readings)])
    expect(health.at(-1)).toMatchObject({ status: 'faulty' })
  })

  it('count for the part that sends first, in a log with a reading each half hour', async () => {
    const feed = [0, 1800, 3600].flatMap((seconds) =>
      [70, 25, 26].map((oil, index) => ({ ...oilAt(seconds, { oil: [oil] }, `p${index}`), durationMicros: 1800e6 })),
    )
    expect(await faultsOf({ abovePeers: 30 }, ...feed)).toMatchObject([{ part: 'p0' }])
  })

  it('count where their channels are sparse', async () => {
    const sparse = (seconds: number, levels: Record<string, number>, part: string) => {
      const readings = Object.entries(levels).map(([name, level]) => [name, [Number.NaN, level, Number.NaN]])
      return { ...oilAt(seconds, Object.fromEntries(readings), part), durationMicros: 1e6 }
    }
    const seconds = [...times(10, 0).keys()]
    const apart = seconds.flatMap((second) => [sparse(second, { oil: 70 }, 'p0'), sparse(second, { oil: 25 }, 'p1')])
    expect(await faultsOf({ abovePeers: 30 }, ...apart)).toMatchObject([{ part: 'p0' }])
    const together = seconds.map((second) => sparse(second, { oil1: 70, oil2: 25 }, 'p0'))
    expect(await faultsOf({ abovePeers: 30 }, ...together)).toMatchObject([{ component: 'oil1' }])
  })

  it('do not include a part that last spoke long ago', async () => {
    expect(
      await faultsOf({ abovePeers: 30 }, oilAt(0, { oil: [5] }, 'cold'), oilAt(3600, { oil: times(20, 50) })),
    ).toEqual([])
  })

  it.each([
    [-22, 'high'],
    [-45, 'sensor'],
  ])('take a sensor that sticks at %d, beside their -45, for %s', async (stuckAt, condition) => {
    const own = [...around(-45, 40), ...times(100, stuckAt)]
    const others = [...around(-45, 90), ...around(-95, 50)]
    const readings = { 'B1.level': own, 'B2.level': others, 'B3.level': others }
    const faults = await faultsOf(
      { channel: 'B#.level', abovePeers: 30, margin: 10 },
      ...recut([oilAt(0, readings)], new Random(1), 3),
    )
    expect([new Set(faults.map(({ id }) => id)).size, faults.at(-1)!.condition]).toEqual([1, condition])
    expect(secondsOf(faults.find((fault) => fault.condition === condition)!.time)).toBeLessThan(90)
  })
})

describe('a rate of rise', () => {
  const limit = { risePerMinute: 3, abovePeers: 500, for: '3m' }

  it('is found in whole degrees', async () => {
    const faults = await faultsOf(limit, oilAt(0, { oil1: ramp(600, 20, 3.6 / 60), oil2: times(600, 20) }))
    expect(faults).toMatchObject([{ component: 'oil1', summary: expect.stringContaining('a minute') }])
    expect(secondsOf(faults[0].time)).toBeLessThanOrEqual(240)
  })

  it('is not a single step, however short the time for which it must hold', async () => {
    const oil = [...times(100, 20), ...times(300, 60)]
    expect(await faultsOf({ risePerMinute: 3 }, oilAt(0, { oil }))).toEqual([])
  })

  it.each([
    ['a slower climb', ramp(900, 20, 2 / 60), times(900, 20)],
    ['a single step', [...times(100, 20), ...times(800, 60)], times(900, 20)],
    ['a step that takes half a minute', [...times(105, 20), ...ramp(30, 20, 1), ...times(765, 50)], times(900, 20)],
    ['a climb that its peers share', ramp(900, 20, 5 / 60), ramp(900, 20, 4 / 60)],
  ])('is not %s', async (_, oil1, oil2) => {
    expect(await faultsOf(limit, oilAt(0, { oil1, oil2 }))).toEqual([])
  })
})

describe('an urgent fault from a limit', () => {
  async function dismissed() {
    const driver = new EmbeddedDriver(limited({ above: 90, margin: 10, severity: 'urgent' }))
    const [{ id }] = (await driver.run([oilAt(0, { oil: times(10, 92) })])).faults
    const { health } = await driver.run([
      eventAt(9, { kind: 'inspection-finding', fault: id, finding: 'nothing-found' }),
    ])
    expect(health).toMatchObject([{ status: 'faulty', reason: expect.stringContaining('dismissed') }])
    return async (oil: number[]) => brief((await driver.run([oilAt(10, { oil })])).faults)
  }

  it('stays dismissed at the same level', async () => {
    expect(await (await dismissed())(times(300, 99))).toEqual([])
  })

  it('returns a margin higher, or as a new incident', async () => {
    expect(await (await dismissed())(times(100, 115))).toEqual(['64 open high oil'])
    expect(await (await dismissed())([...times(20, 40), ...times(5, 91)])).toEqual(['34 open high oil'])
  })

  it.each([
    ['a fault of the old one', 1.5, 20],
    ['an earlier incident', 0, 95],
  ])(
    "outlasts a replacement that is recorded late, if the new component's heat joined %s",
    async (_, level, firstOil) => {
      const { definition } = limited({ channel: '*.oil', above: 90, severity: 'urgent' })
      const driver = new EmbeddedDriver(
        defineTopology({ ...definition!, faults: { ...definition!.faults, isSameFailure: () => true } }),
      )
      const oil = [...times(10, firstOil), ...times(20, 20), ...times(10, 95), ...times(5, 20)]
      const [{ id }] = (await driver.run([oilAt(0, { 'A1.level': around(level, 45), 'A1.oil': oil })])).faults
      const replacedAt = async (seconds: number) =>
        (await driver.run([eventAt(seconds, { kind: 'part-replaced', component: 'A1', recorded: at(45) })])).faults
      expect(await replacedAt(20)).toMatchObject([{ id, state: 'open', severity: 'urgent', condition: 'high' }])
      expect(await replacedAt(44)).toMatchObject([{ id, state: 'closed' }])
    },
  )

  it('comes back from the shelf as it climbs', async () => {
    const driver = new EmbeddedDriver(limited({ above: 90, margin: 10, severity: 'urgent' }))
    const [{ id }] = (await driver.run([oilAt(0, { oil: times(10, 92) })])).faults
    const shelved = eventAt(10, { kind: 'fault-shelved', fault: id, until: at(9999), note: 'Later' })
    const { faults } = await driver.run([shelved, oilAt(10, { oil: times(100, 115) })])
    expect(faults.at(-1)).toMatchObject({ id, state: 'open', summary: expect.stringContaining('115') })
  })
})

it('gives the same faults however the frames are cut, repeated and restarted', async () => {
  const phases = fc.array(fc.tuple(fc.constantFrom(20, 60, 95, 130, Number.NaN), fc.integer({ min: 1, max: 90 })), {
    minLength: 1,
    maxLength: 8,
  })
  const limit = { above: 90, abovePeers: 30, risePerMinute: 20 }
  await fc.assert(
    fc.asyncProperty(phases, fc.nat(), async (levels, seed) => {
      const random = new Random(seed)
      const oil1 = levels.flatMap(([level, count]) => around(level, count))
      const whole = oilAt(0, { oil1, oil2: around(20, oil1.length) })
      const pieces = recut([whole], random, 12).flatMap((frame): FeedEntry[] =>
        random.next() < 0.2 ? [frame, RESTART, frame] : [frame],
      )
      expect(await faultsOf(limit, ...pieces)).toEqual(await faultsOf(limit, whole))
    }),
    { seed: 1, numRuns: 60 },
  )
})

it('keeps the same state and faults where it passes over calm readings as where each is a frame', async () => {
  const phase = fc.tuple(
    fc.constantFrom(20, 85, 95, Number.NaN),
    fc.constantFrom(0, 1),
    fc.constantFrom(0, 1, Number.NaN),
    fc.boolean(),
    fc.integer({ min: 1, max: 60 }),
  )
  const gates = { while: [{ channel: 'on', above: 0.5 }], unless: [{ channel: 'excuse', above: 0.5 }] }
  const topology = limited({ above: 90, for: '45s', ...gates })
  const outcomeOf = async (feed) => {
    const driver = new EmbeddedDriver(topology)
    const { faults } = await driver.run(feed)
    return [faults, driver.state().find(({ step }) => step === 'reading-limits').payload]
  }
  const property = fc.asyncProperty(fc.array(phase, { minLength: 1, maxLength: 8 }), async (phases) => {
    const whole = oilAt(0, {
      oil: phases.flatMap(([level, , , isNoisy, count]) =>
        (isNoisy ? around : (value) => times(count, value))(level, count),
      ),
      on: phases.flatMap(([, on, , , count]) => times(count, on)),
      excuse: phases.flatMap(([, , excuse, , count]) => times(count, excuse)),
    })
    expect(await outcomeOf([whole])).toEqual(await outcomeOf(recut([whole], new Random(1), 1)))
  })
  await fc.assert(property, { seed: 1, numRuns: 80 })
})

it('passes the common checks', async () => {
  const oil = [...around(20, 100), ...ramp(300, 20, 0.4), ...around(20, 100)]
  const frames = recut([oilAt(1000, { oil }, 'a'), oilAt(1000, { oil: around(20, 500) }, 'b')], new Random(1), 5)
  const log = [
    ...frames.slice(0, 150),
    oilAt(0, { oil }, 'a'),
    eventAt(1300, { kind: 'part-replaced', part: 'a' }),
    ...frames.slice(150),
  ]
  await checkSteps(limited({ above: 90, abovePeers: 30, risePerMinute: 3 }), log)
})
