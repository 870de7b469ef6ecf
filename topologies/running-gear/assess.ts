// The verdict on each point, on the other channels, and on what the whole train shares.
import { fade } from '../../algorithms/fading-mean.ts'
import { touches } from '../../operators/item.ts'
import type { Limit } from '../../operators/limits/settings.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import { type Assessment, CLEAR_STRENGTH, type Finding, MAX_OPEN_AT } from '../../operators/verdict/assessment.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import { accuse, type Accusation, leastRisesOf } from './blame.ts'
import { entryOf, forget } from './by-name.ts'
import {
  ALMOST,
  type Case,
  type Cases,
  casesSchema,
  type GradedFinding,
  hold,
  isBlamed,
  newCase,
  newCases,
  trace,
} from './cases.ts'
import { layoutOf, mayBeNeighbours } from './channels.ts'
import type { Evidence, PointEvidence } from './evidence.ts'
import { explainExcursion, explainWear } from './explain.ts'
import { wearIndicesOf } from './grader.ts'
import { assessFromV1 } from './migration.ts'
import { type Grade, GRADES, WEAR_AT } from './model.ts'
import { correctedInputs } from './neighbours.ts'
import { remember, thin } from './recent.ts'
import { followShared } from './shared-rise.ts'
import type { Excursion } from './slow-features.ts'
import { BLAME, EVIDENCE, GRADING, MONITOR, STATUS_STANDS_MICROS } from './tuning.ts'
import type { Window } from './windows.ts'

export function assess(bundle: Bundle, gateKmh: number, limits: readonly Limit[]): Step<Evidence, Assessment> {
  const wearOf = wearIndicesOf(bundle)
  return keyedStep<Evidence, Assessment, Cases>({
    name: 'assess',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: casesSchema,
      version: 2,
      upgrades: { 1: assessFromV1 },
      role: 'evidence',
      maxBytes: 1 << 20,
      initial: newCases,
    },
    onData(state, evidence, context) {
      const { compared, points, excursions } = evidence
      const { reading } = compared
      const { timeMicros, coveredMicros, lengthMicros } = reading
      if (reading.motion === 'slow') state.slowMicros += Math.max(lengthMicros, coveredMicros)
      if (reading.motion !== 'running') return context.emit(whileStanding(reading, gateKmh, state))
      state.slowMicros = 0
      remember(state.recent, evidence)

      const findings: GradedFinding[] = []
      const indicators: Record<string, number> = {}
      const leastRises = leastRisesOf(Math.max(lengthMicros, coveredMicros))
      const excused = new Set<PointEvidence>()
      let undecided: string | undefined
      const inputs = correctedInputs(points)
      points.forEach((own, place) => {
        if (own.trends.length === 0) return
        const record = entryOf(state.points, own.point.name, newCase)
        const index = wearOf(inputs[place])
        const accusation = accuse(own, points, { leastRises, wear: index, isBlamed: isBlamed(record) })
        const wear = followPoint(record, own, accusation, reading)
        const strength = isBlamed(record) ? accusation.strength : Math.min(accusation.strength, ALMOST)
        const explanation =
          strength >= 1 ? explainWear({ own, accusation, wear, record }, compared, state.recent, limits) : undefined
        findings.push({
          condition: own.point.condition,
          component: own.point.name,
          strength,
          explanation,
          grade: record.grade,
        })
        indicators[own.point.indicator] = wear
        if (accusation.isExcused) excused.add(own)
        if ((wear >= WEAR_AT.faulty || accusation.isExcused) && record.grade === 'healthy')
          undecided ??= readsHigh(own.point.name)
      })
      if (excursions.length > 0) {
        const worst = excursions.reduce((best, next) => (next.evidence > best.evidence ? next : best))
        findings.push(followExcursion(state, worst, reading, limits))
        const shareOf = (score: number): number => Math.max(0, score) / EVIDENCE.limit
        Object.assign(indicators, { t2: shareOf(worst.t), t2Slow: shareOf(worst.slowT), s2: shareOf(worst.s) })
      }
      if (points.some(({ trends }) => trends.length > 0)) {
        const shared = followShared(state, evidence, { part: context.part.name, excused }, limits)
        findings.push(shared)
        if (shared.component !== null && shared.strength >= CLEAR_STRENGTH) undecided ??= readsHigh(shared.component)
      }
      const overLimit = findings.filter(({ strength }) => strength >= 1).length
      state.recent.rows.at(-1)!.isOpening = overLimit > state.overLimit
      // A finding that comes and goes at its limit opens only once.
      const isCalm = findings.every(({ strength, grade }) => strength < CLEAR_STRENGTH && grade === 'healthy')
      state.overLimit = isCalm ? 0 : Math.max(state.overLimit, overLimit)
      thin(state.recent, isCalm && state.anomaly.held === 0)
      const reason = whyUnknown(evidence) ?? undecided
      state.reason = reason ?? null
      context.emit({ timeMicros, coveredMicros, reason, indicators, findings: withOneAnomaly(findings) })
    },
    onRenewal(state, { component }) {
      if (component === null) return void Object.assign(state, newCases())
      forget(
        state.points,
        (name, record) => touches(component, name) || (mayBeNeighbours(component, name) && !isBlamed(record)),
      )
    },
  })
}

