import { once } from 'node:events'
import { Argument, type Command } from 'commander'
import type { Schema } from '../../schemas/avro.ts'
import { readRecords, RECORD_SCHEMAS, type RecordKind } from '../../workflows/kafka/read.ts'
import { addKafkaOptions, kafkaSettingsOf, stopSignal } from '../kafka-options.ts'
import { jsonOption } from '../options.ts'
import { note } from '../output.ts'

interface Options {
  readonly fromStart?: true
  readonly untilIdle?: true
  readonly train?: string
}

const EXAMPLE = `
Records of one train come in order. The last record of a fault's id is its present state.

Example:
  wheeltapper tail faults --from-start --until-idle`

export function define(command: Command): void {
  command
    .description('Print committed records as JSON lines.')
    .addArgument(new Argument('<records>').choices(Object.keys(RECORD_SCHEMAS)))
    .option('--from-start', 'begin with the oldest record, not with the next new one')
    .option('--until-idle', "exit at the topic's present end")
    .option('--train <name>', 'only the records of this train')
  addKafkaOptions(command)
    // Accepted as everywhere else, though the output is JSON anyway.
    .addOption(jsonOption().hideHelp())
    .addHelpText('after', EXAMPLE)
    .action(async (kind: RecordKind, { fromStart, untilIdle, train }: Options) => {
      if (untilIdle && !fromStart) note('Without --from-start, only records that are being committed now are shown.')
      const schema: Schema<unknown> = RECORD_SCHEMAS[kind]
      const batches = readRecords(kafkaSettingsOf(command), kind, {
        from: fromStart ? 'start' : 'now',
        until: untilIdle ? 'end' : 'stopped',
        signal: stopSignal(),
        onUnreadable: note,
      })
      for await (const records of batches) {
        const shown = train === undefined ? records : records.filter((record) => record.train === train)
        const lines = shown.map((record) => `${JSON.stringify(schema.display(record))}\n`)
        // A slow pipe must hold back the reading, or the topic would pile up in memory.
        if (!process.stdout.write(lines.join(''))) await once(process.stdout, 'drain')
      }
    })
}
