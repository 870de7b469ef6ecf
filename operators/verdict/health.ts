import * as avro from '../../schemas/avro.ts'
import { STATUSES } from '../../schemas/health.ts'
import { keyedStep, type Step } from '../step.ts'
import { type Assessment, finiteOnly } from './assessment.ts'

const publishedSchema = avro.record('PublishedHealth', {
  timeMicros: avro.long,
  status: avro.nullable(avro.oneOf(STATUSES)),
  condition: avro.nullable(avro.string),
  reason: avro.nullable(avro.string),
})

export interface HealthSettings {
  readonly topology: string
  readonly model: string
  readonly everyMicros: number
}

/** Publishes a part's health when it changes, and otherwise every `everyMicros` of event time. */
export function publishHealth({ topology, model, everyMicros }: HealthSettings): Step<Assessment, never> {
  return keyedStep<Assessment, never, avro.Infer<typeof publishedSchema>>({
    name: 'health',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: publishedSchema,
      version: 1,
      initial: () => ({ timeMicros: 0, status: null, condition: null, reason: null }),
    },
    onData(last, assessment, context) {
      const { status, condition } = assessment
      const reason = assessment.reason ?? null
      if (status === 'unknown' && !reason) throw new Error('An unknown assessment came without a reason')
      let time = Math.round(assessment.timeMicros)
      if (context.lane === 'live' && time < last.timeMicros) {
        // Older evidence never turns a part healthy again, but it may still withdraw that word.
        if (status === 'healthy' || status === last.status) return
        time = last.timeMicros
      }
      const isChange = status !== last.status || condition !== last.condition || !isSameReason(reason, last.reason)
      if (!isChange && Math.abs(time - last.timeMicros) < everyMicros) return
      Object.assign(last, { timeMicros: time, status, condition, reason })
      const { train, name: part } = context.part
      const indicators = finiteOnly(assessment.indicators)
      const late = context.lane === 'late'
      context.send('health', { train, part, topology, time, status, condition, reason, indicators, late, model })
    },
    onRenewal() {},
  })
}

/** A reason that only counts on, such as a baseline's progress, has not changed. */
function isSameReason(a: string | null, b: string | null): boolean {
  return a === b || (a !== null && b !== null && withoutNumbers(a) === withoutNumbers(b))
}

function withoutNumbers(text: string): string {
  return text.replaceAll(/[\d.]+/g, '')
}
