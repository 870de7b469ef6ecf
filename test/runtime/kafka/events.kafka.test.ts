import { expect, it } from 'vitest'
import { listTopicOffsets } from '../../../kafka/offsets.ts'
import { partitionOf } from '../../../kafka/producer.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { eventSchema } from '../../../schemas/event.ts'
import { frameSchema } from '../../../schemas/frame.ts'
import { encodeMessage } from '../../../schemas/wire.ts'
import { ensureTopics, writeEvent } from '../../../workflows/kafka/index.ts'
import { around, eventAt, frameAt, gauge } from '../../support/gauge.ts'
import { describeWithKafka, eventually } from '../../support/kafka.ts'
import { fleetFrames, startRig } from '../../support/kafka-rig.ts'
import { needs, sendWithKcat } from '../../support/other-clients.ts'

describeWithKafka('an event', () => {
  it('acts on a parked train while the worker runs, and only once over restarts', async () => {
    const rig = await startRig()
    const frames = fleetFrames(0, 48, 1)
    await rig.publish(frames)
    const running = rig.startWorker()
    await rig.committed(frames.length)
    const [{ id }] = await eventually(async () =>
      (await rig.read('faults')).length > 0 ? rig.read('faults') : undefined,
    )
    const about = { train: 'T0', fault: id }
    const events = [
      eventAt(2000, { kind: 'fault-acknowledged', ...about }),
      eventAt(2100, { kind: 'fault-shelved', ...about, note: 'On order.', until: 2e15 }),
      eventAt(2200, { kind: 'inspection-finding', ...about, finding: 'confirmed' }),
    ]
    for (const event of events.slice(0, 2)) await writeEvent(rig.settings, event)
    await eventually(async () => (await rig.read('faults')).length === 3)
    await running.stop()
    await writeEvent(rig.settings, events[2])
    await rig.runUntilIdle()
    await rig.runUntilIdle()
    const { faults } = await rig.expectSameAsEmbedded([...frames, ...events])
    expect(faults.map(({ state, by }) => `${state} ${by}`)).toEqual([
      'open null',
      'acknowledged ana',
      'shelved ana',
      'acknowledged ana',
    ])
  })

  it('in a backlog falls between the frames that arrived before it and those after', async () => {
    const rig = await startRig()
    const [before, after] = [fleetFrames(0, 648), fleetFrames(648, 660)]
    const open = (await runEmbedded(gauge(), before)).faults.findLast(({ train }) => train === 'T0')!
    const events = [
      eventAt(648 * 30, { kind: 'fault-acknowledged', train: 'T0', fault: open.id }),
      eventAt(648 * 30, { kind: 'part-replaced', train: 'T0', component: 'A1' }),
    ]
    await rig.publish(before)
    for (const event of events) await writeEvent(rig.settings, event)
    await rig.publish(after)
    await rig.runUntilIdle()
    const { faults } = await rig.expectSameAsEmbedded([...before, ...events, ...after])
    expect(faults.filter(({ id }) => id === open.id).map(({ state }) => state)).toEqual([
      'open',
      'acknowledged',
      'closed',
    ])
  })

  it("reaches a part whose gateway hashes keys with CRC32, not as Java's producer does", async (context) => {
    needs('kcat', context)
    const rig = await startRig()
    const train = 'T1'
    const frames = [0, 30].map((seconds) => frameAt(seconds, around(2, 30), { train }))
    await sendWithKcat(
      rig.names.frames('gauge'),
      train,
      frames.map((frame) => encodeMessage(frameSchema, frame)),
    )
    const { partition } = (await listTopicOffsets(rig.cluster, rig.names.frames('gauge'), 'end')).find(
      ({ offset }) => offset > 0,
    )!
    expect(partition).not.toBe(partitionOf(Buffer.from(train), 4))
    await rig.runUntilIdle()
    const replaced = eventAt(100, { kind: 'part-replaced', train, component: 'A1' })
    await writeEvent(rig.settings, replaced)
    await rig.runUntilIdle()
    const { faults } = await rig.expectSameAsEmbedded([...frames, replaced])
    expect(faults.at(-1)).toMatchObject({ state: 'closed', event: replaced.id })
  })

  it('that is unusable is rejected once, however many tasks, topologies and restarts meet it', async () => {
    const rig = await startRig()
    await ensureTopics(rig.settings, { topologies: ['other'], partitionCount: 2 })
    const incomplete = encodeMessage(eventSchema, eventAt(0, { kind: 'fault-shelved' }))
    await rig.sendRaw(rig.names.events, [Buffer.from('not Avro'), incomplete])
    await rig.publish(fleetFrames(0, 5))
    await Promise.all([rig.runUntilIdle(), rig.runUntilIdle({ topology: { ...gauge(), name: 'other' } })])
    await rig.runUntilIdle()
    expect(await rig.read('rejected')).toMatchObject([
      { source: `${rig.names.events}/0`, position: 0, code: 'undecodable', bytes: Buffer.from('not Avro') },
      { position: 1, code: 'bad-event', reason: expect.stringContaining('needs fault and until and note') },
    ])
    await rig.expectSameAsEmbedded(fleetFrames(0, 5))
  })
})
