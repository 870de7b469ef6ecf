// schemas/bounded-type.ts replaces avsc's private readers. If an upgrade renames one, its check is silently skipped.
import { expect, it } from 'vitest'
import { boundedType, type Role } from '../../schemas/bounded-type.ts'

const MILLION = [0x80, 0x89, 0x7a]

it.each<[unknown, Role, number[], RegExp]>([
  ['string', 'writer', [1], /claims a negative length/],
  ['bytes', 'writer', [1], /claims a negative length/],
  ['int', 'own', [0x80, 0x80, 0x80, 0x80, 0x80, 1], /An int is out of range/],
  [['null', 'int'], 'writer', [4], /names a branch that it does not have/],
  [{ type: 'array', items: 'null' }, 'writer', [...MILLION, 0], /claims more items/],
  [{ type: 'map', values: 'null' }, 'writer', [...MILLION, 0], /claims more items/],
  [{ type: 'array', items: { type: 'record', name: 'R', fields: [] } }, 'writer', [0x80, 0x20, 0], /far more values/],
])('reads %j with our own checks', (schema, role, bytes, message) => {
  expect(() => boundedType(schema, role).fromBuffer(Buffer.from(bytes))).toThrow(message)
})

it('skips a field with our own checks', () => {
  const record = (fields: object[]) => ({ type: 'record', name: 'R', fields })
  const reader = boundedType(record([]), 'reader')
  const resolver = reader.createResolver(boundedType(record([{ name: 'skipped', type: 'string' }])))
  expect(() => reader.fromBuffer(Buffer.of(1), resolver)).toThrow(/claims a negative length/)
})

it('reads a long that a number cannot hold exactly', () => {
  expect(boundedType('long').fromBuffer(Buffer.of(...Array(8).fill(0x80), 0x20))).toBe(2 ** 60)
})
