import { intoBatches, type OutgoingRecord, Producer, sizeOf } from '../../kafka/producer.ts'
import { unreadable } from '../../runtime/kafka/input-decoder.ts'
import { type TopicWriter, topicWriter } from '../../runtime/kafka/topic-writer.ts'
import { Task } from '../../runtime/task.ts'
import { messageOf } from '../../schemas/errors.ts'
import { type Frame, frameSchema, sampleCountOf, sliceFrame } from '../../schemas/frame.ts'
import type { Input } from '../../schemas/input.ts'
import { type Rejected, rejectedSchema } from '../../schemas/rejected.ts'
import { type Connection, connect, DEFAULT_COMPRESSION, type KafkaSettings } from './connection.ts'

/** Brokers take records of up to 1 MB by default. A larger frame is cut in time, which changes no fault. */
const MAX_RECORD_BYTES = 900 * 1024
const SEND_BYTES = 2 << 20

/** Sends records in order, without delay. Those that come while the broker takes the last ones go together. */
class Outbox {
  readonly #producer: Producer
  #records: OutgoingRecord[] = []
  #bytes = 0
  /** It stays rejected after a failure, so that no later record is sent after a lost one. */
  #sending: Promise<void> | undefined

  constructor(producer: Producer) {
    this.#producer = producer
  }

  get isFull(): boolean {
    return this.#bytes >= SEND_BYTES
  }

  add(records: readonly OutgoingRecord[]): void {
    for (const record of records) {
      this.#records.push(record)
      this.#bytes += sizeOf(record)
    }
  }

  /** Starts sending. It waits only while the outbox is full, and throws if an earlier send has failed. */
  async send(): Promise<void> {
    if (this.#records.length > 0) this.#sending ??= this.#drain()
    await (this.isFull ? this.#sending : Promise.race([this.#sending ?? Promise.resolve(), Promise.resolve()]))
  }

  async finish(): Promise<void> {
    await this.send()
    await this.#sending
  }

  async #drain(): Promise<void> {
    while (this.#records.length > 0) {
      const batches = intoBatches(this.#records)
      this.#records = []
      this.#bytes = 0
      await this.#producer.send(batches)
    }
    this.#sending = undefined
  }
}

export function recordsOf(frame: Frame, write: TopicWriter<Frame>): OutgoingRecord[] {
  const record = write(frame)
  const count = sampleCountOf(frame)
  if (sizeOf(record) <= MAX_RECORD_BYTES || count < 2) return [record]
  const halves = [sliceFrame(frame, 0, count >> 1), sliceFrame(frame, count >> 1, count)]
  return halves.flatMap((half) => recordsOf(half, write))
}

export function frameWriter(
  { cluster, registry, names }: Connection,
  { compression = DEFAULT_COMPRESSION }: KafkaSettings,
  topology: string,
): Promise<TopicWriter<Frame>> {
  return topicWriter(cluster, registry, names.frames(topology), frameSchema, compression)
}

/** Resolves, with the number of frames, once the broker has them all. */
export async function publishFrames(
  settings: KafkaSettings,
  topology: string,
  frames: Iterable<Frame>,
): Promise<number> {
  await using connection = await connect(settings)
  const write = await frameWriter(connection, settings, topology)
  const outbox = new Outbox(await Producer.start(connection.cluster))
  let count = 0
  for (const frame of frames) {
    count++
    outbox.add(recordsOf(frame, write))
    if (outbox.isFull) await outbox.send()
  }
  await outbox.finish()
  return count
}

export interface Published {
  readonly topic: string
  readonly frames: number
  readonly rejected: number
  readonly firstRejected: Rejected | undefined
}

/** Sends what a reader of files gives: frames to their topic, and unreadable rows to the rejected topic. */
export async function publishInputs(
  settings: KafkaSettings,
  topology: string,
  batches: AsyncIterable<readonly Input[]>,
): Promise<Published> {
  await using connection = await connect(settings)
  const { cluster, registry, names } = connection
  const write = await frameWriter(connection, settings, topology)
  const writeRejected = await topicWriter(cluster, registry, names.rejected, rejectedSchema)
  const outbox = new Outbox(await Producer.start(cluster))
  // With no steps, a task only builds the rejection records, as `analyze` would.
  const rejecter = new Task({ name: topology, steps: [] })
  let [frames, rejected] = [0, 0]
  let firstRejected: Rejected | undefined
  for await (const batch of batches) {
    const unusable = batch.filter(({ kind }) => kind === 'unreadable')
    for (const input of batch) {
      if (input.kind !== 'frame') continue
      try {
        outbox.add(recordsOf(input.frame, write))
        frames++
      } catch (error) {
        const reason = `Avro cannot hold this frame: ${messageOf(error)}. Are its times in microseconds?`
        unusable.push(unreadable('undecodable', reason, input.origin))
      }
    }
    const rejections = (await rejecter.process(unusable)).rejected
    rejected += rejections.length
    firstRejected ??= rejections[0]
    outbox.add(rejections.map(writeRejected))
    await outbox.send()
  }
  await outbox.finish()
  return { topic: names.frames(topology), frames, rejected, firstRejected }
}
