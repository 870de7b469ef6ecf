// wheeltapper beside Kafka Streams, timed and checked from outside by the peers' harness. docs/measurements.md has the method.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { median } from '../../algorithms/statistics.ts'
import { note } from '../../cli/output.ts'
import type { Report } from '../../schemas/report.ts'
import { CLOCKS, type Clocks, measureBacklogs } from '../fleet/backlog.ts'

const WORKER = [process.execPath, join(import.meta.dirname, '../peer-worker.ts')]
const ROUNDS = 3
/** Of input, at 4,800 frames a second. The JVM needs millions of cheap frames to warm up. */
const SECONDS = { rms: 840, compact: 420, paper: 45 } as const
export type Job = keyof typeof SECONDS
export const JOBS = Object.keys(SECONDS) as Job[]

const CONTENDERS = { wheeltapper: undefined, 'Kafka Streams': 'streams', 'Hand-tuned': 'streams-tuned' } as const
type Contender = keyof typeof CONTENDERS

/** The harness's line of JSON. */
type Figures = Readonly<Record<string, number>>

interface Rounds {
  readonly runs: Record<Contender, Figures[]>
  readonly ceilings: number[]
  /** Our whole suspension topology, which is set against the peers that run the paper's network. */
  readonly suspension: Record<Clocks, number[]>
}

export interface Comparison {
  /** The folder that holds the `peers` program. */
  readonly harness: string
  readonly jobs: readonly Job[]
  readonly brokers: () => Promise<string>
}

export async function comparePeers({ harness, jobs, brokers }: Comparison): Promise<Report[]> {
  const program = join(harness, 'peers')
  if (!existsSync(program)) {
    note(`Skipping the peers: ${program} is absent. Give its folder as --harness.`)
    return []
  }
  const rows: (string | number)[][] = []
  const ratios: (string | number)[][] = []
  for (const job of jobs) {
    const { runs, ceilings, suspension } = await runRounds(program, job, await brokers())
    const medianOf = (contender: Contender, figure = 'steady_frames_per_cpu_s'): number =>
      median(runs[contender].map((figures) => figures[figure]))
    for (const contender of Object.keys(CONTENDERS) as Contender[]) {
      const steady = runs[contender].map((figures) => figures.steady_frames_per_cpu_s).join(' ')
      const others = ['whole_frames_per_cpu_s', 'peak_rss_mb', 'changelog_per_input_byte', 'steady_jvm_jit_share']
      rows.push([job, contender, medianOf(contender), steady, ...others.map((figure) => medianOf(contender, figure))])
    }
    const own = medianOf('wheeltapper')
    const ceiling = ceilings.length > 0 ? [median(ceilings), own / median(ceilings)] : ['', '']
    ratios.push([job, own / medianOf('Kafka Streams'), own / medianOf('Hand-tuned'), ...ceiling])
    for (const clocks of job === 'paper' ? CLOCKS : []) {
      const [name, whole] = [`suspension, ${clocks} clocks`, median(suspension[clocks])]
      rows.push([name, 'wheeltapper', whole, suspension[clocks].join(' '), '', '', '', ''])
      ratios.push([name, whole / medianOf('Kafka Streams'), whole / medianOf('Hand-tuned'), '', ''])
    }
  }
  const columns = [
    'Job',
    'Implementation',
    'Frames/CPU-s, steady',
    'Each run',
    'Whole',
    'MB',
    'State/input',
    'JIT share',
  ]
  const sections = [
    { heading: `Medians of ${ROUNDS}`, table: { columns, rows } },
    {
      heading: 'wheeltapper over each',
      table: { columns: ['Job', 'Kafka Streams', 'Hand-tuned', 'Ceiling', 'Share of it'], rows: ratios },
    },
  ]
  return [{ title: 'Against Kafka Streams, on generated frames', figures: {}, sections }]
}

/** In turns, so that a machine's changing load falls on all alike. */
async function runRounds(program: string, job: Job, brokers: string): Promise<Rounds> {
  const runs: Record<Contender, Figures[]> = { wheeltapper: [], 'Kafka Streams': [], 'Hand-tuned': [] }
  const ceilings: number[] = []
  const suspension: Rounds['suspension'] = { aligned: [], spread: [], jittered: [] }
  const input = [job, '--brokers', brokers, '--seconds', String(SECONDS[job])]
  // The harness kills the worker, restarts it, and checks every record.
  await ask(program, ['measure', ...input, '--crash', '--', ...WORKER])
  note(`${job}: wheeltapper's output is whole after a crash.`)
  for (let round = 1; round <= ROUNDS; round++) {
    for (const [contender, peer] of Object.entries(CONTENDERS)) {
      const figures = await ask(program, peer ? ['run', peer, ...input] : ['measure', ...input, '--', ...WORKER])
      note(`${job}, round ${round}, ${contender}: ${figures.steady_frames_per_cpu_s}`)
      runs[contender as Contender].push(figures)
    }
    if (job === 'rms') continue
    const bare = await ask(program, ['ceiling', job])
    ceilings.push(Math.max(bare.batch_1_frames_per_cpu_s, bare.batch_16_frames_per_cpu_s))
    for (const clocks of job === 'paper' ? CLOCKS : []) {
      const run = { brokers, topologies: ['suspension'], fleetSizes: [300], scale: 1, launch: {}, clocks }
      suspension[clocks].push((await measureBacklogs(run)).figures['suspension, 300 trains: frames/CPU-s'])
    }
  }
  return { runs, ceilings, suspension }
}

/** The harness ends with status 1, and gives no rates, if any output is wrong. */
async function ask(program: string, args: readonly string[]): Promise<Figures> {
  const { stdout } = await promisify(execFile)(program, args).catch((error: { stdout: string; stderr: string }) => {
    throw new Error(`peers ${args.join(' ')} failed: ${error.stdout || error.stderr}`)
  })
  return JSON.parse(stdout) as Figures
}
