import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { standardDeviation } from '../../../algorithms/statistics.ts'
import { HOUR_MICROS } from '../../../schemas/time.ts'
import { Wander } from '../../../simulator/running-gear/journey.ts'
import { newLine, steadied } from '../../../topologies/running-gear/steady.ts'

function hourly(wears: number[], hours = 1) {
  const line = newLine()
  return wears.map((wear) => steadied(line, wear, hours * HOUR_MICROS))
}

it('calms noise that lasts for days', () => {
  const wander = new Wander(0.03, 48, new Random(1))
  const noise = Array.from({ length: 20_000 }, () => wander.next())
  expect(standardDeviation(hourly(noise))).toBeLessThan(0.9 * standardDeviation(noise))
})

it('does not trail steady wear', () => {
  expect(hourly(Array.from({ length: 801 }, (_, hour) => hour / 2000)).at(-1)).toBeCloseTo(0.4, 2)
})

it('follows a leap at once', () => {
  expect(hourly([0, 0, 0.45]).at(-1)).toBeCloseTo(0.45, 2)
})

it('stays near any index, and leaves a bad one alone', async () => {
  const wears = fc.array(fc.double({ min: -2, max: 3, noNaN: true }))
  await fc.assert(
    fc.property(wears, fc.double({ min: 0, max: 500, noNaN: true }), (indices, hours) =>
      hourly(indices, hours).every((wear, at) => Math.abs(wear - indices[at]) <= (indices[at] < 0.7 ? 0.041 : 0)),
    ),
    { seed: 1 },
  )
})