function readsHigh(point: string): string {
  return `${point} reads high, but load, weather or the scatter of its baseline may explain that.`
}

/** Returns the wear that it is graded on. */
function followPoint(record: Case, own: PointEvidence, accusation: Accusation, window: Window): number {
  const { strength, slowRise, suddenRise } = accusation
  // A point that is blamed already would otherwise turn urgent on one window, where opening takes several.
  const isHeld = record.wasSudden || !isBlamed(record)
  if (own.isFresh) {
    hold(record, strength >= 1 ? Math.min(strength, BLAME.holdWindows / 2) : 0, strength < CLEAR_STRENGTH, window)
    record.wasSudden = suddenRise > 0
  }
  const wear = isBlamed(record) && suddenRise > 0 && isHeld ? suddenRise : slowRise
  const isGraded =
    isBlamed(record) || strength >= GRADING.leastStrength || (record.grade !== 'healthy' && strength >= CLEAR_STRENGTH)
  const reaches = (grade: Grade): boolean =>
    wear >=
    WEAR_AT[grade] - (GRADES.indexOf(record.grade) >= GRADES.indexOf(grade) ? GRADING.hysteresis : GRADING.early)
  if (isGraded && reaches('faulty')) record.grade = 'faulty'
  else record.grade = (isGraded && reaches('degraded')) || (isBlamed(record) && strength >= 1) ? 'degraded' : 'healthy'
  trace(record, window, wear)
  return wear
}

/** A fault needs a fading mean of the evidence, in which one window has a bounded say, to reach the limit. */
function followExcursion(state: Cases, excursion: Excursion, window: Window, limits: readonly Limit[]): GradedFinding {
  const { anomaly: record } = state
  const { evidence, names } = excursion
  const level = Math.max(0, evidence) / EVIDENCE.limit
  hold(
    record,
    evidence > MONITOR.alarm ? BLAME.holdWindows / MONITOR.holdWindows : 0,
    evidence < MONITOR.release,
    window,
  )
  state.anomalyStrength = fade(state.anomalyStrength, Math.min(level, MAX_OPEN_AT + 1), 1 / MONITOR.scales.at(-1)!)
  record.grade = !isBlamed(record) ? 'healthy' : state.anomalyStrength < MAX_OPEN_AT ? 'degraded' : 'faulty'
  trace(record, window, level)
  // Once the channels are back, the fading evidence has nothing left to explain.
  const strength = isBlamed(record) && level >= 1 ? state.anomalyStrength : Math.min(state.anomalyStrength, ALMOST)
  const explanation = strength >= 1 ? explainExcursion(excursion, record, state.recent, limits) : undefined
  return { condition: 'anomaly', component: names[0], strength, explanation, grade: record.grade }
}

/** A part has one anomaly at a time, so only the strongest may speak for it, at the worst grade of any. */
function withOneAnomaly(findings: GradedFinding[]): Finding[] {
  const anomalies = findings.filter(({ condition }) => condition === 'anomaly')
  if (anomalies.length < 2) return findings
  const strongest = anomalies.reduce((best, next) => (next.strength > best.strength ? next : best))
  const grade = GRADES.findLast((each) => anomalies.some((anomaly) => anomaly.grade === each))
  return [...findings.filter(({ condition }) => condition !== 'anomaly'), { ...strongest, grade }]
}

/** Why a part with no sign of trouble still cannot be called healthy. */
function whyUnknown({ compared: { learning }, points, excursions, unwatched }: Evidence): string | undefined {
  const isMonitored = (name: string): boolean => excursions.some(({ expected }) => expected.has(name))
  const place = points.findIndex(
    ({ point, trends }) => trends.length === 0 && !point.channels.every(({ name }) => isMonitored(name)),
  )
  if (place < 0) {
    const isEmpty = points.length === 0 && excursions.length === 0
    return unwatched ?? (isEmpty ? 'It has no channel to judge besides speed, ambient and effort.' : undefined)
  }
  const { name } = points[place].point
  if (!learning[place]) return `${name} gives no reading, or what it is compared with gives none.`
  return `${learning.every(Boolean) ? 'Learning' : `${name} is learning`} ${learning[place]}.`
}

export function whileStanding(
  { timeMicros, motion, layout }: Window,
  gateKmh: number,
  past: Pick<Cases, 'reason' | 'slowMicros'> = { reason: null, slowMicros: Infinity },
): Assessment {
  const blank = { timeMicros, coveredMicros: 0, indicators: {}, findings: [] }
  if (motion !== 'parked' && motion !== 'slow') return { ...blank, reason: 'No reading shows whether it is running.' }
  // Without a speed channel, `slow` means that its vibration has all but stopped. Leaving the depot is brief.
  const isResting = !layoutOf(layout).speed || past.slowMicros <= STATUS_STANDS_MICROS.slow
  const reason = `Not running, and not lately assessed. With a speed channel, running means at least ${gateKmh} km/h.`
  return {
    ...blank,
    reason: past.reason ?? reason,
    restsForMicros: STATUS_STANDS_MICROS[isResting ? 'parked' : motion],
  }
}
