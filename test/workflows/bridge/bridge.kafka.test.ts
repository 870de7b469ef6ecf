import { SchemaRegistry } from '@kafkajs/confluent-schema-registry'
import avsc from 'avsc'
import { pino } from 'pino'
import { expect, it } from 'vitest'
import { parseMapping } from '../../../ingest/index.ts'
import { createTopics } from '../../../kafka/admin.ts'
import { COMMIT_STEPS } from '../../../runtime/kafka/commit.ts'
import { DEFAULT_TIMING } from '../../../runtime/kafka/pipeline.ts'
import { formatInstant } from '../../../schemas/time.ts'
import { Bridge, type BridgeRequest } from '../../../workflows/bridge/index.ts'
import { openFrames, type WorkerOptions } from '../../../workflows/kafka/index.ts'
import { at, frameAt } from '../../support/gauge.ts'
import { describeWithKafka, eventually, registryUrl } from '../../support/kafka.ts'
import { byTrain, startRig } from '../../support/kafka-rig.ts'
import { changeSettings } from '../../support/operator.ts'
import { kafkajsAdmin, kafkajsProducer } from '../../support/other-clients.ts'
import { registerSchema } from '../../support/servers/registry-proxy.ts'

const LONG = `
version: 1
time: { column: at, period: 1s }
train: { column: unit }
part: car1/bogie1
long: { signal: { column: tag }, value: reading.value }
channels:
  A1.level: { signal: left, unit: kPa }
  A2.level: { signal: right, unit: kPa }`

const LISTS = `
version: 1
time: { column: millis, rateHz: 1 }
train: { column: _key }
part: car1/bogie1
channels:
  A1.level: { column: bar, unit: kPa, scale: 100 }`

const OWN_SCHEMA = {
  type: 'record',
  name: 'Burst',
  namespace: 'depot',
  fields: [
    { name: 'millis', type: { type: 'long', logicalType: 'timestamp-millis' } },
    { name: 'bar', type: { type: 'array', items: 'double' } },
  ],
}

async function startBridgeRig(mapping: string, registry?: string) {
  const rig = await startRig({ partitionCount: 2, registry })
  const topic = `${rig.settings.prefix}-own`
  await createTopics(rig.cluster, [{ name: topic, partitionCount: 3, replicas: 1, settings: { 'retention.ms': '-1' } }])
  const producer = await kafkajsProducer('plain')
  return {
    ...rig,
    topic,
    send: (messages: Parameters<typeof producer.send>[0]['messages']) => producer.send({ topic, messages }),
    bridge(request: Partial<BridgeRequest> = {}, options: Partial<WorkerOptions> = {}) {
      const whole = { topic, topology: 'gauge', mapping: parseMapping(mapping, 'mapping'), waitMs: 300, ...request }
      const log = pino({ level: 'silent' })
      const bridge = new Bridge(rig.settings, whole, {
        ...DEFAULT_TIMING,
        until: 'idle',
        acceptedLosses: [],
        log,
        ...options,
      })
      return bridge.run(new AbortController().signal)
    },
    async frames() {
      const inputs = (await Array.fromAsync(await openFrames(rig.settings, 'gauge'))).flat()
      return byTrain(inputs.map((input) => (input as Extract<typeof input, { kind: 'frame' }>).frame))
    },
  }
}

