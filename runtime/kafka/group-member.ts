import { randomUUID } from 'node:crypto'
import { Cluster } from '../../kafka/cluster.ts'
import { KafkaError } from '../../kafka/errors.ts'
import { Membership } from '../../kafka/membership.ts'
import { Producer, TRANSACTION_TIMEOUT_MS } from '../../kafka/producer.ts'
import { pause, unlessAborted } from '../../kafka/waiting.ts'
import type { Phase, PipelineIdentity, WorkerSettings } from './pipeline.ts'
import { type Outcome, type SessionContext, ThrottledCommitError } from './session.ts'

export interface WorkerStatus {
  readonly pipeline: string
  readonly phase: Phase
  readonly partitions: readonly {
    readonly partition: number
    readonly lagRecords: number | undefined
    readonly newestAppendedMicros: number | undefined
  }[]
}

export interface GroupHandler<Pipeline> {
  /** How many partitions the group assigns. */
  readonly countPartitions: () => Promise<number>
  /** The partitions that this member would like to keep. */
  held(): number[]
  /** The work of one generation. After a KafkaError it is called again, and must resume from what is committed. */
  run(context: SessionContext<Pipeline>): Promise<Outcome>
}

/** One member of a consumer group, with its transactional producer. It outlives rebalances and broker failures. */
export abstract class GroupMember<Pipeline extends PipelineIdentity = PipelineIdentity> {
  protected readonly pipeline: Pipeline
  protected readonly settings: WorkerSettings
  #phase: Phase = { kind: 'joining' }
  #membership: Membership | undefined

  constructor(pipeline: Pipeline, settings: WorkerSettings) {
    this.pipeline = pipeline
    this.settings = { ...settings, log: settings.log.child({ topology: pipeline.name }) }
  }

  protected abstract prepare(cluster: Cluster): Promise<GroupHandler<Pipeline>>
  protected abstract partitions(): WorkerStatus['partitions']

  status(): WorkerStatus {
    const { kind } = this.#phase
    const isCutOff = kind === 'running' && !this.#membership?.inContact
    return {
      pipeline: this.pipeline.name,
      phase: isCutOff ? { kind: 'waiting', reason: 'The group coordinator does not answer.' } : this.#phase,
      partitions: kind === 'finished' || kind === 'stopped' ? [] : this.partitions(),
    }
  }

  /** Runs until `stop` aborts, then commits and leaves the group. Throws on a failure that needs an operator. */
  async run(stop: AbortSignal): Promise<void> {
    const { settings } = this
    try {
      await using cluster = new Cluster(settings.cluster)
      const handler = await unlessAborted(this.prepare(cluster), stop)
      if (!handler) return
      await using membership = new Membership(settings.cluster, {
        group: this.pipeline.group,
        topic: this.pipeline.inputTopic,
        countPartitions: handler.countPartitions,
        instanceId: settings.name ?? null,
        sessionTimeoutMs: settings.sessionTimeoutMs,
      })
      this.#membership = membership
      await this.#serve(handler, cluster, membership, stop)
      if (!stop.aborted) this.#phase = { kind: 'finished' }
    } finally {
      if (this.#phase.kind !== 'finished') this.#phase = { kind: 'stopped' }
    }
  }

  async #serve(
    handler: GroupHandler<Pipeline>,
    cluster: Cluster,
    membership: Membership,
    stop: AbortSignal,
  ): Promise<void> {
    const { pipeline, settings } = this
    const { log, observers, name = randomUUID() } = settings
    const setPhase = (phase: Phase): void => void (this.#phase = phase)
    let producer: Producer | undefined
    let { transactionTimeoutMs = TRANSACTION_TIMEOUT_MS } = settings
    while (!stop.aborted) {
      try {
        if (this.#phase.kind !== 'waiting') this.#phase = { kind: 'joining' }
        // Joining comes first: a worker whose name was taken learns it here, before it could fence its successor.
        const generation = await unlessAborted(membership.join(handler.held()), stop)
        if (!generation) return
        producer ??= await Producer.start(cluster, `${pipeline.group}.${name}`, transactionTimeoutMs)
        const interrupted = AbortSignal.any([stop, generation.ending])
        const context = { pipeline, settings, cluster, generation, producer, interrupted, setPhase }
        if ((await handler.run(context)) === 'idle') return
      } catch (error) {
        if (error instanceof ThrottledCommitError) {
          if (producer!.transactionTimeoutMs < transactionTimeoutMs) {
            const remedy = "The broker allows no longer. Raise the quota, or the broker's transaction.max.timeout.ms."
            throw new Error(`${error.message} ${remedy}`, { cause: error })
          }
          transactionTimeoutMs = error.neededMs
        } else if (!(error instanceof KafkaError) || (error.response === 'stop' && !membership.mayBeSelfFenced(error)))
          throw error
        // A failed commit may have succeeded. The next take-over reads the offsets, and drops tasks that differ.
        producer = undefined
        log.warn({ transactionTimeoutMs }, `${error.message} Resuming from what is committed.`)
        for (const observer of observers) observer.recovering?.(pipeline.name)
        this.#phase = { kind: 'waiting', reason: error.message }
        await pause(250, stop)
      }
    }
  }
}
