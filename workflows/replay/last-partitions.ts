import { Cluster, type ClusterSettings } from '../../kafka/cluster.ts'
import { listOffsets } from '../../kafka/offsets.ts'
import { readSpans } from '../../kafka/reader.ts'
import type { Source } from './plan.ts'

/** For each of these trains, the partition that holds its last frame within the spans. It reads all their keys. */
export async function lastPartitionsOf(
  settings: ClusterSettings,
  topic: string,
  { spans }: Source,
  trains: ReadonlySet<string>,
): Promise<Map<string, number>> {
  await using cluster = new Cluster(settings)
  const starts = await listOffsets(
    cluster,
    [...spans.keys()].map((partition) => ({ topic, partition })),
    'start',
  )
  const from = starts.map((start) => ({ ...start, offset: Math.max(start.offset, spans[start.partition].fromOffset) }))
  const until = starts.map((start) => ({ ...start, offset: spans[start.partition].endOffset }))
  const last = new Map<string, { partition: number; micros: number }>()
  for await (const { partition, records } of readSpans(settings, from, until)) {
    for (const { key, receivedMicros: micros } of records) {
      const train = String(key)
      if (!trains.has(train)) continue
      const known = last.get(train)
      // Within one millisecond the higher partition counts as later, as it does for the workers.
      if (!known || (micros - known.micros || partition - known.partition) > 0) last.set(train, { partition, micros })
    }
  }
  return new Map([...last].map(([train, { partition }]) => [train, partition]))
}
