// A train's state follows its frames when they arrive in another partition, after partitions were added or a gateway
// with another partitioner took over. docs/design/guarantees.md gives the steps.
import { LRUCache } from 'lru-cache'
import type { LogRecord } from '../../kafka/log-record.ts'
import { listOffsets } from '../../kafka/offsets.ts'
import { readSpans } from '../../kafka/reader.ts'
import type { Slice } from './event-log.ts'
import type { OwnedPartition } from './owned-partition.ts'
import type { Pipeline } from './pipeline.ts'
import type { SessionContext } from './session.ts'
import { applyStateRecords, type State } from './state-topic.ts'
import { TrainDirectory } from './train-directory.ts'
import { handoverKey } from './train-handover.ts'

/** How often requests are looked for. Moves come in bursts, so it is more often for a while after one. */
const POLL = { quietMs: 1000, busyMs: 50, busyForMs: 5000 }
/** Frames that are all rejected leave no state, and must not cost a look-up each. */
const NEW_TRAINS = { max: 20_000, ttl: 10_000 }

/** A frame of a train that the partition does not hold, or an event for one that it does. */
interface Doubt {
  readonly kind: 'frame' | 'event'
  readonly train: string
  readonly record: LogRecord
}

export class TrainMoves {
  readonly #context: SessionContext<Pipeline>
  readonly #owned: ReadonlyMap<number, OwnedPartition>
  readonly #commit: () => Promise<void>
  readonly #directory: TrainDirectory
  /** The partition in which each was found to be new. */
  readonly #newTrains = new LRUCache<string, number>(NEW_TRAINS)
  #pollDueMs = 0
  #busyUntilMs = -Infinity

  constructor(
    context: SessionContext<Pipeline>,
    owned: ReadonlyMap<number, OwnedPartition>,
    commit: () => Promise<void>,
  ) {
    this.#context = context
    this.#owned = owned
    this.#commit = commit
    this.#directory = new TrainDirectory(context, owned)
  }

