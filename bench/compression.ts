// What each of Kafka's codecs saves on frames, and what it costs the sender and the worker.
import { compressionsAlgorithms } from '@platformatic/kafka'
import { decompress } from '../kafka/decompression.ts'
import { COMPRESSIONS } from '../kafka/record-batch.ts'
import { type Frame, frameSchema } from '../schemas/frame.ts'
import type { Report } from '../schemas/report.ts'
import { DAY_MICROS } from '../schemas/time.ts'
import { encodeMessage } from '../schemas/wire.ts'
import { simulateTrain } from '../simulator/fleet.ts'
import { loadPlant } from '../simulator/plants.ts'

const BATCH_BYTES = 400_000
const REPEATS = 100
const CONVERTER_BITS = 12
const RUN = {
  cars: 2,
  startMicros: Date.UTC(2025, 2, 3, 8) * 1000,
  durationMicros: 7 * DAY_MICROS,
  seed: 1,
  faults: [],
}

export async function measureCompression(topologies: readonly string[]): Promise<Report> {
  const rows: (string | number)[][] = []
  for (const topology of topologies) {
    const batch = batchOf(simulateTrain(await loadPlant(topology), RUN, 1).frames)
    for (const name of COMPRESSIONS.filter((each) => each !== 'none')) {
      const codec = compressionsAlgorithms[name]
      const packed = Buffer.from(codec.compressSync(batch))
      const nanosPerByte = (work: () => unknown): number => (1000 * cpuMicrosOf(work)) / batch.length
      const costs = [() => codec.compressSync(batch), () => decompress(codec.bitmask, packed, 2 ** 26)].map(
        nanosPerByte,
      )
      rows.push([topology, name, packed.length / batch.length, ...costs])
    }
  }
  const columns = ['Topology', 'Codec', 'Share of bytes left', 'Sender, ns/byte', 'Worker, ns/byte']
  return { title: 'Compression', figures: {}, sections: [{ heading: 'One batch', table: { columns, rows } }] }
}

/** A real recorder's samples come in steps, which compress better than a simulator's smooth values. */
function batchOf(frames: Iterable<Frame>): Buffer {
  const stepOf = new Map<string, number>()
  const messages: Buffer[] = []
  let bytes = 0
  for (const frame of frames) {
    const channels = frame.channels.map((channel) => {
      const peak = channel.samples.reduce((most, value) => Math.max(most, Math.abs(value)), 1)
      // The converter's range is four times the first frame's peak, either side of zero.
      const step = stepOf.get(channel.name) ?? (8 * peak) / 2 ** CONVERTER_BITS
      stepOf.set(channel.name, step)
      return { ...channel, samples: channel.samples.map((value) => step * Math.round(value / step)) }
    })
    messages.push(encodeMessage(frameSchema, { ...frame, channels }))
    if ((bytes += messages.at(-1)!.length) >= BATCH_BYTES) break
  }
  return Buffer.concat(messages)
}

function cpuMicrosOf(work: () => unknown): number {
  const before = process.cpuUsage()
  for (let repeat = 0; repeat < REPEATS; repeat++) work()
  const { user, system } = process.cpuUsage(before)
  return (user + system) / REPEATS
}
