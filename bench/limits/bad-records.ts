// Malformed and oversized records among good ones, through `wheeltapper run` with its heap capped.
import { deepStrictEqual } from 'node:assert'
import kafkajs from 'kafkajs'
import { Random } from '../../algorithms/random.ts'
import { intoBatches, type OutgoingRecord, partitionOf, Producer } from '../../kafka/producer.ts'
import { runEmbedded } from '../../runtime/embedded.ts'
import { type Channel, type Frame, FRAME_LIMITS, frameSchema } from '../../schemas/frame.ts'
import type { Health } from '../../schemas/health.ts'
import { HOUR_MICROS, MINUTE_MICROS } from '../../schemas/time.ts'
import { encodeMessage } from '../../schemas/wire.ts'
import { simulateFleet } from '../../simulator/fleet.ts'
import { loadPlant } from '../../simulator/plants.ts'
import { connect, type KafkaSettings } from '../../workflows/kafka/connection.ts'
import { ensureTopics, readRecords } from '../../workflows/kafka/index.ts'
import { loadTopologies } from '../../workflows/topologies.ts'
import { scrape, startService } from '../command.ts'
import { openSite } from '../fleet/site.ts'

const TOPOLOGY = 'running-gear'
const TRAINS = 2
const BAD_FOR_EACH_GOOD = 100
const BASELINE_MICROS = HOUR_MICROS
export const HEAP_CAP_MEGABYTES = 256

type Spoiler = (frame: Frame, good: Buffer, random: Random) => Buffer | null

const noise = (length: number, random: Random): Buffer =>
  Buffer.from(Uint8Array.from({ length }, () => random.integer(256)))
const oneChannel = (frame: Frame, channel: Partial<Channel>): Frame => {
  return { ...frame, channels: [{ ...frame.channels.find(({ name }) => name === 'speed')!, ...channel }] }
}
const encode = (frame: Frame): Buffer => encodeMessage(frameSchema, frame)
const TRILLIONS = Buffer.from('feffffffffff7f', 'hex')
/** The empty list's count is the last byte. */
const upToChannels = (frame: Frame): Buffer => encode({ ...frame, channels: [] }).subarray(0, -1)

const COMMON: readonly Spoiler[] = [
  () => null,
  (_frame, _good, random) => noise(random.integer(40), random),
  (_frame, _good, random) => Buffer.concat([Buffer.of(0), noise(20, random)]),
  (frame) => Buffer.from(JSON.stringify({ train: frame.train })),
  (_frame, good, random) => good.subarray(0, 10 + random.integer(100)),
  (_frame, good, random) => Buffer.concat([good.subarray(0, 2), noise(8, random), good.subarray(10, 60)]),
  (frame) => Buffer.concat([upToChannels(frame), TRILLIONS]),
  (frame) => Buffer.concat([upToChannels(frame), Buffer.from('\x02\x02x\x02x', 'latin1'), TRILLIONS]),
  (frame) => encode({ ...oneChannel(frame, {}), part: 'x'.repeat(FRAME_LIMITS.nameLength + 1) }),
  (frame) => encode({ ...oneChannel(frame, {}), train: 'another' }),
  // Under a name of their own, because a part whose frames are mostly rejected is not judged.
  (frame) => encode({ ...oneChannel(frame, {}), part: 'stray', start: Math.round(frame.start / 1000) }),
  (frame) => encode({ ...oneChannel(frame, { unit: 'furlongs' }), part: 'stray' }),
]
/** One in this many is nearly as large as a broker takes. */
const LARGE_EVERY = 10_000
const LARGE = Buffer.alloc(1_000_000, 7)
/** One in this many is a frame of 17 MB, which gets past the broker compressed. */
const HUGE_EVERY = 200_000

export interface Outcome {
  readonly bad: number
  readonly good: number
  readonly health: number
  readonly codes: Readonly<Record<string, number>>
  readonly peakMegabytes: number
  readonly cpuSeconds: number
}

