// How far the workers have got with frames and events, going by their groups' committed offsets.
import type { LoggedEvent, WorkerReport } from '../../console/source.ts'
import { partitionCountOf } from '../../kafka/admin.ts'
import { hasCode } from '../../kafka/errors.ts'
import { MessageDecoder } from '../../kafka/message-decoder.ts'
import { committedOffsets, listTopicOffsets, type Position } from '../../kafka/offsets.ts'
import { readSpans } from '../../kafka/reader.ts'
import { eventOffsetIn } from '../../runtime/kafka/checkpoint.ts'
import { eventSchema, problemWithEvent } from '../../schemas/event.ts'
import type { Connection, KafkaSettings } from './connection.ts'
import { decodeAll } from './read.ts'

/** A frame that has waited this long counts as unassessed. A rebalance or a restart takes less. */
export const DEFAULT_LATE_AFTER_MS = 60_000

interface GroupProgress {
  readonly isBehind: boolean
  readonly eventOffset: number
}

export interface ProgressRequest {
  /** The topologies that have parts in the console. */
  readonly shown: readonly string[]
  /** Those that may have frames all the same. An account's ACLs may rightly leave them out. */
  readonly others: readonly string[]
  readonly lateAfterMs: number
  readonly onForbidden: (error: unknown) => void
}

export async function workerProgress(connection: Connection, request: ProgressRequest): Promise<WorkerReport> {
  const { shown, others, lateAfterMs, onForbidden } = request
  const report = { unassessed: [] as string[], unchecked: [] as string[], eventOffsets: new Map<string, number>() }
  for (const topology of new Set([...shown, ...others])) {
    try {
      const progress = await groupProgress(connection, topology, lateAfterMs)
      if (progress?.isBehind) report.unassessed.push(topology)
      if (progress) report.eventOffsets.set(topology, progress.eventOffset)
    } catch (error) {
      if (!hasCode(error, 'TOPIC_AUTHORIZATION_FAILED', 'GROUP_AUTHORIZATION_FAILED')) throw error
      if (!shown.includes(topology)) continue
      report.unchecked.push(topology)
      onForbidden(error)
    }
  }
  return report
}

async function groupProgress(
  { cluster, names }: Connection,
  topology: string,
  lateAfterMs: number,
): Promise<GroupProgress | undefined> {
  const topic = names.frames(topology)
  if ((await partitionCountOf(cluster, topic)) === undefined) return undefined
  const starts = await listTopicOffsets(cluster, topic, 'start')
  const due = await listTopicOffsets(cluster, topic, { appendedMs: Date.now() - lateAfterMs })
  const committed = await committedOffsets(cluster, names.group(topology), topic, [...starts.keys()], 'latest')
  return {
    isBehind: starts.some(({ partition, offset }) => {
      return Math.max(offset, committed.get(partition)?.offset ?? 0) < due[partition].offset
    }),
    eventOffset: Math.min(...starts.map(({ partition }) => eventOffsetIn(committed.get(partition)?.note ?? ''))),
  }
}

/** The usable events from an offset to the topic's present end, and that end. */
export async function eventsSince(
  settings: KafkaSettings,
  { cluster, registry, names }: Connection,
  fromOffset: number,
): Promise<{ events: LoggedEvent[]; end: Position }> {
  const [start] = await listTopicOffsets(cluster, names.events, 'start')
  const [end] = await listTopicOffsets(cluster, names.events, 'stable-end')
  const events: LoggedEvent[] = []
  if (fromOffset === end.offset) return { events, end }
  const decoder = new MessageDecoder(eventSchema, registry)
  const from = fromOffset > start.offset && fromOffset < end.offset ? { ...start, offset: fromOffset } : start
  for await (const { records } of readSpans(settings.cluster, [from], [end])) {
    for (const record of records) {
      const [event] = await decodeAll(decoder, [record], () => {})
      if (event && !problemWithEvent(event)) events.push({ event, offset: record.position })
    }
  }
  return { events, end }
}
