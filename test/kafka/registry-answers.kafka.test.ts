import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import avsc from 'avsc'
import { expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { UnavailableError } from '../../kafka/errors.ts'
import { MessageDecoder } from '../../kafka/message-decoder.ts'
import { Registry } from '../../kafka/registry.ts'
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { channelSchema, frameSchema } from '../../schemas/frame.ts'
import { confluentHeader, encodeMessage } from '../../schemas/wire.ts'
import { frameAt } from '../support/gauge.ts'
import { describeWithKafka, freshPrefix } from '../support/kafka.ts'
import { scratchFolder } from '../support/other-clients.ts'
import { settingsOf } from '../support/secured-rig.ts'
import { registerSchema, startProxy } from '../support/servers/registry-proxy.ts'

const frame = frameAt(0, [1, 2])
const wire = codecOf(frameSchema).toWire(frame) as object
const frameJson = avro.toAvsc(frameSchema) as { fields: { name: string; type: unknown }[] }

async function throughProxy() {
  const proxy = await startProxy()
  return { proxy, registry: await Registry.open({ url: proxy.url }) }
}

describeWithKafka('registering', () => {
  it('tries again after a collision, but not on a read-only registry', async () => {
    const { proxy, registry } = await throughProxy()
    const topic = freshPrefix()
    proxy.refusals.push(
      [409, "An artifact with ID 'x' in group 'null' already exists."],
      [500, 'Unique index violation'],
    )
    expect(await registry.register(topic, frameSchema)).toBe(await registry.idOf(topic, frameSchema))
    proxy.refusals.push([422, 'Subject is in read-only mode'])
    await expect(registry.register(freshPrefix(), frameSchema)).rejects.toMatchObject({
      code: 'bad-registry',
      message: expect.stringContaining('read-only mode'),
    })
  })
})

describeWithKafka("an answer that is not a registry's", () => {
  it.each(['login-page', 302] as const)('(%s) gives no id, and condemns no schema', async (outage) => {
    const { proxy, registry } = await throughProxy()
    const topic = freshPrefix()
    const id = await registry.register(topic, frameSchema)
    proxy.outage = outage
    await expect(registry.idOf(topic, frameSchema)).rejects.toThrow(UnavailableError)
    await expect(registry.writerSchema(id)).rejects.toThrow(UnavailableError)
    await expect(registry.check()).rejects.toThrow(/no list of subjects/)
  })

  it('is not awaited for ever when it breaks off', async () => {
    const { proxy, registry } = await throughProxy()
    proxy.outage = 'broken-off'
    await expect(registry.writerSchema(1)).rejects.toThrow(UnavailableError)
  })
})

describeWithKafka("a gateway's schema", () => {
  async function decoderOf(canned: Record<string, object>) {
    const { proxy, registry } = await throughProxy()
    proxy.canned = canned
    const decoder = new MessageDecoder(frameSchema, registry)
    return (body: Buffer) => decoder.decode(Buffer.concat([confluentHeader(7), body]))
  }

  it('may make every field optional, with a default that fits only the second branch', async () => {
    const withDefault = (value: unknown) => ({
      ...frameJson,
      fields: frameJson.fields.map(({ name, type }) => ({
        name,
        type: ['null', type],
        default: name === 'part' ? value : null,
      })),
    })
    const decode = await decoderOf({ '/schemas/ids/7': { schema: JSON.stringify(withDefault('car1')) } })
    const writer = avsc.Type.forSchema(withDefault(null) as avsc.Schema)
    expect(await decode(writer.toBuffer(wire))).toEqual(frame)
    expect(await decode(writer.toBuffer({ ...wire, part: null }))).toMatchObject({ code: 'undecodable' })
  })

  it('may make the whole frame optional', async () => {
    const decode = await decoderOf({ '/schemas/ids/7': { schema: JSON.stringify(['null', frameJson]) } })
    const writer = avsc.Type.forSchema(['null', frameJson] as avsc.Schema)
    expect(await decode(writer.toBuffer(wire))).toEqual(frame)
    expect(await decode(writer.toBuffer(null))).toMatchObject({ code: 'undecodable' })
  })

  it('is asked for twice before it is taken for unknown, since it may only just have been registered', async () => {
    const { proxy, registry } = await throughProxy()
    let asked = 0
    const answer = () => (++asked > 1 ? { schema: JSON.stringify(frameJson) } : undefined)
    Object.defineProperty(proxy.canned, '/schemas/ids/99999', { get: answer })
    const message = encodeMessage(frameSchema, frame, confluentHeader(99_999))
    expect(await new MessageDecoder(frameSchema, registry).decode(message)).toEqual(frame)
  })

  it('may refer to another subject', async () => {
    const channels = { name: 'channels', type: { type: 'array', items: 'wheeltapper.Channel' } }
    const decode = await decoderOf({
      '/schemas/ids/7': {
        schema: JSON.stringify({ ...frameJson, fields: [...frameJson.fields.slice(0, -1), channels] }),
        references: [{ name: 'wheeltapper.Channel', subject: 'channel', version: 2 }],
      },
      '/subjects/channel/versions/2': { schema: JSON.stringify(avro.toAvsc(channelSchema)) },
    })
    expect(await decode(codecOf(frameSchema).encode(frame))).toEqual(frame)
  })

  it.each([{ schemaType: 'PROTOBUF', schema: 'syntax = "proto3";' }, { schema: '{"type":' }, { schema: '"Frame"' }])(
    'is refused for good if it is no Avro: %j',
    async (answer) => {
      const decode = await decoderOf({ '/schemas/ids/7': answer })
      expect(await decode(Buffer.of(0))).toMatchObject({ code: 'incompatible-schema' })
    },
  )
})

describeWithKafka('a flood of different unknown ids', () => {
  it('costs a bounded number of requests, and a schema that is registered meanwhile is still read', async () => {
    const { proxy, registry } = await throughProxy()
    const decoder = new MessageDecoder(frameSchema, registry)
    const random = new Random(1)
    const codes = new Set()
    for (let count = 0; count < 20_000; count++) {
      const refusal = await decoder.decode(confluentHeader(random.integer(2 ** 31)))
      codes.add('code' in refusal && refusal.code)
    }
    expect(codes).toEqual(new Set(['unknown-schema']))
    expect(proxy.requests).toBeLessThan(400)
    const id = await registerSchema({ ...frameJson, doc: freshPrefix() })
    expect(await decoder.decode(encodeMessage(frameSchema, frame, confluentHeader(id)))).toEqual(frame)
  })
})

describeWithKafka("a registry like Confluent Cloud's", () => {
  it('gets a bearer token, read afresh for each request, and the headers that go with it', async () => {
    const proxy = await startProxy()
    const file = join(await scratchFolder(), 'token')
    writeFileSync(file, 'first\n')
    const headers = 'target-sr-cluster=lsrc-1,Confluent-Identity-Pool-Id=pool-1'
    const registry = await Registry.open(
      settingsOf(`--registry ${proxy.url} --registry-token-file ${file} --registry-headers ${headers}`).registry!,
    )
    proxy.accounts = { 'Bearer second': 'writes' }
    await expect(registry.check()).rejects.toThrow(/answers 401.*--registry-token-file/)
    writeFileSync(file, 'second\n')
    const topic = freshPrefix()
    await registry.register(topic, frameSchema)
    await registry.deleteSubject(topic)
    expect(proxy.headers).toMatchObject({ 'target-sr-cluster': 'lsrc-1', 'confluent-identity-pool-id': 'pool-1' })
  })

  it("gives the schema of the topic's own context, where the default one has another under that id", async () => {
    const { proxy, registry } = await throughProxy()
    const fields = frameJson.fields.map((field) =>
      field.name === 'channels' ? { ...field, type: { type: 'array', items: 'Channel' } } : field,
    )
    proxy.canned = {
      '/schemas/ids/7': { schema: JSON.stringify({ ...frameJson, fields: frameJson.fields.toReversed() }) },
      '/schemas/ids/7?subject=frames-value': {
        subject: ':.depot:frames-value',
        schema: JSON.stringify({ ...frameJson, fields }),
        references: [{ subject: 'channel', version: 1 }],
      },
      '/subjects/:.depot:channel/versions/1': { schema: JSON.stringify(avro.toAvsc(channelSchema)) },
    }
    const message = encodeMessage(frameSchema, frame, confluentHeader(7))
    expect(await new MessageDecoder(frameSchema, registry).decode(message, 'frames')).toEqual(frame)
  })

  it('may have senders that put the schema id in a record header, who are told what to change', async () => {
    const bare = codecOf(frameSchema).encode(frame)
    expect(await new MessageDecoder(frameSchema, undefined).decode(bare)).toMatchObject({
      message: expect.stringMatching(/__value_schema_id.*PrefixSchemaIdSerializer/),
    })
  })
})
