import { type Command, Option } from 'commander'
import { pause } from '../../kafka/waiting.ts'
import { Throttle } from '../../runtime/kafka/throttle.ts'
import { type Fault, faultSchema, keepNewest } from '../../schemas/fault.ts'
import { formatDuration, formatInstant, SECOND_MICROS } from '../../schemas/time.ts'
import { topologyNames } from '../../workflows/catalogue.ts'
import { readRecords } from '../../workflows/kafka/read.ts'
import type { Supervisor } from '../../workflows/kafka/supervisor.ts'
import { deleteReplay, Replay, replaySettings } from '../../workflows/replay/index.ts'
import { type Plan, readPlan } from '../../workflows/replay/plan.ts'
import type { Survey } from '../../workflows/replay/survey.ts'
import { type LoadedTopology, loadTopologies, type TopologyChoices } from '../../workflows/topologies.ts'
import { coreNumber, ProcessPool, runChildProcess } from '../cores.ts'
import { formatFaults } from '../fault-text.ts'
import { addKafkaOptions, kafkaSettingsOf, stopSignal } from '../kafka-options.ts'
import { coresOption, instantMicros, jsonOption, wholeNumber } from '../options.ts'
import { formatCount, note, print, printJson, showProgress } from '../output.ts'
import { addTopologyOptions, topologyChoicesOf } from '../topology-options.ts'
import { addMemberOptions, memberOptionsOf } from '../worker-options.ts'

interface Options {
  readonly name: string
  readonly from?: number
  readonly to?: number
  readonly train?: string[]
  readonly follow?: true
  readonly maxRate?: number
  readonly cores: number
  readonly replication?: number
  readonly dryRun?: true
  readonly delete?: true
  readonly json?: true
}

const EXAMPLE = `
Give the same command again to resume, or on more machines to share the work.

Example:
  wheeltapper replay running-gear --name march --from 2026-03-01 --to 2026-04-01`

export function define(command: Command): void {
  const list = (text: string, earlier: readonly string[] = []): string[] => [...earlier, ...text.split(',')]
  command
    .description('Assess history again, writing under <prefix>.replay.<name> and leaving the live run alone.')
    .argument('[topologies...]', `default: ${topologyNames().join(', ')}`)
    .requiredOption('--name <name>', 'of the replay')
    .option('--from <time>', 'in event time (default: the oldest frame)', instantMicros)
    .option('--to <time>', 'not included (default: the newest frame when the replay is begun)', instantMicros)
    .option('--train <name,...>', 'only these trains', list)
    .addOption(new Option('--follow', 'go on with new frames, as a shadow of the live run').conflicts('to'))
    .option('--max-rate <records>', 'read at most this many a second, on all its cores together', wholeNumber(1))
    .addOption(coresOption())
    .option('--replication <copies>', "of the replay's topics (default: 3, or one for each broker)", wholeNumber(1))
    .option('--dry-run', 'only estimate')
    .addOption(new Option('--delete', "remove the replay's topics, groups and schemas' subjects").conflicts('dryRun'))
  addTopologyOptions(addKafkaOptions(addMemberOptions(command, 'warn')))
    .addOption(jsonOption())
    .addHelpText('after', EXAMPLE)
    .action(async (names: string[], options: Options) => {
      if (!options.delete) return replay(command, names, options)
      const deleted = await deleteReplay(kafkaSettingsOf(command), options.name)
      if (options.json) printJson({ deleted })
      else print(`Deleted ${deleted.join(', ')}.`)
    })
}

interface Prepared {
  readonly opened: Replay
  readonly begun: Plan | undefined
  readonly loaded: readonly LoadedTopology[]
  readonly choices: TopologyChoices
}

async function prepare(command: Command, names: readonly string[], options: Options): Promise<Prepared> {
  const { name } = options
  const kafka = kafkaSettingsOf(command)
  const choices = await topologyChoicesOf(command)
  const begun = await readPlan(replaySettings(kafka, name))
  const unnamed = begun?.sources.map(({ topology }) => topology) ?? topologyNames()
  const loaded = await loadTopologies(names.length > 0 ? [...new Set(names)] : unnamed, choices)
  const opened = await Replay.open(kafka, {
    name,
    choices: {
      fromMicros: options.from,
      toMicros: options.to,
      trains: options.train,
      ending: options.follow && 'follow',
    },
    topologies: loaded.map(({ topology }) => ({ topology, settings: settingsOf(topology.name, choices) })),
    mode: options.dryRun ? 'dry' : 'real',
    replicas: options.replication,
  })
  return { opened, begun, loaded, choices }
}

