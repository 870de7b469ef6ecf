// Topics of the small `gauge` topology on the real broker, workers for them, and the embedded driver as the reference.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { pino } from 'pino'
import { expect, onTestFinished } from 'vitest'
import { Cluster } from '../../kafka/cluster.ts'
import { committedOffsets, listTopicOffsets } from '../../kafka/offsets.ts'
import { intoBatches, Producer } from '../../kafka/producer.ts'
import { readSpans } from '../../kafka/reader.ts'
import type { Topology } from '../../operators/topology.ts'
import { type FeedEntry, runEmbedded } from '../../runtime/embedded.ts'
import { isGroupIdle } from '../../runtime/kafka/idle.ts'
import { namesUnder } from '../../runtime/kafka/names.ts'
import { DEFAULT_TIMING } from '../../runtime/kafka/pipeline.ts'
import { topicWriter } from '../../runtime/kafka/topic-writer.ts'
import { type Frame, frameSchema } from '../../schemas/frame.ts'
import * as kafka from '../../workflows/kafka/index.ts'
import type { RecordKind, RecordOf } from '../../workflows/kafka/read.ts'
import { around, frameAt, gauge } from './gauge.ts'
import type { ChildSettings } from './gauge-worker.ts'
import { brokers, eventually, freshPrefix } from './kafka.ts'

const FRAME_SECONDS = 30

/**
 * Frames `from` up to `to` of each of two parts on each train. Each gives a health record that counts the samples so
 * far, so a frame that is lost or counted twice shows in all later ones. Faults open and close now and then.
 */
export function fleetFrames(from: number, to: number, trains = 8): Frame[] {
  const frames: Frame[] = []
  for (let index = from; index < to; index++) {
    for (let train = 0; train < trains; train++) {
      for (const part of ['car1/bogie1', 'car1/bogie2']) {
        const isWorn = part === 'car1/bogie1' && (index + 7 * train) % 50 >= 47
        frames.push(frameAt(index * FRAME_SECONDS, around(isWorn ? 2 : 0, FRAME_SECONDS), { train: `T${train}`, part }))
      }
    }
  }
  return frames
}

/** Order is promised within a train, and the sort is stable. */
export const byTrain = <T extends { train: string | null }>(records: T[]) =>
  records.toSorted((a, b) => String(a.train).localeCompare(String(b.train)))

export async function recordsOn<Kind extends RecordKind>(settings: kafka.KafkaSettings, kind: Kind) {
  const batches = await Array.fromAsync(kafka.readRecords(settings, kind, { from: 'start', until: 'end' }))
  return batches.flat() as RecordOf<Kind>[]
}

