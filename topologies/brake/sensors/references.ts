// Sensor checks that need the valve's baseline: zeros against a released brake, and each channel against the others.
import {
  type AlarmRule,
  type Alarms,
  alarmsSchema,
  renewAlarms,
  sensorAlarm,
} from '../../../operators/kit/sensor-alarm.ts'
import { keyedStep, type Step } from '../../../operators/step.ts'
import * as avro from '../../../schemas/avro.ts'
import { codecOf } from '../../../schemas/codec.ts'
import type { Judged } from '../judged.ts'
import { strikesSchemaV1, upgradeStrikes } from './strikes-v1.ts'

const DRIFT: AlarmRule = {
  problem: 'drifting',
  failAfter: { count: 5 },
  forgetAfter: { count: 2 },
  recoverAfter: { count: 20 },
  releaseAt: 0.5,
}
const CONTRADICTION: AlarmRule = {
  problem: 'contradicted',
  failAfter: { count: 3 },
  forgetAfter: { count: 15 },
  recoverAfter: { count: 60 },
}
const CONTRADICTED = 'is contradicted by the other brake pressures, as if it were clipping'

const drifting = sensorAlarm(DRIFT)
const contradicted = sensorAlarm(CONTRADICTION)

const referencesSchema = avro.record('References', {
  restMicros: avro.double,
  drifts: alarmsSchema,
  contradictions: alarmsSchema,
})
type References = avro.Infer<typeof referencesSchema>

const referencesSchemaV1 = avro.record('References', {
  restMicros: avro.double,
  strikes: avro.map('NamedStrikes', strikesSchemaV1),
})

function upgradeV1(payload: Buffer): References {
  const { restMicros, strikes } = codecOf(referencesSchemaV1).decode(payload)
  const alarmsOf = (rule: AlarmRule): Alarms =>
    new Map(
      [...strikes].flatMap(([key, each]) =>
        key.endsWith(rule.problem) ? upgradeStrikes(key.split(' ')[0], each, rule) : [],
      ),
    )
  return { restMicros, drifts: alarmsOf(DRIFT), contradictions: alarmsOf(CONTRADICTION) }
}

export const checkReferences: Step<Judged, Judged> = keyedStep<Judged, Judged, References>({
  name: 'references',
  scope: 'part',
  lanes: 'separate',
  state: {
    schema: referencesSchema,
    version: 2,
    upgrades: { 1: upgradeV1 },
    initial: () => ({ restMicros: 0, drifts: new Map(), contradictions: new Map() }),
  },
  onData(state, judged, context) {
    const contradict = (channel: string, timeMicros: number, nearness: boolean): boolean =>
      contradicted.observe(state.contradictions, { channel, timeMicros, nearness, detail: CONTRADICTED }, context)

    if (judged.kind === 'skipped' && judged.suspect) contradict(judged.suspect, judged.timeMicros, true)
    if (judged.kind !== 'compared') return context.emit(judged)
    const { restMicros, toMicros: timeMicros } = judged
    context.noteNearness(CONTRADICTION.problem, judged.pilotNearness)
    for (const channel of ['demand', 'cv1', 'bc']) contradict(channel, timeMicros, false)
    if (restMicros === state.restMicros) return context.emit(judged)

    state.restMicros = restMicros
    for (const channel of ['cv1', 'bc'] as const) {
      const shift = judged.zeroShifts[channel]
      if (!shift) continue
      const { nearness } = shift
      const detail = `has drifted by ${shift.kpa.toFixed(1)} kPa, as the released brake shows`
      drifting.observe(state.drifts, { channel, timeMicros, nearness, detail }, context)
    }
    context.emit(judged)
  },
  onRenewal({ drifts, contradictions }, renewal) {
    renewAlarms(drifts, renewal)
    renewAlarms(contradictions, renewal)
  },
})
