import * as kafka from '@platformatic/kafka'
import { InputError, messageOf } from '../schemas/errors.ts'
import { ByteCursor } from './byte-cursor.ts'
import { decompress } from './decompression.ts'
import type { FetchedLog } from './fetch.ts'
import { appendEpoch, type EpochSpan } from './leader-epochs.ts'
import { ABSENT, LogRecord } from './log-record.ts'
import { AT } from './record-batch.ts'

/** Room for four of the largest records that we accept. */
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

const LOG_APPEND_TIME = 1 << 3
const ABORT_MARKER = 0

export interface CommittedRecords {
  readonly records: readonly LogRecord[]
  /** The offset to fetch next. */
  readonly nextOffset: number
  readonly epochs: readonly EpochSpan[]
  /** How many of the offsets that were passed hold nothing. Only compaction leaves such holes. */
  readonly compactedCount: number
}

/** Decodes the batches of one fetch. Its partitions share one limit on memory. */
export class BatchDecoder {
  #allowanceBytes = FETCH_ALLOWANCE_BYTES

  /**
   * The committed records of one partition's part of the fetch.
   * The broker sends aborted data too, with a list of the aborted transactions that overlap it.
   */
  committedRecords(source: string, fromOffset: number, log: FetchedLog): CommittedRecords {
    const records: LogRecord[] = []
    const epochs: EpochSpan[] = []
    let [nextOffset, compactedCount] = [fromOffset, 0]
    const upcoming = log.abortedTransactions.toSorted((a, b) => b.firstOffset - a.firstOffset)
    const aborting = new Set<bigint>()
    for (const batch of wholeBatches(log.batches)) {
      const { header } = batch
      const attributes = header.readInt16BE(AT.attributes)
      if (attributes & kafka.IS_COMPRESSED && this.#allowanceBytes <= 0) break
      // From the header, because compaction may have removed the last records, or all.
      const firstOffset = longAt(header, 0)
      const endOffset = firstOffset + header.readInt32BE(AT.lastOffsetDelta) + 1
      const newOffsets = Math.max(0, endOffset - Math.max(firstOffset, nextOffset))
      compactedCount += Math.max(0, firstOffset - nextOffset)
      nextOffset = Math.max(nextOffset, endOffset)
      appendEpoch(epochs, { epoch: header.readInt32BE(AT.leaderEpoch), endOffset })
      while (upcoming.length > 0 && upcoming.at(-1)!.firstOffset < endOffset) aborting.add(upcoming.pop()!.producerId)
      const producerId = header.readBigInt64BE(AT.producerId)
      if (attributes & kafka.IS_CONTROL) {
        const marker = this.#decode(source, batch)[0]?.key
        if (marker && marker.length >= 4 && marker.readInt16BE(2) === ABORT_MARKER) aborting.delete(producerId)
      } else if (!(attributes & kafka.IS_TRANSACTIONAL && aborting.has(producerId))) {
        const countBefore = records.length
        for (const record of this.#decode(source, batch)) {
          // A fetch gives whole batches, so it can begin before the offset that was asked for.
          if (record.position >= fromOffset) records.push(record)
          else if (record.refusal && fromOffset < endOffset)
            records.push(
              LogRecord.of(
                { source, position: fromOffset, receivedMicros: record.receivedMicros },
                record.bytes,
                record.refusal,
              ),
            )
        }
        const isWhole = header.readInt32BE(AT.recordCount) >= endOffset - firstOffset
        if (!isWhole) compactedCount += newOffsets - (records.length - countBefore)
      }
    }
    return { records, nextOffset, epochs, compactedCount }
  }

  #decode(source: string, { header, body }: Batch): LogRecord[] {
    const refuse = (refusal: InputError): LogRecord[] => {
      // Ends this fetch's decompression, because refusing a batch may take as long as decompressing it.
      this.#allowanceBytes = 0
      const receivedMicros = 1000 * longAt(header, AT.maxTimestamp)
      return [LogRecord.of({ source, position: longAt(header, 0), receivedMicros }, Buffer.concat(body), refusal)]
    }
    const codec = header.readInt16BE(AT.attributes) & kafka.IS_COMPRESSED
    const count = header.readInt32BE(AT.recordCount)
    if (count > BATCH_LIMITS.records) return refuse(TOO_LARGE)
    try {
      if (codec === 0 || count === 0) return readRecords(source, header, body)
      const expanded = decompress(codec, Buffer.concat(body), BATCH_LIMITS.expandedBytes)
      if (!expanded) return refuse(TOO_LARGE)
      this.#allowanceBytes -= expanded.length + count * RECORD_OVERHEAD_BYTES
      return readRecords(source, header, [expanded])
    } catch (error) {
      return refuse(new InputError('undecodable', `The batch that starts here is damaged: ${messageOf(error)}.`))
    }
  }
}

interface Batch {
  readonly header: Buffer
  readonly body: readonly Buffer[]
}

const longAt = (bytes: Buffer, at: number): number => Number(bytes.readBigInt64BE(at))

function* wholeBatches(pieces: readonly Buffer[]): Generator<Batch> {
  for (const cursor = new ByteCursor(pieces); cursor.bytesLeft >= AT.records;) {
    cursor.gather(AT.records)
    const [header] = cursor.take(AT.records)
    const bodyBytes = AT.afterLength + header.readUInt32BE(AT.length) - AT.records
    if (bodyBytes > cursor.bytesLeft) return
    yield { header, body: cursor.take(bodyBytes) }
  }
}

const LONGEST_LENGTH_BYTES = 5

function readLength(cursor: ByteCursor): number {
  const length = cursor.readVarint()
  if (length > cursor.bytesLeft) throw new Error('a record has the wrong length')
  return length < 0 ? ABSENT : length | 0
}

/** Passes over each record's headers, of which there may be millions. */
function readRecords(source: string, header: Buffer, body: readonly Buffer[]): LogRecord[] {
  const firstOffset = longAt(header, 0)
  const lastOffset = firstOffset + header.readInt32BE(AT.lastOffsetDelta)
  const firstMs = longAt(header, AT.firstTimestamp)
  // The broker stamps only the batch's header. The records keep the producer's times.
  const isStamped = (header.readInt16BE(AT.attributes) & LOG_APPEND_TIME) !== 0
  const appendedMs = longAt(header, AT.maxTimestamp)
  const records: LogRecord[] = []
  const cursor = new ByteCursor(body)
  for (let left = header.readInt32BE(AT.recordCount); left > 0; left--) {
    cursor.gather(LONGEST_LENGTH_BYTES)
    const length = readLength(cursor)
    cursor.gather(length)
    const end = cursor.at + length
    cursor.at++ // The record's attributes, which Kafka does not use.
    const createdMs = firstMs + cursor.readVarint()
    const position = firstOffset + cursor.readVarint()
    if (position < firstOffset || position > lastOffset) throw new Error('a record lies outside its offsets')
    const keyLength = readLength(cursor)
    const keyAt = cursor.at
    cursor.at += Math.max(0, keyLength)
    const valueLength = readLength(cursor)
    const valueAt = cursor.at
    if (valueAt + Math.max(0, valueLength) >= end) throw new Error('a record has the wrong length')
    const receivedMicros = 1000 * (isStamped ? appendedMs : createdMs)
    records.push(new LogRecord(source, position, receivedMicros, cursor.bytes, keyAt, keyLength, valueAt, valueLength))
    cursor.at = end
  }
  return records
}
