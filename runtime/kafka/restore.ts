import { isSameTopic, type TopicDescription } from '../../kafka/cluster.ts'
import { type CommittedOffset, listOffsets, type Position } from '../../kafka/offsets.ts'
import { readSpans } from '../../kafka/reader.ts'
import { pause } from '../../kafka/waiting.ts'
import { limitYoungGeneration, collectIfDue } from '../garbage.ts'
import { type Checkpoint, CHECKPOINT_KEY, checkpointOffsetIn, decodeCheckpoint, eventOffsetIn } from './checkpoint.ts'
import { inputReplaced, lostCheckpoint, lostKeys, lostState, partitionsRemoved } from './losses.ts'
import { OwnedPartition } from './owned-partition.ts'
import type { Pipeline } from './pipeline.ts'
import type { SessionContext } from './session.ts'
import { applyStateRecords, type State } from './state-topic.ts'
import { trainHandedOver } from './train-handover.ts'

export interface RestoreContext extends SessionContext<Pipeline> {
  /** The input as the worker found it. */
  readonly input: TopicDescription & { readonly eventsTopicId: string | null }
}

/** What is left to read of one partition of the state topic. */
interface StateLog {
  from: Position
  readonly to: Position
}

/** One input partition's state, and the end of the log in which it is kept. */
interface Stored {
  readonly state: State
  readonly end?: Position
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
  if (partitions.length === 0) return []
  const inputs = partitions.map((partition) => ({ topic: pipeline.inputTopic, partition }))
  const starts = await listOffsets(cluster, inputs, 'start')
  const logs = await locateStates(context)
  const usualLogOf = (partition: number): StateLog | undefined => logs[partition % logs.length]
  const ownLogs = logs.filter((log) => partitions.some((partition) => usualLogOf(partition) === log))
  const report = (): void =>
    setPhase({
      kind: 'restoring',
      remainingRecords: ownLogs.reduce((sum, { from, to }) => sum + to.offset - from.offset, 0),
    })
  const owned: OwnedPartition[] = []
  const resumeAll = async (found: Map<number, Stored>): Promise<void> => {
    await rereadStale(context, found, committed)
    for (const { partition, offset } of interrupted.aborted ? [] : starts)
      if (found.has(partition))
        owned.push(resume(context, partition, found.get(partition)!, committed.get(partition), offset))
  }
  const unplaced = new Map(
    partitions.map((partition): [number, Stored] => [partition, { state: new Map(), end: usualLogOf(partition)?.to }]),
  )
  const roundSize = Math.ceil(ownLogs.length / ROUNDS)
  for (let first = 0; first < ownLogs.length; first += roundSize) {
    const round = ownLogs.slice(first, first + roundSize)
    const found = await readStates(
      context,
      round,
      partitions.filter((partition) => round.includes(usualLogOf(partition)!)),
      report,
    )
    for (const [partition, stored] of found) {
      if (stored.state.has(CHECKPOINT_KEY)) unplaced.delete(partition)
      else if (found.delete(partition)) unplaced.set(partition, stored)
    }
    await resumeAll(found)
  }
  // State stays where it was first written, so it is elsewhere if the state topic has since been given more partitions.
  if (unplaced.size > 0 && logs.length > 1) {
    for (const [partition, stored] of await readStates(context, await locateStates(context), [...unplaced.keys()]))
      unplaced.set(partition, stored)
  }
  await resumeAll(unplaced)
  return interrupted.aborted ? [] : owned
}

async function locateStates({ pipeline, cluster }: RestoreContext): Promise<StateLog[]> {
  const { stateTopic: topic } = pipeline
  if (topic === undefined) return []
  await cluster.describe(topic, 0)
  const logs = await cluster.partitionsOf(topic)
  const starts = await listOffsets(cluster, logs, 'start')
  // The stable end is not enough: a dead worker's open transaction holds it below state that was committed later.
  const ends = await listOffsets(cluster, logs, 'end')
  return starts.map((from, index) => ({ from, to: ends[index] }))
}

