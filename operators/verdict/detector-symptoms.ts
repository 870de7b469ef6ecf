// What a detector's findings do to a part's faults.
import { formatDuration } from '../../schemas/time.ts'
import { type Renewal, touches } from '../item.ts'
import { type Assessment, CLEAR_STRENGTH, type Finding, gradeOf } from './assessment.ts'
import { closeIfClear, type FaultScope, present } from './fault-life.ts'
import { CLEARED, type FailedSensor, failedIn, findEnded, findOpen, type Ledger, newSymptom } from './ledger.ts'
import { unnoticedInBacklog } from './sensor-symptoms.ts'

/** A dismissed fault returns when its size has grown by this factor. */
const CLEARLY_WORSE = 1.5

export function weighFinding(scope: FaultScope, finding: Finding, assessment: Assessment): void {
  const { ledger, settings, context } = scope
  const { timeMicros } = assessment
  const { condition, strength, explanation } = finding
  const known = findOpen(ledger, 'detector', finding)
  if (!(strength >= 1) || !explanation) {
    if (context.lane === 'live' && strength < 1) weighCalm(scope, finding, assessment)
    return
  }
  if (context.lane === 'late') {
    // A backlog may update a fault that was opened from a backlog.
    if (isBlind(unnoticedInBacklog(ledger, timeMicros), finding) || known?.entry.fault.late === false) return
  }
  if (!known && strength < (settings.openAt[condition] ?? 1)) return
  const size = explanation.size !== undefined && explanation.size > 0 ? explanation.size : strength
  const extent = Math.log(size) / Math.log(CLEARLY_WORSE)
  const symptom = newSymptom('detector', finding, { summary: explanation.summary, grade: gradeOf(finding), extent })
  present(scope, symptom, explanation, timeMicros)
}

function weighCalm(scope: FaultScope, finding: Finding, { timeMicros, coveredMicros }: Assessment): void {
  const { ledger } = scope
  const { clearAfterMicros } = scope.settings
  const isHealthy = finding.strength < CLEAR_STRENGTH
  const ended = findEnded(ledger, 'detector', finding)
  if (isHealthy && ended?.dismissedAt && (ended.clearMicros += coveredMicros) >= clearAfterMicros) {
    ended.dismissedAt = null
  }
  const { entry, symptom } = findOpen(ledger, 'detector', finding) ?? {}
  if (!entry || symptom?.baseline !== 'own' || isBlind(failedIn(ledger, 'live'), symptom)) return
  symptom.grade = gradeOf(finding)
  if (!isHealthy || (symptom.clearMicros += coveredMicros) < clearAfterMicros) return
  symptom.clearMicros = CLEARED
  closeIfClear(scope, entry, timeMicros, `Healthy for ${formatDuration(clearAfterMicros)} of assessed time.`)
}

/** Whether a sensor on the component is among the failed ones. */
function isBlind(failed: readonly FailedSensor[], { component }: Pick<Finding, 'component'>): boolean {
  return failed.some(({ channel }) => channel === null || touches(component, channel))
}

/** Work that leaves a fault open may still restart the baseline that it was found on, as a new sensor does. */
export function noteRestartedBaselines({ open }: Ledger, { component: renewed }: Renewal): void {
  for (const symptom of open.flatMap(({ symptoms }) => symptoms)) {
    const { source, condition, component } = symptom
    const isApart =
      renewed !== null && component !== null && !touches(component, renewed) && !touches(renewed, component)
    if (source !== 'detector' || (isApart && condition !== 'anomaly')) continue
    symptom.baseline = 'restarted'
    if (symptom.grade === 'healthy') symptom.grade = 'degraded'
  }
}
