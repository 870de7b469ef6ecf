import { SchemaRegistry } from '@kafkajs/confluent-schema-registry'
import { expect, it } from 'vitest'
import { MessageDecoder } from '../../kafka/message-decoder.ts'
import { Registry } from '../../kafka/registry.ts'
import type { Schema } from '../../schemas/avro.ts'
import {
  confluentHeader,
  decodeSingleObject,
  hasHeader,
  SINGLE_OBJECT_HEADER_BYTES,
  singleObjectHeader,
} from '../../schemas/wire.ts'
import { RECORD_SCHEMAS } from '../../workflows/kafka/read.ts'
import { describeWithKafka, freshPrefix, registryUrl } from '../support/kafka.ts'
import { bytesOf, readPackedJson, releases, type StoredRecords } from './sets.ts'

const cases = releases().flatMap((release) => (['health', 'faults'] as const).map((kind) => ({ ...release, kind })))

describeWithKafka('a registry', () => {
  it.each(cases)("takes today's schema after that of $version, and its $kind resolve", async ({ folder, kind }) => {
    const schema: Schema<any> = RECORD_SCHEMAS[kind]
    const messages = readPackedJson<StoredRecords>(folder, 'records.json.br')[kind].map(({ bytes }) => bytesOf(bytes))
    const writer = [schema, ...schema.earlier!.map((each) => each.schema)].find((each) =>
      hasHeader(messages[0], singleObjectHeader(each)),
    )!
    const [registry, topic] = [await Registry.open({ url: registryUrl }), `${freshPrefix()}.${kind}`]
    const writerId = await registry.register(topic, writer)
    const strictest = await fetch(`${registryUrl}/config/${topic}-value`, {
      method: 'PUT',
      headers: { 'content-type': 'application/vnd.schemaregistry.v1+json' },
      body: JSON.stringify({ compatibility: 'FULL' }),
    })
    expect(strictest.status).toBe(200)
    const id = await registry.register(topic, schema)
    expect(await new SchemaRegistry({ host: registryUrl }).getLatestSchemaId(`${topic}-value`)).toBe(id)

    const decoder = new MessageDecoder(schema, registry)
    for (const message of messages) {
      const body = message.subarray(SINGLE_OBJECT_HEADER_BYTES)
      const value = await decoder.decode(Buffer.concat([confluentHeader(writerId), body]))
      expect(value).toEqual(decodeSingleObject(schema, message))
    }
  })
})
