// Extrapolates from the nearest that each independent unit, such as a car or a drive, came to a fault. One peak a unit
// allows for any correlation within it, and lets a few unusual units shape the tail.
import { sum } from '../algorithms/statistics.ts'
import { expectedAbove, intervalAbove, poissonInterval, type Tail, tailOfHighest } from '../algorithms/tail.ts'

/** For each way to a fault, every unit's peak as a share of the level that opens one. */
export type UnitPeaks = ReadonlyMap<string, readonly number[]>

export interface Rate {
  readonly perTrainDay: number
  /** Its 90% interval. */
  readonly low: number
  readonly high: number
}

export interface HazardRate {
  readonly hazard: string
  readonly units: number
  readonly nearest: number
  readonly perTrainDay: number
  /** The units that its tail foresaw above lowered levels, and those that were there. */
  readonly backtest: { readonly foreseen: number; readonly counted: number }
}

export interface Extrapolation extends Rate {
  readonly hazards: readonly HazardRate[]
}

const LEAST_UNITS = 16
const DEPTH = { share: 0.1, most: 200, far: 30, farthest: 8 }
/** A tail that gives the highest peak less of a chance than this does not describe it. */
const LEAST_CHANCE = 0.01
const FOLDS = 4

/** The most pessimistic of the tails fitted to the highest tenth and the highest 30. */
function cautiousTail(peaks: readonly number[]): Tail {
  // Units that never met the hazard say nothing of its shape.
  const stirred = peaks.filter((peak) => peak > 0)
  const highest = (stirred.length < LEAST_UNITS ? peaks : stirred).toSorted((a, b) => b - a)
  const worstOf = (counts: readonly number[]): Tail =>
    counts
      .map((count) => tailOfHighest(highest, Math.min(count, highest.length >> 1)))
      .reduce((worst, tail) => (expectedAbove(tail, 1) > expectedAbove(worst, 1) ? tail : worst))
  const tenth = Math.min(DEPTH.most, Math.floor(DEPTH.share * highest.length))
  const counts = [Math.max(DEPTH.far, tenth), DEPTH.far]
  const tail = worstOf(counts)
  return expectedAbove(tail, highest[0]) < LEAST_CHANCE ? worstOf([...counts, DEPTH.farthest]) : tail
}

/** Fits each quarter of the units, lowers the level until it foresees one of the others there, and counts them. */
function backtestOf(peaks: readonly number[]): HazardRate['backtest'] {
  const result = { foreseen: 0, counted: 0 }
  for (let fold = 0; fold < FOLDS && peaks.length >= FOLDS * LEAST_UNITS; fold++) {
    // In blocks, since fleets deal out their kinds of unit by turns.
    const isFitted = (_: number, unit: number): boolean => Math.floor((unit * FOLDS) / peaks.length) === fold
    const { threshold, count, scale } = cautiousTail(peaks.filter(isFitted))
    if (count < DEPTH.farthest) continue
    // This level allows for the error in the scale, so that an exponential tail is right on average.
    const level = threshold + count * scale * ((count * (FOLDS - 1)) ** (1 / count) - 1)
    result.foreseen++
    result.counted += peaks.filter((peak, unit) => !isFitted(peak, unit) && peak > level).length
  }
  return result
}

/** A hazard with too few units for a tail, or with faults that its tail cannot explain, is counted as it fell. */
export function extrapolateUnits(peaksByHazard: UnitPeaks, trainDays: number): Extrapolation {
  const tails: { tail: Tail; level: number }[] = []
  const counts: number[] = []
  const hazards = [...peaksByHazard].map(([hazard, peaks]): HazardRate => {
    const seen = peaks.filter((peak) => peak >= 1).length
    const tail = peaks.length < LEAST_UNITS ? undefined : cautiousTail(peaks)
    const isCredible = tail && tail.threshold < 1 && expectedAbove(tail, 1) >= poissonInterval(seen)[0]
    if (!isCredible) counts.push(seen)
    else if (tail.count > 0) tails.push({ tail, level: 1 })
    const perTrainDay = (isCredible ? expectedAbove(tail, 1) : seen) / trainDays
    return { hazard, units: peaks.length, nearest: Math.max(0, ...peaks), perTrainDay, backtest: backtestOf(peaks) }
  })
  const [low, high] = intervalAbove(tails)
  const [countedLow, countedHigh] = counts.length === 0 ? [0, 0] : poissonInterval(sum(counts))
  return {
    perTrainDay: sum(hazards.map(({ perTrainDay }) => perTrainDay)),
    low: (low + countedLow) / trainDays,
    high: (high + countedHigh) / trainDays,
    hazards,
  }
}
