import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { assignPartitions } from '../../kafka/assignment.ts'

const groups = fc.record({
  partitionCount: fc.integer({ min: 1, max: 30 }),
  claims: fc
    .array(fc.record({ held: fc.uniqueArray(fc.nat(35)), generationId: fc.integer({ min: -1, max: 3 }) }), {
      minLength: 1,
      maxLength: 8,
    })
    .map((claims) => claims.map((claim, index) => ({ ...claim, memberId: `m${index}` }))),
})

it('gives each partition to one member, evenly, whatever the members claim', async () => {
  const property = fc.property(groups, ({ partitionCount, claims }) => {
    const shares = [...assignPartitions(partitionCount, claims).values()]
    expect(shares).toHaveLength(claims.length)
    expect(shares.flat().sort((a, b) => a - b)).toEqual([...Array(partitionCount).keys()])
    const sizes = shares.map((share) => share.length)
    expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1)
  })
  await fc.assert(property, { seed: 1 })
})

it("moves only a newcomer's share when one joins, and only a leaver's when one leaves", async () => {
  const property = fc.property(groups, ({ partitionCount, claims }) => {
    const settled = [...assignPartitions(partitionCount, claims)].map(([memberId, held]) => ({
      memberId,
      held,
      generationId: 4,
    }))
    const grown = assignPartitions(partitionCount, [{ memberId: 'a', held: [], generationId: -1 }, ...settled])
    expect(grown.get('a')).toHaveLength(Math.floor(partitionCount / (settled.length + 1)))
    for (const { memberId, held } of settled) expect(held).toEqual(expect.arrayContaining(grown.get(memberId)!))
    const shrunk = assignPartitions(partitionCount, settled.slice(1))
    for (const { memberId, held } of settled.slice(1))
      expect(shrunk.get(memberId)).toEqual(expect.arrayContaining(held))
  })
  await fc.assert(property, { seed: 2 })
})

it('prefers the later of two claims, since the earlier holder has stale state', () => {
  const shares = assignPartitions(4, [
    { memberId: 'a', held: [0, 1], generationId: 1 },
    { memberId: 'b', held: [0, 1], generationId: 2 },
  ])
  expect(Object.fromEntries(shares)).toEqual({ a: [2, 3], b: [0, 1] })
})
