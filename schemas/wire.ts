// The two headers that say which schema wrote an Avro message: Avro's own single-object header, and Confluent's.
import { type AvroJson, type Schema, toAvsc } from './avro.ts'
import { codecOf } from './codec.ts'
import { InputError, messageOf } from './errors.ts'

export const SINGLE_OBJECT_HEADER_BYTES = 10
export const CONFLUENT_HEADER_BYTES = 5

export type WireHeader =
  /** The fingerprint is in hexadecimal, in the order of its bytes on the wire. */
  | { readonly kind: 'single-object'; readonly fingerprint: string; readonly bodyOffset: number }
  | { readonly kind: 'confluent'; readonly schemaId: number; readonly bodyOffset: number }
  | { readonly kind: 'unknown' }

/** Avro's Parsing Canonical Form: what is left of a schema without anything that does not affect its bytes. */
export function canonicalFormOf(avscJson: AvroJson): string {
  return JSON.stringify(canonical(avscJson, ''))
}

const PRIMITIVES = new Set(['null', 'boolean', 'int', 'long', 'float', 'double', 'bytes', 'string'])

interface Declaration {
  readonly type: AvroJson
  readonly name?: string
  readonly namespace?: string
  readonly fields?: readonly { readonly name: string; readonly type: AvroJson }[]
  readonly symbols?: readonly string[]
  readonly items?: AvroJson
  readonly values?: AvroJson
  readonly size?: number
}

// avsc has one too, but it refuses some of the specification's own test cases.
function canonical(json: AvroJson, namespace: string): unknown {
  const fullName = (name: string, space: string): string => (name.includes('.') || !space ? name : `${space}.${name}`)
  if (typeof json === 'string') return PRIMITIVES.has(json) ? json : fullName(json, namespace)
  if (Array.isArray(json)) return json.map((branch: AvroJson) => canonical(branch, namespace))
  const {
    type,
    name,
    namespace: own = namespace,
    fields,
    symbols,
    items,
    values,
    size,
  } = json as unknown as Declaration
  if (items) return { type, items: canonical(items, namespace) }
  if (values) return { type, values: canonical(values, namespace) }
  if (name === undefined || !(fields ?? symbols ?? size !== undefined)) return canonical(type, namespace)
  const full = fullName(name, own)
  const inner = full.slice(0, Math.max(0, full.lastIndexOf('.')))
  const members = fields?.map((field) => ({ name: field.name, type: canonical(field.type, inner) }))
  return { name: full, type, fields: members, symbols, size }
}

const CRC_64_AVRO_EMPTY = 0xc15d213aa4d7a795n

/** CRC-64-AVRO of the canonical form, as the 8 little-endian bytes that go on the wire. */
export function fingerprintOf(avscJson: AvroJson): Buffer {
  let crc = CRC_64_AVRO_EMPTY
  for (const byte of Buffer.from(canonicalFormOf(avscJson))) {
    crc ^= BigInt(byte)
    for (let bit = 0; bit < 8; bit++) crc = (crc >> 1n) ^ (crc & 1n ? CRC_64_AVRO_EMPTY : 0n)
  }
  const fingerprint = Buffer.alloc(8)
  fingerprint.writeBigUInt64LE(crc)
  return fingerprint
}

const singleObjectHeaders = new WeakMap<object, Buffer>()

export function singleObjectHeader(schema: Schema<unknown>): Buffer {
  let header = singleObjectHeaders.get(schema)
  if (!header) {
    header = Buffer.concat([Buffer.of(0xc3, 0x01), fingerprintOf(toAvsc(schema))])
    singleObjectHeaders.set(schema, header)
  }
  return header
}

export function confluentHeader(schemaId: number): Buffer {
  const header = Buffer.alloc(CONFLUENT_HEADER_BYTES)
  header.writeInt32BE(schemaId, 1)
  return header
}

export function readHeader(message: Buffer): WireHeader {
  if (message.length >= CONFLUENT_HEADER_BYTES && message[0] === 0) {
    return { kind: 'confluent', schemaId: message.readInt32BE(1), bodyOffset: CONFLUENT_HEADER_BYTES }
  }
  if (message.length >= SINGLE_OBJECT_HEADER_BYTES && message[0] === 0xc3 && message[1] === 0x01) {
    const fingerprint = message.toString('hex', 2, SINGLE_OBJECT_HEADER_BYTES)
    return { kind: 'single-object', fingerprint, bodyOffset: SINGLE_OBJECT_HEADER_BYTES }
  }
  return { kind: 'unknown' }
}

/** For the hot path, where the header is nearly always the expected one: this allocates nothing. */
export function hasHeader(message: Uint8Array, header: Uint8Array, at = 0): boolean {
  for (let index = 0; index < header.length; index++) if (message[at + index] !== header[index]) return false
  return true
}

/** Messages lie end to end in blocks, since a buffer for each costs more than its encoding. One that is kept keeps its block. */
const BLOCK_BYTES = 64 * 1024
let block = Buffer.alloc(0)
let usedBytes = 0

/** A header and a body. Pass `confluentHeader(id)` where there is a registry. */
export function encodeMessage<T>(schema: Schema<T>, value: T, header = singleObjectHeader(schema)): Buffer {
  const codec = codecOf(schema)
  const { type } = codec
  const wire = codec.toWire(value)
  let end = type.encode(wire, block, usedBytes + header.length)
  // A negative end is the number of bytes that did not fit.
  if (end < 0) {
    block = Buffer.allocUnsafeSlow(Math.max(BLOCK_BYTES, block.length - usedBytes - end))
    usedBytes = 0
    end = type.encode(wire, block, header.length)
  }
  for (let index = 0; index < header.length; index++) block[usedBytes + index] = header[index]
  return block.subarray(usedBytes, (usedBytes = end))
}

/** Reads the body of this single-object message. Undefined unless the schema, or an earlier version of it, wrote it. */
export function singleObjectReader<T>(schema: Schema<T>, message: Buffer): ((body: Buffer) => T) | undefined {
  if (hasHeader(message, singleObjectHeader(schema))) return (body) => codecOf(schema).decode(body)
  const earlier = schema.earlier?.find((each) => hasHeader(message, singleObjectHeader(each.schema)))
  return earlier && ((body) => earlier.upgrade(codecOf(earlier.schema).decode(body)))
}

export function decodeSingleObject<T>(schema: Schema<T>, message: Buffer): T {
  const read = singleObjectReader(schema, message)
  if (!read) {
    const expected = singleObjectHeader(schema)
    throw new InputError(
      'unknown-schema',
      `The message starts with ${message.toString('hex', 0, SINGLE_OBJECT_HEADER_BYTES) || 'nothing'}, not with the ` +
        `single-object header ${expected.toString('hex')}. Write it with the published schema, or use a registry.`,
    )
  }
  try {
    return read(message.subarray(SINGLE_OBJECT_HEADER_BYTES))
  } catch (error) {
    throw new InputError('undecodable', `The message does not follow its schema: ${messageOf(error)}.`)
  }
}
