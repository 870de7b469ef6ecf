// History for Prometheus. The console's own code is scraped at each step of event time, so names, labels and
// meanings are the live ones.
import { createWriteStream } from 'node:fs'
import { pipeline } from 'node:stream/promises'
import { Fleet } from '../../console/fleet.ts'
import { collectMetrics } from '../../console/metrics.ts'
import { Store } from '../../console/store/store.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'
import type { Progress } from '../../schemas/progress.ts'
import { DAY_MICROS, formatDuration, HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { type Family, SeriesStore } from './series.ts'
import type { Changes } from './sources.ts'
import { Timeline } from './timeline.ts'

export { changesInFolder, changesOnTopics } from './sources.ts'

/** Prometheus looks back this far for a sample, so a longer step would leave holes. */
const MAX_STEP_MICROS = 5 * MINUTE_MICROS
const MAX_STEPS = 1_000_000
/** Prometheus cannot take blocks that overlap what it holds in memory, and its alert rules look at newer samples. */
const WITHHELD_MICROS = 3 * HOUR_MICROS
const JOB = 'wheeltapper-history'
const CURRENT = { link: 'current', ready: true, records: { health: 0, fault: 0 } } as const
/** The dashboards list the fleets that have this series. */
const UP = { name: 'up', help: '1 throughout the history.', values: [{ labels: {}, value: 1 }] }

export interface ExportRequest {
  readonly changes: Changes
  readonly out: string
  /** The `fleet` label, which keeps these series apart from the live ones. */
  readonly fleet: string
  readonly fromMicros?: number
  readonly toMicros?: number
  readonly stepMicros?: number
  readonly progress: Progress
  readonly note: (text: string) => void
}

export interface Exported extends Grid {
  readonly series: number
  readonly samples: number
}

/** Both ends are multiples of the step, and are included. */
interface Grid {
  readonly fromMicros: number
  readonly toMicros: number
  readonly stepMicros: number
}

export async function exportHistory(request: ExportRequest): Promise<Exported> {
  const { fleet, out, progress, stepMicros: wanted = MAX_STEP_MICROS } = request
  if (fleet === '') throw new InputError('bad-option', '--fleet must name the history, or it would pass for live data.')
  if (wanted % SECOND_MICROS !== 0 || wanted > MAX_STEP_MICROS) {
    throw new InputError('bad-option', 'Give a --step of whole seconds, up to the 5m that Prometheus looks back.')
  }
  using timeline = new Timeline()
  await timeline.fill(request.changes)
  const grid = gridOf(timeline, request)
  const { fromMicros, toMicros, stepMicros } = grid
  using store = new Store()
  using series = new SeriesStore()
  let nowMicros = fromMicros
  const view = new Fleet(store, () => nowMicros)
  const recordsUntil = timeline.reader()
  for (; nowMicros <= toMicros; nowMicros += stepMicros) {
    for (const batch of recordsUntil(nowMicros)) store.apply(batch)
    for (const family of await scrape(view)) series.add(nowMicros / stepMicros, family)
    progress('Exporting', nowMicros - fromMicros, toMicros - fromMicros)
  }
  const text = series.openMetrics({ job: JOB, fleet }, stepMicros / SECOND_MICROS)
  await pipeline(text, createWriteStream(out)).catch((error: unknown) => {
    throw new InputError('cannot-write', `${out} cannot be written: ${messageOf(error)}.`)
  })
  return { ...grid, series: series.seriesCount, samples: series.sampleCount }
}

async function scrape(view: Fleet): Promise<Family[]> {
  const gauges = (await collectMetrics(view, CURRENT).getMetricsAsJSON()).filter(({ name }) => !name.endsWith('_total'))
  const open = gauges.find(({ name }) => name === 'wheeltapper_fault_open')!
  // The dashboards read faults from this recording rule, and Prometheus runs no rule over the past.
  return [UP, ...gauges, { ...open, name: 'wheeltapper:fault_open' }]
}

function gridOf({ firstMicros, lastMicros }: Timeline, request: ExportRequest): Grid {
  const refuse = (problem: string): InputError => new InputError('no-history', problem)
  if (firstMicros > lastMicros) throw refuse('There are no health records to export.')
  const startMicros = Math.max(firstMicros, request.fromMicros ?? -Infinity)
  const endMicros = Math.min(lastMicros, request.toMicros ?? Infinity)
  if (startMicros > endMicros) throw refuse('No record lies between --from and --to.')
  const stepMicros = request.stepMicros ?? (endMicros - startMicros > 7 * DAY_MICROS ? MAX_STEP_MICROS : MINUTE_MICROS)
  const fromMicros = Math.ceil(startMicros / stepMicros) * stepMicros
  let toMicros = Math.ceil(endMicros / stepMicros) * stepMicros
  const latestMicros = Math.floor((Date.now() * 1000 - WITHHELD_MICROS) / stepMicros) * stepMicros
  if (toMicros > latestMicros) {
    const why = 'Prometheus cannot safely take the last 3 hours, and would raise alerts on them.'
    if (fromMicros > latestMicros) throw refuse(`The history is too recent. ${why} Export it later.`)
    request.note(`${why} They are left out.`)
    toMicros = latestMicros
  }
  if ((toMicros - fromMicros) / stepMicros > MAX_STEPS) {
    const span = `${formatDuration(toMicros - fromMicros)} in steps of ${formatDuration(stepMicros)}`
    throw refuse(`${span} is over the limit of a million steps. Give --from and --to, or a longer --step.`)
  }
  return { fromMicros, toMicros, stepMicros }
}
