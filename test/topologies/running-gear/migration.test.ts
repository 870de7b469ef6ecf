// The train that release 0.1.0 stored runs on under today's model of normal.
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { EmbeddedDriver, runEmbedded } from '../../../runtime/embedded.ts'
import { stateSchema } from '../../../schemas/state.ts'
import { DAY_MICROS, MINUTE_MICROS } from '../../../schemas/time.ts'
import { decodeSingleObject } from '../../../schemas/wire.ts'
import { simulateTrain } from '../../../simulator/fleet.ts'
import { plant } from '../../../simulator/running-gear/index.ts'
import { buildRunningGear } from '../../../topologies/running-gear/index.ts'
import { bytesOf, readPackedJson, RELEASES } from '../../releases/sets.ts'
import { openStoredTask } from '../../releases/tasks.ts'
import { START, UPGRADES } from './logs.ts'
import { bundle, day, named, PART } from './support.ts'

async function carryOn(bundles: 'bundles' | 'commissioned') {
  const task = await openStoredTask(join(RELEASES, '0.1.0'), 'running-gear', bundles)
  const { start, durationMicros } = task.nextFrames.at(-1)!
  const { cars, faults, durationMicros: demoMicros } = plant.demo
  const startMicros = start + durationMicros - demoMicros
  const run = { cars, startMicros, durationMicros: demoMicros + 2 * DAY_MICROS, seed: 'demo' }
  const frames = simulateTrain(
    plant,
    { ...run, faults: faults.map((fault) => ({ ...fault, trainNumber: 1 })) },
    1,
  ).frames
  return { ...task, frames: [...task.nextFrames, ...frames.filter((frame) => frame.start > start)] }
}

it('keeps its fault, its wear and its sound parts, without learning again', async () => {
  const { resume, frames, openFaults } = await carryOn('bundles')
  const { health, faults } = await resume().run(frames)
  expect(faults.length).toBeGreaterThan(0)
  expect(faults.filter(({ id, state }) => id !== openFaults[0].id || state === 'closed')).toEqual([])
  const { worn = [], sound = [] } = Object.groupBy(health, ({ part }) =>
    part === openFaults[0].part ? 'worn' : 'sound',
  )
  expect(new Set(sound.map(({ status }) => status))).toEqual(new Set(['healthy']))
  expect(Math.min(...worn.flatMap(({ indicators }) => indicators['A3.wear'] ?? []))).toBeGreaterThan(0.7)
})

it.each([
  ['with its siblings', /./],
  ['alone', /car2\/bogie1/],
])('finds the worn point at once from a commissioned bundle, %s', async (_, parts) => {
  const { topology, frames } = await carryOn('commissioned')
  const { health, faults } = await runEmbedded(
    topology,
    frames.filter(({ part }) => parts.test(part)),
  )
  expect(named(faults)).toEqual(['car2/bogie1 wear A3'])
  expect(health.filter(({ reason }) => /learn/i.test(reason ?? ''))).toEqual([])
})

function upgrade(name: keyof typeof UPGRADES) {
  const { baselineMicros, storedMicros, frames } = UPGRADES[name]
  const stored = readPackedJson<Record<string, string[]>>(RELEASES, '../running-gear-states.json.br')[name]
  const state = stored.map((record) => decodeSingleObject(stateSchema, bytesOf(record)))
  const driver = new EmbeddedDriver(buildRunningGear(bundle, { baselineMicros }), { state })
  return driver.run(frames().filter(({ start }) => start >= storedMicros))
}

it("keeps the baseline of a rig's temperature, so that its fault closes only once it has cooled", async () => {
  const { health, faults } = await upgrade('hot pump')
  const cooledMicros = START + 80 * MINUTE_MICROS
  expect(new Set(health.filter(({ time }) => time < cooledMicros).map(({ status }) => status))).toEqual(
    new Set(['faulty']),
  )
  expect(named(faults)).toEqual(['rig anomaly pump.temperature'])
  expect(faults.find(({ state }) => state === 'closed')!.time).toBeGreaterThan(cooledMicros)
})

it('goes on assessing a sound rig that has only a thermometer', async () => {
  const { health, faults } = await upgrade('sound pump')
  expect([faults, new Set(health.map(({ status }) => status))]).toEqual([[], new Set(['healthy'])])
})

it('keeps a baseline that was nearly complete, and does not learn the wear that follows', async () => {
  const { health, faults } = await upgrade('unfinished baseline')
  expect(named(faults)).toEqual([`${PART} wear A1`])
  expect(health.filter(({ time, status }) => time > day(8.5) && status === 'unknown')).toEqual([])
})
