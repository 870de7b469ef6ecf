import avsc from 'avsc'
import { expect, it } from 'vitest'
import { transcoderFrom } from '../../kafka/schema-resolution.ts'
import type { AvroJson } from '../../schemas/avro.ts'

const kept = [
  { name: 'names', type: { type: 'array', items: 'string' } },
  { name: 'counts', type: { type: 'map', values: 'long' } },
  { name: 'note', type: ['null', 'string'], default: null },
]
const own = avsc.Type.forSchema({ type: 'record', name: 'R', fields: kept } as avsc.Schema)
const writer = {
  type: 'record',
  name: 'theirs.R',
  fields: [{ name: 'extra', type: { type: 'array', items: 'null' } }, kept[1], kept[0]],
}
const transcode = transcoderFrom(writer as AvroJson, own)
const HUGE = [0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 1]

it('resolves added, missing and reordered fields', () => {
  const value = { names: ['a', 'é'], counts: { b: 2 ** 40 } }
  const body = avsc.Type.forSchema(writer as avsc.Schema).toBuffer({ ...value, extra: [null] })
  expect(transcode(body)).toEqual(own.toBuffer({ ...value, note: null }))
})

it.each<[string, number[], RegExp]>([
  ['a false count in a field that is skipped', HUGE, /claims more items/],
  ['a false count in a map', [0, ...HUGE], /claims more items/],
  ['a false count in a list', [0, 0, ...HUGE], /claims more items/],
  ['a negative length', [0, 0, 2, 1, 0], /negative length/],
  ['a record that is cut short', [0, 0, 2, 20, 65], /truncated/],
  ['bytes after the end', [0, 0, 0, 0], /trailing/],
])('refuses %s', (_name, bytes, message) => {
  expect(() => transcode(Buffer.from(bytes))).toThrow(message)
})
