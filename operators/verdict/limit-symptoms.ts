// What limits do to a part's faults.
import type { LimitReport } from '../item.ts'
import type { Assessment } from './assessment.ts'
import { closeIfClear, type FaultScope, present } from './fault-life.ts'
import {
  CLEARED,
  failedIn,
  findEnded,
  findOpen,
  isOfOldComponent,
  isSameSubject,
  newSymptom,
  type OpenFault,
  type Symptom,
} from './ledger.ts'

export function weighLimit(scope: FaultScope, report: LimitReport): void {
  const { ledger, context } = scope
  const { lane } = context
  const { limit, channel, condition, component, timeMicros } = report
  ledger.breaches = ledger.breaches.filter(
    (other) => other.lane !== lane || other.limit !== limit || other.channel !== channel,
  )
  if (isOfOldComponent(ledger, report, timeMicros)) return
  const breach = { lane, limit, channel, condition, component }
  if (report.change === 'reached') return void ledger.breaches.push({ ...breach, grade: 'degraded' })
  if (report.change === 'passed') {
    const { explanation, extent } = report
    ledger.breaches.push({ ...breach, grade: explanation.severity === 'watch' ? 'degraded' : 'faulty' })
    const channels = [channel, ...report.gateChannels]
    // The breach makes the part faulty while it lasts, and the symptom keeps it degraded until it has cleared.
    const { summary, sinceMicros: beyondSinceMicros } = explanation
    const symptom = newSymptom('limit', report, {
      summary,
      grade: 'degraded',
      extent,
      channels,
      lane,
      beyondSinceMicros,
    })
    return present(scope, symptom, explanation, timeMicros)
  }
  const isStillBeyond = ledger.breaches.some((other) => other.lane === lane && isSameSubject(other, report))
  if (report.change !== 'cleared' || lane === 'late' || isStillBeyond) return
  const ended = findEnded(ledger, 'limit', report)
  if (ended) ended.dismissedAt = null
  const known = findOpen(ledger, 'limit', report)
  if (known) clear(scope, known.entry, known.symptom, timeMicros)
}

/** Live readings that never passed the limit send no `cleared`, so assessed time ends what only a backlog showed. */
export function clearBacklogLimits(scope: FaultScope, { timeMicros, coveredMicros }: Assessment): void {
  const { ledger, settings } = scope
  for (const entry of ledger.open) {
    for (const symptom of entry.symptoms) {
      if (symptom.lane === 'live' || symptom.clearMicros === CLEARED) continue
      if (failedIn(ledger, 'live').some(({ channel }) => channel === null || symptom.channels.includes(channel)))
        continue
      symptom.clearMicros += coveredMicros
      if (symptom.clearMicros >= settings.clearAfterMicros) clear(scope, entry, symptom, timeMicros)
    }
  }
}

function clear(scope: FaultScope, entry: OpenFault, symptom: Symptom, timeMicros: number): void {
  Object.assign(symptom, { grade: 'healthy', clearMicros: CLEARED })
  closeIfClear(scope, entry, timeMicros, 'The readings have stayed within the limit.')
}
