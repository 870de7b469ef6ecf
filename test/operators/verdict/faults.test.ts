import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { checkSteps, EmbeddedDriver, RESTART, runEmbedded } from '../../../index.ts'
import { newFault } from '../../../operators/verdict/fault-record.ts'
import type { FeedEntry } from '../../../runtime/embedded.ts'
import { sealBundle } from '../../../schemas/bundle.ts'
import { EVIDENCE_LIMITS } from '../../../schemas/evidence.ts'
import { around, at, brief, eventAt, frameAt, gauge } from '../../support/gauge.ts'
import { recut } from '../../support/recut.ts'

/** A driver with one open fault, from second 0. */
async function withOpenFault() {
  const driver = new EmbeddedDriver(gauge())
  const [fault] = (await driver.run([frameAt(0, around(2, 5))])).faults
  return { id: fault.id, faultsAfter: async (...feed: FeedEntry[]) => (await driver.run(feed)).faults }
}

describe("a fault's life", () => {
  it('closes only on sustained healthy evidence, and does not flicker before that', async () => {
    const levels = [...around(2, 3), ...around(0, 8), 2, ...around(0.7, 50), ...around(0, 12)]
    const { faults } = await runEmbedded(gauge(), [frameAt(0, levels)])
    expect(brief(faults)).toEqual(['0 open wear A1', '71 closed wear A1'])
    expect(faults[1].id).toBe(faults[0].id)
  })

  it('is not closed by healthy late data', async () => {
    const { faults } = await runEmbedded(gauge(), [frameAt(1000, around(2, 2)), frameAt(0, around(0, 500))])
    expect(brief(faults)).toEqual(['1000 open wear A1'])
  })

  it('is raised by the backlog that opened it, but not by one behind a live fault', async () => {
    const severitiesOf = async (live: number) =>
      (await runEmbedded(gauge(), [frameAt(1000, [live]), frameAt(0, [2, 4])])).faults.map(({ severity, late }) => [
        severity,
        late,
      ])
    expect(await severitiesOf(0)).toEqual([
      ['plan', true],
      ['urgent', true],
    ])
    expect(await severitiesOf(2)).toEqual([['plan', false]])
  })

  it('can come back after it was acknowledged at a time far ahead of the data', async () => {
    const { id, faultsAfter } = await withOpenFault()
    await faultsAfter(eventAt(9999, { kind: 'fault-acknowledged', fault: id }), frameAt(5, around(0, 15)))
    expect(brief(await faultsAfter(frameAt(20, [2])))).toEqual(['20 open wear A1'])
  })

  it("outlasts the replacement of its component's sensor", async () => {
    const { faultsAfter } = await withOpenFault()
    expect(await faultsAfter(eventAt(5, { kind: 'part-replaced', component: 'A1.level' }))).toEqual([])
  })

  it.each(['part-replaced', 'wheels-reprofiled'] as const)('outlasts a %s from before all its data', async (kind) => {
    const earlier = { ...eventAt(-100, { kind }), recorded: at(30) }
    const broken = (from: number) => frameAt(from, { 'A1.level': around(2, 20), 'B1.level': around(999, 20) })
    const [withEvent, without] = await Promise.all(
      [[earlier], []].map((events) => runEmbedded(gauge(), [broken(0), ...events, broken(20), frameAt(40, [4])])),
    )
    expect(brief(without.faults)).toEqual(['0 open wear A1', '4 open sensor B1.level', '40 open wear A1'])
    expect(withEvent.faults).toEqual(without.faults)
    expect(withEvent.health).toEqual(without.health)
  })

  it('is closed by such a replacement only if a backlog showed it on the old component', async () => {
    const feed = [frameAt(200, { 'B1.level': [2] }), frameAt(0, around(2, 5)), eventAt(100, { kind: 'part-replaced' })]
    const { faults } = await runEmbedded(gauge(), feed)
    expect(brief(faults)).toEqual(['200 open wear B1', '0 open wear A1', '100 closed wear A1'])
  })

  it('is not hidden by a replacement dated in the future, which is rejected', async () => {
    const typo = eventAt(100 * 365 * 86_400, { kind: 'part-replaced' })
    const { faults, rejected } = await runEmbedded(gauge(), [frameAt(0, [0]), typo, frameAt(1, [2])])
    expect(rejected).toMatchObject([{ code: 'bad-event', reason: expect.stringContaining('future') }])
    expect(brief(faults)).toEqual(['1 open wear A1'])
  })

  it('keeps one id over days, restarts and nights parked', async () => {
    const days = [0, 1, 2].flatMap((day): FeedEntry[] => [frameAt(day * 86_400, around(2, 100)), RESTART])
    const { faults } = await runEmbedded(gauge(), days)
    expect(new Set(faults.map(({ id, state }) => `${id} ${state}`)).size).toBe(1)
    expect(faults.map(({ evidence }) => evidence.to)).toEqual([at(0), at(86_400), at(2 * 86_400)])
  })

  it('is acknowledged and shelved on a parked train, with who and when', async () => {
    const { id, faultsAfter } = await withOpenFault()
    const acknowledged = eventAt(60, { kind: 'fault-acknowledged', fault: id, part: null, topology: null })
    const shelved = eventAt(70, { kind: 'fault-shelved', fault: id, until: at(999), note: 'Spare on order', by: 'bo' })
    expect(await faultsAfter(acknowledged, acknowledged, shelved)).toMatchObject([
      { id, state: 'acknowledged', by: 'ana', event: acknowledged.id, time: at(60) },
      { id, state: 'shelved', by: 'bo', until: at(999), note: 'Spare on order' },
    ])
  })

  it('comes back from the shelf when it gets worse', async () => {
    const { id, faultsAfter } = await withOpenFault()
    await faultsAfter(eventAt(5, { kind: 'fault-shelved', fault: id, until: at(999), note: 'Later' }))
    expect(await faultsAfter(frameAt(5, [2, 4, 4.1, 2]))).toMatchObject([
      { id, state: 'open', severity: 'urgent', until: null, by: null },
    ])
  })

  it('stays after a finding that confirms it', async () => {
    const { id, faultsAfter } = await withOpenFault()
    expect(
      await faultsAfter(eventAt(5, { kind: 'inspection-finding', fault: id, finding: 'confirmed' })),
    ).toMatchObject([{ state: 'acknowledged' }])
  })

  it('once dismissed, returns only when worse or after the evidence has cleared', async () => {
    for (const [levels, expected] of [
      [around(2, 100), []],
      [[2, 4], ['6 open wear A1']],
      [[...around(0, 10), 2], ['15 open wear A1']],
    ] as const) {
      const { id, faultsAfter } = await withOpenFault()
      expect(
        brief(await faultsAfter(eventAt(5, { kind: 'inspection-finding', fault: id, finding: 'nothing-found' }))),
      ).toEqual(['5 closed wear A1'])
      expect(brief(await faultsAfter(frameAt(5, [...levels])))).toEqual(expected)
    }
  })

  it('is closed by a replacement of its own component and topology only', async () => {
    const high = frameAt(0, { 'A1.level': [2], 'A10.level': [2] })
    const other = eventAt(5, { kind: 'part-replaced', topology: 'suspension' })
    const { faults } = await runEmbedded(gauge(), [high, other, eventAt(6, { kind: 'part-replaced', component: 'A1' })])
    expect(brief(faults)).toEqual(['0 open wear A1', '0 open wear A10', '6 closed wear A1'])
  })

  it("does not open on the old component's data after a replacement, live or late", async () => {
    const replaced = eventAt(100, { kind: 'part-replaced', component: 'A1' })
    const feed = [
      replaced,
      frameAt(50, around(2, 10)),
      frameAt(101, around(0, 5)),
      frameAt(0, around(2, 10)),
      frameAt(106, [2]),
    ]
    expect(brief((await runEmbedded(gauge(), feed)).faults)).toEqual(['106 open wear A1'])
  })

  it('opens at the strength that commissioning chose', async () => {
    const trainedOn = { source: 'recorded', description: '' } as const
    const bundle = sealBundle(
      { topology: 'gauge', method: 'default', trainedOn, validConditions: {}, rebuild: '', openAt: { wear: 2 } },
      new Map(),
    )
    const { faults } = await runEmbedded(gauge(bundle), [frameAt(0, [1.5, 2.5])])
    expect(faults).toMatchObject([{ time: at(1), model: bundle.manifest.hash }])
  })

  it('rejects an event that lacks what its kind needs', async () => {
    const { rejected } = await runEmbedded(gauge(), [eventAt(0, { kind: 'fault-shelved', fault: 'f' })])
    expect(rejected).toMatchObject([{ code: 'bad-event', reason: expect.stringContaining('until and note') }])
  })

  it('carries a bounded, finite trace that ends with the newest point', () => {
    const x = Array.from({ length: 5000 }, (_, index) => index)
    const y = x.map((value) => (value === 10 ? Number.NaN : value))
    const plots = [{ title: '', xLabel: '', yLabel: '', x, series: [{ name: '', role: 'observed' as const, y }] }]
    const opening = {
      part: { train: 'T', name: 'p' },
      lane: 'live',
      topology: 't',
      model: 'm',
      condition: 'c',
      component: null,
      timeMicros: 5,
    } as const
    const { evidence } = newFault(opening, {
      severity: 'plan',
      sinceMicros: 0,
      summary: '',
      advice: '',
      values: { bad: Infinity },
      plots,
    })
    expect(evidence.plots[0].x.length).toBeLessThanOrEqual(EVIDENCE_LIMITS.pointsPerSeries)
    expect(evidence.plots[0].series[0].y).toEqual(evidence.plots[0].x)
    expect(evidence.plots[0].x.at(-1)).toBe(4999)
    expect(evidence.values).toEqual({})
  })
})

