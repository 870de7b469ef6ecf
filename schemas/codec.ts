import avsc from 'avsc'
import { type Schema, toAvsc } from './avro.ts'
import { boundedType } from './bounded-type.ts'

/** Avro's binary encoding of one schema, with no header. */
export interface Codec<T> {
  readonly type: avsc.Type
  encode(value: T): Buffer
  decode(encoded: Buffer): T
  toWire(value: T): unknown
}

const compiled = new WeakMap<object, Codec<unknown>>()

export function codecOf<T>(schema: Schema<T>): Codec<T> {
  let codec = compiled.get(schema) as Codec<T> | undefined
  if (!codec) compiled.set(schema, (codec = compile(schema)))
  return codec
}

function compile<T>(schema: Schema<T>): Codec<T> {
  const type = avsc.Type.forSchema(toAvsc(schema) as avsc.Schema, { omitRecordMethods: true })
  const { conversion } = schema
  const toWire = (value: T): unknown => (conversion ? conversion.toWire(value) : value)
  const fromWire = (wire: unknown): T => (conversion ? conversion.fromWire(wire) : (wire as T))
  let guarded: avsc.Type | undefined
  return {
    type,
    toWire,
    encode: (value) => type.toBuffer(toWire(value)),
    decode: (encoded) => fromWire((guarded ??= boundedType(toAvsc(schema), 'own')).fromBuffer(encoded)),
  }
}
