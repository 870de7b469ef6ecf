import { randomUUID } from 'node:crypto'
import { Cluster } from '../../kafka/cluster.ts'
import { KafkaError } from '../../kafka/errors.ts'
import { type Generation, Membership } from '../../kafka/membership.ts'
import { Producer } from '../../kafka/producer.ts'
import { pause, unlessAborted } from '../../kafka/waiting.ts'
import type { Phase, Pipeline, WorkerSettings } from './pipeline.ts'

export interface WorkerStatus {
  readonly pipeline: string
  readonly phase: Phase
  readonly partitions: readonly {
    readonly partition: number
    readonly lagRecords: number | undefined
    readonly newestAppendedMicros: number | undefined
  }[]
}

export interface Duty {
  /** How many shares the group gives out. */
  readonly partitionCount: number
  /** The shares that this member would like to keep. */
  held(): number[]
  /** The work of one generation. After a KafkaError it is called again, and must resume from what is committed. */
  work(generation: Generation, producer: Producer, interrupted: AbortSignal): Promise<'interrupted' | 'idle'>
}

type Identity = Pick<Pipeline, 'name' | 'group' | 'inputTopic'>

/** One member of a consumer group, with its transactional producer. It outlives rebalances and broker failures. */
export abstract class GroupMember {
  protected readonly settings: WorkerSettings
  protected phase: Phase = { kind: 'joining' }
  readonly #identity: Identity
  #membership: Membership | undefined

  constructor(identity: Identity, settings: WorkerSettings) {
    this.#identity = identity
    this.settings = { ...settings, log: settings.log.child({ topology: identity.name }) }
  }

  protected abstract prepare(cluster: Cluster): Promise<Duty>
  protected abstract partitions(): WorkerStatus['partitions']

  status(): WorkerStatus {
    const { kind } = this.phase
    const isCutOff = kind === 'running' && !this.#membership?.inContact
    return {
      pipeline: this.#identity.name,
      phase: isCutOff ? { kind: 'waiting', reason: 'The group coordinator does not answer.' } : this.phase,
      partitions: kind === 'finished' || kind === 'stopped' ? [] : this.partitions(),
    }
  }

  /** Runs until `stop` aborts, then commits and leaves the group. Throws where a person must act. */
  async run(stop: AbortSignal): Promise<void> {
    const { settings } = this
    try {
      await using cluster = new Cluster(settings.cluster)
      const duty = await unlessAborted(this.prepare(cluster), stop)
      if (!duty) return
      await using membership = new Membership(settings.cluster, {
        group: this.#identity.group,
        topic: this.#identity.inputTopic,
        partitionCount: duty.partitionCount,
        instanceId: settings.name ?? null,
        sessionTimeoutMs: settings.sessionTimeoutMs,
      })
      this.#membership = membership
      await this.#serve(duty, cluster, membership, stop)
      if (!stop.aborted) this.phase = { kind: 'finished' }
    } finally {
      if (this.phase.kind !== 'finished') this.phase = { kind: 'stopped' }
    }
  }

  async #serve(duty: Duty, cluster: Cluster, membership: Membership, stop: AbortSignal): Promise<void> {
    const { log, observers, name = randomUUID() } = this.settings
    let producer: Producer | undefined
    while (!stop.aborted) {
      try {
        if (this.phase.kind !== 'waiting') this.phase = { kind: 'joining' }
        // Joining comes first: a worker whose name was taken learns it here, before it could fence its successor.
        const generation = await unlessAborted(membership.join(duty.held()), stop)
        if (!generation) return
        producer ??= await Producer.start(cluster, `${this.#identity.group}.${name}`)
        if ((await duty.work(generation, producer, AbortSignal.any([stop, generation.ending]))) === 'idle') return
      } catch (error) {
        if (!(error instanceof KafkaError) || (error.response === 'stop' && !membership.mayBeOwnDoing(error)))
          throw error
        // A failed commit may have succeeded. The log decides, and the next take-over drops tasks that are ahead of it.
        producer = undefined
        log.warn(`${error.message} Resuming from what is committed.`)
        for (const observer of observers) observer.recovering?.(this.#identity.name)
        this.phase = { kind: 'waiting', reason: error.message }
        await pause(250, stop)
      }
    }
  }
}
