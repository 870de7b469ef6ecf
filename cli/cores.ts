// `--cores N` for `run` and `replay`. The command starts itself N - 1 more times, and Kafka shares the partitions among
// the processes as among any workers. The first process reports for all, and they all end together.
import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { promisify } from 'node:util'
import { type Aggregator, Registry } from '@prometheus-io/client'
import { addCounts, type Counts } from '../runtime/task.ts'
import { InputError, messageOf } from '../schemas/errors.ts'
import type { Supervisor } from '../workflows/kafka/supervisor.ts'

const NUMBER_VARIABLE = 'WHEELTAPPER_CORE_NUMBER'
const REPORT_INTERVAL_MS = 250
/** Counted in reports and not in time, so that suspending the machine does not look like a hung process. */
const MISSED_REPORTS = { unready: 40, failed: 480 } as const
/** Others are summed. A partition that is being handed over shows in two processes for a moment. */
const AGGREGATORS: Readonly<Record<string, Aggregator>> = {
  wheeltapper_worker_ready: 'min',
  wheeltapper_lag_records: 'max',
  wheeltapper_data_age_seconds: 'min',
}

/** 1 in the process that the user started. */
export const coreNumber = process.send ? Number(process.env[NUMBER_VARIABLE] ?? 1) : 1

type Ending = 'finished' | 'stopped'

interface Progress {
  readonly problems: readonly string[]
  readonly lagRecords: number
  readonly frames: Counts
  readonly metrics: readonly { readonly name: string }[]
}

type Message =
  | { readonly kind: 'running' | Ending; readonly progress: Progress }
  | { readonly kind: 'failed'; readonly message: string; readonly inputCode: string | undefined }

async function progressOf(supervisor: Supervisor): Promise<Progress> {
  const lags = supervisor.statuses().flatMap(({ partitions }) => partitions.map(({ lagRecords = 0 }) => lagRecords))
  return {
    problems: supervisor.problems(),
    lagRecords: lags.reduce((sum, lag) => sum + lag, 0),
    frames: await supervisor.metrics.frameCounts(),
    metrics: await supervisor.metrics.registry.getMetricsAsJSON(),
  }
}

/** The main function of every process but the first. */
export async function runChildProcess(prepare: () => Promise<Supervisor>, signalled: AbortSignal): Promise<never> {
  const send = promisify<Message, void>((message, done) => process.send!(message, done))
  // If the first process is killed, exit. Otherwise this one would keep its partitions and its name, unmonitored.
  const leave = (): never => process.exit(1)
  const told = new AbortController()
  process.on('disconnect', leave).on('message', () => told.abort())
  const stop = AbortSignal.any([signalled, told.signal])
  try {
    const supervisor = await prepare()
    const report = async (kind: 'running' | Ending): Promise<void> =>
      send({ kind, progress: await progressOf(supervisor) })
    await report('running')
    {
      using _reporting = setInterval(() => void report('running').catch(leave), REPORT_INTERVAL_MS)
      await supervisor.run(stop)
    }
    await report(stop.aborted ? 'stopped' : 'finished')
  } catch (error) {
    const inputCode = error instanceof InputError ? error.code : undefined
    await send({ kind: 'failed', message: messageOf(error), inputCode }).catch(leave)
  }
  return process.exit(0)
}

/** The first process's handle on a child process. */
class ChildWorker {
  readonly started: Promise<unknown>
  readonly ended: Promise<Ending>
  progress: Progress | undefined
  readonly #label: string
  readonly #child: ChildProcess
  #missedReports = 0

