// What release 0.1.0 stored, under its own bundle and under today's. Its train ran at 320 km/h with three open faults.
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { START_MICROS } from '../../../lab/suspension/scenarios.ts'
import { workbench } from '../../../lab/suspension/index.ts'
import { EmbeddedDriver, runEmbedded } from '../../../runtime/embedded.ts'
import { sealBundle, withBaselines } from '../../../schemas/bundle.ts'
import { codecOf } from '../../../schemas/codec.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { BASELINE_STEP, baselineSchema } from '../../../topologies/suspension/baseline.ts'
import { buildTopology } from '../../../workflows/topologies.ts'
import { RELEASES } from '../../releases/sets.ts'
import { openStoredTask } from '../../releases/tasks.ts'
import { FRONT, lastOf, REAR, replacement, resonance, ride, story, tamper, topologyWith } from './bogies.ts'

const stored = await openStoredTask(join(RELEASES, '0.1.0'), 'suspension')
const { train } = stored.lastFrame
const from = (stored.lastFrame.start - START_MICROS) / 1e6 + 600
const later = (seconds: number, faults: [string, number, number][] = [], wait = 0) =>
  ride({ train, from: from + wait, seconds, speed: () => 320, faults })

const sickTrain = ride({
  train,
  from,
  cars: 2,
  seconds: 130,
  speed: () => 320,
  faults: [
    ['lateral-damper', 0, 0],
    ['yaw-damper', 0, 0, 'car2/bogie2'],
  ],
})

function baselineOf(driver: EmbeddedDriver, part: string) {
  const { payload } = driver
    .state()
    .find((record) => record.step === BASELINE_STEP && JSON.stringify(record).includes(part))!
  return codecOf(baselineSchema).decode(payload)
}

describe.each([
  ['its own bundle', stored.topology],
  ["today's bundle", await topologyWith()],
])('under %s', (_name, topology) => {
  const resume = () => new EmbeddedDriver(topology, { state: stored.state })

  it('the open faults stay, and their bogies are not called healthy', async () => {
    const { faults, health, rejected } = await resume().run([...stored.nextFrames, ...sickTrain])
    const ids = stored.openFaults.map(({ id }) => id)
    expect([rejected, faults.filter(({ id, state }) => !ids.includes(id) || state === 'closed')]).toEqual([[], []])
    expect([FRONT, 'car2/bogie2'].map((part) => lastOf(health, part).status)).toEqual(['faulty', 'faulty'])
  })

  it('a weak damper is not learned as normal, and its bogie learns again once it is replaced', async () => {
    const driver = resume()
    const weak = await driver.run(later(240, [['lateral-damper', 0.5, 0]]))
    expect(weak.faults.filter(({ part, state }) => part === FRONT && state === 'closed')).toEqual([])
    expect(weak.health.filter(({ part, status }) => part === FRONT && status === 'healthy')).toEqual([])
    expect([FRONT, REAR].map((part) => baselineOf(driver, part).spectra.size)).toEqual([0, 1])

    const mended = await driver.run([{ ...replacement('lateral-damper', from + 250), train }, ...later(180, [], 300)])
    expect(story(mended.faults.filter(({ part }) => part === FRONT))).toEqual([`${FRONT} lateral-damper closed`])
    expect(lastOf(mended.health).status).toBe('healthy')
    expect(baselineOf(driver, FRONT).spectra.size).toBe(1)
  })
})

it('the released spectra still show a change that began before the upgrade', async () => {
  const topology = await topologyWith()
  const frames = tamper(later(600), 'lateral', resonance(1, 3.5), 0, REAR)
  const anomaliesFrom = async (state: typeof stored.state, input: Frame[]) =>
    (await new EmbeddedDriver(topology, { state }).run(input)).faults.filter(({ condition }) => condition === 'anomaly')
  expect(await anomaliesFrom(stored.state, frames)).toMatchObject([{ part: REAR }])
  expect(await anomaliesFrom([], frames)).toEqual([])
  expect(await anomaliesFrom(stored.state, later(600))).toEqual([])
})

describe('the released bundle', () => {
  const seeds = stored.state.filter(({ step }) => step === BASELINE_STEP)
  const commissioned = withBaselines(stored.bundle, seeds)

  it('finds weakened dampers from the baselines that the release commissioned', async () => {
    const frames = ride({ train, from, seconds: 420, speed: () => 320, faults: [['lateral-damper', 0.4, 0, REAR]] })
    const { topology } = await buildTopology(commissioned, {})
    expect(story((await runEmbedded(topology, frames)).faults)).toEqual([`${REAR} lateral-damper open`])
    expect((await runEmbedded(stored.topology, frames)).faults).toEqual([])
    expect(workbench.smallestDetectable!(commissioned)[0].size).toMatch(/fallen to 7\d%/)
  })

  it('judges only the speeds that it knows, and calls no lone bogie healthy', async () => {
    const slow = await runEmbedded(stored.topology, ride({ seconds: 70, speed: () => 120 }))
    expect(lastOf(slow.health).reason).toContain('outside the 190 to 360 km/h')
    const alone = await runEmbedded(
      stored.topology,
      ride({ seconds: 130 }).filter(({ part }) => part === FRONT),
    )
    expect(lastOf(alone.health)).toMatchObject({ status: 'unknown', reason: expect.stringContaining('other bogie') })
  })

  it("keeps the old networks' estimates under other networks only where the damper is weak", async () => {
    const { manifest, files } = stored.bundle
    // An empty doc string makes other bytes of the same network.
    const other = new Map(files).set('lone.onnx', Buffer.concat([files.get('lone.onnx')!, Buffer.of(0x32, 0)]))
    const { topology } = await buildTopology(sealBundle(manifest, other))
    const driver = new EmbeddedDriver(topology, { state: stored.state })
    const before = baselineOf(driver, FRONT).estimates
    await driver.run(later(70, [['lateral-damper', 0.5, 0]]))
    expect(baselineOf(driver, FRONT).estimates).toEqual(before)
    expect(baselineOf(driver, REAR).estimates.model).not.toBe(before.model)
  })
})
