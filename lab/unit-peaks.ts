// Extrapolates from the nearest that each independent unit, such as a car or a drive, came to a fault. One peak a unit
// allows for any correlation within it, and lets a few unusual units shape the tail.
import { estimateAbove, fitUnitTail, poissonInterval } from '../algorithms/tail.ts'
import type { Fault } from '../schemas/fault.ts'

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

/** The healthy running that went through the whole topology, and the faults that it really opened. */
export interface FleetCounts {
  readonly simulatedTrainDays: number
  readonly detectorFaults: number
  readonly sensorFaults: number
  /** The false faults of this topology's sensor checks, which have their own share of the budget. */
  readonly sensorChecks: Extrapolation
}

const FOLDS = 4
/** A tail of fewer peaks is too uncertain to test. */
const LEAST_TESTED_PEAKS = 8

/** Fits each quarter of the units, lowers the level until it foresees one of the others there, and counts them. */
function backtestOf(peaks: readonly number[]): HazardRate['backtest'] {
  const result = { foreseen: 0, counted: 0 }
  for (let fold = 0; fold < FOLDS; fold++) {
    // In blocks, because a fleet cycles through its kinds of unit.
    const isFitted = (_: number, unit: number): boolean => Math.floor((unit * FOLDS) / peaks.length) === fold
    const tail = fitUnitTail(peaks.filter(isFitted))
    if (!tail || tail.count < LEAST_TESTED_PEAKS) continue
    const { threshold, count, scale } = tail
    // This level allows for the error in the scale, so that an exponential tail is right on average.
    const level = threshold + count * scale * ((count * (FOLDS - 1)) ** (1 / count) - 1)
    result.foreseen++
    result.counted += peaks.filter((peak, unit) => !isFitted(peak, unit) && peak > level).length
  }
  return result
}

export function extrapolateUnits(peaksByHazard: UnitPeaks, trainDays: number): Extrapolation {
  const series = Array.from(peaksByHazard, ([hazard, peaks]) => ({ hazard, peaks, level: 1 }))
  const { expected, low, high, bySeries } = estimateAbove(series, fitUnitTail)
  const hazards = series.map(({ hazard, peaks }, index): HazardRate => ({
    hazard,
    units: peaks.length,
    nearest: Math.max(0, ...peaks),
    perTrainDay: bySeries[index] / trainDays,
    backtest: backtestOf(peaks),
  }))
  return { perTrainDay: expected / trainDays, low: low / trainDays, high: high / trainDays, hazards }
}

export function countedRate(faults: number, trainDays: number): Rate {
  const [low, high] = poissonInterval(faults).map((count) => count / trainDays)
  return { perTrainDay: faults / trainDays, low, high }
}

export function countFleet(falseFaults: readonly Fault[], sensorPeaks: UnitPeaks, trainDays: number): FleetCounts {
  const sensorFaults = falseFaults.filter(({ condition }) => condition === 'sensor').length
  return {
    simulatedTrainDays: trainDays,
    detectorFaults: falseFaults.length - sensorFaults,
    sensorFaults,
    sensorChecks: extrapolateUnits(sensorPeaks, trainDays),
  }
}
