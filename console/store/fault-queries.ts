import { InputError } from '../../schemas/errors.ts'
import type { FaultState, Severity } from '../../schemas/fault.ts'
import { parseInstantMicros } from '../../schemas/time.ts'
import type { FaultBrief, FaultChange, FaultView, Page } from '../views.ts'
import type { PartAddress } from '../vocabulary.ts'
import { eventsOfFault } from './event-queries.ts'
import { listComponents } from './health-queries.ts'
import { boundsOf, pageOf, type PageRequest, whereOf } from './paging.ts'
import type { Store } from './store.ts'

export interface FaultFilter extends Partial<PartAddress> {
  /** `active` is everything that is not closed. */
  readonly state: FaultState | 'active' | 'all'
  readonly severity?: Severity
  /** Words of its train, part, topology, condition and component, or its id. */
  readonly search?: string
  /** It was open at some time between these. */
  readonly from?: string
  readonly to?: string
}

export interface FaultTally extends PartAddress {
  readonly state: FaultState
  readonly severity: Severity
  readonly count: number
  /** The most pressing one's place in the queue, as text to be compared. */
  readonly sortKey: string
}

// A parked train's clock stands still, so no worker would ever end its shelves. The parameter is the reader's time.
const JUDGED = `(SELECT *, iif(state = 'shelved' AND until <= ?, 'open', state) AS judged FROM faults)`
const IS_ACTIVE = `state IN ('open', 'acknowledged', 'shelved')`

// What needs doing, then shelved, then closed. The first two go by severity, unacknowledged first, then oldest first.
const SORT_KEY = `iif(judged = 'closed', printf('2%017d', 10000000000000000 - time), printf('%d%d%d%017d',
  judged = 'shelved', CASE severity WHEN 'urgent' THEN 0 WHEN 'plan' THEN 1 ELSE 2 END, judged <> 'open', since)) || id`

interface FaultRow {
  readonly judged: FaultState
  readonly brief: string
}

function briefOf({ judged, brief }: FaultRow): FaultBrief {
  return { ...(JSON.parse(brief) as FaultBrief), state: judged }
}

const SEARCHED = `concat_ws(' ', train, part, topology, brief ->> '$.condition', brief ->> '$.component')`

/** The FROM and WHERE clauses, with their values. */
function selectionOf(nowMicros: number, filter: FaultFilter): { sql: string; values: (string | number)[] } {
  const { state, search = '', from, to } = filter
  const judged = state === 'active' || state === 'all' ? undefined : state
  const where = whereOf(['train', 'topology', 'part', 'severity', 'judged'], { ...filter, judged })
  const span = [from ? parseInstantMicros(from) : 0, to ? parseInstantMicros(to) : Number.MAX_SAFE_INTEGER]
  if (span[0] >= span[1]) throw new InputError('empty-range', 'The range ends before it begins. Swap its two dates.')
  return {
    sql: `FROM ${JUDGED} WHERE ${where.sql} AND ${state === 'all' || state === 'closed' ? 'TRUE' : IS_ACTIVE}
      AND (state <> 'closed' OR time >= ?) AND since < ? AND (? IN ('', id) OR has_words(${SEARCHED}, ?))`,
    values: [nowMicros, ...where.values, ...span, search.trim(), search],
  }
}

export function listFaults(store: Store, nowMicros: number, request: FaultFilter & PageRequest): Page<FaultBrief> {
  const { sql, values } = selectionOf(nowMicros, request)
  const rows = store.all<FaultRow & { sort_key: string }>(
    `SELECT judged, brief, ${SORT_KEY} AS sort_key ${sql} AND sort_key > ? ORDER BY sort_key LIMIT ?`,
    ...values,
    ...boundsOf(request),
  )
  return pageOf(rows, request, briefOf)
}

export function trainsWithFaults(store: Store, nowMicros: number, filter: FaultFilter): Set<string> {
  const { sql, values } = selectionOf(nowMicros, filter)
  return new Set(store.all<{ train: string }>(`SELECT DISTINCT train ${sql}`, ...values).map(({ train }) => train))
}

export function findFault(store: Store, nowMicros: number, id: string): FaultView | undefined {
  const row = store.get<FaultRow & { evidence: string; opening: string | null }>(
    `SELECT judged, brief, evidence, opening FROM ${JUDGED} LEFT JOIN openings ON fault = id WHERE id = ?`,
    nowMicros,
    id,
  )
  if (!row) return undefined
  const { outlook: _inEvidence, ...fault } = briefOf(row)
  const changes = store.all<{ change: string }>(
    "SELECT change FROM changes WHERE fault = ? ORDER BY julianday(change ->> '$.time') DESC, rowid DESC",
    id,
  )
  return {
    ...fault,
    evidence: JSON.parse(row.evidence) as FaultView['evidence'],
    changes: changes.map(({ change }) => JSON.parse(change) as FaultChange),
    components: listComponents(store, fault),
    events: eventsOfFault(store, fault.train, id),
    opening: JSON.parse(row.opening ?? 'null') as FaultView['opening'],
  }
}

/** Counts the faults that are not closed. */
export function tallyFaults(store: Store, nowMicros: number): FaultTally[] {
  return store.all(
    `SELECT train, topology, part, judged AS state, severity, count(*) AS count, min(${SORT_KEY}) AS sortKey
     FROM ${JUDGED} WHERE ${IS_ACTIVE}
     GROUP BY train, topology, part, judged, severity`,
    nowMicros,
  )
}
