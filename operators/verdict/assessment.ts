import type { EvidenceNetwork, Outlook, Plot } from '../../schemas/evidence.ts'
import type { Severity } from '../../schemas/fault.ts'
import type { Status } from '../../schemas/health.ts'

/** Below this strength a finding is healthy evidence. */
export const CLEAR_STRENGTH = 0.5
/** Commissioning never asks for more strength than this to open a fault. */
export const MAX_OPEN_AT = 2

/** From best to worst. */
export const GRADES = ['healthy', 'degraded', 'faulty'] as const
export type Grade = (typeof GRADES)[number]

/** What a depot is told. Plots are cut down to `EVIDENCE_LIMITS`. */
export interface Explanation {
  readonly severity: Severity
  /** Estimated onset. */
  readonly sinceMicros: number
  /** One sentence: what is wrong and how we know. */
  readonly summary: string
  /** What to inspect, and how soon. */
  readonly advice: string
  /**
   * How large the failure is, in any unit that grows with it. A dismissed fault returns at one and a half times its
   * size. The default is the finding's strength, so give it where that has a ceiling.
   */
  readonly size?: number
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
  /**
   * For a method that measures how far the component has gone, apart from how sure that is. By default a strength of
   * 0.5 is `degraded` and 1 is `faulty`.
   */
  readonly grade?: Grade
}

export function gradeOf({ strength, grade }: Finding): Grade {
  if (strength >= 1) return grade === undefined || grade === 'faulty' ? 'faulty' : 'degraded'
  return grade ?? (strength >= CLEAR_STRENGTH ? 'degraded' : 'healthy')
}

/** What a detector makes of one part at one time. It does not choose the status, which follows from this. */
export interface Assessment {
  /** Of the newest evidence. It must not depend on how samples were cut into frames. */
  readonly timeMicros: number
  /** How much new observation it adds, which counts towards closing a fault. */
  readonly coveredMicros: number
  /** What could not be judged, if anything. The part is then not called healthy. */
  readonly reason?: string
  /** Where nothing was judged because the part is at rest: for how long after the last findings their status stands. */
  readonly restsForMicros?: number
  readonly indicators: Readonly<Record<string, number>>
  /**
   * One for everything that was really checked, healthy or not. A condition that is left out, because its sensor is
   * dead, say, neither opens nor closes.
   */
  readonly findings: readonly Finding[]
  /** In place of a grade on each finding: one for the whole part, and the condition that it is due to. */
  readonly status?: Status
  readonly condition?: string | null
}

/** Puts a grade for the whole part on the findings, which the verdict then treats like any others. */
export function withGradedFindings(assessment: Assessment): Assessment {
  const { status, findings } = assessment
  if (status === undefined) return assessment
  if (status === 'unknown' && !assessment.reason) throw new Error('An unknown assessment came without a reason')
  const grade = status === 'unknown' ? 'healthy' : status
  const condition = assessment.condition ?? 'unnamed'
  const graded = findings.map((each): Finding => ({ grade: each.condition === condition ? grade : 'healthy', ...each }))
  const isStated =
    grade === 'healthy'
      ? findings.length > 0 || status === 'unknown'
      : findings.some((each) => each.condition === condition)
  // At this strength it neither opens a fault nor closes one.
  if (!isStated) graded.push({ condition, component: null, strength: CLEAR_STRENGTH, grade })
  return { ...assessment, findings: graded, reason: status === 'unknown' ? assessment.reason : undefined }
}

/** Leaves out what JSON and Prometheus cannot hold. */
export function finiteOnly(values: Readonly<Record<string, number>>): Record<string, number> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => Number.isFinite(value)))
}
