import * as kafka from '@platformatic/kafka'
import { assignPartitions } from './assignment.ts'
import { Cluster, type ClusterSettings, type Coordinated } from './cluster.ts'
import { hasCode, KafkaError } from './errors.ts'
import { responseOf } from './platformatic-internals.ts'
import { send } from './requests.ts'
import { pause } from './waiting.ts'

export interface MembershipSettings {
  readonly group: string
  readonly topic: string
  /** Asked at each join, since partitions may have been added. */
  readonly countPartitions: () => Promise<number>
  /** Makes the member static: restarted under this name, it takes its partitions back without a rebalance. */
  readonly instanceId: string | null
  readonly sessionTimeoutMs: number
}

/** One period between rebalances. The broker refuses offsets from any but the current one. */
export interface Generation {
  readonly group: string
  readonly generationId: number
  readonly memberId: string
  readonly instanceId: string | null
  readonly partitions: readonly number[]
  /** How many the group's leader shared out. */
  readonly partitionCount: number
  /** Aborts when the member must join again. The group waits for that, so there is time to commit first. */
  readonly ending: AbortSignal
}

const PROTOCOL_TYPE = 'consumer'
const ASSIGNOR = 'wheeltapper-sticky'
/** How long the group waits for a live member to finish its work and join again. */
const REBALANCE_TIMEOUT_MS = 60_000
/** Heartbeats are how a member hears of a rebalance, so they are far more frequent than the session needs. */
const HEARTBEAT_INTERVAL_MS = 300

export class Membership implements AsyncDisposable {
  readonly #settings: MembershipSettings
  readonly #group: Coordinated
  /** A join waits at the broker for the other members, so it has a connection to itself. */
  readonly #joins: Cluster
  readonly #heartbeats: Cluster
  #memberId = ''
  #generationId = -1
  #heartbeating = new AbortController()
  #lastContactMs = -Infinity
  /** Whether the member id has not yet been through a whole rebalance. */
  #isIdNew = true
  /** Until then, our own earlier join may be what fences us. */
  #selfFencingUntilMs = -Infinity

  constructor(cluster: ClusterSettings, settings: MembershipSettings) {
    this.#settings = settings
    this.#group = { kind: 'group', id: settings.group }
    this.#joins = new Cluster(cluster, REBALANCE_TIMEOUT_MS + 5000)
    this.#heartbeats = new Cluster(cluster, settings.sessionTimeoutMs)
  }

  /** Whether the coordinator has answered within the session timeout. */
  get inContact(): boolean {
    return performance.now() - this.#lastContactMs < this.#settings.sessionTimeoutMs
  }

  /** Whether the error may come from our own earlier join, and not from another worker with our name. */
  mayBeSelfFenced(error: unknown): boolean {
    return hasCode(error, 'FENCED_INSTANCE_ID') && performance.now() < this.#selfFencingUntilMs
  }