  /** The first of these frames for each train that may have a history elsewhere. */
  strangersIn({ partition, trains }: OwnedPartition, records: readonly LogRecord[]): Map<string, LogRecord> {
    const strangers = new Map<string, LogRecord>()
    if (!trains || this.#context.generation.partitionCount === 1) return strangers
    let key = ''
    for (const record of records) {
      if (record.keyLength <= 0 || record.hasKey(key)) continue
      key = record.key!.toString()
      if (!trains.held.has(key) && !strangers.has(key) && this.#newTrains.get(key) !== partition)
        strangers.set(key, record)
    }
    return strangers
  }

  /**
   * The start of the slice that can be processed now. If it ends at a train that another partition holds, that is
   * `wanted`. May throw UnavailableError.
   */
  async admit(owned: OwnedPartition, slice: Slice): Promise<{ slice: Slice; wanted?: string; isWhole: boolean }> {
    const { trains, trainEventOffsets } = owned
    if (!trains) return { slice, isWhole: true }
    const eventSource = `${this.#context.pipeline.eventsTopic}/0`
    const isEvent = ({ source }: LogRecord): boolean => source === eventSource
    const hasEvents = slice.eventOffset > owned.eventOffset
    const strangers = this.strangersIn(owned, hasEvents ? slice.records.filter((r) => !isEvent(r)) : slice.records)
    if (strangers.size === 0 && !hasEvents) return { slice, isWhole: true }

    const firstFrames = new Map([...strangers].map(([train, record]) => [record, train]))
    const doubts: Doubt[] = []
    const records: LogRecord[] = []
    for (const record of slice.records) {
      const train = isEvent(record) ? await trains.namedBy(record) : firstFrames.get(record)
      if (train !== undefined && isEvent(record) && record.position < (trainEventOffsets.get(train) ?? 0)) continue
      records.push(record)
      if (train === undefined) continue
      if (!isEvent(record)) doubts.push({ kind: 'frame', train, record })
      else if (trains.held.has(train) || strangers.has(train)) doubts.push({ kind: 'event', train, record })
    }
    const { stopAt, wanted } = await this.#resolve(owned, doubts)
    if (!stopAt) return { slice: { ...slice, records }, isWhole: true }
    this.#busyUntilMs = performance.now() + POLL.busyForMs
    const rest = records.splice(records.indexOf(stopAt))
    const inputOffset = rest.find((record) => !isEvent(record))?.position ?? slice.inputOffset
    const eventOffset = rest.find(isEvent)?.position ?? slice.eventOffset
    return { slice: { records, inputOffset, eventOffset }, wanted, isWhole: false }
  }

  /** The first record that must wait. It waits only for what the broker took earlier, so two never wait for each other. */
  async #resolve(owned: OwnedPartition, doubts: readonly Doubt[]): Promise<{ stopAt?: LogRecord; wanted?: string }> {
    if (doubts.length === 0) return {}
    const directory = this.#directory
    const peers = await directory.peersOf(owned)
    if (!peers) return { stopAt: doubts[0].record }
    if (peers.length === 0) return {}
    const latest = doubts.reduce((a, b) => (b.record.receivedMicros > a.record.receivedMicros ? b : a))
    // One look clears nearly all of them.
    const mayHaveFrames = await directory.framesBefore(latest.record, peers, Infinity)
    let held: Set<string> | undefined
    for (const { kind, train, record } of doubts) {
      const tiesBelow = kind === 'event' ? Infinity : owned.partition
      // A peer that has applied the event puts its frames after it, whatever their times, and waits for this to apply it.
      const awaited = kind === 'event' ? peers.filter(({ eventOffset }) => eventOffset <= record.position) : peers
      if (mayHaveFrames(train) && (await directory.framesBefore(record, awaited, tiesBelow))(train))
        return { stopAt: record }
      if (kind === 'frame') held ??= await directory.trainsHeldBy(peers)
      // Reading has been cut short, so what was not found may still be there.
      if (this.#context.interrupted.aborted) return { stopAt: record }
      if (kind === 'event') continue
      if (held!.has(train) || peers.some(({ wantedTrain }) => wantedTrain === train))
        return { stopAt: record, wanted: train }
      this.#newTrains.set(train, owned.partition)
    }
    return {}
  }

  /** Commits the request at once, so that the state which arrives is written after this partition's own deletions. */
  async request(owned: OwnedPartition, train: string): Promise<void> {
    owned.want(train)
    await this.#commit()
    this.#pollDueMs = 0
  }

  /** Hands over the trains that others have asked for, and takes in those that have arrived. */
  async serve(): Promise<void> {
    const { generation, pipeline } = this.#context
    if (pipeline.stateTopic === undefined || generation.partitionCount === 1 || performance.now() < this.#pollDueMs)
      return
    for (const { partition, wantedTrain } of await this.#directory.peers(
      [...Array(generation.partitionCount).keys()],
      'latest',
    )) {
      if (wantedTrain === undefined) continue
      this.#busyUntilMs = performance.now() + POLL.busyForMs
      await this.#handOver(wantedTrain, partition)
    }
    for (const owned of this.#owned.values())
      if (owned.wantedTrain !== undefined) await this.#receive(owned, owned.wantedTrain)
    this.#pollDueMs = performance.now() + (performance.now() < this.#busyUntilMs ? POLL.busyMs : POLL.quietMs)
  }

  async #handOver(train: string, toPartition: number): Promise<void> {
    const holder = this.#owned
      .values()
      .find(({ partition, trains }) => partition !== toPartition && trains?.held.has(train))
    // Before its published offset, it lacks frames that it has already answered for.
    if (!holder || holder.inputOffset < holder.publishedOffset) return
    // Stable, because the request that was read may have been met by a transaction that is still being decided.
    const [to] = await this.#directory.peers([toPartition], 'stable')
    // The other partition will not go back to the events that it has passed, so they must be applied here.
    if (to?.wantedTrain !== train || holder.eventOffset < to.eventOffset) return
    holder.handOver(train, to)
    this.#newTrains.delete(train)
    await this.#commit()
    this.#context.settings.log.info(
      { train, from: holder.partition, to: toPartition },
      "A train's state has followed its frames to another partition.",
    )
  }

  async #receive(owned: OwnedPartition, train: string): Promise<void> {
    const { cluster, settings, pipeline, interrupted } = this.#context
    const peers = await this.#directory.peersOf(owned)
    if (!peers || (await this.#directory.trainsHeldBy(peers)).has(train)) return
    const log = [{ topic: pipeline.stateTopic!, partition: owned.statePartition }]
    const [[start], [end]] = [await listOffsets(cluster, log, 'start'), await listOffsets(cluster, log, 'end')]
    const from = { ...start, offset: Math.max(start.offset, owned.stateReadOffset) }
    const state: State = new Map()
    const isOfTrain = (key: string): boolean => key === handoverKey(train) || owned.trains!.isKeyOf(train, key)
    for await (const { partition, records } of readSpans(settings.cluster, [from], [end], interrupted))
      applyStateRecords(partition, records, (owner, key) =>
        owner === owned.partition && isOfTrain(key) ? state : undefined,
      )
    if (interrupted.aborted) return
    const handover = state.get(handoverKey(train))
    state.delete(handoverKey(train))
    if (handover) owned.adopt(train, handover, state)
    // It is on its way to another partition, which will pass it on.
    else if (peers.some(({ wantedTrain }) => wantedTrain === train)) return
    // Its holder has forgotten it, or lost its state.
    else owned.want(undefined)
    owned.stateReadOffset = end.offset
    await this.#commit()
  }
}
