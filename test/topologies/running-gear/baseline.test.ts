import { describe, expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { checkSteps } from '../../../runtime/checks.ts'
import { EmbeddedDriver, RESTART } from '../../../runtime/embedded.ts'
import { sealBundle } from '../../../schemas/bundle.ts'
import { codecOf } from '../../../schemas/codec.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { DAY_MICROS, HOUR_MICROS } from '../../../schemas/time.ts'
import { buildRunningGear } from '../../../topologies/running-gear/index.ts'
import { OWN_BASELINE_STEP, ownBaselineSchema } from '../../../topologies/running-gear/own-baseline.ts'
import { recut } from '../../support/recut.ts'
import { alter, bundle, day, inject, keep, named, PART, replacement, run, topology, train } from './support.ts'

const between = (frames: Frame[], from: number, to: number) =>
  frames.filter(({ start }) => start >= day(from) && start < day(to))
const BASELINE_STEPS = topology.steps
  .filter((step) => step.kind === 'keyed' && step.state.role === 'baseline')
  .map(({ name }) => name)
const baselinesIn = (driver: EmbeddedDriver) => driver.state().filter(({ step }) => BASELINE_STEPS.includes(step))
const payloadsIn = (driver: EmbeddedDriver) => baselinesIn(driver).map(({ payload }) => payload.toString('hex'))

describe('the chain', () => {
  const wearing = train(5, [inject('wear', 'A1', 2.3, 1.5), inject('sensor-stuck', 'B3.impact', 3.4, 0)])

  it.each([
    ['all channels', /./],
    ['no speed or ambient', /\./],
  ])('passes the common checks with %s', async (_, wanted) => {
    const frames = keep(wearing, wanted)
    const backlog = between(frames, 3.5, 3.75)
    await checkSteps(topology, [
      ...between(frames, 0, 3.5),
      ...between(frames, 3.75, 4),
      ...backlog,
      replacement('A1', day(4.4)),
      ...between(frames, 4, 5),
    ])
  })

  it('gives the same faults for other frames, repeats and restarts', async () => {
    const { faults } = await run(wearing)
    expect(named(faults)).toHaveLength(2)
    const random = new Random(1)
    for (const mostSamples of [3, 45]) {
      const feed = recut(wearing, random, mostSamples).flatMap((frame) =>
        random.next() < 0.002 ? ([frame, RESTART, frame] as const) : [frame],
      )
      expect((await run(feed)).faults).toEqual(faults)
    }
  })
})

describe('a baseline', () => {
  it('is frozen once learned, and survives a change of bundle and of --baseline', async () => {
    const frames = train(9, [inject('wear', 'A1', 4, 4)])
    const first = new EmbeddedDriver(topology)
    await first.run(between(frames, 0, 4))
    const other = sealBundle({ ...bundle.manifest, validConditions: {} }, bundle.files)
    const second = new EmbeddedDriver(buildRunningGear(other, { baselineMicros: 30 * DAY_MICROS }), {
      state: baselinesIn(first),
    })
    const { faults } = await second.run(between(frames, 4, 9))
    expect(named(faults)).toEqual([`${PART} wear A1`])
    expect(payloadsIn(second)).toEqual(payloadsIn(first))
  })

  it('learns nothing from the late lane', async () => {
    const frames = train(2)
    const driver = new EmbeddedDriver(topology)
    await driver.run([...between(frames, 0, 0.5), ...between(frames, 0.75, 1.5)])
    const before = payloadsIn(driver)
    const { health } = await driver.run(between(frames, 0.5, 0.75))
    expect(health.some(({ late }) => late)).toBe(true)
    expect(payloadsIn(driver)).toEqual(before)
  })

  it('does not learn a point that was worn from the start', async () => {
    const { named, faults } = await run(train(4, [inject('wear', 'A1', -2, 1)], { cars: 4 }))
    expect(named).toEqual([`${PART} wear A1`])
    expect(faults[0].time).toBeLessThan(day(2.5))
  })

  it('does not learn a point that fails while it is being learned', async () => {
    expect((await run(train(4, [inject('wear', 'B3', 1.2, 0.1)]))).named).toEqual([`${PART} wear B3`])
  })

  it.each([2, 6])('of %d hours that saw only a standstill starts again, without a speed channel', async (hours) => {
    // The train stands from 22:00 to 06:00.
    const frames = keep(between(train(1.9), 22 / 24, 1.9), /\./)
    const { named, statuses } = await run(frames, buildRunningGear(bundle, { baselineMicros: hours * HOUR_MICROS }))
    expect([named, statuses(day(1.27), day(1.32))]).toEqual([[], new Set(['unknown'])])
    expect(statuses(day(1.6))).toContain('healthy')
  })

  it('starts afresh for a replaced point alone', async () => {
    const other = inject('wear', 'B3', 6, 3)
    const [old, renewed] = [train(10, [inject('wear', 'A1', 2.3, 2), other]), train(10, [other])]
    // The new bearing is a louder one, which is no fault.
    const after = alter(between(renewed, 6, 10), 'A1.vibration', 0, (sample) => 1.6 * sample)
    const { named, faults, health } = await run([...between(old, 0, 6), replacement('A1', day(6)), ...after])
    expect(named).toEqual([`${PART} wear A1`, `${PART} wear B3`])
    expect(faults.findLast(({ component }) => component === 'A1')).toMatchObject({ state: 'closed', by: 'fitter' })
    const own = health.filter(({ part }) => part === PART)
    const learning = own.find(({ time }) => time > day(6.5))!
    expect(learning.reason).toMatch(/^A1 is learning/)
    expect(Object.keys(learning.indicators)).toEqual(['A2.wear', 'B3.wear'])
    expect(Math.abs(own.findLast(({ time }) => time < day(9.8))!.indicators['A1.wear'])).toBeLessThan(0.2)
  })
})

it('finds the fault in a six-hour backlog, which then holds the part until someone looks', async () => {
  const frames = train(5)
  const backlog = alter(between(frames, 3.5, 3.75), 'A1.vibration', 0, (sample) => 2 * sample)
  const newer = between(frames, 4, 5).flatMap((frame, index) => [frame, ...backlog.slice(index, index + 1)])
  const { named, faults, statuses } = await run([...between(frames, 0, 3.5), ...between(frames, 3.75, 4), ...newer])
  expect(named).toEqual([`${PART} wear A1`])
  expect(faults[0].late).toBe(true)
  expect(faults[0].time).toBeLessThan(day(3.5) + 6 * HOUR_MICROS)
  expect(faults[0].severity).toBe('urgent')
  expect([statuses(day(3), day(4)), statuses(day(4.5))]).toEqual([new Set(['healthy']), new Set(['faulty'])])
})

it('does not learn a channel that appears on a worn point, and keeps the fault', async () => {
  const frames = train(9, [inject('wear', 'A1', 2.3, 1)])
  const { named, faults, health } = await run([
    ...keep(between(frames, 0, 4), /^(?!A1\.(temp|imp))/),
    ...between(frames, 4, 9),
  ])
  expect([named, faults.at(-1)!.state]).toEqual([[`${PART} wear A1`], 'open'])
  expect(
    health.findLast(({ part, indicators }) => part === PART && 'A1.wear' in indicators)!.indicators['A1.wear'],
  ).toBeGreaterThan(0.8)
})

it('learns nothing from readings that are past a limit', async () => {
  const lone = keep(train(4), /speed|ambient|A1\.temp/).filter(({ part }) => part === PART)
  const learnedWith = async (celsius: number) => {
    const driver = new EmbeddedDriver(topology)
    await driver.run([
      ...between(lone, 0, 0.5),
      ...alter(between(lone, 0.5, 0.75), 'A1.temperature', 0, (sample) => sample + celsius),
      ...between(lone, 0.75, 4),
    ])
    const { payload } = driver.state().find(({ step }) => step === OWN_BASELINE_STEP)!
    return codecOf(ownBaselineSchema).decode(payload).byDuty.get('A1.temperature')!.normal.usual
  }
  expect(Math.abs((await learnedWith(90)) - (await learnedWith(0)))).toBeLessThan(2)
})

it('outgrows a baseline of 15 minutes, and then finds slow wear', async () => {
  const frames = train(9, [inject('wear', 'A1', 4, 6)], { points: ['A1', 'A2'] })
  const trial = new EmbeddedDriver(buildRunningGear(bundle, { baselineMicros: HOUR_MICROS / 4 }))
  await trial.run(between(frames, 0.25, 0.37))
  const driver = new EmbeddedDriver(topology, { state: trial.state() })
  const { faults } = await driver.run(between(frames, 0.37, 9))
  expect(named(faults)).toEqual([`${PART} wear A1`])
  expect(faults[0].time).toBeLessThan(day(8.2))
})

it('says what a baseline lacks when its time is up', async () => {
  const { health } = await run(train(4).filter(({ start }) => start % DAY_MICROS === 12 * HOUR_MICROS))
  expect(health.at(-1)!.reason).toMatch(/^Learning its baseline, which has .* of the .* of running that it needs\.$/)
})
