import { expect, it } from 'vitest'
import { differences } from '../support/chaos/checker.ts'
import { type Guard, GUARDS, sourcesWithout } from '../support/chaos/guards.ts'

/** `a1` is record 1 of stream a, and `a1*` a changed copy of it. */
const entries = (text: string) =>
  text.split(' ').map((content) => ({ stream: content[0], identity: content[1], content }))

it.each([
  ['b1 a1 a2 a2 a3', []],
  ['a1 a2 a2 b1', ['lost a3']],
  ['a1 a2 a3 b1', ['lost a2']],
  ['a1 a2 a2 a3', ['lost b1']],
  ['a1 a2 a2 a3 b1 a1', ['doubled a1']],
  ['a1* a2 a2 a3 b1', ['changed a1']],
  ['a1 a2 a2 a3 b1 c1', ['changed c1']],
  ['a2 a1 a2 a3 b1', ['reordered a1']],
])('the checker, given %s, finds %j', (found, expected) => {
  const result = differences(entries('a1 a2 a2 a3 b1'), entries(found))
  expect(result.map(({ damage, stream, record }) => `${damage} ${stream}${record}`)).toEqual(expected)
})

it.each(Object.keys(GUARDS) as Guard[])('the harness still knows how to remove %s', (guard) => {
  expect(() => sourcesWithout(guard)).not.toThrow()
})
