// Kafka's record batch, version 2. The library's own writer makes a dozen buffers for each record.
import * as kafka from '@platformatic/kafka'
import { crc32c } from './platformatic-internals.ts'

/** Where the fields of a batch's header lie. */
export const AT = {
  length: 8,
  afterLength: 12,
  leaderEpoch: 12,
  version: 16,
  checksum: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  firstTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  firstSequence: 53,
  recordCount: 57,
  records: 61,
} as const

export const COMPRESSIONS = ['zstd', 'gzip', 'lz4', 'snappy', 'none'] as const
export type Compression = (typeof COMPRESSIONS)[number]

export interface KeyAndValue {
  readonly key: Buffer | null
  /** Null is a tombstone. */
  readonly value: Buffer | null
}

export interface BatchStamp {
  readonly producerId: bigint
  readonly producerEpoch: number
  readonly transactionalId: string | null
}

/** Four numbers of up to five bytes, and three of one. */
const RECORD_OVERHEAD_BYTES = 24

/** The most that a record takes in a batch. */
export function sizeOf({ key, value }: KeyAndValue): number {
  return (key?.length ?? 0) + (value?.length ?? 0) + RECORD_OVERHEAD_BYTES
}

/** With no headers, and with one time for all records. A batch that compression would not shrink is sent as it is. */
export function encodeBatch(
  records: readonly KeyAndValue[],
  stamp: BatchStamp,
  firstSequence: number,
  compression: Compression = 'none',
): Buffer {
  const plain = withRecords(records)
  const codec = kafka.compressionsAlgorithms[compression]
  const packed = codec.compressSync(plain.subarray(AT.records))
  const isSmaller = AT.records + packed.length < plain.length
  const batch = isSmaller ? Buffer.concat([plain.subarray(0, AT.records), packed]) : plain
  const attributes = (stamp.transactionalId === null ? 0 : kafka.IS_TRANSACTIONAL) | (isSmaller ? codec.bitmask : 0)
  const nowMs = BigInt(Date.now())
  batch.writeInt32BE(batch.length - AT.afterLength, AT.length)
  batch.writeInt8(kafka.CURRENT_RECORD_VERSION, AT.version)
  batch.writeInt16BE(attributes, AT.attributes)
  batch.writeInt32BE(records.length - 1, AT.lastOffsetDelta)
  batch.writeBigInt64BE(nowMs, AT.firstTimestamp)
  batch.writeBigInt64BE(nowMs, AT.maxTimestamp)
  batch.writeBigInt64BE(stamp.producerId, AT.producerId)
  batch.writeInt16BE(stamp.producerEpoch, AT.producerEpoch)
  batch.writeInt32BE(firstSequence, AT.firstSequence)
  batch.writeInt32BE(records.length, AT.recordCount)
  batch.writeUInt32BE(crc32c(batch.subarray(AT.attributes)), AT.checksum)
  return batch
}

/** A batch whose header is still zeros. */
function withRecords(records: readonly KeyAndValue[]): Buffer {
  let mostBytes: number = AT.records
  for (const record of records) mostBytes += sizeOf(record)
  const batch = Buffer.allocUnsafe(mostBytes).fill(0, 0, AT.records)
  let at: number = AT.records
  for (let index = 0; index < records.length; index++) {
    const { key, value } = records[index]
    at = putVarint(batch, at, 3 + varintSize(index) + bytesSize(key) + bytesSize(value))
    batch[at++] = 0 // Attributes.
    batch[at++] = 0 // Time since the batch's.
    at = putBytes(batch, putBytes(batch, putVarint(batch, at, index), key), value)
    batch[at++] = 0 // Headers.
  }
  return batch.subarray(0, at)
}

function varintSize(value: number): number {
  return value < 0 ? 1 : Math.ceil((32 - Math.clz32((value << 1) | 1)) / 7)
}

function bytesSize(bytes: Buffer | null): number {
  return bytes ? varintSize(bytes.length) + bytes.length : 1
}

function putVarint(batch: Buffer, from: number, value: number): number {
  let at = from
  let zigzag = (value << 1) ^ (value >> 31)
  for (; zigzag > 0x7f; zigzag >>= 7) batch[at++] = zigzag | 0x80
  batch[at] = zigzag
  return at + 1
}

function putBytes(batch: Buffer, from: number, bytes: Buffer | null): number {
  const at = putVarint(batch, from, bytes ? bytes.length : -1)
  if (!bytes) return at
  batch.set(bytes, at)
  return at + bytes.length
}
