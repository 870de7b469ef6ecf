import { partitionCountOf } from '../../kafka/admin.ts'
import { listTopicOffsets } from '../../kafka/offsets.ts'
import { readSpans } from '../../kafka/reader.ts'
import { applyStateRecords, decodeState, type State } from '../../runtime/kafka/state-topic.ts'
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
  const latest = new Map<number, State>()
  const stateOf = (partition: number, key: string): State | undefined => {
    if (!keyStarts.some((start) => key.startsWith(start))) return undefined
    return latest.get(partition) ?? latest.set(partition, new Map()).get(partition)
  }
  for await (const { partition, records } of readSpans(settings.cluster, starts, ends, signal))
    applyStateRecords(partition, records, stateOf)
  signal?.throwIfAborted()
  return Array.from(latest.values(), (own) => Array.from(own.values(), decodeState))
}
