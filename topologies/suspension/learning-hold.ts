// Stops a bogie from learning a new normal while it has a fault, whether that is open or dismissed.
// A step cannot read what later steps found, because each takes a whole batch in turn. So the baseline weighs each live
// window itself, as `assess` will, and counts down the healthy evidence that each fault still needs in order to close.
import type { Renewal } from '../../operators/item.ts'
import { CLEAR_STRENGTH, type Finding } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import { DAMPERS } from './dampers.ts'
import { CONDITIONS, evidenceSchema, noEvidence, renewEvidence, renews } from './evidence.ts'
import { WINDOW_MICROS } from './spectra.ts'
import { CLEAR_AFTER_MICROS } from './tuning.ts'

/** Stands for any of the user's limits. No finding speaks for one, so all running time counts against it. */
export const ANY_LIMIT = 'limit'

export const holdSchema = avro.record('LearningHold', {
  evidence: evidenceSchema,
  /** By condition. */
  remainingMicros: avro.map('HeldCondition', avro.double),
})
export type LearningHold = avro.Infer<typeof holdSchema>

export function noHold(): LearningHold {
  return { evidence: noEvidence(), remainingMicros: new Map() }
}

export function isHeld({ remainingMicros }: LearningHold): boolean {
  return remainingMicros.size > 0
}

export function holdFor({ remainingMicros }: LearningHold, condition: string): void {
  remainingMicros.set(condition, CLEAR_AFTER_MICROS)
}

export function followFindings(hold: LearningHold, findings: readonly Finding[]): void {
  const countDown = (condition: string): void => {
    const leftMicros = (hold.remainingMicros.get(condition) ?? 0) - WINDOW_MICROS
    if (leftMicros > 0) hold.remainingMicros.set(condition, leftMicros)
    else hold.remainingMicros.delete(condition)
  }
  countDown(ANY_LIMIT)
  for (const { condition, strength } of findings) {
    if (strength >= 1) holdFor(hold, condition)
    else if (strength < CLEAR_STRENGTH) countDown(condition)
  }
}

export function renewHold({ evidence, remainingMicros }: LearningHold, renewal: Renewal): void {
  renewEvidence(evidence, renewal)
  for (const condition of remainingMicros.keys()) {
    const subject = DAMPERS.find((damper) => condition === CONDITIONS[damper]) ?? 'spectrum'
    if (renews(renewal, subject)) remainingMicros.delete(condition)
  }
}
