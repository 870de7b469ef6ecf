import { partitionCountOf } from '../../kafka/admin.ts'
import { listTopicOffsets } from '../../kafka/offsets.ts'
import { readSpans } from '../../kafka/reader.ts'
import { decodeState } from '../../runtime/kafka/topology-pipeline.ts'
import { InputError } from '../../schemas/errors.ts'
import type { StateRecord } from '../../schemas/state.ts'
import { connect, type KafkaSettings } from './connection.ts'

/** What each partition's task last stored for these steps. It is safe beside running workers. */
export async function readStoredState(
  settings: KafkaSettings,
  topology: string,
  steps: readonly string[],
  signal?: AbortSignal,
): Promise<StateRecord[][]> {
  await using connection = await connect(settings)
  const { cluster, names } = connection
  const topic = names.state(topology)
  if ((await partitionCountOf(cluster, topic)) === undefined) {
    const remedy = 'Check --prefix. If it was deleted, see "A lost state topic" in docs/design/guarantees.md.'
    throw new InputError('missing-topic', `The topic ${topic} does not exist. ${remedy}`)
  }
  const starts = await listTopicOffsets(cluster, topic, 'start')
  const ends = await listTopicOffsets(cluster, topic, 'end')
  const keyStarts = steps.map((step) => JSON.stringify([step]).slice(0, -1))
  const latest = starts.map(() => new Map<string, Buffer>())
  for await (const { partition, records } of readSpans(settings.cluster, starts, ends, signal)) {
    for (const record of records) {
      const key = String(record.key)
      if (!keyStarts.some((start) => key.startsWith(start))) continue
      if (record.bytes) latest[partition].set(key, Buffer.from(record.bytes))
      else latest[partition].delete(key)
    }
  }
  signal?.throwIfAborted()
  return latest.map((own) => Array.from(own.values(), decodeState))
}
