// The failures. Each gives whether it landed, and has undone what it must by the time it resolves.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Random } from '../../../algorithms/random.ts'
import { DEFAULT_CLIENT_ID } from '../../../kafka/cluster.ts'
import { COMMIT_STEPS, type CommitStep } from '../../../runtime/kafka/commit.ts'
import { setQuotas } from '../operator.ts'
import type { Relay } from '../servers/relay.ts'
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from './brokers.ts'
import { COMMIT_REQUEST_NAMES, JOINING_REQUEST_NAMES } from './network.ts'
import type { Stage } from './stage.ts'
import type { WorkerProcess } from './worker.ts'

export const SESSION_TIMEOUT_MS = 3000
const [FEWEST_WORKERS, MOST_WORKERS] = [2, 4]
/** How long a strike waits for the request or the step that it is aimed at. */
const AIM_MS = 4000

export interface Scene {
  readonly stage: Stage
  readonly registry: Relay
  /** A strike that is aimed at a worker, or timed to its commit, has that worker to itself. */
  readonly victim: WorkerProcess
  readonly random: Random
  /** Lets the victim go on, if it has been held after a step. */
  readonly release: () => void
}

export interface Strike {
  /** How often it is drawn. The costly ones are rarer. */
  readonly weight: number
  /** Two strikes that take the same thing do not overlap, and one on a broker lasts until the cluster has healed. */
  readonly takes?: 'broker' | 'registry' | 'headcount' | 'quota' | 'partitions'
  /** It has a volley to itself. */
  readonly isAlone?: true
  /** Any but a strike on the `system` can be timed to a step of the victim's commit. */
  readonly aim: 'worker' | 'cluster' | 'system'
  land(scene: Scene): Promise<boolean>
}

export const pick = <T>(random: Random, choices: readonly T[]): T => choices[random.integer(choices.length)]
export const pickStep = (random: Random) => (random.next() < 0.75 ? pick(random, COMMIT_STEPS) : undefined)

const moving = (isChosen: (topic: string) => boolean): Strike => ({
  weight: 2,
  aim: 'cluster',
  land: async ({ stage }) => (await stage.brokers.moveLeaders(isChosen)) > 0,
})

