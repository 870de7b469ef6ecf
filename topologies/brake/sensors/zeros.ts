// What the released brake and the other channels say about a sensor, in one cycle.
import { median } from '../../../algorithms/statistics.ts'
import type { Cycle } from '../cycle.ts'
import type { Compared, Score, ZeroShift } from '../judged.ts'
import { AGREE_KPA, DRIFTED_KPA, OUTLIER_DEVIATIONS, WIDENING } from '../tuning.ts'
import type { ValveModel } from '../valve-model.ts'

/** Of the zero in the baseline. Noise keeps the mean of a reading that is cut off at 0 just above it. */
const FLOOR_SHARE = 0.1

interface Zeros {
  readonly shifts: Compared['zeroShifts']
  /** How much of each score the zeros explain. They can lower the evidence, and never raise it. */
  readonly levelKpa: number
  readonly shortfallKpa: number
}

interface Held {
  readonly hasPilot: boolean
  readonly level: Score
  readonly shortfall: Score | null
}

export function readZeros(
  { zeros, stepKpa }: ValveModel,
  { rest }: Cycle,
  { level, shortfall, hasPilot }: Held,
): Zeros {
  const shiftOf = (channel: 'cv1' | 'bc', heldShiftKpa: number): ZeroShift | null => {
    const [learned, readKpa] = [zeros[channel], rest?.[channel] ?? null]
    if (!learned || readKpa === null) return null
    // Many recorders keep no reading below 0. Once a zero has sunk to that floor, only the hold shows how far it has gone.
    const hasSunk = readKpa >= 0 && readKpa < FLOOR_SHARE * learned.mean && learned.mean > learned.deviation
    const kpa = Math.min(readKpa - learned.mean, hasSunk ? heldShiftKpa : Infinity)
    const limitKpa = Math.max(DRIFTED_KPA, OUTLIER_DEVIATIONS * learned.deviation, WIDENING.steps * stepKpa)
    return { kpa, nearness: Math.abs(kpa) / limitKpa }
  }
  const cv1 = hasPilot ? shiftOf('cv1', (shortfall ?? level).value - level.value) : null
  const cv1Kpa = cv1?.kpa ?? 0
  const read = shiftOf('bc', level.value + cv1Kpa)
  // An internal leak also raises the released cylinder, but it raises the hold by another amount.
  const follows = ({ value, variance }: Score, zeroKpa: number): boolean =>
    Math.abs(value - zeroKpa) < Math.max(AGREE_KPA, WIDENING.deviations * Math.sqrt(variance))
  const holdsAir =
    read !== null &&
    read.kpa > 0 &&
    !(follows(level, read.kpa - cv1Kpa) && (!shortfall || follows(shortfall, read.kpa)))
  const bc = holdsAir ? { kpa: 0, nearness: 0 } : read
  const bcKpa = bc?.kpa ?? 0
  return {
    shifts: { cv1, bc },
    levelKpa: median([0, bcKpa - cv1Kpa, level.value]),
    shortfallKpa: median([0, bcKpa, shortfall?.value ?? 0]),
  }
}

/**
 * A fault of the valve moves the cylinder against both the pilot and the demand. If it has moved against only one, that
 * one reads wrongly. A cylinder that is low against the demand alone may have a low pilot, so the part is blamed for it.
 */
export function suspectOf(level: Score, shortfall: Score | null): { suspect: string | null; nearness: number } {
  if (!shortfall) return { suspect: null, nearness: 0 }
  const nearness =
    Math.abs(level.value - shortfall.value) / Math.max(AGREE_KPA, OUTLIER_DEVIATIONS * Math.sqrt(shortfall.variance))
  if (nearness > 1 && Math.abs(shortfall.value) < Math.abs(level.value) / 2) return { suspect: 'cv1', nearness }
  const isDemandLow = nearness > 1 && shortfall.value > Math.max(shortfall.shift, 2 * Math.abs(level.value))
  return { suspect: isDemandLow ? 'demand' : null, nearness }
}
