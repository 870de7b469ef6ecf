// Starts, reports on and stops the consumer group members of one process: a worker, a replay or a bridge.
import type { Logger } from 'pino'
import { DEFAULT_CLIENT_ID } from '../../kafka/cluster.ts'
import { KafkaError, UnavailableError } from '../../kafka/errors.ts'
import type { Quota } from '../../kafka/requests.ts'
import { pause, unlessAborted } from '../../kafka/waiting.ts'
import type { GroupMember, WorkerStatus } from '../../runtime/kafka/group-member.ts'
import { InputDecoder } from '../../runtime/kafka/input-decoder.ts'
import type { WorkerObserver, WorkerSettings } from '../../runtime/kafka/pipeline.ts'
import { type TopicWriter, topicWriter } from '../../runtime/kafka/topic-writer.ts'
import type { PipelineServices } from '../../runtime/kafka/topology-pipeline.ts'
import { WorkerMetrics } from '../../runtime/metrics/worker-metrics.ts'
import { InputError } from '../../schemas/errors.ts'
import { faultSchema } from '../../schemas/fault.ts'
import { healthSchema } from '../../schemas/health.ts'
import { type Rejected, rejectedSchema } from '../../schemas/rejected.ts'
import { type Connection, connect, type KafkaSettings } from './connection.ts'
import type { TopicWatch } from './topic-watch.ts'

const TOPIC_CHECK_INTERVAL_MS = 15_000
const THROTTLE_WARNING_INTERVAL_MS = 60_000

export interface WorkerOptions extends Omit<WorkerSettings, 'cluster' | 'observers'> {
  readonly observer?: WorkerObserver
  /** How often a worker looks at its topics' settings. */
  readonly topicCheckIntervalMs?: number
}

/** Called again while it throws UnavailableError. */
export type MemberFactory = (
  connection: Connection,
  settings: WorkerSettings,
  metrics: WorkerMetrics,
) => Promise<GroupMember[]>