  constructor(number: number) {
    this.#label = `The process for core ${number}`
    const env = { ...process.env, [NUMBER_VARIABLE]: String(number) }
    this.#child = fork(process.argv[1], process.argv.slice(2), { env, stdio: ['ignore', 'ignore', 'inherit', 'ipc'] })
    this.ended = this.#follow()
    this.started = Promise.allSettled([Promise.race([once(this.#child, 'message'), this.ended])])
  }

  problems(): readonly string[] {
    if (this.#missedReports >= MISSED_REPORTS.unready) return [`${this.#label} does not answer.`]
    return this.progress?.problems ?? ['starting']
  }

  stop(): void {
    // Before its first report it has no work to save. Sending fails harmlessly if it has just ended.
    if (this.progress) this.#child.send('stop', () => {})
    else this.#child.kill('SIGKILL')
  }

  async #follow(): Promise<Ending> {
    let last: Message | undefined
    this.#child.on('message', (message: Message) => {
      last = message
      this.#missedReports = 0
      if (message.kind !== 'failed') this.progress = message.progress
    })
    const watch = setInterval(() => {
      if (++this.#missedReports === MISSED_REPORTS.failed) this.#child.kill('SIGKILL')
    }, REPORT_INTERVAL_MS)
    const [status, signal] = await once(this.#child, 'close').finally(() => clearInterval(watch))
    if (last?.kind === 'failed')
      throw last.inputCode ? new InputError(last.inputCode, last.message) : Error(last.message)
    if (last && last.kind !== 'running') {
      this.#missedReports = 0
      return last.kind
    }
    if (this.#missedReports >= MISSED_REPORTS.failed) throw new Error(`${this.#label} stopped answering.`)
    throw new Error(`${this.#label} ended with ${signal ?? `status ${status}`}.`)
  }
}

/** This process's supervisor, and the same in each further process. */
export class ProcessPool {
  readonly metrics = { contentType: Registry.PROMETHEUS_CONTENT_TYPE, metrics: () => this.#metricsText() }
  readonly #supervisor: Supervisor
  readonly #count: number
  #others: ChildWorker[] = []

  constructor(supervisor: Supervisor, count: number) {
    this.#supervisor = supervisor
    this.#count = count
  }

  problems(): string[] {
    return [...new Set([...this.#supervisor.problems(), ...this.#others.flatMap((core) => core.problems())])]
  }

  async totals(): Promise<Pick<Progress, 'lagRecords' | 'frames'>> {
    const all = await this.#progress()
    const frames = { processed: 0, duplicate: 0, rejected: 0 }
    for (const each of all) addCounts(frames, each.frames)
    return { frames, lagRecords: all.reduce((sum, { lagRecords }) => sum + lagRecords, 0) }
  }

  /** When one process fails or is stopped, the others stop cleanly. It throws the first failure. */
  async run(stop: AbortSignal): Promise<Ending> {
    if (stop.aborted) return 'stopped'
    const halt = new AbortController()
    const halting = AbortSignal.any([stop, halt.signal])
    const failures: unknown[] = []
    const fail = (error: unknown): void => (failures.push(error), halt.abort())
    this.#others = Array.from({ length: this.#count - 1 }, (_, index) => new ChildWorker(index + 2))
    halting.addEventListener('abort', () => this.#others.forEach((core) => core.stop()))
    const endings = this.#others.map((core) =>
      core.ended.then(
        (ending) => (ending === 'stopped' ? halt.abort() : undefined),
        (error: unknown) => (stop.aborted && !core.progress ? undefined : fail(error)),
      ),
    )
    // Wait for the children. Otherwise this process would restore every partition, and then give most of them up.
    await Promise.all(this.#others.map((core) => core.started))
    await Promise.all([...endings, this.#supervisor.run(halting).catch(fail)])
    if (failures.length > 0) throw failures[0]
    return halting.aborted ? 'stopped' : 'finished'
  }

  async #progress(): Promise<Progress[]> {
    return [await progressOf(this.#supervisor), ...this.#others.flatMap((core) => core.progress ?? [])]
  }

  async #metricsText(): Promise<string> {
    if (this.#count === 1) return this.#supervisor.metrics.registry.metrics()
    const all = (await this.#progress()).map(({ metrics }) =>
      metrics.map((metric) => ({ ...metric, aggregator: AGGREGATORS[metric.name] ?? 'sum' })),
    )
    return Registry.aggregate(all).metrics()
  }
}
