// What the Kafka driver costs for each frame, apart from any detector, and how soon work moves between workers.
//
//   npx node bench/kafka/driver.ts BROKER [SECONDS_OF_DATA]
//
// It leaves its topics, under a prefix that starts with "bench-", so use a broker from `npm run kafka`.
import { setTimeout as sleep } from 'node:timers/promises'
import { pino } from 'pino'
import { Random } from '../../algorithms/random.ts'
import { mapStep } from '../../operators/step.ts'
import type { Topology } from '../../operators/topology.ts'
import { DEFAULT_TIMING } from '../../runtime/kafka/pipeline.ts'
import type { Frame } from '../../schemas/frame.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { ensureTopics, publishFrames, Worker } from '../../workflows/kafka/index.ts'

const [broker, seconds = '100'] = process.argv.slice(2)
const kafka = { cluster: { brokers: [broker] }, prefix: `bench-${Date.now()}` }
const [TRAINS, BOGIES] = [300, 16]
const frameCount = Number(seconds) * TRAINS * BOGIES
const discard: Topology = { name: 'discard', model: 'none', steps: [mapStep('discard', () => {})] }

function* frames(): Generator<Frame> {
  const random = new Random(1)
  const channels = [
    { name: 'lateral', unit: 'm/s2', samples: Float32Array.from({ length: 250 }, () => random.normal()) },
    { name: 'speed', unit: 'km/h', samples: Float32Array.of(200) },
  ]
  for (let index = 0; index < frameCount; index++) {
    const [train, part] = [
      `train-${Math.floor(index / BOGIES) % TRAINS}`,
      `car${(index % BOGIES) >> 1}/bogie${index % 2}`,
    ]
    const start = Date.UTC(2026, 0, 1) * 1000 + Math.floor(index / (TRAINS * BOGIES)) * SECOND_MICROS
    yield { train, part, start, durationMicros: SECOND_MICROS, channels }
  }
}

async function measure(job: string, work: () => Promise<unknown>): Promise<void> {
  const before = process.cpuUsage()
  await work()
  const { user, system } = process.cpuUsage(before)
  const micros = (user + system) / frameCount
  console.log(`${job}: ${Math.round(1e6 / micros)} frames per CPU-second, ${micros.toFixed(1)} µs each`)
}

function workerUntil(until: 'idle' | 'stopped'): Worker {
  return new Worker(kafka, [discard], { ...DEFAULT_TIMING, until, acceptedLosses: [], log: pino({ level: 'silent' }) })
}

async function timeUntilRunning(job: string, worker: Worker, partitionCount: number): Promise<void> {
  const startedMs = performance.now()
  const isRunning = (): boolean =>
    worker.problems().length === 0 && worker.statuses()[1].partitions.length === partitionCount
  while (!isRunning()) await sleep(10)
  console.log(`${job}: ${Math.round(performance.now() - startedMs)} ms`)
}

await ensureTopics(kafka, { topologies: [discard.name], partitionCount: 12, retentionMicros: 300 * SECOND_MICROS })
await measure('Encode and publish', () => publishFrames(kafka, discard.name, frames()))
await measure('Fetch, decode and commit', () => workerUntil('idle').run(new AbortController().signal))

const [first, second] = [workerUntil('stopped'), workerUntil('stopped')]
const [stopFirst, stopSecond] = [new AbortController(), new AbortController()]
const running = [first.run(stopFirst.signal)]
await timeUntilRunning('A worker starts', first, 12)
running.push(second.run(stopSecond.signal))
await timeUntilRunning('A second one joins', second, 6)
stopFirst.abort()
await timeUntilRunning('It takes over after a clean stop', second, 12)
stopSecond.abort()
await Promise.all(running)
