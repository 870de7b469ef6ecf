import { setTimeout as sleep } from 'node:timers/promises'
import kafkajs from 'kafkajs'
import { expect, it } from 'vitest'
import * as tapper from '../../../index.ts'
import { createTopics } from '../../../kafka/admin.ts'
import { CHECKPOINT_KEY } from '../../../runtime/kafka/checkpoint.ts'
import { ensureTopics, writeEvent } from '../../../workflows/kafka/index.ts'
import { eventAt, gauge, withStepsAfterAssess } from '../../support/gauge.ts'
import { fleetFrames, type Rig, startRig } from '../../support/kafka-rig.ts'
import { describeWithKafka, eventually } from '../../support/kafka.ts'
import { kafkajsAdmin, kafkajsProducer } from '../../support/other-clients.ts'

async function rigThatHasRun(frameCount = 20) {
  const rig = await startRig({ partitionCount: 1 })
  await rig.publish(fleetFrames(0, frameCount))
  await rig.runUntilIdle()
  return rig
}

async function makeAnew(rig: Rig, topic: string) {
  const admin = await kafkajsAdmin()
  await admin.deleteTopics({ topics: [topic] })
  await eventually(async () => !(await admin.listTopics()).includes(topic))
  await ensureTopics(rig.settings, { topologies: ['gauge'], partitionCount: 1 })
}

describeWithKafka('a restore', () => {
  it('finishes on a state topic with compaction gaps that ends in aborted data and its marker', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const topic = rig.names.state('gauge')
    const eager = { 'cleanup.policy': 'compact', 'segment.ms': '1', 'min.cleanable.dirty.ratio': '0' }
    const configEntries = Object.entries(eager).map(([name, value]) => ({ name, value }))
    const resources = [{ type: kafkajs.ConfigResourceTypes.TOPIC, name: topic, configEntries }]
    await (await kafkajsAdmin()).alterConfigs({ validateOnly: false, resources })
    for (const from of [0, 20, 40]) {
      await rig.publish(fleetFrames(from, from + 20))
      await rig.runUntilIdle()
    }
    const transaction = await (await kafkajsProducer('transactional')).transaction()
    await transaction.send({ topic, messages: [{ key: CHECKPOINT_KEY, value: 'never committed' }] })
    await transaction.abort()
    await eventually(
      async () => (await rig.rawRecords(topic)).filter(({ key }) => String(key) === CHECKPOINT_KEY).length === 1,
    )
    await rig.publish(fleetFrames(60, 80))
    await rig.runUntilIdle()
    await rig.expectSameAsEmbedded(fleetFrames(0, 80))
  })

  it("waits out another's open transaction, to reach the state that was committed after it", async () => {
    const rig = await rigThatHasRun()
    const first = rig.startWorker()
    await eventually(() => first.partitions().length === 1)
    const blocker = await (await kafkajsProducer('transactional')).transaction()
    await blocker.send({ topic: rig.names.state('gauge'), messages: [{ key: 'blocker', value: 'x' }] })
    await rig.publish(fleetFrames(20, 60))
    await rig.committed(16 * 60)
    await first.stop()

    await rig.publish(fleetFrames(60, 80))
    const second = rig.startWorker({ until: 'idle' })
    // A worker that did not wait would finish from stale state, which the comparison below shows.
    await eventually(() => {
      const phase = second.worker.statuses().find(({ pipeline }) => pipeline === 'gauge')?.phase
      return phase?.kind === 'finished' || (phase?.kind === 'restoring' && phase.remainingRecords > 0)
    })
    await sleep(300)
    await blocker.abort()
    await second.done
    await rig.expectSameAsEmbedded(fleetFrames(0, 80))
  })

  it("resumes at the checkpoint when the group's offsets have expired", async () => {
    const rig = await rigThatHasRun()
    await (await kafkajsAdmin()).deleteGroups([rig.names.group('gauge')])
    await rig.publish(fleetFrames(20, 60))
    await rig.runUntilIdle()
    await rig.expectSameAsEmbedded(fleetFrames(0, 60))
  })

  it('under a new bundle keeps open faults and valid state, and never reuses state that is not', async () => {
    const counting = (name: string, parameters: unknown) =>
      tapper.keyedStep<tapper.Assessment, tapper.Assessment, { count: number }>({
        name,
        scope: 'part',
        lanes: 'separate',
        state: {
          schema: tapper.avro.record('Counted', { count: tapper.avro.int }),
          version: 1,
          parameters,
          initial: () => ({ count: 0 }),
        },
        onData: (state, value, context) =>
          context.emit({ ...value, indicators: { ...value.indicators, [name]: ++state.count } }),
      })
    const withSteps = (hash: string, ...added: ReturnType<typeof counting>[]) => {
      const topology = gauge({ manifest: { hash, openAt: {} }, files: new Map() } as unknown as tapper.Bundle)
      return withStepsAfterAssess(topology, ...added)
    }
    const rig = await startRig({ partitionCount: 1 })
    const runOn = async (from: number, to: number, topology: tapper.Topology) => {
      await rig.publish(fleetFrames(from, to, 1))
      await rig.runUntilIdle({ topology })
      return (await rig.read('health')).findLast(({ part }) => part === 'car1/bogie2')!
    }
    await runOn(0, 48, withSteps('old', counting('weighted', 1), counting('optional', 1)))
    const second = await runOn(48, 49, withSteps('new', counting('weighted', 2)))
    expect(second.model).toBe('new')
    expect(second.indicators).toEqual({ samples: 48 * 30 + 1, weighted: 1 })
    const third = await runOn(49, 52, withSteps('old', counting('weighted', 1), counting('optional', 1)))
    expect(third.indicators).toEqual({ samples: 51 * 30 + 1, weighted: 61, optional: 61 })
    const faults = await rig.read('faults')
    expect(faults.map(({ id, state }) => [id, state])).toEqual([
      [faults[0].id, 'open'],
      [faults[0].id, 'closed'],
    ])
  })

  it('refuses a checkpoint from a newer release', async () => {
    const rig = await rigThatHasRun()
    await rig.sendRaw(rig.names.state('gauge'), [Buffer.from('{"formatVersion":2}')], CHECKPOINT_KEY)
    await expect(rig.runUntilIdle()).rejects.toThrow(/newer release/)
  })
})

