// Records events so that a request which is sent again, after a timeout, is not recorded twice.
import { HTTPException } from 'hono/http-exception'
import { LRUCache } from 'lru-cache'
import { type EventHistory, NO_HISTORY } from '../../schemas/event-warnings.ts'
import { eventSchema, type MaintenanceEvent } from '../../schemas/event.ts'
import type { Fleet } from '../fleet.ts'
import type { EventHistoryReader, EventSink, RecordBatch } from '../source.ts'
import type { EventRecord, EventView } from '../views.ts'
import type { Caller } from './access.ts'
import { eventFrom, type EventRequest, warningsFor } from './events.ts'

const MAX_REMEMBERED_ATTEMPTS = 1000

interface RecorderSettings {
  readonly fleet: Fleet
  readonly sink: EventSink
  readonly history?: EventHistoryReader
  readonly take: (batch: RecordBatch) => void
  readonly onError: (error: unknown) => void
}

export type Recorder = (request: EventRequest, caller: Caller) => Promise<EventView>

export function createRecorder({ fleet, sink, history, take, onError }: RecorderSettings): Recorder {
  // A write that failed may still arrive. The next must be the same event, with the same time, for a worker to drop it.
  const attempts = new LRUCache<string, { event: MaintenanceEvent; saving: Promise<void> }>({
    max: MAX_REMEMBERED_ATTEMPTS,
  })
  const historyOrNone: EventHistoryReader = async (train, faults): Promise<EventHistory> => {
    try {
      return (await history?.(train, faults)) ?? NO_HISTORY
    } catch (error) {
      // The event is still recorded, with fewer warnings.
      onError(error)
      return NO_HISTORY
    }
  }

  async function save(event: MaintenanceEvent): Promise<void> {
    const warnings = await warningsFor(event, fleet, historyOrNone)
    const caused = await sink(event).catch((cause: unknown) => {
      throw new HTTPException(503, { message: 'It may not have been recorded. Send it again shortly.', cause })
    })
    const events = [{ event, warnings, isRead: caused !== undefined }]
    take({ health: [], faults: [], ...caused, events })
  }

  return async (request, caller) => {
    const { id = '' } = request
    // Two repeats may wait here at once, and only one of them may write.
    for (let awaited; awaited !== attempts.get(id); await awaited?.saving.catch(() => {})) awaited = attempts.get(id)
    const saved = fleet.event(id)
    const earlier = attempts.get(id)?.event
    const first = saved ?? (earlier && (eventSchema.display(earlier) as EventRecord))
    const isSame = first !== undefined && isRequestFor(request, caller, first)
    if (saved && isSame) return saved
    if (saved) {
      const message = 'An earlier try was saved after all, without your later changes. Record those as a new action.'
      throw new HTTPException(409, { message })
    }
    const event = earlier && isSame ? earlier : eventFrom(request, caller, fleet)
    const saving = save(event)
    attempts.set(event.id, { event, saving })
    await saving
    return fleet.event(event.id)!
  }
}

/** A shelf's end is left out, since a client works it out anew for each try. */
function isRequestFor(request: EventRequest, caller: Caller, event: EventRecord): boolean {
  const given = { note: null, ...request, by: caller.user ?? request.by, until: event.until }
  return Object.entries(given).every(([field, value]) =>
    field === 'effective'
      ? Date.parse(value as string) === Date.parse(event.effective)
      : value === event[field as keyof EventRecord],
  )
}
