// What `analyze` and `run` do, for topologies that the caller built.
import { destination, type Logger, pino } from 'pino'
import { loadMapping, openFiles } from '../ingest/index.ts'
import type { Topology } from '../operators/topology.ts'
import { EmbeddedDriver } from '../runtime/embedded.ts'
import { tuneGc } from '../runtime/garbage.ts'
import { DEFAULT_TIMING, type Loss } from '../runtime/kafka/pipeline.ts'
import { serveProbes } from '../runtime/metrics/probe-server.ts'
import type { Output } from '../runtime/task.ts'
import { scheduleFromFile, withEvents } from './history.ts'
import { type KafkaSettings, Worker } from './kafka/index.ts'

export interface RunOptions {
  /** By default a run tunes V8's garbage collector for speed, until the process ends. `false` leaves V8 alone. */
  readonly tuneGc?: boolean
}

export interface FileRun extends RunOptions {
  /** The path of a mapping. Without one, tables must be plain. */
  readonly mapping?: string
  /** The path of a file of maintenance events. */
  readonly events?: string
  /** Told of each assumption made about the files. By default they go to standard error. */
  readonly note?: (text: string) => void
}

/** Runs tables or Avro containers through a topology, and gives each batch's output as it is made. */
export async function* runOnFiles(
  topology: Topology,
  paths: readonly string[],
  { mapping, events, note = console.error, tuneGc: mayTune = true }: FileRun = {},
): AsyncGenerator<Output> {
  if (mayTune) tuneGc()
  const schedule = await scheduleFromFile(events)
  const files = await openFiles(paths, {
    mapping: mapping === undefined ? undefined : await loadMapping(mapping),
    receivedMicros: Date.now() * 1000,
  })
  try {
    for (const text of files.notes) note(text)
    yield* new EmbeddedDriver(topology).stream(withEvents(files.batches, schedule))
  } finally {
    files.close()
  }
}

export interface KafkaRun extends RunOptions {
  /** Unique among running workers, and the same after a restart. Without one, each start is a new member. */
  readonly name?: string
  readonly sessionTimeoutMs?: number
  readonly commitIntervalMs?: number
  readonly checkpointIntervalMs?: number
  readonly until?: 'stopped' | 'idle'
  /** Any other loss stops the worker. */
  readonly acceptedLosses?: readonly Loss[]
  readonly log?: Logger
  /** Aborting it commits, stores state and hands the partitions over. */
  readonly signal?: AbortSignal
  /** Where to serve /metrics, /healthz and /readyz, if anywhere. The host is loopback unless given. */
  readonly probes?: { readonly port: number; readonly host?: string }
}

/** Runs one worker, exactly once, until `signal` aborts or, with `until: 'idle'`, its groups have committed all input. */
export async function runOnKafka(
  topologies: readonly Topology[],
  kafka: KafkaSettings,
  { signal = new AbortController().signal, probes, tuneGc: mayTune = true, ...chosen }: KafkaRun = {},
): Promise<void> {
  if (mayTune) tuneGc()
  const worker = new Worker(kafka, topologies, {
    name: chosen.name,
    sessionTimeoutMs: chosen.sessionTimeoutMs ?? DEFAULT_TIMING.sessionTimeoutMs,
    commitIntervalMs: chosen.commitIntervalMs ?? DEFAULT_TIMING.commitIntervalMs,
    checkpointIntervalMs: chosen.checkpointIntervalMs ?? DEFAULT_TIMING.checkpointIntervalMs,
    until: chosen.until ?? 'stopped',
    acceptedLosses: chosen.acceptedLosses ?? [],
    log: chosen.log ?? pino({ base: null }, destination({ dest: 2, sync: true })),
  })
  const answers = { metrics: worker.metrics.registry, problems: () => worker.problems() }
  await using _server = probes && (await serveProbes(answers, probes.host ?? '127.0.0.1', probes.port))
  await worker.run(signal)
}
