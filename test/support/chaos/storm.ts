// A seeded run: volleys of overlapping failures while the gateway sends. The seed fixes the input and the draws, but
// not the timing, so a run that fails is likely, not certain, to fail again.
import { setTimeout as sleep } from 'node:timers/promises'
import { Random } from '../../../algorithms/random.ts'
import { SHIPPED_TOPOLOGIES } from '../../../workflows/catalogue.ts'
import { type Relay, startRelay } from '../servers/relay.ts'
import type { Brokers } from './brokers.ts'
import { Stage, type Verdict } from './stage.ts'
import { pick, pickStep, SESSION_TIMEOUT_MS, strike, type Strike, type StrikeName, STRIKES } from './strikes.ts'
import type { WorkerProcess } from './worker.ts'

const [TURN_MS, SLOWEST_TURN_MS] = [400, 2000]
const SPELL_TURNS = 60
const NAMES = Object.keys(STRIKES) as StrikeName[]

export interface StormPlan {
  readonly seed: number | string
  /** So many drawn at random, or these in order. A strike that finds no target does not count. */
  readonly failures: number | readonly StrikeName[]
  /** Of a registry on loopback. */
  readonly registryUrl: string
  readonly log: (line: string) => void
}

export interface Landed {
  readonly name: StrikeName
  readonly step: string | undefined
}

export async function runStorm(brokers: Brokers, plan: StormPlan): Promise<Verdict & { landed: Landed[] }> {
  const { seed, registryUrl, log } = plan
  const relayed = new URL(registryUrl)
  using registry = await startRelay(Number(relayed.port))
  relayed.port = String(registry.port)
  await using stage = await Stage.set(brokers, {
    seed,
    topologies: SHIPPED_TOPOLOGIES,
    partitionCount: 3,
    registry: { direct: registryUrl, relayed: relayed.href },
    workers: { timing: { sessionTimeoutMs: SESSION_TIMEOUT_MS } },
    log,
  })
  for (const name of ['one', 'two', undefined]) stage.startWorker(name)
  const over = new AbortController()
  const storm = new Storm(stage, registry, plan)
  await Promise.all([storm.rage().finally(() => over.abort()), keepSending(stage, over.signal)])
  return { ...(await stage.verdict()), landed: storm.landed }
}

/** It slows down while little is committed, or on a busy machine the backlog would grow without end. */
async function keepSending({ gateway, committedAtMs, plan }: Stage, over: AbortSignal): Promise<void> {
  for (let turn = 0; !over.aborted; turn++) {
    const stalledMs = performance.now() - Math.min(...plan.topologies.map((name) => committedAtMs.get(name) ?? 0))
    const due = sleep(Math.min(Math.max(TURN_MS, stalledMs / 3), SLOWEST_TURN_MS))
    // An event brings a checkpoint, so only spells without any leave long spans to be processed again.
    if (turn % 5 === 4 && Math.floor(turn / SPELL_TURNS) % 2 === 0) await gateway.inTurn(() => gateway.sendEvent())
    await gateway.inTurn(() => gateway.sendFrames())
    await due
  }
}

class Storm {
  readonly landed: Landed[] = []
  readonly #stage: Stage
  readonly #registry: Relay
  readonly #plan: StormPlan
  readonly #taken = new Set<Strike['takes']>()
  #healing = Promise.resolve()

  constructor(stage: Stage, registry: Relay, plan: StormPlan) {
    this.#stage = stage
    this.#registry = registry
    this.#plan = plan
  }

  async rage(): Promise<void> {
    const { seed, failures } = this.#plan
    const total = typeof failures === 'number' ? failures : failures.length
    for (let volley = 0; this.landed.length < total; volley++) {
      await this.#flowing()
      const random = new Random(seed).fork(volley)
      const free = [...this.#stage.workers]
      const names = this.#draw(random, Math.min(2 + random.integer(4), total - this.landed.length))
      // Those that need a worker choose first.
      names.sort((a, b) => Number(STRIKES[b].aim === 'worker') - Number(STRIKES[a].aim === 'worker'))
      await Promise.all(names.map((name, index) => this.#strike(name, free, random.fork(index))))
    }
    await this.#healing
  }

  async #strike(name: StrikeName, free: WorkerProcess[], random: Random): Promise<void> {
    const { takes, aim }: Strike = STRIKES[name]
    const [stage, { log }] = [this.#stage, this.#plan]
    const [victim] = aim === 'system' ? [] : free.splice(random.integer(free.length), 1)
    const step = Object.values(victim?.phases ?? {}).includes('running') ? pickStep(random) : undefined
    await sleep(random.uniform(0, 700))
    const label = `${name}${victim && (step || aim === 'worker') ? `: ${victim.label} ${step ?? 'at any time'}` : ''}`
    log(`STRIKE ${label}`)
    const scene = { stage, registry: this.#registry, victim, random }
    if ((victim || aim !== 'worker') && (await strike(name, step, scene))) this.landed.push({ name, step })
    else log(`MISSED ${label}`)
    if (takes === 'broker') this.#healing = stage.brokers.healed().then(() => void this.#taken.delete(takes))
    else this.#taken.delete(takes)
  }

  #draw(random: Random, count: number): StrikeName[] {
    const { failures } = this.#plan
    const left = typeof failures === 'number' ? undefined : [...failures]
    for (const { name } of this.landed) left?.splice(left.indexOf(name), 1)
    const deck = NAMES.flatMap((name) => Array<StrikeName>(10 * STRIKES[name].weight).fill(name))
    const drawn: StrikeName[] = []
    for (const name of left ?? Array.from({ length: 20 }, () => pick(random, deck))) {
      const { takes, isAlone }: Strike = STRIKES[name]
      if (drawn.length === count || this.#taken.has(takes)) continue
      if (isAlone) {
        for (const other of drawn) this.#taken.delete((STRIKES[other] as Strike).takes)
        this.#taken.add(takes)
        return [name]
      }
      if (takes) this.#taken.add(takes)
      drawn.push(name)
    }
    return drawn
  }

  /** No volley falls on a stalled pipeline: every topology must first have committed since the last. */
  async #flowing(): Promise<void> {
    const stage = this.#stage
    const sinceMs = performance.now()
    await stage.until('every topology commits again', () => {
      // A crash is in the verdict already. The run goes on, as it would under a supervisor.
      while (stage.workers.size < 2) stage.startWorker()
      return stage.plan.topologies.every((name) => (stage.committedAtMs.get(name) ?? 0) > sinceMs)
    })
  }
}
