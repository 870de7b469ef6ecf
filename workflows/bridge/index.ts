// Turns a topic that the user already has into frames, by the same mapping as files.
import { statedHoldRule } from '../../ingest/framing/held-values.ts'
import type { Mapping } from '../../ingest/index.ts'
import { Notes } from '../../ingest/notes.ts'
import { periodMicrosOf } from '../../ingest/rows/times.ts'
import { partitionCountOf } from '../../kafka/admin.ts'
import type { MergingPipeline } from '../../runtime/kafka/merging-session.ts'
import { MergingWorker } from '../../runtime/kafka/merging-worker.ts'
import { lossRecorder } from '../../runtime/kafka/topology-pipeline.ts'
import { emptyOutput } from '../../runtime/task.ts'
import type { AvroJson } from '../../schemas/avro.ts'
import { InputError } from '../../schemas/errors.ts'
import { MAX_REJECTED_BYTES, type Rejected } from '../../schemas/rejected.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import type { KafkaSettings } from '../kafka/connection.ts'
import { frameWriter, recordsOf } from '../kafka/publish.ts'
import { rejectedWriter, Supervisor, type WorkerOptions } from '../kafka/supervisor.ts'
import { ChangeLogCheck } from './change-log-check.ts'
import { valueDecoder } from './decoder.ts'
import { frameReader, type Message, type Rejection } from './frame-reader.ts'
import { Joiner } from './joiner.ts'
import { rereadSent } from './reread.ts'

/** Read again after a restart, so that records which share a whole second keep their places in it. */
const RECOUNT_MICROS = 5 * SECOND_MICROS

export interface BridgeRequest {
  readonly topic: string
  readonly topology: string
  readonly mapping: Mapping
  /** For Avro without a registry. */
  readonly schema?: AvroJson
  /** Records that reach the topic within this of each other are put in order, and joined. */
  readonly waitMs: number
  /** A new bridge passes over records with earlier timestamps. */
  readonly fromMicros?: number
}

export class Bridge extends Supervisor {
  constructor(kafka: KafkaSettings, request: BridgeRequest, options: WorkerOptions) {
    const { topic, topology, mapping, fromMicros } = request
    let messageOf = frameReader(mapping)
    const periodMicros = periodMicrosOf(mapping.time!)!
    const holdRule = statedHoldRule(mapping, periodMicros)
    super(kafka, options, async (connection, settings, metrics) => {
      const { cluster, registry, names } = connection
      if ([names.frames(topology), names.rejected].includes(topic)) {
        throw new InputError('bad-option', `The bridge writes to ${topic}. Name the topic that holds your own records.`)
      }
      if ((await partitionCountOf(cluster, topic)) === undefined) {
        throw new InputError('missing-topic', `The topic ${topic} does not exist. Check its name and --brokers.`)
      }
      const writeFrame = await frameWriter(connection, kafka, topology)
      const writers = { rejected: await rejectedWriter(connection, settings.log) }
      const decode = valueDecoder(registry, request.schema, topic)
      const newJoiner = (): Joiner => new Joiner(Object.keys(mapping.channels ?? {}), holdRule)
      let joiner = newJoiner()
      const changeLogCheck = mapping.onChange === undefined ? new ChangeLogCheck(periodMicros) : undefined
      const notes = new Notes((text) => settings.log.warn(text))
      const name = `bridge.${topology}.${topic}`
      const pipeline: MergingPipeline<Message> = {
        name,
        group: names.group(name),
        inputTopic: topic,
        start: fromMicros === undefined ? 'start' : { appendedMs: Math.max(0, Math.floor(fromMicros / 1000)) },
        waitMs: request.waitMs,
        recordLoss: lossRecorder({ name: topology, inputTopic: topic }, { writers }),
        async resume(partitions) {
          messageOf = frameReader(mapping, notes.add)
          joiner = newJoiner()
          if (!holdRule && periodMicros >= SECOND_MICROS) return
          const backMicros = holdRule
            ? Math.max(holdRule.holdMicros, ...holdRule.channelHoldsMicros.values())
            : RECOUNT_MICROS
          const sent = rereadSent({ cluster, settings: settings.cluster, topic }, partitions, backMicros)
          for await (const record of sent) {
            const message = await messageOf(record, decode)
            if (holdRule) joiner.restore(message, Date.now() * 1000)
          }
          joiner.endRestore()
        },
        async read(records) {
          const messages: Message[] = []
          for (const record of records) messages.push(await messageOf(record, decode))
          changeLogCheck?.add(messages.flatMap(({ frames }) => frames))
          metrics.processed(name, records, emptyOutput())
          return messages
        },
        release(due, waiting) {
          const { frames, taken, counts, rejections } = joiner.join(due, waiting, Date.now() * 1000)
          const rejected = rejections.map(([message, rejection]) => rejectedOf(topology, message, rejection))
          metrics.processed(name, [], { ...emptyOutput(), rejected, counts })
          const outputs = [
            ...frames.flatMap((frame) => recordsOf(frame, writeFrame)),
            ...rejected.map(writers.rejected),
          ]
          return { outputs, taken }
        },
      }
      return [new MergingWorker(pipeline, settings)]
    })
  }
}

function rejectedOf(topology: string, { record }: Message, { code, reason, cell }: Rejection): Rejected {
  const { source, position } = record
  const bytes = cell ? Buffer.from(cell.text) : (record.bytes ?? Buffer.alloc(0))
  const kept = {
    bytes: Buffer.from(bytes.subarray(0, MAX_REJECTED_BYTES)),
    truncated: bytes.length > MAX_REJECTED_BYTES,
  }
  return { topology, source, position, train: cell?.train ?? null, part: cell?.part || null, code, reason, ...kept }
}
