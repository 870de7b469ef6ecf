// The values of someone else's topic: JSON, Avro or JSON in Confluent's format, or Avro in a schema from a file.
import { readFile } from 'node:fs/promises'
import { avroFieldList } from '../../ingest/container/record-table.ts'
import { parseJsonRecord } from '../../ingest/tables/json-record.ts'
import { converted } from '../../ingest/tables/logical-types.ts'
import { type ReadBody, ReadersById } from '../../kafka/readers-by-id.ts'
import type { Registry } from '../../kafka/registry.ts'
import type { AvroJson } from '../../schemas/avro.ts'
import { boundedType } from '../../schemas/bounded-type.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { fingerprintOf, hasHeader, readHeader } from '../../schemas/wire.ts'

/** Throws InputError for a value that cannot be read, and UnavailableError while the registry is down. */
export type ValueDecoder = (value: Buffer) => Promise<unknown>

export async function loadAvroSchema(path: string): Promise<AvroJson> {
  try {
    const schema = JSON.parse(await readFile(path, 'utf8')) as AvroJson
    boundedType(schema)
    return schema
  } catch (error) {
    throw new InputError('bad-schema', `${path} cannot be used as an Avro schema: ${messageOf(error)}.`)
  }
}

export function valueDecoder(
  registry: Registry | undefined,
  schema: AvroJson | undefined,
  topic?: string,
): ValueDecoder {
  if (schema !== undefined) {
    // Bare Avro can begin with any byte, so only this schema's own single-object header is taken for one.
    const [read, header] = [avroReader(schema), Buffer.concat([Buffer.of(0xc3, 0x01), fingerprintOf(schema)])]
    return async (value) => read(value, hasHeader(value, header) ? header.length : 0)
  }
  const readers = new ReadersById(registry, (writer) => (writer.kind === 'avro' ? avroReader(writer.json) : readJson))
  return async (value) => {
    const header = readHeader(value)
    if (header.kind !== 'confluent') return readJson(value, 0)
    const read = readers.get(header.schemaId) ?? (await readers.lookUp(header.schemaId, topic))
    if (read instanceof InputError) throw read
    return read(value, header.bodyOffset)
  }
}

function readJson(value: Buffer, bodyOffset: number): unknown {
  const record = parseJsonRecord(value.toString('utf8', bodyOffset))
  if (record !== undefined) return record
  throw new InputError('undecodable', 'The value is not JSON. For Avro without a registry, give --schema.')
}

function avroReader(schema: AvroJson): ReadBody<unknown> {
  const type = boundedType(schema)
  const fields = avroFieldList(schema, 'The schema').filter(({ convert }) => convert)
  return (value, bodyOffset) => {
    try {
      return fields.reduce(
        (record, field) => converted(record, field),
        type.fromBuffer(value.subarray(bodyOffset)) as unknown,
      )
    } catch (error) {
      throw new InputError('undecodable', `The value does not follow its schema: ${messageOf(error)}.`)
    }
  }
}
