import type { Health, Status } from '../../schemas/health.ts'
import { formatInstant } from '../../schemas/time.ts'
import type { HealthRecord, Page, PartSummary } from '../views.ts'
import type { PartAddress, ShownStatus } from '../vocabulary.ts'
import { boundsOf, pageOf, type PageRequest, whereOf } from './paging.ts'
import { ESTABLISHED_RECORDS, type Store } from './store.ts'

export interface PartFilter extends Partial<PartAddress> {
  readonly status?: ShownStatus
  readonly trains?: readonly string[]
}

export interface PartTally {
  readonly train: string
  readonly topology: string
  readonly status: ShownStatus
  readonly count: number
  readonly time: number | null
}

// Every part that is known, with its status as judged against the parameter: the oldest time that is still fresh.
// Faults outlive the health topic's retention, so after a rebuild a part may be known by its fault alone.
const JUDGED = `(
  SELECT id, train, topology, part, time, status AS reported, iif(time < ?, 'stale', status) AS shown FROM parts
  UNION ALL
  SELECT DISTINCT NULL, train, topology, part, NULL, NULL, 'stale' FROM faults AS f
  WHERE state IN ('open', 'acknowledged', 'shelved')
    AND NOT EXISTS (SELECT 1 FROM parts WHERE train = f.train AND topology = f.topology AND part = f.part)
)`

interface PartRow extends PartAddress {
  readonly shown: ShownStatus
  readonly reported: Status | null
  readonly time: number | null
  readonly condition: string | null
  readonly reason: string | null
  readonly sort_key: string
}

export function tallyParts(store: Store, freshMicros: number): PartTally[] {
  return store.all(
    `SELECT train, topology, shown AS status, count(*) AS count, max(time) AS time FROM ${JUDGED}
     GROUP BY train, topology, shown`,
    freshMicros,
  )
}

/** Trains with several health records. A gateway that sends ever new names gives few for each. */
export function establishedTrains(store: Store): Set<string> {
  const rows = store.all<{ train: string }>('SELECT DISTINCT train FROM parts WHERE kept >= ?', ESTABLISHED_RECORDS)
  return new Set(rows.map(({ train }) => train))
}

export function listParts(store: Store, freshMicros: number, request: PartFilter & PageRequest): Page<PartSummary> {
  const where = whereOf(['train', 'topology', 'part', 'shown'], { ...request, shown: request.status })
  const rows = store.all<PartRow>(
    `SELECT p.*, condition, reason FROM (
       SELECT *, json_array(train, topology, part) AS sort_key FROM ${JUDGED}
       WHERE ${where.sql} AND ${request.trains ? 'train IN (SELECT value FROM json_each(?))' : 'TRUE'}
         AND sort_key > ? ORDER BY sort_key LIMIT ?
     ) AS p LEFT JOIN history ON part_id = id AND history.time = p.time ORDER BY sort_key`,
    freshMicros,
    ...where.values,
    ...(request.trains ? [JSON.stringify(request.trains)] : []),
    ...boundsOf(request),
  )
  return pageOf(rows, request, ({ train, topology, part, shown, reported, time, condition, reason }) => ({
    train,
    topology,
    part,
    status: shown,
    reported,
    time: time === null ? null : formatInstant(time),
    condition,
    reason,
  }))
}

/** What a replacement on the part may name. Empty if that is not known. */
export function listComponents(store: Store, { train, topology, part }: PartAddress): string[] {
  const row = store.get<{ names: string }>(
    'SELECT names FROM parts JOIN components ON part_id = id WHERE train = ? AND topology = ? AND part = ?',
    train,
    topology,
    part,
  )
  return row ? (JSON.parse(row.names) as string[]) : []
}

interface HistoryRow extends Omit<Health, 'indicators' | 'late' | 'components'> {
  readonly indicators: string
  readonly late: number
  readonly sort_key: string
}

/** Oldest first. */
export function listHistory(store: Store, request: PartAddress & PageRequest): Page<HealthRecord> {
  const rows = store.all<HistoryRow>(
    `SELECT train, part, topology, history.time, history.status, condition, reason, indicators, late, model,
       printf('%017d', history.time) AS sort_key
     FROM parts JOIN history ON part_id = id
     WHERE train = ? AND topology = ? AND part = ? AND sort_key > ? ORDER BY history.time LIMIT ?`,
    request.train,
    request.topology,
    request.part,
    ...boundsOf(request),
  )
  return pageOf(rows, request, ({ sort_key: _cursor, ...row }) => ({
    ...row,
    time: formatInstant(row.time),
    indicators: JSON.parse(row.indicators) as Health['indicators'],
    late: row.late === 1,
  }))
}
