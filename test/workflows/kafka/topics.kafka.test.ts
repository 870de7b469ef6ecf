import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { createTopics, partitionCountOf, topicSettings } from '../../../kafka/admin.ts'
import { listTopicOffsets } from '../../../kafka/offsets.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { faultSchema } from '../../../schemas/fault.ts'
import { DAY_MICROS } from '../../../schemas/time.ts'
import { encodeMessage } from '../../../schemas/wire.ts'
import { ensureTopics, followOutputs, openFrames, type Positions, readRecords } from '../../../workflows/kafka/index.ts'
import { around, frameAt, gauge, START } from '../../support/gauge.ts'
import { describeWithKafka, eventually } from '../../support/kafka.ts'
import { byTrain, fleetFrames, startRig } from '../../support/kafka-rig.ts'
import { addPartitions } from '../../support/operator.ts'
import { kafkajsProducer } from '../../support/other-clients.ts'

describeWithKafka('topics', () => {
  it('are created once, and a new state topic follows the partitions of frames that exist', async () => {
    const rig = await startRig({ partitionCount: 3 })
    const settings = { 'message.timestamp.type': 'LogAppendTime' }
    await createTopics(rig.cluster, [{ name: rig.names.frames('other'), partitionCount: 5, replicas: 1, settings }])
    const topics = await ensureTopics(rig.settings, { topologies: ['gauge', 'other'] })
    expect(
      topics.map(
        ({ name, partitionCount, outcome }) => `${name.slice(rig.settings.prefix.length)} ${partitionCount} ${outcome}`,
      ),
    ).toEqual([
      '.frames.gauge 3 existed',
      '.state.gauge 3 existed',
      '.frames.other 5 existed',
      '.state.other 5 created',
      '.events 1 existed',
      '.health 3 existed',
      '.faults 3 existed',
      '.rejected 3 existed',
    ])
  })

  it('of frames follow the partitions of a state topic that is left', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const settings = { 'cleanup.policy': 'compact' }
    await createTopics(rig.cluster, [{ name: rig.names.state('other'), partitionCount: 5, replicas: 1, settings }])
    const [frames] = await ensureTopics(rig.settings, { topologies: ['other'] })
    expect(frames).toMatchObject({ name: rig.names.frames('other'), partitionCount: 5, outcome: 'created' })
  })

  it('get no fewer copies than were asked for by number', async () => {
    const rig = await startRig({ partitionCount: 1 })
    await expect(ensureTopics(rig.settings, { topologies: ['other'], replicas: 2 })).rejects.toThrow(/--replication/)
    expect(await partitionCountOf(rig.cluster, rig.names.frames('other'))).toBeUndefined()
  })

  it('that would lose state are refused by name, and nothing is created', async () => {
    const rig = await startRig()
    await createTopics(rig.cluster, [{ name: rig.names.state('other'), partitionCount: 2, replicas: 1, settings: {} }])
    await expect(ensureTopics(rig.settings, { topologies: ['other'], partitionCount: 3 })).rejects.toThrow(
      /state.other has cleanup.policy=delete and needs compact/,
    )
    expect(await partitionCountOf(rig.cluster, rig.names.frames('other'))).toBeUndefined()
  })

  it("keep last year's frames for seven days from their arrival", async () => {
    const rig = await startRig({ partitionCount: 1 })
    const [topic, control] = [rig.names.frames('gauge'), `${rig.settings.prefix}.control`]
    await createTopics(rig.cluster, [
      { name: control, partitionCount: 1, replicas: 1, settings: { 'retention.ms': String((7 * DAY_MICROS) / 1000) } },
    ])
    const producer = await kafkajsProducer('plain')
    const messages = [{ value: 'stamped with its event time', timestamp: String(START / 1000) }]
    const beforeMicros = Date.now() * 1000
    await producer.send({ topic, messages })
    await rig.publish(fleetFrames(0, 2))
    await producer.send({ topic: control, messages })
    // The same record is gone from a topic that trusts the sender's clock, so the broker has been round.
    await eventually(async () => (await listTopicOffsets(rig.cluster, control, 'start'))[0].offset === 1)
    const kept = await rig.rawRecords(topic)
    expect(kept).toHaveLength(33)
    expect((await topicSettings(rig.cluster, topic)).get('retention.ms')).toBe(String((7 * DAY_MICROS) / 1000))
    expect(kept.filter(({ receivedMicros }) => receivedMicros < beforeMicros - DAY_MICROS)).toEqual([])
  })
})

