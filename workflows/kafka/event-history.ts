// What the events and state topics tell of a train, for the warnings on a new event.
import type { EventHistory, KnownFault } from '../../schemas/event-warnings.ts'
import type { MaintenanceEvent } from '../../schemas/event.ts'
import type { KafkaSettings } from './connection.ts'
import { unheldFaults } from './orphans.ts'
import { readRecords } from './read.ts'

/** A large fleet's state takes minutes to read, and a person is waiting. */
const STATE_TIMEOUT_MS = 2000

/** `faults` are those that the event may change. */
export async function readEventHistory(
  settings: KafkaSettings,
  train: string,
  faults: readonly KnownFault[],
): Promise<EventHistory> {
  const [earlier, orphans] = await Promise.all([
    eventsOfTrain(settings, train),
    // The console's role may not read state, and that must not stop an event.
    unheldFaults(
      settings,
      faults.map((fault) => ({ ...fault, train })),
      AbortSignal.timeout(STATE_TIMEOUT_MS),
    ).catch(() => []),
  ])
  return { earlier, orphans }
}

async function eventsOfTrain(settings: KafkaSettings, train: string): Promise<MaintenanceEvent[]> {
  const found: MaintenanceEvent[] = []
  for await (const events of readRecords(settings, 'events', { from: 'start', until: 'end', onUnreadable() {} })) {
    for (const event of events) if (event.train === train) found.push(event)
  }
  return found
}
