import type { ClusterSettings, TopicPartition } from './cluster.ts'
import type { LogRecord } from './log-record.ts'
import type { Position } from './offsets.ts'
import { CommittedReader } from './reader.ts'

interface Queue {
  readonly untilOffset: number
  isDone: boolean
  clockMicros: number
  readonly held: { readonly record: LogRecord; readonly micros: number }[]
}

/** Like `readSpans`, but in the order of the records' timestamps across all partitions. */
export async function* readInTimeOrder(
  settings: ClusterSettings,
  from: readonly Position[],
  until: readonly Position[],
  signal?: AbortSignal,
): AsyncGenerator<LogRecord[]> {
  const spans = from.map((position, index) => ({ ...position, untilOffset: until[index].offset }))
  const queues = new Map<string, Queue>(
    spans.map(({ topic, partition, offset, untilOffset }) => [
      `${topic}/${partition}`,
      { untilOffset, isDone: offset >= untilOffset, clockMicros: -Infinity, held: [] },
    ]),
  )
  const queueOf = ({ topic, partition }: TopicPartition): Queue => queues.get(`${topic}/${partition}`)!
  const wants = (partition: TopicPartition): boolean => queueOf(partition).held.length === 0
  await using reader = new CommittedReader(settings, spans, { wants, maxPartitionBytes: 1 << 20 })
  for await (const answer of reader.read(signal)) {
    for (const fetched of answer) {
      const queue = queueOf(fetched)
      // A partition's clock never goes back, so that its own order is kept.
      for (const record of fetched.records)
        queue.held.push({ record, micros: (queue.clockMicros = Math.max(queue.clockMicros, record.receivedMicros)) })
      queue.isDone = fetched.nextOffset >= queue.untilOffset
    }
    const dueMicros = Math.min(...queues.values().map(({ isDone, clockMicros }) => (isDone ? Infinity : clockMicros)))
    const due = [...queues.values()].flatMap(({ held }) =>
      held.splice(0, held.findLastIndex(({ micros }) => micros <= dueMicros) + 1),
    )
    if (due.length > 0) yield due.sort((a, b) => a.micros - b.micros).map(({ record }) => record)
  }
}
