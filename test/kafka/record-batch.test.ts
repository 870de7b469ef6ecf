import * as kafka from '@platformatic/kafka'
import * as fc from 'fast-check'
import { expect, it, vi } from 'vitest'
import { encodeBatch, sizeOf } from '../../kafka/record-batch.ts'

it("writes the bytes that the client's own writer does, within the size that it promises", async () => {
  vi.setSystemTime(Date.UTC(2026, 0, 1))
  // Either side of each length at which a number takes one more byte.
  const length = fc.oneof(fc.nat(200), fc.integer({ min: 8180, max: 8200 }), fc.constant(1 << 20))
  const bytes = fc.option(length.map((size) => Buffer.alloc(size, size)))
  const small = fc.option(fc.nat(3).map((size) => Buffer.alloc(size)))
  const records = fc.oneof(
    fc.array(fc.record({ key: bytes, value: bytes }), { minLength: 1, maxLength: 3 }),
    fc.array(fc.record({ key: small, value: small }), { minLength: 60, maxLength: 70 }),
  )
  const property = fc.property(records, fc.option(fc.constant('id')), fc.nat(), (sent, transactionalId, sequence) => {
    const stamp = { producerId: 2n ** 40n, producerEpoch: 3, transactionalId }
    const messages = sent.map((record) => ({ ...record, topic: 't', partition: 0 })) as kafka.MessageRecord[]
    const expected = kafka.createRecordsBatch(messages, {
      ...stamp,
      sequences: new kafka.NumericMap([['t:0', sequence]]),
    })
    const batch = encodeBatch(sent, stamp, sequence)
    expect(batch.equals(expected.buffer)).toBe(true)
    expect(batch.length).toBeLessThanOrEqual(61 + sent.reduce((sum, record) => sum + sizeOf(record), 0))
  })
  await fc.assert(property, { seed: 1 })
  vi.useRealTimers()
})

it.each(['zstd', 'gzip', 'lz4', 'snappy'] as const)(
  "compresses with %s what the client's own reader expands",
  (codec) => {
    const stamp = { producerId: 1n, producerEpoch: 0, transactionalId: 'id' }
    const sent = ['a', 'b'].map((key) => ({ key: Buffer.from(key), value: Buffer.alloc(5000, key) }))
    const batch = encodeBatch(sent, stamp, 0, codec)
    const read = kafka.readRecordsBatch(kafka.Reader.from(batch))
    expect(batch.length).toBeLessThan(1000)
    expect(read.attributes).toBe(kafka.IS_TRANSACTIONAL | kafka.compressionsAlgorithms[codec].bitmask)
    expect(read.records.map(({ key, value }) => ({ key, value }))).toEqual(sent)
  },
)

it('leaves a batch as it is where compression would enlarge it', () => {
  const stamp = { producerId: 1n, producerEpoch: 0, transactionalId: null }
  const batch = encodeBatch([{ key: null, value: Buffer.from('short') }], stamp, 0, 'zstd')
  expect(kafka.readRecordsBatch(kafka.Reader.from(batch)).attributes).toBe(0)
})
