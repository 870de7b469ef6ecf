import { expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { PeakFinder } from '../../algorithms/tail.ts'
import { verdictOf } from '../../lab/budget.ts'
import {
  chooseHeldOut,
  chooseOpenAt,
  estimateFalseFaults,
  findSickParts,
} from '../../workflows/commission/thresholds.ts'

/** Parts whose evidence has 100 exponential peaks of the given mean, and any further ones. */
function fleetOf(seed: number, count: number, meanPeak: number, extraPeaks: Record<number, number> = {}) {
  const random = new Random(seed)
  return Array.from({ length: count }, (_, index) => {
    const finder = new PeakFinder()
    const peaks = [
      ...Array.from({ length: 100 }, () => -meanPeak * Math.log(1 - random.next())),
      extraPeaks[index] ?? 0,
    ]
    for (const peak of peaks) for (const value of [peak, 0]) finder.add(value)
    return {
      train: `T${index % 6}`,
      part: `p${index}`,
      assessedMicros: 0,
      newestMicros: 0,
      finders: new Map([['wear', new Map([[null, finder]])]]),
    }
  })
}

it('raises a threshold until noisy history meets the budget, and leaves quiet history alone', () => {
  const { wear } = chooseOpenAt(fleetOf(1, 30, 0.12), ['wear'], 0.01)
  // 3,000 peaks pass this level 0.01 times.
  expect(Math.abs(wear - 0.12 * Math.log(3000 / 0.01))).toBeLessThan(0.2)
  const trueCount = 3000 * Math.exp(-wear / 0.12)
  const heldOut = Array.from({ length: 40 }, (_, seed) =>
    estimateFalseFaults(fleetOf(seed + 2, 30, 0.12), ['wear'], { wear }),
  )
  expect(heldOut.filter(({ low, high }) => low < trueCount && trueCount < high).length).toBeGreaterThanOrEqual(32)
  expect(chooseOpenAt(fleetOf(1, 30, 0.03), ['wear'], 0.01)).toEqual({})
})

it("sets aside a few sick parts, but not a noisy fleet's unlucky ones", () => {
  const sickOf = (parts: ReturnType<typeof fleetOf>) =>
    [...findSickParts(parts, ['wear']).keys()].map(({ part }) => part)
  expect(sickOf(fleetOf(1, 30, 0.05, { 3: 1.2, 7: 3 }))).toEqual(['p7', 'p3'])
  expect(sickOf(fleetOf(1, 30, 0.14, { 3: 1.05 }))).toEqual([])
})

it('lets no sick part raise a threshold, and counts the faults that the tail cannot explain', () => {
  const parts = fleetOf(1, 30, 0.03, { 3: 2.5, 7: 3, 8: 3 })
  expect(chooseOpenAt(parts, ['wear'], 0.01)).toEqual({})
  expect(estimateFalseFaults(parts, ['wear'], {}).expected).toBe(3)
})

it('calls a budget met only by the whole interval', () => {
  expect([verdictOf(1, 0.1, 0.9), verdictOf(1, 0, 700), verdictOf(1, 2, 3)]).toEqual(['met', 'not shown', 'MISSED'])
})

it('holds out a third of the trains, and none of one', () => {
  expect(chooseHeldOut(fleetOf(1, 30, 1)).size).toBe(2)
  expect(chooseHeldOut(fleetOf(1, 1, 1)).size).toBe(0)
})
