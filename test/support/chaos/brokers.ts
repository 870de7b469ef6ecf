// Three real brokers on loopback. Workers reach them through relays; the harness has a listener of its own.
import { spawnSync } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import * as kafka from '@platformatic/kafka'
import { brokerCount } from '../../../kafka/admin.ts'
import { Cluster, type ClusterSettings, type TopicPartition } from '../../../kafka/cluster.ts'
import { listOffsets } from '../../../kafka/offsets.ts'
import { launchFromJars, newClusterId, type Settings } from '../servers/broker.ts'
import { hasJava, type JavaProcess } from '../servers/java.ts'
import { type Relay, startRelay } from '../servers/relay.ts'
import { freePorts, LOOPBACK, whenAnswering } from '../servers/server.ts'
import { changeSettings } from '../operator.ts'
import { Network } from './network.ts'
import { SKIPS_NOTHING } from '../skips.ts'

export const OFFSETS_TOPIC = '__consumer_offsets'
export const TRANSACTIONS_TOPIC = '__transaction_state'

/** Says so where it cannot, and under `.ci/run` throws. */
export function canRunCluster(): boolean {
  if (hasJava() && !spawnSync('kcat', ['-V']).error) return true
  const message = 'A cluster of three brokers and its checker need Java 17 or later, Maven and kcat.'
  if (SKIPS_NOTHING) throw new Error(message)
  console.warn(`Skipping the chaos tests. ${message}`)
  return false
}

const NODES = [0, 1, 2]

const SETTINGS = {
  'process.roles': 'broker,controller',
  'controller.listener.names': 'CONTROLLER',
  'inter.broker.listener.name': 'DIRECT',
  'listener.security.protocol.map': 'DIRECT:PLAINTEXT,RELAYED:PLAINTEXT,CONTROLLER:PLAINTEXT',
  'min.insync.replicas': 2,
  'offsets.topic.num.partitions': 3,
  'transaction.state.log.num.partitions': 3,
  'auto.create.topics.enable': 'false',
  'auto.leader.rebalance.enable': 'false',
  'num.network.threads': 1,
  'num.io.threads': 2,
  'log.cleaner.dedupe.buffer.size': 8 << 20,
  'log.index.size.max.bytes': 1 << 20,
  // Failures are noticed and cleared up sooner than by default, so that more of them fit in a run.
  'broker.heartbeat.interval.ms': 500,
  'broker.session.timeout.ms': 3000,
  'replica.fetch.backoff.ms': 100,
  'group.initial.rebalance.delay.ms': 0,
  'group.min.session.timeout.ms': 1000,
  'transaction.abort.timed.out.transaction.cleanup.interval.ms': 500,
  'log.cleaner.backoff.ms': 2000,
}

/** The client has no ElectLeaders. This is version 2, for preferred leaders of all partitions. */
const electPreferredLeaders = kafka.createAPI<[], void>(
  43,
  2,
  () => kafka.Writer.create().appendInt8(0).appendUnsignedVarInt(0).appendInt32(5000).appendTaggedFields(),
  () => {},
).async

const electUncleanLeader = kafka.createAPI<[TopicPartition], void>(
  43,
  2,
  ({ topic, partition }) =>
    kafka.Writer.create()
      .appendInt8(1)
      .appendArray([topic], (writer) =>
        writer.appendString(topic).appendArray([partition], (inner) => inner.appendInt32(partition), true, false),
      )
      .appendInt32(5000)
      .appendTaggedFields(),
  () => {},
).async

export class Brokers implements AsyncDisposable {
  readonly network: Network
  readonly relays: readonly Relay[]
  readonly processes: readonly JavaProcess[]
  /** For the gateway and the checker, which wait out anything. */
  readonly direct: ClusterSettings
  readonly #cluster: Cluster

