import { type Schema, toAvsc } from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { canonicalFormOf, hasHeader, readHeader, singleObjectHeader } from '../../schemas/wire.ts'
import type { Registry } from './registry.ts'
import { transcoderFrom } from './schema-resolution.ts'

/** The one refusal that can change with time: the schema may be registered later. */
export const UNKNOWN_SCHEMA = 'unknown-schema'
/** Brief, in case the id is about to be given out. Long enough that a flood of it costs few requests. */
const UNKNOWN_ID_REMEMBERED_MS = 5000
const MAX_REMEMBERED_IDS = 10_000

type ReadBody<T> = (message: Buffer, bodyOffset: number) => T
type Known<T> = { readonly read: ReadBody<T> } | { readonly refusal: InputError; readonly untilMs: number }

// Made once, because a flood of bad records would otherwise spend its time on stack traces.
const NO_VALUE = new InputError('undecodable', 'The record has no value.')
const NO_HEADER = new InputError(
  'undecodable',
  "The value starts with neither Avro's single-object header (c3 01) nor Confluent's (00 and a schema id).",
)
export const NO_REGISTRY = new InputError(
  UNKNOWN_SCHEMA,
  "The value is in Confluent's format. Give --registry to read it.",
)

/** Reads both wire encodings, and any registered writer schema that Avro can resolve to ours. */
export class MessageDecoder<T> {
  readonly #schema: Schema<T>
  readonly #registry: Registry | undefined
  readonly #readOwn: ReadBody<T>
  readonly #byId = new Map<number, Known<T>>()
  /** Nearly every message has the header of the one before. */
  #last: { readonly header: Buffer; readonly read: ReadBody<T> }

  /** `readOwn` is a faster reader of our own schema's bytes. */
  constructor(schema: Schema<T>, registry: Registry | undefined, readOwn?: ReadBody<T>) {
    const codec = codecOf(schema)
    this.#schema = schema
    this.#registry = registry
    this.#readOwn = readOwn ?? ((message, bodyOffset) => codec.decode(message.subarray(bodyOffset)))
    this.#last = { header: singleObjectHeader(schema), read: this.#readOwn }
  }

  /** The value, or why there is none. Undefined means that the registry must be asked: call `decode`. */
  decodeNow(message: Buffer | undefined): T | InputError | undefined {
    if (!message) return NO_VALUE
    if (!hasHeader(message, this.#last.header)) {
      const header = readHeader(message)
      if (header.kind === 'unknown') return NO_HEADER
      const read = header.kind === 'confluent' ? this.#readerOfId(header.schemaId) : this.#readerOfFingerprint(message)
      if (typeof read !== 'function') return read
      this.#last = { header: Buffer.from(message.subarray(0, header.bodyOffset)), read }
    }
    try {
      return this.#last.read(message, this.#last.header.length)
    } catch (error) {
      if (error instanceof InputError) return error
      return new InputError('undecodable', `The value does not follow its schema: ${messageOf(error)}.`)
    }
  }

  /** Throws UnavailableError while the registry is down, since that says nothing about the message. */
  async decode(message: Buffer | undefined): Promise<T | InputError> {
    for (;;) {
      const value = this.decodeNow(message)
      if (value !== undefined) return value
      const id = message!.readInt32BE(1)
      const known = await this.#lookUp(id)
      if (this.#byId.size >= MAX_REMEMBERED_IDS) {
        for (const [other, entry] of this.#byId) if ('refusal' in entry) this.#byId.delete(other)
      }
      this.#byId.set(id, known)
    }
  }

  #readerOfFingerprint(message: Buffer): ReadBody<T> | InputError {
    const own = singleObjectHeader(this.#schema)
    if (hasHeader(message, own)) return this.#readOwn
    return new InputError(
      UNKNOWN_SCHEMA,
      `The schema's fingerprint is ${message.toString('hex', 2, own.length)}, not ${own.toString('hex', 2)}. ` +
        'Write with the published schema, or use a registry.',
    )
  }

  #readerOfId(id: number): ReadBody<T> | InputError | undefined {
    if (!this.#registry) return NO_REGISTRY
    const known = this.#byId.get(id)
    if (!known || 'read' in known) return known?.read
    return performance.now() < known.untilMs ? known.refusal : undefined
  }

  async #lookUp(id: number): Promise<Known<T>> {
    const writer = id < 0 ? ({ kind: 'unknown' } as const) : await this.#registry!.writerSchema(id)
    if (writer.kind === 'unknown') {
      const refusal = new InputError(UNKNOWN_SCHEMA, `The registry has no schema with the id ${id}.`)
      return { refusal, untilMs: performance.now() + UNKNOWN_ID_REMEMBERED_MS }
    }
    try {
      if (writer.kind !== 'avro') throw new Error('it is not Avro')
      if (canonicalFormOf(writer.json) === canonicalFormOf(toAvsc(this.#schema))) return { read: this.#readOwn }
      const transcode = transcoderFrom(writer.json, codecOf(this.#schema).type)
      return { read: (message, bodyOffset) => this.#readOwn(transcode(message.subarray(bodyOffset)), 0) }
    } catch (error) {
      const reason = `The schema with the id ${id} cannot be read as ours: ${messageOf(error)}.`
      return { refusal: new InputError('incompatible-schema', reason), untilMs: Infinity }
    }
  }
}
