import { join } from 'node:path'
import { setFlagsFromString } from 'node:v8'
import type { Command } from 'commander'
import { lossWarning } from '../../ingest/index.ts'
import { InputError } from '../../schemas/errors.ts'
import { eventSchema } from '../../schemas/event.ts'
import { faultSchema } from '../../schemas/fault.ts'
import { healthSchema, STATUSES } from '../../schemas/health.ts'
import { type Analysis, analyze } from '../../workflows/analyze.ts'
import { formatEventWarnings } from '../event-text.ts'
import { formatFaults } from '../fault-text.ts'
import { mappingOption } from '../job-options.ts'
import { failIfMuchWasLost } from '../lost-input.ts'
import { coresOption, jsonOption } from '../options.ts'
import { formatCount, formatTable, note, print, printJson, showProgress } from '../output.ts'
import { addTopologyOptions, topologyChoicesOf, topologyOption } from '../topology-options.ts'

interface Options {
  readonly topology: string
  readonly out: string
  readonly mapping?: string
  readonly events?: string
  readonly cores: number
  readonly json?: true
}

const EXAMPLE = `
A plain table has a time column, optional train and part columns, and a column
for each channel, headed "name [unit]". Any other table needs --mapping.

Example:
  wheeltapper analyze bogie.csv --topology running-gear --baseline 15m --out out`

export function define(command: Command): void {
  command
    .description(
      'Find faults in files, without a broker. Writes health.jsonl, faults.jsonl, rejected.jsonl and report.html.',
    )
    .argument('<files...>', 'tables, Avro containers of frames, or folders of them')
    .addOption(topologyOption('what the files measure').makeOptionMandatory())
    .requiredOption('--out <dir>', 'where to write the results')
    .addOption(mappingOption())
    .option('--events <file>', 'replacements and other events, each applied at its effective time')
    .addOption(coresOption())
  addTopologyOptions(command)
    .addOption(jsonOption())
    .addHelpText('after', EXAMPLE)
    .action(async (files: string[], options: Options) => {
      // The live heap is small, so collections are cheap. By default V8 lets it grow to four times that size.
      setFlagsFromString('--heap-growing-percent=100')
      const choices = await topologyChoicesOf(command)
      const analysis = await analyze({ ...options, ...choices, files, progress: showProgress(), note })
      if (analysis.counts.processed === 0) {
        const why = analysis.rejections[0]?.first.reason ?? 'They hold no rows.'
        throw new InputError('no-usable-input', `Nothing in the files could be used. ${why}`)
      }
      if (options.json) printJson(jsonOf(analysis))
      else print(textOf(analysis))
      note(`Open ${join(options.out, 'report.html')} for the evidence.`)
      failIfMuchWasLost(analysis.lostShare)
    })
}

function jsonOf({ model, counts, lostShare, detectors, faults, health, eventWarnings }: Analysis): unknown {
  return {
    model,
    frames: counts,
    lostShare,
    detectors: Object.fromEntries(detectors),
    health: health.map((record) => healthSchema.display(record)),
    faults: faults.map((fault) => faultSchema.display(fault)),
    eventWarnings: eventWarnings.map(({ event, warnings }) => ({ event: eventSchema.display(event), warnings })),
  }
}

function textOf({ counts, lostShare, detectors, faults, health, rejections, eventWarnings }: Analysis): string {
  const channels = Map.groupBy(detectors.keys(), (channel) => detectors.get(channel)!)
  const statuses = Map.groupBy(health, ({ status }) => status)
  const unknown = statuses.get('unknown')?.[0]
  const warning = lossWarning(lostShare)
  const summary = [
    ...(warning ? [warning] : []),
    `Frames: ${formatCount(counts.processed)} processed, ${formatCount(counts.duplicate)} duplicate, ${formatCount(counts.rejected)} rejected.`,
    ...rejections.map(
      ({ count, first }) =>
        `  ${formatCount(count)} ${first.code}, first at ${first.source}:${first.position}: ${first.reason}`,
    ),
    health.length === 0
      ? 'No part was assessed: the recordings are too short.'
      : `Parts at the end: ${STATUSES.map((status) => `${statuses.get(status)?.length ?? 0} ${status}`).join(', ')}.`,
    ...(unknown ? [`  ${unknown.train} ${unknown.part} is unknown: ${unknown.reason}`] : []),
  ]
  return [
    formatTable({
      columns: ['Detector', 'Channels'],
      rows: [...channels].map(([detector, names]) => [detector, names.join(', ')]),
    }),
    summary.join('\n'),
    ...(eventWarnings.length > 0 ? [formatEventWarnings(eventWarnings)] : []),
    formatFaults(faults) || (warning ? 'No fault was found in what could be read.' : 'No faults.'),
  ].join('\n\n')
}
