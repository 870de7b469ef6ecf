// A train-to-ground gateway that needs nothing of wheeltapper but the schema in the registry.
//
//   npx node examples/gateway/gateway.ts BROKER REGISTRY_URL [PREFIX]
//
// It sends the last hour of one bogie, a frame a minute. Run `wheeltapper topics create --registry URL` first.
import { zstdCompressSync } from 'node:zlib'
import { SchemaRegistry } from '@kafkajs/confluent-schema-registry'
import kafkajs from 'kafkajs'

const [broker, registryUrl, prefix = 'wheeltapper'] = process.argv.slice(2)
const topic = `${prefix}.frames.running-gear`
const train = 'unit-377'
const MINUTE_MICROS = 60_000_000

/** Samples are little-endian 32-bit floats, evenly spread over the frame. NaN is a missing sample. */
function channel(name: string, unit: string, ...readings: number[]): object {
  const samples = Buffer.alloc(4 * readings.length)
  readings.forEach((reading, index) => samples.writeFloatLE(reading, 4 * index))
  return { name, unit, samples }
}

// kafkajs has no zstd of its own, but Node does.
kafkajs.CompressionCodecs[kafkajs.CompressionTypes.ZSTD] = () => ({
  compress: ({ buffer }: { buffer: Buffer }) => zstdCompressSync(buffer),
})

const registry = new SchemaRegistry({ host: registryUrl })
const schemaId = await registry.getLatestSchemaId(`${topic}-value`)
const kafka = new kafkajs.Kafka({ clientId: 'gateway', brokers: [broker], logLevel: kafkajs.logLevel.ERROR })
// One request at a time keeps a train's frames in order. A frame that a retry repeats is counted once.
const producer = kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner, maxInFlightRequests: 1 })
await producer.connect()

const hourAgoMicros = (Math.floor(Date.now() / 60_000) - 60) * MINUTE_MICROS
const messages = []
for (let minute = 0; minute < 60; minute++) {
  const frame = {
    train,
    part: 'car3/bogie1',
    start: hourAgoMicros + minute * MINUTE_MICROS,
    durationMicros: MINUTE_MICROS,
    channels: [
      channel('speed', 'km/h', 120 + 10 * Math.sin(minute / 5)),
      channel('A1.temperature', 'Cel', 41 + Math.sin(minute / 9)),
      channel('A1.vibration', 'm/s2', 3 + 0.2 * Math.sin(minute)),
    ],
  }
  // The key must be the train, so that all its parts reach the same worker.
  messages.push({ key: train, value: await registry.encode(schemaId, frame) })
}
await producer.send({ topic, messages, compression: kafkajs.CompressionTypes.ZSTD })
await producer.disconnect()
console.log(`Sent ${messages.length} frames to ${topic}.`)
