// Turns a topic that the user already has into frames, by the same mapping as files.
import type { Mapping } from '../../ingest/index.ts'
import { partitionCountOf } from '../../kafka/admin.ts'
import type { MergingPipeline } from '../../runtime/kafka/merging-session.ts'
import { MergingWorker } from '../../runtime/kafka/merging-worker.ts'
import { topicWriter } from '../../runtime/kafka/topic-writer.ts'
import { lossRecorder } from '../../runtime/kafka/topology-pipeline.ts'
import { emptyOutput, Task } from '../../runtime/task.ts'
import type { AvroJson } from '../../schemas/avro.ts'
import { InputError } from '../../schemas/errors.ts'
import { type Frame, frameSchema } from '../../schemas/frame.ts'
import type { Rejected } from '../../schemas/rejected.ts'
import type { KafkaSettings } from '../kafka/connection.ts'
import { recordsOf } from '../kafka/publish.ts'
import { rejectedWriter, Supervisor, type WorkerOptions } from '../kafka/supervisor.ts'
import { valueDecoder } from './decoder.ts'
import { frameReader } from './frame-reader.ts'
import { Joiner } from './joiner.ts'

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

/** What became of a record. `ignored` is a tombstone, or a signal that the mapping leaves out. */
type Item = Frame | { readonly rejected: Rejected } | { readonly ignored: true }

const isFrame = (item: Item): item is Frame => 'channels' in item

export class Bridge extends Supervisor {
  constructor(kafka: KafkaSettings, request: BridgeRequest, options: WorkerOptions) {
    const { topic, topology, mapping, fromMicros } = request
    const frameOf = frameReader(mapping)
    super(kafka, options, async (connection, settings, metrics) => {
      const { cluster, registry, names } = connection
      if ([names.frames(topology), names.rejected].includes(topic)) {
        throw new InputError('bad-option', `The bridge writes to ${topic}. Name the topic that holds your own records.`)
      }
      if ((await partitionCountOf(cluster, topic)) === undefined) {
        throw new InputError('missing-topic', `The topic ${topic} does not exist. Check its name and --brokers.`)
      }
      const writeFrame = await topicWriter(cluster, registry, names.frames(topology), frameSchema)
      const writers = { rejected: await rejectedWriter(connection, settings.log) }
      const decode = valueDecoder(registry, request.schema)
      // With no steps, a task only builds the rejection records.
      const rejecter = new Task({ name: topology, steps: [] })
      const joiner = new Joiner(Object.keys(mapping.channels ?? {}))
      const name = `bridge.${topology}.${topic}`
      let hasIgnored = false
      const pipeline: MergingPipeline<Item> = {
        name,
        group: names.group(name),
        inputTopic: topic,
        start: fromMicros === undefined ? 'start' : { appendedMs: Math.max(0, Math.floor(fromMicros / 1000)) },
        waitMs: request.waitMs,
        recordLoss: lossRecorder({ name: topology, inputTopic: topic }, { writers }),
        async read(records) {
          const items: Item[] = []
          for (const record of records) {
            const read = await frameOf(record, decode)
            if (read && 'kind' in read) items.push({ rejected: (await rejecter.process([read])).rejected[0] })
            else items.push(read ?? { ignored: true })
            if (read || hasIgnored || !record.bytes) continue
            settings.log.warn({ source: record.source, position: record.position }, 'Passing over unmapped signals.')
            hasIgnored = true
          }
          metrics.processed(name, records, emptyOutput())
          return items
        },
        release(due, waiting) {
          const readings = due.filter(isFrame)
          const { frames, taken, repeats } = joiner.join(readings, waiting.filter(isFrame), Date.now() * 1000)
          const rejected = due.flatMap((item) => ('rejected' in item ? item.rejected : []))
          const processed = readings.length + taken.size - repeats
          const counts = { processed, duplicate: repeats, rejected: rejected.length }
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
