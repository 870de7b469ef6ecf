import { expect, test } from 'vitest'
import { gapsIn } from '../../../console/web/gaps.ts'

const gapsAt = (x: number[]) => x.filter((_, at) => gapsIn(x)[at])

test('a night without data is a gap', () => {
  expect(gapsAt([1, 2, 3, 4, 12, 13, 14, 30])).toEqual([12, 30])
})

test('a history that is thinned more with age has none', () => {
  expect(gapsAt([0, 64, 128, 192, 224, 256, 288, 296, 304, 312, 313, 314, 315, 316, 317])).toEqual([])
})

test('one or two points have none', () => {
  expect([gapsIn([5]), gapsIn([0, 99])]).toEqual([[false], [false, false]])
})