describe('the shared steps', () => {
  const phases = fc.array(fc.tuple(fc.constantFrom(0, 0, 0.7, 2, 4), fc.integer({ min: 1, max: 40 })), {
    minLength: 1,
    maxLength: 10,
  })

  it('give the same faults under any repeats, recut and restarts', async () => {
    await fc.assert(
      fc.asyncProperty(phases, fc.nat(), async (levels, seed) => {
        const random = new Random(seed)
        const first = levels.flatMap(([level, count]) => around(level, count))
        const whole = frameAt(0, {
          'A1.level': first,
          'A2.level': first.map((level) => (level > 3 ? Number.NaN : level / 10)),
        })
        const disturbed = recut([whole], random, 12).flatMap((frame, index, all): FeedEntry[] =>
          random.next() < 0.3 ? [frame, RESTART, all[random.integer(index + 1)]] : [frame],
        )
        const faultsOf = async (feed: FeedEntry[]) =>
          Map.groupBy((await runEmbedded(gauge(), feed)).faults, ({ id }) => id)
        expect(await faultsOf(disturbed)).toEqual(await faultsOf([whole]))
      }),
      { seed: 1, numRuns: 100 },
    )
  })

  it('pass the common checks', async () => {
    const levels = [...around(0, 100), ...around(2, 100), ...around(5000, 20), ...around(0, 200)]
    const frames = recut(
      ['a', 'car1/bogie1'].map((part) => frameAt(1000, levels, { part })),
      new Random(1),
      5,
    )
    await checkSteps(gauge(), [
      ...frames.slice(0, 150),
      frameAt(0, around(2, 50)),
      eventAt(1200, { kind: 'part-replaced' }),
      ...frames.slice(150),
    ])
  })
})
