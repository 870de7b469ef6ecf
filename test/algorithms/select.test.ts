import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { selectInPlace } from '../../algorithms/select.ts'

it('puts the value of a rank where a sort would, with the lesser ones before it', async () => {
  const lists = fc.array(fc.integer({ min: -5, max: 20 }), { minLength: 1, maxLength: 70 })
  const property = fc.property(lists, fc.nat(), (list, pick) => {
    const [values, rank] = [Float64Array.from([...list, -99]), pick % list.length]
    selectInPlace(values, list.length, rank)
    const sorted = Float64Array.from(list).sort()
    expect(values[rank]).toBe(sorted[rank])
    expect(values.slice(0, rank).sort()).toEqual(sorted.slice(0, rank))
    expect(values.at(-1)).toBe(-99)
  })
  await fc.assert(property, { seed: 1 })
})
