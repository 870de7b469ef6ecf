// Finds the parts of tables that cannot be called healthy, because too many of their rows or cells were rejected.
import type { RejectedRows } from '../../schemas/input.ts'
import type { Losses } from '../losses.ts'
import { EVERY_PART } from '../rows/reading.ts'
import type { PartPlan } from './part-plan.ts'
import type { StoredPart } from './part-rows.ts'
import { type RowPlace, storedRejectionsOf } from './rejections.ts'
import type { Run } from './runs.ts'

/** Fewer bad rows at the end may be a footer, or a file that was cut short. */
const LEAST_TRAILING_ROWS = 20

type Tally = Pick<RejectedRows, 'count' | 'code' | 'reason'>
interface Counted {
  readonly plan: PartPlan
  all?: Tally
  trailing?: Tally
  /** Bad cells, by channel. */
  cells?: Map<string, Tally & { readonly fromMicros: number }>
}

export interface RejectionSummary {
  /** One answer for each part. */
  readonly byPart: readonly (RejectedRows | undefined)[]
  readonly losses: Losses
}

/** Names that have no good row are passed over, so a flood of them takes no memory. */
export function summarizeRejections(
  parts: readonly StoredPart[],
  plans: readonly PartPlan[],
  rejections: readonly Run<null>[],
): RejectionSummary {
  const counted = plans.map((plan): Counted => ({ plan }))
  const byOwner = new Map<string, Counted[]>()
  for (const [index, { train, part }] of rejections.length > 0 ? parts.entries() : []) {
    for (const key of [part, EVERY_PART].map((name) => JSON.stringify([train, name]))) {
      if (!byOwner.get(key)?.push(counted[index])) byOwner.set(key, [counted[index]])
    }
  }
  const losses = { rows: plans.reduce((sum, { rows }) => sum + rows, 0), lostRows: 0, rejections: 0 }
  // Without tables, the rejections are of frames in logs, and are counted as frames.
  for (const { source, position, code, reason, owner } of parts.length === 0 ? [] : storedRejectionsOf(rejections)) {
    const owners = (owner && byOwner.get(JSON.stringify([owner.train, owner.part]))) ?? []
    const add = (tally: Tally = { count: 0, code, reason }): Tally => ({ ...tally, count: tally.count + 1 })
    losses.rejections++
    if (owner?.channel === undefined) {
      losses.rows += owners.length || 1
      losses.lostRows += owners.length || 1
    }
    for (const own of owners) {
      const { channel, timeMicros } = owner!
      if (channel === undefined) {
        own.all = add(own.all)
        if (isTrailing({ source, position }, timeMicros, own.plan)) own.trailing = add(own.trailing)
        continue
      }
      own.cells ??= new Map()
      const before = own.cells.get(channel)
      own.cells.set(channel, { ...add(before), fromMicros: Math.min(before?.fromMicros ?? Infinity, timeMicros ?? 0) })
    }
  }
  for (const { plan, cells } of counted) {
    const count = [...(cells?.values() ?? [])].reduce((sum, each) => sum + each.count, 0)
    if (count > 0) losses.lostRows += (plan.rows * count) / plan.readings.reduce((sum, each) => sum + each, count)
  }
  return { byPart: counted.map(rejectedRowsOf), losses }
}

function rejectedRowsOf({ plan, all, trailing, cells }: Counted): RejectedRows | undefined {
  const total = plan.rows + (all?.count ?? 0)
  // Half is enough: two parts under one name give exactly that.
  if (all && 2 * all.count >= total) return { ...all, total, place: 'throughout' }
  if (trailing && trailing.count >= LEAST_TRAILING_ROWS) return { ...trailing, total, place: 'after' }
  for (const { name, index } of plan.channels) {
    const bad = cells?.get(name)
    if (!bad || bad.count < plan.readings[index]) continue
    const { fromMicros, ...tally } = bad
    return {
      ...tally,
      total: bad.count + plan.readings[index],
      place: 'throughout',
      cells: { channel: name, fromMicros },
    }
  }
  return undefined
}

/** Whether a row is newer than the part's last good one. Without a time, its place in that row's file tells. */
function isTrailing(row: RowPlace, timeMicros: number | undefined, plan: PartPlan): boolean {
  const { oldestRow, newestRow } = plan
  if (timeMicros !== undefined) return timeMicros > plan.lastMicros
  if (row.source !== newestRow.source) return false
  const isNewestFirst = oldestRow.source === newestRow.source && oldestRow.position > newestRow.position
  return isNewestFirst ? row.position < newestRow.position : row.position > newestRow.position
}
