// Runs topologies over the live prefix's history, with groups, state and outputs under a prefix of the replay's own.
import { deleteGroup, deleteTopics } from '../../kafka/admin.ts'
import { listTopicOffsets } from '../../kafka/offsets.ts'
import { readSpans } from '../../kafka/reader.ts'
import { NO_REGISTRY } from '../../kafka/readers-by-id.ts'
import type { Topology } from '../../operators/topology.ts'
import { type EventInput, type History, HistorySelection } from '../../runtime/kafka/history-selection.ts'
import { InputDecoder } from '../../runtime/kafka/input-decoder.ts'
import { type Names, namesUnder } from '../../runtime/kafka/names.ts'
import { type Route, topologyPipeline } from '../../runtime/kafka/topology-pipeline.ts'
import { PipelineWorker } from '../../runtime/kafka/worker.ts'
import { InputError } from '../../schemas/errors.ts'
import { type Connection, connect, type KafkaSettings } from '../kafka/connection.ts'
import { servicesOf, Supervisor, type WorkerOptions } from '../kafka/supervisor.ts'
import { type PlannedTopic, planTopics } from '../kafka/topic-plan.ts'
import { ensurePlanned } from '../kafka/topics.ts'
import { lastPartitionsOf } from './last-partitions.ts'
import * as plans from './plan.ts'
import { recordsIn, remainingIn, type Survey, survey } from './survey.ts'

export interface ReplayRequest {
  readonly name: string
  /** Those that are left out come from the stored plan, if there is one. */
  readonly choices: Partial<plans.Choices>
  /** `settings` words whatever was chosen besides the bundle, so that a restart with other choices is refused. */
  readonly topologies: readonly { readonly topology: Topology; readonly settings: string }[]
  /** `dry` leaves nothing on the broker, and cannot be run. */
  readonly mode: 'real' | 'dry'
  readonly replicas?: number
}

export function replaySettings(kafka: KafkaSettings, name: string): KafkaSettings {
  return { ...kafka, prefix: plans.replayPrefix(kafka.prefix, name) }
}

export class Replay implements AsyncDisposable {
  readonly plan: plans.Plan
  /** Those of its own prefix. */
  readonly settings: KafkaSettings
  readonly history: History
  readonly #names: Names
  readonly #live: Connection
  readonly #topologies: readonly Topology[]

  /** Joins the replay of this name, or begins it. */
  static async open(kafka: KafkaSettings, request: ReplayRequest): Promise<Replay> {
    const own = replaySettings(kafka, request.name)
    const chosen = request.topologies.toSorted((a, b) => (a.topology.name < b.topology.name ? -1 : 1))
    const runners = chosen.map(({ topology: { name, model }, settings }) => ({ topology: name, model, settings }))
    const given = { ...request.choices, trains: request.choices.trains && [...new Set(request.choices.trains)].sort() }
    const live = await connect(kafka)
    try {
      await live.registry?.check()
      let plan = await plans.readPlan(own)
      if (!plan) {
        const { fromMicros = null, toMicros = null, trains = null, ending = 'bounded' } = given
        plan = await plans.makePlan(live, { fromMicros, toMicros, trains, ending }, runners)
        if (request.mode === 'real') plan = await plans.offerPlan(own, plan, request.replicas)
      }
      await plans.checkPlan(live, plan, given, runners)
      if (request.mode === 'real') await ensurePlanned(own, topicsOf(plan, own.prefix, live.names), request)
      const history = { ...plan, events: await readEvents(kafka, live, plan), eventsEndOffset: plan.events.endOffset }
      const topologies = chosen.map(({ topology }) => topology)
      return new Replay(own, live, plan, history, topologies)
    } catch (error) {
      await live[Symbol.asyncDispose]()
      throw error
    }
  }

  private constructor(
    own: KafkaSettings,
    live: Connection,
    plan: plans.Plan,
    history: History,
    topologies: Topology[],
  ) {
    this.settings = own
    this.plan = plan
    this.history = history
    this.#names = namesUnder(own.prefix)
    this.#live = live
    this.#topologies = topologies
  }

