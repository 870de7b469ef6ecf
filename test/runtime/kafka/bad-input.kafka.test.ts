import { expect, it } from 'vitest'
import { type Frame, frameSchema } from '../../../schemas/frame.ts'
import { MAX_REJECTED_BYTES } from '../../../schemas/rejected.ts'
import { DAY_MICROS } from '../../../schemas/time.ts'
import { confluentHeader, encodeMessage, SINGLE_OBJECT_HEADER_BYTES } from '../../../schemas/wire.ts'
import { around, frameAt, START } from '../../support/gauge.ts'
import { fleetFrames, startRig } from '../../support/kafka-rig.ts'
import { describeWithKafka } from '../../support/kafka.ts'
import { kafkajsProducer } from '../../support/other-clients.ts'

const frameOfT0 = (overrides: Partial<Frame> = {}) => frameAt(0, around(0, 30), { train: 'T0', ...overrides })

/** avsc cannot write a long this large, but a gateway in Java can. */
function frameStartingAt(start: bigint) {
  const message = encodeMessage(frameSchema, frameOfT0({ start: 0 }))
  const at = SINGLE_OBJECT_HEADER_BYTES + '.T0.car1/bogie1'.length
  const varint: number[] = []
  for (let rest = start << 1n; rest > 0n; rest >>= 7n) varint.push(Number(rest & 0x7fn) | (rest > 0x7fn ? 0x80 : 0))
  return Buffer.concat([message.subarray(0, at), Buffer.from(varint), message.subarray(at + 1)])
}

describeWithKafka('bad input', () => {
  it('goes to the rejected topic with its bytes, and never stops the partition', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const topic = rig.names.frames('gauge')
    const good = encodeMessage(frameSchema, frameOfT0())
    const bad = [
      [null, 'undecodable'],
      [Buffer.alloc(0), 'undecodable'],
      [Buffer.from('{"train":"T0"}'), 'undecodable'],
      [good.subarray(0, 40), 'undecodable'],
      [Buffer.concat([good.subarray(0, 2), Buffer.alloc(8), good.subarray(10)]), 'unknown-schema'],
      [encodeMessage(frameSchema, frameOfT0(), confluentHeader(1)), 'unknown-schema'],
      [Buffer.alloc(1_000_000, 7), 'undecodable'],
    ] as const
    await rig.publish(fleetFrames(0, 5))
    await rig.sendRaw(
      topic,
      bad.map(([value]) => value),
      'T0',
    )
    await rig.publish(fleetFrames(5, 10))
    const { done, logs } = rig.startWorker({ until: 'idle' })
    await done
    expect(logs.flatMap(({ code }) => code ?? [])).toEqual(['undecodable', 'unknown-schema'])
    const rejected = await rig.read('rejected')
    expect(rejected).toMatchObject(
      bad.map(([, code], index) => ({ code, source: `${topic}/0`, position: 80 + index, truncated: index === 6 })),
    )
    expect(rejected.map(({ bytes }) => bytes.toString('hex'))).toEqual(
      bad.map(([value]) => value?.toString('hex', 0, MAX_REJECTED_BYTES) ?? ''),
    )
    expect(rejected[5].reason).toContain('--registry')
    await rig.expectSameAsEmbedded(fleetFrames(0, 10))
  })

  it('with a start in nanoseconds, milliseconds or seconds is rejected, naming the field', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const micros = BigInt(START)
    await rig.sendRaw(
      rig.names.frames('gauge'),
      [micros * 1000n, micros / 1000n, micros / 1_000_000n, micros].map(frameStartingAt),
      'T0',
    )
    await rig.runUntilIdle()
    const reasons = (await rig.read('rejected')).map(({ reason }) => reason)
    expect(reasons).toEqual(Array(3).fill(expect.stringMatching(/start.*microseconds/s)))
    await rig.expectSameAsEmbedded([frameOfT0()])
  })

  it("dated tomorrow is rejected by the broker's clock, and that train and the others carry on", async () => {
    const rig = await startRig({ partitionCount: 1 })
    const tomorrow = frameOfT0({ start: Date.now() * 1000 + DAY_MICROS })
    await rig.publish(fleetFrames(0, 30))
    // The gateway's clock is as wrong in the record's timestamp as in the frame.
    const message = { key: 'T0', value: encodeMessage(frameSchema, tomorrow), timestamp: String(tomorrow.start / 1000) }
    await (await kafkajsProducer('plain')).send({ topic: rig.names.frames('gauge'), messages: [message] })
    await rig.publish(fleetFrames(30, 60))
    await rig.runUntilIdle()
    expect(await rig.read('rejected')).toMatchObject([{ train: 'T0', part: 'car1/bogie1', position: 480 }])
    await rig.expectSameAsEmbedded(fleetFrames(0, 60))
  })

  it('under a key that is not its train is rejected, because the train would be split between tasks', async () => {
    const rig = await startRig({ partitionCount: 2 })
    const topic = rig.names.frames('gauge')
    for (const key of [null, 'car1/bogie1', 'T', 'T00'])
      await rig.sendRaw(topic, [encodeMessage(frameSchema, frameOfT0())], key)
    const accented = frameOfT0({ train: 'Zug-ä7' })
    await rig.publish([accented])
    await rig.runUntilIdle()
    expect((await rig.read('rejected')).map(({ code }) => code)).toEqual(Array(4).fill('wrong-key'))
    await rig.expectSameAsEmbedded([accented])
  })
})
