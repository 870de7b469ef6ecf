import { readFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import * as avro from '../../schemas/avro.ts'
import {
  canonicalFormOf,
  confluentHeader,
  decodeSingleObject,
  encodeMessage,
  fingerprintOf,
  readHeader,
} from '../../schemas/wire.ts'
import { describeWithReference, referencePath } from '../support/reference.ts'

const note = avro.record('Note', { text: avro.string })

it('writes and reads both headers', () => {
  expect(decodeSingleObject(note, encodeMessage(note, { text: 'ü' }))).toEqual({ text: 'ü' })
  const registered = encodeMessage(note, { text: 'a' }, confluentHeader(258))
  expect([...registered]).toEqual([0, 0, 0, 1, 2, 2, 97])
  expect(readHeader(registered)).toEqual({ kind: 'confluent', schemaId: 258, bodyOffset: 5 })
})

it.each(['', '00', '00000001', 'c301aabb', '7b2261223a317d0a0a0a0a'])('finds no header in "%s"', (hex) => {
  expect(readHeader(Buffer.from(hex, 'hex'))).toEqual({ kind: 'unknown' })
})

it('refuses the message of another schema, and a cut one', () => {
  const message = encodeMessage(note, { text: 'abc' })
  expect(() => decodeSingleObject(avro.record('Other', { text: avro.string }), message)).toThrow(/published schema/)
  expect(() => decodeSingleObject(note, message.subarray(0, -1))).toThrow(/does not follow/)
})

describeWithReference("Apache Avro's vectors", 'data/avro', () => {
  it('give the same canonical forms and fingerprints', () => {
    const text = readFileSync(referencePath('data/avro/schema-tests.txt'), 'utf8').replaceAll(/^\/\/.*$/gm, '')
    const cases = text.split('<<INPUT').slice(1)
    expect(cases.length).toBeGreaterThan(30)
    for (const each of cases) {
      const schema = JSON.parse(each.split(/^INPUT$|<<canonical/m)[0])
      const [, fingerprint] = /<<fingerprint (\S+)/.exec(each) ?? []
      expect(canonicalFormOf(schema)).toBe(/<<canonical (.*)/.exec(each)![1])
      if (fingerprint) expect(fingerprintOf(schema).readBigInt64LE()).toBe(BigInt(fingerprint))
    }
  })

  it('give the message that Java wrote, byte for byte', () => {
    const json = JSON.parse(readFileSync(referencePath('data/avro/messageV1/test_schema.avsc'), 'utf8'))
    const message = readFileSync(referencePath('data/avro/messageV1/test_message.bin'))
    const schema: avro.Schema<unknown> = { json: () => json, display: (value) => value }
    const value = decodeSingleObject(schema, message)
    expect({ ...(value as object) }).toEqual({ id: 42, name: 'Bill', tags: ['dog_lover', 'cat_hater'] })
    expect(encodeMessage(schema, value)).toEqual(message)
    expect(readHeader(message)).toMatchObject({ fingerprint: fingerprintOf(json).toString('hex') })
  })
})
