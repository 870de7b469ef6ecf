import { describe, expect, it } from 'vitest'
import * as tapper from '../../../index.ts'
import type { FeedEntry } from '../../../runtime/embedded.ts'
import { sealBundle } from '../../../schemas/bundle.ts'
import { around, at, brief, eventAt, frameAt, gauge, gaugeInput } from '../../support/gauge.ts'

const DAY = 86_400
const statusesOf = ({ health }: tapper.Output) => health.map(({ status }) => status)

async function withOpenFault(level = 2) {
  const driver = new tapper.EmbeddedDriver(gauge())
  const [{ id }] = (await driver.run([frameAt(100, around(level, 5))])).faults
  return { id, run: (...feed: FeedEntry[]) => driver.run(feed) }
}

/** A detector that says whatever it is told to, once for each frame. */
async function saying(...said: Partial<tapper.Assessment>[]) {
  const step = tapper.mapStep<tapper.Frame, tapper.Assessment>('say', ({ start, channels }, context) =>
    context.emit({
      timeMicros: start,
      coveredMicros: 1e6,
      indicators: {},
      findings: [],
      ...said[channels[0].samples[0]],
    }),
  )
  const topology = tapper.defineTopology({
    name: 'gauge',
    input: gaugeInput,
    detect: (frames) => frames.pipe(step),
    faults: { clearAfterMicros: 1e7 },
    healthEveryMicros: 1,
  })
  return statusesOf(
    await tapper.runEmbedded(
      topology,
      said.map((_, index) => frameAt(index, [index])),
    ),
  )
}

describe('the verdict', () => {
  const explanation = { severity: 'plan', sinceMicros: at(0), summary: 'High.', advice: 'Look.' } as const
  const of = (strength: number, more: Partial<tapper.Finding> = {}) => [
    { condition: 'wear', component: null, strength, explanation, ...more },
  ]

  it.each<[Partial<tapper.Assessment>, string]>([
    [{ findings: of(0.4) }, 'healthy'],
    [{ findings: of(0.6) }, 'degraded'],
    [{ findings: of(1) }, 'faulty'],
    [{}, 'unknown'],
    [{ findings: of(Number.NaN) }, 'unknown'],
    [{ findings: of(0), reason: 'Half of it was not seen.' }, 'unknown'],
    [{ findings: of(0.6, { grade: 'healthy' }) }, 'healthy'],
    [{ findings: of(0.9, { grade: 'faulty' }) }, 'degraded'],
    [{ findings: of(1, { grade: 'healthy' }) }, 'degraded'],
    [{ status: 'healthy', condition: null }, 'healthy'],
    [{ status: 'healthy', condition: null, findings: of(0.6) }, 'healthy'],
    [{ status: 'healthy', condition: null, findings: of(2) }, 'degraded'],
    [{ status: 'faulty', condition: 'wear' }, 'degraded'],
    [{ status: 'faulty', condition: 'wear', findings: of(2) }, 'faulty'],
    [{ status: 'unknown', condition: null, reason: 'Learning.', findings: of(0) }, 'unknown'],
  ])('on %j is %s', async (assessment, status) => {
    expect(await saying(assessment)).toEqual([status])
  })

  it('stands for the stated time on a part at rest, and is not taken up again after that', async () => {
    const resting = (restsForMicros: number) => ({ reason: 'At rest.', restsForMicros })
    expect(await saying({ findings: of(0) }, resting(2e6), resting(2e6), resting(1e9))).toEqual([
      'healthy',
      'healthy',
      'unknown',
      'unknown',
    ])
  })

  it('is held by an open fault while nothing can be judged', async () => {
    expect(await saying({ findings: of(2) }, { reason: 'Standing.' })).toEqual(['faulty', 'faulty'])
  })

  it('is degraded, not faulty, below the strength at which commissioning opens a fault', async () => {
    const trainedOn = { source: 'recorded', description: '' } as const
    const bundle = sealBundle(
      { topology: 'gauge', method: 'default', trainedOn, validConditions: {}, rebuild: '', openAt: { wear: 2 } },
      new Map(),
    )
    expect(statusesOf(await tapper.runEmbedded(gauge(bundle), [frameAt(0, [1.5, 2.5])]))).toEqual([
      'degraded',
      'faulty',
    ])
  })

  it('is withdrawn when a person closes the fault of a parked train, without moving its clock', async () => {
    const { run } = await withOpenFault()
    const { health } = await run(eventAt(9999, { kind: 'part-replaced' }))
    expect(health).toMatchObject([{ status: 'unknown', time: at(100) }])
  })
})

