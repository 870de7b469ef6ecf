// Turns verdicts on points, and T² and S², into findings.
import { extendTrace } from '../../algorithms/trend.ts'
import { touches } from '../../operators/item.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import type { Assessment, Finding } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { DAY_MICROS, formatDuration, MINUTE_MICROS } from '../../schemas/time.ts'
import { entryOf, forget } from './by-name.ts'
import { layoutOf, mayBeNeighbours } from './channels.ts'
import { explainExcursion, explainVerdict } from './explain.ts'
import type { Graded, Verdict } from './grading.ts'
import { type Grade, GRADES, WEAR_AT } from './model.ts'
import type { Excursion } from './monitor.ts'
import { paceOf } from './pace.ts'
import { monitoredChannels } from './smoothing.ts'
import type { Window } from './windows.ts'

const courseSchema = avro.record('Course', {
  grade: avro.oneOf(GRADES),
  times: avro.array(avro.double),
  values: avro.array(avro.double),
})
const standingFields = {
  points: avro.map('PointCourse', courseSchema),
  monitor: courseSchema,
  s2: avro.double,
  anomaly: avro.double,
}
const stateSchema = avro.record('Standing', standingFields)
const stateSchemaV1 = avro.record('Standing', {
  ...standingFields,
  last: avro.nullable(
    avro.record('LastWord', {
      grade: avro.oneOf(GRADES),
      condition: avro.nullable(avro.string),
      timeMicros: avro.double,
    }),
  ),
})
export type Course = avro.Infer<typeof courseSchema>
type State = avro.Infer<typeof stateSchema>

const TRACE_POINTS = 64
/** A fleet's traces take a point every so many windows. */
const TRACE_STRIDE = { fleet: 6, rig: 1 }
/** Wear does not heal, so a grade holds until the index is this far below its boundary. */
const HYSTERESIS = 0.07
/** One window's share in the mean of S², and in the evidence for an anomaly. Its say is capped, to outlast a spike. */
const S2_SMOOTHING = 0.05
const ANOMALY_SMOOTHING = 0.1
const GREATEST_SAY = 3
/** Three times the limit in amplitude. */
const FAULTY_EXCURSION = 9
/** A parked bearing does not wear. One that moves below the gate does, so its last status only bridges a station. */
const STATUS_STANDS_MICROS = { parked: 7 * DAY_MICROS, slow: 30 * MINUTE_MICROS }

export interface AssessSettings {
  readonly baselineMicros: number
  readonly gateKmh: number
  /** The paper takes each vote as it comes. */
  readonly grades: 'held' | 'as-voted'
}

export function assess(settings: AssessSettings): Step<Graded, Assessment> {
  const initial = (): State => ({ points: new Map(), monitor: newCourse(), s2: 0, anomaly: 0 })
  return keyedStep<Graded, Assessment, State>({
    name: 'assess',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: stateSchema,
      version: 2,
      upgrades: { 1: (payload) => codecOf(stateSchemaV1).decode(payload) },
      role: 'evidence',
      maxBytes: 768 * 1024,
      initial,
    },
    onData(state, graded, context) {
      const { window, verdicts, monitor } = graded
      const { timeMicros, coveredMicros } = window
      if (window.motion !== 'running') return context.emit(whileStanding(window, settings))

      const signs = verdicts.map((verdict) => followPoint(state, verdict, window, settings))
      const indicators: Record<string, number> = {}
      for (const { point, wear } of verdicts) indicators[point.indicator] = wear
      if (typeof monitor === 'object') {
        signs.push(followMonitor(state, monitor, window))
        Object.assign(indicators, { t2: monitor.t2, t2Slow: monitor.t2 * monitor.slowShare, s2: state.s2 })
      }
      const reason = whyUnknown(graded, settings) ?? (signs.length === 0 ? NOTHING_TO_JUDGE : undefined)
      context.emit({ timeMicros, coveredMicros, reason, indicators, findings: withOneAnomaly(signs) })
    },
    onRenewal(state, { component }) {
      if (component === null) return void Object.assign(state, initial())
      forget(state.points, (name) => touches(component, name) || mayBeNeighbours(component, name))
    },
  })
}

type GradedFinding = Finding & { readonly grade: Grade }

function newCourse(): Course {
  return { grade: 'healthy', times: [], values: [] }
}

function record(course: Course, { timeMicros, lengthMicros }: Window, value: number): void {
  // The late lane can go back in time.
  if (timeMicros <= (course.times.at(-1) ?? 0)) course.times.length = course.values.length = 0
  if (timeMicros - (course.times.at(-1) ?? 0) < (TRACE_STRIDE[paceOf(lengthMicros)] - 0.5) * lengthMicros) return
  extendTrace(course, timeMicros, value, TRACE_POINTS)
}

