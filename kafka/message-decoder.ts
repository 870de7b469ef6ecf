import { type Schema, toAvsc } from '../schemas/avro.ts'
import { codecOf } from '../schemas/codec.ts'
import { InputError, messageOf } from '../schemas/errors.ts'
import { canonicalFormOf, hasHeader, readHeader, singleObjectHeader, singleObjectReader } from '../schemas/wire.ts'
import { type FoundSchema, type ReadBody, ReadersById, UNKNOWN_SCHEMA } from './readers-by-id.ts'
import type { Registry } from './registry.ts'
import { transcoderFrom } from './schema-resolution.ts'

// Made once, because a flood of bad records would otherwise spend its time on stack traces.
const NO_VALUE = new InputError('undecodable', 'The record has no value.')
const NO_HEADER = new InputError(
  'undecodable',
  "The value starts with neither Avro's single-object header (c3 01) nor Confluent's (00 and a schema id). " +
    'A schema id in a record header (__value_schema_id) is not read: have the sender put it before the value, ' +
    "with Confluent's PrefixSchemaIdSerializer.",
)

/** Reads both wire encodings, and any registered writer schema that Avro can resolve to ours. */
export class MessageDecoder<T> {
  readonly #schema: Schema<T>
  readonly #readOwn: ReadBody<T>
  readonly #byId: ReadersById<T>
  /** Nearly every message has the header of the one before. */
  #last: { readonly header: Buffer; readonly read: ReadBody<T> }

  /** `readOwn` is a faster reader of our own schema's bytes. */
  constructor(schema: Schema<T>, registry: Registry | undefined, readOwn?: ReadBody<T>) {
    const codec = codecOf(schema)
    this.#schema = schema
    this.#byId = new ReadersById(registry, (writer) => this.#readerOfSchema(writer))
    this.#readOwn = readOwn ?? ((message, bodyOffset, end) => codec.decode(message.subarray(bodyOffset, end)))
    this.#last = { header: singleObjectHeader(schema), read: this.#readOwn }
  }

  /** The value, or why there is none. Undefined means that the registry must be asked: call `decode`. */
  decodeNow(bytes: Buffer | undefined, from = 0, to = bytes?.length ?? 0): T | InputError | undefined {
    if (!bytes || to < from) return NO_VALUE
    if (!this.hasLastHeader(bytes, from, to)) {
      const message = bytes.subarray(from, to)
      const header = readHeader(message)
      if (header.kind === 'unknown') return NO_HEADER
      const read = header.kind === 'confluent' ? this.#byId.get(header.schemaId) : this.#readerOfFingerprint(message)
      if (typeof read !== 'function') return read
      this.#last = { header: Buffer.from(message.subarray(0, header.bodyOffset)), read }
    }
    try {
      return this.#last.read(bytes, from + this.#last.header.length, to)
    } catch (error) {
      if (error instanceof InputError) return error
      return new InputError('undecodable', `The value does not follow its schema: ${messageOf(error)}.`)
    }
  }

  hasLastHeader(bytes: Buffer, from: number, to: number): boolean {
    return to - from >= this.#last.header.length && hasHeader(bytes, this.#last.header, from)
  }

  /** Throws UnavailableError while the registry is down, since that says nothing about the message. */
  async decode(message: Buffer | undefined, topic?: string): Promise<T | InputError> {
    for (;;) {
      const value = this.decodeNow(message)
      if (value !== undefined) return value
      await this.#byId.lookUp(message!.readInt32BE(1), topic)
    }
  }

  #readerOfFingerprint(message: Buffer): ReadBody<T> | InputError {
    const own = singleObjectHeader(this.#schema)
    if (hasHeader(message, own)) return this.#readOwn
    const readEarlier = singleObjectReader(this.#schema, message)
    if (readEarlier) return (bytes, bodyOffset, end) => readEarlier(bytes.subarray(bodyOffset, end))
    return new InputError(
      UNKNOWN_SCHEMA,
      `The schema's fingerprint is ${message.toString('hex', 2, own.length)}, not ${own.toString('hex', 2)}. ` +
        'Write with the published schema, or use a registry.',
    )
  }

  #readerOfSchema(writer: FoundSchema): ReadBody<T> {
    if (writer.kind !== 'avro') throw new Error('it is not Avro')
    if (canonicalFormOf(writer.json) === canonicalFormOf(toAvsc(this.#schema))) return this.#readOwn
    const transcode = transcoderFrom(writer.json, codecOf(this.#schema).type)
    return (message, bodyOffset, end) => this.#readOwn(transcode(message.subarray(bodyOffset, end)), 0)
  }
}
