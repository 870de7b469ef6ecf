import { CLEAR_STRENGTH } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'

export const alarmSchema = avro.record('Alarm', {
  strength: avro.double,
  /** Raised at a strength of 1, and lowered only once the evidence is clear. */
  standing: avro.oneOf(['quiet', 'raised']),
  sinceMicros: avro.double,
})
export type Alarm = avro.Infer<typeof alarmSchema>

export function quiet(): Alarm {
  return { strength: 0, standing: 'quiet', sinceMicros: 0 }
}

/** The onset stays as it was when the strength came half-way to its limit. */
export function setStrength(alarm: Alarm, strength: number, onsetMicros: number): void {
  if (alarm.standing === 'quiet' && alarm.strength < CLEAR_STRENGTH) alarm.sinceMicros = onsetMicros
  alarm.strength = strength
  if (strength >= 1) alarm.standing = 'raised'
  else if (strength < CLEAR_STRENGTH) alarm.standing = 'quiet'
}
