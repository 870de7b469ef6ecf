import * as avro from './avro.ts'

export const channelSchema = avro.record('Channel', {
  name: avro.string,
  unit: avro.string,
  samples: avro.documented(
    'Little-endian 32-bit floats, evenly spread over the duration. NaN is a missing sample.',
    avro.float32Array,
  ),
})

export const frameSchema = avro.record(
  'Frame',
  {
    train: avro.string,
    part: avro.documented('Position on the train, such as car3/bogie1.', avro.string),
    start: avro.documented("Time of each channel's first sample.", avro.timestampMicros),
    durationMicros: avro.documented('The next frame of an unbroken recording starts this much later.', avro.long),
    channels: avro.array(channelSchema),
  },
  'A stretch of time from the sensors of one part. The Kafka key is the train, as UTF-8.',
)

export type Channel = avro.Infer<typeof channelSchema>
export type Frame = avro.Infer<typeof frameSchema>

/** Stated limits of one frame. Readers refuse what is past them before allocating for it. */
export const FRAME_LIMITS = { channels: 256, samples: 1 << 22, nameLength: 200 } as const

export function samplesOf(frame: Frame, channelName: string): Float32Array | undefined {
  for (const channel of frame.channels) if (channel.name === channelName) return channel.samples
  return undefined
}

/** Samples in the frame's fastest channel. */
export function sampleCountOf(frame: Frame): number {
  let count = 0
  for (const channel of frame.channels) count = Math.max(count, channel.samples.length)
  return count
}

/** Samples `from` up to `to` of the fastest channel. A slower channel keeps the nearest samples, and at least one. */
export function sliceFrame(frame: Frame, from: number, to: number): Frame {
  const count = sampleCountOf(frame)
  const offsetMicros = (index: number): number => Math.round((index * frame.durationMicros) / count)
  return {
    train: frame.train,
    part: frame.part,
    start: frame.start + offsetMicros(from),
    durationMicros: offsetMicros(to) - offsetMicros(from),
    channels: frame.channels.map((channel) => {
      const { name, unit, samples } = channel
      const first = Math.floor((from * samples.length) / count)
      const end = Math.max(first + 1, Math.floor((to * samples.length) / count))
      // A view of a short array is slow, because V8 must first move its samples off the heap.
      return end - first === samples.length ? channel : { name, unit, samples: samples.subarray(first, end) }
    }),
  }
}
