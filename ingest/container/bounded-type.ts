import avsc from 'avsc'

/** The part of avsc's reading interface that is used here. */
interface Tap {
  readonly buf: Buffer
  pos: number
  readLong(): number
  readString(): string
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

/** An avsc type for other people's bytes. avsc believes any count that an array or map claims, until memory ends. */
export function boundedType(schema: unknown): avsc.Type {
  return avsc.Type.forSchema(schema as avsc.Schema, { typeHook, omitRecordMethods: true })
}

function typeHook(schema: unknown, options: unknown): avsc.Type | undefined {
  const kind = typeof schema === 'string' ? schema : (schema as { type?: unknown }).type
  if (kind === 'long') return approximateLong
  if (kind !== 'array' && kind !== 'map') return undefined
  const type = new avsc.types[kind === 'array' ? 'ArrayType' : 'MapType'](schema as avsc.Schema, options)
  const inner = ('itemsType' in type ? type.itemsType : type.valuesType) as Readable
  const read = (tap: Tap): unknown => {
    const items: unknown[] = []
    for (let count = tap.readLong(); count; count = tap.readLong()) {
      if (count < 0) tap.readLong()
      if (Math.abs(count) > tap.buf.length - tap.pos || items.length > tap.buf.length) {
        throw new Error('A list claims more items than there are bytes.')
      }
      for (let left = Math.abs(count); left > 0; left--) {
        items.push(kind === 'array' ? inner._read(tap) : [tap.readString(), inner._read(tap)])
      }
    }
    return kind === 'array' ? items : Object.fromEntries(items as [string, unknown][])
  }
  // Types are frozen, so the checked reader goes on an heir.
  return Object.create(type, { _read: { value: read } }) as avsc.Type
}
