// What analysis and commissioning need to know of recorded history before they run it.
import { quantile } from '../algorithms/statistics.ts'
import { type PartSummary, readEvents } from '../ingest/index.ts'
import { EventSchedule } from '../runtime/event-schedule.ts'
import type { MaintenanceEvent } from '../schemas/event.ts'
import type { Input } from '../schemas/input.ts'
import { formatDuration, SECOND_MICROS } from '../schemas/time.ts'
import type { Subsystem } from '../topologies/subsystem.ts'

/** A baseline may take this share of a short recording, which leaves the rest to be assessed. */
const BASELINE_SHARE = 1 / 3

export function scheduleOf(events: readonly MaintenanceEvent[], source: string): EventSchedule {
  const receivedMicros = Date.now() * 1000
  return new EventSchedule(
    events.map((event, index) => ({ kind: 'event', event, origin: { source, position: index + 1, receivedMicros } })),
  )
}

export async function scheduleFromFile(path: string | undefined): Promise<EventSchedule> {
  return path === undefined ? new EventSchedule([]) : scheduleOf(await readEvents(path), path)
}

export async function* withEvents(
  batches: AsyncIterable<readonly Input[]>,
  events: EventSchedule,
): AsyncGenerator<readonly Input[]> {
  for await (const batch of batches) yield events.merge(batch)
  yield events.takeRest()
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
