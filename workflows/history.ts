// What analysis and commissioning need to know of recorded history before they run it.
import { quantile } from '../algorithms/statistics.ts'
import { batchesOf, type PartSummary, readEvents, type TrainGroup } from '../ingest/index.ts'
import type { Runnable } from '../operators/topology.ts'
import { EmbeddedDriver } from '../runtime/embedded.ts'
import { EventSchedule } from '../runtime/event-schedule.ts'
import { appendOutput, emptyOutput, type Output } from '../runtime/task.ts'
import type { MaintenanceEvent } from '../schemas/event.ts'
import type { Input } from '../schemas/input.ts'
import { formatDuration, SECOND_MICROS } from '../schemas/time.ts'
import type { Subsystem } from '../topologies/subsystem.ts'
import { SHIPPED_TOPOLOGIES } from './catalogue.ts'
import type { TopologyChoices } from './topologies.ts'

/** A baseline may take this share of a short recording, which leaves the rest to be assessed. */
const BASELINE_SHARE = 1 / 3
const OUTPUT_BATCH = { records: 500, frames: 20_000 }

type EventInput = Extract<Input, { kind: 'event' }>

function inputsOf(events: readonly MaintenanceEvent[], source: string): EventInput[] {
  const receivedMicros = Date.now() * 1000
  return events.map((event, index) => ({
    kind: 'event',
    event,
    origin: { source, position: index + 1, receivedMicros },
  }))
}

export async function eventsFromFile(path: string | undefined): Promise<EventInput[]> {
  return path === undefined ? [] : inputsOf(await readEvents(path), path)
}

export function scheduleOf(events: readonly MaintenanceEvent[], source: string): EventSchedule {
  return new EventSchedule(inputsOf(events, source))
}

export async function scheduleFromFile(path: string | undefined): Promise<EventSchedule> {
  return new EventSchedule(await eventsFromFile(path))
}

export async function* withEvents(
  batches: AsyncIterable<readonly Input[]>,
  events: EventSchedule,
): AsyncGenerator<readonly Input[]> {
  for await (const batch of batches) yield events.merge(batch)
  yield events.takeRest()
}

/** Plain data, so it can be sent to another thread. */
export interface GroupJob {
  readonly group: TrainGroup
  readonly events: readonly EventInput[]
}

/** Events for a train that has no data go with the first group. */
export function jobsOf(groups: readonly TrainGroup[], events: readonly EventInput[]): GroupJob[] {
  const groupOf = new Map(groups.flatMap((group) => [...group.trains].map((train) => [train, group] as const)))
  const eventsOf = Map.groupBy(events, ({ event }) => groupOf.get(event.train) ?? groups[0])
  return groups.map((group) => ({ group, events: eventsOf.get(group) ?? [] }))
}

/** Gives each group a task of its own, as a partition has, so that memory does not grow with the fleet. */
export function groupRunner(topology: Runnable): (job: GroupJob) => AsyncGenerator<Output> {
  const seedsOf = Map.groupBy(topology.seeds ?? [], ({ train }) => train)
  // No shipped step keeps a frame without copying it. A user's step may.
  const terms = SHIPPED_TOPOLOGIES.includes(topology.name ?? '') ? 'lent' : 'given'
  return async function* ({ group, events }) {
    const seeds = [...group.trains].flatMap((train) => seedsOf.get(train) ?? [])
    const driver = new EmbeddedDriver({ ...topology, seeds })
    // A batch gives only a few records, and each message or write has a fixed cost.
    let all = emptyOutput()
    const batches = withEvents(batchesOf(group, terms), new EventSchedule(events))
    for await (const output of driver.stream(batches)) {
      appendOutput(all, output)
      const records = all.health.length + all.faults.length + all.rejected.length
      if (records < OUTPUT_BATCH.records && all.counts.processed < OUTPUT_BATCH.frames) continue
      yield all
      all = emptyOutput()
    }
    yield all
  }
}

/** A shorter baseline where the default would leave little or nothing of a typical part's recording to assess. */
export function fitBaseline(
  { defaultBaseline }: Subsystem,
  parts: readonly PartSummary[],
  note: (text: string) => void,
): number | undefined {
  if (!defaultBaseline || parts.length === 0) return undefined
  const spansMicros = parts.map(({ firstMicros, lastMicros }) => lastMicros - firstMicros)
  const spanMicros = quantile(spansMicros, 0.25)
  const subject = 'A part that the bundle does not cover'
  if (defaultBaseline.micros <= BASELINE_SHARE * spanMicros) {
    note(`${subject} learns its normal from ${defaultBaseline.description}. Set another with --baseline.`)
    return undefined
  }
  const seconds = Math.max(1, Number(((BASELINE_SHARE * spanMicros) / SECOND_MICROS).toPrecision(2)))
  note(
    `Recordings of ${formatDuration(spanMicros)} are too short for the default baseline (${defaultBaseline.description}). ` +
      `${subject} learns its normal from its first ${formatDuration(seconds * SECOND_MICROS)} instead (--baseline ${seconds}s).`,
  )
  return seconds * SECOND_MICROS
}

/** The same for each part by itself, where the topology can, so that one short recording does not decide for the rest. */
export function fitBaselines(
  subsystem: Subsystem,
  parts: readonly PartSummary[],
  note: (text: string) => void,
): Pick<TopologyChoices, 'baselineMicros' | 'partBaselinesMicros'> {
  const usualMicros = subsystem.fitsEachPart && subsystem.defaultBaseline?.micros
  const fitted = usualMicros ? parts.map((part) => fitBaseline(subsystem, [part], () => {}) ?? usualMicros) : []
  const lengths = [...new Set(fitted)].sort((a, b) => a - b)
  if (lengths.length < 2) return { baselineMicros: fitBaseline(subsystem, parts, note) }
  const [shortest, longest] = [lengths[0], lengths.at(-1)!].map((micros) => formatDuration(micros))
  note(
    `Some recordings are too short for the default baseline (${subsystem.defaultBaseline!.description}). ` +
      `A part that the bundle does not cover learns its normal from up to a third of its own: between ${shortest} and ${longest}.`,
  )
  const partBaselinesMicros = new Map<string, Map<string, number>>()
  parts.forEach(({ train, part }, index) => {
    partBaselinesMicros.set(train, (partBaselinesMicros.get(train) ?? new Map()).set(part, fitted[index]))
  })
  return { baselineMicros: lengths.at(-1), partBaselinesMicros }
}
