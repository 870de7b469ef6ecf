import { ModelError } from '../algorithms/errors.ts'
import { EmbeddedDriver } from '../runtime/embedded.ts'
import type { Output } from '../runtime/task.ts'
import type { EventHistory } from '../schemas/event-warnings.ts'
import type { MaintenanceEvent } from '../schemas/event.ts'
import type { Progress } from '../schemas/progress.ts'
import { simulatedTrainName, simulateTrain } from '../simulator/fleet.ts'
import { loadPlant } from '../simulator/plants.ts'
import { findBundles } from './bundles.ts'
import { buildTopology, type TopologyChoices } from './topologies.ts'

/** Fixed, so that every run of the demo gives the same faults. */
const DEMO_END_MICROS = Date.UTC(2026, 5, 1, 18) * 1000
const DEMO_SEED = 'demo'

/** A small simulated fleet on the embedded driver. Train 1 has each plant's demonstration faults. */
export class Demo {
  readonly #choices: TopologyChoices
  readonly #progress: Progress
  /** For each topology and train whose run has ended. */
  readonly #finished: { readonly train: string; readonly driver: EmbeddedDriver }[] = []
  readonly #events: MaintenanceEvent[] = []
  #running: Promise<unknown> = Promise.resolve()

  constructor(choices: TopologyChoices, progress: Progress) {
    this.#choices = choices
    this.#progress = progress
  }

  /** Leaves out those that need the ONNX runtime where that does not load, and says so. */
  async runnable(names: readonly string[], warn: (message: string) => void): Promise<string[]> {
    const runnable: string[] = []
    for (const [index, bundle] of (await findBundles(names, this.#choices.models)).entries()) {
      try {
        await buildTopology(bundle, this.#choices)
        runnable.push(names[index])
      } catch (error) {
        const missing = missingRuntimeIn(error)
        if (!missing) throw error
        warn(`Leaving out ${names[index]}. ${missing.message}`)
      }
    }
    return runnable
  }

  async *run(name: string, trainNumber: number): AsyncGenerator<Output> {
    const plant = await loadPlant(name)
    const { cars, durationMicros, faults, baselineMicros } = plant.demo
    const [bundle] = await findBundles([name], this.#choices.models)
    const choices = { ...this.#choices, baselineMicros: this.#choices.baselineMicros ?? baselineMicros }
    const driver = new EmbeddedDriver((await buildTopology(bundle, choices)).topology)
    const startMicros = DEMO_END_MICROS - durationMicros
    const run = {
      cars,
      startMicros,
      durationMicros,
      seed: DEMO_SEED,
      faults: faults.map((fault) => ({ ...fault, trainNumber: 1 })),
    }
    const frames = Iterator.from(simulateTrain(plant, run, trainNumber).frames).map((frame) => {
      this.#progress(`Simulating ${name}`, frame.start - startMicros, durationMicros)
      return frame
    })
    const { promise, resolve } = Promise.withResolvers<void>()
    this.#running = promise
    try {
      yield* driver.stream(frames)
      this.#finished.push({ train: simulatedTrainName(trainNumber), driver })
    } finally {
      resolve()
    }
  }

  async history(train: string): Promise<EventHistory> {
    return { earlier: this.#events.filter((event) => event.train === train), orphans: [] }
  }

  /** Waits for the run that is under way, since a task takes one batch at a time. */
  async apply(event: MaintenanceEvent): Promise<Pick<Output, 'health' | 'faults'>> {
    await this.#running
    this.#events.push(event)
    const outputs: Output[] = []
    for (const { train, driver } of this.#finished) if (train === event.train) outputs.push(await driver.run([event]))
    return { health: outputs.flatMap(({ health }) => health), faults: outputs.flatMap(({ faults }) => faults) }
  }
}

/** A topology may wrap the error, to name its model's file. */
function missingRuntimeIn(error: unknown): ModelError | undefined {
  if (error instanceof ModelError && error.code === 'no-runtime') return error
  return error instanceof Error ? missingRuntimeIn(error.cause) : undefined
}
