import { SchemaRegistry } from '@kafkajs/confluent-schema-registry'
import { expect, it } from 'vitest'
import { partitionOf } from '../../../kafka/producer.ts'
import { toAvsc } from '../../../schemas/avro.ts'
import { codecOf } from '../../../schemas/codec.ts'
import { type Frame, frameSchema } from '../../../schemas/frame.ts'
import { confluentHeader, encodeMessage } from '../../../schemas/wire.ts'
import { ensureTopics, writeEvent } from '../../../workflows/kafka/index.ts'
import { describeWithKafka, eventually, registryUrl } from '../../support/kafka.ts'
import { fleetFrames, startRig } from '../../support/kafka-rig.ts'
import { registerSchema, startProxy } from '../../support/servers/registry-proxy.ts'

const registry = () => new SchemaRegistry({ host: registryUrl })

/** A gateway's later schema: another namespace, another order of fields, and fields that we do not know. */
function evolvedSchema() {
  const { fields } = toAvsc(frameSchema) as { fields: object[] }
  const added = [
    { name: 'position', type: { type: 'array', items: 'double' } },
    { name: 'firmware', type: 'string' },
  ]
  return { type: 'record', name: 'Frame', namespace: 'com.example', fields: [...added, ...fields.toReversed()] }
}

async function encodeEvolved(frames: Frame[]) {
  const [client, id] = [registry(), await registerSchema(evolvedSchema())]
  const wire = frames.map((frame) => ({
    ...(codecOf(frameSchema).toWire(frame) as object),
    position: [51.5, -0.1],
    firmware: '2.0',
  }))
  return Promise.all(wire.map((value) => client.encode(id, value)))
}

describeWithKafka('with a registry', () => {
  it("reads a compatible writer schema and both encodings, and writes what the registry's own client decodes", async () => {
    const rig = await startRig({ partitionCount: 1, registry: registryUrl })
    const topic = rig.names.frames('gauge')
    await rig.publish(fleetFrames(0, 20, 1))
    await rig.sendRaw(topic, await encodeEvolved(fleetFrames(20, 40, 1)), 'T0')
    await rig.sendRaw(
      topic,
      fleetFrames(40, 60, 1).map((frame) => encodeMessage(frameSchema, frame)),
      'T0',
    )
    await rig.runUntilIdle()
    const { faults } = await rig.expectSameAsEmbedded(fleetFrames(0, 60, 1))
    const [first] = await rig.rawRecords(rig.names.faults)
    expect(first.bytes!.readInt32BE(1)).toBe(await registry().getLatestSchemaId(`${rig.names.faults}-value`))
    expect(await registry().decode(first.bytes!)).toMatchObject({
      id: faults[0].id,
      state: 'open',
      since: faults[0].since,
    })
  })

  it('rejects an incompatible schema and false lengths, and carries on', async () => {
    const rig = await startRig({ partitionCount: 1, registry: registryUrl })
    const other = await registerSchema({ type: 'record', name: 'Frame', fields: [{ name: 'train', type: 'string' }] })
    const [good] = await encodeEvolved(fleetFrames(0, 1, 1))
    const trillions = Buffer.of(0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f)
    const header = good.subarray(0, 5)
    await rig.sendRaw(rig.names.frames('gauge'), [
      Buffer.concat([confluentHeader(other), Buffer.from('\x04T0')]),
      // In an array that is skipped, and in one that is read.
      Buffer.concat([header, trillions]),
      Buffer.concat([header, Buffer.of(0, 0), trillions]),
      good.subarray(0, -3),
      Buffer.concat([good, Buffer.of(1)]),
      good,
    ])
    await rig.runUntilIdle()
    expect((await rig.read('rejected')).map(({ code }) => code)).toEqual([
      'incompatible-schema',
      ...Array(4).fill('undecodable'),
    ])
    await rig.expectSameAsEmbedded(fleetFrames(0, 1, 1).slice(0, 1))
  })

  it('rejects 100,000 records of an unknown schema id with their bytes, at the cost of a few requests', async () => {
    const proxy = await startProxy()
    const rig = await startRig({ partitionCount: 1, registry: proxy.url })
    const values = Array.from({ length: 100_000 }, (_, index) =>
      Buffer.concat([confluentHeader(987_654), Buffer.from(String(index))]),
    )
    await rig.sendRaw(rig.names.frames('gauge'), values, 'T0')
    await rig.publish(fleetFrames(0, 5))
    proxy.requests = 0
    await rig.runUntilIdle()
    expect(proxy.requests).toBeLessThan(30)
    const rejected = await rig.read('rejected')
    expect(rejected).toHaveLength(values.length)
    expect(rejected[0]).toMatchObject({ code: 'unknown-schema', reason: expect.stringContaining('987654') })
    expect(rejected.every(({ bytes, position }, index) => position === index && bytes.equals(values[index]))).toBe(true)
    await rig.expectSameAsEmbedded(fleetFrames(0, 5))
  })

  it('waits in its group while the registry is down, however that shows, and rejects nothing', async () => {
    const proxy = await startProxy()
    const rig = await startRig({ partitionCount: 1, registry: registryUrl })
    proxy.outage = 'reset'
    const { worker, logs } = rig.startWorker({ registry: { url: proxy.url } })
    const isWaiting = () => /registry .* is not available|answers 404/.test(worker.problems().join())
    await eventually(isWaiting)
    proxy.outage = undefined
    await rig.publish(fleetFrames(0, 10, 1))
    await rig.committed(20)

    // A schema that the worker has not met yet, behind frames of one that it has.
    proxy.outage = 503
    await rig.publish(fleetFrames(10, 20, 1))
    await rig.committed(40)
    await rig.sendRaw(rig.names.frames('gauge'), await encodeEvolved(fleetFrames(20, 60, 1)), 'T0')
    for (const outage of [503, 'reset', 404, 'login-page', 302] as const) {
      const before = proxy.requests
      proxy.outage = outage
      await eventually(() => proxy.requests >= before + 2 && isWaiting())
    }
    expect(await rig.committedCount()).toBe(40)
    proxy.outage = undefined
    await rig.committed(120)
    await rig.expectSameAsEmbedded(fleetFrames(0, 60, 1))
    expect(await rig.read('rejected')).toEqual([])
    expect(logs.filter(({ topology, restored }) => topology === 'gauge' && restored)).toHaveLength(1)
  })

  it('names a wrong path, a missing schema and an incompatible subject, and shows no password', async () => {
    const rig = await startRig()
    const proxy = await startProxy()
    const url = `${proxy.url.replace('//', '//ana:s3cret@')}/wrong`
    const failure = await rig.runUntilIdle({ registry: { url } }).catch((error) => error.message)
    expect(failure).toMatch(/wrong\/subjects answers 404. Check the path/)
    expect(failure).not.toContain('s3cret')
    expect(proxy.authorization).toBe(`Basic ${btoa('ana:s3cret')}`)

    const withRegistry = { ...rig.settings, registry: { url: registryUrl } }
    await expect(rig.runUntilIdle(withRegistry)).rejects.toThrow(
      /health-value does not hold our schema. Run `wheeltapper topics create`/,
    )
    const foreign = { type: 'record', name: 'Other', fields: [{ name: 'x', type: 'int' }] }
    await registerSchema(foreign, `${rig.names.events}-value`)
    await expect(ensureTopics(withRegistry, { topologies: ['gauge'] })).rejects.toThrow(
      /events-value holds a schema that ours is not compatible with/,
    )
  })
})

