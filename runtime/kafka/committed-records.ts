import * as kafka from '@platformatic/kafka'
import { InputError, messageOf } from '../../schemas/errors.ts'
import type { Origin } from '../../schemas/input.ts'
import { expand } from './expansion.ts'
import type { FetchedLog } from './fetch.ts'

/** A record as read. It serves as its own origin, which saves an object for each. */
export interface LogRecord extends Origin {
  readonly key: Buffer | null
  /** Absent in a tombstone. */
  readonly bytes: Buffer | undefined
  /** Set where this stands for a whole batch that could not be opened. `bytes` are then still compressed. */
  readonly refusal?: InputError
}

/** Four of the largest frames would fill it. */
export const BATCH_LIMITS = { expandedBytes: 64 << 20, records: 250_000 } as const
/** A fetch that has expanded this much leaves its other compressed batches to the next. */
const FETCH_ALLOWANCE_BYTES = 16 << 20
/** What a record's object and buffers take, however short it is. */
const RECORD_OVERHEAD_BYTES = 256

const TOO_LARGE = new InputError(
  'batch-too-large',
  `The batch that starts here expands to over ${BATCH_LIMITS.expandedBytes >> 20} MiB or ${BATCH_LIMITS.records} ` +
    "records, so none of it was read. Lower the producer's batch size, and send its records again.",
)

/** Where the fields of a batch's header lie. */
const AT = {
  length: 8,
  afterLength: 12,
  attributes: 21,
  lastOffsetDelta: 23,
  firstTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  recordCount: 57,
  records: 61,
} as const
const LOG_APPEND_TIME = 1 << 3
const ABORT_MARKER = 0

/** Opens the batches of one fetch, whose partitions share an allowance of memory. */
export class BatchOpener {
  #allowanceBytes = FETCH_ALLOWANCE_BYTES

  /**
   * The committed records of one partition's part of the fetch, and the offset to fetch next.
   * The broker sends aborted data too, with a list of the aborted transactions that overlap it.
   */
  committedRecords(source: string, fromOffset: number, log: FetchedLog): { records: LogRecord[]; nextOffset: number } {
    const records: LogRecord[] = []
    let nextOffset = fromOffset
    const upcoming = log.abortedTransactions.toSorted((a, b) => b.firstOffset - a.firstOffset)
    const aborting = new Set<bigint>()
    for (const batch of wholeBatches(log.batches)) {
      const attributes = batch.readInt16BE(AT.attributes)
      if (attributes & kafka.IS_COMPRESSED && this.#allowanceBytes <= 0) break
      // From the header, because compaction may have removed the last records, or all.
      const endOffset = longAt(batch, 0) + batch.readInt32BE(AT.lastOffsetDelta) + 1
      nextOffset = Math.max(nextOffset, endOffset)
      while (upcoming.length > 0 && upcoming.at(-1)!.firstOffset < endOffset) aborting.add(upcoming.pop()!.producerId)
      const producerId = batch.readBigInt64BE(AT.producerId)
      if (attributes & kafka.IS_CONTROL) {
        if (this.#open(source, batch)[0]?.key?.readInt16BE(2) === ABORT_MARKER) aborting.delete(producerId)
      } else if (!(attributes & kafka.IS_TRANSACTIONAL && aborting.has(producerId))) {
        for (const record of this.#open(source, batch)) {
          // A fetch gives whole batches, so it can begin before the offset that was asked for.
          if (record.position >= fromOffset) records.push(record)
          else if (record.refusal && fromOffset < endOffset) records.push({ ...record, position: fromOffset })
        }
      }
    }
    return { records, nextOffset }
  }

  #open(source: string, batch: Buffer): LogRecord[] {
    const stored = batch.subarray(AT.records)
    const refuse = (refusal: InputError): LogRecord[] => {
      // Finding out may have taken as long as expanding it.
      this.#allowanceBytes = 0
      const receivedMicros = 1000 * longAt(batch, AT.maxTimestamp)
      return [{ source, position: longAt(batch, 0), receivedMicros, bytes: stored, key: null, refusal }]
    }
    const codec = batch.readInt16BE(AT.attributes) & kafka.IS_COMPRESSED
    const count = batch.readInt32BE(AT.recordCount)
    if (count > BATCH_LIMITS.records) return refuse(TOO_LARGE)
    try {
      if (codec === 0 || count === 0) return readRecords(source, batch, stored)
      const expanded = expand(codec, stored, BATCH_LIMITS.expandedBytes)
      if (!expanded) return refuse(TOO_LARGE)
      this.#allowanceBytes -= expanded.length + count * RECORD_OVERHEAD_BYTES
      return readRecords(source, batch, expanded)
    } catch (error) {
      return refuse(new InputError('undecodable', `The batch that starts here is damaged: ${messageOf(error)}.`))
    }
  }
}

const longAt = (bytes: Buffer, at: number): number => Number(bytes.readBigInt64BE(at))

function* wholeBatches(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start + AT.records <= bytes.length;) {
    const end = start + AT.afterLength + bytes.readUInt32BE(start + AT.length)
    if (end > bytes.length) return
    yield bytes.subarray(start, end)
    start = end
  }
}

/** Passes over each record's headers, of which there may be millions. */
function readRecords(source: string, batch: Buffer, body: Buffer): LogRecord[] {
  let at = 0
  const readVarint = (): number => {
    let zigzag = 0
    for (let scale = 1, byte = 0x80; byte >= 0x80; scale *= 128) {
      byte = body.readUInt8(at++)
      zigzag += (byte & 0x7f) * scale
    }
    return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2
  }
  const readBytes = (): Buffer | undefined => {
    const length = readVarint()
    return length < 0 ? undefined : body.subarray(at, (at += length))
  }
  const firstOffset = longAt(batch, 0)
  const firstMs = longAt(batch, AT.firstTimestamp)
  // The broker stamps only the batch's header. The records keep the producer's times.
  const appendedMs = batch.readInt16BE(AT.attributes) & LOG_APPEND_TIME ? longAt(batch, AT.maxTimestamp) : undefined
  const records: LogRecord[] = []
  for (let left = batch.readInt32BE(AT.recordCount); left > 0; left--) {
    const end = readVarint() + at
    at++ // The record's attributes, which Kafka does not use.
    const createdMs = firstMs + readVarint()
    const position = firstOffset + readVarint()
    const key = readBytes() ?? null
    records.push({ source, position, receivedMicros: 1000 * (appendedMs ?? createdMs), bytes: readBytes(), key })
    if (!(at < end && end <= body.length)) throw new Error('a record has the wrong length')
    at = end
  }
  return records
}
