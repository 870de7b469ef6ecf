// Finds the parts of tables that cannot be called healthy, because too many of their rows were rejected.
import type { RejectedRows } from '../../schemas/input.ts'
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
}

/** One answer for each part. Names that have no good row are passed over, so a flood of them takes no memory. */
export function findRejectedRows(
  parts: readonly StoredPart[],
  plans: readonly PartPlan[],
  rejections: readonly Run<null>[],
): (RejectedRows | undefined)[] {
  if (rejections.length === 0) return []
  const counted = new Map<string, Counted>(
    parts.map(({ train, part }, index) => [JSON.stringify([train, part]), { plan: plans[index] }]),
  )
  for (const { source, position, code, reason, owner } of storedRejectionsOf(rejections)) {
    const own = owner && counted.get(JSON.stringify([owner.train, owner.part]))
    if (!own) continue
    const add = (tally: Tally = { count: 0, code, reason }): Tally => ({ ...tally, count: tally.count + 1 })
    own.all = add(own.all)
    if (isTrailing({ source, position }, owner.timeMicros, own.plan)) own.trailing = add(own.trailing)
  }
  return Array.from(counted.values(), ({ plan, all, trailing }) => {
    const total = plan.rows + (all?.count ?? 0)
    // Half is enough: two parts under one name give exactly that.
    if (all && 2 * all.count >= total) return { ...all, total, place: 'throughout' }
    return trailing && trailing.count >= LEAST_TRAILING_ROWS ? { ...trailing, total, place: 'after' } : undefined
  })
}

/** Whether a row is newer than the part's last good one. Without a time, its place in that row's file tells. */
function isTrailing(row: RowPlace, timeMicros: number | undefined, plan: PartPlan): boolean {
  const { oldestRow, newestRow } = plan
  if (timeMicros !== undefined) return timeMicros > plan.lastMicros
  if (row.source !== newestRow.source) return false
  const isNewestFirst = oldestRow.source === newestRow.source && oldestRow.position > newestRow.position
  return isNewestFirst ? row.position < newestRow.position : row.position > newestRow.position
}