export class Supervisor {
  readonly metrics = new WorkerMetrics(() => (this.#members.length > 0 ? this.statuses() : this.#whileStarting()))
  readonly #kafka: KafkaSettings
  readonly #options: WorkerOptions
  readonly #createMembers: MemberFactory
  readonly #expected: readonly string[]
  readonly #watch: TopicWatch | undefined
  readonly #throttleWarnedAtMs = new Map<Quota, number>()
  #members: GroupMember[] = []
  #startingNote = 'starting'

  /** The `expected` pipelines show as not ready until there are members, since no alert sees a missing series. */
  constructor(
    kafka: KafkaSettings,
    options: WorkerOptions,
    createMembers: MemberFactory,
    expected: readonly string[] = [],
    watch?: TopicWatch,
  ) {
    if (options.name !== undefined && !/^[\w.-]{1,100}(\.core\d+)?$/.test(options.name)) {
      throw new InputError('bad-name', `"${options.name}" cannot name a worker. Use letters, digits, ".", "_" and "-".`)
    }
    this.#kafka = {
      ...kafka,
      cluster: { ...kafka.cluster, onThrottle: (quota, delayMs) => this.#noteThrottle(quota, delayMs) },
    }
    this.#watch = watch
    this.#options = options
    this.#createMembers = createMembers
    this.#expected = expected
  }

  statuses(): WorkerStatus[] {
    return this.#members.map((member) => member.status())
  }

  /** Why the worker is not at work, a line for each reason. */
  problems(): string[] {
    if (this.#members.length === 0) return [this.#startingNote]
    return this.statuses()
      .filter(({ phase }) => phase.kind !== 'running' && phase.kind !== 'finished')
      .map(({ pipeline, phase }) => `${pipeline}: ${phase.kind === 'waiting' ? phase.reason : phase.kind}`)
  }

  /** If one topology cannot go on, the others stop cleanly too: nobody would notice a half-working process. */
  async run(stop: AbortSignal): Promise<void> {
    await using connection = await connect(this.#kafka)
    while ((await this.#runMembers(connection, stop)) === 'outputs-changed')
      this.#options.log.info(
        'An output topic was created again or given more partitions. Starting again from the checkpoints.',
      )
  }

  async #runMembers(connection: Connection, stop: AbortSignal): Promise<'ended' | 'outputs-changed'> {
    const outputs = await this.#watch?.check(connection)
    this.#members = await this.#membersOnceAvailable(connection, stop)
    const [failed, ended] = [new AbortController(), new AbortController()]
    const stopping = AbortSignal.any([stop, failed.signal, ended.signal])
    const fail = (error: unknown): void => failed.abort(error)
    const watching = this.#untilOutputsChange(connection, outputs, stopping)
      .catch(fail)
      .finally(() => ended.abort())
    await Promise.all(this.#members.map((member) => member.run(stopping).catch(fail)))
    ended.abort()
    const hasChanged = await watching
    failed.signal.throwIfAborted()
    return hasChanged && !stop.aborted ? 'outputs-changed' : 'ended'
  }

  /** False if it is stopped first. */
  async #untilOutputsChange(connection: Connection, outputs: string | undefined, stop: AbortSignal): Promise<boolean> {
    for (;;) {
      await pause(this.#options.topicCheckIntervalMs ?? TOPIC_CHECK_INTERVAL_MS, stop)
      if (stop.aborted) return false
      try {
        const now = this.#watch && (await unlessAborted(this.#watch.check(connection), stop))
        if (now !== undefined && now !== outputs) return true
      } catch (error) {
        // The members wait out the cluster's failures, and report them.
        if (!(error instanceof KafkaError)) throw error
      }
    }
  }

  #noteThrottle(quota: Quota, delayMs: number): void {
    this.metrics.throttled(quota, delayMs)
    if (performance.now() - (this.#throttleWarnedAtMs.get(quota) ?? -Infinity) < THROTTLE_WARNING_INTERVAL_MS) return
    this.#throttleWarnedAtMs.set(quota, performance.now())
    const { clientId = DEFAULT_CLIENT_ID } = this.#kafka.cluster
    this.#options.log.warn(
      { quota, clientId, delayMs },
      `A broker delays this client under its quota ${quota}. If it falls behind, ask the cluster's owners to raise that.`,
    )
  }

  #whileStarting(): WorkerStatus[] {
    const phase = { kind: 'waiting', reason: this.#startingNote } as const
    return this.#expected.map((pipeline) => ({ pipeline, phase, partitions: [] }))
  }

  async #membersOnceAvailable(connection: Connection, stop: AbortSignal): Promise<GroupMember[]> {
    const observers = [this.metrics, this.#options.observer ?? {}]
    const settings = { ...this.#options, cluster: this.#kafka.cluster, observers }
    for (; !stop.aborted; await pause(1000, stop)) {
      try {
        await connection.registry?.check()
        return await this.#createMembers(connection, settings, this.metrics)
      } catch (error) {
        if (!(error instanceof UnavailableError)) throw error
        if (this.#startingNote !== error.message) this.#options.log.warn(`${error.message} Waiting.`)
        this.#startingNote = error.message
      }
    }
    return []
  }
}

/** Call the result once for each pipeline. */
export async function servicesOf(
  connection: Connection,
  log: Logger,
  observer: WorkerMetrics,
): Promise<() => PipelineServices> {
  const { cluster, registry, names } = connection
  const writers = {
    health: await topicWriter(cluster, registry, names.health, healthSchema),
    faults: await topicWriter(cluster, registry, names.faults, faultSchema),
    rejected: await rejectedWriter(connection, log),
  }
  const faultsTopicId = (await cluster.describe(names.faults)).id
  return () => ({ decoder: new InputDecoder(registry), writers, faultsTopicId, log, observer })
}

/** Also logs the first rejection with each code, so that a worker that rejects everything shows it in its log. */
export async function rejectedWriter(connection: Connection, log: Logger): Promise<TopicWriter<Rejected>> {
  const write = await topicWriter(connection.cluster, connection.registry, connection.names.rejected, rejectedSchema)
  const logged = new Set<string>()
  return (rejected) => {
    const { topology, code, source, position, reason } = rejected
    if (!logged.has(code))
      log.warn({ topology, code, source, position }, `${reason} See the rejected topic for any more.`)
    logged.add(code)
    return write(rejected)
  }
}
