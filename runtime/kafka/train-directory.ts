// What the other partitions hold of a train: its state, or frames that they have yet to process.
import type { LogRecord } from '../../kafka/log-record.ts'
import { committedOffsets, listOffsets } from '../../kafka/offsets.ts'
import { readSpans } from '../../kafka/reader.ts'
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import { collectIfDue } from '../garbage.ts'
import { eventOffsetIn, statePartitionIn, wantedTrainIn } from './checkpoint.ts'
import type { OwnedPartition } from './owned-partition.ts'
import type { Pipeline } from './pipeline.ts'
import type { SessionContext } from './session.ts'
import { lastCheckpoints, type Placement } from './state-topic.ts'

/** Ten times the trains that a task can hold. It limits memory when a sender makes up keys. */
const MAX_SCANNED_KEYS = 50_000

/** A partition as it last committed, or as it is now if this worker owns it. */
export interface Peer extends Placement {
  readonly inputOffset: number
  readonly eventOffset: number
  readonly wantedTrain: string | undefined
}

/** The keys in a stretch of one partition's unprocessed input, with the first and last offset of each. */
interface Scan {
  nextOffset: number
  readonly keys: Map<string, { readonly first: number; last: number }>
}

export class TrainDirectory {
  readonly #context: SessionContext<Pipeline>
  readonly #owned: ReadonlyMap<number, OwnedPartition>
  readonly #scans = new Map<number, Scan>()

  constructor(context: SessionContext<Pipeline>, owned: ReadonlyMap<number, OwnedPartition>) {
    this.#context = context
    this.#owned = owned
  }

  /** Leaves out a partition that has made no commit yet. */
  async peers(partitions: readonly number[], which: 'stable' | 'latest'): Promise<Peer[]> {
    const { cluster, pipeline } = this.#context
    const remote = partitions.filter((partition) => !this.#owned.has(partition))
    const committed =
      remote.length > 0
        ? await committedOffsets(cluster, pipeline.group, pipeline.inputTopic, remote, which)
        : undefined
    return partitions.flatMap((partition): Peer | [] => {
      const { offset: inputOffset = 0, note = '' } = committed?.get(partition) ?? {}
      const statePartition = statePartitionIn(note)
      if (statePartition === undefined) return this.#owned.get(partition) ?? []
      return {
        partition,
        statePartition,
        inputOffset,
        eventOffset: eventOffsetIn(note),
        wantedTrain: wantedTrainIn(note),
      }
    })
  }

  /** All partitions but this one, with any that were just added. Undefined until each has made a commit. */
  async peersOf({ partition: own }: Placement): Promise<Peer[] | undefined> {
    const { cluster, pipeline } = this.#context
    const { partitionCount } = await cluster.describe(pipeline.inputTopic, 0)
    const others = [...Array(partitionCount).keys()].filter((partition) => partition !== own)
    const peers = await this.peers(others, 'latest')
    return peers.length === others.length ? peers : undefined
  }

  /**
   * The trains that these peers hold. Read the peers first: a partition writes a checkpoint with its first frame of a
   * train, so a train that is not listed here has no frame before their offsets.
   */
  async trainsHeldBy(peers: readonly Peer[]): Promise<Set<string>> {
    const { cluster, settings, pipeline, interrupted } = this.#context
    const remote = peers.filter(({ partition }) => !this.#owned.has(partition))
    const checkpoints = await lastCheckpoints(cluster, settings.cluster, pipeline.stateTopic!, remote, interrupted)
    return new Set(
      peers.flatMap(({ partition }) => [
        ...(this.#owned.get(partition)?.trains?.held ?? checkpoints.get(partition)?.trains ?? []),
      ]),
    )
  }

  /**
   * Tells whether a train has unprocessed frames in these peers that the broker took before `record`.
   * Within one millisecond, the partitions below `tiesBelow` count as earlier.
   */
  async framesBefore(
    record: LogRecord,
    peers: readonly Peer[],
    tiesBelow: number,
  ): Promise<(train: string) => boolean> {
    const { cluster, settings, pipeline, interrupted } = this.#context
    const logs = peers.map(({ partition }) => ({ topic: pipeline.inputTopic, partition }))
    const appendedMs = Math.max(0, Math.floor(record.receivedMicros / 1000))
    const starts = await listOffsets(cluster, logs, 'start')
    const before = await listOffsets(cluster, logs, { appendedMs })
    const through = await listOffsets(cluster, logs, { appendedMs: appendedMs + 1 })
    const bounds = logs.map((log, index) => {
      const { offset } = (log.partition < tiesBelow ? through : before)[index]
      return { ...log, offset: Math.min(offset, pipeline.spanOf?.(log.partition).untilOffset ?? Infinity) }
    })
    const from = peers.map(({ partition, inputOffset }, index) => {
      const firstOffset = Math.max(inputOffset, starts[index].offset)
      if (firstOffset >= (this.#scans.get(partition)?.nextOffset ?? 0))
        this.#scans.set(partition, { nextOffset: firstOffset, keys: new Map() })
      return { ...logs[index], offset: this.#scans.get(partition)!.nextOffset }
    })
    for await (const { partition, records, nextOffset } of readSpans(settings.cluster, from, bounds, interrupted)) {
      const scan = this.#scans.get(partition)!
      addKeys(scan, records)
      scan.nextOffset = nextOffset
      collectIfDue()
    }
    return (train) =>
      peers.some(({ partition, inputOffset }, index) => {
        const seen = this.#scans.get(partition)!.keys.get(train)
        return (
          seen !== undefined && seen.last >= inputOffset && Math.max(seen.first, inputOffset) < bounds[index].offset
        )
      })
  }
}

function addKeys({ keys }: Scan, records: readonly LogRecord[]): void {
  let key = ''
  for (const record of records) {
    // A train's frames come in runs, so few keys need be decoded.
    if (!record.hasKey(key)) key = record.key?.toString() ?? ''
    const seen = keys.get(key)
    if (seen) seen.last = record.position
    else if (keys.size < MAX_SCANNED_KEYS && key.length <= FRAME_LIMITS.nameLength)
      keys.set(key, { first: record.position, last: record.position })
  }
}
