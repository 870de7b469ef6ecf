// What `run`, `bridge` and `replay` have in common.
import { type Command, InvalidArgumentError, Option } from 'commander'
import { DEFAULT_TIMING, type Loss, LOSSES } from '../runtime/kafka/pipeline.ts'
import { type Probes, type ProbeServer, serveProbes } from '../runtime/metrics/probe-server.ts'
import { InputError, messageOf } from '../schemas/errors.ts'
import { SECOND_MICROS } from '../schemas/time.ts'
import type { Supervisor, WorkerOptions } from '../workflows/kafka/supervisor.ts'
import { coreNumber, ProcessPool, runChildProcess } from './cores.ts'
import { stopSignal } from './kafka-options.ts'
import { loggerAt } from './logger.ts'
import { durationMicros, wholeNumber } from './options.ts'
import { formatCount, showProgress } from './output.ts'

const DEFAULT_PORT = 9464

interface MemberOptions {
  readonly sessionTimeout: number
  readonly acceptLoss?: Loss[]
  readonly logLevel: string
}

interface ServiceOptions {
  readonly untilIdle?: true
  readonly name?: string
  readonly cores?: number
  readonly host: string
  readonly port?: number
}

/** For every member of a consumer group. */
export function addMemberOptions(command: Command, logLevel: 'info' | 'warn'): Command {
  return command
    .addOption(
      new Option('--session-timeout <duration>', "how long after a worker's death the others take over")
        .argParser(sessionTimeoutMs)
        .default(DEFAULT_TIMING.sessionTimeoutMs, '10s'),
    )
    .option(
      '--accept-loss <input,state,output>',
      'carry on past a loss, or a setting that risks one, and put that on record',
      losses,
    )
    .addOption(new Option('--log-level <level>').choices(['error', 'warn', 'info']).default(logLevel))
}

export function memberOptionsOf(command: Command): Omit<WorkerOptions, 'until'> {
  const { sessionTimeout, acceptLoss = [], logLevel } = command.opts<MemberOptions>()
  const log = loggerAt(logLevel).child(coreNumber > 1 ? { core: coreNumber } : {})
  return { ...DEFAULT_TIMING, sessionTimeoutMs: sessionTimeout, acceptedLosses: acceptLoss, log }
}

/** For a member that is deployed and watched. */
export function addServiceOptions(command: Command): Command {
  command
    .option('--until-idle', 'exit once the group has committed all input')
    .option('--name <name>', 'unique among workers; restarted under it, a worker resumes at once (default: none)')
    .option('--host <address>', 'where to serve metrics and probes; * is every address', '127.0.0.1')
    .option(
      '--port <port>',
      `their port (default: ${DEFAULT_PORT}, or any free one if that is taken)`,
      wholeNumber(0, 65_535),
    )
  return addMemberOptions(command, 'info')
}

/** `prepare` gives the supervisor, and facts for the log's first line. */
export async function runService(
  command: Command,
  prepare: (options: WorkerOptions) => Promise<{ supervisor: Supervisor; facts: object }>,
): Promise<void> {
  const stop = stopSignal()
  const { name: given, untilIdle, host, port, cores: count = 1 } = command.opts<ServiceOptions>()
  const name = given !== undefined && coreNumber > 1 ? `${given}.core${coreNumber}` : given
  const options = { ...memberOptionsOf(command), name, until: untilIdle ? 'idle' : 'stopped' } as const
  if (coreNumber > 1) return runChildProcess(async () => (await prepare(options)).supervisor, stop)
  const { supervisor, facts } = await prepare(options)
  const pool = new ProcessPool(supervisor, count)
  await using server = await serve(pool, host, port)
  options.log.info({ ...facts, metrics: `${server.url}/metrics` }, 'Starting.')
  using _progress = untilIdle ? showBacklog(pool) : undefined
  const ending = await pool.run(stop)
  const { frames } = await pool.totals()
  options.log.info({ frames }, ending === 'stopped' ? 'Stopped.' : 'All input is committed.')
}

function sessionTimeoutMs(text: string): number {
  const micros = durationMicros(text)
  if (micros >= SECOND_MICROS && micros <= 3600 * SECOND_MICROS) return Math.round(micros / 1000)
  throw new InvalidArgumentError('Give from 1s to 1h. Most brokers allow from 6s to 30m.')
}

function losses(text: string, earlier: readonly Loss[] = []): Loss[] {
  const named = text.split(',') as Loss[]
  if (named.every((loss) => LOSSES.includes(loss))) return [...earlier, ...named]
  throw new InvalidArgumentError(`Choose from ${LOSSES.join(', ')}, with commas between.`)
}

async function serve(probes: Probes, host: string, port: number | undefined): Promise<ProbeServer> {
  try {
    return await serveProbes(probes, host, port ?? DEFAULT_PORT)
  } catch (error) {
    // A second worker on this machine must start with no settings.
    if (port === undefined && (error as NodeJS.ErrnoException).code === 'EADDRINUSE')
      return serveProbes(probes, host, 0)
    throw new InputError(
      'bad-address',
      `Metrics cannot be served: ${messageOf(error)}. Choose another --port or --host.`,
    )
  }
}

function showBacklog(pool: ProcessPool): Disposable {
  const progress = showProgress()
  const show = async (): Promise<void> =>
    progress(pool.problems()[0] ?? `${formatCount((await pool.totals()).lagRecords)} records to go`)
  return setInterval(() => void show(), 250)
}
