import { mean } from '../../algorithms/statistics.ts'
import type { Table } from '../../schemas/report.ts'
import type { DamperHealth } from '../../topologies/suspension/dampers.ts'
import { PAPER_CLASSES, paperClassOf } from '../../topologies/suspension/raw-signal/networks.ts'
import { Confusion } from '../scorer.ts'

/** About half-way between the estimates of a sound damper and of one at half strength. */
export const WEAK_BELOW_HEALTH = 0.72

/** What was true of a bogie, and the estimate. Undefined stands for `unknown`, which always counts as wrong. */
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

/** Over the paper's four classes. */
function matrixOf(calls: readonly Call[]): Confusion<string> {
  const matrix = new Confusion<string>(PAPER_CLASSES)
  const nameOf = (health: DamperHealth): string => PAPER_CLASSES[paperClassOf(health)]
  for (const { truth, estimate } of calls) matrix.add(nameOf(truth), estimate ? nameOf(estimate) : null)
  return matrix
}

export function accuracyOf(calls: readonly Call[]): number {
  return matrixOf(calls).accuracy
}

/** The share of windows without lateral dampers, and with yaw dampers, that were not called so. */
export function lateralMissesOf(calls: readonly Call[]): number {
  return 1 - matrixOf(calls).recall(PAPER_CLASSES[1])
}

export function confusionOf(calls: readonly Call[]): Table {
  return matrixOf(calls).table('true \\ called')
}
