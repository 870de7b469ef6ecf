import * as kafka from '@platformatic/kafka'
import type { Origin } from '../../schemas/input.ts'

/** A record as read. It serves as its own origin, which saves an object for each. */
export interface LogRecord extends Origin {
  readonly key: Buffer | null
  /** Absent in a tombstone. */
  readonly bytes: Buffer | undefined
}

const LOG_APPEND_TIME = 1 << 3
const ABORT_MARKER = 0

/**
 * The committed records of one partition's part of a fetch, and the offset to fetch next.
 * The broker sends aborted data too, with a list of the aborted transactions that overlap it.
 */
export function committedRecords(
  source: string,
  fromOffset: number,
  { records: batches, abortedTransactions }: kafka.fetchV12.FetchResponsePartition,
): { records: LogRecord[]; nextOffset: number } {
  const records: LogRecord[] = []
  let nextOffset = fromOffset
  const upcoming = (abortedTransactions ?? []).toSorted((a, b) => Number(b.firstOffset - a.firstOffset))
  const aborting = new Set<bigint>()
  for (const batch of batches ?? []) {
    const firstOffset = Number(batch.firstOffset)
    // From the header, because compaction may have removed the last records, or all.
    const endOffset = firstOffset + batch.lastOffsetDelta + 1
    nextOffset = Math.max(nextOffset, endOffset)
    while (upcoming.length > 0 && upcoming.at(-1)!.firstOffset < endOffset) aborting.add(upcoming.pop()!.producerId)
    if (batch.attributes & kafka.IS_CONTROL) {
      if (batch.records[0]?.key?.readInt16BE(2) === ABORT_MARKER) aborting.delete(batch.producerId)
      continue
    }
    if (batch.attributes & kafka.IS_TRANSACTIONAL && aborting.has(batch.producerId)) continue
    // The broker stamps only the batch's header. The records keep the producer's times.
    const appendedMs = batch.attributes & LOG_APPEND_TIME ? Number(batch.maxTimestamp) : undefined
    const firstMs = Number(batch.firstTimestamp)
    for (const { offsetDelta, timestampDelta, key, value } of batch.records) {
      const position = firstOffset + offsetDelta
      // A fetch gives whole batches, so it can begin before the offset that was asked for.
      if (position < fromOffset) continue
      const receivedMicros = 1000 * (appendedMs ?? firstMs + Number(timestampDelta))
      records.push({ source, position, receivedMicros, bytes: value ?? undefined, key })
    }
  }
  return { records, nextOffset }
}