describeWithKafka('frames', () => {
  it('are read back up to the end as it was, as often as asked', async () => {
    const rig = await startRig()
    await rig.publish(fleetFrames(0, 5))
    const batches = await openFrames(rig.settings, 'gauge')
    await rig.publish(fleetFrames(5, 6))
    for (let pass = 0; pass < 2; pass++) {
      const frames = (await Array.fromAsync(batches))
        .flat()
        .flatMap((input) => (input.kind === 'frame' ? [input.frame] : []))
      expect(byTrain(frames)).toEqual(byTrain(fleetFrames(0, 5)))
    }
  })

  it('too large for a record are cut in time, and keep every sample', async () => {
    const rig = await startRig()
    const large = frameAt(0, around(0, 600_000))
    await rig.publish([large])
    const pieces = (await Array.fromAsync(await openFrames(rig.settings, 'gauge')))
      .flat()
      .flatMap((input) => (input.kind === 'frame' ? [input.frame] : []))
    expect(pieces.map(({ start, durationMicros }) => [start, durationMicros])).toEqual(
      [0, 1, 2, 3].map((quarter) => [large.start + (quarter * large.durationMicros) / 4, large.durationMicros / 4]),
    )
    const bytesOf = ({ channels: [{ samples }] }: typeof large) =>
      Buffer.from(samples.buffer, samples.byteOffset, samples.byteLength)
    expect(Buffer.concat(pieces.map(bytesOf)).equals(bytesOf(large))).toBe(true)
  })
})

describeWithKafka('a follower of health and faults', () => {
  it('resumes from its positions with nothing missed or repeated, and passes over a foreign record', async () => {
    const rig = await startRig()
    const seen = { health: [] as { train: string }[], faults: [] as { train: string }[], problems: [] as string[] }
    let positions: Positions = {}
    const catchUp = async () => {
      for await (const batch of followOutputs(rig.settings, positions, new AbortController().signal, (problem) =>
        seen.problems.push(problem),
      )) {
        seen.health.push(...batch.health)
        seen.faults.push(...batch.faults)
        positions = batch.positions
        if (batch.caughtUp) break
      }
    }
    for (const from of [0, 40]) {
      await rig.publish(fleetFrames(from, from + 40))
      await rig.runUntilIdle()
      await catchUp()
    }
    const expected = { health: await rig.read('health'), faults: await rig.read('faults') }
    await rig.sendRaw(rig.names.health, [Buffer.from('foreign')])
    await catchUp()
    expect(byTrain(seen.health)).toEqual(byTrain(expected.health))
    expect(byTrain(seen.faults)).toEqual(byTrain(expected.faults))
    expect(seen.problems).toEqual([expect.stringMatching(/health\/0 cannot be read/)])
  })
})

describeWithKafka('a reader of a topic that is given more partitions', () => {
  const openedAndClosed = async () => (await runEmbedded(gauge(), fleetFrames(0, 52, 1))).faults

  it("gets a train's records in order, whichever partitions they are in", async () => {
    const rig = await startRig({ partitionCount: 2 })
    const [opened, closed] = await openedAndClosed()
    await rig.sendRaw(rig.names.faults, [encodeMessage(faultSchema, opened)], 'T0', 1)
    await sleep(2)
    await rig.sendRaw(rig.names.faults, [encodeMessage(faultSchema, closed)], 'T0', 0)
    expect((await rig.read('faults')).map(({ state }) => state)).toEqual(['open', 'closed'])
  })

  it('follows it into the new ones', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const [opened, closed] = await openedAndClosed()
    await rig.sendRaw(rig.names.faults, [encodeMessage(faultSchema, opened)], 'T0', 0)
    const states: string[] = []
    for await (const [{ state }] of readRecords(rig.settings, 'faults', { from: 'start', until: 'stopped' })) {
      if (states.push(state) === 2) break
      await addPartitions(rig.cluster, rig.names.faults, 2)
      await rig.sendRaw(rig.names.faults, [encodeMessage(faultSchema, closed)], 'T0', 1)
    }
    expect(states).toEqual(['open', 'closed'])
  })
})
