import type { Cluster, TopicDescription } from '../../kafka/cluster.ts'
import { UnavailableError } from '../../kafka/errors.ts'
import type { Generation } from '../../kafka/membership.ts'
import type { Producer } from '../../kafka/producer.ts'
import { type CommittedReader, type Fetched, OffsetOutOfRangeError } from '../../kafka/reader.ts'
import { pause } from '../../kafka/waiting.ts'
import { commit, type Work } from './commit.ts'
import { isGroupIdle } from './idle.ts'
import type { Phase, PipelineIdentity, WorkerSettings } from './pipeline.ts'

const INTERVALS_MS = { idleCheck: 200, topicCheck: 5000, yield: 20 }

export interface SessionContext<Pipeline> {
  readonly pipeline: Pipeline
  readonly settings: WorkerSettings
  readonly cluster: Cluster
  readonly generation: Generation
  readonly producer: Producer
  /** Aborts at a rebalance or a stop. */
  readonly interrupted: AbortSignal
  readonly setPhase: (phase: Phase) => void
}

export type Outcome = 'interrupted' | 'idle'

/** The loop that fetches, processes and commits for one generation of a consumer group. */
export abstract class Session<Pipeline extends PipelineIdentity> {
  protected readonly context: SessionContext<Pipeline>
  /** `commit` sets it, on the clock of `performance.now()`. */
  protected commitDueMs = 0
  readonly #dueMs = { idleCheck: 0, topicCheck: 0, yield: 0 }

  constructor(context: SessionContext<Pipeline>) {
    this.context = context
  }

  /** Called at the start, and again after `recover` or a change of the topic. */
  protected abstract openReader(): Promise<CommittedReader>
  protected abstract process(answer: readonly Fetched[]): Promise<void>
  /** Calls `transact` if there is anything to commit. */
  protected abstract commit(): Promise<void>
  /** Whether this member has processed its partitions to their ends. */
  protected abstract isCaughtUp(): boolean
  /** True opens a new reader. It throws if the pipeline cannot go on with the input topic as it is now. */
  protected abstract hasChanged(topic: TopicDescription): boolean
  protected abstract recover(error: OffsetOutOfRangeError): Promise<void>

  async run(): Promise<Outcome> {
    for (;;) {
      try {
        const outcome = await this.#consume()
        if (outcome !== 'topic-changed') return outcome
      } catch (error) {
        if (!(error instanceof OffsetOutOfRangeError)) throw error
        await this.recover(error)
      }
    }
  }

  async #consume(): Promise<Outcome | 'topic-changed'> {
    const { pipeline, cluster, generation, interrupted, setPhase } = this.context
    setPhase({ kind: 'running' })
    if (generation.partitions.length > 0 && !interrupted.aborted) {
      await using reader = await this.openReader()
      for await (const answer of reader.read(interrupted)) {
        await this.process(answer)
        await this.commitIfDue()
        if (this.isDue('topicCheck') && this.hasChanged(await cluster.describe(pipeline.inputTopic)))
          return 'topic-changed'
        if (await this.#isIdle()) return 'idle'
      }
    }
    // A member stands by if it was given no partition, or has come to the end of its spans.
    for (; !interrupted.aborted; await pause(INTERVALS_MS.idleCheck, interrupted)) {
      if (await this.#isIdle()) return 'idle'
    }
    return 'interrupted'
  }

  async #isIdle(): Promise<boolean> {
    const { pipeline, settings, cluster } = this.context
    if (settings.until !== 'idle' || !this.isCaughtUp() || !this.isDue('idleCheck')) return false
    await this.commit()
    return isGroupIdle(cluster, pipeline)
  }

  protected async commitIfDue(): Promise<void> {
    if (performance.now() >= this.commitDueMs) await this.commit()
  }

  protected async transact(work: readonly Work[], stateBytes: number): Promise<void> {
    const { pipeline, settings, cluster, producer, generation } = this.context
    const { observers } = settings
    const startedMs = performance.now()
    await commit(cluster, producer, generation, work, async (step) => {
      for (const observer of observers) await observer.afterCommitStep?.(pipeline.name, step)
    })
    for (const observer of observers) observer.committed?.(pipeline.name, performance.now() - startedMs, stateBytes)
  }

  /** Retries the work while the registry is down or missing. If interrupted, the work is left undone. */
  protected async whenAvailable(work: () => Promise<void>, meanwhile?: () => Promise<void>): Promise<void> {
    const { settings, interrupted, setPhase } = this.context
    for (let failures = 0; !interrupted.aborted; failures++) {
      try {
        await work()
        if (failures === 0) return
        settings.log.info('Carrying on.')
        return setPhase({ kind: 'running' })
      } catch (error) {
        if (!(error instanceof UnavailableError)) throw error
        if (failures === 0) settings.log.warn(`${error.message} Waiting.`)
        setPhase({ kind: 'waiting', reason: error.message })
        await meanwhile?.()
        await pause(Math.min(100 * 2 ** failures, 5000), interrupted)
      }
    }
  }

  /** True at most once in that activity's interval. */
  protected isDue(activity: keyof typeof INTERVALS_MS): boolean {
    if (performance.now() < this.#dueMs[activity]) return false
    this.#dueMs[activity] = performance.now() + INTERVALS_MS[activity]
    return true
  }
}
