// For each guard, the failure that it exists for, staged exactly. The broker must not time transactions out meanwhile.
import { setTimeout as sleep } from 'node:timers/promises'
import type { CommitStep } from '../../../runtime/kafka/commit.ts'
import type { Brokers } from './brokers.ts'
import type { Guard } from './guards.ts'
import { Stage, type Verdict } from './stage.ts'
import type { WorkerProcess } from './worker.ts'

const TOPOLOGY = 'running-gear'
const PATIENCE_MS = 120_000
const SESSION_TIMEOUT_MS = 4000
const EVERY_COMMIT = { checkpointIntervalMs: 0 }

export const NO_TRANSACTION_TIMEOUT = { 'transaction.abort.timed.out.transaction.cleanup.interval.ms': 3_600_000 }

/** Starts a worker, and lets it commit all that there is. */
async function settled(stage: Stage, name: string, timing?: typeof EVERY_COMMIT): Promise<WorkerProcess> {
  const worker = stage.startWorker(name, timing)
  await stage.until(`${name} is at work`, () => worker.isAtWork)
  await stage.allCommitted()
  return worker
}

/** Holds the worker inside a commit that carries health records. */
async function holdInside({ gateway }: Stage, worker: WorkerProcess, step: CommitStep): Promise<void> {
  const held = worker.holdAfter(step, PATIENCE_MS)
  await sleep(300)
  const { health, faults } = gateway.expected
  const before = [health.length, faults.length]
  await gateway.sendFrames(2)
  if (health.length === before[0] || faults.length > before[1]) throw new Error('These turns must give only health.')
  if (!(await held)) throw new Error(`The worker never came to ${step}.`)
}

async function sendUntilFault(stage: Stage): Promise<void> {
  const { faults } = stage.gateway.expected
  for (const before = faults.length; faults.length === before;) await stage.gateway.sendFrames()
}

/** With its guard the worker waits for something that only we can end, and without it goes to work. */
async function givenTimeToErr(stage: Stage, worker: WorkerProcess): Promise<void> {
  await stage.until('it restores', () => worker.phases[TOPOLOGY] === 'restoring' || worker.isAtWork)
  for (let waits = 0; waits < 50 && !worker.isAtWork; waits++) await sleep(100)
  if (worker.isAtWork) await sleep(2000)
}

const SCENES: Record<Guard, (stage: Stage) => Promise<void>> = {
  // A frozen worker wakes and goes on with a commit that its successor has made already.
  async 'the generation check'(stage) {
    const zombie = await settled(stage, 'zombie')
    await holdInside(stage, zombie, 'begun')
    zombie.freeze()
    await settled(stage, 'successor')
    zombie.thaw()
    zombie.go()
    await stage.until('it has joined again', () => zombie.takeOvers > 1)
  },

  // It had sent its offsets, so its commit may still go through.
  async 'stable offset reads'(stage) {
    const zombie = await settled(stage, 'zombie')
    await holdInside(stage, zombie, 'offsets-sent')
    zombie.freeze()
    await givenTimeToErr(stage, stage.startWorker('successor'))
    zombie.thaw()
    zombie.go()
    await stage.until('it has joined again', () => zombie.takeOvers > 1)
  },

  // It wakes just long enough to write state, which hides every later checkpoint from a reader of stable offsets.
  async 'restoring to the high watermark'(stage) {
    const zombie = await settled(stage, 'zombie', EVERY_COMMIT)
    await holdInside(stage, zombie, 'begun')
    zombie.freeze()
    const successor = await settled(stage, 'successor')
    zombie.thaw()
    await zombie.holdAfter('records-sent', PATIENCE_MS)
    zombie.freeze()
    await sendUntilFault(stage)
    await stage.allCommitted()
    await successor.end('SIGKILL')
    await givenTimeToErr(stage, stage.startWorker('successor'))
    zombie.thaw()
    zombie.go()
    await stage.until('it has joined again', () => zombie.takeOvers > 1)
  },

  async 'state inside the transaction'(stage) {
    const victim = await settled(stage, 'victim', EVERY_COMMIT)
    await holdInside(stage, victim, 'records-sent')
    await victim.end('SIGKILL')
    await settled(stage, 'victim')
  },

  async 'the checkpoint that goes with a fault'(stage) {
    const victim = await settled(stage, 'victim')
    await sendUntilFault(stage)
    await stage.allCommitted()
    await victim.end('SIGKILL')
    await settled(stage, 'victim')
  },

  // A request to commit is repeated, and the first copy arrives between the next transaction's records and offsets.
  async 'a new epoch after an unanswered request'(stage) {
    await settled(stage, 'victim')
    const delivered = stage.brokers.network.deliverLate('EndTxn', 'TxnOffsetCommit', PATIENCE_MS)
    for (let isOver = false; !isOver; isOver = await Promise.race([delivered.then(() => true), sleep(300, false)])) {
      await stage.gateway.sendFrames(2)
    }
  },

  // The worker cannot reach the broker that leads the events, while frames keep coming from another.
  async 'events before the frames that follow them'(stage) {
    const { brokers, connection, gateway } = stage
    const { names } = connection
    await sendUntilFault(stage)
    await brokers.moveLeaders(() => true, 0)
    await brokers.moveLeaders((topic) => topic === names.events, 1)
    await settled(stage, 'victim')
    brokers.relays[1].stall()
    await sleep(500)
    await gateway.sendEvent('part-replaced')
    await gateway.sendFrames(20)
    await sleep(3000)
    brokers.relays[1].resume()
  },

  // The event must not be applied again after the crash.
  async 'the checkpoint that goes with an event'(stage) {
    const victim = await settled(stage, 'victim')
    await stage.gateway.sendFutureReplacement()
    await stage.allCommitted()
    await victim.end('SIGKILL')
    await settled(stage, 'victim')
  },

  async 'the checkpoint that goes with an unrepeatable rejection'(stage) {
    const victim = await settled(stage, 'victim')
    await stage.gateway.sendFrames()
    await stage.gateway.sendStray()
    await stage.allCommitted()
    await victim.end('SIGKILL')
    await settled(stage, 'victim')
  },

  // Its commit fails because its session has expired, and the same partition comes back to it.
  async 'dropping a task that is not as committed'(stage) {
    const victim = await settled(stage, 'victim')
    await holdInside(stage, victim, 'begun')
    victim.freeze()
    await sleep(SESSION_TIMEOUT_MS + 2000)
    victim.thaw()
    victim.go()
    await stage.until('it has joined again', () => victim.takeOvers > 1)
  },

  async 'leader epochs'(stage) {
    await settled(stage, 'victim')
    await stage.truncate(TOPOLOGY)
  },

  async "moving a train's state"(stage) {
    await settled(stage, 'victim')
    await stage.addPartition(TOPOLOGY)
  },
}

/** One partition, and no timed checkpoint unless a scene asks for them. */
export async function playScene(
  brokers: Brokers,
  guard: Guard,
  state: 'in place' | 'removed',
  log: (line: string) => void = () => {},
): Promise<Verdict> {
  await using stage = await Stage.set(brokers, {
    seed: 'scenes',
    topologies: [TOPOLOGY],
    partitionCount: 1,
    workers: {
      timing: { sessionTimeoutMs: SESSION_TIMEOUT_MS, checkpointIntervalMs: 3_600_000 },
      without: state === 'removed' ? guard : undefined,
    },
    log,
  })
  await stage.gateway.sendFrames()
  await SCENES[guard](stage)
  await stage.gateway.sendFrames(4)
  return await stage.verdict()
}
