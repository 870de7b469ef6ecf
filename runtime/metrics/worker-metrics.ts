// A worker's own metrics. No label holds a train or a part, so the number of series does not grow with the fleet.
import { Counter, Gauge, Histogram, Registry } from '@prometheus-io/client'
import { type LogRecord, valueBytesIn } from '../../kafka/log-record.ts'
import { type Quota, QUOTAS } from '../../kafka/requests.ts'
import type { WorkerStatus } from '../kafka/group-member.ts'
import { DATA_LOST, type WorkerObserver } from '../kafka/pipeline.ts'
import type { Counts, Output, StepObserver } from '../task.ts'

type Sample = readonly [labels: Record<string, string | number>, value: number | undefined]

export class WorkerMetrics implements WorkerObserver {
  readonly registry = new Registry()
  readonly #frames = this.#counter('frames', 'Input records, by what became of them.', 'outcome')
  readonly #inputBytes = this.#counter('input_bytes', 'Bytes of input values processed.')
  readonly #rejected = this.#counter('rejected', 'Rejected inputs, by the kind of problem.', 'code')
  readonly #outputs = this.#counter('output_records', 'Health and fault records written.', 'kind')
  readonly #stepSeconds = this.#counter('step_seconds', 'Time spent in each step.', 'step')
  readonly #stateBytes = this.#counter('state_written_bytes', 'Bytes of state written at checkpoints.')
  readonly #restores = this.#counter('restored_partitions', 'Partitions whose state was read from the state topic.')
  readonly #recoveries = this.#counter('recoveries', 'Times that a failure sent the worker back to what is committed.')
  readonly #throttledSeconds = new Counter({
    name: 'wheeltapper_throttled_seconds_total',
    help: 'Time for which brokers have delayed this process, by the quota that it exceeded.',
    labelNames: ['quota'],
    registers: [this.registry],
  })
  readonly #commitSeconds = new Histogram({
    name: 'wheeltapper_commit_seconds',
    help: 'Time to commit a transaction, with its checkpoint if it has one.',
    labelNames: ['topology'],
    buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
    registers: [this.registry],
  })

  /** Gauges are read from `statuses` at each scrape, so a partition that has moved away leaves no series behind. */
  constructor(statuses: () => readonly WorkerStatus[]) {
    for (const quota of QUOTAS) this.throttled(quota, 0)
    const perTopology = (valueOf: (status: WorkerStatus) => number) => (): Sample[] =>
      statuses().map((status) => [{ topology: status.pipeline }, valueOf(status)])
    const perPartition = (valueOf: (own: WorkerStatus['partitions'][number]) => number | undefined) => (): Sample[] =>
      statuses().flatMap(({ pipeline, partitions }) =>
        partitions.map((own): Sample => [{ topology: pipeline, partition: own.partition }, valueOf(own)]),
      )
    this.#gauge(
      'wheeltapper_worker_ready',
      'Whether the topology is running: in its group, restored, and waiting for nothing.',
      ['topology'],
      perTopology(({ phase }) => Number(phase.kind === 'running')),
    )
    this.#gauge(
      'wheeltapper_restore_remaining_records',
      'State records that a restore has yet to read.',
      ['topology'],
      perTopology(({ phase }) => (phase.kind === 'restoring' ? phase.remainingRecords : 0)),
    )
    this.#gauge(
      'wheeltapper_lag_records',
      "Offsets between the worker and the partition's end at its last fetch.",
      ['topology', 'partition'],
      perPartition(({ lagRecords }) => lagRecords),
    )
    this.#gauge(
      'wheeltapper_data_age_seconds',
      'Time since the broker received the last record that was processed.',
      ['topology', 'partition'],
      perPartition(({ newestAppendedMicros: micros }) => micros && Date.now() / 1e3 - micros / 1e6),
    )
    this.#gauge('process_resident_memory_bytes', 'Resident memory.', [], () => [[{}, process.memoryUsage.rss()]])
    new Counter({
      name: 'process_cpu_seconds_total',
      help: 'User and system CPU time.',
      registers: [this.registry],
      collect() {
        const { user, system } = process.cpuUsage()
        this.reset()
        this.inc((user + system) / 1e6)
      },
    })
  }

  /** Input records so far, by what became of them. */
  async frameCounts(): Promise<Counts> {
    const counts: Counts & Record<string, number> = { processed: 0, duplicate: 0, rejected: 0 }
    // The bridge has one more outcome, for the records that its mapping passes over.
    for (const { labels, value } of (await this.#frames.get()).values)
      counts[labels.outcome!] = (counts[labels.outcome!] ?? 0) + value
    return counts
  }

  stepsOf(topology: string): StepObserver {
    return (step, _items, elapsedMs) => this.#stepSeconds.inc({ topology, step }, elapsedMs / 1000)
  }

  processed(topology: string, records: readonly LogRecord[], { counts, health, faults, rejected }: Output): void {
    for (const [outcome, count] of Object.entries(counts)) this.#frames.inc({ topology, outcome }, count)
    this.#inputBytes.inc({ topology }, valueBytesIn(records))
    this.#outputs.inc({ topology, kind: 'health' }, health.length)
    this.#outputs.inc({ topology, kind: 'fault' }, faults.length)
    for (const [code, own] of Map.groupBy(rejected, (record) => record.code))
      this.#rejected.inc({ topology, code }, own.length)
  }

  restored(topology: string, partitions: readonly number[]): void {
    this.#restores.inc({ topology }, partitions.length)
    // A series that first appears at 1 shows no increase, nor does one that was at 1 before a restart too.
    this.#recoveries.inc({ topology }, 0)
    this.#rejected.inc({ topology, code: 'step-failed' }, 0)
  }

  committed(topology: string, elapsedMs: number, stateBytes: number): void {
    this.#commitSeconds.observe({ topology }, elapsedMs / 1000)
    this.#stateBytes.inc({ topology }, stateBytes)
  }

  recovering(topology: string): void {
    this.#recoveries.inc({ topology })
  }

  throttled(quota: Quota, delayMs: number): void {
    this.#throttledSeconds.inc({ quota }, delayMs / 1000)
  }

  lost(topology: string): void {
    this.#rejected.inc({ topology, code: DATA_LOST })
  }

  #counter(name: string, help: string, ...labels: string[]): Counter<string> {
    const labelNames = ['topology', ...labels]
    return new Counter({ name: `wheeltapper_${name}_total`, help, labelNames, registers: [this.registry] })
  }

  #gauge(name: string, help: string, labelNames: string[], samples: () => Sample[]): void {
    new Gauge({
      name,
      help,
      labelNames,
      registers: [this.registry],
      collect() {
        this.reset()
        for (const [labels, value] of samples()) if (value !== undefined) this.set(labels, value)
      },
    })
  }
}
