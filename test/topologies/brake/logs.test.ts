// What a train's control system logs: demand and cylinder alone, slowly and coarsely, under blending.
import { describe, expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import {
  applicationAt,
  type Service,
  type ServiceFault,
  simulateService,
  START_MICROS,
} from '../../../lab/brake/service.ts'
import { checkSteps } from '../../../runtime/checks.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { SERVICE_SETTINGS, TRAIN_LOG } from '../../../simulator/brake/index.ts'
import { BENCH_VALVE } from '../../../simulator/brake/valve.ts'
import { buildTopology, loadTopologies } from '../../../workflows/topologies.ts'
import { brief, tamper, VALVE } from './valves.ts'

const [{ topology, bundle }] = await loadTopologies(['brake'])
const ONSET = 56
const ONSET_MICROS = START_MICROS + ONSET * SERVICE_SETTINGS.spacingMicros
const PARTS = [VALVE, 'car1/valve2', 'car2/valve1', 'car2/valve2']

type Injected = Pick<ServiceFault, 'condition'> & Partial<ServiceFault>

function framesOf(faults: Injected[], settings: Service['settings'], applications = ONSET + 10) {
  const service = {
    train: 'sim-1',
    cars: 2,
    applications,
    settings: { ...TRAIN_LOG, ...settings },
    faults: faults.map((fault) => ({ part: VALVE, after: ONSET, ...fault })),
  }
  return [...simulateService(service, new Random(5)).frames]
}
const run = (faults: Injected[], settings: Service['settings'] = {}, applications?: number) =>
  runEmbedded(topology, framesOf(faults, settings, applications))

it('finds a cylinder 10 kPa low, shows it beside its peers, and does not claim to know why', async () => {
  const { faults } = await run([{ condition: 'low-pressure' }])
  expect(faults).toMatchObject([
    { part: VALVE, condition: 'low-pressure', summary: expect.stringContaining('cannot tell a leak') },
  ])
  const [{ evidence, since, time }] = faults
  const [{ x, yLabel, series }] = evidence.plots
  expect([yLabel, x[0] < since, x.at(-1)]).toEqual(['bc [kPa]', true, expect.closeTo(time, -1)])
  expect(series.map(({ name }) => name)).toEqual(['this valve', 'expected', 'other valves', 'counts as evidence'])
  const [own, expected, peers, limit] = series.map(({ y }) => y.at(-1)!)
  expect(own).toBeCloseTo(evidence.values.heldKpa, 2)
  expect(Math.abs(expected - own - 10)).toBeLessThan(4)
  expect([own < limit, limit < peers]).toEqual([true, true])
})

it('finds a release that takes twice as long at 1 Hz, and shows the cylinder still full', async () => {
  const { faults } = await run([{ condition: 'slow-release' }], { rateHz: 1 })
  expect(brief(faults)).toEqual(['open slow-release'])
  const { values, plots } = faults[0].evidence
  expect(Math.abs(values.releaseRatio - 2)).toBeLessThan(0.4)
  const [own, expected, peers] = plots[0].series.map(({ y }) => y.at(-2)!)
  expect(own - Math.max(expected, peers)).toBeGreaterThan(10)
})

it('gives one fault for a brake that drags', async () => {
  const { faults } = await run([{ condition: 'dragging' }], { tailSeconds: 25 })
  expect(new Set(faults.map(({ id }) => id)).size).toBe(1)
  expect(faults.at(-1)).toMatchObject({ part: VALVE, condition: 'dragging', severity: 'urgent' })
})

it('takes a demand in percent, and learns what the load does to it', async () => {
  const settings = { demandUnit: '%', channels: ['demand', 'bc', 'load'] } as const
  const { faults } = await run([{ condition: 'low-pressure', size: 15 }], settings)
  expect(faults).toMatchObject([{ part: VALVE, condition: 'low-pressure' }])
})

it('blames no valve for a shortfall that the whole train shares, and calls none healthy', async () => {
  const { faults, health } = await run(PARTS.map((part) => ({ part, condition: 'low-pressure', size: 20 })))
  expect(faults).toEqual([])
  expect(health.slice(-4)).toMatchObject(
    Array(4).fill({ status: 'unknown', reason: expect.stringContaining('air supply') }),
  )
})

it('blames no valve for a low reservoir, which cuts off only the hardest braking', async () => {
  const frames = tamper(framesOf([], {}, ONSET + 20), 'bc', ONSET_MICROS, (kpa) => Math.min(kpa, 150))
  const { faults, health } = await runEmbedded(topology, frames)
  expect(faults).toEqual([])
  expect(health.filter(({ reason }) => reason?.includes('air supply')).length).toBeGreaterThan(0)
})

describe('with a demand in percent and no load', () => {
  const frames = framesOf([], { demandUnit: '%' })
  const scaled = (share: number, parts: string[]) =>
    frames.flatMap((frame) =>
      parts.includes(frame.part) ? tamper([frame], 'bc', ONSET_MICROS, (kpa) => share * kpa) : frame,
    )

  it('finds a cylinder that gives 60%, by its peers', async () => {
    const { faults } = await runEmbedded(topology, scaled(0.6, [VALVE]))
    expect(faults.at(-1)).toMatchObject({ part: VALVE, condition: 'low-pressure', severity: 'urgent' })
    expect(new Set(faults.map(({ id }) => id)).size).toBe(1)
  })

  it('calls a train that has emptied healthy', async () => {
    const { faults, health } = await runEmbedded(topology, scaled(0.9, PARTS))
    expect(faults).toEqual([])
    expect(health.slice(-24).filter(({ status }) => status === 'unknown')).toEqual([])
  })
})

it('finds a valve that was low all through its baseline, by its peers', async () => {
  const { faults } = await run([{ condition: 'low-pressure', size: 30, after: 0 }])
  expect(faults).toMatchObject([
    { part: VALVE, condition: 'low-pressure', summary: expect.stringContaining("train's other valves") },
    // 30 kPa passes 15% only in the lighter stops.
    { id: faults[0].id, severity: 'urgent', note: 'Raised from plan to urgent.' },
  ])
})

it('does not take the chance repeats of a noisy, low cylinder for clipping', async () => {
  const random = new Random(3)
  const frames = framesOf([{ condition: 'low-pressure', size: 30 }], { stepKpa: 1 }, ONSET + 30)
  const noisy = tamper(
    frames.filter(({ part }) => part === VALVE),
    'bc',
    0,
    (kpa) => Math.round(kpa + 1.5 * random.normal()),
  )
  expect(new Set((await runEmbedded(topology, noisy)).faults.map(({ condition }) => condition))).toEqual(
    new Set(['low-pressure']),
  )
})

it('judges nine stops in ten, and says what it could find', async () => {
  const { faults, health } = await run([])
  expect(faults).toEqual([])
  const { status, indicators, time } = health.at(-1)!
  expect(indicators.cycles / applicationAt(time)).toBeGreaterThan(0.9)
  expect([status, indicators]).toMatchObject(['healthy', { usesPilot: 0, peers: 3, smallestReleaseRatio: 1.6 }])
  expect(Math.abs(indicators.smallestShiftKpa - 11)).toBeLessThan(2)
  // A slower loss hides in steps of 5 kPa, and seeking it blames sound valves for the model's own misfit.
  expect(new Set(health.flatMap((record) => record.indicators.smallestLeakKpaPerSecond ?? []))).toEqual(new Set([2]))
})

const FINE = { ...SERVICE_SETTINGS, mix: TRAIN_LOG.mix }

it('does not take light wheel slide in every stop for a leak', async () => {
  const sliding = framesOf([], { ...FINE, mix: { 'light-slide': 1 } }, ONSET + 20)
  const frames = [
    ...framesOf([], SERVICE_SETTINGS, ONSET),
    ...sliding.filter(({ start }) => applicationAt(start) > ONSET),
  ]
  expect(
    (
      await runEmbedded(
        topology,
        frames.filter(({ part }) => part === VALVE),
      )
    ).faults,
  ).toEqual([])
})

it('finds a small leak on a valve with no overshoot, where the demand steps down', async () => {
  const design = { ...BENCH_VALVE, feedbackLagSeconds: 0.01 }
  const { faults } = await run([{ condition: 'external-leak' }], { ...FINE, design }, ONSET + 40)
  expect(faults).toMatchObject([{ part: VALVE, condition: 'external-leak' }])
})

it('passes the common checks', async () => {
  const quick = await buildTopology(bundle, { options: { brake: { baselineCycles: 10 } } })
  const frames = framesOf([{ condition: 'low-pressure', size: 30, after: 12 }], {}, 18)
  await checkSteps(
    quick.topology,
    frames.filter(({ part }) => part.startsWith('car1')),
  )
})
