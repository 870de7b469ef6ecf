// A fleet at the pace of the clock, with all its topologies in one worker.
import { setTimeout as sleep } from 'node:timers/promises'
import { mean, quantile } from '../../algorithms/statistics.ts'
import { note } from '../../cli/output.ts'
import type { Health } from '../../schemas/health.ts'
import type { Input } from '../../schemas/input.ts'
import type { Report } from '../../schemas/report.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { publishInputs, readRecords } from '../../workflows/kafka/index.ts'
import { increase, type Launch, type Metrics, scrape, type Service, startService } from '../command.ts'
import { Fleet, statesOf } from './fleet.ts'
import { openSite, type Site, storeState } from './site.ts'
import { knownTrains } from './tapes.ts'
import { TRAFFIC } from './traffic.ts'

const TICK_MS = 20
const SAMPLE_MS = 5000
/** For the compiler. Nothing in it is counted, apart from the peak of memory. */
const WARM_UP_MS = 20_000
/** A train's last sends. Health that is later than all of them counts from the oldest. */
const REMEMBERED_SENDS = 300
const MEMORY_ROWS = 6

export interface LiveRun {
  readonly brokers: string
  readonly topologies: readonly string[]
  readonly trains: number
  readonly durationMicros: number
  readonly launch: Launch
}

/** Times each health record from the moment that the last frame of its window was handed to the producer. */
class Stopwatch {
  readonly delaysMs: number[] = []
  /** From the frame in which the window ends, even where its filter needed the next one too. */
  readonly wholeDelaysMs: number[] = []
  assessed = 0
  readonly #reachMicros: number
  readonly #sends = new Map<string, { startMicros: number; sentMs: number }[]>()

  constructor(reachMicros = 0) {
    this.#reachMicros = reachMicros
  }

  sent(train: string, startMicros: number): void {
    const sends = this.#sends.get(train) ?? []
    if (sends.at(-1)?.startMicros === startMicros) return
    if (sends.push({ startMicros, sentMs: performance.now() }) > REMEMBERED_SENDS) sends.shift()
    this.#sends.set(train, sends)
  }

