import * as kafka from '@platformatic/kafka'
import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { BATCH_LIMITS, BatchDecoder } from '../../kafka/committed-records.ts'
import { decompress } from '../../kafka/decompression.ts'

const CODECS = ['gzip', 'snappy', 'lz4', 'zstd'] as const

/** Written by the client, which shares no code with our reader. */
function batchOf(firstOffset: number, messages: object[], compression: kafka.CompressionAlgorithmValue = 'none') {
  const { buffer } = kafka.createRecordsBatch(messages as kafka.MessageRecord[], { compression })
  buffer.writeBigInt64BE(BigInt(firstOffset))
  return buffer
}

const read = (batches: Buffer[], fromOffset = 0, opener = new BatchDecoder()) =>
  opener.committedRecords('t/0', fromOffset, {
    errorCode: 0,
    highWatermark: 0,
    lastStableOffset: 0,
    abortedTransactions: [],
    batches,
  })

const good = (offset: number) => batchOf(offset, [{ value: Buffer.from('good') }], 'gzip')

it('reads keys, values, tombstones and times in every codec, wherever the socket cuts them, and leaves a batch that is cut short', async () => {
  const bytes = fc.option(fc.uint8Array({ maxLength: 300 }).map((array) => Buffer.from(array)))
  // The client's writer garbles times that lie more than 2^31 ms apart in a batch.
  const message = fc.record({ key: bytes, value: bytes, timestamp: fc.bigInt(2n ** 41n, 2n ** 41n + 2n ** 31n - 1n) })
  const headers = new Map([[Buffer.from('trace'), Buffer.from('1')]])
  const property = fc.property(
    fc.array(message, { minLength: 1 }),
    fc.constantFrom('none', ...CODECS),
    fc.array(fc.nat(2000)),
    (sent, codec, cuts) => {
      const batch = batchOf(
        7,
        sent.map((record) => ({ ...record, headers })),
        codec,
      )
      const whole = Buffer.concat([batch, good(7 + sent.length).subarray(0, -1)])
      const pieces = [0, ...cuts.toSorted((a, b) => a - b)].map((from, index, all) =>
        whole.subarray(from, all[index + 1]),
      )
      expect(read(pieces)).toMatchObject({
        nextOffset: 7 + sent.length,
        records: sent.map(({ key, value, timestamp }, index) => {
          const receivedMicros = 1000 * Number(timestamp)
          return { source: 't/0', position: 7 + index, receivedMicros, key, bytes: value ?? undefined }
        }),
      })
    },
  )
  await fc.assert(property, { seed: 1 })
})

it.each(CODECS)('expands %s up to a limit and no further', (name) => {
  const codec = kafka.compressionsAlgorithms[name]
  const data = Buffer.alloc(1 << 20, 'wheel')
  const compressed = codec.compressSync(data)
  expect(decompress(codec.bitmask, compressed, data.length - 1)).toBeUndefined()
  // The size of lz4 is known only to the nearest block.
  expect(decompress(codec.bitmask, compressed, data.length * (name === 'lz4' ? 4 : 1))?.equals(data)).toBe(true)
})

it("adds up the blocks of Java's snappy", () => {
  const { bitmask, compressSync } = kafka.compressionsAlgorithms.snappy
  const block = compressSync(Buffer.alloc(1000))
  const framed = Buffer.concat([Buffer.of(0, 0, 0, block.length), block])
  const data = Buffer.concat([Buffer.from('82534e41505059000000000100000001', 'hex'), framed, framed, framed])
  expect(decompress(bitmask, data, 3000)).toHaveLength(3000)
  expect(decompress(bitmask, data, 2999)).toBeUndefined()
})

it.each(CODECS)('refuses a damaged %s batch, and reads the next', (codec) => {
  const damaged = batchOf(0, [{ value: Buffer.alloc(500, 'a') }, { value: null }], codec).fill(1, 66)
  expect(read([damaged])).toMatchObject({ nextOffset: 2, records: [{ position: 0, refusal: { code: 'undecodable' } }] })
  expect(read([good(2)], 2).records[0].bytes).toEqual(Buffer.from('good'))
})

it('refuses a batch of too many records, at the offset that was asked for if that lies within it', () => {
  const batch = batchOf(
    0,
    Array.from({ length: 3 }, () => ({ value: null })),
    'zstd',
  )
  batch.writeInt32BE(BATCH_LIMITS.records + 1, 57)
  expect(read([batch], 1).records).toMatchObject([{ position: 1, refusal: { code: 'batch-too-large' } }])
})

it('leaves the rest of a fetch for the next once it has expanded enough, in every partition', () => {
  const large = [0, 1, 2, 3].map((offset) => batchOf(offset, [{ value: Buffer.alloc(9 << 20) }], 'zstd'))
  const opener = new BatchDecoder()
  expect(read(large, 0, opener).nextOffset).toBe(2)
  expect(read([good(0)], 0, opener)).toMatchObject({ records: [], nextOffset: 0 })
  expect(read(large.slice(2), 2).nextOffset).toBe(4)
})
