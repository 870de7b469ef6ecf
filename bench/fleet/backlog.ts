// A worker that has fallen behind a known fleet, and catches up.
import { Random } from '../../algorithms/random.ts'
import { note } from '../../cli/output.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Report } from '../../schemas/report.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { publishFrames, readRecords } from '../../workflows/kafka/index.ts'
import { increase, type Launch, type Metrics, scrape, startService } from '../command.ts'
import { Fleet, statesOf } from './fleet.ts'
import { openSite, type Site, storeState } from './site.ts'
import { knownTrains, type Tape } from './tapes.ts'
import { TRAFFIC } from './traffic.ts'

const POLL_MS = 100
/** As the peers' harness does, the steady figure leaves out the start of the input. */
const WARM_UP_SHARE = 0.2
const JITTER_MICROS = 1000

/**
 * `aligned` starts every train on a whole second, as in the peers' workload, so no frame needs resampling. `spread`
 * does not, and `jittered` also stamps each frame a little off, as a real recorder does.
 */
export const CLOCKS = ['aligned', 'spread', 'jittered'] as const
export type Clocks = (typeof CLOCKS)[number]

export interface BacklogRun {
  readonly brokers: string
  readonly topologies: readonly string[]
  readonly fleetSizes: readonly number[]
  /** Scales the traffic's usual backlog. */
  readonly scale: number
  readonly launch: Launch
  readonly clocks: Clocks
}

export async function measureBacklogs(run: BacklogRun): Promise<Report> {
  const rows: (string | number)[][] = []
  for (const topology of run.topologies) {
    const { backlog } = TRAFFIC[topology]
    const durationOf = (trains: number): number =>
      Math.max(backlog.leastMicros, backlog.trainMicros / trains) * run.scale
    const longestMicros = Math.max(...run.fleetSizes.map(durationOf))
    const startMicros = Math.floor(Date.now() / 1000 - longestMicros / SECOND_MICROS) * SECOND_MICROS
    const tapes = await knownTrains(topology, startMicros, run.launch.build)
    for (const trains of run.fleetSizes) {
      note(`${topology}, ${trains} trains...`)
      rows.push(await measure(run, { topology, tapes, trains, startMicros, durationMicros: durationOf(trains) }))
    }
  }
  const columns = ['Topology', 'Trains', 'Frames', 'Frames/CPU-s, steady', 'Whole', 'MB', 'State/input', 'Assessed, %']
  return {
    title: 'Catching up on Kafka',
    figures: Object.fromEntries(
      rows.flatMap(([topology, trains, , steady, , megabytes]) => [
        [`${topology}, ${trains} trains: frames/CPU-s`, Number(steady)],
        [`${topology}, ${trains} trains: MB`, Number(megabytes)],
      ]),
    ),
    sections: [{ heading: 'Known trains', table: { columns, rows } }],
  }
}

interface Backlog {
  readonly topology: string
  readonly tapes: readonly Tape[]
  readonly trains: number
  readonly startMicros: number
  readonly durationMicros: number
}

async function measure({ brokers, launch, clocks }: BacklogRun, backlog: Backlog): Promise<(string | number)[]> {
  const { topology, tapes, trains, startMicros, durationMicros } = backlog
  await using site = await openSite(brokers, [topology])
  await storeState(site, topology, statesOf(tapes, trains))
  const spreadMicros = clocks === 'aligned' ? 0 : TRAFFIC[topology].periodMicros
  const fleet = new Fleet(tapes, { trains, startMicros, spreadMicros })
  const played = fleet.backlog(durationMicros)
  const frames = await publishFrames(site.kafka, topology, clocks === 'jittered' ? jittered(played) : played)
  using worker = await startService(['run', topology, ...site.flags], launch)
  const reach = async (count: number): Promise<Metrics> => {
    for (; ; await worker.pause(POLL_MS)) {
      const metrics = await scrape(worker)
      if (metrics('wheeltapper_frames_total') >= count) return metrics
    }
  }
  const [warm, done] = [await reach(WARM_UP_SHARE * frames), await reach(frames)]
  const { cpuSeconds, peakMegabytes } = await worker.stop()
  if (done('wheeltapper_frames_total', { outcome: 'processed' }) !== frames) throw new Error('Frames were turned away.')
  const steady = increase(warm, done)
  return [
    topology,
    trains,
    frames,
    Math.round(steady('wheeltapper_frames_total') / steady('process_cpu_seconds_total')),
    Math.round(frames / cpuSeconds),
    Math.round(peakMegabytes),
    done('wheeltapper_state_written_bytes_total') / done('wheeltapper_input_bytes_total'),
    await assessedPercent(site),
  ]
}

function* jittered(frames: Iterable<Frame>): Generator<Frame> {
  const random = new Random(1)
  for (const frame of frames)
    yield { ...frame, start: frame.start + Math.round(random.uniform(-JITTER_MICROS, JITTER_MICROS)) }
}

async function assessedPercent({ kafka }: Site): Promise<number> {
  let [all, assessed] = [0, 0]
  for await (const batch of readRecords(kafka, 'health', { from: 'start', until: 'end' })) {
    all += batch.length
    assessed += batch.filter(({ status }) => status !== 'unknown').length
  }
  return (100 * assessed) / all
}
