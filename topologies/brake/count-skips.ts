import { keyedStep, type Step } from '../../operators/step.ts'
import type { Assessment } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import { SKIP_REASONS, type Skipped } from './cycle.ts'
import { UNKNOWN_AFTER_SKIPS } from './tuning.ts'

const countsSchema = avro.record('CycleCounts', {
  judged: avro.double,
  skippedInARow: avro.double,
  skipped: avro.map('SkipCount', avro.double),
})

/** Adds the counts of judged and skipped cycles to every assessment, and withdraws a status that has gone stale. */
export const countSkips: Step<Assessment | Skipped, Assessment> = keyedStep<
  Assessment | Skipped,
  Assessment,
  avro.Infer<typeof countsSchema>
>({
  name: 'count-skips',
  scope: 'part',
  lanes: 'separate',
  state: { schema: countsSchema, version: 1, initial: () => ({ judged: 0, skippedInARow: 0, skipped: new Map() }) },
  onData(counts, value, context) {
    const isSkipped = 'kind' in value
    counts.skippedInARow = isSkipped ? counts.skippedInARow + 1 : 0
    if (isSkipped) counts.skipped.set(value.reason, (counts.skipped.get(value.reason) ?? 0) + 1)
    else counts.judged++

    const indicators: Record<string, number> = { cycles: counts.judged, skippedCycles: 0 }
    for (const [reason, count] of counts.skipped) {
      indicators.skippedCycles += count
      indicators[`skipped${reason[0].toUpperCase()}${reason.slice(1)}`] = count
    }
    if (!isSkipped) return context.emit({ ...value, indicators: { ...value.indicators, ...indicators } })
    if (counts.judged > 0 && counts.skippedInARow < UNKNOWN_AFTER_SKIPS) return
    const reason = `No recent application could be judged. The last one ${SKIP_REASONS[value.reason]}.`
    const { timeMicros } = value
    context.emit({ timeMicros, coveredMicros: 0, reason, indicators, findings: [] })
  },
})