  seen({ train, time, status }: Health): void {
    const sends = this.#sends.get(train) ?? []
    // Its window closed before this run began.
    if (sends.length < REMEMBERED_SENDS && !(sends[0]?.startMicros <= time)) return
    const sinceFrameAt = (micros: number): number =>
      performance.now() - (sends.findLast(({ startMicros }) => startMicros < micros) ?? sends[0]).sentMs
    // The running gear's time is that of its last reading, with which a frame starts.
    this.wholeDelaysMs.push(sinceFrameAt(time + 1))
    this.delaysMs.push(sinceFrameAt(time + 1 + this.#reachMicros))
    if (status !== 'unknown') this.assessed++
  }
}

async function* paced(fleet: Fleet, stopwatch: Stopwatch, stop: AbortSignal): AsyncGenerator<Input[]> {
  const origin = { source: 'fleet', position: 0, receivedMicros: 0 }
  for (; !stop.aborted; await sleep(TICK_MS)) {
    yield Array.from(fleet.until(Date.now() * 1000), (frame) => {
      stopwatch.sent(frame.train, frame.start)
      return { kind: 'frame', frame, origin }
    })
  }
}

export async function measureLive({ brokers, topologies, trains, durationMicros, launch }: LiveRun): Promise<Report> {
  await using site = await openSite(brokers, topologies, 'short-lived')
  note(`Giving ${trains} trains their history...`)
  const nowMicros = Math.floor(Date.now() / 1000) * SECOND_MICROS
  const tapes = await Promise.all(topologies.map((topology) => knownTrains(topology, nowMicros, launch.build)))
  for (const [index, topology] of topologies.entries()) await storeState(site, topology, statesOf(tapes[index], trains))
  using worker = await startService(['run', ...topologies, ...site.flags], launch)

  note('Sending...')
  const stop = new AbortController()
  const stopwatches = new Map(topologies.map((topology) => [topology, new Stopwatch(TRAFFIC[topology].reachMicros)]))
  const feeds = topologies.map((topology, index) => {
    const playback = { trains, startMicros: Date.now() * 1000, spreadMicros: TRAFFIC[topology].periodMicros }
    const frames = paced(new Fleet(tapes[index], playback), stopwatches.get(topology)!, stop.signal)
    return publishInputs(site.kafka, topology, frames)
  })
  const watching = worker.pause(WARM_UP_MS).then(async () => {
    const timing = timeHealth(site, stopwatches, stop.signal)
    const samples = await Promise.race([sample(worker, durationMicros / 1000), timing.then(() => [])])
    return (stop.abort(), timing.then(() => samples))
  })
  const [samples] = await Promise.all([watching, ...feeds]).finally(() => stop.abort())
  const { peakMegabytes } = await worker.stop()
  return reportOf(trains, samples, stopwatches, peakMegabytes)
}

async function timeHealth({ kafka }: Site, stopwatches: Map<string, Stopwatch>, signal: AbortSignal): Promise<void> {
  for await (const batch of readRecords(kafka, 'health', { from: 'now', until: 'stopped', signal })) {
    for (const health of batch) stopwatches.get(health.topology)!.seen(health)
  }
}

interface Sample {
  readonly seconds: number
  readonly metrics: Metrics
}

async function sample(worker: Service, durationMs: number): Promise<Sample[]> {
  const samples: Sample[] = []
  for (const startedMs = performance.now(); ; await worker.pause(SAMPLE_MS)) {
    const metrics = await scrape(worker)
    const elapsedMs = performance.now() - startedMs
    samples.push({ seconds: elapsedMs / 1000, metrics })
    if (elapsedMs >= durationMs) return samples
  }
}

function reportOf(trains: number, samples: Sample[], stopwatches: Map<string, Stopwatch>, peak: number): Report {
  const { seconds, metrics: last } = samples.at(-1)!
  const grown = increase(samples[0].metrics, last)
  const rowOf = (name: string, labels: Record<string, string>, own: Stopwatch[]): (string | number)[] => {
    const delaysMs = own.flatMap((stopwatch) => stopwatch.delaysMs)
    const wholeDelaysMs = own.flatMap((stopwatch) => stopwatch.wholeDelaysMs)
    const assessed = own.reduce((sum, stopwatch) => sum + stopwatch.assessed, 0)
    const inputBytes = grown('wheeltapper_input_bytes_total', labels)
    return [
      name,
      grown('wheeltapper_frames_total', { ...labels, outcome: 'processed' }) / seconds,
      inputBytes / 1e6 / seconds,
      (100 * grown('wheeltapper_step_seconds_total', labels)) / seconds,
      grown('wheeltapper_state_written_bytes_total', labels) / inputBytes,
      delaysMs.length,
      (100 * assessed) / delaysMs.length,
      ...[0.5, 0.99, 1].map((at) => Math.round(quantile(delaysMs, at))),
      Math.round(quantile(wholeDelaysMs, 0.99)),
    ]
  }
  const columns = ['Topology', 'Frames/s', 'MB/s', 'In steps, % of time', 'State/input', 'Health', 'Assessed, %']
  const rows = [...stopwatches].map(([topology, own]) => rowOf(topology, { topology }, [own]))
  const cores = grown('process_cpu_seconds_total') / seconds
  const text =
    `The worker took ${(100 * cores).toFixed(0)}% of a core, and at most ${peak.toFixed(0)} MB. ` +
    `It rejected ${last('wheeltapper_rejected_total')} frames, wrote ` +
    `${last('wheeltapper_output_records_total', { kind: 'fault' })} fault records, ` +
    `and ended ${last('wheeltapper_lag_records')} records behind.`
  const table = {
    columns: [...columns, 'Delay p50, ms', 'p99', 'Worst', 'p99 with look-ahead'],
    rows: [...rows, rowOf('all', {}, [...stopwatches.values()])],
  }
  return {
    title: `${trains} trains at live pace for ${Math.round(seconds)} s`,
    figures: {
      [`${trains} trains: cores`]: cores,
      [`${trains} trains: MB`]: Math.round(peak),
      [`${trains} trains: delay p99, ms`]: Number(table.rows.at(-1)![table.columns.indexOf('p99')]),
    },
    sections: [
      { heading: 'Load', text, table },
      { heading: 'Resident memory', table: memoryOf(samples) },
    ],
  }
}

function memoryOf(samples: readonly Sample[]): Report['sections'][number]['table'] {
  const spans = Map.groupBy(samples, (_, index) => Math.floor((MEMORY_ROWS * index) / samples.length))
  const rows = [...spans.values()].map((own) => {
    const megabytes = own.map(({ metrics }) => metrics('process_resident_memory_bytes') / 1e6)
    return [own.at(-1)!.seconds, Math.min(...megabytes), mean(megabytes), Math.max(...megabytes)].map(Math.round)
  })
  return { columns: ['Until, s', 'Least, MB', 'Mean', 'Most'], rows }
}
