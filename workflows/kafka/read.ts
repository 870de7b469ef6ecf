// Readers outside any group. They see committed records only, and leave nothing behind on the broker.
import { followTopic } from '../../kafka/follow-topic.ts'
import type { LogRecord } from '../../kafka/log-record.ts'
import { MessageDecoder } from '../../kafka/message-decoder.ts'
import { listTopicOffsets } from '../../kafka/offsets.ts'
import { NO_REGISTRY } from '../../kafka/readers-by-id.ts'
import { readInTimeOrder } from '../../kafka/time-order.ts'
import { InputDecoder } from '../../runtime/kafka/input-decoder.ts'
import type { Schema } from '../../schemas/avro.ts'
import { InputError } from '../../schemas/errors.ts'
import { eventSchema } from '../../schemas/event.ts'
import { faultSchema } from '../../schemas/fault.ts'
import { healthSchema } from '../../schemas/health.ts'
import type { Input } from '../../schemas/input.ts'
import { noProgress, type Progress } from '../../schemas/progress.ts'
import { rejectedSchema } from '../../schemas/rejected.ts'
import { connect, type KafkaSettings } from './connection.ts'

export const RECORD_SCHEMAS = {
  health: healthSchema,
  faults: faultSchema,
  rejected: rejectedSchema,
  events: eventSchema,
}
export type RecordKind = keyof typeof RECORD_SCHEMAS
export type RecordOf<Kind extends RecordKind> = NonNullable<(typeof RECORD_SCHEMAS)[Kind]['valueType']>

export interface Reading {
  readonly from: 'start' | 'now'
  /** `end` is the topic's end when reading begins. */
  readonly until: 'end' | 'stopped'
  readonly signal?: AbortSignal
  /** Told of each record that cannot be decoded, which is then passed over. By default, reading fails there. */
  readonly onUnreadable?: (problem: string) => void
}

/** A topic's records, in order for each train. */
export async function* readRecords<Kind extends RecordKind>(
  settings: KafkaSettings,
  kind: Kind,
  { from, until, signal, onUnreadable }: Reading,
): AsyncGenerator<RecordOf<Kind>[]> {
  await using connection = await connect(settings)
  const { cluster, registry, names } = connection
  const decoder = new MessageDecoder(RECORD_SCHEMAS[kind] as Schema<RecordOf<Kind>>, registry)
  await registry?.check()
  // From the stable end, so that what an open transaction holds is seen if it commits.
  const starts = await listTopicOffsets(cluster, names[kind], from === 'start' ? 'start' : 'stable-end')
  const ends = await listTopicOffsets(cluster, names[kind], 'end')
  // Once the topic has been given more partitions, a train's records lie in two of them.
  for await (const records of readInTimeOrder(settings.cluster, starts, ends, signal))
    yield await decodeAll(decoder, records, onUnreadable)
  if (until === 'end') return
  for await (const records of followTopic(cluster, settings.cluster, ends, signal))
    yield await decodeAll(decoder, records, onUnreadable)
}

export async function decodeAll<T>(
  decoder: MessageDecoder<T>,
  records: readonly LogRecord[],
  onUnreadable: Reading['onUnreadable'],
): Promise<T[]> {
  const values: T[] = []
  for (const record of records) {
    const { bytes, source, position, refusal } = record
    const value = refusal ?? decoder.decodeNow(bytes) ?? (await decoder.decode(bytes, record.topic))
    if (!(value instanceof InputError)) values.push(value)
    else {
      const problem = `Offset ${position} of ${source} cannot be read. ${value.message}`
      // A missing --registry would pass over every record, which would look like an empty topic.
      if (!onUnreadable || value === NO_REGISTRY) throw new InputError(value.code, problem)
      onUnreadable(problem)
    }
  }
  return values
}

/** A topology's frames up to the topic's present end, in order for each train. Each iteration reads the same ones. */
export async function openFrames(
  settings: KafkaSettings,
  topology: string,
  progress: Progress = noProgress,
): Promise<AsyncIterable<Input[]>> {
  await using connection = await connect(settings)
  const { cluster, registry, names } = connection
  await registry?.check()
  const topic = names.frames(topology)
  const starts = await listTopicOffsets(cluster, topic, 'start')
  const ends = await listTopicOffsets(cluster, topic, 'end')
  const total = ends.reduce((sum, { offset }, index) => sum + offset - starts[index].offset, 0)
  const decoder = new InputDecoder(registry)
  return {
    async *[Symbol.asyncIterator]() {
      let done = 0
      // A train may have moved from one partition to another.
      for await (const records of readInTimeOrder(settings.cluster, starts, ends)) {
        const inputs: Input[] = []
        for (const record of records) inputs.push(decoder.frameNow(record) ?? (await decoder.frame(record)))
        progress(`Reading ${topic}`, (done += records.length), total)
        if (inputs.length > 0) yield inputs
      }
    },
  }
}
