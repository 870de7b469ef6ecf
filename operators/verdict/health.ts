import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { STATUSES } from '../../schemas/health.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import { keyedStep, type Step } from '../step.ts'
import { finiteOnly } from './assessment.ts'
import type { Verdict } from './verdict.ts'

/** While the detector gives nothing, a limit's unchanged verdict is published this often, so that readers do not take it for stale. */
const INTERIM_EVERY_MICROS = 25 * MINUTE_MICROS

const firstFields = {
  timeMicros: avro.long,
  status: avro.nullable(avro.oneOf(STATUSES)),
  condition: avro.nullable(avro.string),
  reason: avro.nullable(avro.string),
}
const publishedSchema = avro.record('PublishedHealth', {
  ...firstFields,
  /** When the detector last judged the part. */
  judgedMicros: avro.long,
  components: avro.array(avro.string),
})
const publishedSchemaV1 = avro.record('PublishedHealth', firstFields)
type Published = avro.Infer<typeof publishedSchema>

export interface HealthSettings {
  readonly topology: string
  readonly model: string
  readonly everyMicros: number
}

/** Publishes a part's health when it changes, and otherwise every `everyMicros` of event time. */
export function publishHealth({ topology, model, everyMicros }: HealthSettings): Step<Verdict, never> {
  return keyedStep<Verdict, never, Published>({
    name: 'health',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: publishedSchema,
      version: 2,
      upgrades: {
        1(payload) {
          const old = codecOf(publishedSchemaV1).decode(payload)
          return { ...old, judgedMicros: old.timeMicros, components: [] }
        },
      },
      maxBytes: 256 * 1024,
      initial: () => ({ timeMicros: 0, status: null, condition: null, reason: null, judgedMicros: 0, components: [] }),
    },
    onData(last, verdict, context) {
      let time = Math.round(verdict.timeMicros)
      if (time === 0 && last.status === null) return
      if (verdict.findings.length > 0) last.judgedMicros = time
      const {
        status,
        condition,
        reason = null,
      } = isStillValid(last, verdict) ? { ...last, status: last.status! } : verdict
      if (context.lane === 'live' && time < last.timeMicros) {
        // Older evidence never makes a part healthy again, but it may end a healthy status.
        if (status === 'healthy' || (status === last.status && !verdict.isInterim)) return
        time = last.timeMicros
      }
      const isRepeat =
        verdict.isInterim && status === 'unknown' && last.status === 'unknown' && last.condition === condition
      const isChange = status !== last.status || condition !== last.condition || !isSameReason(reason, last.reason)
      const isDue = Math.abs(time - last.timeMicros) >= (verdict.isInterim ? INTERIM_EVERY_MICROS : everyMicros)
      if (isRepeat || (!isChange && !isDue)) return
      Object.assign(last, { timeMicros: time, status, condition, reason })
      const { train, name: part } = context.part
      const indicators = finiteOnly(verdict.indicators)
      const late = context.lane === 'late'
      const { components } = last
      context.send('health', {
        train,
        part,
        topology,
        time,
        status,
        condition,
        reason,
        indicators,
        late,
        model,
        components,
      })
    },
    onComponents(last, components) {
      last.components = [...components]
    },
    onRenewal() {},
  })
}

/** A part at rest does not wear, so its last status stands for a time. `faulty` needs an open fault to stand. */
function isStillValid({ status, judgedMicros }: Published, { timeMicros, restsForMicros }: Verdict): boolean {
  if (restsForMicros === undefined || (status !== 'healthy' && status !== 'degraded')) return false
  return timeMicros >= judgedMicros && timeMicros < judgedMicros + restsForMicros
}

/** A reason that differs only in its numbers, such as a baseline's progress, counts as unchanged. */
function isSameReason(a: string | null, b: string | null): boolean {
  return a === b || (a !== null && b !== null && withoutNumbers(a) === withoutNumbers(b))
}

function withoutNumbers(text: string): string {
  return text.replaceAll(/[\d.]+/g, '')
}
