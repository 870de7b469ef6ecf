import { once } from 'node:events'
import { type Command, Option } from 'commander'
import { DEFAULT_STALE_AFTER_MICROS } from '../../console/fleet.ts'
import { formatDuration } from '../../schemas/time.ts'
import { addKafkaOptions, kafkaSettingsOf, stopSignal } from '../kafka-options.ts'
import { durationMicros, wholeNumber } from '../options.ts'

const DEFAULT_PORT = 8480

export interface ConsoleOptions {
  readonly host: string
  readonly port: number
  /** The path of the tokens file. */
  readonly tokens?: string
}

interface Options extends ConsoleOptions {
  readonly database?: string
  readonly staleAfter: number
  readonly clock?: 'wall' | 'data'
}

const EXAMPLE = `
The database is only a copy of the health and fault topics. Delete it to rebuild it.
Logs are JSON lines on standard error.

Examples:
  wheeltapper serve --brokers kafka:9092
  wheeltapper serve --host 0.0.0.0 --tokens tokens.yaml
  wheeltapper serve --prefix wheeltapper.replay.spring --port 8481`

/** The options of every command that serves the console. */
export function addConsoleOptions(command: Command): Command {
  return command
    .option('--host <address>', 'where to serve the console; anything but loopback needs --tokens', '127.0.0.1')
    .option('--port <port>', 'its port, or 0 for any free one', wholeNumber(0, 65_535), DEFAULT_PORT)
    .option('--tokens <file>', 'a YAML file of named tokens, one of which every caller must then send')
}

export function define(command: Command): void {
  addKafkaOptions(addConsoleOptions(command))
    .description("Serve the console, its API and the fleet's /metrics, from the health and fault topics.")
    .option('--database <file>', 'its SQLite file (default: ~/.cache/wheeltapper/console-PREFIX.sqlite)')
    .addOption(
      new Option('--stale-after <duration>', 'a part with no newer health is shown as stale')
        .argParser(durationMicros)
        .default(DEFAULT_STALE_AFTER_MICROS, formatDuration(DEFAULT_STALE_AFTER_MICROS)),
    )
    .addOption(
      new Option(
        '--clock <clock>',
        'with data, "now" is the newest record (default: data for a replay, else wall)',
      ).choices(['wall', 'data']),
    )
    .addHelpText('after', EXAMPLE)
    .action(async ({ host, port, tokens, database, staleAfter, clock }: Options) => {
      const stop = stopSignal()
      // Loaded here, so that the demo can share the options above without loading a Kafka client.
      const [{ serve }, { loggerAt }] = await Promise.all([import('../../workflows/serve.ts'), import('../logger.ts')])
      const log = loggerAt('info')
      await using running = await serve({
        host,
        port,
        database,
        clock,
        kafka: kafkaSettingsOf(command),
        tokensFile: tokens,
        staleAfterMicros: staleAfter,
        log,
      })
      log.info(`The console is at ${running.url}`)
      if (!stop.aborted) await Promise.race([running.followed, once(stop, 'abort')])
    })
}