  async survey(): Promise<Survey[]> {
    const surveys: Survey[] = []
    for (const [index, source] of this.plan.sources.entries()) {
      const surveyed = { kafka: this.settings, live: this.#live, group: this.#names.group(source.topology), source }
      surveys.push(await survey(surveyed, this.#topologies[index], this.history))
    }
    return surveys
  }

  /** Of all its processes together, in offsets. */
  async progress(): Promise<{ readonly done: number; readonly total: number }> {
    let [remaining, total] = [0, 0]
    for (const source of this.plan.sources) {
      remaining += await remainingIn({ live: this.#live, group: this.#names.group(source.topology), source })
      total += recordsIn(source)
    }
    return { done: total - remaining, total }
  }

  /** This process's share of the work. Unless it follows, it ends once all processes have committed everything. */
  supervisor(options: Omit<WorkerOptions, 'until'>): Supervisor {
    const until = this.plan.ending === 'follow' ? 'stopped' : 'idle'
    return new Supervisor(this.settings, { ...options, until }, async (connection, settings, metrics) => {
      const newServices = await servicesOf(connection, settings.log, metrics)
      return this.plan.sources.map((source, index) => {
        return new PipelineWorker(
          topologyPipeline(this.#topologies[index], this.#routeOf(source), newServices()),
          settings,
        )
      })
    })
  }

  [Symbol.asyncDispose](): PromiseLike<void> {
    return this.#live[Symbol.asyncDispose]()
  }

  #routeOf(source: plans.Source): Route {
    const { topology, spans } = source
    const follows = this.plan.ending === 'follow'
    const inputTopic = this.#live.names.frames(topology)
    // A partition that was added after the plan was made has no history.
    const historyOf = (partition: number): (typeof spans)[number] => spans[partition] ?? { fromOffset: 0, endOffset: 0 }
    let lastPartitions: Map<string, number> | undefined
    const findLeaving = async (partition: number): Promise<Set<string>> => {
      if (spans.length === 1) return new Set()
      const trains = new Set(this.history.events.map(({ event }) => event.train))
      lastPartitions ??= await lastPartitionsOf(this.settings.cluster, inputTopic, source, trains)
      return new Set([...lastPartitions].flatMap(([train, last]) => (last === partition ? [] : train)))
    }
    return {
      group: this.#names.group(topology),
      stateTopic: this.#names.state(topology),
      inputTopic,
      eventsTopic: follows ? this.#live.names.events : undefined,
      spanOf(partition) {
        const { fromOffset, endOffset } = historyOf(partition)
        return { fromOffset, untilOffset: follows ? undefined : endOffset }
      },
      openSelection: (partition, saved) =>
        new HistorySelection(this.history, historyOf(partition).endOffset, saved, () => findLeaving(partition)),
    }
  }
}

/** The live run has rejected those that cannot be used. */
async function readEvents(kafka: KafkaSettings, live: Connection, plan: plans.Plan): Promise<EventInput[]> {
  const decoder = new InputDecoder(live.registry)
  const [start] = await listTopicOffsets(live.cluster, live.names.events, 'start')
  const events: EventInput[] = []
  for await (const { records } of readSpans(kafka.cluster, [start], [{ ...start, offset: plan.events.endOffset }])) {
    for (const record of records) {
      const input = await decoder.event(record)
      if (input.kind === 'event') events.push(input)
      else if (input.kind === 'unreadable' && input.reason === NO_REGISTRY.message) throw NO_REGISTRY
    }
  }
  return events
}

function topicsOf({ sources, ending }: plans.Plan, prefix: string, live: Names): PlannedTopic[] {
  const own = namesUnder(prefix)
  const topologies = sources.map(({ topology }) => topology)
  return planTopics(prefix, topologies).flatMap((topic): PlannedTopic[] => {
    const topology = topologies.find((name) => own.state(name) === topic.name)
    if (topology !== undefined) return [{ ...topic, partitions: { like: live.frames(topology) } }]
    if (![own.health, own.faults, own.rejected].includes(topic.name)) return []
    // A backfill that lost its health after a month would still look whole.
    return [ending === 'follow' ? topic : { ...topic, suggested: { ...topic.suggested, ...plans.FOR_EVER } }]
  })
}

/** Gives the topics that it deleted. The plan goes last, so that a deletion that is cut short can be repeated. */
export async function deleteReplay(kafka: KafkaSettings, name: string): Promise<string[]> {
  const own = replaySettings(kafka, name)
  const plan = await plans.readPlan(own)
  await using connection = await connect(own)
  const { cluster, registry, names } = connection
  for (const { topology } of plan?.sources ?? []) {
    if ((await deleteGroup(cluster, names.group(topology))) === 'gone') continue
    const remedy = 'Stop its processes first. One that was killed counts until its session has timed out.'
    throw new InputError('replay-running', `The replay ${name} is running. ${remedy}`)
  }
  const planned = plan ? topicsOf(plan, own.prefix, namesUnder(kafka.prefix)) : []
  const deleted = await deleteTopics(
    cluster,
    planned.map((topic) => topic.name),
  )
  for (const topic of planned) if (topic.schema) await registry?.deleteSubject(topic.name)
  deleted.push(...(await deleteTopics(cluster, [plans.planTopicOf(own)])))
  if (deleted.length > 0) return deleted
  throw plans.noSuchReplay(kafka.prefix, name)
}