/** Gives the states of those of these input partitions that have any in these logs. */
async function readStates(
  { settings, interrupted }: RestoreContext,
  logs: readonly StateLog[],
  partitions: readonly number[],
  report?: () => void,
): Promise<Map<number, Stored>> {
  const found = new Map<number, Stored>()
  const wanted = new Set(partitions)
  const [starts, ends] = [logs.map(({ from }) => from), logs.map(({ to }) => to)]
  for await (const { partition, records, nextOffset } of readSpans(settings.cluster, starts, ends, interrupted)) {
    const log = logs.find(({ from }) => from.partition === partition)!
    applyStateRecords(partition, records, (owner) => {
      if (wanted.has(owner) && !found.has(owner)) found.set(owner, { state: new Map(), end: log.to })
      return found.get(owner)?.state
    })
    log.from = { ...log.from, offset: nextOffset }
    report?.()
    limitYoungGeneration()
    collectIfDue()
  }
  return found
}

async function rereadStale(
  context: RestoreContext,
  found: Map<number, Stored>,
  committed: ReadonlyMap<number, CommittedOffset>,
): Promise<void> {
  const { cluster, interrupted } = context
  for (let reread = 0; reread < STALE_LEADER.rereads && !interrupted.aborted; reread++) {
    const behind = new Map(
      [...found].filter(([partition, { state }]) => isBehind(storedIn(state), committed.get(partition))),
    )
    if (behind.size === 0) return
    await pause(STALE_LEADER.pauseMs, interrupted)
    cluster.invalidateMetadata()
    const logs = (await locateStates(context)).filter(({ to }) =>
      behind.values().some(({ end }) => end?.partition === to.partition),
    )
    for (const [partition, stored] of await readStates(context, logs, [...behind.keys()])) found.set(partition, stored)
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
  { state, end }: Stored,
  committed: CommittedOffset | undefined,
  startOffset: number,
): OwnedPartition {
  const stored = storedIn(state)
  state.delete(CHECKPOINT_KEY)
  const { partitionCount } = input
  if (stored && stored.partitionCount > partitionCount)
    throw partitionsRemoved(pipeline, stored.partitionCount, partitionCount)
  // Everything in an events topic that was created again is yet to be applied.
  const events = stored && isSameTopic(stored.eventsTopicId, input.eventsTopicId) ? stored : undefined
  const checkpoint: Checkpoint = {
    inputOffset: stored?.inputOffset ?? committed?.offset ?? pipeline.spanOf?.(partition).fromOffset ?? startOffset,
    inputEpoch: stored?.inputEpoch,
    eventOffset: events?.eventOffset ?? 0,
    eventEpoch: events?.eventEpoch,
    trainEventOffsets: events?.trainEventOffsets,
    inputTopicId: input.id,
    eventsTopicId: input.eventsTopicId,
    faultsTopicId: pipeline.faultsTopicId,
    partitionCount,
    trains: stored?.trains,
  }
  const handovers = [...state].filter(([key]) => stored && trainHandedOver(key) !== undefined)
  for (const [key] of handovers) state.delete(key)
  // Without its checkpoint, what is left of a state cannot be placed in the input.
  const logic = pipeline.open(partition, stored ? state : new Map(), checkpoint)
  const discardedKeys = stored ? [] : [...state.keys()]
  const owned = new OwnedPartition(pipeline, partition, { logic, checkpoint, committed, discardedKeys, stateEnd: end })
  // Their state has been restored with the rest.
  for (const [key, handover] of handovers) owned.adopt(trainHandedOver(key)!, handover, new Map())
  if (stored && stored.partitionCount < partitionCount) owned.checkpointSoon()
  if (stored?.faultsTopicId !== undefined && !isSameTopic(stored.faultsTopicId, pipeline.faultsTopicId ?? null)) {
    settings.log.warn({ partition }, 'The faults topic was created again. Publishing the open faults on it.')
    owned.republishOpenFaults()
  }
  if (pipeline.stateTopic !== undefined && !stored && (committed || state.size > 0)) {
    owned.skipTo(checkpoint.inputOffset, lostState(pipeline, settings, partition))
  } else if (stored && !isSameTopic(stored.inputTopicId, input.id)) {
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
