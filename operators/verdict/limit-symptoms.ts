// What limits do to a part's faults.
import type { LimitReport } from '../item.ts'
import { closeIfClear, type FaultScope, present } from './fault-life.ts'
import { findEnded, findOpen, isOfOldComponent, isSameSubject, newSymptom } from './ledger.ts'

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
    const symptom = newSymptom('limit', report, { summary: explanation.summary, grade: 'degraded', extent, channels })
    return present(scope, symptom, explanation, timeMicros)
  }
  const isStillBeyond = ledger.breaches.some((other) => other.lane === lane && isSameSubject(other, report))
  if (report.change !== 'cleared' || lane === 'late' || isStillBeyond) return
  const ended = findEnded(ledger, 'limit', report)
  if (ended) ended.dismissedAt = null
  const known = findOpen(ledger, 'limit', report)
  if (!known) return
  Object.assign(known.symptom, { grade: 'healthy', clearMicros: Infinity })
  closeIfClear(scope, known.entry, timeMicros, 'The readings have stayed within the limit.')
}
