import type { TopicDescription } from '../../kafka/cluster.ts'
import { type CommittedOffset, listOffsets, type Position } from '../../kafka/offsets.ts'
import { readSpans } from '../../kafka/reader.ts'
import { pause } from '../../kafka/waiting.ts'
import { limitYoungGeneration, collectIfDue } from '../garbage.ts'
import { type Checkpoint, CHECKPOINT_KEY, checkpointOffsetIn, decodeCheckpoint, eventOffsetIn } from './checkpoint.ts'
import { inputReplaced, lostCheckpoint, lostKeys, lostState, partitionCountChanged } from './losses.ts'
import { OwnedPartition } from './owned-partition.ts'
import type { Pipeline } from './pipeline.ts'
import type { SessionContext } from './session.ts'

export interface RestoreContext extends SessionContext<Pipeline> {
  /** The input as the worker found it. */
  readonly input: TopicDescription & { readonly eventsTopicId: string | null }
}

type State = Map<string, Buffer>

/** What is left to read of one partition of the state topic. */
interface StateLog {
  from: Position
  readonly to: Position
}

/** A replaced leader answers from its old log until it learns that it was replaced. */
const STALE_LEADER = { rereads: 3, pauseMs: 1000 }
/** Partitions are restored in rounds to limit peak memory, since state is held twice while it is restored. */
const ROUNDS = 6

/**
 * Rebuilds tasks at their last checkpoints. Gives none if interrupted.
 * `committed` must have been read as stable first, so that the last owner's final transaction has been decided.
 */
export async function restore(
  context: RestoreContext,
  partitions: readonly number[],
  committed: ReadonlyMap<number, CommittedOffset>,
): Promise<OwnedPartition[]> {
  const { pipeline, cluster, interrupted, setPhase } = context
  const inputs = partitions.map((partition) => ({ topic: pipeline.inputTopic, partition }))
  const starts = await listOffsets(cluster, inputs, 'start')
  const logs = await locateStates(context, partitions)
  const report = (): void =>
    setPhase({
      kind: 'restoring',
      remainingRecords: logs.reduce((sum, { from, to }) => sum + to.offset - from.offset, 0),
    })
  const owned: OwnedPartition[] = []
  const roundSize = Math.ceil(partitions.length / ROUNDS)
  for (let first = 0; first < starts.length; first += roundSize) {
    const round = starts.slice(first, first + roundSize)
    const own = logs.filter(({ from }) => round.some(({ partition }) => partition === from.partition))
    const states = await readStates(context, own, report)
    await rereadStale(context, states, committed)
    if (interrupted.aborted) return []
    for (const { partition, offset } of round)
      owned.push(resume(context, partition, states.get(partition) ?? new Map(), committed.get(partition), offset))
  }
  return owned
}

async function locateStates({ pipeline, cluster }: RestoreContext, partitions: readonly number[]): Promise<StateLog[]> {
  const { stateTopic: topic } = pipeline
  if (topic === undefined) return []
  const logs = partitions.map((partition) => ({ topic, partition }))
  const starts = await listOffsets(cluster, logs, 'start')
  // The stable end is not enough: a dead worker's open transaction holds it below state that was committed later.
  const ends = await listOffsets(cluster, logs, 'end')
  return starts.map((from) => ({ from, to: ends.find(({ partition }) => partition === from.partition)! }))
}

async function readStates(
  { settings, interrupted }: RestoreContext,
  logs: readonly StateLog[],
  report?: () => void,
): Promise<Map<number, State>> {
  const states = new Map(logs.map(({ from }): [number, State] => [from.partition, new Map()]))
  const [starts, ends] = [logs.map(({ from }) => from), logs.map(({ to }) => to)]
  for await (const { partition, records, nextOffset } of readSpans(settings.cluster, starts, ends, interrupted)) {
    const state = states.get(partition)!
    for (const { key, bytes } of records) {
      // Copied, because a view would keep its whole fetch in memory.
      if (bytes) state.set(String(key), Buffer.from(bytes))
      else state.delete(String(key))
    }
    const log = logs.find(({ from }) => from.partition === partition)!
    log.from = { ...log.from, offset: nextOffset }
    report?.()
    limitYoungGeneration()
    collectIfDue()
  }
  return states
}

async function rereadStale(
  context: RestoreContext,
  states: Map<number, State>,
  committed: ReadonlyMap<number, CommittedOffset>,
): Promise<void> {
  const { cluster, interrupted } = context
  for (let reread = 0; reread < STALE_LEADER.rereads && !interrupted.aborted; reread++) {
    const behind = [...states].flatMap(([partition, state]) =>
      isBehind(storedIn(state), committed.get(partition)) ? partition : [],
    )
    if (behind.length === 0) return
    await pause(STALE_LEADER.pauseMs, interrupted)
    cluster.invalidateMetadata()
    const logs = await locateStates(context, behind)
    for (const [partition, state] of await readStates(context, logs)) states.set(partition, state)
  }
}

function storedIn(state: State): Checkpoint | undefined {
  const value = state.get(CHECKPOINT_KEY)
  return value && decodeCheckpoint(value)
}

function isBehind(stored: Checkpoint | undefined, committed: CommittedOffset | undefined): boolean {
  if (!stored || !committed) return false
  return stored.inputOffset < checkpointOffsetIn(committed.note) || stored.eventOffset < eventOffsetIn(committed.note)
}

function resume(
  { pipeline, settings, input }: RestoreContext,
  partition: number,
  state: State,
  committed: CommittedOffset | undefined,
  startOffset: number,
): OwnedPartition {
  const stored = storedIn(state)
  state.delete(CHECKPOINT_KEY)
  const { partitionCount } = input
  if (stored && stored.partitionCount !== partitionCount) {
    throw partitionCountChanged(pipeline, stored.partitionCount, partitionCount)
  }
  const checkpoint: Checkpoint = {
    inputOffset: stored?.inputOffset ?? committed?.offset ?? pipeline.spans?.[partition].fromOffset ?? startOffset,
    // Everything in an events topic that was made anew is yet to be applied.
    eventOffset: stored?.eventsTopicId === input.eventsTopicId ? stored.eventOffset : 0,
    inputTopicId: input.id,
    eventsTopicId: input.eventsTopicId,
    partitionCount,
  }
  // Without its checkpoint, what is left of a state cannot be placed in the input.
  const logic = pipeline.open(partition, stored ? state : new Map())
  const discardedKeys = stored ? [] : [...state.keys()]
  const owned = new OwnedPartition(pipeline, partition, { logic, checkpoint, committed, discardedKeys })
  if (pipeline.stateTopic !== undefined && !stored && (committed || state.size > 0)) {
    owned.skipTo(checkpoint.inputOffset, lostState(pipeline, settings, partition))
  } else if (stored && stored.inputTopicId !== input.id) {
    owned.skipTo(startOffset, inputReplaced(pipeline, settings, partition))
  } else if (isBehind(stored, committed)) {
    owned.noteLoss(lostCheckpoint(pipeline, settings, partition))
  } else if (state.size < (stored?.keyCount ?? 0)) {
    owned.noteLoss(lostKeys(pipeline, settings, partition, stored!.keyCount! - state.size))
  } else if (stored && (committed?.offset ?? -1) < stored.inputOffset) {
    settings.log.warn({ partition }, "The group's offset has expired or was moved back. Resuming at the checkpoint.")
  }
  return owned
}
