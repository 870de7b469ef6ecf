import { type Command, Option } from 'commander'
import { readEvents, readLabels } from '../../ingest/index.ts'
import { InputError } from '../../schemas/errors.ts'
import { formatDuration, formatInstant, SECOND_MICROS } from '../../schemas/time.ts'
import { loadSubsystem } from '../../workflows/catalogue.ts'
import { compare, type Comparison, type Episode, type History, type Side } from '../../workflows/compare.ts'
import { fitBaseline } from '../../workflows/history.ts'
import { withFiles } from '../../workflows/files.ts'
import { openFrames, readRecords } from '../../workflows/kafka/read.ts'
import { loadTopologies } from '../../workflows/topologies.ts'
import { findingsOption, mappingOption } from '../job-options.ts'
import { addKafkaOptions, kafkaSettingsOf } from '../kafka-options.ts'
import { jsonOption } from '../options.ts'
import { formatTable, note, print, printJson, showProgress } from '../output.ts'
import { addTopologyOptions, topologyArgument, topologyChoicesOf } from '../topology-options.ts'

interface Options {
  readonly candidate: string
  readonly mapping?: string
  readonly events?: string
  readonly labels?: string
  readonly fromTopic?: true
  readonly json?: true
}

const EXAMPLE = `
The current bundle is that of --models, or the shipped one.

Example:
  wheeltapper compare running-gear history/ --candidate pilot --events events.csv`

export function define(command: Command): void {
  command
    .description('Run two bundles over one history: faults gained and lost, and the change in lead time.')
    .addArgument(topologyArgument())
    .argument('[files...]', 'tables, Avro containers of frames, or folders of them')
    .requiredOption('--candidate <dir>', 'the bundle to set beside the current one')
    .addOption(mappingOption())
    .option('--events <file>', 'replacements and inspection findings during the history')
    .addOption(findingsOption())
    .addOption(
      new Option('--from-topic', "read Kafka's frames and events instead of files").conflicts(['mapping', 'events']),
    )
  addKafkaOptions(addTopologyOptions(command))
    .addOption(jsonOption())
    .addHelpText('after', EXAMPLE)
    .action(async (name: string, files: string[], options: Options) => {
      if (files.length > 0 === Boolean(options.fromTopic))
        throw new InputError('bad-option', 'Give either files or --from-topic.')
      const comparison = await compareFrom(command, name, files, options)
      if (comparison.current.model === comparison.candidate.model) note('The two bundles are the same.')
      if (options.json) printJson(jsonOf(comparison))
      else print(textOf(comparison))
    })
}

async function compareFrom(command: Command, name: string, files: string[], options: Options): Promise<Comparison> {
  const choices = await topologyChoicesOf(command)
  const labels = options.labels === undefined ? undefined : await readLabels(options.labels)
  const run = async (history: History, baselineMicros: number | undefined): Promise<Comparison> => {
    const [current] = await loadTopologies([name], { ...choices, baselineMicros })
    const [candidate] = await loadTopologies([name], { ...choices, baselineMicros, models: options.candidate })
    return compare(current.topology, candidate.topology, { ...history, labels })
  }
  if (options.fromTopic) {
    const kafka = kafkaSettingsOf(command)
    const events = readRecords(kafka, 'events', { from: 'start', until: 'end', onUnreadable: note })
    const batches = await openFrames(kafka, name, showProgress())
    return run({ batches, events: (await Array.fromAsync(events)).flat() }, choices.baselineMicros)
  }
  const events = options.events === undefined ? [] : await readEvents(options.events)
  const subsystem = await loadSubsystem(name)
  return withFiles({ files, mapping: options.mapping }, showProgress(), ({ batches, parts, notes }) => {
    for (const text of notes) note(text)
    return run({ batches, events }, choices.baselineMicros ?? fitBaseline(subsystem, parts, note))
  })
}

function jsonOf({ current, candidate, gained, lost, shared, medianEarlierMicros }: Comparison): unknown {
  const secondsOf = (micros: number | null): number | null => (micros === null ? null : micros / SECOND_MICROS)
  const show = ({ openedMicros, closedMicros, leadMicros, ...rest }: Episode): unknown => ({
    ...rest,
    opened: formatInstant(openedMicros),
    closed: closedMicros === Infinity ? null : formatInstant(closedMicros),
    leadSeconds: secondsOf(leadMicros),
  })
  return {
    current,
    candidate,
    gained: gained.map(show),
    lost: lost.map(show),
    shared: shared.map((pair) => ({
      current: show(pair.current),
      candidate: show(pair.candidate),
      earlierSeconds: secondsOf(pair.earlierMicros),
    })),
    medianEarlierSeconds: secondsOf(medianEarlierMicros),
  }
}

function textOf({ current, candidate, gained, lost, shared, medianEarlierMicros }: Comparison): string {
  const shift = (micros: number): string =>
    micros === 0 ? 'same time' : `${formatDuration(Math.abs(micros))} ${micros > 0 ? 'earlier' : 'later'}`
  const rowOf = (change: string, episode: Episode, finding = episode.finding): string[] => [
    change,
    episode.train,
    episode.part,
    `${episode.condition} ${episode.component ?? ''}`,
    formatInstant(episode.openedMicros),
    episode.leadMicros === null ? '' : formatDuration(episode.leadMicros),
    finding ?? '',
  ]
  const rows = [
    ...lost.map((episode) => rowOf('lost', episode)),
    ...gained.map((episode) => rowOf('gained', episode)),
    ...shared.map((pair) => rowOf(shift(pair.earlierMicros), pair.candidate, pair.current.finding)),
  ]
  const sides = Object.entries({ current, candidate }).map(([role, { model, faults, unknownShare, rejected }]) => {
    return [role, model, faults, `${(100 * unknownShare).toFixed(1)}%`, rejected]
  })
  const lead = medianEarlierMicros === null ? '' : ` At the median, those open: ${shift(medianEarlierMicros)}.`
  return [
    formatTable({ columns: ['Bundle', 'Hash', 'Faults', 'Health unknown', 'Rejected'], rows: sides }),
    `The candidate gains ${gained.length}, loses ${lost.length} and shares ${shared.length}.${lead}`,
    ...describeInspected(current, candidate),
    ...(rows.length > 0
      ? [formatTable({ columns: ['Change', 'Train', 'Part', 'Fault', 'Opened', 'Before repair', 'Inspection'], rows })]
      : []),
  ].join('\n\n')
}

function describeInspected({ inspected: before }: Side, { inspected: after }: Side): string[] {
  if (!before || !after) return []
  return [
    `Of ${after.confirmed.of} confirmed faults, the candidate opens ${after.confirmed.raised} in time, and the current bundle ${before.confirmed.raised}.\n` +
      `Of ${after.sound.of} in which nothing was found, the candidate opens ${after.sound.raised}, and the current bundle ${before.sound.raised}.`,
  ]
}
