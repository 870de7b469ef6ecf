// Where each input partition's state lies. A worker cannot add partitions to the state topic, so an input partition that
// was added later shares one of them, and marks its keys with its number.
import type { Cluster, ClusterSettings } from '../../kafka/cluster.ts'
import type { LogRecord } from '../../kafka/log-record.ts'
import { listOffsets } from '../../kafka/offsets.ts'
import { readSpans } from '../../kafka/reader.ts'
import { InputError } from '../../schemas/errors.ts'
import { type StateRecord, stateSchema } from '../../schemas/state.ts'
import { decodeSingleObject } from '../../schemas/wire.ts'
import { type Checkpoint, CHECKPOINT_KEY, decodeCheckpoint } from './checkpoint.ts'

/** The latest value of each key. */
export type State = Map<string, Buffer>

export interface Placement {
  /** Of the input. */
  readonly partition: number
  readonly statePartition: number
}

export function storedKey({ partition, statePartition }: Placement, key: string): Buffer {
  return Buffer.from(partition === statePartition ? key : `${key}@${partition}`)
}

/** Applies a state partition's records to the states of their input partitions. `stateOf` may decline a key. */
export function applyStateRecords(
  statePartition: number,
  records: readonly LogRecord[],
  stateOf: (partition: number, key: string) => State | undefined,
): void {
  for (const record of records) {
    const stored = String(record.key)
    const mark = /@(\d+)$/.exec(stored)
    const key = mark ? stored.slice(0, mark.index) : stored
    const state = stateOf(mark ? Number(mark[1]) : statePartition, key)
    const { bytes } = record
    // Copied, because a view would keep its whole fetch in memory.
    if (bytes) state?.set(key, Buffer.from(bytes))
    else state?.delete(key)
  }
}

/** Reads back from the end, further each time, since a checkpoint is the last record of its transaction. */
export async function lastCheckpoints(
  cluster: Cluster,
  settings: ClusterSettings,
  topic: string,
  placements: readonly Placement[],
  signal: AbortSignal,
): Promise<Map<number, Checkpoint>> {
  const found = new Map<number, Checkpoint>()
  if (placements.length === 0) return found
  const logs = [...new Set(placements.map(({ statePartition }) => statePartition))].map((partition) => ({
    topic,
    partition,
  }))
  const starts = await listOffsets(cluster, logs, 'start')
  let ends = await listOffsets(cluster, logs, 'end')
  for (let count = 4; !signal.aborted; count *= 8) {
    const missing = placements.filter(({ partition }) => !found.has(partition))
    const from = ends.map((end, index) => {
      const isNeeded = missing.some(({ statePartition }) => statePartition === end.partition)
      return isNeeded ? { ...end, offset: Math.max(starts[index].offset, end.offset - count) } : end
    })
    if (from.every(({ offset }, index) => offset >= ends[index].offset)) break
    const states = new Map(missing.map(({ partition }): [number, State] => [partition, new Map()]))
    for await (const { partition, records } of readSpans(settings, from, ends, signal))
      applyStateRecords(partition, records, (owner, key) => (key === CHECKPOINT_KEY ? states.get(owner) : undefined))
    for (const [partition, state] of states)
      for (const value of state.values()) found.set(partition, decodeCheckpoint(value))
    ends = from
  }
  return found
}

export function decodeState(value: Buffer): StateRecord {
  try {
    return decodeSingleObject(stateSchema, value)
  } catch (cause) {
    const message = 'The state topic holds a record that this release cannot read. If a newer one wrote it, run that.'
    throw new InputError('incompatible-state', message, { cause })
  }
}