describeWithKafka('a worker that lacks --registry', () => {
  it("leaves frames and events in Confluent's format for one that has it", async () => {
    const rig = await startRig({ partitionCount: 1, registry: registryUrl })
    const [before, after] = [fleetFrames(0, 48, 1), fleetFrames(48, 50, 1)]
    await rig.publish(before)
    await expect(rig.runUntilIdle({ registry: undefined })).rejects.toThrow(/left unread. Give the worker --registry/)
    await rig.runUntilIdle()

    const place = { train: 'T0', part: 'car1/bogie1', topology: 'gauge', component: null }
    const signed = { id: 'e1', effective: after[0].start, recorded: after[0].start, by: 'Ada', note: null }
    const event = { kind: 'part-replaced', ...place, ...signed, fault: null, until: null, finding: null } as const
    await writeEvent(rig.settings, event)
    await expect(rig.runUntilIdle({ registry: undefined })).rejects.toThrow(/--registry/)
    await rig.publish(after)
    await rig.runUntilIdle()
    const { faults } = await rig.expectSameAsEmbedded([...before, event, ...after])
    expect(faults).toContainEqual(expect.objectContaining({ state: 'closed', event: 'e1' }))
  })

  it('waits at a stray record only until any partition has a frame that it can read', async () => {
    const rig = await startRig({ partitionCount: 2 })
    const frames = fleetFrames(0, 5, 1)
    const stray = encodeMessage(frameSchema, frames[0], confluentHeader(1))
    await rig.sendRaw(rig.names.frames('gauge'), [stray], 'T0', 1 - partitionOf(Buffer.from('T0'), 2))
    const { worker } = rig.startWorker()
    await eventually(() => worker.problems().join().includes('--registry'))
    expect(await rig.committedCount()).toBe(0)
    await rig.publish(frames)
    await rig.committed(frames.length + 1)
    expect(await rig.read('rejected')).toMatchObject([{ code: 'unknown-schema', bytes: stray }])
    await rig.expectSameAsEmbedded(frames)
  })
})
