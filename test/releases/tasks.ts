import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { EmbeddedDriver } from '../../runtime/embedded.ts'
import { faultSchema } from '../../schemas/fault.ts'
import { frameSchema } from '../../schemas/frame.ts'
import { stateSchema } from '../../schemas/state.ts'
import { decodeSingleObject } from '../../schemas/wire.ts'
import { simulateTrain } from '../../simulator/fleet.ts'
import { loadPlant } from '../../simulator/plants.ts'
import { readBundle } from '../../workflows/bundles.ts'
import { buildTopology, loadTopologies } from '../../workflows/topologies.ts'
import { bytesOf, newestSet, readPackedJson, type StoredTask } from './sets.ts'

/** A stored task under today's code, with the bundle that it ran. */
export async function openStoredTask(folder: string, name: string, bundles = 'bundles') {
  const stored = readPackedJson<StoredTask>(folder, `task-${name}.json.br`)
  const bundle = await readBundle(join(folder, bundles, name))
  const { topology } = await buildTopology(bundle, { baselineMicros: stored.baselineMicros })
  const state = stored.state.map((record) => decodeSingleObject(stateSchema, bytesOf(record)))
  const frameOf = (message: string) => decodeSingleObject(frameSchema, bytesOf(message))
  return {
    bundle,
    topology,
    state,
    lastFrame: frameOf(stored.lastFrame),
    nextFrames: stored.nextFrames.map(frameOf),
    openFaults: stored.openFaults.map((fault) => decodeSingleObject(faultSchema, bytesOf(fault))),
    resume: () => new EmbeddedDriver(topology, { state }),
  }
}

/** A task in the middle of its work: the newest release's, or the demo's for a topology that no release has had. */
export async function openWorkingTask(name: string) {
  if (existsSync(join(newestSet(), `task-${name}.json.br`))) return openStoredTask(newestSet(), name)
  const plant = await loadPlant(name)
  const [{ bundle, topology }] = await loadTopologies([name], { baselineMicros: plant.demo.baselineMicros })
  const faults = plant.demo.faults.map((fault) => ({ ...fault, trainNumber: 1 }))
  const run = { ...plant.demo, faults, startMicros: Date.UTC(2026, 5, 1) * 1000, seed: 'demo' }
  const frames = [...simulateTrain(plant, run, 1).frames]
  const nextFrames = frames.splice(-1)
  const driver = new EmbeddedDriver(topology)
  const { faults: openFaults } = await driver.run(frames)
  const state = driver.state()
  return { bundle, topology, state, nextFrames, openFaults, resume: () => new EmbeddedDriver(topology, { state }) }
}
