import { randomUUID } from 'node:crypto'
import { Cluster } from './cluster.ts'
import { KafkaError } from './errors.ts'
import { partitionCountChanged } from './losses.ts'
import { type Generation, Membership } from './membership.ts'
import { committedOffsets } from './offsets.ts'
import type { OwnedPartition } from './owned-partition.ts'
import type { Phase, Pipeline, WorkerSettings } from './pipeline.ts'
import { Producer } from './producer.ts'
import { restore, type RestoreContext } from './restore.ts'
import { Session } from './session.ts'
import { pause, unlessAborted } from './waiting.ts'

export interface WorkerStatus {
  readonly pipeline: string
  readonly phase: Phase
  readonly partitions: readonly {
    readonly partition: number
    readonly lagRecords: number | undefined
    readonly newestAppendedMicros: number | undefined
  }[]
}

/** One member of a pipeline's consumer group. It outlives rebalances and broker failures, and so do its tasks. */
export class PipelineWorker {
  readonly #pipeline: Pipeline
  readonly #settings: WorkerSettings
  readonly #transactionalId: string
  readonly #owned = new Map<number, OwnedPartition>()
  #membership: Membership | undefined
  #phase: Phase = { kind: 'joining' }

  constructor(pipeline: Pipeline, settings: WorkerSettings) {
    this.#pipeline = pipeline
    this.#settings = { ...settings, log: settings.log.child({ topology: pipeline.name }) }
    this.#transactionalId = `${pipeline.group}.${settings.name ?? randomUUID()}`
  }

  status(): WorkerStatus {
    const isCutOff = this.#phase.kind === 'running' && !this.#membership?.inContact
    return {
      pipeline: this.#pipeline.name,
      phase: isCutOff ? { kind: 'waiting', reason: 'The group coordinator does not answer.' } : this.#phase,
      partitions: [...this.#owned.values()].map(({ partition, inputOffset, endOffset, newestAppendedMicros }) => {
        const lagRecords = endOffset === undefined ? undefined : Math.max(0, endOffset - inputOffset)
        return { partition, lagRecords, newestAppendedMicros }
      }),
    }
  }

  /** Runs until `stop` aborts, then commits with a checkpoint and leaves the group. Throws where a person must act. */
  async run(stop: AbortSignal): Promise<void> {
    const [pipeline, settings] = [this.#pipeline, this.#settings]
    try {
      await using cluster = new Cluster(settings.cluster)
      const input = await unlessAborted(this.#describeInput(cluster), stop)
      if (!input) return
      await using membership = new Membership(settings.cluster, {
        group: pipeline.group,
        topic: pipeline.inputTopic,
        partitionCount: input.partitionCount,
        instanceId: settings.name ?? null,
        sessionTimeoutMs: settings.sessionTimeoutMs,
      })
      this.#membership = membership
      const context = { pipeline, settings, cluster, input, setPhase: (phase: Phase) => void (this.#phase = phase) }
      await this.#serve(context, membership, stop)
      if (!stop.aborted) this.#phase = { kind: 'finished' }
    } finally {
      if (this.#phase.kind !== 'finished') this.#phase = { kind: 'stopped' }
      this.#owned.clear()
    }
  }

  async #serve(context: RestoreContext, membership: Membership, stop: AbortSignal): Promise<void> {
    const { log, observers } = this.#settings
    let producer: Producer | undefined
    while (!stop.aborted) {
      try {
        if (this.#phase.kind !== 'waiting') this.#phase = { kind: 'joining' }
        // Joining comes first: a worker whose name was taken learns it here, before it could fence its successor.
        const generation = await unlessAborted(membership.join([...this.#owned.keys()]), stop)
        if (!generation) return
        producer ??= await Producer.start(context.cluster, this.#transactionalId)
        const interrupted = AbortSignal.any([stop, generation.ending])
        await this.#takeOver(context, generation, interrupted)
        if (interrupted.aborted) continue
        if ((await new Session(context, generation, producer, this.#owned, interrupted).run()) === 'idle') return
      } catch (error) {
        if (!(error instanceof KafkaError) || error.response === 'stop') throw error
        // A failed commit may have succeeded. The log decides, and the next take-over drops tasks that are ahead of it.
        producer = undefined
        log.warn(`${error.message} Resuming from what is committed.`)
        for (const observer of observers) observer.recovering?.(this.#pipeline.name)
        this.#phase = { kind: 'waiting', reason: error.message }
        await pause(250, stop)
      }
    }
  }

  async #takeOver(context: RestoreContext, { partitions }: Generation, interrupted: AbortSignal): Promise<void> {
    const { name, group, inputTopic } = this.#pipeline
    this.#phase = { kind: 'restoring', remainingRecords: 0 }
    for (const partition of this.#owned.keys()) if (!partitions.includes(partition)) this.#owned.delete(partition)
    // Stable, because the last owner's final transaction may be undecided, and could still commit.
    const reading = committedOffsets(context.cluster, group, inputTopic, partitions, 'stable')
    const committed = await unlessAborted(reading, interrupted)
    if (!committed) return
    for (const [partition, owned] of this.#owned)
      if (!owned.matches(committed.get(partition))) this.#owned.delete(partition)
    const kept = [...this.#owned.keys()]
    const missing = partitions.filter((partition) => !this.#owned.has(partition))
    const restored = await restore(context, missing, committed, interrupted)
    for (const owned of restored) this.#owned.set(owned.partition, owned)
    if (restored.length < missing.length) return
    for (const observer of this.#settings.observers) observer.restored?.(name, missing)
    this.#settings.log.info({ kept, restored: missing }, 'Took over partitions.')
  }

  async #describeInput(cluster: Cluster): Promise<RestoreContext['input']> {
    const { inputTopic, stateTopic, eventsTopic } = this.#pipeline
    const input = await cluster.describe(inputTopic)
    const stateCount =
      stateTopic === undefined ? input.partitionCount : (await cluster.describe(stateTopic)).partitionCount
    if (stateCount !== input.partitionCount)
      throw partitionCountChanged(this.#pipeline, stateCount, input.partitionCount)
    const events = eventsTopic === undefined ? undefined : await cluster.describe(eventsTopic)
    if (events && events.partitionCount !== 1) {
      throw new Error(`${eventsTopic} must have exactly one partition, because every task reads all of it in order.`)
    }
    return { ...input, eventsTopicId: events?.id ?? null }
  }
}
