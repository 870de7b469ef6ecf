// The train that release 0.1.0 stored runs on under today's model of normal.
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { DAY_MICROS } from '../../../schemas/time.ts'
import { simulateTrain } from '../../../simulator/fleet.ts'
import { plant } from '../../../simulator/running-gear/index.ts'
import { RELEASES } from '../../releases/sets.ts'
import { openStoredTask } from '../../releases/tasks.ts'
import { named } from './support.ts'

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
