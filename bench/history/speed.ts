// CPU time of bridge, replay and export on simulated running gear, through the commands' own workflows.
// Usage: node bench/history/speed.ts HOST:PORT
import { mkdtempDisposableSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pino } from 'pino'
import { createTopics, deleteTopics } from '../../kafka/admin.ts'
import { Cluster } from '../../kafka/cluster.ts'
import { intoBatches, type OutgoingRecord, partitionOf, Producer } from '../../kafka/producer.ts'
import { tuneGc } from '../../runtime/garbage.ts'
import { DEFAULT_TIMING } from '../../runtime/kafka/pipeline.ts'
import { noProgress } from '../../schemas/progress.ts'
import { DAY_MICROS, HOUR_MICROS } from '../../schemas/time.ts'
import { simulateFleet } from '../../simulator/fleet.ts'
import { plant } from '../../simulator/running-gear/index.ts'
import { Bridge } from '../../workflows/bridge/index.ts'
import { exportHistory } from '../../workflows/export/index.ts'
import type { Changes } from '../../workflows/export/sources.ts'
import { ensureTopics, Worker } from '../../workflows/kafka/index.ts'
import { deleteReplay, Replay } from '../../workflows/replay/index.ts'
import { loadTopologies } from '../../workflows/topologies.ts'

tuneGc()

const START_MICROS = Date.UTC(2025, 0, 1) * 1000
if (!process.argv[2]) throw new Error("Give a broker's host:port.")
const kafka = { cluster: { brokers: [process.argv[2]] }, prefix: `bench-${Date.now()}` }
const options = { ...DEFAULT_TIMING, until: 'idle', acceptedLosses: [], log: pino({ level: 'warn' }) } as const
const never = new AbortController().signal

async function measure(what: string, count: number, work: () => Promise<unknown>): Promise<void> {
  const before = process.cpuUsage()
  await work()
  const { user, system } = process.cpuUsage(before)
  const seconds = (user + system) / 1e6
  console.log(`${what}: ${count} in ${seconds.toFixed(1)} CPU-s, ${Math.round(count / seconds)} a second`)
}

async function measureTopics(): Promise<void> {
  await using cluster = new Cluster(kafka.cluster)
  const topic = `${kafka.prefix}-own`
  const made = await ensureTopics(kafka, { topologies: ['running-gear'], partitionCount: 4 })
  await createTopics(cluster, [{ name: topic, partitionCount: 6, replicas: 1, settings: {} }])
  const producer = await Producer.start(cluster)
  const scenario = { trains: 2, cars: 4, seed: 1, startMicros: START_MICROS, durationMicros: DAY_MICROS, faults: [] }
  let [records, readings, frames] = [[] as OutgoingRecord[], 0, 0]
  for (const { train, part, start, channels } of simulateFleet(plant, scenario).frames) {
    frames++
    for (const { name, unit, samples } of channels) {
      const key = Buffer.from(`${train}/${part}/${name}`)
      const value = Buffer.from(JSON.stringify({ train, part, time: start, name, unit, value: samples[0] }))
      records.push({ topic, partition: partitionOf(key, 6), key, value })
      readings++
    }
    if (records.length > 2000) await producer.send(intoBatches(records.splice(0)))
  }
  await producer.send(intoBatches(records))

  const long = { signal: { column: 'name' }, unit: { column: 'unit' }, value: 'value' }
  const request = { topic, topology: 'running-gear', mapping: { version: 1, time: { period: '1m' }, long } } as const
  await measure('bridge, JSON readings keyed by sensor', readings, () =>
    new Bridge(kafka, { ...request, waitMs: 2000 }, options).run(never),
  )
  const [{ topology }] = await loadTopologies(['running-gear'], { baselineMicros: 6 * HOUR_MICROS })
  const worker = new Worker(kafka, [topology], options)
  await measure('run, frames', frames, () => worker.run(never))
  console.log(`  simulated ${frames}; after the bridge:`, await worker.metrics.frameCounts())
  await using replay = await Replay.open(kafka, {
    name: 'a',
    choices: {},
    topologies: [{ topology, settings: '' }],
    mode: 'real',
  })
  console.log(`  the replay's estimate: ${(await replay.survey())[0].seconds.toFixed(1)} s`)
  await measure('replay, frames', frames, () => replay.supervisor(options).run(never))
  await deleteReplay(kafka, 'a')
  await deleteTopics(cluster, [topic, ...made.map(({ name }) => name)])
}

async function measureExport(trains: number, days: number): Promise<void> {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'wheeltapper-'))
  async function* health(): Changes['health'] {
    for (let time = START_MICROS; time < START_MICROS + days * DAY_MICROS; time += HOUR_MICROS / 3) {
      yield Array.from({ length: 16 * trains }, (_, index) => {
        return {
          train: `T${index >> 4}`,
          part: `p${index & 15}`,
          topology: 'running-gear',
          time,
          status: 'healthy',
          late: false,
        }
      })
    }
  }
  const changes = { health: health(), faults: (async function* (): Changes['faults'] {})() }
  const request = { changes, out: join(folder.path, 'history.om'), fleet: 'bench', progress: noProgress, note() {} }
  await measure(`export, train-days of ${trains} trains`, trains * days, () => exportHistory(request))
  console.log(`  ${Math.round(statSync(request.out).size / 1e6)} MB`)
}

await measureTopics()
await measureExport(10, 30)
