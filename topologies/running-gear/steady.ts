// A longer memory for the wear index. Friction and mountings wander for days, and wear keeps its course for weeks.
import { clamp } from '../../algorithms/statistics.ts'
import * as avro from '../../schemas/avro.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import { WEAR_AT } from './model.ts'

/** Holt's level and slope. The slope is per `MEMORY_MICROS`. */
export const lineSchema = avro.record('WearLine', { level: avro.double, slope: avro.double })
export type Line = avro.Infer<typeof lineSchema>

/** Running time. */
const MEMORY_MICROS = 100 * HOUR_MICROS
const DAMPING = 0.8
/** The line's share in the result, at most. */
const TRUST = 0.7
/** More than noise can put between the index and the line. There the wear has changed course, and the line has no say. */
const GREATEST_GAP = 0.15
/** Nor has it at the grade bad, since a worn bearing speeds up. Its say fades over this span of wear. */
const FADING_WEAR = 0.2

export function newLine(): Line {
  return { level: 0, slope: 0 }
}

/** Moves the line on by one window, and returns the index drawn towards it: by 0.04 at most. */
export function steadied(line: Line, wear: number, coveredMicros: number): number {
  const step = Math.min(coveredMicros / MEMORY_MICROS, 1 / (2 * DAMPING))
  const expected = line.level + step * line.slope
  const surprise = clamp(wear - expected, -GREATEST_GAP, GREATEST_GAP)
  const gap = (2 * DAMPING * step - 1) * surprise
  line.slope += step * surprise
  line.level = wear + gap
  return wear + TRUST * (1 - (gap / GREATEST_GAP) ** 2) * clamp((WEAR_AT.faulty - wear) / FADING_WEAR, 0, 1) * gap
}
