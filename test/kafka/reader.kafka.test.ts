import { randomBytes } from 'node:crypto'
import * as client from '@platformatic/kafka'
import { expect, it } from 'vitest'
import { listTopicOffsets } from '../../kafka/offsets.ts'
import { partitionOf } from '../../kafka/producer.ts'
import { CommittedReader } from '../../kafka/reader.ts'
import { frameSchema } from '../../schemas/frame.ts'
import { encodeMessage } from '../../schemas/wire.ts'
import { brokers, describeWithKafka, eventually } from '../support/kafka.ts'
import { fleetFrames, type Rig, startRig } from '../support/kafka-rig.ts'
import { kafkajsProducer, needs, runProgram, sendWithKcat } from '../support/other-clients.ts'

async function read(rig: Rig, topic: string, offset: number, untilOffset: number, maxBytes: number) {
  const span = { topic, partition: 0, offset, untilOffset }
  await using reader = new CommittedReader(rig.settings.cluster, [span], { maxBytes, maxPartitionBytes: maxBytes })
  return (await Array.fromAsync(reader.read())).flat()
}

/** The end, once the broker has written the markers of transactions that are over. */
const settledEnd = (rig: Rig, topic: string) =>
  eventually(async () => {
    const [[stable], [end]] = [
      await listTopicOffsets(rig.cluster, topic, 'stable-end'),
      await listTopicOffsets(rig.cluster, topic, 'end'),
    ]
    return stable.offset === end.offset && end.offset
  })

describeWithKafka('the committed reader', () => {
  it('gives the same committed view from every offset of interleaved, partly aborted transactions', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const topic = rig.names.frames('gauge')
    const producers = await Promise.all([1, 2, 3].map(() => kafkajsProducer('transactional')))
    const plain = await kafkajsProducer('plain')
    const committed: { position: number; text: string }[] = []
    const send = async (sender: Pick<typeof plain, 'send'>, name: string, fate: string) => {
      // This key has the bytes of an abort marker's.
      const messages = [0, 1].map((index) => ({ key: Buffer.alloc(4), value: `${name}.${index}` }))
      const [{ baseOffset }] = await sender.send({ topic, messages })
      if (fate === 'c')
        committed.push(...messages.map(({ value }, index) => ({ position: Number(baseOffset) + index, text: value })))
    }
    for (const fates of ['aca', 'caa', 'acc', 'aaa']) {
      const open = await Promise.all(producers.map((producer) => producer.transaction()))
      for (const turn of [0, 1, 2, 1]) await send(open[turn], `${fates}-${turn}`, fates[turn])
      if (fates !== 'aaa') await send(plain, `${fates}-plain`, 'c')
      for (const turn of [2, 0, 1]) await (fates[turn] === 'c' ? open[turn].commit() : open[turn].abort())
    }
    const end = await settledEnd(rig, topic)
    expect(end).toBe(50)
    for (let offset = 0; offset < end; offset++) {
      for (const maxBytes of [100, 1 << 20]) {
        const records = (await read(rig, topic, offset, end, maxBytes)).flatMap((fetched) => fetched.records)
        expect(records.map(({ position, bytes }) => ({ position, text: String(bytes) }))).toEqual(
          committed.filter(({ position }) => position >= offset),
        )
      }
    }
  })

  it('advances through whole fetches of aborted data, so that a bounded read and a worker both end', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const topic = rig.names.frames('gauge')
    const producer = await kafkajsProducer('transactional')
    const frames = fleetFrames(0, 10)
    for (const own of [frames.slice(0, 80), frames.slice(80)]) {
      await rig.publish(own)
      const transaction = await producer.transaction()
      for (let count = 0; count < 6; count++)
        await transaction.send({ topic, messages: [{ value: randomBytes(600_000) }] })
      await transaction.abort()
    }
    const end = await settledEnd(rig, topic)
    const fetches = await read(rig, topic, 0, end, 1 << 20)
    expect(fetches.filter(({ records }) => records.length === 0).length).toBeGreaterThan(5)
    expect(fetches.flatMap(({ records }) => records)).toHaveLength(frames.length)
    await rig.runUntilIdle()
    expect(await rig.committedCount()).toBe(end)
    await rig.expectSameAsEmbedded(frames)
    expect(await rig.read('rejected')).toEqual([])
  })

  it("reads librdkafka's gzip, snappy, lz4 and zstd, mixed in one partition", async (context) => {
    needs('kcat', context)
    const rig = await startRig({ partitionCount: 1 })
    const topic = rig.names.frames('gauge')
    for (const [index, codec] of ['gzip', 'snappy', 'lz4', 'zstd'].entries()) {
      const values = fleetFrames(15 * index, 15 * (index + 1), 1).map((frame) => encodeMessage(frameSchema, frame))
      await sendWithKcat(topic, 'T0', values, '-X', `compression.codec=${codec}`, '-X', 'linger.ms=200')
    }
    // librdkafka falls back to no compression in silence, so look at what the log holds.
    const partitions = [
      { partition: 0, fetchOffset: 0n, partitionMaxBytes: 1 << 20, currentLeaderEpoch: -1, lastFetchedEpoch: -1 },
    ]
    const raw = await client.fetchV12.api.async(
      await rig.cluster.anyBroker(),
      0,
      1,
      1 << 20,
      0,
      0,
      -1,
      [{ topicId: topic, partitions }],
      [],
      '',
    )
    const codecs = raw.responses[0].partitions[0].records!.map(({ attributes }) => attributes & client.IS_COMPRESSED)
    expect(codecs).toEqual(expect.arrayContaining([1, 2, 3, 4]))
    await rig.runUntilIdle()
    await rig.expectSameAsEmbedded(fleetFrames(0, 60, 1))
  })
})

describeWithKafka('the producer', () => {
  it("places keys as Java's producer does, which librdkafka's murmur2 partitioner copies", async (context) => {
    needs('kcat', context)
    const rig = await startRig({ partitionCount: 7 })
    const topic = rig.names.frames('gauge')
    const keys = Array.from({ length: 300 }, (_, index) => `${['T', 'Zug-ä', '列車'][index % 3]}${index * 37}`)
    const sending = runProgram('kcat', ['-P', '-b', brokers, '-t', topic, '-K', ':', '-X', 'partitioner=murmur2'])
    sending.child.stdin!.end(keys.map((key) => `${key}:x\n`).join(''))
    await sending
    const { stdout } = await runProgram('kcat', ['-C', '-e', '-q', '-b', brokers, '-t', topic, '-f', '%k %p\\n'])
    expect(stdout.trim().split('\n').sort()).toEqual(
      keys.map((key) => `${key} ${partitionOf(Buffer.from(key), 7)}`).sort(),
    )
  })

  it('keeps order across more than the broker takes in one batch', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const topic = rig.names.frames('gauge')
    const values = Array.from({ length: 40 }, (_, index) => Buffer.alloc(index === 20 ? 1_000_000 : 100_000, index))
    await rig.sendRaw(topic, values)
    const records = (await read(rig, topic, 0, 40, 1 << 20)).flatMap((fetched) => fetched.records)
    expect(records.map(({ bytes }) => [bytes![0], bytes!.length])).toEqual(
      values.map((value) => [value[0], value.length]),
    )
  })
})