describe('a fault', () => {
  it('that is urgent outlasts any healthy evidence, holds the part faulty, and is published each day', async () => {
    const { id, run } = await withOpenFault(4)
    const { faults, health } = await run(...[1, 2].map((day) => frameAt(day * DAY + 200, around(0, 100))))
    expect(faults).toMatchObject([
      { id, state: 'open' },
      { id, state: 'open' },
    ])
    expect(new Set(health.map(({ status, reason }) => `${status} ${/until someone/.test(reason!)}`))).toEqual(
      new Set(['faulty true']),
    )
  })

  it('that was urgent and dismissed returns at one and a half times its size', async () => {
    const { id, run } = await withOpenFault(4)
    const steady = await run(
      eventAt(105, { kind: 'inspection-finding', fault: id, finding: 'nothing-found' }),
      frameAt(105, around(5.5, 50)),
    )
    expect(brief(steady.faults)).toEqual(['105 closed wear A1'])
    expect(steady.health.at(-1)).toMatchObject({ status: 'faulty', reason: expect.stringContaining('dismissed') })
    expect((await run(frameAt(155, [6.2]))).faults).toMatchObject([{ state: 'open', severity: 'urgent' }])
  })

  it('outlasts a replacement dated before it began, and the baseline that this restarts', async () => {
    const driver = new tapper.EmbeddedDriver(gauge())
    const feed = [
      frameAt(0, around(0, 100)),
      frameAt(100, around(2, 5)),
      eventAt(50, { kind: 'part-replaced' }),
      frameAt(105, around(0, 100)),
    ]
    const { faults, health } = await driver.run(feed)
    expect(brief(faults)).toEqual(['100 open wear A1'])
    expect(health.at(-1)).toMatchObject({ status: 'faulty', reason: expect.stringContaining('only a person') })
  })

  it("is not closed by a new sensor's baseline, but is by its own after work on another point", async () => {
    const after = async (component: string) =>
      brief(
        (
          await (
            await withOpenFault()
          ).run(eventAt(105, { kind: 'part-replaced', component }), frameAt(105, around(0, 50)))
        ).faults,
      )
    expect(await after('A1.level')).toEqual([])
    expect(await after('A2')).toEqual(['114 closed wear A1'])
  })

  it('keeps what people did through the daily refresh', async () => {
    const { id, run } = await withOpenFault()
    const found = eventAt(50, { kind: 'inspection-finding', fault: id, finding: 'confirmed', note: 'Pitted', by: 'bo' })
    const { faults } = await run(eventAt(110, { kind: 'fault-acknowledged', fault: id }), found, frameAt(2 * DAY, [2]))
    expect(faults.at(-1)).toMatchObject({
      time: at(2 * DAY),
      state: 'acknowledged',
      event: null,
      by: 'bo',
      note: 'Pitted',
      actions: [
        { kind: 'fault-acknowledged', finding: null, note: null, by: 'ana', effective: at(110) },
        {
          event: found.id,
          kind: 'inspection-finding',
          finding: 'confirmed',
          note: 'Pitted',
          by: 'bo',
          effective: at(50),
        },
      ],
    })
  })

  it('is not touched by a replacement of something that the part does not have', async () => {
    const topology = tapper.defineTopology({
      name: 'gauge',
      input: { ...gaugeInput, components: ['shaft'] },
      detect: (frames) =>
        frames.pipe(
          gauge().steps.find(({ name }) => name === 'assess') as tapper.Step<tapper.Frame, tapper.Assessment>,
        ),
      faults: { clearAfterMicros: 1e7 },
      healthEveryMicros: 1e6,
    })
    const { rejected, health } = await tapper.runEmbedded(topology, [
      frameAt(0, [2]),
      eventAt(1, { kind: 'part-replaced', component: 'a1' }),
      frameAt(1, [2.1]),
    ])
    expect(rejected).toMatchObject([
      { code: 'bad-event', reason: expect.stringMatching(/Did you mean "A1".*shaft, A1, A1.level/) },
    ])
    expect(health.at(-1)).toMatchObject({
      indicators: { samples: 2 },
      components: ['shaft', 'A1', 'A1.level', 'sensor'],
    })
  })
})

describe('sensor faults', () => {
  const channels = (count: number, readingsOf: (index: number) => number[]) =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => [`A${index + 1}.level`, readingsOf(index)]))
  const frozen = (count: number) => Array<number>(count).fill(0.2)

  it('are one when all channels freeze together, and close when the last has recovered', async () => {
    const readings = channels(28, (index) => [
      ...around(0, 50 + (index % 5)),
      ...frozen(100),
      ...around(0, 60 - (index % 5)),
    ])
    const { faults } = await tapper.runEmbedded(gauge(), [frameAt(0, readings)])
    expect(new Set(faults.map(({ id }) => id)).size).toBe(1)
    expect(faults.at(-1)).toMatchObject({ state: 'closed', condition: 'sensor', component: null, time: at(173) })
    expect(faults.at(-2)!.summary).toMatch(/A1.level sensor is stuck.*22 more failed with it/)
  })

  it('are two when the sensors fail at different times', async () => {
    const readings = channels(2, (index) => [...around(0, 50 + 100 * index), ...frozen(200 - 100 * index)])
    const { faults } = await tapper.runEmbedded(gauge(), [frameAt(0, readings)])
    expect(brief(faults)).toEqual(['80 open sensor A1.level', '180 open sensor A2.level'])
  })

  it('are published again each day, also for a part that is silent', async () => {
    const days = [0, 1.1, 2.2].flatMap((day) =>
      [0, 100, 200].map((seconds) =>
        frameAt(day * DAY + seconds, { 'A1.level': around(0, 100), 'A2.level': around(999, 100) }),
      ),
    )
    const { faults } = await tapper.runEmbedded(gauge(), [frameAt(0, around(0, 10), { part: 'silent' }), ...days])
    for (const records of Map.groupBy(faults, ({ part }) => part).values()) {
      expect(records.map(({ evidence }) => Math.floor((evidence.to - at(0)) / 1e6 / DAY))).toEqual([0, 1, 2])
    }
    expect(new Set(faults.map(({ id }) => id)).size).toBe(2)
  })

  it('outlast a replacement dated before they began, and still close', async () => {
    const feed = [
      frameAt(0, { 'A1.level': around(0, 60), 'A2.level': [...around(0, 50), ...around(999, 10)] }),
      eventAt(20, { kind: 'part-replaced', component: 'A2.level' }),
      frameAt(60, { 'A1.level': around(0, 30), 'A2.level': around(0, 30) }),
    ]
    expect(brief((await tapper.runEmbedded(gauge(), feed)).faults)).toEqual([
      '54 open sensor A2.level',
      '69 closed sensor A2.level',
    ])
  })
})