export const STRIKES = {
  'kill -9 and restart': {
    weight: 5,
    aim: 'worker',
    async land({ stage, victim }) {
      await victim.end('SIGKILL')
      stage.startWorker(victim.brief.name)
      return true
    },
  },
  'freeze past the session': {
    weight: 3,
    aim: 'worker',
    async land({ victim, release, random }) {
      victim.freeze()
      release()
      await sleep(SESSION_TIMEOUT_MS + random.uniform(500, 2500))
      victim.thaw()
      return true
    },
  },
  'scale up': {
    weight: 2,
    takes: 'headcount',
    aim: 'system',
    async land({ stage, random }) {
      if (stage.workers.size >= MOST_WORKERS) return false
      stage.startWorker(random.next() < 0.5 ? undefined : `added-${random.integer(2 ** 31)}`)
      return true
    },
  },
  'scale down': {
    weight: 3,
    takes: 'headcount',
    aim: 'worker',
    async land({ stage, victim, release, random }) {
      if (stage.workers.size <= FEWEST_WORKERS) return false
      const ended = victim.end(random.next() < 0.75 ? 'SIGTERM' : 'SIGKILL')
      release()
      await ended
      return true
    },
  },
  'kill a broker': {
    weight: 2,
    takes: 'broker',
    aim: 'cluster',
    async land({ stage, release, random }) {
      await pick(random, stage.brokers.processes).kill()
      release()
      await sleep(random.uniform(0, 3000))
      return true
    },
  },
  'freeze a broker': {
    weight: 0.7,
    takes: 'broker',
    aim: 'cluster',
    async land({ stage, release, random }) {
      const broker = pick(random, stage.brokers.processes)
      broker.signal('SIGSTOP')
      release()
      await sleep(random.uniform(4000, 7000))
      broker.signal('SIGCONT')
      return true
    },
  },
  'move partition leaders': moving((topic) => !topic.startsWith('__')),
  'move group coordinators': moving((topic) => topic === OFFSETS_TOPIC),
  'move transaction coordinators': moving((topic) => topic === TRANSACTIONS_TOPIC),
  'drop connections': {
    weight: 2,
    aim: 'cluster',
    async land({ stage, release, random }) {
      const { relays } = stage.brokers
      const cut = random.next() < 0.5 ? relays : [pick(random, relays)]
      const count = cut.reduce((sum, relay) => ((relay.isDown = true), sum + relay.cut()), 0)
      release()
      await sleep(random.uniform(0, 1000))
      for (const relay of cut) relay.isDown = false
      return count > 0
    },
  },
  "stall one broker's network": {
    weight: 1.5,
    aim: 'cluster',
    async land({ stage, release, random }) {
      const relay = pick(random, stage.brokers.relays)
      relay.stall()
      release()
      await sleep(random.uniform(1000, 4500))
      relay.resume()
      return true
    },
  },
  'lose an answer': {
    weight: 4,
    aim: 'system',
    land: ({ stage, random }) =>
      stage.brokers.network.loseAnswer(
        pick(random, [...COMMIT_REQUEST_NAMES, ...JOINING_REQUEST_NAMES, 'Fetch']),
        AIM_MS,
      ),
  },
  'deliver a request late': {
    weight: 4,
    aim: 'system',
    land: ({ stage, random }) =>
      stage.brokers.network.deliverLate(pick(random, COMMIT_REQUEST_NAMES), pick(random, COMMIT_REQUEST_NAMES), AIM_MS),
  },
  'registry outage': {
    weight: 1,
    takes: 'registry',
    aim: 'system',
    async land({ stage, registry, random }) {
      const { gateway, plan, connection } = stage
      registry.isDown = true
      registry.cut()
      await gateway.changeSchema(plan.registry!.direct, connection.names.frames(plan.topologies[0]))
      await sleep(random.uniform(1000, 2500))
      registry.isDown = false
      return true
    },
  },
  'add a partition': {
    weight: 1.5,
    takes: 'partitions',
    aim: 'system',
    land: ({ stage, random }) => stage.addPartition(pick(random, stage.plan.topologies)).then(() => true),
  },
  'throttle the workers': {
    weight: 1,
    takes: 'quota',
    aim: 'system',
    async land({ stage, random }) {
      const { cluster } = stage.connection
      const before = new Map([...stage.workers].map((worker) => [worker, worker.throttledSeconds]))
      const isThrottled = () => [...stage.workers].some((worker) => worker.throttledSeconds > (before.get(worker) ?? 0))
      await setQuotas(cluster, DEFAULT_CLIENT_ID, { producer_byte_rate: 30_000, consumer_byte_rate: 200_000 })
      for (let waits = 0; waits < 100 && !isThrottled(); waits++) await sleep(100)
      await sleep(random.uniform(0, 1500))
      await setQuotas(cluster, DEFAULT_CLIENT_ID, { producer_byte_rate: null, consumer_byte_rate: null })
      return isThrottled()
    },
  },
  'truncate frames in an unclean election': {
    weight: 1,
    takes: 'broker',
    isAlone: true,
    aim: 'system',
    land: ({ stage, random }) =>
      stage.gateway.inTurn(() => stage.truncate(pick(random, stage.plan.topologies))).then(() => true),
  },
} satisfies Record<string, Strike>

export type StrikeName = keyof typeof STRIKES

/** Holds the victim at the step, if there is one, and strikes. */
export async function strike(name: StrikeName, step: CommitStep | undefined, scene: Omit<Scene, 'release'>) {
  if (step && !(await scene.victim.holdAfter(step, AIM_MS))) return false
  const release = () => step && scene.victim.go()
  try {
    return await STRIKES[name].land({ ...scene, release })
  } finally {
    release()
  }
}
