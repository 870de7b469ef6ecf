import { describe, expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { checkSteps } from '../../../runtime/checks.ts'
import { EmbeddedDriver, runEmbedded } from '../../../runtime/embedded.ts'
import { jsonFile, sealBundle } from '../../../schemas/bundle.ts'
import { MINUTE_MICROS } from '../../../schemas/time.ts'
import { SERVICE_SETTINGS } from '../../../simulator/brake/index.ts'
import { BENCH_VALVE } from '../../../simulator/brake/valve.ts'
import { FLEET_FILE, fleetOf } from '../../../topologies/brake/fleet.ts'
import { applicationAt, START_MICROS } from '../../../lab/brake/service.ts'
import { buildTopology, loadTopologies } from '../../../workflows/topologies.ts'
import { eventAt } from '../../support/gauge.ts'
import { recut } from '../../support/recut.ts'
import { between, brief, carFrames, PLAIN, VALVE, valveFrames } from './valves.ts'

const [{ topology, bundle }] = await loadTopologies(['brake'])
const { spacingMicros } = SERVICE_SETTINGS
const external = valveFrames(110, { faults: [{ condition: 'external-leak', after: 60 }] })
const sound = valveFrames(180)

it('explains an external leak with its shift, its onset and its readings', async () => {
  const { faults } = await runEmbedded(topology, external)
  expect(brief(faults)).toEqual(['open external-leak'])
  const [{ since, time, summary, evidence }] = faults
  expect(Math.abs(applicationAt(since) - 61)).toBeLessThanOrEqual(1)
  expect(Math.abs(evidence.values.shiftKpa + 0.8)).toBeLessThan(0.4)
  expect(summary).toMatch(/holds \d\.\d kPa lower/)
  const [{ x, yLabel, series }] = evidence.plots
  expect([yLabel, x[0] < since, x.at(-1)]).toEqual(['bc [kPa]', true, expect.closeTo(time, -1)])
  expect(series[0].y.at(-1)).toBeCloseTo(evidence.values.heldKpa, 2)
  const [sums, threshold] = evidence.plots.at(-1)!.series
  expect(sums.y.findIndex((sum, index) => sum >= threshold.y[index])).toBe(sums.y.length - 1)
})

it.each([
  ['internal-leak', 0.012, 'plan'],
  ['internal-leak', 0.332, 'plan'],
  ['internal-leak', 1.7, 'urgent'],
  ['external-leak', 0.04, 'plan'],
  ['external-leak', 0.5, 'plan'],
  ['external-leak', 15, 'urgent'],
])('gives one %s fault, and no other, for %d mm²', async (condition, size, severity) => {
  const { faults } = await runEmbedded(topology, valveFrames(100, { faults: [{ condition, size, after: 60 }] }))
  expect([...new Set(faults.map((fault) => `${fault.id} ${fault.state} ${fault.condition}`))]).toEqual([
    `${faults[0].id} open ${condition}`,
  ])
  expect(faults.at(-1)!.severity).toBe(severity)
})

it('gives one fault for a leak so large that the brake drags, and names both', async () => {
  const leak = { condition: 'internal-leak', size: 5, after: 60 }
  const { faults } = await runEmbedded(topology, valveFrames(100, { faults: [leak] }))
  expect(new Set(faults.map(({ id }) => id)).size).toBe(1)
  expect(faults.at(-1)).toMatchObject({
    condition: 'dragging',
    severity: 'urgent',
    summary: expect.stringContaining('internal-leak'),
  })
})

it.each([
  ['external-leak', 1500],
  ['internal-leak', 200],
])('does not learn an %s that grows over 2,000 cycles', async (condition, within) => {
  const settings = { leakGrowthMicros: 2000 * spacingMicros, channels: ['demand', 'cv1', 'bc'] as const }
  const { faults } = await runEmbedded(topology, valveFrames(within, { faults: [{ condition, after: 0 }], settings }))
  expect(faults.filter(({ state }) => state === 'closed')).toEqual([])
  expect(new Set(brief(faults))).toEqual(new Set([`open ${condition}`]))
})

it('does not take an emergency application for a leak when cv2 is not recorded', async () => {
  const settings = { channels: ['demand', 'cv1', 'bc'] as const }
  const emergencies = valveFrames(140, { settings: { ...settings, mix: { ...PLAIN, emergency: 1 } } })
  const { faults, health } = await runEmbedded(topology, [
    ...valveFrames(60, { settings }),
    ...between(emergencies, 60),
  ])
  expect(faults).toEqual([])
  // What comes before the emergency is still judged, if it lasts long enough.
  expect(health.at(-1)!.indicators.skippedEmergency).toBeGreaterThan(10)
})

it('counts every application as judged or skipped', async () => {
  const { indicators, time } = (await runEmbedded(topology, sound)).health.at(-1)!
  expect(indicators.cycles + indicators.skippedCycles).toBe(applicationAt(time))
  expect(indicators.cycles / applicationAt(time)).toBeGreaterThan(0.95)
})

it('raises nothing on a parked train', async () => {
  const [released] = sound
  const parked = Array.from({ length: 3600 }, (_, second) => ({
    ...released,
    start: START_MICROS + 60 * spacingMicros + second * 1e6,
    channels: released.channels.map((channel) => ({ ...channel, samples: new Float32Array(100) })),
  }))
  expect(
    (await runEmbedded(topology, [...between(sound, 0, 60), ...parked, ...between(sound, 90, 110)])).faults,
  ).toEqual([])
})

it('passes the common checks', async () => {
  const quick = await buildTopology(bundle, { options: { brake: { baselineCycles: 10 } } })
  await checkSteps(quick.topology, carFrames(20, { faults: [{ condition: 'internal-leak', after: 16 }] }))
})

it('gives the same faults however the samples are cut', async () => {
  const { faults } = await runEmbedded(topology, recut(external, new Random(1), 90))
  expect(faults).toEqual((await runEmbedded(topology, external)).faults)
})

describe('the baseline', () => {
  const firstHealthy = async (feed: Parameters<typeof runEmbedded>[1], chosen = topology) =>
    (await runEmbedded(chosen, feed)).health.find(({ status }) => status === 'healthy')

  it('leaves a valve unknown until it is learned', async () => {
    expect((await firstHealthy(sound))!.indicators.cycles).toBe(51)
  })

  it('lasts as long as --baseline says', async () => {
    const timed = await buildTopology(bundle, { baselineMicros: 60 * MINUTE_MICROS })
    expect(Math.abs(applicationAt((await firstHealthy(sound, timed.topology))!.time) - 31)).toBeLessThanOrEqual(1)
  })

  it.each([0.03, 0.332, 1])('is never learned from a valve that leaks inwards through %d mm²', async (size) => {
    const frames = valveFrames(120, { faults: [{ condition: 'internal-leak', size, after: 0 }] })
    const { faults, health } = await runEmbedded(topology, frames)
    expect(new Set(faults.map(({ id, state, condition }) => `${id} ${state} ${condition}`))).toEqual(
      new Set([`${faults[0].id} open internal-leak`]),
    )
    expect(faults[0].summary).toContain("the fleet's valves")
    expect(health.filter(({ status }) => status === 'healthy')).toEqual([])
  })

  it('is learned, with no fault, from a sound valve of another make', async () => {
    const design = { ...BENCH_VALVE, supplyLapKpa: 6, exhaustLapKpa: -4, applyLagSeconds: 0.25, supplyMm2PerKpa: 0.3 }
    const { faults, health } = await runEmbedded(topology, valveFrames(100, { settings: { design } }))
    expect([faults, health.at(-1)!.status]).toEqual([[], 'healthy'])
  })

  it('is not learned from a backlog', async () => {
    expect(await firstHealthy([...between(sound, 170), ...between(sound, 0, 170)])).toBeUndefined()
  })

  it('lets a backlog reveal a leak without touching present health', async () => {
    const feed = [...between(sound, 0, 60), ...between(sound, 110, 115), ...between(external, 60)]
    const { faults, health } = await runEmbedded(topology, feed)
    expect(faults).toMatchObject([{ condition: 'external-leak', late: true }])
    expect(health.findLast(({ late }) => !late)!.status).toBe('healthy')
  })

  it('survives a change of bundle', async () => {
    const driver = new EmbeddedDriver(topology)
    await driver.run(between(external, 0, 60))
    const fleet = { ...fleetOf(bundle), classifier: null }
    const changed = await buildTopology(sealBundle(bundle.manifest, new Map([[FLEET_FILE, jsonFile(fleet)]])))
    const { faults } = await runEmbedded(changed.topology, between(external, 60, 70), { state: driver.state() })
    expect(faults).toMatchObject([{ condition: 'external-leak', model: changed.bundle.manifest.hash }])
  })

  it('outlasts the replacement of the reservoir sensor', async () => {
    const where = { train: 'sim-1', part: VALVE, topology: 'brake', component: 'reservoir' }
    const replaced = eventAt(0, { ...where, kind: 'part-replaced', effective: START_MICROS + 60 * spacingMicros })
    const { faults } = await runEmbedded(topology, [
      ...between(external, 0, 60),
      replaced,
      ...between(external, 60, 70),
    ])
    expect(brief(faults)).toEqual(['open external-leak'])
  })

  it.each(['cv2', 'reservoir'])('keeps its leak evidence when the %s sensor is replaced', async (component) => {
    const where = { train: 'sim-1', part: VALVE, topology: 'brake', component }
    const effective = START_MICROS + 80 * spacingMicros
    const replaced = eventAt(0, { ...where, kind: 'part-replaced', effective })
    const [before, after] = [between(external, 0, 80), between(external, 80, 84)]
    const evidenceAfter = async (feed: Parameters<typeof runEmbedded>[1]) =>
      (await runEmbedded(topology, feed)).health.flatMap(({ time, indicators }) =>
        time > effective && 'decayEvidence' in indicators ? [indicators.decayEvidence] : [],
      )
    const kept = await evidenceAfter([...before, replaced, ...after])
    expect(kept[0]).toBeGreaterThan(1)
    expect(kept).toEqual(await evidenceAfter([...before, ...after]))
  })

  it('starts again for a replaced valve, and for that one alone', async () => {
    const effective = START_MICROS + 70 * spacingMicros
    const replaced = eventAt(0, { kind: 'part-replaced', train: 'sim-1', part: VALVE, topology: 'brake', effective })
    const leaking = carFrames(70, { faults: [{ condition: 'external-leak', after: 60 }] })
    const kept = carFrames(135).filter(({ part }) => part !== VALVE)
    const after = between([...valveFrames(135, { seed: 2 }), ...kept], 70).sort((a, b) => a.start - b.start)
    const { faults, health } = await runEmbedded(topology, [...leaking, replaced, ...after])
    expect(brief(faults)).toEqual(['open external-leak', 'closed external-leak'])
    const statuses = Map.groupBy(
      health.filter(({ time }) => time > effective),
      ({ part }) => part,
    )
    expect([...new Set(statuses.get(VALVE)!.map(({ status }) => status))]).toEqual(['unknown', 'healthy'])
    expect([...new Set(statuses.get('car1/valve2')!.map(({ status }) => status))]).toEqual(['healthy'])
  })
})

it('closes a fault once the leak has gone for good', async () => {
  const { faults } = await runEmbedded(topology, [...between(external, 0, 80), ...between(sound, 80)])
  expect(brief(faults)).toEqual(['open external-leak', 'closed external-leak'])
})