  async join(held: readonly number[]): Promise<Generation> {
    this.#heartbeating.abort()
    const heartbeating = (this.#heartbeating = new AbortController())
    for (;;) {
      try {
        const assigned = await this.#trackSelfFencing(() => this.#joinAndSync(held))
        this.#isIdNew = false
        const ending = new AbortController()
        const { group, instanceId } = this.#settings
        const [generationId, memberId] = [this.#generationId, this.#memberId]
        const generation = { group, generationId, memberId, instanceId, ...assigned, ending: ending.signal }
        this.#lastContactMs = performance.now()
        void this.#sendHeartbeats(generation, ending, heartbeating.signal)
        return generation
      } catch (error) {
        if (hasCode(error, 'MEMBER_ID_REQUIRED')) {
          this.#memberId = responseOf<kafka.joinGroupV7.JoinGroupResponse>(error.cause)!.memberId
        } else if (hasCode(error, 'UNKNOWN_MEMBER_ID')) this.#memberId = ''
        else if (this.mayBeSelfFenced(error)) {
          this.#memberId = ''
          this.#selfFencingUntilMs = -Infinity
        } else if (!hasCode(error, 'REBALANCE_IN_PROGRESS', 'ILLEGAL_GENERATION')) throw error
      }
    }
  }

  /** Leaves the group, static or not, so that the others take over at once. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#heartbeating.abort()
    await this.#joins[Symbol.asyncDispose]()
    if (this.#memberId !== '') {
      const members = [{ memberId: this.#memberId, groupInstanceId: this.#settings.instanceId }]
      const leave = (to: kafka.Connection): Promise<unknown> => send.leaveGroup(to, this.#group.id, members)
      // If this fails, the session times out instead.
      await this.#heartbeats.atCoordinator(this.#group, 'leave the group', leave, 1000).catch(() => {})
    }
    await this.#heartbeats[Symbol.asyncDispose]()
  }

  /**
   * A named member's new id is not stored until the rebalance ends, so the next coordinator may know only the old one.
   * A first request that we gave up on may also arrive after the second. Both give FENCED_INSTANCE_ID.
   */
  async #trackSelfFencing<T>(join: () => Promise<T>): Promise<T> {
    this.#isIdNew ||= this.#memberId === ''
    const before = this.#joins.failures.all
    try {
      return await join()
    } finally {
      if (this.#isIdNew && this.#joins.failures.all > before)
        this.#selfFencingUntilMs = performance.now() + this.#settings.sessionTimeoutMs
    }
  }

  async #joinAndSync(held: readonly number[]): Promise<Pick<Generation, 'partitions' | 'partitionCount'>> {
    const { group, topic, instanceId, sessionTimeoutMs } = this.#settings
    const partitionCount = await this.#settings.countPartitions()
    // Kafka's standard encoding, so that its own tools can describe the group.
    const metadata = kafka.encodeConsumerProtocolSubscription({
      version: 2,
      topics: [topic],
      ownedPartitions: [{ topic, partitions: [...held] }],
      generationId: this.#generationId,
    })
    const { generationId, memberId, members } = await this.#joins.atCoordinator(this.#group, `join ${group}`, (to) =>
      send.joinGroup(to, group, sessionTimeoutMs, REBALANCE_TIMEOUT_MS, this.#memberId, instanceId, PROTOCOL_TYPE, [
        { name: ASSIGNOR, metadata },
      ]),
    )
    this.#memberId = memberId
    // Only the leader is told the members.
    const assignments = this.#assign(members, partitionCount)
    const { assignment } = await this.#joins.atCoordinator(this.#group, `join ${group}`, (to) =>
      send.syncGroup(to, group, generationId, memberId, instanceId, PROTOCOL_TYPE, ASSIGNOR, assignments),
    )
    this.#generationId = generationId
    const { assignedPartitions, userData } = kafka.decodeConsumerProtocolAssignment(assignment)
    // A leader of release 0.1.0 sends no count.
    return {
      partitions: assignedPartitions.flatMap((own) => own.partitions),
      partitionCount: Number(String(userData)) || partitionCount,
    }
  }

  #assign(
    members: readonly kafka.joinGroupV7.JoinGroupResponseMember[],
    partitionCount: number,
  ): { memberId: string; assignment: Buffer }[] {
    const { topic } = this.#settings
    const claims = members.map(({ memberId, metadata }) => {
      const { ownedPartitions, generationId } = kafka.decodeConsumerProtocolSubscription(metadata)
      return { memberId, generationId, held: ownedPartitions.flatMap(({ partitions }) => partitions) }
    })
    return [...assignPartitions(partitionCount, claims)].map(([memberId, partitions]) => ({
      memberId,
      assignment: kafka.encodeConsumerProtocolAssignment({
        version: 0,
        assignedPartitions: [{ topic, partitions }],
        userData: String(partitionCount),
      }),
    }))
  }

  async #sendHeartbeats(generation: Generation, ending: AbortController, stop: AbortSignal): Promise<void> {
    const { group, generationId, memberId, instanceId } = generation
    const beat = (to: kafka.Connection): Promise<unknown> =>
      send.heartbeat(to, group, generationId, memberId, instanceId)
    for (await pause(HEARTBEAT_INTERVAL_MS, stop); !stop.aborted; await pause(HEARTBEAT_INTERVAL_MS, stop)) {
      try {
        await this.#heartbeats.atCoordinator(this.#group, 'send a heartbeat', beat, 0)
        this.#lastContactMs = performance.now()
      } catch (error) {
        // An unreachable coordinator may come back. Any refusal is dealt with by joining again.
        if (!(error instanceof KafkaError && error.response === 'retry')) ending.abort()
      }
    }
  }
}
