// What a replay has before it, found out before any work is done.
import type { LogRecord } from '../../kafka/log-record.ts'
import { committedOffsets, listTopicOffsets } from '../../kafka/offsets.ts'
import { readSpans } from '../../kafka/reader.ts'
import type { Topology } from '../../operators/topology.ts'
import { type History, HistorySelection } from '../../runtime/kafka/history-selection.ts'
import { InputDecoder } from '../../runtime/kafka/input-decoder.ts'
import { Task } from '../../runtime/task.ts'
import type { Input } from '../../schemas/input.ts'
import type { Connection, KafkaSettings } from '../kafka/connection.ts'
import type { Source } from './plan.ts'

const SAMPLE = { records: 4096, sliceRecords: 64, ms: 600 }

export interface Survey {
  readonly topology: string
  /** Offsets, so transaction markers and aborted records count too. */
  readonly records: number
  readonly remainingRecords: number
  /** For what remains, judged by a trial on the first records. */
  readonly bytes: number
  readonly seconds: number
  /** Partitions on which retention may have taken frames of the range. */
  readonly truncatedPartitions: number
  /** On those, frames are all there only if they arrived at or after this. Null if one has none left. */
  readonly wholeSinceMicros: number | null
}

interface Surveyed {
  readonly kafka: KafkaSettings
  readonly live: Connection
  readonly group: string
  readonly source: Source
}

export const recordsIn = ({ spans }: Source): number =>
  spans.reduce((sum, { fromOffset, endOffset }) => sum + endOffset - fromOffset, 0)

/** Of the whole group, whichever process does the work. */
export async function remainingIn({ live, group, source }: Omit<Surveyed, 'kafka'>): Promise<number> {
  const { topology, spans } = source
  const done = await committedOffsets(live.cluster, group, live.names.frames(topology), [...spans.keys()], 'latest')
  return spans.reduce((sum, { fromOffset, endOffset }, partition) => {
    return sum + Math.max(0, endOffset - (done.get(partition)?.offset ?? fromOffset))
  }, 0)
}

export async function survey(surveyed: Surveyed, topology: Topology, history: History): Promise<Survey> {
  const { kafka, live, source } = surveyed
  const starts = (await listTopicOffsets(live.cluster, live.names.frames(topology.name), 'start')).slice(
    0,
    source.spans.length,
  )
  const firstRecords = async (partition: number): Promise<readonly LogRecord[]> => {
    const [start, { fromOffset, endOffset }] = [starts[partition], source.spans[partition]]
    const [from, until] = [Math.max(start.offset, fromOffset), endOffset].map((offset) => [{ ...start, offset }])
    for await (const { records } of readSpans(kafka.cluster, from, until, AbortSignal.timeout(3000))) {
      if (records.length > 0) return records
    }
    return []
  }
  // Where a span starts after the oldest record, what was deleted is older than the range.
  const truncated = starts.filter(({ partition, offset }) => offset > 0 && source.spans[partition].fromOffset <= offset)
  let wholeSinceMicros = -Infinity
  for (const { partition } of truncated) {
    wholeSinceMicros = Math.max(wholeSinceMicros, (await firstRecords(partition))[0]?.receivedMicros ?? Infinity)
  }
  const remainingRecords = await remainingIn(surveyed)
  const sizes = source.spans.map(({ fromOffset, endOffset }) => endOffset - fromOffset)
  const sample = remainingRecords === 0 ? [] : await firstRecords(sizes.indexOf(Math.max(...sizes)))
  const sampleBytes = sample.reduce((sum, { bytes }) => sum + (bytes?.length ?? 0), 0)
  return {
    topology: topology.name,
    records: recordsIn(source),
    remainingRecords,
    bytes: Math.round((remainingRecords * sampleBytes) / Math.max(1, sample.length)),
    seconds: remainingRecords * (await secondsPerRecord(sample, new InputDecoder(live.registry), topology, history)),
    truncatedPartitions: truncated.length,
    wholeSinceMicros: Number.isFinite(wholeSinceMicros) ? wholeSinceMicros : null,
  }
}

/** As if every frame were in the range, since the first ones seldom are. */
async function secondsPerRecord(
  sample: readonly LogRecord[],
  decoder: InputDecoder,
  topology: Topology,
  history: History,
): Promise<number> {
  const task = new Task(topology)
  const selection = new HistorySelection({ ...history, fromMicros: null, toMicros: null }, Infinity, undefined)
  const marks = [{ ms: performance.now(), done: 0 }]
  for (let done = 0; done < Math.min(sample.length, SAMPLE.records) && performance.now() - marks[0].ms < SAMPLE.ms;) {
    const inputs: Input[] = []
    for (const record of sample.slice(done, done + SAMPLE.sliceRecords)) inputs.push(await decoder.frame(record))
    await task.process(selection.select(inputs, 0))
    marks.push({ ms: performance.now(), done: (done += inputs.length) })
  }
  // The first half is slowed by the compiler.
  const [middle, last] = [marks[(marks.length - 1) >> 1], marks.at(-1)!]
  return (last.ms - middle.ms) / 1000 / Math.max(1, last.done - middle.done)
}
