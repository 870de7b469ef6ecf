import { fade } from '../../algorithms/fading-mean.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import {
  type Assessment,
  CLEAR_STRENGTH,
  type Explanation,
  type Finding,
  type Grade,
} from '../../operators/verdict/assessment.ts'
import type { Compared } from './baseline.ts'
import { type Alarm, type BogieEvidence, evidenceSchema, followSpectra, noEvidence, renewEvidence } from './evidence.ts'
import { followRoughness, isFlanging, weighAnomaly, weighDamper, weighHunting } from './evidence.ts'
import { explainAnomaly, explainDamper, explainHunting } from './explain.ts'
import { WINDOW_MICROS } from './features.ts'
import { type Estimate, UNFAMILIAR } from './model.ts'
import { type Damper, DAMPERS } from './networks.ts'
import { isSteady } from './observe.ts'
import type { SuspensionOptions } from './options.ts'
import {
  FAMILIARITY_WINDOWS,
  FAULTY_BELOW_HEALTH,
  LEAST_DISTANCE_KM,
  MOST_UNFAMILIAR_SHARE,
  MOVING_ABOVE_KMH,
} from './tuning.ts'

const NAMES = {
  lateral: { condition: 'lateral-damper', indicator: 'lateralHealth' },
  yaw: { condition: 'yaw-damper', indicator: 'yawHealth' },
}

/** Adds each window to its bogie's evidence, and gives the findings. */
export function assess(options: SuspensionOptions): Step<Compared, Assessment> {
  return keyedStep<Compared, Assessment, BogieEvidence>({
    name: 'assess',
    scope: 'part',
    lanes: 'separate',
    state: { schema: evidenceSchema, version: 1, role: 'evidence', initial: noEvidence },
    onData: (evidence, window, context) => context.emit(assessWindow(evidence, window, options)),
    onGap({ hunting }) {
      hunting.recent = []
    },
    onRenewal: renewEvidence,
  })
}

/** Changes the evidence in place. */
export function assessWindow(evidence: BogieEvidence, window: Compared, options: SuspensionOptions): Assessment {
  const { own } = window
  const known = unlessOftenUnfamiliar(evidence, window.estimate)
  const estimate = withinRoughness(known, followRoughness(evidence, window))
  const findings = own.speedKmh > MOVING_ABOVE_KMH ? findingsOf(evidence, window, estimate, options) : []
  const indicators: Record<string, number> = { speedKmh: own.speedKmh, huntingRms: own.huntingRms }
  for (const damper of judgedBy(estimate)) indicators[NAMES[damper].indicator] = evidence[damper].health
  const reason = whyUnjudged(evidence, estimate, estimate === known ? 'judged' : 'too-rough')
  const timeMicros = own.endMicros
  return { timeMicros, coveredMicros: WINDOW_MICROS, reason, indicators, findings }
}

function judgedBy(estimate: Estimate): readonly Damper[] {
  if (estimate.kind !== 'estimated') return []
  const { limits } = estimate
  return limits.lateral && limits.yaw ? DAMPERS : DAMPERS.filter((damper) => limits[damper])
}

/** Where many recent windows are unlike the training data, the others pass for familiar only by chance. */
function unlessOftenUnfamiliar(evidence: BogieEvidence, estimate: Estimate): Estimate {
  if (estimate.kind === 'out-of-range') return estimate
  const isOdd = estimate.kind !== 'estimated' || estimate.fit === 'marginal'
  evidence.unfamiliarShare = fade(evidence.unfamiliarShare, Number(isOdd), 1 / FAMILIARITY_WINDOWS)
  return evidence.unfamiliarShare > MOST_UNFAMILIAR_SHARE ? UNFAMILIAR : estimate
}

/** Leaves out the dampers that the network cannot judge on track this rough. The same estimate if there are none. */
function withinRoughness(estimate: Estimate, roughnessDb: number): Estimate {
  if (estimate.kind !== 'estimated') return estimate
  const isTooRough = (damper: Damper): boolean => roughnessDb > (estimate.limits[damper]?.roughestDb ?? Infinity)
  if (!DAMPERS.some(isTooRough)) return estimate
  const [lateral, yaw] = DAMPERS.map((damper) => (isTooRough(damper) ? undefined : estimate.limits[damper]))
  return { ...estimate, limits: { lateral, yaw } }
}

function findingsOf(
  evidence: BogieEvidence,
  window: Compared,
  estimate: Estimate,
  options: SuspensionOptions,
): Finding[] {
  const { hunting, anomaly } = evidence
  const findings: Finding[] = []
  const add = (
    condition: string,
    { strength, standing }: Alarm,
    raisedGrade: Grade,
    explain: () => Explanation,
    component: string | null = null,
  ): void => {
    const grade = standing === 'raised' ? raisedGrade : 'healthy'
    findings.push({ condition, component, strength, grade, explanation: strength >= 1 ? explain() : undefined })
  }
  followSpectra(evidence, window)
  if (weighHunting(hunting, window, options))
    add('hunting', hunting.alarm, 'faulty', () => explainHunting(evidence, window, options))
  for (const damper of DAMPERS) {
    if (estimate.kind !== 'estimated' || !estimate.limits[damper]) continue
    if (!weighDamper(evidence[damper], damper, window, estimate, options)) continue
    const grade = evidence[damper].health < FAULTY_BELOW_HEALTH ? 'faulty' : 'degraded'
    add(NAMES[damper].condition, evidence[damper].alarm, grade, () => explainDamper(evidence, damper, window))
  }
  const hasNamedCause =
    hunting.fromKmh !== null ||
    isFlanging(window, options) ||
    DAMPERS.some((damper) => evidence[damper].alarm.strength >= CLEAR_STRENGTH)
  if (isSteady(window.own) && !hasNamedCause && weighAnomaly(anomaly, window, options.anomalyDb)) {
    add('anomaly', anomaly.alarm, 'degraded', () => explainAnomaly(evidence, window), 'lateral')
  }
  return findings
}

/** Why a bogie whose findings are sound still cannot be called healthy. */
function whyUnjudged(evidence: BogieEvidence, estimate: Estimate, track: 'judged' | 'too-rough'): string | undefined {
  const { hunting, anomaly, lateral, yaw } = evidence
  if (hunting.fromKmh !== null) return 'It has hunted, and has not yet run calmly at that speed for long enough.'
  if ([anomaly, lateral, yaw].some(({ alarm }) => alarm.standing === 'raised'))
    return 'Its earlier signs of trouble cannot be judged in this running.'
  if (estimate.kind !== 'estimated') return estimate.reason
  if (hunting.recent.length > 0 && hunting.recent.every(({ level }) => level >= 1))
    return 'The vibration is over the hunting limit, but has not been one steady tone. The track may be rough.'
  if (track === 'too-rough') return 'The track is too rough to judge all the dampers without the other bogie.'
  if (judgedBy(estimate).some((damper) => evidence[damper].distanceKm < LEAST_DISTANCE_KM))
    return `The dampers are judged after ${LEAST_DISTANCE_KM} km of steady running.`
  // Evidence that is half-way to its limit opens no fault, but the bogie is not called healthy.
  const suspect = judgedBy(estimate).find(
    (damper) =>
      Math.max(evidence[damper].alarm.strength, evidence[damper].suspicion) >= CLEAR_STRENGTH * evidence[damper].weight,
  )
  return suspect && `The ${suspect} dampers look weak, but not clearly enough to open a fault.`
}
