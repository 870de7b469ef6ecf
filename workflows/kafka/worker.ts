import type { Logger } from 'pino'
import type { Topology } from '../../operators/topology.ts'
import { InputDecoder } from '../../runtime/kafka/input-decoder.ts'
import { EVENT_SCREENING, namesUnder } from '../../runtime/kafka/names.ts'
import {
  type Pipeline,
  UnavailableError,
  type WorkerObserver,
  type WorkerSettings,
} from '../../runtime/kafka/pipeline.ts'
import { type TopicWriter, topicWriter } from '../../runtime/kafka/topic-writer.ts'
import { eventScreeningPipeline, type Plumbing, topologyPipeline } from '../../runtime/kafka/topology-pipeline.ts'
import { pause } from '../../runtime/kafka/waiting.ts'
import { PipelineWorker, type WorkerStatus } from '../../runtime/kafka/worker.ts'
import { WorkerMetrics } from '../../runtime/metrics/worker-metrics.ts'
import { InputError } from '../../schemas/errors.ts'
import { faultSchema } from '../../schemas/fault.ts'
import { healthSchema } from '../../schemas/health.ts'
import { type Rejected, rejectedSchema } from '../../schemas/rejected.ts'
import { type Connection, connect, type KafkaSettings } from './connection.ts'

export interface WorkerOptions extends Omit<WorkerSettings, 'cluster' | 'observers'> {
  readonly observer?: WorkerObserver
  /** Where frames and events are read, if not under the prefix of the groups, state and outputs. */
  readonly inputPrefix?: string
}

/** Runs topologies on Kafka: for each, one member of its consumer group. */
export class Worker {
  readonly metrics = new WorkerMetrics(() => this.statuses())
  readonly #kafka: KafkaSettings
  readonly #topologies: readonly Topology[]
  readonly #options: WorkerOptions
  #members: PipelineWorker[] = []
  #startingNote = 'starting'

  constructor(kafka: KafkaSettings, topologies: readonly Topology[], options: WorkerOptions) {
    if (options.name !== undefined && !/^[\w.-]{1,100}$/.test(options.name)) {
      throw new InputError('bad-name', `"${options.name}" cannot name a worker. Use letters, digits, ".", "_" and "-".`)
    }
    if (topologies.some(({ name }) => name === EVENT_SCREENING)) {
      throw new InputError('bad-name', `A topology cannot be named "${EVENT_SCREENING}", since that group is taken.`)
    }
    this.#kafka = kafka
    this.#topologies = topologies
    this.#options = options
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

  /** If one topology cannot go on, the others stop cleanly too: a worker that is up but partly idle goes unnoticed. */
  async run(stop: AbortSignal): Promise<void> {
    const observers = [this.metrics, this.#options.observer ?? {}]
    const settings = { ...this.#options, cluster: this.#kafka.cluster, observers }
    this.#members = (await this.#pipelinesOnceAvailable(stop)).map((pipeline) => new PipelineWorker(pipeline, settings))
    const failed = new AbortController()
    const stopping = AbortSignal.any([stop, failed.signal])
    await Promise.all(
      this.#members.map((member) => member.run(stopping).catch((error: unknown) => failed.abort(error))),
    )
    failed.signal.throwIfAborted()
  }

  async #pipelinesOnceAvailable(stop: AbortSignal): Promise<Pipeline[]> {
    await using connection = await connect(this.#kafka)
    for (; !stop.aborted; await pause(1000, stop)) {
      try {
        return await this.#pipelines(connection)
      } catch (error) {
        if (!(error instanceof UnavailableError)) throw error
        if (this.#startingNote !== error.message) this.#options.log.warn(`${error.message} Waiting for it.`)
        this.#startingNote = error.message
      }
    }
    return []
  }

  async #pipelines({ cluster, registry, names }: Connection): Promise<Pipeline[]> {
    const { inputPrefix, log } = this.#options
    const inputs = inputPrefix === undefined ? names : namesUnder(inputPrefix)
    await registry?.check()
    const writers = {
      health: await topicWriter(cluster, registry, names.health, healthSchema),
      faults: await topicWriter(cluster, registry, names.faults, faultSchema),
      rejected: loggingFirstOfEachCode(await topicWriter(cluster, registry, names.rejected, rejectedSchema), log),
    }
    const plumbing: Plumbing = { decoder: new InputDecoder(registry), writers, log, observer: this.metrics }
    const pipelines = [eventScreeningPipeline(names.group(EVENT_SCREENING), inputs.events, plumbing)]
    for (const topology of this.#topologies) {
      const { name } = topology
      const route = {
        group: names.group(name),
        inputTopic: inputs.frames(name),
        inputPartitionCount: (await cluster.describe(inputs.frames(name))).partitionCount,
        eventsTopic: inputs.events,
        stateTopic: names.state(name),
      }
      pipelines.push(topologyPipeline(topology, route, plumbing))
    }
    return pipelines
  }
}

/** A worker that rejects everything, for want of --registry, say, must not look well in its log. */
function loggingFirstOfEachCode(write: TopicWriter<Rejected>, log: Logger): TopicWriter<Rejected> {
  const logged = new Set<string>()
  return (rejected) => {
    const { topology, code, source, position, reason } = rejected
    if (!logged.has(code))
      log.warn({ topology, code, source, position }, `${reason} See the rejected topic for any more.`)
    logged.add(code)
    return write(rejected)
  }
}
