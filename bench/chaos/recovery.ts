// How long output pauses when workers come and go: all five topologies, three brokers, default timing throughout.
//
//   npx node bench/chaos/recovery.ts [ROUNDS]
//
// The pause is the longest that any frame waits, from the broker's taking it until a `read_committed` reader can
// see what came of it. Traffic is light, so this is the protocol's share. bench/chaos/restore.ts has the state's.
import { setTimeout as sleep } from 'node:timers/promises'
import { committedOffsets, listOffsets, listTopicOffsets, type Position } from '../../kafka/offsets.ts'
import { Brokers } from '../../test/support/chaos/brokers.ts'
import { Stage } from '../../test/support/chaos/stage.ts'
import type { WorkerProcess } from '../../test/support/chaos/worker.ts'
import { SHIPPED_TOPOLOGIES } from '../../workflows/catalogue.ts'

const rounds = Number(process.argv[2] ?? 3)
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1))

await using brokers = await Brokers.start({
  'transaction.abort.timed.out.transaction.cleanup.interval.ms': undefined,
  'group.initial.rebalance.delay.ms': undefined,
  'group.min.session.timeout.ms': undefined,
})
const plan = { seed: 1, topologies: SHIPPED_TOPOLOGIES, partitionCount: 3, workers: {}, log: (): void => {} }
await using stage = await Stage.set(brokers, plan)
const { cluster, names } = stage.connection
const outputs = [...(await cluster.partitionsOf(names.health)), ...(await cluster.partitionsOf(names.faults))]

/** Resolves once all that has been sent so far is committed, and readers can see that far. */
async function cameThrough(): Promise<void> {
  const sent = await Promise.all(SHIPPED_TOPOLOGIES.map((name) => listTopicOffsets(cluster, names.frames(name), 'end')))
  for (const [index, ends] of sent.entries()) {
    const isCommitted = async (): Promise<boolean> => {
      const group = names.group(SHIPPED_TOPOLOGIES[index])
      const reached = await committedOffsets(cluster, group, ends[0].topic, [...ends.keys()], 'latest')
      return ends.every(({ partition, offset }) => (reached.get(partition)?.offset ?? 0) >= offset)
    }
    await stage.until('it is committed', isCommitted, 40)
  }
  const written = await listOffsets(cluster, outputs, 'end')
  const covers = (stable: Position[]): boolean => stable.every(({ offset }, index) => offset >= written[index].offset)
  await stage.until('it can be read', async () => covers(await listOffsets(cluster, outputs, 'stable-end')), 40)
}

const pauses = new Map<string, number[]>()

/** Sends and waits by turns, so that a pause is overstated by at most one undisturbed turn, and never missed. */
async function measure(event: string, happen: () => Promise<unknown>): Promise<void> {
  let isOver = false
  const happening = happen().finally(() => (isOver = true))
  let longestMs = 0
  for (let turnsAfter = 0; turnsAfter < 4; turnsAfter += Number(isOver)) {
    await stage.gateway.sendFrames(3)
    const sentAtMs = performance.now()
    await cameThrough()
    longestMs = Math.max(longestMs, performance.now() - sentAtMs)
  }
  await happening
  pauses.set(event, [...(pauses.get(event) ?? []), longestMs])
}

async function started(name: string): Promise<WorkerProcess> {
  const worker = stage.startWorker(name)
  await stage.until(`${name} is at work`, () => worker.isAtWork)
  return worker
}

/** At the worst step: records and offsets are written, and everybody must wait for the outcome. */
async function killInsideCommit(worker: WorkerProcess): Promise<void> {
  await worker.holdAfter('offsets-sent', 60_000)
  await worker.end('SIGKILL')
}

await stage.gateway.sendFrames()
const steady = await started('steady')
await cameThrough()
await measure('Nothing happens', () => sleep(1000))
let restoredByKeeper = 0
for (let round = 0; round < rounds; round++) {
  let other!: WorkerProcess
  const before = steady.restoredPartitions
  await measure('A worker joins', async () => (other = await started('other')))
  restoredByKeeper += steady.restoredPartitions - before
  await measure('One is killed, and restarts under its name', async () => {
    await killInsideCommit(other)
    other = await started('other')
  })
  await measure('One stops cleanly', () => other.end('SIGTERM'))
  other = await started('other')
  await measure('One is killed, and stays away', () => killInsideCommit(other))
}

for (const [event, all] of pauses) console.log(`${event}: ${all.map((ms) => (ms / 1000).toFixed(1)).join(', ')} s`)
console.log(`Partitions restored by the first worker when another joined: ${restoredByKeeper}`)
const { differences, openTransactions, crashes } = await stage.verdict()
const problems = [...differences, ...openTransactions, ...crashes]
if (problems.length > 0)
  throw new Error(`The records are not those of an undisturbed run: ${JSON.stringify(problems[0])}`)
