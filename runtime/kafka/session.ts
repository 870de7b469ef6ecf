import type { Cluster, TopicDescription } from '../../kafka/cluster.ts'
import { hasCode, type KafkaError, UnavailableError } from '../../kafka/errors.ts'
import type { Generation } from '../../kafka/membership.ts'
import { type Producer, sizeOf } from '../../kafka/producer.ts'
import { type CommittedReader, type Fetched, OffsetOutOfRangeError } from '../../kafka/reader.ts'
import { pause } from '../../kafka/waiting.ts'
import { commit, type Work } from './commit.ts'
import { isGroupIdle } from './idle.ts'
import type { Phase, PipelineIdentity, WorkerSettings } from './pipeline.ts'

const INTERVALS_MS = { idleCheck: 200, topicCheck: 5000, yield: 20 }
/** What a broker answers once it has aborted a transaction that ran past its timeout. */
const TIMED_OUT = ['INVALID_PRODUCER_EPOCH', 'PRODUCER_FENCED', 'INVALID_TXN_STATE']
const STANDBY_PAUSE_MS = 100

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

/** A quota slowed a transaction so much that the broker timed it out. */
export class ThrottledCommitError extends Error {
  override readonly name = 'ThrottledCommitError'
  /** A timeout within which it should finish. */
  readonly neededMs: number

  constructor(bytes: number, timeoutMs: number, neededMs: number, cause: KafkaError) {
    const problem = `A commit of ${Math.ceil(bytes / 1000)} kB did not fit in the transaction timeout of ${Math.round(timeoutMs / 1000)} s`
    super(`${problem}, because the broker delays this client under its quota (producer_byte_rate).`, { cause })
    this.neededMs = Math.min(Math.ceil(neededMs), 2 ** 31 - 1)
  }
}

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
  /** It throws if the pipeline cannot go on with the input topic as it is now. */
  protected abstract reactTo(topic: TopicDescription): 'carry-on' | 'reopen' | 'rejoin'
  protected abstract recover(error: OffsetOutOfRangeError): Promise<void>

  async run(): Promise<Outcome> {
    for (;;) {
      try {
        const outcome = await this.#consume()
        if (outcome !== 'reopen') return outcome
      } catch (error) {
        if (!(error instanceof OffsetOutOfRangeError)) throw error
        await this.recover(error)
      }
    }
  }

  async #consume(): Promise<Outcome | 'reopen'> {
    const { pipeline, cluster, interrupted, setPhase } = this.context
    setPhase({ kind: 'running' })
    for await (const answer of this.#answers()) {
      if (answer) {
        await this.process(answer)
        await this.commitIfDue()
      }
      if (answer && !interrupted.aborted && this.isDue('topicCheck')) {
        const reaction = this.reactTo(await cluster.describe(pipeline.inputTopic, 0))
        if (reaction !== 'carry-on') return reaction === 'rejoin' ? 'interrupted' : reaction
      }
      if (await this.#isIdle()) return 'idle'
    }
    return 'interrupted'
  }

  /** After the end of its spans it gives empty answers. A member that was given no partition gets none, and stands by. */
  async *#answers(): AsyncGenerator<readonly Fetched[] | undefined> {
    const { generation, interrupted } = this.context
    const hasPartitions = generation.partitions.length > 0
    if (hasPartitions && !interrupted.aborted) {
      await using reader = await this.openReader()
      yield* reader.read(interrupted)
    }
    for (; !interrupted.aborted; await pause(STANDBY_PAUSE_MS, interrupted)) yield hasPartitions ? [] : undefined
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
    const { sentBytes, transactionTimeoutMs } = producer
    try {
      await commit(cluster, producer, generation, work, async (step) => {
        for (const observer of observers) await observer.afterCommitStep?.(pipeline.name, step)
      })
    } catch (error) {
      const elapsedMs = performance.now() - startedMs
      const isTimedOut = hasCode(error, ...TIMED_OUT) && elapsedMs > transactionTimeoutMs
      if (!isTimedOut || cluster.throttledUntilMs < startedMs + transactionTimeoutMs / 2) throw error
      const bytes = work
        .flatMap(({ outputs, state }) => outputs.concat(state))
        .reduce((sum, record) => sum + sizeOf(record), 0)
      // Twice the time that the whole would take at the same rate.
      const sentShare = Math.min(1, (producer.sentBytes - sentBytes) / bytes) || 1
      throw new ThrottledCommitError(bytes, transactionTimeoutMs, (2 * elapsedMs) / sentShare, error)
    }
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
