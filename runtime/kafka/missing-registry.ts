// Without --registry, a worker waits if all frames need a registry. If only some do, it rejects those and goes on.
import { Cluster, type ClusterSettings } from '../../kafka/cluster.ts'
import { UnavailableError } from '../../kafka/errors.ts'
import type { LogRecord } from '../../kafka/log-record.ts'
import { listTopicOffsets } from '../../kafka/offsets.ts'
import { readSpans } from '../../kafka/reader.ts'
import { InputError } from '../../schemas/errors.ts'
import { readHeader, type WireHeader } from '../../schemas/wire.ts'
import type { WorkerSettings } from './pipeline.ts'

/** Of each partition. */
const SAMPLED_OFFSETS = 20

/** Called before records are processed. It throws to leave them where they are. */
export type InputGuard = (records: readonly LogRecord[]) => Promise<void>

/**
 * For a worker with no registry. It holds back records in Confluent's format while the topic has such frames and no
 * others, so nothing that could be assessed ever waits. Among frames that the worker can read, they are rejected.
 */
export function missingRegistryGuard(topic: string, { cluster, until }: WorkerSettings): InputGuard {
  let hasReadableFrames = false
  return async (records) => {
    if (hasReadableFrames) return
    const encodings = encodingsOf(records.filter(({ source }) => source.startsWith(`${topic}/`)))
    // Events count too, since one that is passed over is never applied.
    if (!encodings.has('single-object') && encodingsOf(records).has('confluent'))
      for (const encoding of await newestEncodings(cluster, topic)) encodings.add(encoding)
    hasReadableFrames = encodings.has('single-object')
    if (hasReadableFrames || !encodings.has('confluent')) return
    const problem = `The frames in ${topic} are in Confluent's format, and are left unread. Give the worker --registry.`
    throw until === 'idle' ? new InputError('missing-registry', problem) : new UnavailableError(problem)
  }
}

function encodingsOf(records: readonly LogRecord[]): Set<WireHeader['kind']> {
  return new Set(records.flatMap(({ bytes, refusal }) => (bytes && !refusal ? readHeader(bytes).kind : [])))
}

/** Of the last few records of each partition. */
export async function newestEncodings(settings: ClusterSettings, topic: string): Promise<Set<WireHeader['kind']>> {
  await using cluster = new Cluster(settings)
  const starts = await listTopicOffsets(cluster, topic, 'start')
  const ends = await listTopicOffsets(cluster, topic, 'stable-end')
  const from = starts.map((start, index) => ({
    ...start,
    offset: Math.max(start.offset, ends[index].offset - SAMPLED_OFFSETS),
  }))
  let encodings = new Set<WireHeader['kind']>()
  for await (const { records } of readSpans(settings, from, ends)) encodings = encodings.union(encodingsOf(records))
  return encodings
}