  /** An override that is undefined leaves that setting at Kafka's default. */
  static async start(overrides: Partial<Settings> = {}): Promise<Brokers> {
    const ports = await freePorts(...Array<number>(9).fill(0))
    const [direct, relayed, controllers] = NODES.map((kind) => ports.slice(3 * kind, 3 * kind + 3))
    const network = new Network()
    const relays = await Promise.all(relayed.map((port) => startRelay(port, network.carry)))
    const at = (port: number) => `${LOOPBACK}:${port}`
    const clusterId = newClusterId()
    const launch = (node: number) => {
      const own = {
        'node.id': node,
        'controller.quorum.voters': controllers.map((port, voter) => `${voter}@${at(port)}`).join(),
        listeners: `DIRECT://${at(direct[node])},RELAYED://${at(relayed[node])},CONTROLLER://${at(controllers[node])}`,
        'advertised.listeners': `DIRECT://${at(direct[node])},RELAYED://${at(relays[node].port)}`,
      }
      const settings = Object.entries({ ...SETTINGS, ...own, ...overrides }).filter(([, value]) => value !== undefined)
      return launchFromJars(Object.fromEntries(settings), [], clusterId)
    }
    const brokers = new Brokers(network, relays, await Promise.all(NODES.map(launch)), direct.map(at))
    const all = {
      failure: () => brokers.processes.map((process) => process.failure()).find(Boolean),
      stop: () => brokers[Symbol.asyncDispose](),
    }
    for (const address of brokers.direct.brokers) {
      await whenAnswering(all, address, async () => {
        await using cluster = new Cluster({ brokers: [address] })
        if ((await brokerCount(cluster)) < NODES.length) throw new Error('Not all brokers have registered.')
      })
    }
    return brokers
  }

  private constructor(network: Network, relays: Relay[], processes: JavaProcess[], addresses: string[]) {
    this.network = network
    this.relays = relays
    this.processes = processes
    this.direct = { brokers: addresses, patienceMs: 600_000, clientId: 'harness' }
    this.#cluster = new Cluster(this.direct, 5000)
  }

  get relayed(): ClusterSettings {
    return { brokers: this.relays.map(({ port }) => `${LOOPBACK}:${port}`) }
  }

