import { mkdir } from 'node:fs/promises'
import { type Command, Option } from 'commander'
import { readLabels } from '../../ingest/index.ts'
import { InputError } from '../../schemas/errors.ts'
import { writeBundle } from '../../workflows/bundles.ts'
import { commissionFromFiles, commissionFromTopic } from '../../workflows/commission/sources.ts'
import { SHARE_PER_TRAIN_DAY } from '../../workflows/commission/budget.ts'
import { findingsOption, mappingOption } from '../job-options.ts'
import { addKafkaOptions, kafkaSettingsOf } from '../kafka-options.ts'
import { jsonOption, wholeNumber } from '../options.ts'
import { note, showProgress } from '../output.ts'
import { showReport } from '../report-output.ts'
import { addTopologyOptions, topologyArgument, topologyChoicesOf } from '../topology-options.ts'

interface Options {
  readonly out: string
  readonly mapping?: string
  readonly events?: string
  readonly labels?: string
  readonly fromTopic?: true
  readonly budget: number
  readonly json?: true
}

const EXAMPLE = `
Example:
  wheeltapper commission running-gear history/ --out pilot
  wheeltapper run running-gear --models pilot`

export function define(command: Command): void {
  command
    .description("Learn each part's baseline, and thresholds for a false-fault budget, from mostly healthy history.")
    .addArgument(topologyArgument())
    .argument('[files...]', 'tables, Avro containers of frames, or folders of them')
    .requiredOption('--out <dir>', 'where to write the bundle and its report')
    .addOption(mappingOption())
    .option('--events <file>', 'replacements during the history, each of which restarts a baseline')
    .addOption(findingsOption())
    .addOption(
      new Option('--from-topic', "read Kafka's frames and events instead of files").conflicts(['mapping', 'events']),
    )
    .option(
      '--budget <train-days>',
      'allow one false fault in this many',
      wholeNumber(1),
      Math.round(1 / SHARE_PER_TRAIN_DAY),
    )
  addKafkaOptions(addTopologyOptions(command))
    .addOption(jsonOption())
    .addHelpText('after', EXAMPLE)
    .action(async (topology: string, files: string[], options: Options) => {
      if (files.length > 0 === Boolean(options.fromTopic))
        throw new InputError('bad-option', 'Give either files or --from-topic.')
      await mkdir(options.out, { recursive: true })
      const choices = await topologyChoicesOf(command)
      const labels = options.labels === undefined ? undefined : await readLabels(options.labels)
      const request = {
        ...choices,
        topology,
        labels,
        budgetPerTrainDay: 1 / options.budget,
        progress: showProgress(),
        note,
      }
      const { bundle, report } = await (options.fromTopic
        ? commissionFromTopic(request, kafkaSettingsOf(command))
        : commissionFromFiles({ ...request, files, mapping: options.mapping, events: options.events }))
      await writeBundle(options.out, bundle)
      await showReport(report, options)
      note(`Wrote bundle ${bundle.manifest.hash} to ${options.out}. Use it with --models ${options.out}.`)
    })
}
