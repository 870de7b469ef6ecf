import { EmbeddedDriver } from '../runtime/embedded.ts'
import type { Output } from '../runtime/task.ts'
import type { Progress } from '../schemas/progress.ts'
import { simulateFleet } from '../simulator/fleet.ts'
import { catalogueEntry } from './catalogue.ts'
import { buildTopology, type TopologyChoices } from './topologies.ts'
import { findBundles } from './bundles.ts'

/** Fixed, so that every run of the demo gives the same faults. */
const DEMO_END_MICROS = Date.UTC(2026, 5, 1, 18) * 1000
const DEMO_SEED = 'demo'

export interface DemoRun {
  readonly driver: EmbeddedDriver
  readonly outputs: AsyncIterable<Output>
}

/** One simulated train, with the faults that its plant offers for show, through one topology. */
export async function startDemo(name: string, choices: TopologyChoices, progress: Progress): Promise<DemoRun> {
  const plant = await catalogueEntry(name).plant()
  const { cars, durationMicros, faults, baselineMicros } = plant.demo
  const [bundle] = await findBundles([name], choices.models)
  const { topology } = await buildTopology(bundle, {
    ...choices,
    baselineMicros: choices.baselineMicros ?? baselineMicros,
  })
  const startMicros = DEMO_END_MICROS - durationMicros
  const { frames } = simulateFleet(plant, {
    trains: 1,
    cars,
    startMicros,
    durationMicros,
    seed: DEMO_SEED,
    faults: faults.map((fault) => ({ ...fault, trainNumber: 1 })),
  })
  const driver = new EmbeddedDriver(topology)
  const shown = Iterator.from(frames).map((frame) => {
    progress(`Simulating ${name}`, frame.start - startMicros, durationMicros)
    return frame
  })
  return { driver, outputs: driver.stream(shown) }
}