async function replay(command: Command, names: readonly string[], options: Options): Promise<void> {
  const { maxRate } = options
  const stop = stopSignal()
  const supervisorOf = (opened: Replay): Supervisor =>
    opened.supervisor({
      ...memberOptionsOf(command),
      throttle: maxRate ? new Throttle(maxRate / options.cores) : undefined,
    })
  if (coreNumber > 1)
    return runChildProcess(async () => supervisorOf((await prepare(command, names, options)).opened), stop)
  const { begun, loaded, choices, ...prepared } = await prepare(command, names, options)
  await using opened = prepared.opened
  const { prefix } = opened.settings
  if (begun) note(`This replay was begun at ${formatInstant(begun.madeMicros)}, and carries on with that plan.`)
  const estimates = await opened.survey()
  const estimateText = estimateTextOf(estimates, loaded, choices, options)
  if (options.dryRun) return options.json ? printJson({ prefix, estimates }) : print(estimateText)
  note(estimateText)

  const pool = new ProcessPool(supervisorOf(opened), options.cores)
  const ended = new AbortController()
  const watching = watch(opened, pool, ended.signal)
  await pool.run(stop).finally(() => (ended.abort(), watching))
  const { done, total } = await opened.progress()
  // Fail, so that a script does not take a partial replay for a complete one.
  if (done < total && opened.plan.ending === 'bounded')
    throw new Error(`Stopped at ${Math.floor((100 * done) / total)}%. Give the same command to resume.`)

  const { frames } = await pool.totals()
  const faults = new Map<string, Fault>()
  for await (const batch of readRecords(opened.settings, 'faults', { from: 'start', until: 'end' })) {
    for (const fault of batch) keepNewest(faults, fault)
  }
  const shown = [...faults.values()]
  if (options.json) return printJson({ prefix, estimates, frames, faults: shown.map((f) => faultSchema.display(f)) })
  const counts = Object.entries(frames).map(([outcome, count]) => `${formatCount(count)} ${outcome}`)
  const none = frames.processed > 0 ? 'No faults.' : 'No faults, but this run assessed no frame.'
  print(`Frames in this run: ${counts.join(', ')}.\n\n${formatFaults(shown) || none}`)
  note(`To look at it: wheeltapper serve --prefix ${prefix} --port 8481`)
}

function settingsOf(topology: string, { baselineMicros, options }: TopologyChoices): string {
  const own = Object.entries(options?.[topology] ?? {}).map(([key, value]) => `, ${key}=${JSON.stringify(value)}`)
  return (baselineMicros === undefined ? '' : `, --baseline ${baselineMicros / SECOND_MICROS}s`) + own.sort().join('')
}

function estimateTextOf(
  estimates: readonly Survey[],
  loaded: readonly LoadedTopology[],
  { baselineMicros }: TopologyChoices,
  { maxRate = Infinity, cores }: Options,
): string {
  const lines = estimates.flatMap((estimate) => {
    const { topology: name, records, remainingRecords, bytes, truncatedPartitions, wholeSinceMicros } = estimate
    const { topology, subsystem } = loaded.find((each) => each.topology.name === name)!
    const size = `${formatCount(remainingRecords)} of ${formatCount(records)} records to read`
    const own = [`${name}, bundle ${topology.model}: ${size}, about ${formatCount(Math.ceil(bytes / 1e6))} MB.`]
    if (truncatedPartitions > 0) {
      const before = wholeSinceMicros === null ? '' : ` that arrived before ${formatInstant(wholeSinceMicros)}`
      const where = `on ${truncatedPartitions} of its partitions`
      own.push(`  Retention has deleted frames${before} ${where}, so part of the range may be missing.`)
    }
    const seeded = new Set(topology.seeds?.map(({ train }) => train)).size
    const learned = baselineMicros
      ? `its first ${formatDuration(baselineMicros)}`
      : subsystem.defaultBaseline?.description
    const origins = [
      ...(seeded > 0 ? [`the bundle has them for ${seeded} ${seeded > 1 ? 'trains' : 'train'}`] : []),
      ...(subsystem.defaultBaseline
        ? [`${seeded > 0 ? 'any other' : 'each'} part learns from ${learned} in the range`]
        : []),
    ]
    if (records > 0 && origins.length > 0) own.push(`  Baselines: ${origins.join('; ')}. None comes from the live run.`)
    return own
  })
  const sumOf = (key: 'seconds' | 'remainingRecords'): number => estimates.reduce((sum, each) => sum + each[key], 0)
  const seconds = Number(Math.max(1, sumOf('seconds') / cores, sumOf('remainingRecords') / maxRate).toPrecision(2))
  return [
    ...lines,
    `That is roughly ${formatDuration(seconds * SECOND_MICROS)} on ${cores === 1 ? 'one core' : `${cores} cores`}.`,
  ].join('\n')
}

async function watch(opened: Replay, pool: ProcessPool, ended: AbortSignal): Promise<void> {
  const progress = showProgress()
  for (await pause(500, ended); !ended.aborted; await pause(500, ended)) {
    // The workers report an outage themselves.
    const { done, total } = await opened.progress().catch(() => ({ done: 0, total: undefined }))
    if (done === total && opened.plan.ending === 'follow') return note('The history is done. Following the live input.')
    progress(pool.problems()[0] ?? 'Replaying', done, total)
  }
}