function followPoint(state: State, verdict: Verdict, window: Window, { grades }: AssessSettings): GradedFinding {
  const { point, wear, strength } = verdict
  const course = entryOf(state.points, point.name, newCourse)
  const isHeld =
    grades === 'held' &&
    GRADES.indexOf(course.grade) > GRADES.indexOf(verdict.grade) &&
    wear > WEAR_AT[course.grade] - HYSTERESIS
  if (!isHeld) course.grade = verdict.grade
  record(course, window, wear)
  const explanation = strength >= 1 ? explainVerdict(verdict, course) : undefined
  return { condition: point.condition, component: point.name, strength, explanation, grade: course.grade }
}

function followMonitor(state: State, excursion: Excursion, window: Window): GradedFinding {
  const course = state.monitor
  state.s2 += S2_SMOOTHING * (Math.min(excursion.s2, GREATEST_SAY) - state.s2)
  const level = Math.max(excursion.t2, state.s2)
  const strength = (state.anomaly += ANOMALY_SMOOTHING * (Math.min(level, GREATEST_SAY) - state.anomaly))
  course.grade = level < 1 ? 'healthy' : level < FAULTY_EXCURSION ? 'degraded' : 'faulty'
  record(course, window, Math.sqrt(level))
  const change = excursion.t2 >= state.s2 ? 'level' : 'dynamics'
  const { name } = change === 'level' ? excursion.furthest.channel : excursion.liveliest
  const common = { condition: 'anomaly', component: name, grade: course.grade }
  // Once the channels are back, the fading evidence has nothing left to explain.
  if (level < 1 || strength < 1) return { ...common, strength: Math.min(strength, Math.max(level, 0.99)) }
  return {
    ...common,
    strength,
    explanation: { ...explainExcursion(excursion, change, course), size: Math.sqrt(level) },
  }
}

/** A part has one anomaly at a time, so only the strongest may speak for it, at the worst grade of any. */
function withOneAnomaly(findings: GradedFinding[]): Finding[] {
  const anomalies = findings.filter(({ condition }) => condition === 'anomaly')
  if (anomalies.length < 2) return findings
  const strongest = anomalies.reduce((best, next) => (next.strength > best.strength ? next : best))
  const grade = GRADES.findLast((each) => anomalies.some((anomaly) => anomaly.grade === each))
  return [...findings.filter(({ condition }) => condition !== 'anomaly'), { ...strongest, grade }]
}

const NOTHING_TO_JUDGE = 'It has no channel to judge besides speed and ambient.'

/** Why a part with no sign of trouble still cannot be called healthy. */
function whyUnknown(
  { window, verdicts, monitor, learned }: Graded,
  { baselineMicros }: AssessSettings,
): string | undefined {
  const layout = layoutOf(window.layout)
  if (verdicts.length === layout.points.length && (monitor === 'absent' || typeof monitor === 'object'))
    return undefined
  const learning = `its baseline, which takes ${formatDuration(baselineMicros)}`
  if (monitor === 'learning') return `Learning ${learning}.`
  const monitored = monitoredChannels(layout, paceOf(window.lengthMicros))
  if (monitor === 'idle') return `No fresh reading of ${monitored[0].name}.`
  const unjudged = layout.points.filter(
    (point) =>
      !verdicts.some((verdict) => verdict.point.name === point.name) &&
      !point.channels.some((channel) => monitored.includes(channel)),
  )
  if (unjudged.length === 0) return undefined
  const unlearned = unjudged.find(({ name }) => !learned.includes(name))
  if (!unlearned) return `${unjudged[0].name} gives no reading in the conditions that its baseline saw.`
  return learned.length === 0 ? `Learning ${learning}.` : `${unlearned.name} is learning ${learning}.`
}

function whileStanding({ timeMicros, motion, layout }: Window, { gateKmh }: AssessSettings): Assessment {
  const blank = { timeMicros, coveredMicros: 0, indicators: {}, findings: [] }
  if (motion !== 'parked' && motion !== 'slow') return { ...blank, reason: 'No reading shows whether it is running.' }
  // Without a speed channel, `slow` means that its vibration has all but stopped.
  const restsForMicros = STATUS_STANDS_MICROS[layoutOf(layout).speed ? motion : 'parked']
  const reason = `Not running, and not lately assessed. With a speed channel, running means at least ${gateKmh} km/h.`
  return { ...blank, reason, restsForMicros }
}
