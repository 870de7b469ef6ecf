// One prefix on the cluster, with its gateway and its workers, and the verdict on what they have committed.
import { randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { Random } from '../../../algorithms/random.ts'
import { listOffsets } from '../../../kafka/offsets.ts'
import { isGroupIdle } from '../../../runtime/kafka/idle.ts'
import { type Connection, connect, type KafkaSettings } from '../../../workflows/kafka/connection.ts'
import { ensureTopics } from '../../../workflows/kafka/topics.ts'
import { addPartitions } from '../operator.ts'
import type { Brokers } from './brokers.ts'
import { compareCommitted, type Difference } from './checker.ts'
import { Gateway } from './gateway.ts'
import type { Brief } from './worker-process.ts'
import { WorkerProcess } from './worker.ts'

/** Only catches a hang. How soon work resumes is measured by bench/chaos/recovery.ts. */
const HANG_MS = 180_000

export interface StagePlan {
  readonly seed: number | string
  readonly topologies: readonly string[]
  readonly partitionCount: number
  readonly registry?: { readonly direct: string; readonly relayed: string }
  readonly workers: Pick<Brief, 'timing' | 'without'>
  readonly log: (line: string) => void
}

export interface Verdict {
  readonly differences: readonly Difference[]
  readonly openTransactions: readonly string[]
  /** Workers that ended though nobody had told them to. */
  readonly crashes: readonly string[]
  readonly compared: Readonly<Record<'frames' | 'events' | 'health' | 'faults' | 'rejected', number>>
}

export class Stage implements AsyncDisposable {
  readonly brokers: Brokers
  readonly plan: StagePlan
  readonly connection: Connection
  readonly gateway: Gateway
  readonly workers = new Set<WorkerProcess>()
  /** When each topology last committed, on the clock of `performance.now()`. */
  readonly committedAtMs = new Map<string, number>()
  readonly #kafka: KafkaSettings
  readonly #crashes: string[] = []

  static async set(brokers: Brokers, plan: StagePlan): Promise<Stage> {
    const prefix = `chaos-${randomBytes(3).toString('hex')}`
    const { registry, topologies } = plan
    const direct = { cluster: brokers.direct, prefix, registry: registry && { url: registry.direct } }
    await ensureTopics(direct, plan)
    const connection = await connect(direct)
    const gateway = await Gateway.open(connection, topologies, new Random(plan.seed).fork('gateway'))
    const relayed = { cluster: brokers.relayed, prefix, registry: registry && { url: registry.relayed } }
    return new Stage(brokers, plan, connection, gateway, relayed)
  }

  private constructor(
    brokers: Brokers,
    plan: StagePlan,
    connection: Connection,
    gateway: Gateway,
    kafka: KafkaSettings,
  ) {
    this.brokers = brokers
    this.plan = plan
    this.connection = connection
    this.gateway = gateway
    this.#kafka = kafka
  }

  startWorker(name?: string, timing?: Brief['timing']): WorkerProcess {
    const { topologies, workers, log } = this.plan
    const brief = { ...workers, timing: { ...workers.timing, ...timing }, kafka: this.#kafka, topologies, name }
    const worker = new WorkerProcess(brief, log)
    this.workers.add(worker)
    worker.onReport(
      (report) => report.kind === 'committed' && this.committedAtMs.set(report.pipeline, performance.now()),
    )
    void worker.ended.then((crash) => {
      this.workers.delete(worker)
      if (crash === undefined) return
      log(crash)
      this.#crashes.push(crash)
    })
    return worker
  }

  async until(what: string, isSo: () => boolean | Promise<boolean>, everyMs = 50): Promise<void> {
    for (const deadline = performance.now() + HANG_MS; !(await isSo()); await sleep(everyMs)) {
      if (performance.now() < deadline && (this.workers.size > 0 || this.#crashes.length === 0)) continue
      const phases = [...this.workers].map(({ label, phases }) => `${label} ${JSON.stringify(phases)}`)
      throw new Error([`Gave up waiting until ${what}.`, ...phases, ...this.#crashes].join('\n'))
    }
  }

  async allCommitted(): Promise<void> {
    const { cluster, names } = this.connection
    for (const name of this.plan.topologies) {
      const pipeline = { group: names.group(name), inputTopic: names.frames(name), eventsTopic: names.events }
      await this.until(`${name} has committed all its input`, () => isGroupIdle(cluster, pipeline), 200)
    }
  }

  /** Most of the topology's trains then arrive in another partition. */
  async addPartition(topology: string): Promise<void> {
    const { cluster, names } = this.connection
    const topic = names.frames(topology)
    await addPartitions(cluster, topic, (await cluster.describe(topic, 0)).partitionCount + 1)
    await this.gateway.inTurn(() => this.gateway.restart())
  }

  /**
   * The broker loses frames that are in the checkpoints already, so the truth does not change. New frames take their
   * offsets before any worker can look. Nothing else may send meanwhile.
   */
  async truncate(topology: string): Promise<void> {
    const { brokers, gateway, connection } = this
    const { cluster, names } = connection
    const logs = await cluster.partitionsOf(names.frames(topology))
    const before = await listOffsets(cluster, logs, 'end')
    // A topology with few frames has none in most turns.
    const nextWrittenLog = async (): Promise<(typeof before)[number]> => {
      await gateway.sendFrames()
      const ends = await listOffsets(cluster, logs, 'end')
      return ends.find(({ offset }, index) => offset > before[index].offset) ?? nextWrittenLog()
    }
    const log = await nextWrittenLog()
    const sendPast = async (offset: number): Promise<number> => {
      for (;;) {
        await gateway.sendFrames()
        const [end] = await listOffsets(cluster, [log], 'end')
        if (end.offset > offset) return end.offset
      }
    }
    let lostEnd = 0
    await brokers.loseWrites(log, async () => {
      lostEnd = await sendPast(log.offset)
      await gateway.replaceSoundPart()
      await this.allCommitted()
      for (const relay of brokers.relays) {
        relay.isDown = true
        relay.cut()
      }
    })
    gateway.losses.push(`${log.topic}/${log.partition}`)
    cluster.invalidateMetadata()
    await gateway.restart()
    await sendPast(lostEnd)
    for (const relay of brokers.relays) relay.isDown = false
  }

  /** Lets the workers finish and stop. A killed worker's transaction is given its timeout, and as long again. */
  async verdict(): Promise<Verdict> {
    await this.allCommitted()
    for (const worker of this.workers) void worker.end('SIGTERM')
    await this.until('the workers have stopped', () => this.workers.size === 0)
    const { names } = this.connection
    const isOurs = (line: string) => !line.startsWith('chaos-') || line.startsWith(this.#kafka.prefix)
    let openTransactions: string[] = []
    for (let tries = 0; tries < 60; tries++, await sleep(500)) {
      openTransactions = (await this.brokers.openTransactions()).filter(isOurs)
      if (openTransactions.length === 0) break
    }
    const { counts, expected, garbage } = this.gateway
    const [health, faults, rejected] = [expected.health, expected.faults, [...expected.rejected, ...garbage]]
    return {
      differences: await compareCommitted(this.brokers.direct.brokers, names, this.gateway),
      openTransactions,
      crashes: this.#crashes,
      compared: { ...counts, health: health.length, faults: faults.length, rejected: rejected.length },
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([...this.workers].map((worker) => worker.end('SIGKILL')))
    await this.connection[Symbol.asyncDispose]()
  }
}