/** Throws unless each bad record is rejected once and counted, and the good ones give the embedded driver's health. */
export async function runAmongBadRecords(brokers: string, registryUrl: string, badCount: number): Promise<Outcome> {
  await using site = await openSite(brokers, [TOPOLOGY])
  const kafka = { ...site.kafka, registry: { url: registryUrl } }
  await ensureTopics(kafka, { topologies: [TOPOLOGY] })
  const frames = await goodFrames(Math.ceil(badCount / BAD_FOR_EACH_GOOD))
  const badPlaces = await send(kafka, frames, badCount)

  const { NODE_OPTIONS = '' } = process.env
  process.env.NODE_OPTIONS = `${NODE_OPTIONS} --max-old-space-size=${HEAP_CAP_MEGABYTES}`
  const flags = [...site.flags, '--registry', registryUrl, '--baseline', `${BASELINE_MICROS / 1e6}s`]
  using worker = await startService(['run', TOPOLOGY, ...flags]).finally(
    () => (process.env.NODE_OPTIONS = NODE_OPTIONS),
  )
  let metrics = await scrape(worker)
  for (; metrics('wheeltapper_frames_total') < badCount + frames.length; metrics = await scrape(worker))
    await worker.pause(500)
  const { peakMegabytes, cpuSeconds } = await worker.stop()
  const counted = (outcome: string): number => metrics('wheeltapper_frames_total', { outcome })
  deepStrictEqual([counted('rejected'), counted('processed')], [badCount, frames.length])

  const codes: Record<string, number> = {}
  for await (const batch of readRecords(kafka, 'rejected', { from: 'start', until: 'end' })) {
    for (const { source, position, code } of batch) {
      if (!badPlaces.get(source)?.delete(position)) throw new Error(`${source} ${position} is good, or came twice.`)
      codes[code] = (codes[code] ?? 0) + 1
    }
  }
  if (badPlaces.values().some(({ size }) => size > 0)) throw new Error('Some bad records were not rejected.')
  for (const [code, count] of Object.entries(codes))
    deepStrictEqual(metrics('wheeltapper_rejected_total', { code }), count)

  const [{ topology }] = await loadTopologies([TOPOLOGY], { baselineMicros: BASELINE_MICROS })
  const { health } = await runEmbedded(topology, frames)
  const published = (await Array.fromAsync(readRecords(kafka, 'health', { from: 'start', until: 'end' }))).flat()
  const byTrain = (records: Health[]): unknown => Map.groupBy(structuredClone(records), ({ train }) => train)
  deepStrictEqual(byTrain(published), byTrain(health))
  return { bad: badCount, good: frames.length, health: health.length, codes, peakMegabytes, cpuSeconds }
}

async function goodFrames(count: number): Promise<Frame[]> {
  const plant = await loadPlant(TOPOLOGY)
  const startMicros = Date.UTC(2026, 0, 5, 8) * 1000
  const run = { trains: TRAINS, cars: 1, startMicros, durationMicros: count * MINUTE_MICROS, seed: 1, faults: [] }
  return Iterator.from(simulateFleet(plant, run).frames).take(count).toArray()
}

/** Each good frame comes after its share of the bad records, in its partition. Gives the bad ones' offsets. */
async function send(kafka: KafkaSettings, frames: Frame[], badCount: number): Promise<Map<string, Set<number>>> {
  await using connection = await connect(kafka)
  const topic = connection.names.frames(TOPOLOGY)
  const { partitionCount } = await connection.cluster.describe(topic)
  const producer = await Producer.start(connection.cluster)
  const compressing = new kafkajs.Kafka({ brokers: [...kafka.cluster.brokers], logLevel: 0 }).producer()
  await compressing.connect()
  const random = new Random(1)
  const places = new Map(Array.from({ length: partitionCount }, (_, at) => [`${topic}/${at}`, new Set<number>()]))
  const nextOffsets = new Float64Array(partitionCount)
  let waiting: OutgoingRecord[] = []
  const flush = (): Promise<void> => producer.send(intoBatches(waiting)).finally(() => (waiting = []))
  let sent = 0
  for (const frame of frames) {
    const [key, good] = [Buffer.from(frame.train), encode(frame)]
    const partition = partitionOf(key, partitionCount)
    for (const until = Math.min(badCount, sent + BAD_FOR_EACH_GOOD); sent < until; sent++) {
      places.get(`${topic}/${partition}`)!.add(nextOffsets[partition]++)
      if (sent % HUGE_EVERY === 1) {
        await flush()
        const value = encode(oneChannel(frame, { samples: new Float32Array(FRAME_LIMITS.samples + 1) }))
        const compression = kafkajs.CompressionTypes.GZIP
        await compressing.send({ topic, compression, messages: [{ partition, key, value }] })
      } else {
        const value = sent % LARGE_EVERY === 0 ? LARGE : random.pick(COMMON)(frame, good, random)
        waiting.push({ topic, partition, key, value })
      }
    }
    nextOffsets[partition]++
    if (waiting.push({ topic, partition, key, value: good }) > 20_000) await flush()
  }
  await flush()
  await compressing.disconnect()
  return places
}

if (import.meta.main) {
  const [brokers, registryUrl, count = '1000000'] = process.argv.slice(2)
  if (!registryUrl) throw new Error('Usage: npx node bench/limits/bad-records.ts BROKER REGISTRY_URL [COUNT]')
  console.log(await runAmongBadRecords(brokers, registryUrl, Number(count)))
}
