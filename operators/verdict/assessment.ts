import type { EvidenceNetwork, Outlook, Plot } from '../../schemas/evidence.ts'
import type { Severity } from '../../schemas/fault.ts'
import type { Status } from '../../schemas/health.ts'

/** Below this strength a finding is healthy evidence. */
export const CLEAR_STRENGTH = 0.5
/** Commissioning never asks for more strength than this to open a fault. */
export const MAX_OPEN_AT = 2

/** What a depot is told. Plots are cut down to `EVIDENCE_LIMITS`. */
export interface Explanation {
  readonly severity: Severity
  /** Estimated onset. */
  readonly sinceMicros: number
  /** One sentence: what is wrong and how we know. */
  readonly summary: string
  /** What to inspect, and how soon. */
  readonly advice: string
  readonly values?: Readonly<Record<string, number>>
  readonly plots?: readonly Plot[]
  readonly network?: EvidenceNetwork
  readonly outlook?: Outlook
}

/** The accumulated evidence for one condition on one component. */
export interface Finding {
  readonly condition: string
  /** A part has one `anomaly` at a time, whichever channel is named. */
  readonly component: string | null
  /**
   * Evidence over its threshold: 0 is none, and 1 opens a fault. Let it vary smoothly on healthy data, since
   * commissioning and `evaluate` estimate the false-fault rate from the tail of its peaks. A real fault
   * must be able to take it past `MAX_OPEN_AT`.
   */
  readonly strength: number
  /** Required whenever the strength is 1 or more. */
  readonly explanation?: Explanation
}

/** What a detector makes of one part at one time. To say that it cannot tell, it calls `context.unknown`. */
export interface Assessment {
  /** Of the newest evidence. It must not depend on how samples were cut into frames. */
  readonly timeMicros: number
  /** How much new observation it adds, which counts towards closing a fault. */
  readonly coveredMicros: number
  readonly status: Status
  readonly condition: string | null
  /** Required when the status is `unknown`. */
  readonly reason?: string
  readonly indicators: Readonly<Record<string, number>>
  /**
   * One for everything that was really checked, healthy or not. A condition that is left out, because its sensor is
   * dead, say, neither opens nor closes.
   */
  readonly findings: readonly Finding[]
}

/** Leaves out what JSON and Prometheus cannot hold. */
export function finiteOnly(values: Readonly<Record<string, number>>): Record<string, number> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => Number.isFinite(value)))
}
