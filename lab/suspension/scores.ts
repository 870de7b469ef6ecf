import { mean } from '../../algorithms/statistics.ts'
import type { Table } from '../../schemas/report.ts'
import { type DamperHealth, PAPER_CLASSES, paperClassOf } from '../../topologies/suspension/networks.ts'

/** About half-way between the estimates of a sound damper and of one at half strength. */
export const WEAK_BELOW_HEALTH = 0.72

/** What was true of a bogie, and what was made of it. Undefined stands for `unknown`, which always counts as wrong. */
export interface Call {
  readonly truth: DamperHealth
  readonly estimate: DamperHealth | undefined
}

/** One call on the mean of these estimates. It is unknown unless at least half of them are known. */
export function pooled(calls: readonly Call[]): Call {
  const known = calls.flatMap(({ estimate }) => estimate ?? [])
  const estimate = { lateral: mean(known.map(({ lateral }) => lateral)), yaw: mean(known.map(({ yaw }) => yaw)) }
  return { truth: calls[0].truth, estimate: 2 * known.length >= calls.length ? estimate : undefined }
}

export function shareOf<T>(items: readonly T[], holds: (item: T) => boolean): number {
  return items.filter(holds).length / items.length
}

/** Over the paper's four classes. */
export function accuracyOf(calls: readonly Call[]): number {
  return shareOf(
    calls,
    ({ truth, estimate }) => estimate !== undefined && paperClassOf(estimate) === paperClassOf(truth),
  )
}

/** The share of windows without lateral dampers, and with yaw dampers, that were not called so. */
export function lateralMissesOf(calls: readonly Call[]): number {
  return 1 - accuracyOf(calls.filter(({ truth }) => paperClassOf(truth) === 1))
}

export function confusionOf(calls: readonly Call[]): Table {
  const rows = PAPER_CLASSES.map((name) => ({ name, counts: [0, 0, 0, 0, 0] }))
  for (const { truth, estimate } of calls)
    rows[paperClassOf(truth)].counts[estimate ? paperClassOf(estimate) : PAPER_CLASSES.length]++
  return {
    columns: ['true \\ called', ...PAPER_CLASSES, 'unknown'],
    rows: rows.map(({ name, counts }) => [name, ...counts]),
  }
}
