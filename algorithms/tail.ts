// How often a correlated series passes a level that it has never been seen to reach: peaks over a threshold, with an
// exponential tail. That tail is exact for a CUSUM's excursions, and errs on the high side for a Gaussian level.
import { Random } from './random.ts'
import { mean, quantile, sum } from './statistics.ts'

const LEAST_PEAKS = 12
const MOST_EXCESSES = 200
const DRAWS = 1000
const LEAST_UNITS = 16
/** How many of the highest units a tail is fitted to. */
const UNIT_DEPTH = { share: 0.1, far: 30, farthest: 8 }
/** A tail that gives the highest peak less of a chance than this does not describe it. */
const LEAST_CHANCE = 0.01

/**
 * Cuts a non-negative series into excursions, and keeps the highest peaks. An excursion ends when the series falls to
 * half its peak, and the next begins when it doubles again, so a long correlated rise counts once.
 */
export class PeakFinder {
  #peaks: number[] = []
  #phase: 'rising' | 'falling' = 'rising'
  #extreme = 0

  add(value: number): void {
    if (this.#phase === 'falling') {
      if (value > 2 * this.#extreme) this.#phase = 'rising'
      if (this.#phase === 'rising' || value < this.#extreme) this.#extreme = value
    } else if (value > this.#extreme) this.#extreme = value
    else if (value < this.#extreme / 2) {
      this.#peaks.push(this.#extreme)
      if (this.#peaks.length > 4 * MOST_EXCESSES)
        this.#peaks = this.#peaks.sort((a, b) => b - a).slice(0, 2 * MOST_EXCESSES)
      this.#phase = 'falling'
      this.#extreme = Math.max(0, value)
    }
  }

  /** With the excursion that is still under way. */
  peaks(): number[] {
    return this.#phase === 'rising' && this.#extreme > 0 ? [...this.#peaks, this.#extreme] : [...this.#peaks]
  }
}

export interface Tail {
  readonly threshold: number
  /** Peaks above the threshold. */
  readonly count: number
  /** Their mean excess over it. */
  readonly scale: number
}

/** For the peaks of excursions. Fits the highest quarter, and at most 200. Undefined where there are too few. */
export function fitTail(peaks: readonly number[]): Tail | undefined {
  if (peaks.length < LEAST_PEAKS) return undefined
  const highest = peaks.toSorted((a, b) => b - a)
  const count = Math.min(MOST_EXCESSES, Math.max(LEAST_PEAKS - 1, Math.floor(peaks.length / 4)))
  const threshold = highest[count]
  return { threshold, count, scale: Math.max(mean(highest.slice(0, count)) - threshold, Number.EPSILON) }
}

/**
 * For one peak from each unit, such as a car, where 1 opens a fault. A few unusual units may have a heavier tail than the
 * rest, so it takes the more pessimistic of the fits to the highest tenth and the highest 30. Undefined for too few units.
 */
export function fitUnitTail(peaks: readonly number[]): Tail | undefined {
  if (peaks.length < LEAST_UNITS) return undefined
  // A peak of zero says nothing about the tail's shape.
  const positive = peaks.filter((peak) => peak > 0)
  const highest = (positive.length < LEAST_UNITS ? peaks : positive).toSorted((a, b) => b - a)
  const worstOf = (counts: readonly number[]): Tail =>
    counts
      .map((count) => tailOfHighest(highest, Math.min(count, highest.length >> 1)))
      .reduce((worst, tail) => (expectedAbove(tail, 1) > expectedAbove(worst, 1) ? tail : worst))
  const tenth = Math.min(MOST_EXCESSES, Math.floor(UNIT_DEPTH.share * highest.length))
  const counts = [Math.max(UNIT_DEPTH.far, tenth), UNIT_DEPTH.far]
  const tail = worstOf(counts)
  return expectedAbove(tail, highest[0]) < LEAST_CHANCE ? worstOf([...counts, UNIT_DEPTH.farthest]) : tail
}

/**
 * Fits the first `most` of these peaks, which are in descending order, or as many as are above the next. Where more than
 * that tie for the highest, it fits them all, because a measure that moves in steps could go one step higher.
 */
function tailOfHighest(highest: readonly number[], most: number): Tail {
  const threshold = highest.find((peak, place) => place >= most && peak < highest[0]) ?? 0
  const above = highest.filter((peak) => peak > threshold)
  return { threshold, count: above.length, scale: Math.max(mean(above) - threshold || 0, Number.EPSILON) }
}

/** The number of peaks above `level` to expect in data as long as that fitted. */
export function expectedAbove({ threshold, count, scale }: Tail, level: number): number {
  return count * Math.exp(-Math.max(0, level - threshold) / scale)
}

export function levelExceeded({ threshold, count, scale }: Tail, expectedCount: number): number {
  return threshold + scale * Math.max(0, Math.log(count / expectedCount))
}

/** A count, with its 90% interval. */
export interface Estimate {
  readonly expected: number
  readonly low: number
  readonly high: number
}

/**
 * How many peaks to expect above their levels, over all series, in data as long as theirs. Where a series has too few
 * peaks for a tail, or more above its level than its tail can explain, those are counted instead, which gives a wide interval.
 */
export function estimateAbove(
  series: readonly { readonly peaks: readonly number[]; readonly level: number }[],
  fit: (peaks: readonly number[]) => Tail | undefined,
): Estimate & { readonly bySeries: readonly number[] } {
  const tails: { tail: Tail; level: number }[] = []
  const counts: number[] = []
  const bySeries = series.map(({ peaks, level }) => {
    const seen = peaks.filter((peak) => peak >= level).length
    const tail = fit(peaks)
    const isCredible = tail && tail.threshold < level && expectedAbove(tail, level) >= poissonInterval(seen)[0]
    if (!isCredible) counts.push(seen)
    else if (tail.count > 0) tails.push({ tail, level })
    return isCredible ? expectedAbove(tail, level) : seen
  })
  const [low, high] = intervalAbove(tails)
  const [countedLow, countedHigh] = counts.length === 0 ? [0, 0] : poissonInterval(sum(counts))
  return { expected: sum(bySeries), low: low + countedLow, high: high + countedHigh, bySeries }
}

/** A 90% interval for the sum of `expectedAbove` over tails, from the sampling error of each one's count and scale. */
export function intervalAbove(tails: readonly { tail: Tail; level: number }[]): [number, number] {
  const random = new Random('tail')
  const draws = Array.from({ length: DRAWS }, () => {
    let total = 0
    for (const { tail, level } of tails) {
      const count = gamma(tail.count, random)
      total += expectedAbove({ ...tail, count, scale: (tail.scale * tail.count) / gamma(tail.count, random) }, level)
    }
    return total
  })
  return [quantile(draws, 0.05), quantile(draws, 0.95)]
}

/** A 90% interval for the mean of a Poisson count. */
export function poissonInterval(count: number): [number, number] {
  const Z_95 = 1.645
  return [count === 0 ? 0 : gammaAt(count, -Z_95), gammaAt(count + 1, Z_95)]
}

function gamma(shape: number, random: Random): number {
  return gammaAt(shape, random.normal())
}

/** Wilson and Hilferty's map from a standard normal value to the same quantile of a gamma distribution. */
function gammaAt(shape: number, normal: number): number {
  return shape * Math.max(0, 1 - 1 / (9 * shape) + normal / (3 * Math.sqrt(shape))) ** 3
}
