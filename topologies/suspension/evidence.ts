// What is accumulated about one bogie, and the findings that follow from it.
import { fade, fadingGain } from '../../algorithms/fading-mean.ts'
import { clamp } from '../../algorithms/statistics.ts'
import { type Renewal, touches } from '../../operators/item.ts'
import { CLEAR_STRENGTH, type Finding, type Grade } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { type Alarm, alarmSchema, quiet, setStrength } from './alarm.ts'
import { anomalySchema, noAnomaly, weighAnomaly } from './anomaly.ts'
import type { Compared } from './baseline.ts'
import { type Damper, type DamperEstimate, DAMPERS } from './dampers.ts'
import { huntingSchema, noHunting, weighHunting } from './hunting.ts'
import type { SuspensionOptions } from './options.ts'
import { hasSpectrum, isMoving } from './running.ts'
import { WINDOW_SECONDS } from './spectra.ts'
import {
  DAMPER_MEMORY_SECONDS,
  FAULTY_BELOW_HEALTH,
  FLANGING_SHARE,
  JUDGEMENT_STANDS_MICROS,
  MOST_SCORE,
} from './tuning.ts'

const damperSchema = avro.record('DamperEvidence', {
  alarm: alarmSchema,
  /** How much of the memory is filled, from 0 to 1. */
  weight: avro.double,
  health: avro.double,
  /** Above 0 it opens nothing, but withholds `healthy`. */
  doubt: avro.double,
  isAgainstBaseline: avro.boolean,
  /** Whether the last block could judge it. */
  isJudged: avro.boolean,
})
export type DamperEvidence = avro.Infer<typeof damperSchema>

export const evidenceSchema = avro.record('SuspensionEvidence', {
  lateral: damperSchema,
  yaw: damperSchema,
  hunting: huntingSchema,
  anomaly: anomalySchema,
  /** The end of the last block that the model took, and what it could not judge there. */
  judgedMicros: avro.double,
  reason: avro.nullable(avro.string),
})
export type BogieEvidence = avro.Infer<typeof evidenceSchema>

export function noEvidence(): BogieEvidence {
  const damper = (): DamperEvidence => ({
    alarm: quiet(),
    weight: 0,
    health: 1,
    doubt: 0,
    isAgainstBaseline: false,
    isJudged: false,
  })
  return { lateral: damper(), yaw: damper(), hunting: noHunting(), anomaly: noAnomaly(), judgedMicros: 0, reason: null }
}

/** Whether the work invalidates what is known of a damper, or of the bogie's vibration as a whole. */
export function renews({ cause, component }: Renewal, subject: Damper | 'spectrum'): boolean {
  if (cause === 'wheels-reprofiled') return subject === 'spectrum'
  if (touches(component, 'lateral')) return true
  return subject === 'spectrum' ? component !== 'speed' : component === `${subject}-damper`
}

export function renewEvidence(evidence: BogieEvidence, renewal: Renewal): void {
  const fresh = noEvidence()
  for (const damper of DAMPERS) if (renews(renewal, damper)) evidence[damper] = fresh[damper]
  if (renews(renewal, 'spectrum')) Object.assign(evidence, { ...fresh, lateral: evidence.lateral, yaw: evidence.yaw })
}

/**
 * strength += certainty × (1 − exp(−seconds / memory)) × (score − strength)
 *
 * Scores are averaged and not summed, since most of a network's error belongs to the bogie and does not fade with time.
 */
