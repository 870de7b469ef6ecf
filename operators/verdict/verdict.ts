// The one place where a part's status is decided: from its findings, its limits, its sensors and its open faults.
import type { Status } from '../../schemas/health.ts'
import type { Lane } from '../item.ts'
import { type Assessment, type Grade, gradeOf, GRADES } from './assessment.ts'
import { describeSensor } from './fault-record.ts'
import { failedIn, findEnded, findOpen, type Ledger, type OpenFault, type Subject, type Symptom } from './ledger.ts'
import { unnoticedInBacklog } from './sensor-symptoms.ts'

const DISMISSED = 'A person dismissed its fault after an inspection, but the evidence is still there.'
const AWAITS_PERSON = 'The evidence has passed, but an urgent fault stays until someone inspects the part.'
const RESTARTED = 'Its baseline restarted while the fault was open, so only a person can close the fault.'
const NOTHING_JUDGED = 'The detector gave no finding, so nothing was judged.'

export interface Verdict extends Omit<Assessment, 'status' | 'condition'> {
  readonly status: Status
  readonly condition: string | null
  /** Set where a limit or a person caused this verdict, and not the detector. It is published only if it differs from the last. */
  readonly isInterim?: true
}

interface Concern {
  readonly grade: Grade
  readonly condition: string
  readonly reason?: string
}

/**
 * - `faulty` needs an open fault, or one that a person dismissed. Evidence without either is `degraded`.
 * - `healthy` needs findings, all of them sound, with nothing left unjudged, no limit passed and every sensor working.
 */
export function verdictOf(ledger: Ledger, assessment: Assessment, lane: Lane): Verdict {
  const { timeMicros, coveredMicros, indicators, findings } = assessment
  const unnoticed = lane === 'late' ? unnoticedInBacklog(ledger, timeMicros) : []
  let worst: Concern | undefined
  // Open faults come first, so that at one grade the status names a fault's condition.
  if (lane === 'live') for (const entry of ledger.open) worst = worseOf(worst, concernOfFault(entry))
  for (const breach of ledger.breaches) {
    if (breach.lane === lane) worst = worseOf(worst, concernOfEvidence(ledger, 'limit', breach, breach.grade))
  }
  let isJudged = findings.length > 0
  for (const finding of unnoticed.length === 0 ? findings : []) {
    if (Number.isNaN(finding.strength)) isJudged = false
    const grade = gradeOf(finding)
    if (grade !== 'healthy') worst = worseOf(worst, concernOfEvidence(ledger, 'detector', finding, grade))
  }
  const common = { timeMicros, coveredMicros, indicators, findings }
  if (worst) return { ...common, status: worst.grade, condition: worst.condition, reason: worst.reason }

  const failed = ledger.failedSensors.length === 0 ? [] : [...failedIn(ledger, lane), ...unnoticed]
  if (failed.length > 0) {
    const more = failed.length > 1 ? `, and ${failed.length - 1} more sensor problems stand` : ''
    return { ...common, status: 'unknown', condition: 'sensor', reason: `${describeSensor(failed[0])}${more}.` }
  }
  const { reason = isJudged ? undefined : NOTHING_JUDGED, restsForMicros } = assessment
  return { ...common, status: reason ? 'unknown' : 'healthy', condition: null, reason, restsForMicros }
}

function worseOf(worst: Concern | undefined, other: Concern): Concern | undefined {
  return GRADES.indexOf(other.grade) > GRADES.indexOf(worst?.grade ?? 'healthy') ? other : worst
}

/** A fault holds its part at the grade last seen, through any time in which the part cannot be judged. */
function concernOfFault({ fault: { condition, severity }, symptoms }: OpenFault): Concern {
  const grade = GRADES.findLast((each) => symptoms.some((symptom) => symptom.grade === each)) ?? 'healthy'
  if (severity === 'urgent')
    return { grade: 'faulty', condition, reason: grade === 'healthy' ? AWAITS_PERSON : undefined }
  return { grade, condition, reason: symptoms.some(({ baseline }) => baseline === 'restarted') ? RESTARTED : undefined }
}

function concernOfEvidence(ledger: Ledger, source: Symptom['source'], subject: Subject, grade: Grade): Concern {
  const known = findOpen(ledger, source, subject)
  if (known) return { grade, condition: known.entry.fault.condition }
  const { condition } = subject
  if (findEnded(ledger, source, subject)?.dismissedAt) return { grade, condition, reason: DISMISSED }
  return { grade: 'degraded', condition }
}
