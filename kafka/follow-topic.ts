import type { Cluster, ClusterSettings } from './cluster.ts'
import type { LogRecord } from './log-record.ts'
import { listTopicOffsets, type Position } from './offsets.ts'
import { readSpans } from './reader.ts'

export const LAYOUT_CHECK_INTERVAL_MS = 5000

/** Reads on from a position in each partition of one topic. A partition that is added is read from its start. */
export async function* followTopic(
  cluster: Cluster,
  settings: ClusterSettings,
  from: readonly Position[],
  signal?: AbortSignal,
): AsyncGenerator<readonly LogRecord[]> {
  const [{ topic }] = from
  const next = [...from]
  for (;;) {
    let checkDueMs = performance.now() + LAYOUT_CHECK_INTERVAL_MS
    for await (const { partition, records, nextOffset } of readSpans(settings, next, [], signal)) {
      next[partition] = { topic, partition, offset: nextOffset }
      if (records.length > 0) yield records
      if (performance.now() < checkDueMs) continue
      if ((await cluster.describe(topic, 0)).partitionCount > next.length) break
      checkDueMs = performance.now() + LAYOUT_CHECK_INTERVAL_MS
    }
    if (signal?.aborted) return
    next.push(...(await listTopicOffsets(cluster, topic, 'start')).slice(next.length))
  }
}