describeWithKafka('bridge', () => {
  it('joins a backlog of JSON readings from any partition, exactly once, whichever step of a commit fails', async () => {
    const rig = await startBridgeRig(LONG)
    const frames = Array.from({ length: 4000 }, (_, index) => {
      const second = index >> 1
      return frameAt(
        second,
        { 'A1.level': [second % 500 < 490 ? 0 : 2], 'A2.level': [(second % 7) / 8] },
        { train: `T${index % 2}` },
      )
    })
    // Skewed, so that one fetch of each partition covers a different stretch of time, and stamped out of order.
    const messages = frames.flatMap(({ train, start, channels }, index) =>
      ['left', 'right', 'unmapped'].map((tag, channel) => ({
        partition: channel === 0 ? 0 : index % 9 === 0 ? 1 : 2,
        timestamp: String(at(0) / 1000 + 20 * index + ((index * 37 + channel * 91) % 200)),
        value: JSON.stringify({
          unit: train,
          at: formatInstant(start),
          tag,
          reading: { value: channels[channel]?.samples[0] },
        }),
      })),
    )
    for (let from = 0; from < messages.length; from += 300) await rig.send(messages.slice(from, from + 300))
    await rig.send([{ value: '{"unit":' }, { value: '{"unit":"T0","at":"noon","tag":"left"}' }, { value: null }])

    for (const step of COMMIT_STEPS) {
      let passes = 0
      const afterCommitStep = (_: string, reached: string) => {
        if (reached === step && ++passes === 2) throw new Error('Struck.')
      }
      await expect(rig.bridge({}, { observer: { afterCommitStep }, commitIntervalMs: 0 })).rejects.toThrow('Struck.')
    }
    expect((await rig.frames()).length).toBeGreaterThan(0)
    await Promise.all([rig.bridge(), rig.bridge()])
    const text = (all: typeof frames) =>
      all.map((frame) =>
        JSON.stringify([
          frame.train,
          frame.start,
          frame.durationMicros,
          frame.channels.map(({ name, unit, samples }) => [name, unit, ...samples]),
        ]),
      )
    expect(text(await rig.frames())).toEqual(text(byTrain(frames)))
    const rejected = await rig.read('rejected')
    expect(rejected.map(({ bytes }) => String(bytes)).sort()).toEqual([
      '{"unit":',
      '{"unit":"T0","at":"noon","tag":"left"}',
    ])
    await rig.runUntilIdle()
    expect((await rig.expectSameAsEmbedded(frames)).faults.length).toBeGreaterThan(0)
  })

  it('holds values that are sent on change, also across a restart', async () => {
    const rig = await startBridgeRig(`${LONG}\nonChange: { hold: 1m, silence: 10s }`)
    const send = (second: number, tag: string, value: number) =>
      rig.send([{ value: JSON.stringify({ unit: 'T1', at: formatInstant(at(second)), tag, reading: { value } }) }])
    await send(0, 'left', 1)
    await send(0, 'right', 5)
    await send(2, 'left', 2)
    await rig.bridge()
    await send(4, 'left', 3)
    await rig.bridge()
    const held = [1, 1, 2, 2, 3].map((left, second) => frameAt(second, { 'A1.level': [left], 'A2.level': [5] }))
    expect(await rig.frames()).toEqual(held)
  })

  it('keeps the places of readings that share a whole second, across a restart within that second', async () => {
    const rig = await startBridgeRig(LONG.replace('period: 1s', 'rateHz: 10'))
    const messages = Array.from({ length: 30 }, (_, value) => ({
      partition: 0,
      value: JSON.stringify({
        unit: 'T1',
        at: formatInstant(at(Math.floor(value / 10))),
        tag: 'left',
        reading: { value },
      }),
    }))
    for (const half of [messages.slice(0, 15), messages.slice(15)]) {
      await rig.send(half)
      await rig.bridge()
    }
    const tenths = (await rig.frames()).map(({ start, channels }) => [
      (start - at(0)) / 100_000,
      channels[0].samples[0],
    ])
    expect(tenths).toEqual(messages.map((_message, value) => [value, value]))
  })

  it("reads Avro in the user's schema through a registry, and takes the train from the key", async () => {
    const rig = await startBridgeRig(LISTS, registryUrl)
    const registry = new SchemaRegistry({ host: registryUrl })
    const id = await registerSchema(OWN_SCHEMA, `${rig.topic}-value`)
    const value = await registry.encode(id, { millis: at(10) / 1000, bar: [0.25, 0.5] })
    const unknownId = Buffer.concat([Buffer.of(0, 127, 0, 0, 0), value.subarray(5)])
    await rig.send([value, value.subarray(0, -4), unknownId].map((each) => ({ key: 'T1', value: each })))
    await rig.bridge()
    expect(await rig.frames()).toEqual([frameAt(10, [25, 50])])
    expect((await rig.read('rejected')).map(({ code }) => code)).toEqual(['undecodable', 'unknown-schema'])
  })

  it('reads bare Avro from a given time, and stops where records were deleted before it read them', async () => {
    const rig = await startBridgeRig(LISTS)
    const type = avsc.Type.forSchema(OWN_SCHEMA as avsc.Schema)
    const send = (second: number) => {
      const millis = at(second) / 1000
      return rig.send([
        { key: 'T1', partition: 0, timestamp: String(Date.now() + second), value: type.toBuffer({ millis, bar: [1] }) },
      ])
    }
    await send(-60_000)
    await send(0)
    await rig.bridge({ schema: OWN_SCHEMA, fromMicros: (Date.now() - 50_000) * 1000 })
    await send(1)
    await send(2)
    const admin = await kafkajsAdmin()
    await admin.fetchTopicOffsets(rig.topic)
    await admin.deleteTopicRecords({ topic: rig.topic, partitions: [{ partition: 0, offset: '3' }] })
    await expect(rig.bridge({ schema: OWN_SCHEMA })).rejects.toThrow(/Offsets 2 to 2 .* --accept-loss input/)
    await rig.bridge({ schema: OWN_SCHEMA }, { acceptedLosses: ['input'] })
    expect(await rig.frames()).toEqual([frameAt(0, [100]), frameAt(2, [100])])
    expect(await rig.read('rejected')).toMatchObject([{ code: 'data-lost', position: 2 }])
    await expect(rig.bridge({ topic: rig.names.rejected })).rejects.toThrow('The bridge writes to')
    await expect(rig.bridge({ topic: `${rig.topic}-absent` })).rejects.toThrow('Check its name')
  })

  it('stops where compaction has removed records before it read them', async () => {
    const rig = await startBridgeRig(LISTS)
    const eager = { 'cleanup.policy': 'compact', 'segment.ms': '1', 'min.cleanable.dirty.ratio': '0' }
    await changeSettings(rig.cluster, rig.topic, eager)
    for (const second of [0, 1, 2]) {
      const value = JSON.stringify({ millis: at(second) / 1000, bar: [1] })
      await rig.send([{ key: 'T1', partition: 0, timestamp: String(at(second) / 1000), value }])
    }
    await eventually(async () => (await rig.rawRecords(rig.topic)).length === 2)
    await expect(rig.bridge()).rejects.toThrow(/Compaction removed 1 records .* --accept-loss input/)
    await rig.bridge({}, { acceptedLosses: ['input'] })
    await rig.bridge()
    expect(await rig.frames()).toEqual([frameAt(1, [100]), frameAt(2, [100])])
    expect(await rig.read('rejected')).toMatchObject([{ code: 'data-lost', position: 0 }])
  })
})