/** All that it starts ends with the test. */
export async function startRig({
  partitionCount = 4,
  broker = brokers,
  registry = undefined as string | undefined,
  retentionMicros = undefined as number | undefined,
} = {}) {
  const settings = {
    cluster: { brokers: [broker] },
    prefix: freshPrefix(),
    registry: registry ? { url: registry } : undefined,
  }
  const topics = await kafka.ensureTopics(settings, { topologies: ['gauge'], partitionCount, retentionMicros })
  const names = namesUnder(settings.prefix)
  const cluster = new Cluster(settings.cluster)
  onTestFinished(() => cluster[Symbol.asyncDispose]())
  const read = <Kind extends RecordKind>(kind: Kind) => recordsOn(settings, kind)

  function startWorker(options: Partial<kafka.WorkerOptions & kafka.KafkaSettings & { topology: Topology }> = {}) {
    const stopping = new AbortController()
    const logs: Record<string, any>[] = []
    const worker = new kafka.Worker({ ...settings, ...options }, [options.topology ?? gauge()], {
      ...DEFAULT_TIMING,
      until: 'stopped',
      acceptedLosses: [],
      log: pino({}, { write: (line) => void logs.push(JSON.parse(line)) }),
      ...options,
    })
    const done = worker.run(stopping.signal)
    let failure: unknown
    done.catch((error) => (failure = error))
    const stop = () => (stopping.abort(), done)
    onTestFinished(() => stop().catch(() => {}))
    const partitions = () => {
      if (failure) throw failure
      const status = worker.statuses().find(({ pipeline }) => pipeline === 'gauge')
      return status?.phase.kind === 'running' ? status.partitions.map(({ partition }) => partition) : []
    }
    return { worker, done, stop, logs, partitions }
  }

  /** A worker in a process of its own, which can be killed or frozen. */
  function spawnWorker(options: Omit<ChildSettings, 'kafka'>) {
    const script = new URL('gauge-worker.ts', import.meta.url).pathname
    const child = spawn(process.execPath, [script, JSON.stringify({ ...options, kafka: settings })], {
      stdio: ['ignore', 'pipe', 'inherit'],
      // Starting is most of what these workers cost.
      env: { NODE_COMPILE_CACHE: join(tmpdir(), 'wheeltapper-compile-cache'), ...process.env },
    })
    const lines: string[] = []
    child.stdout.setEncoding('utf8').on('data', (text: string) => lines.push(...text.split('\n')))
    onTestFinished(() => void child.kill('SIGKILL'))
    const said = (word: string) => eventually(() => lines.includes(word))
    return { child, said, exited: once(child, 'exit') }
  }

  async function committedCount() {
    const partitions = Array.from({ length: partitionCount }, (_, partition) => partition)
    const offsets = await committedOffsets(cluster, names.group('gauge'), names.frames('gauge'), partitions, 'latest')
    return [...offsets.values()].reduce((sum, { offset }) => sum + offset, 0)
  }

  return {
    settings,
    names,
    cluster,
    read,
    startWorker,
    spawnWorker,
    committedCount,
    frameSchemaId: topics[0].schemaId!,
    runUntilIdle: (options: Parameters<typeof startWorker>[0] = {}) => startWorker({ ...options, until: 'idle' }).done,
    publish: (frames: Frame[]) => kafka.publishFrames(settings, 'gauge', frames),
    /** As a gateway with a partitioner of its own would. */
    async publishTo(partitionOf: (frame: Frame) => number, frames: Frame[]) {
      const write = await topicWriter(cluster, undefined, names.frames('gauge'), frameSchema)
      const records = frames.map((frame) => ({ ...write(frame), partition: partitionOf(frame) }))
      await cluster.describe(names.frames('gauge'), 0)
      await (await Producer.start(cluster)).send(intoBatches(records))
      // The broker's clock, which orders records across partitions, counts milliseconds.
      await sleep(2)
    },
    allCommitted: () =>
      eventually(() =>
        isGroupIdle(cluster, {
          group: names.group('gauge'),
          inputTopic: names.frames('gauge'),
          eventsTopic: names.events,
        }),
      ),
    committed: (count: number) => eventually(async () => (await committedCount()) >= count),
    async rawRecords(topic: string) {
      const [starts, ends] = [
        await listTopicOffsets(cluster, topic, 'start'),
        await listTopicOffsets(cluster, topic, 'end'),
      ]
      return (await Array.fromAsync(readSpans(settings.cluster, starts, ends))).flatMap(({ records }) => records)
    },
    async sendRaw(topic: string, values: (Buffer | null)[], key: string | null = null, partition = 0) {
      const records = values.map((value) => ({ topic, partition, key: key === null ? null : Buffer.from(key), value }))
      await (await Producer.start(cluster)).send(intoBatches(records))
    },
    /** Health and faults on the topics equal those of one undisturbed task. */
    async expectSameAsEmbedded(feed: FeedEntry[], topology = gauge()) {
      const expected = await runEmbedded(topology, feed)
      expect(expected.health.length).toBeGreaterThan(0)
      // As text, which is compared far faster than objects, and shows the first difference as plainly.
      const linesOf = (records: { train: string }[]) =>
        byTrain(records).map((record) => JSON.stringify(record, sortedKeys))
      expect(linesOf(await read('health'))).toEqual(linesOf(expected.health))
      expect(linesOf(await read('faults'))).toEqual(linesOf(expected.faults))
      return expected
    },
  }
}

const sortedKeys = (_key: string, value: unknown) =>
  value && typeof value === 'object' && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value

export type Rig = Awaited<ReturnType<typeof startRig>>