describeWithKafka('a loss', () => {
  it('of unread input stops the worker with the remedy, and skipping it leaves the gap on record', async () => {
    const rig = await rigThatHasRun()
    const topic = rig.names.frames('gauge')
    await rig.publish(fleetFrames(20, 60))
    const admin = await kafkajsAdmin()
    await admin.fetchTopicOffsets(topic)
    await admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: String(16 * 30) }] })
    await expect(rig.runUntilIdle()).rejects.toThrow(/Offsets 320 to 479 .* were deleted .* --accept-loss input/)
    await expect(rig.runUntilIdle({ acceptedLosses: ['state'] })).rejects.toThrow(/--accept-loss input/)
    const { worker, done } = rig.startWorker({ acceptedLosses: ['input'], until: 'idle' })
    await done
    expect(await worker.metrics.registry.metrics()).toContain('rejected_total{topology="gauge",code="data-lost"} 1\n')
    await rig.runUntilIdle()
    expect(await rig.read('rejected')).toMatchObject([
      { code: 'data-lost', source: `${topic}/0`, position: 320, reason: expect.stringContaining('320 to 479') },
    ])
    await rig.expectSameAsEmbedded([...fleetFrames(0, 20), ...fleetFrames(30, 60)])
  })

  it('of the input topic is noticed even when the new one has grown past the old offset', async () => {
    const rig = await rigThatHasRun()
    await makeAnew(rig, rig.names.frames('gauge'))
    await rig.publish(fleetFrames(20, 60))
    await expect(rig.runUntilIdle()).rejects.toThrow(/created again .* --accept-loss input/)
    await rig.runUntilIdle({ acceptedLosses: ['input'] })
    await rig.expectSameAsEmbedded(fleetFrames(0, 60))
  })

  it('of the state topic stops the worker, which then starts afresh only when told to', async () => {
    const rig = await rigThatHasRun()
    await makeAnew(rig, rig.names.state('gauge'))
    await rig.publish(fleetFrames(20, 21))
    await expect(rig.runUntilIdle()).rejects.toThrow(/state is lost.* --accept-loss state/)
    await rig.runUntilIdle({ acceptedLosses: ['state'] })
    await rig.runUntilIdle()
    expect(await rig.read('rejected')).toMatchObject([{ code: 'data-lost' }])
    expect((await rig.read('health')).slice(16 * 20).map(({ indicators }) => indicators.samples)).toEqual(
      Array(16).fill(1),
    )
  })

  it('of older state under a later checkpoint stops the worker, as when its topic is created again under one', async () => {
    const rig = await rigThatHasRun()
    const topic = rig.names.state('gauge')
    const records = await rig.rawRecords(topic)
    await makeAnew(rig, topic)
    for (const { key, bytes } of records)
      if (!String(key).includes('"sequence"')) await rig.sendRaw(topic, [bytes!], String(key))
    await expect(rig.runUntilIdle()).rejects.toThrow(/lacks 16 of its states.* --accept-loss state/)
    await rig.runUntilIdle({ acceptedLosses: ['state'] })
    await rig.runUntilIdle()
    expect(await rig.read('rejected')).toMatchObject([{ code: 'data-lost' }])
  })

  it('of the last checkpoint stops the worker, since an earlier one would repeat faults', async () => {
    const rig = await rigThatHasRun()
    const topic = rig.names.state('gauge')
    const earlier = (await rig.rawRecords(topic)).findLast(({ key }) => String(key) === CHECKPOINT_KEY)!
    await rig.publish(fleetFrames(20, 21))
    await rig.runUntilIdle()
    await rig.sendRaw(topic, [earlier.bytes!], CHECKPOINT_KEY)
    await expect(rig.runUntilIdle()).rejects.toThrow(/lacks the last checkpoint.* --accept-loss state/)
    await rig.runUntilIdle({ acceptedLosses: ['state'] })
    await rig.runUntilIdle()
    expect(await rig.read('rejected')).toMatchObject([{ code: 'data-lost' }])
  })

  it('of a checkpoint that applied only an event stops the worker too', async () => {
    const rig = await rigThatHasRun()
    const topic = rig.names.state('gauge')
    const earlier = (await rig.rawRecords(topic)).findLast(({ key }) => String(key) === CHECKPOINT_KEY)!
    await writeEvent(rig.settings, eventAt(0, { kind: 'part-replaced' }))
    await rig.runUntilIdle()
    await rig.sendRaw(topic, [earlier.bytes!], CHECKPOINT_KEY)
    await expect(rig.runUntilIdle()).rejects.toThrow(/lacks the last checkpoint/)
  })

  it('of partitions that have state is refused, and the topic is created again with as many as before', async () => {
    const rig = await startRig({ partitionCount: 3 })
    await rig.publish(fleetFrames(0, 2))
    await rig.runUntilIdle()
    const topic = rig.names.frames('gauge')
    const admin = await kafkajsAdmin()
    const remove = async () => {
      await admin.deleteTopics({ topics: [topic] })
      await eventually(async () => !(await admin.listTopics()).includes(topic))
    }
    await remove()
    const settings = { 'message.timestamp.type': 'LogAppendTime' }
    await createTopics(rig.cluster, [{ name: topic, partitionCount: 2, replicas: 1, settings }])
    await expect(rig.runUntilIdle({ acceptedLosses: ['input'] })).rejects.toThrow(/state for 3.* --partitions 3/)
    await remove()
    expect((await ensureTopics(rig.settings, { topologies: ['gauge'] }))[0]).toMatchObject({ partitionCount: 3 })
  })
})