export function weighDamper(
  evidence: DamperEvidence,
  estimate: DamperEstimate | undefined,
  seconds: number,
  endMicros: number,
  memorySeconds: number = DAMPER_MEMORY_SECONDS.usual,
): void {
  const { alarm } = evidence
  evidence.isJudged = false
  if (!estimate) return
  const { score, isAgainstBaseline } = estimate
  // A fault that was found against the baseline cannot be cleared in running that has no baseline.
  if (alarm.standing === 'raised' && evidence.isAgainstBaseline && !isAgainstBaseline && score < 1) return
  const gain = estimate.certainty * fadingGain(seconds, memorySeconds)
  evidence.isJudged = true
  evidence.weight = fade(evidence.weight, 1, gain)
  evidence.doubt = fade(evidence.doubt, clamp(estimate.doubt, -1, MOST_SCORE), gain / evidence.weight)
  // It follows more closely than the alarm, so that a new fault quotes the damper's present strength.
  evidence.health = fade(evidence.health, estimate.health, Math.max(gain / evidence.weight, estimate.certainty))
  if (isAgainstBaseline || alarm.standing === 'quiet') evidence.isAgainstBaseline = isAgainstBaseline
  // A damper that was found weak is cleared only by looking sound, and not by looking uncertain.
  const least = alarm.standing === 'raised' && evidence.doubt > 0 ? CLEAR_STRENGTH : 0
  const counted = clamp(score, -1, MOST_SCORE)
  const strength = Math.max(least, fade(alarm.strength, counted, gain))
  // The onset lies as far back as this score would have needed to build up this strength.
  const builtSeconds = counted > strength ? -memorySeconds * Math.log(1 - strength / counted) : seconds
  setStrength(alarm, strength, endMicros - Math.round(builtSeconds) * SECOND_MICROS)
}

/** Whether the last block's judgement still stands at this time. */
export function isCurrent({ judgedMicros }: BogieEvidence, timeMicros: number): boolean {
  return timeMicros >= judgedMicros && timeMicros < judgedMicros + JUDGEMENT_STANDS_MICROS
}

export function dampersOf({ yawDampers }: SuspensionOptions): readonly Damper[] {
  return yawDampers === 'none' ? ['lateral'] : DAMPERS
}

export const CONDITIONS = { lateral: 'lateral-damper', yaw: 'yaw-damper' } as const

/** Alone, a damper at half strength looks like a sound one on other track, or on another design. */
const LONE_REASON = "Dampers at half strength cannot be ruled out without usable readings from the car's other bogie."

function findingOf(
  condition: string,
  { strength, standing }: Alarm,
  raisedGrade: Grade,
  component: string | null = null,
): Finding {
  return { condition, component, strength, grade: standing === 'raised' ? raisedGrade : 'healthy' }
}

/** Adds a window to the evidence, in place. The findings have no explanations yet. */
export function weighWindow(evidence: BogieEvidence, window: Compared, options: SuspensionOptions): Finding[] {
  const { own, block, judgement, reference, refusal } = window
  const { hunting, anomaly } = evidence
  const findings: Finding[] = []
  if (!isMoving(own)) return findings
  if (weighHunting(hunting, window, options)) findings.push(findingOf('hunting', hunting.alarm, 'faulty'))
  if (block && judgement) {
    evidence.judgedMicros = own.endMicros
    evidence.reason = judgement.reason ?? (block.sibling === null ? LONE_REASON : null)
    const yaw =
      hunting.alarm.standing === 'raised' && own.huntingRms > FLANGING_SHARE * options.huntingRms
        ? judgement.yawIfHunting
        : undefined
    const estimates = yaw ? { ...judgement.dampers, yaw } : judgement.dampers
    const seconds = block.spectra.windows * WINDOW_SECONDS
    const memorySeconds = DAMPER_MEMORY_SECONDS[block.estimates.length > 0 ? 'rawSignal' : 'usual']
    for (const damper of dampersOf(options))
      weighDamper(evidence[damper], estimates[damper], seconds, own.endMicros, memorySeconds)
  }
  for (const damper of refusal === undefined && isCurrent(evidence, own.endMicros) ? dampersOf(options) : []) {
    const { alarm, health, isJudged } = evidence[damper]
    if (isJudged)
      findings.push(findingOf(CONDITIONS[damper], alarm, health < FAULTY_BELOW_HEALTH ? 'faulty' : 'degraded'))
  }
  if (block) {
    const hasNamedCause =
      hunting.fromKmh !== null ||
      block.huntingRms > FLANGING_SHARE * options.huntingRms ||
      DAMPERS.some((damper) => evidence[damper].alarm.standing === 'raised')
    anomaly.isJudged = !hasNamedCause && reference !== undefined
    if (anomaly.isJudged) weighAnomaly(anomaly, block.spectra, reference!, options.anomalyDb, own.endMicros)
  }
  if (anomaly.isJudged && hasSpectrum(own)) findings.push(findingOf('anomaly', anomaly.alarm, 'degraded', 'lateral'))
  return findings
}
