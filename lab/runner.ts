// Runs a topology on simulated or recorded input, and collects what it gave.
import type { Chain } from '../operators/chain.ts'
import type { DataItem } from '../operators/item.ts'
import type { Topology } from '../operators/topology.ts'
import { EmbeddedDriver, type Feed, resultsOf } from '../runtime/embedded.ts'
import type { NearnessListener } from '../runtime/run-step.ts'
import type { StepObserver } from '../runtime/task.ts'
import type { Fault } from '../schemas/fault.ts'
import type { Health } from '../schemas/health.ts'
import { buildTopology } from '../workflows/topologies.ts'
import { SensorPeaks } from './sensor-peaks.ts'
import type { UnitPeaks } from './unit-peaks.ts'
import type { Evaluation } from './workbench.ts'

/** One run of a topology over one feed, starting with no state. */
export interface Trial {
  readonly feed: Feed
  readonly observers?: readonly StepObserver[]
  /** Off by default, since long recordings give more health records than fit in memory. */
  readonly keepsHealth?: boolean
  readonly batchSize?: number
  readonly onNearness?: NearnessListener
}

export interface Outcome {
  /** Every record of every fault. */
  readonly records: readonly Fault[]
  /** The first record of each fault. */
  readonly opened: readonly Fault[]
  readonly health: readonly Health[]
}

export type Runner = (trial: Trial) => Promise<Outcome>

/** An observer of the data that leaves one step. */
export function tap<Value>(step: string, take: (item: DataItem<Value>) => void): StepObserver {
  return (name, items) => {
    if (name !== step) return
    for (const item of items) if (item.kind === 'data') take(item as DataItem<Value>)
  }
}

/** The runner throws if a step fails, since a broken detector would otherwise score as one with no false faults. */
export function runnerOf(topology: Topology): Runner {
  return async ({ feed, observers = [], keepsHealth, batchSize, onNearness }) => {
    const observe: StepObserver = (...output) => observers.forEach((observer) => observer(...output))
    const records: Fault[] = []
    const health: Health[] = []
    for await (const output of new EmbeddedDriver(topology, { observe, batchSize, onNearness }).stream(feed)) {
      const failure = output.rejected.find(({ code }) => code === 'step-failed')
      if (failure) throw new Error(failure.reason)
      records.push(...output.faults)
      if (keepsHealth) for (const record of output.health) health.push(record)
    }
    const opened = Array.from(Map.groupBy(records, ({ id }) => id).values(), ([first]) => first)
    return { records, opened, health }
  }
}

export async function runnerFor({ bundle, baselineMicros }: Evaluation): Promise<Runner> {
  return runnerOf((await buildTopology(bundle, { baselineMicros })).topology)
}

/** What leaves a chain of a topology's first steps, so that training sees the features that the detector will see. */
export async function* runChain<Value>(chain: Chain<Value>, feed: Feed): AsyncGenerator<DataItem<Value>> {
  for await (const items of resultsOf(chain, feed)) yield* items
}

export interface FleetOutcome<Result> {
  readonly results: readonly Result[]
  /** How near each sensor check came to failing a sound sensor. */
  readonly sensorPeaks: UnitPeaks
}

/** Runs `size` independent healthy trains, one after another. */
export async function runHealthyFleet<Result>(
  job: Evaluation,
  size: number,
  runTrain: (run: Runner, index: number) => Promise<Result>,
): Promise<FleetOutcome<Result>> {
  const run = await runnerFor(job)
  const results: Result[] = []
  const sensors = new SensorPeaks()
  for (let index = 0; index < size; index++) {
    job.progress('Running healthy trains', index, size)
    const onNearness = sensors.addTrain()
    results.push(await runTrain((trial) => run({ ...trial, onNearness }), index))
  }
  return { results, sensorPeaks: sensors.peaks() }
}
