// How long one worker takes to restore the state of a whole fleet, in all five topologies.
//
//   npx node bench/chaos/restore.ts [TRAINS]
//
// However long workers have run, the cleaner keeps a state topic within a size that follows from its settings. So this
// measures a compacted topic, and then fills each partition to that size on a broker whose cleaner sleeps.
import { Cluster } from '../../kafka/cluster.ts'
import { intoBatches, type OutgoingRecord, partitionOf, Producer, sizeOf } from '../../kafka/producer.ts'
import { pause } from '../../kafka/waiting.ts'
import { EmbeddedDriver } from '../../runtime/embedded.ts'
import { tuneGc } from '../../runtime/garbage.ts'
import { CHECKPOINT_KEY, encodeCheckpoint } from '../../runtime/kafka/checkpoint.ts'
import { namesUnder } from '../../runtime/kafka/names.ts'
import { stateKeyOf, stateSchema } from '../../schemas/state.ts'
import { encodeMessage } from '../../schemas/wire.ts'
import { simulateTrain } from '../../simulator/fleet.ts'
import { chaosTopology } from '../../test/support/chaos/topologies.ts'
import { WorkerProcess } from '../../test/support/chaos/worker.ts'
import { launchFromJars, singleNode, whenRegistered } from '../../test/support/servers/broker.ts'
import { freePorts, LOOPBACK } from '../../test/support/servers/server.ts'
import { SHIPPED_TOPOLOGIES } from '../../workflows/catalogue.ts'
import { DEFAULT_PARTITIONS, STATE_SETTINGS } from '../../workflows/kafka/topic-plan.ts'
import { ensureTopics } from '../../workflows/kafka/topics.ts'

tuneGc()

const trains = Number(process.argv[2] ?? 300)
/** An idle cleaner sleeps 15 s by default. Checkpoints of a partition are 10 s apart or more. */
const CHECKPOINTS_WHILE_ASLEEP = 2
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1))

const [port, controllerPort] = await freePorts(0, 0)
const settings = { ...singleNode(LOOPBACK, port, controllerPort), 'log.cleaner.backoff.ms': 3_600_000 }
const broker = await whenRegistered(await launchFromJars(settings), `${LOOPBACK}:${port}`)
const kafka = { cluster: { brokers: [broker.address] }, prefix: 'restore' }
const names = namesUnder(kafka.prefix)
const bytesOf = (records: readonly OutgoingRecord[]): number => records.reduce((sum, own) => sum + sizeOf(own), 0)

/** By partition. Every train has the state of one simulated eight-car train that has learned its baselines. */
async function fleetState(cluster: Cluster, name: string): Promise<OutgoingRecord[][]> {
  const { plant, topology } = await chaosTopology(name)
  const driver = new EmbeddedDriver(topology)
  const run = { ...plant.demo, cars: 8, faults: [], seed: 1, startMicros: Date.UTC(2026, 0, 1) * 1000 }
  await driver.run(simulateTrain(plant, run, 1).frames)
  const [topic, states] = [names.state(name), driver.state()]
  const checkpoint = encodeCheckpoint({
    inputOffset: 0,
    eventOffset: 0,
    inputTopicId: (await cluster.describe(names.frames(name))).id,
    eventsTopicId: (await cluster.describe(names.events)).id,
    partitionCount: DEFAULT_PARTITIONS,
  })
  const partitions = Array.from({ length: DEFAULT_PARTITIONS }, (_, partition): OutgoingRecord[] => [
    { topic, partition, key: Buffer.from(CHECKPOINT_KEY), value: checkpoint },
  ])
  for (let number = 0; number < trains; number++) {
    const train = `sim-${number}`
    const partition = partitionOf(Buffer.from(train), DEFAULT_PARTITIONS)
    for (const state of states.map((own) => ({ ...own, train }))) {
      const [key, value] = [Buffer.from(stateKeyOf(state)), encodeMessage(stateSchema, state)]
      partitions[partition].push({ topic, partition, key, value })
    }
  }
  return partitions
}

async function timeRestore(what: string, bytes: number): Promise<void> {
  const startedMs = performance.now()
  const worker = new WorkerProcess({ kafka, topologies: SHIPPED_TOPOLOGIES }, () => {})
  let crash: string | undefined
  void worker.ended.then((why) => (crash = why))
  while (!worker.isAtWork && !crash) await pause(20)
  const seconds = ((performance.now() - startedMs) / 1000).toFixed(1)
  if (await worker.end('SIGTERM')) throw new Error(crash)
  console.log(`${what}, ${Math.round(bytes / 1e6)} MB: at work ${seconds} s after the process started`)
}

try {
  await using cluster = new Cluster(kafka.cluster)
  await ensureTopics(kafka, { topologies: SHIPPED_TOPOLOGIES })
  const producer = await Producer.start(cluster)
  const partitions: OutgoingRecord[][] = []
  for (const name of SHIPPED_TOPOLOGIES) partitions.push(...(await fleetState(cluster, name)))
  for (const records of partitions) await producer.send(intoBatches(records))
  let bytes = bytesOf(partitions.flat())
  await timeRestore('Compacted', bytes)

  const ratio = Number(STATE_SETTINGS['min.cleanable.dirty.ratio'])
  for (const records of partitions) {
    const stateBytes = bytesOf(records)
    const dirtyBytes = (stateBytes * ratio) / (1 - ratio) + Number(STATE_SETTINGS['segment.bytes'])
    const again: OutgoingRecord[] = []
    // As if each of those checkpoints rewrote every key.
    for (let left = dirtyBytes + CHECKPOINTS_WHILE_ASLEEP * stateBytes; left > 0; left -= sizeOf(again.at(-1)!))
      again.push(records[again.length % records.length])
    await producer.send(intoBatches(again))
    bytes += bytesOf(again)
  }
  await timeRestore('At its largest', bytes)
} finally {
  await broker.stop()
}
