import { deepStrictEqual, ok } from 'node:assert'
import { createRequire } from 'node:module'
import * as kafka from '@platformatic/kafka'
import type { Random } from '../../algorithms/random.ts'
import { BatchDecoder } from '../../kafka/committed-records.ts'
import { decompress } from '../../kafka/decompression.ts'
import { fetchV12 } from '../../kafka/fetch.ts'
import { InputError } from '../../schemas/errors.ts'
import { damageBytes } from './damage.ts'
import { asRefusal, fuzz } from './fuzz.ts'

const require = createRequire(import.meta.url)
const Decoder = require('kafkajs/src/protocol/decoder')
const decodeWithKafkajs = require('kafkajs/src/protocol/recordBatch/v0/decoder')

const CODECS = ['gzip', 'snappy', 'lz4', 'zstd'] as const
const RECORDS_AT = 61

const someBytes = (random: Random) => Buffer.alloc(random.pick([0, 1, 20, 300]), `wheel${random.integer(99)}`)

function anyBatch(random: Random, compression: kafka.CompressionAlgorithmValue): Buffer {
  const messages = Array.from({ length: 1 + random.integer(5) }, (_, index) => ({
    key: random.pick([someBytes(random), null]),
    value: random.pick([someBytes(random), someBytes(random), null]),
    timestamp: 1_800_000_000_000n + BigInt(index),
    headers: new Map(random.next() < 0.3 ? [[Buffer.from('trace'), someBytes(random)]] : []),
  }))
  return kafka.createRecordsBatch(messages as unknown as kafka.MessageRecord[], { compression }).buffer
}

/** As a socket gives them. */
function inPieces(bytes: Buffer, random: Random): Buffer[] {
  const cuts = Array.from({ length: random.pick([0, 1, 8]) }, () => random.integer(bytes.length)).sort((a, b) => a - b)
  return [0, ...cuts].map((from, index) => bytes.subarray(from, cuts[index])).filter(({ length }) => length > 0)
}

function open(batches: Buffer[]) {
  const log = { errorCode: 0, highWatermark: 0, lastStableOffset: 0, abortedTransactions: [], batches }
  const { records, nextOffset } = new BatchDecoder().committedRecords('t/0', 0, log)
  const read = records.map(({ position, key, bytes, refusal }) => ({ position, key, value: bytes ?? null, refusal }))
  return { read, nextOffset }
}

fuzz('record batches read alike in any pieces, and as kafkajs reads them', 3000, async (random) => {
  const compression = random.pick(['none', 'none', 'none', ...CODECS] as const)
  const good = anyBatch(random, compression)
  const batch = damageBytes(good, random, random.pick([0, RECORDS_AT, RECORDS_AT]))
  // Usually with its length mended, as a broker would store a batch that was damaged inside.
  if (batch.length >= RECORDS_AT && random.next() < 0.9) batch.writeInt32BE(batch.length - 12, 8)
  const { read, nextOffset } = open([batch])
  const summary = (records: typeof read) => records.map((record) => ({ ...record, refusal: record.refusal?.code }))
  deepStrictEqual(summary(open(inPieces(batch, random)).read), summary(read))
  // The broker writes the header's offsets itself.
  ok(
    !batch.subarray(12, RECORDS_AT).equals(good.subarray(12, RECORDS_AT)) ||
      batch.readBigInt64BE() !== 0n ||
      read.every(({ position }) => position >= 0 && position < nextOffset),
    'an offset is astray',
  )
  const refusal = read.find((record) => record.refusal)?.refusal
  if (refusal) throw batch.equals(good) ? new Error('a good batch was refused') : refusal
  if (read.length === 0 || !['none', 'gzip'].includes(compression) || !batch.equals(good)) return
  const { records } = await decodeWithKafkajs(new Decoder(batch))
  const theirs = records.map(({ offset, key, value }: any) => ({ position: Number(offset), key, value, refusal }))
  deepStrictEqual(read, theirs)
})

fuzz('decompression keeps to its limit', 2000, (random) => {
  const { bitmask, compressSync } = kafka.compressionsAlgorithms[random.pick(CODECS)]
  const data = Buffer.concat([someBytes(random), Buffer.alloc(random.pick([10, 100_000])), someBytes(random)])
  const good = compressSync(data)
  const packed = damageBytes(good, random)
  const limitBytes = random.pick([50_000, 1 << 20])
  const expanded = asRefusal(() => decompress(bitmask, packed, limitBytes))
  if (!expanded) throw new InputError('batch-too-large', '')
  ok(expanded.length <= limitBytes)
  ok(!packed.equals(good) || expanded.equals(data))
})

fuzz('a fetch response', 1500, async (random) => {
  const batches = [0, 1].map(() => anyBatch(random, 'none'))
  const aborted = [{ producerId: 7n, firstOffset: 3 }]
  const { buffer: good } = kafka.Writer.create()
    .appendInt32(0)
    .appendInt16(0)
    .appendInt32(0)
    .appendArray(['t'], (topic, name) =>
      topic.appendString(name).appendArray(batches, (log, batch, partition) => {
        log.appendInt32(partition).appendInt16(0).appendInt64(9n).appendInt64(8n).appendInt64(0n)
        log.appendArray(aborted, (each, entry) => each.appendInt64(entry.producerId).appendInt64(3n))
        log.appendInt32(-1).appendBytes(batch)
      }),
    )
  const response = damageBytes(good, random)
  let parse!: (...values: unknown[]) => Awaited<ReturnType<typeof fetchV12>>
  const connection = {
    send: (_key: number, _version: number, _create: unknown, parser: typeof parse) => (parse = parser),
  }
  fetchV12(connection as never, 0, 0, 0, 0, 0, -1, [], [], '')
  // The client turns any throw into a failed request, which is tried again.
  const { logs } = asRefusal(() =>
    parse(
      0,
      1,
      12,
      kafka.Reader.from(inPieces(response, random).reduce((all, piece) => all.append(piece), kafka.Writer.create())),
    ),
  )
  for (const log of logs.values()) open([...log.batches])
  if (!response.equals(good)) return
  deepStrictEqual(
    [...logs].map(([source, log]) => [
      source,
      log.lastStableOffset,
      log.abortedTransactions,
      Buffer.concat(log.batches),
    ]),
    batches.map((batch, partition) => [`t/${partition}`, 8, aborted, batch]),
  )
})
