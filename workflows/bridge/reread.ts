// The bridge stores only offsets. Values that it was holding are found again in the records that it has already sent.
import type { Cluster, ClusterSettings } from '../../kafka/cluster.ts'
import type { LogRecord } from '../../kafka/log-record.ts'
import { listTopicOffsets } from '../../kafka/offsets.ts'
import { CommittedReader } from '../../kafka/reader.ts'

/** Where a partition will be read from, and the later offsets that have been sent already. */
export interface Resumed {
  readonly nextOffset: number
  readonly done: ReadonlySet<number>
}

/** Yields the records that were sent, from `backMicros` before the newest of them, by Kafka's timestamps. */
export async function* rereadSent(
  source: { readonly cluster: Cluster; readonly settings: ClusterSettings; readonly topic: string },
  partitions: readonly Resumed[],
  backMicros: number,
): AsyncGenerator<LogRecord> {
  const { cluster, settings, topic } = source
  const ends = partitions.map(({ nextOffset, done }) =>
    [...done].reduce((end, offset) => Math.max(end, offset + 1), nextOffset),
  )
  async function* readFrom(offsets: readonly number[]): AsyncGenerator<LogRecord> {
    const spans = offsets.map((offset, partition) => ({ topic, partition, offset, untilOffset: ends[partition] }))
    await using reader = new CommittedReader(settings, spans)
    for await (const answer of reader.read()) {
      for (const { partition, records } of answer) {
        const { nextOffset, done } = partitions[partition]
        yield* records.filter(({ position }) => position < nextOffset || done.has(position))
      }
    }
  }
  const starts = await listTopicOffsets(cluster, topic, 'start')
  let newestMicros = -Infinity
  // The last few offsets may be those of markers, or of aborted records.
  for await (const record of readFrom(ends.map((end, at) => Math.max(starts[at].offset, end - 1000)))) {
    newestMicros = Math.max(newestMicros, Math.min(record.receivedMicros, Date.now() * 1000))
  }
  if (newestMicros === -Infinity) return
  const from = await listTopicOffsets(cluster, topic, {
    appendedMs: Math.max(0, Math.floor((newestMicros - backMicros) / 1000)),
  })
  yield* readFrom(from.map(({ offset }) => offset))
}
