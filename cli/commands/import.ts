import type { Command } from 'commander'
import { lostShareOf, surveyFiles } from '../../ingest/index.ts'
import { InputError } from '../../schemas/errors.ts'
import type { Input } from '../../schemas/input.ts'
import { withCountChannel } from '../../schemas/rejected-rows.ts'
import { withFiles } from '../../workflows/files.ts'
import { publishInputs } from '../../workflows/kafka/publish.ts'
import { mappingOption } from '../job-options.ts'
import { addKafkaOptions, compressionOption, kafkaSettingsOf } from '../kafka-options.ts'
import { failIfMuchWasLost } from '../lost-input.ts'
import { jsonOption } from '../options.ts'
import { formatCount, note, print, printJson, showProgress } from '../output.ts'
import { formatSurvey } from '../survey-text.ts'
import { topologyOption } from '../topology-options.ts'

interface Options {
  readonly topology: string
  readonly mapping?: string
  readonly dryRun?: true
  readonly json?: true
}

const EXAMPLE = `
Importing the same data again is harmless: workers count each span once. Import
history under a prefix of its own, or its old faults will reach the depot.

Example:
  wheeltapper import bogie.csv --topology running-gear --prefix history`

/** A worker must know which parts lost many rows, or it would call them healthy on the rest. */
async function* withCounts(batches: AsyncIterable<Input[]>): AsyncGenerator<Input[]> {
  for await (const batch of batches) {
    yield batch.map((input) =>
      input.kind === 'frame' && input.rejectedRows ? { ...input, frame: withCountChannel(input) } : input,
    )
  }
}

export function define(command: Command): void {
  command
    .description("Send files to a topology's frames topic, with table rows in time order across all files.")
    .argument('<files...>', 'tables, Avro containers of frames, or folders of them')
    .addOption(topologyOption('what the files measure').makeOptionMandatory())
    .addOption(mappingOption())
    .option('--dry-run', 'describe each sensor in the files, and send nothing')
  addKafkaOptions(command)
    .addOption(compressionOption())
    .addOption(jsonOption())
    .addHelpText('after', EXAMPLE)
    .action((files: string[], { topology, mapping, dryRun, json }: Options) =>
      withFiles({ files, mapping }, showProgress(), async (opened) => {
        for (const text of opened.notes) note(text)
        if (dryRun) {
          const survey = await surveyFiles(opened)
          if (json) printJson(survey)
          else print(formatSurvey(survey))
          return failIfMuchWasLost(survey.lostShare)
        }
        const { topic, frames, rejected, firstRejected } = await publishInputs(
          kafkaSettingsOf(command),
          topology,
          withCounts(opened.batches),
        )
        const first = firstRejected && `${firstRejected.source}:${firstRejected.position}: ${firstRejected.reason}`
        if (frames === 0) {
          throw new InputError(
            'no-usable-input',
            `Nothing in the files could be used. ${first ?? 'They hold no rows.'}`,
          )
        }
        const lostShare = lostShareOf(opened.losses, { used: frames, rejected })
        failIfMuchWasLost(lostShare)
        if (json) return printJson({ topic, frames, rejected, lostShare })
        print(`Sent ${formatCount(frames)} frames to ${topic}.`)
        if (first)
          print(`Sent ${formatCount(rejected)} unreadable rows or cells to the rejected topic. The first is ${first}`)
      }),
    )
}
