import type { FaultState, Severity } from '../../schemas/fault.ts'
import type { FaultBrief, FaultChange, FaultView, Page } from '../views.ts'
import type { PartAddress } from '../vocabulary.ts'
import { listComponents } from './health-queries.ts'
import { boundsOf, pageOf, type PageRequest, whereOf } from './paging.ts'
import type { Store } from './store.ts'

export interface FaultFilter extends Partial<PartAddress> {
  /** `active` is everything that is not closed. */
  readonly state: FaultState | 'active' | 'all'
  readonly severity?: Severity
}

export interface FaultTally extends PartAddress {
  readonly state: FaultState
  readonly severity: Severity
  readonly count: number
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

export function listFaults(store: Store, nowMicros: number, request: FaultFilter & PageRequest): Page<FaultBrief> {
  const { state } = request
  const judged = state === 'active' || state === 'all' ? undefined : state
  const where = whereOf(['train', 'topology', 'part', 'severity', 'judged'], { ...request, judged })
  const rows = store.all<FaultRow & { sort_key: string }>(
    `SELECT judged, brief, ${SORT_KEY} AS sort_key FROM ${JUDGED}
     WHERE ${where.sql} AND ${state === 'all' || state === 'closed' ? 'TRUE' : IS_ACTIVE} AND sort_key > ?
     ORDER BY sort_key LIMIT ?`,
    nowMicros,
    ...where.values,
    ...boundsOf(request),
  )
  return pageOf(rows, request, briefOf)
}

export function findFault(store: Store, nowMicros: number, id: string): FaultView | undefined {
  const row = store.get<FaultRow & { evidence: string }>(
    `SELECT judged, brief, evidence FROM ${JUDGED} WHERE id = ?`,
    nowMicros,
    id,
  )
  if (!row) return undefined
  const { outlook: _inEvidence, ...fault } = briefOf(row)
  const changes = store.all<{ change: string }>('SELECT change FROM changes WHERE fault = ? ORDER BY rowid DESC', id)
  return {
    ...fault,
    evidence: JSON.parse(row.evidence) as FaultView['evidence'],
    changes: changes.map(({ change }) => JSON.parse(change) as FaultChange),
    components: listComponents(store, fault),
  }
}

/** Counts the faults that are not closed. */
export function tallyFaults(store: Store, nowMicros: number): FaultTally[] {
  return store.all(
    `SELECT train, topology, part, judged AS state, severity, count(*) AS count FROM ${JUDGED} WHERE ${IS_ACTIVE}
     GROUP BY train, topology, part, judged, severity`,
    nowMicros,
  )
}
