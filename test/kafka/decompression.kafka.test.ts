import { expect, it } from 'vitest'
import { BATCH_LIMITS } from '../../kafka/committed-records.ts'
import { describeWithKafka } from '../support/kafka.ts'
import { fleetFrames, startRig } from '../support/kafka-rig.ts'
import { kafkajsAdmin, needs, sendWithKcat } from '../support/other-clients.ts'

describeWithKafka('a batch that expands past the limit', () => {
  it('is rejected once in each codec, and its partition carries on', async (context) => {
    needs('kcat', context)
    const rig = await startRig({ partitionCount: 1 })
    const topic = rig.names.frames('gauge')
    // Snappy shrinks it only twentyfold.
    const configEntries = [
      { name: 'max.message.bytes', value: String(8 << 20) },
      { name: 'message.timestamp.type', value: 'LogAppendTime' },
    ]
    await (
      await kafkajsAdmin()
    ).alterConfigs({ validateOnly: false, resources: [{ type: 2, name: topic, configEntries }] })
    const zeros = Buffer.alloc(BATCH_LIMITS.expandedBytes + 1)
    for (const [index, codec] of ['gzip', 'lz4', 'zstd', 'snappy'].entries()) {
      await sendWithKcat(topic, 'T0', [zeros], '-X', `compression.codec=${codec}`, '-X', 'message.max.bytes=100000000')
      await rig.publish(fleetFrames(index, index + 1, 1))
    }
    await rig.runUntilIdle()
    expect(await rig.read('rejected')).toMatchObject(
      [0, 3, 6, 9].map((position) => ({
        position,
        code: 'batch-too-large',
        reason: expect.stringContaining('64 MiB'),
      })),
    )
    await rig.expectSameAsEmbedded(fleetFrames(0, 4, 1))
  })
})
