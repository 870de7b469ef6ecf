// What ordinary service does to a sound train, and the forms in which it is logged.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { writeTable } from '../../../ingest/index.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { noProgress } from '../../../schemas/progress.ts'
import { DAY_MICROS } from '../../../schemas/time.ts'
import { simulateTrain } from '../../../simulator/fleet.ts'
import { plant } from '../../../simulator/running-gear/index.ts'
import { SERVICES } from '../../../simulator/running-gear/service.ts'
import { buildRunningGear } from '../../../topologies/running-gear/index.ts'
import { analyze } from '../../../workflows/analyze.ts'
import { folderOf } from '../../ingest/files.ts'
import { alter, bundle, day, inject, keep, named, PART, run, train } from './support.ts'

const topology = buildRunningGear(bundle, { baselineMicros: 6 * DAY_MICROS })
const points = ['A1', 'A2', 'B1', 'B2']
const [healthy, wearing] = [[], [inject('wear', 'A1', 7, 6)]].map((faults) => train(14, faults, { points }))
const found = [`${PART} wear A1`]

const withSamples = (frames: Frame[], change: (samples: Float32Array, name: string) => Float32Array) =>
  frames.map((frame) => ({
    ...frame,
    channels: frame.channels.map((channel) => ({ ...channel, samples: change(channel.samples, channel.name) })),
  }))
const every = (minutes: number) => (frames: Frame[]) =>
  withSamples(frames, (samples) => samples.filter((_, index) => index % minutes === 0))
const speedTimes = (factor: number) => (frames: Frame[]) =>
  withSamples(frames, (samples, name) => (name === 'speed' ? samples.map((kmh) => factor * kmh) : samples))

it.each<[string, (frames: Frame[]) => Frame[]]>([
  ['every 5 minutes', every(5)],
  ['every 30 minutes', every(30)],
  ['in reverse', speedTimes(-1)],
  ['on a tram', speedTimes(0.11)],
  [
    'with holes',
    (frames) =>
      withSamples(frames, (samples, name) =>
        samples.map((sample, index) => ((index + name.length) % 3 ? sample : Number.NaN)),
      ),
  ],
])('names wear and nothing else, logged %s', async (_, log) => {
  expect((await run(log(wearing), topology)).named).toEqual(found)
  const calm = await run(log(healthy), topology)
  expect(calm.named).toEqual([])
  expect(calm.statuses(day(7))).toContain('healthy')
})

it.each([
  [1, 1, true],
  [10, 12, false],
  [10, 30, true],
  [30, 30, true],
])('read every %d minutes, a thermometer that misses %d hours has failed: %s', async (minutes, hours, hasFailed) => {
  const [from, to] = [day(7.5), day(7.5 + hours / 24)]
  const holed = alter(healthy, 'A1.temperature', from, () => Number.NaN)
  const frames = healthy
    .map((frame, at) => (frame.start < to ? holed[at] : frame))
    .filter(({ start }) => start < day(9))
  expect((await run(every(minutes)(frames), topology)).named).toEqual(
    hasFailed ? [`${PART} sensor A1.temperature`] : [],
  )
})

it.each([1, 2])(
  'blames no bearing for weather, load or cut-out drives, from whole degrees alone (seed %d)',
  async (seed) => {
    const frames = train(30, [], { points, seed, service: [...SERVICES] })
    const { named, statuses } = await run(frames, buildRunningGear(bundle))
    expect(named.filter((fault) => !fault.endsWith('anomaly null'))).toEqual([])
    expect(named.length).toBeLessThanOrEqual(1)
    expect(statuses(day(11))).toContain('healthy')
  },
)

it('opens only the fault that the demo injects', async () => {
  const { demo } = plant
  const faults = demo.faults.map((fault) => ({ ...fault, trainNumber: 1 }))
  const startMicros = Date.UTC(2026, 5, 1, 18) * 1000 - demo.durationMicros
  const { frames } = simulateTrain(plant, { ...demo, faults, startMicros, seed: 'demo' }, 1)
  const { named } = await run([...frames], buildRunningGear(bundle, { baselineMicros: demo.baselineMicros }))
  expect(named).toEqual(['car2/bogie1 wear A3'])
})

it('takes effort as duty, in any unit, so a lone drive that works harder is no fault', async () => {
  const lone = keep(healthy, /speed|ambient|B1\.temperature/).filter(({ part }) => part === PART)
  // Each kilowatt heats it by 0.1 K, and from day 9 on it pulls far more.
  const powerAt = (start: number) => (start < day(9) ? 50 : 300) + ((start / 3.6e9) % 7) * 15
  const working = lone.map(
    (frame) => alter([frame], 'B1.temperature', 0, (celsius) => celsius + 0.1 * powerAt(frame.start))[0],
  )
  const withEffort = working.map((frame) => ({
    ...frame,
    channels: [
      ...frame.channels,
      { name: 'effort', unit: 'kW', samples: new Float32Array(60).fill(powerAt(frame.start)) },
    ],
  }))
  expect((await run(working, topology)).named).toEqual([`${PART} wear B1`])
  expect((await run(withEffort, topology)).named).toEqual([])
})

it('fits the baseline to each part, so that short files do not decide for a long one', async () => {
  const folder = folderOf()
  const frames = keep(wearing, /speed|A1\.vibration/)
  await writeTable(join(folder, 'long.csv'), frames)
  const short = frames.filter(({ start }) => start >= day(0.5) && start < day(0.55))
  await writeTable(
    join(folder, 'short.csv'),
    short.map((frame) => ({ ...frame, train: 'other' })),
  )
  const notes: string[] = []
  const request = { files: [folder], topology: 'running-gear', out: folderOf(), progress: noProgress }
  const { faults } = await analyze({ ...request, note: (text) => notes.push(text) })
  expect(named(faults)).toEqual(found)
  expect(faults[0].since).toBeGreaterThan(day(6))
  expect(notes.join()).toMatch(/a third of its own: between 40 min.* and 4\.63 d/)
})

it('never shows the example export as faulty without a fault, when no baseline is given', async () => {
  const mapping = join(folderOf(), 'mapping.yaml')
  writeFileSync(
    mapping,
    /```yaml\n([^]*?)```/.exec(readFileSync('docs/getting-started/from-csv-to-fault.md', 'utf8'))![1],
  )
  const request = { files: ['examples/depot-export.csv'], mapping, topology: 'running-gear', out: folderOf() }
  const { faults, health } = await analyze({ ...request, progress: noProgress, note() {} })
  expect([named(faults), health[0].status]).toEqual([['B1 wear A2'], 'faulty'])
})
