import avsc from 'avsc'

/** The part of avsc's reading interface that is used here. */
interface Tap {
  readonly buf: Buffer
  pos: number
  readLong(): number
  readString(): string
  readBytes(): Buffer
}
type Readable = avsc.Type & { _read(tap: Tap): unknown }

/** Close beyond 2^53, where avsc's own long throws, so that times in nanoseconds can be read. */
const approximateLong = avsc.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readInt32LE(4) * 2 ** 32 + bytes.readUInt32LE(0),
  toBuffer(value: number) {
    const bytes = Buffer.alloc(8)
    bytes.writeBigInt64LE(BigInt(value))
    return bytes
  },
  fromJSON: Number,
  toJSON: Number,
  isValid: Number.isInteger,
  compare: (a: number, b: number) => Math.sign(a - b),
})

/**
 * An avsc type for other people's bytes. avsc believes any count that an array or map claims, until memory ends, and
 * a negative length sends it back over bytes that it has read. Resolvers between two such types are guarded too.
 */
export function boundedType(schema: unknown): avsc.Type {
  return avsc.Type.forSchema(schema as avsc.Schema, { typeHook, omitRecordMethods: true })
}

function typeHook(schema: unknown, options: unknown): avsc.Type | undefined {
  const kind = typeof schema === 'string' ? schema : (schema as { type?: unknown }).type
  if (kind === 'long') return approximateLong
  if (kind === 'string') return readingBy(new avsc.types.StringType(), (tap) => checked(tap).readString())
  if (kind === 'bytes') return readingBy(new avsc.types.BytesType(), (tap) => checked(tap).readBytes())
  if (kind === 'array') return readingBy(new avsc.types.ArrayType(schema as avsc.Schema, options), readArray)
  if (kind === 'map') return readingBy(new avsc.types.MapType(schema as avsc.Schema, options), readMap)
  return undefined
}

/** Types are frozen, so the checked reader goes on an heir. */
function readingBy(type: avsc.Type, read: (this: never, tap: Tap) => unknown): avsc.Type {
  return Object.create(type, { _read: { value: read }, _skip: { value: read } }) as avsc.Type
}

/** Looks at the length that comes next, without passing it. */
function checked(tap: Tap): Tap {
  const { pos } = tap
  if (tap.readLong() < 0) throw new Error('A text claims a negative length.')
  tap.pos = pos
  return tap
}

function readArray(this: { readonly itemsType: Readable }, tap: Tap): unknown[] {
  return readItems(tap, () => this.itemsType._read(tap))
}

function readMap(this: { readonly valuesType: Readable }, tap: Tap): unknown {
  return Object.fromEntries(readItems(tap, () => [checked(tap).readString(), this.valuesType._read(tap)] as const))
}

function readItems<T>(tap: Tap, readOne: () => T): T[] {
  const items: T[] = []
  for (let count = tap.readLong(); count; count = tap.readLong()) {
    if (count < 0) tap.readLong()
    if (Math.abs(count) > tap.buf.length - tap.pos || items.length > tap.buf.length) {
      throw new Error('A list claims more items than there are bytes.')
    }
    for (let left = Math.abs(count); left > 0; left--) items.push(readOne())
  }
  return items
}
