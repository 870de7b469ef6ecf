import { type Command, Option } from 'commander'
import { loadMapping } from '../../ingest/index.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { loadAvroSchema } from '../../workflows/bridge/decoder.ts'
import { Bridge } from '../../workflows/bridge/index.ts'
import { addKafkaOptions, compressionOption, kafkaSettingsOf } from '../kafka-options.ts'
import { durationMicros, instantMicros } from '../options.ts'
import { topologyOption } from '../topology-options.ts'
import { addServiceOptions, runService } from '../worker-options.ts'

interface Options {
  readonly topology: string
  readonly mapping: string
  readonly schema?: string
  readonly wait: number
  readonly from?: number
}

const EXAMPLE = `
Values may be JSON, Avro or JSON with a registry, or bare Avro with --schema.
The topic may have any key and partitioner. A second bridge on it stands by.

Example:
  wheeltapper bridge telemetry --topology running-gear --mapping telemetry.yaml`

export function define(command: Command): void {
  command
    .description('Turn the records of your own topic into frames, exactly once. Serves /metrics, /healthz and /readyz.')
    .argument('<topic>')
    .addOption(topologyOption('what the records measure').makeOptionMandatory())
    .requiredOption('--mapping <file>', 'as for tables, with fields for columns')
    .option('--schema <file.avsc>', 'the schema of Avro values that name none in a registry')
    .addOption(
      new Option('--wait <duration>', 'records that arrive within this of each other are put in order, and joined')
        .argParser(durationMicros)
        .default(2 * SECOND_MICROS, '2s'),
    )
    .option(
      '--from <time>',
      "where a new bridge begins, by the records' timestamps (default: the oldest)",
      instantMicros,
    )
  addKafkaOptions(addServiceOptions(command))
    .addOption(compressionOption())
    .addHelpText('after', EXAMPLE)
    .action((topic: string, { topology, mapping, schema, wait, from }: Options) =>
      runService(command, async (options) => {
        const request = {
          topic,
          topology,
          mapping: await loadMapping(mapping),
          schema: schema === undefined ? undefined : await loadAvroSchema(schema),
          waitMs: wait / 1000,
          fromMicros: from,
        }
        return { supervisor: new Bridge(kafkaSettingsOf(command), request, options), facts: { topic } }
      }),
    )
}