  /** Gives each partition of these topics another leader, or that one. Returns how many have changed. */
  async moveLeaders(isChosen: (topic: string) => boolean, toNode?: number): Promise<number> {
    const before = (await this.#topics()).filter(({ name }) => isChosen(name!))
    const topics = before.map(({ name, partitions }) => ({
      name: name!,
      partitions: partitions.map(({ partitionIndex, leaderId, isrNodes }) => {
        const next = toNode ?? [1, 2].map((step) => (leaderId + step) % 3).find((node) => isrNodes.includes(node)) ?? 0
        return { partitionIndex, replicas: NODES.map((step) => (next + step) % 3) }
      }),
    }))
    await this.#ask('move leaders', async (to) => {
      await kafka.alterPartitionReassignmentsV0.api.async(to, 5000, false, topics)
      await electPreferredLeaders(to)
    })
    await sleep(200)
    const leadersOf = (all: typeof before) =>
      new Set(all.flatMap(({ name, partitions }) => partitions.map((p) => `${name}/${p.partitionIndex}@${p.leaderId}`)))
    return leadersOf(before).difference(leadersOf(await this.#topics())).size
  }

  /**
   * An unclean election, which loses what `whileBehind` writes to this partition. Broker 1 is frozen meanwhile, and then
   * elected while broker 0 is frozen. The partition has no other copy.
   */
  async loseWrites(log: TopicPartition, whileBehind: () => Promise<void>): Promise<void> {
    // Through broker 2, which stays awake.
    await using cluster = new Cluster({ ...this.direct, brokers: this.direct.brokers.slice(2) }, 5000)
    const ask = <T>(request: (to: kafka.Connection) => Promise<T>) =>
      cluster.attempt('stage an unclean election', async () => request(await cluster.broker(2)))
    const until = async (
      isSo: (partition: kafka.metadataV10.MetadataResponsePartition) => boolean,
      nudge?: (to: kafka.Connection) => Promise<unknown>,
    ) => {
      for (; ; await sleep(200)) {
        if (nudge) await ask(nudge)
        const { topics } = await ask((to) =>
          kafka.metadataV10.api
            .async(to, [log.topic], false, false)
            .catch((error) => error.response ?? Promise.reject(error)),
        )
        if (
          isSo(
            topics[0].partitions.find(
              ({ partitionIndex }: { partitionIndex: number }) => partitionIndex === log.partition,
            ),
          )
        )
          return
      }
    }
    const place = (replicas: number[]) =>
      ask((to) =>
        kafka.alterPartitionReassignmentsV0.api.async(to, 5000, false, [
          { name: log.topic, partitions: [{ partitionIndex: log.partition, replicas }] },
        ]),
      )
    await this.moveLeaders(() => true, 2)
    await changeSettings(cluster, log.topic, { 'min.insync.replicas': '1' })
    await place([0, 1])
    await until(
      ({ leaderId, replicaNodes, isrNodes }) => leaderId === 0 && replicaNodes.length === 2 && isrNodes.length === 2,
      electPreferredLeaders,
    )
    const [leader, follower] = this.processes
    try {
      follower.signal('SIGSTOP')
      await until(({ isrNodes }) => isrNodes.length === 1)
      await whileBehind()
      leader.signal('SIGSTOP')
      // A signal takes a moment to stop every thread, and one fetch is enough to copy the writes.
      await sleep(1000)
      follower.signal('SIGCONT')
      await until(
        ({ leaderId }) => leaderId === 1,
        (to) => electUncleanLeader(to, log),
      )
      // Until broker 1 acts as the leader, it would still copy the writes from a broker 0 that wakes.
      await listOffsets(cluster, [log], 'end')
    } finally {
      for (const process of this.processes) process.signal('SIGCONT')
    }
    await place([1, 2, 0])
    await changeSettings(cluster, log.topic, { 'min.insync.replicas': '2' })
    await this.healed()
  }

  /** Starts a killed broker again, and waits until every partition has three copies in sync. */
  async healed(): Promise<void> {
    for (const deadline = Date.now() + 300_000; Date.now() < deadline; await sleep(500)) {
      // More than once if need be: meanwhile the system may have lent its port to a client.
      for (const process of this.processes) if (process.failure()) process.restart()
      const partitions = (await this.#topics()).flatMap((topic) => topic.partitions)
      if (partitions.every(({ isrNodes }) => isrNodes.length === 3) && (await this.#allAnswer())) return
    }
    throw new Error('The cluster did not heal in five minutes.')
  }

  /** As the coordinators see them, and as the partitions do, which also know of any that a coordinator has lost. */
  async openTransactions(): Promise<string[]> {
    const cluster = this.#cluster
    const topics = await this.#topics()
    return cluster.attempt('list transactions', async () => {
      const open: string[] = []
      for (const node of NODES) {
        const to = await cluster.broker(node)
        const undecided = ['Ongoing', 'PrepareCommit', 'PrepareAbort', 'PrepareEpochFence'] as const
        const listed = await kafka.listTransactionsV0.api.async(to, [...undecided], [], -1n, null)
        open.push(...listed.transactionStates.map((state) => `${state.transactionalId} is ${state.transactionState}`))
        const led = topics.map(({ name, partitions }) => ({
          name: name!,
          partitionIndexes: partitions.filter(({ leaderId }) => leaderId === node).map((p) => p.partitionIndex),
        }))
        for (const { name, partitions } of (await kafka.describeProducersV0.api.async(to, led)).topics) {
          for (const { partitionIndex, activeProducers } of partitions) {
            for (const { currentTxnStartOffset: offset } of activeProducers)
              if (offset >= 0n) open.push(`${name}/${partitionIndex} has one from offset ${offset}`)
          }
        }
      }
      return open
    })
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const relay of this.relays) relay[Symbol.dispose]()
    await this.#cluster[Symbol.asyncDispose]()
    await Promise.all(this.processes.map((process) => process.stop()))
  }

  async #allAnswer(): Promise<boolean> {
    const answers = this.direct.brokers.map(async (address) => {
      await using cluster = new Cluster({ brokers: [address] }, 2000)
      return (await cluster.brokers().catch(() => new Map())).size === NODES.length
    })
    return (await Promise.all(answers)).every(Boolean)
  }

  /** The client's own metadata leaves out the internal topics. */
  async #topics() {
    return (await this.#ask('list topics', (to) => kafka.metadataV12.api.async(to, null, false, false))).topics
  }

  #ask<T>(action: string, request: (to: kafka.Connection) => Promise<T>): Promise<T> {
    return this.#cluster.attempt(action, async () => request(await this.#cluster.anyBroker()))
  }
}
