// Chooses the strength at which each condition opens a fault, from history that is only mostly healthy.
import { hash32 } from '../../algorithms/random.ts'
import { clamp } from '../../algorithms/statistics.ts'
import { type Estimate, estimateAbove, expectedAbove, fitTail, levelExceeded } from '../../algorithms/tail.ts'
import { MAX_OPEN_AT } from '../../operators/verdict/assessment.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import { type PartStrengths, peaksOf } from './strength-record.ts'

/** At most this share of parts can be set aside as sick with one condition, and always at least one. */
const MOST_SICK_SHARE = 0.2
/** A part is sick if the other parts' tail gives its highest peak less than this chance. */
const SICK_CHANCE = 0.05
const HELD_OUT_SHARE = 1 / 3

function highestPeakOf(part: PartStrengths, condition: string): number {
  return peaksOf([part], condition).reduce((highest, peak) => Math.max(highest, peak), 0)
}

/** Parts that opened a fault which the rest of the fleet's noise cannot explain, each with its condition. */
export function findSickParts(
  parts: readonly PartStrengths[],
  conditions: readonly string[],
): Map<PartStrengths, string> {
  const sick = new Map<PartStrengths, string>()
  for (const condition of conditions) {
    const suspects = parts
      .map((part) => ({ part, peak: highestPeakOf(part, condition) }))
      .filter(({ peak }) => peak >= 1)
      .sort((a, b) => b.peak - a.peak)
      .slice(0, Math.max(1, Math.floor(MOST_SICK_SHARE * parts.length)))
    const others = parts.filter((part) => !suspects.some((suspect) => suspect.part === part))
    const tail = fitTail(peaksOf(others, condition))
    for (const { part, peak } of suspects) {
      // No threshold could silence a peak beyond the greatest, so it says nothing about where one should be.
      const isSick = !tail || peak >= MAX_OPEN_AT || expectedAbove(tail, peak) < SICK_CHANCE
      if (isSick && !sick.has(part)) sick.set(part, condition)
    }
  }
  return sick
}

/** A third of the trains, chosen by name alone, and none if there is only one. */
export function chooseHeldOut(parts: readonly PartStrengths[]): Set<string> {
  const trains = [...new Set(parts.map(({ train }) => train))].sort((a, b) => hash32(a) - hash32(b))
  return new Set(trains.slice(0, trains.length < 2 ? 0 : Math.max(1, Math.round(HELD_OUT_SHARE * trains.length))))
}

/** The days for which these parts were assessed, where a train-day is a day of all of a train's parts. */
export function trainDaysOf(parts: readonly PartStrengths[], partsPerTrain: number): number {
  return parts.reduce((total, { assessedMicros }) => total + assessedMicros, 0) / DAY_MICROS / partsPerTrain
}

/** Conditions share `allowedFaults` equally. A threshold is never lowered, since a fault must also be large enough to matter. */
export function chooseOpenAt(
  parts: readonly PartStrengths[],
  conditions: readonly string[],
  allowedFaults: number,
): Record<string, number> {
  const openAt: Record<string, number> = {}
  for (const condition of conditions) {
    // More parts may be sick than can be set aside. No threshold could silence them, so they must not raise one.
    const within = parts.filter((part) => highestPeakOf(part, condition) < MAX_OPEN_AT)
    const tail = fitTail(peaksOf(within, condition))
    const level = tail ? levelExceeded(tail, allowedFaults / conditions.length) : 1
    if (level > 1) openAt[condition] = clamp(Math.ceil(level * 100) / 100, 1, MAX_OPEN_AT)
  }
  return openAt
}

/** The false faults to expect from these parts in data as long as theirs. */
export function estimateFalseFaults(
  parts: readonly PartStrengths[],
  conditions: readonly string[],
  openAt: Readonly<Record<string, number>>,
): Estimate {
  const series = conditions.map((condition) => ({ peaks: peaksOf(parts, condition), level: openAt[condition] ?? 1 }))
  return estimateAbove(series, fitTail)
}
