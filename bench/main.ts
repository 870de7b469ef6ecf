// `npm run bench`. docs/measurements.md gives the methods, and the figures that it has printed.
import { execFileSync } from 'node:child_process'
import { cpus } from 'node:os'
import { join } from 'node:path'
import { Argument, Command, Option } from 'commander'
import { topologiesOf } from '../cli/kafka-options.ts'
import { durationMicros, jsonOption, repeated, wholeNumber } from '../cli/options.ts'
import { formatReport, note, print, printJson } from '../cli/output.ts'
import { tuneGc } from '../runtime/garbage.ts'
import { messageOf } from '../schemas/errors.ts'
import type { Report } from '../schemas/report.ts'
import { MINUTE_MICROS } from '../schemas/time.ts'
import { startBroker } from '../test/support/servers/broker.ts'
import { findEngine, NO_ENGINE } from '../test/support/servers/index.ts'
import { compareBuilds } from './against.ts'
import { measureAnalyze, writeFleetFiles } from './analyze.ts'
import { type Build, checkOut, hasTopology } from './builds.ts'
import { measureCommands } from './commands.ts'
import { measureCompression } from './compression.ts'
import { measureConsole } from './console/api.ts'
import { CLOCKS, type Clocks, measureBacklogs } from './fleet/backlog.ts'
import { measureLive } from './fleet/live.ts'
import { comparePeers, type Job, JOBS } from './peers/compare.ts'
import { measureStartUp } from './start-up.ts'

tuneGc()

interface Options {
  readonly against?: string
  readonly rounds: number
  readonly build?: Build
  readonly brokers?: string
  readonly topology?: string[]
  readonly trains?: number[]
  readonly duration: number
  readonly scale: number
  readonly clocks: Clocks
  readonly core?: number
  readonly profiles?: string
  readonly harness: string
  readonly job?: Job
  readonly json?: true
}

/** `brokers` starts a broker at its first call, unless one was given. */
type Part = (options: Options, brokers: () => Promise<string>) => Promise<Report[]>

const cleanUp = new AsyncDisposableStack()
let fleetFiles: ReturnType<typeof writeFleetFiles> | undefined

const PARTS: Readonly<Record<string, Part>> = {
  'start-up': () => Promise.resolve([measureStartUp()]),
  async analyze(options) {
    const files = await (fleetFiles ??= writeFleetFiles(topologiesOf(options.topology ?? []), options.scale, cleanUp))
    return [await measureAnalyze(files, options)]
  },
  async commands(options, brokers) {
    const topologies = topologiesOf(options.topology ?? [])
    return [await measureCommands({ brokers: await brokers(), topologies, launch: options })]
  },
  compression: async (options) => [await measureCompression(topologiesOf(options.topology ?? []))],
  console: async (options, brokers) => [await measureConsole(await brokers(), options)],
  async backlog(options, brokers) {
    const { trains: fleetSizes = [300], scale, clocks } = options
    const topologies = topologiesOf(options.topology ?? [])
    return [await measureBacklogs({ brokers: await brokers(), topologies, fleetSizes, scale, clocks, launch: options })]
  },
  async live(options, brokers) {
    const run = { brokers: await brokers(), topologies: topologiesOf(options.topology ?? []), launch: options }
    const reports: Report[] = []
    for (const trains of options.trains ?? [300])
      reports.push(await measureLive({ ...run, trains, durationMicros: options.duration }))
    return reports
  },
  peers: ({ harness, job }, brokers) => comparePeers({ harness, jobs: job ? [job] : JOBS, brokers }),
}

/** The parts whose measured command can come from a past commit. */
const COMPARABLE = ['analyze', 'backlog', 'live', 'commands']

/** On the topologies that both have. */
async function against(past: Build, part: Part, options: Options, brokers: () => Promise<string>): Promise<Report> {
  const topology: string[] = []
  for (const name of topologiesOf(options.topology ?? [])) if (await hasTopology(past, name)) topology.push(name)
  if (topology.length === 0) throw new Error(`${past.name} has none of these topologies.`)
  return compareBuilds(past, options.rounds, (build) => part({ ...options, topology, build }, brokers))
}

/** The generator, and a broker that it starts, leave that core to the measured command. */
function keepOff(core: number): void {
  const others = [...cpus().keys()].filter((other) => other !== core)
  execFileSync('taskset', ['--all-tasks', '--cpu-list', '--pid', others.join(','), String(process.pid)])
}

const command = new Command('npm run bench --')
  .addArgument(new Argument('[parts...]', 'default: all').choices(Object.keys(PARTS)))
  .option('--against <commit>', `compare with that commit, in turns, on ${COMPARABLE.join(', ')}`)
  .option('--rounds <count>', 'of a comparison', wholeNumber(1), 3)
  .option('--brokers <host:port,...>', 'a cluster for experiments (default: start a broker)')
  .option('--topology <name>', 'only this one; may be repeated', repeated)
  .option('--trains <count,...>', 'fleet sizes for backlog and live (default: 300)', (text) =>
    text.split(',').map(wholeNumber(1)),
  )
  .addOption(
    new Option('--duration <duration>', 'of a live run').argParser(durationMicros).default(2 * MINUTE_MICROS, '2m'),
  )
  .option('--scale <factor>', 'multiplies the length of a backlog, and the size of the files for analyze', Number, 1)
  .addOption(new Option('--clocks <kind>', "of a backlog's trains").choices(CLOCKS).default('spread'))
  .option('--core <number>', 'confine each measured command to this core, with taskset', wholeNumber(0))
  .option('--profiles <dir>', 'write a CPU profile of each measured command here')
  .option('--harness <dir>', "the peers' harness", join(process.env.WHEELTAPPER_REFERENCE ?? '../shared', 'peers'))
  .addOption(new Option('--job <name>', "only this one of the peers' jobs").choices(JOBS))
  .addOption(jsonOption())
  .parse()

try {
  const options = command.opts<Options>()
  if (options.core !== undefined) keepOff(options.core)
  await using _ = cleanUp
  let address = options.brokers
  const brokers = async (): Promise<string> => {
    if (address !== undefined) return address
    const engine = await findEngine()
    if (!engine) throw new Error(`${NO_ENGINE} Or give --brokers.`)
    note('Starting a broker...')
    const broker = await startBroker(engine)
    cleanUp.defer(async () => {
      await broker.stop()
    })
    return (address = broker.address)
  }
  const offered = options.against === undefined ? Object.keys(PARTS) : COMPARABLE
  const other = command.args.find((name) => !offered.includes(name))
  if (other) throw new Error(`--against cannot compare ${other}. It can compare ${COMPARABLE.join(', ')}.`)
  const past = options.against === undefined ? undefined : await checkOut(options.against)
  for (const name of command.args.length > 0 ? command.args : offered) {
    const part = PARTS[name]
    for (const report of past ? [await against(past, part, options, brokers)] : await part(options, brokers)) {
      if (options.json) printJson(report)
      else print(`${formatReport(report)}\n`)
    }
  }
} catch (error) {
  note(`error: ${messageOf(error)}`)
  process.exit(1)
}
