import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { partitionOf } from '../../../kafka/producer.ts'
import { keyedStep, mapStep } from '../../../operators/step.ts'
import * as avro from '../../../schemas/avro.ts'
import { around, frameAt, gauge } from '../../support/gauge.ts'
import { describeWithKafka, eventually, registryUrl } from '../../support/kafka.ts'
import { fleetFrames, startRig } from '../../support/kafka-rig.ts'
import { kafkajsAdmin } from '../../support/other-clients.ts'

describeWithKafka('a worker', () => {
  it.each([
    ['single-object encoding', undefined],
    ['a registry', registryUrl],
  ])('publishes what the embedded driver gives, with %s', async (_encoding, registry) => {
    const rig = await startRig({ registry })
    const frames = fleetFrames(0, 100)
    await rig.publish(frames)
    await rig.runUntilIdle()
    const { faults } = await rig.expectSameAsEmbedded(frames)
    expect(new Set(faults.map(({ state }) => state))).toEqual(new Set(['open', 'closed']))
    expect(await rig.read('rejected')).toEqual([])
  })

  it('gives the same records when it is stopped and restarted in the middle of a backlog', async () => {
    const rig = await startRig()
    const frames = fleetFrames(0, 200)
    await rig.publish(frames)
    const reached: number[] = []
    for (const stopAfterFrames of [1, 700, 100]) {
      let seen = 0
      const stopper = mapStep<unknown, unknown>('stopper', (frame, context) => {
        if (++seen === stopAfterFrames) void running.stop()
        context.emit(frame)
      })
      const running = rig.startWorker({ topology: { ...gauge(), steps: [stopper, ...gauge().steps] } })
      await running.done
      reached.push(await rig.committedCount())
    }
    expect(new Set([0, ...reached, frames.length]).size).toBe(5)
    await rig.runUntilIdle()
    await rig.expectSameAsEmbedded(frames)
  })

  it('shares its partitions with a second worker, and restores none that it keeps', async () => {
    const rig = await startRig()
    const restored: number[] = []
    const first = rig.startWorker({
      observer: { restored: (pipeline, partitions) => pipeline === 'gauge' && restored.push(...partitions) },
    })
    let sent = 0
    const feedUntil = async (isDone: () => boolean) => {
      do await rig.publish(fleetFrames(sent, (sent += 3)))
      while (!(await sleep(40, isDone())))
    }
    await feedUntil(() => first.partitions().length === 4 && sent > 20)
    const second = rig.startWorker()
    await feedUntil(() => first.partitions().length === 2 && second.partitions().length === 2)
    const moved = second.partitions()
    expect(new Set([...first.partitions(), ...moved]).size).toBe(4)
    expect(restored).toEqual([0, 1, 2, 3])

    await rig.publish(fleetFrames(sent, (sent += 30)))
    await rig.committed(16 * sent)
    await second.stop()
    await feedUntil(() => first.partitions().length === 4)
    expect(restored.slice(4)).toEqual(moved)
    await rig.committed(16 * sent)
    await rig.expectSameAsEmbedded(fleetFrames(0, sent))
  })

  it('loses nothing when more workers than partitions start cold, and others join while they restore', async () => {
    const rig = await startRig()
    await rig.publish(fleetFrames(0, 60))
    await rig.runUntilIdle()
    await rig.publish(fleetFrames(60, 200))
    const late: Promise<void>[] = []
    const restored = () => late.length < 2 && late.push(rig.runUntilIdle())
    await Promise.all([1, 2, 3, 4].map(() => rig.runUntilIdle({ observer: { restored } })))
    await Promise.all(late)
    await rig.expectSameAsEmbedded(fleetFrames(0, 200))
  })

  it('checkpoints more state than the broker takes in one request', async () => {
    const rig = await startRig({ partitionCount: 24 })
    const hoard = keyedStep<unknown, unknown, { bytes: Buffer }>({
      name: 'hoard',
      scope: 'train',
      lanes: 'shared',
      state: {
        schema: avro.record('Hoard', { bytes: avro.bytes }),
        version: 1,
        maxBytes: 6 << 20,
        initial: () => ({ bytes: Buffer.alloc(5 << 20) }),
      },
      onData: (_state, frame, context) => context.emit(frame),
    })
    const trains = Array.from({ length: 500 }, (_, number) => `T${number}`)
    const onePerPartition = new Map(trains.map((train) => [partitionOf(Buffer.from(train), 24), train]))
    await rig.publish([...onePerPartition.values()].map((train) => frameAt(0, around(0, 30), { train })))
    const sizes: number[] = []
    await rig.runUntilIdle({
      topology: { ...gauge(), steps: [hoard, ...gauge().steps] },
      observer: { committed: (_pipeline, _elapsedMs, stateBytes) => sizes.push(stateBytes) },
    })
    await (await kafkajsAdmin()).deleteTopics({ topics: [rig.names.state('gauge')] })
    expect(sizes.reduce((sum, size) => sum + size)).toBeGreaterThan(100 << 20)
    expect(Math.max(...sizes)).toBeLessThan(14 << 20)
  })

  it('gives way to a second worker of the same name, and says so', async () => {
    const rig = await startRig()
    await rig.publish(fleetFrames(0, 20))
    const first = rig.startWorker({ name: 'twin' })
    await rig.committed(16 * 20)
    const second = rig.startWorker({ name: 'twin' })
    await expect(first.done).rejects.toThrow(/Give each worker its own --name/)
    await rig.publish(fleetFrames(20, 60))
    await eventually(() => second.partitions().length === 4)
    await rig.committed(16 * 60)
    await rig.expectSameAsEmbedded(fleetFrames(0, 60))
  })
})
