import { type Command, InvalidArgumentError, Option } from 'commander'
import { DEFAULT_TIMING, type Loss, LOSSES } from '../../runtime/kafka/pipeline.ts'
import { type ProbeServer, serveProbes } from '../../runtime/metrics/probe-server.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { TOPOLOGY_NAMES } from '../../workflows/catalogue.ts'
import { Worker } from '../../workflows/kafka/worker.ts'
import { loadTopologies } from '../../workflows/topologies.ts'
import { addKafkaOptions, kafkaSettingsOf, stopSignal } from '../kafka-options.ts'
import { loggerAt } from '../logger.ts'
import { durationMicros, wholeNumber } from '../options.ts'
import { formatCount, showProgress } from '../output.ts'
import { addTopologyOptions, topologyChoicesOf } from '../topology-options.ts'

interface Options {
  readonly untilIdle?: true
  readonly name?: string
  readonly host: string
  readonly port?: number
  readonly sessionTimeout: number
  readonly acceptLoss?: Loss[]
  readonly logLevel: string
}

const DEFAULT_PORT = 9464

const EXAMPLE = `
Start more workers to share the load. SIGTERM or Ctrl-C commits, stores state and
hands the partitions over. Logs are JSON lines on standard error.

Example:
  wheeltapper run running-gear --baseline 15m --until-idle`

export function define(command: Command): void {
  command
    .description(
      'Assess frames from Kafka, and publish health and faults exactly once. Serves /metrics, /healthz and /readyz.',
    )
    .argument('[topologies...]', `default: ${TOPOLOGY_NAMES.join(', ')}`)
    .option('--until-idle', 'exit once the group has committed all input')
    .option('--name <name>', 'unique among workers; restarted under it, a worker resumes at once (default: none)')
    .option('--host <address>', 'where to serve metrics and probes', '127.0.0.1')
    .option(
      '--port <port>',
      `their port (default: ${DEFAULT_PORT}, or any free one if that is taken)`,
      wholeNumber(0, 65_535),
    )
    .addOption(
      new Option('--session-timeout <duration>', "how long after a worker's death the others take over")
        .argParser(sessionTimeoutMs)
        .default(DEFAULT_TIMING.sessionTimeoutMs, '10s'),
    )
    .option('--accept-loss <input,state>', 'carry on past deleted input or lost state, and put that on record', losses)
    .addOption(new Option('--log-level <level>').choices(['error', 'warn', 'info']).default('info'))
  addTopologyOptions(addKafkaOptions(command))
    .addHelpText('after', EXAMPLE)
    .action(async (names: string[], options: Options) => {
      const stop = stopSignal()
      const log = loggerAt(options.logLevel)
      const loaded = await loadTopologies(
        names.length > 0 ? [...new Set(names)] : TOPOLOGY_NAMES,
        await topologyChoicesOf(command),
      )
      const topologies = loaded.map(({ topology }) => topology)
      const worker = new Worker(kafkaSettingsOf(command), topologies, {
        ...DEFAULT_TIMING,
        name: options.name,
        sessionTimeoutMs: options.sessionTimeout,
        until: options.untilIdle ? 'idle' : 'stopped',
        acceptedLosses: options.acceptLoss ?? [],
        log,
      })
      await using server = await serve(worker, options)
      const models = Object.fromEntries(topologies.map(({ name, model }) => [name, model]))
      log.info({ models, metrics: `${server.url}/metrics` }, 'Starting.')
      using _progress = options.untilIdle ? showBacklog(worker) : undefined
      await worker.run(stop)
      log.info({ frames: await worker.metrics.frameCounts() }, stop.aborted ? 'Stopped.' : 'All input is committed.')
    })
}

function sessionTimeoutMs(text: string): number {
  const micros = durationMicros(text)
  if (micros >= SECOND_MICROS && micros <= 3600 * SECOND_MICROS) return Math.round(micros / 1000)
  throw new InvalidArgumentError('Give from 1s to 1h. Most brokers allow from 6s to 30m.')
}

function losses(text: string, earlier: readonly Loss[] = []): Loss[] {
  const named = text.split(',') as Loss[]
  if (named.every((loss) => LOSSES.includes(loss))) return [...earlier, ...named]
  throw new InvalidArgumentError(`Give ${LOSSES.join(' or ')}, or both with a comma between.`)
}

async function serve(worker: Worker, { host, port }: Options): Promise<ProbeServer> {
  const probes = { metrics: worker.metrics.registry, problems: () => worker.problems() }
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

function showBacklog(worker: Worker): Disposable {
  const progress = showProgress()
  return setInterval(() => {
    const lags = worker.statuses().flatMap(({ partitions }) => partitions.map(({ lagRecords = 0 }) => lagRecords))
    progress(worker.problems()[0] ?? `${formatCount(lags.reduce((sum, lag) => sum + lag, 0))} records to go`)
  }, 250)
}
