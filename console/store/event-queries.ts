// What people recorded, and what became of it.
import type { EventRecord, EventView, FindingTally } from '../views.ts'
import type { PartAddress } from '../vocabulary.ts'
import type { Store } from './store.ts'

const MAX_LISTED_EVENTS = 200

interface EventRow {
  readonly record: string
  readonly warnings: string
  readonly is_read: number
  readonly has_effect: number
}

const HAS_ANY_EFFECT = `EXISTS (SELECT 1 FROM effects WHERE event = events.id)
  OR (is_read AND fault IS NULL AND warnings = '[]')`

function viewOf({ record, warnings, is_read, has_effect }: EventRow): EventView {
  const outcome = has_effect ? 'applied' : is_read ? 'no-effect' : 'pending'
  return { ...(JSON.parse(record) as EventRecord), warnings: JSON.parse(warnings) as string[], outcome }
}

export function findEvent(store: Store, id: string): EventView | undefined {
  const row = store.get<EventRow>(`SELECT *, ${HAS_ANY_EFFECT} AS has_effect FROM events WHERE id = ?`, id)
  return row && viewOf(row)
}

/** Those that name the fault or changed it, newest first. Each outcome is for this fault alone. */
export function eventsOfFault(store: Store, train: string, id: string): EventView[] {
  const sql = `SELECT *, id IN (SELECT event FROM effects WHERE fault = ?1) AS has_effect FROM events
    WHERE train = ?2 AND (fault = ?1 OR has_effect) ORDER BY rowid DESC LIMIT ?3`
  return store.all<EventRow>(sql, id, train, MAX_LISTED_EVENTS).map(viewOf)
}

/** Those that reach the part, or any part of the train if none is given. Newest first. */
export function eventsOn(store: Store, place: Pick<PartAddress, 'train'> & Partial<PartAddress>): EventView[] {
  const sql = `SELECT *, ${HAS_ANY_EFFECT} AS has_effect FROM events
    WHERE train = ? AND (part = ?) IS NOT FALSE AND (topology = ?) IS NOT FALSE ORDER BY rowid DESC LIMIT ?`
  return store
    .all<EventRow>(sql, place.train, place.part ?? null, place.topology ?? null, MAX_LISTED_EVENTS)
    .map(viewOf)
}

/** Each inspected fault counts once, since a later finding corrects an earlier one. */
export function tallyFindings(store: Store): FindingTally[] {
  return store.all(
    `SELECT topology, brief ->> '$.condition' AS condition, count(*) AS inspected,
       sum(finding = 'confirmed' OR finding = brief ->> '$.condition') AS confirmed,
       sum(finding = 'nothing-found') AS nothingFound,
       sum(finding = 'sensor' AND brief ->> '$.condition' <> 'sensor') AS sensor
     FROM (SELECT fault, finding, max(rowid) FROM events WHERE finding IS NOT NULL GROUP BY fault)
     JOIN faults ON faults.id = fault GROUP BY 1, 2 ORDER BY 1, 2`,
  )
}
