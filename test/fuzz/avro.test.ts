import { deepStrictEqual, ok } from 'node:assert'
import avsc from 'avsc'
import { expect, it } from 'vitest'
import type { Random } from '../../algorithms/random.ts'
import { MessageDecoder } from '../../kafka/message-decoder.ts'
import { transcoderFrom } from '../../kafka/schema-resolution.ts'
import { type AvroJson, type Schema, toAvsc } from '../../schemas/avro.ts'
import { boundedType } from '../../schemas/bounded-type.ts'
import { codecOf } from '../../schemas/codec.ts'
import { type Frame, FRAME_LIMITS, frameSchema } from '../../schemas/frame.ts'
import { FrameReader } from '../../schemas/frame-reader.ts'
import { canonicalFormOf } from '../../schemas/wire.ts'
import { RECORD_SCHEMAS } from '../../workflows/kafka/read.ts'
import { bytesOf, newestSet, readPackedJson, type StoredRecords } from '../releases/sets.ts'
import { damageBytes, damageJson, ODD_WORDS, varint } from './damage.ts'
import { asRefusal, fuzz, orThrow, unlessThrown } from './fuzz.ts'

const frames = codecOf(frameSchema)
const listOf = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, at) => make(at))

function anyFrame(random: Random): Frame {
  const name = () => random.pick(['T1', 'car1/bogie1', 'Zug-ä7', 'kPa', '', random.pick(ODD_WORDS).toWellFormed()])
  const samples = () => Float32Array.from(listOf(random.pick([0, 1, 3, 40]), () => random.normal()))
  return {
    train: name(),
    part: name(),
    start: Math.round(random.normal() * 1e15),
    durationMicros: random.integer(1e7),
    channels: listOf(random.integer(4), () => ({ name: name(), unit: name(), samples: samples() })),
  }
}

/** As bytes, since NaN has many bit patterns. */
const expectSameFrame = (actual: Frame, expected: Frame) => ok(frames.encode(actual).equals(frames.encode(expected)))

const reader = new FrameReader()

fuzz('the frame reader agrees with avsc', 6000, (random) => {
  const good = frames.encode(anyFrame(random))
  const bytes = damageBytes(good, random)
  const theirs = unlessThrown(() => frames.decode(bytes))
  // avsc takes a number of any length, and we take no more than the specification's ten bytes.
  const isPlain = theirs && frames.encode(theirs).equals(bytes)
  const names = theirs ? [theirs.train, theirs.part, ...theirs.channels.flatMap((c) => [c.name, c.unit])] : []
  if (isPlain && names.every(({ length }) => length <= FRAME_LIMITS.nameLength)) {
    return expectSameFrame(
      unlessThrown(() => reader.read(bytes))!,
      theirs,
    )
  }
  const ours = reader.read(bytes)
  // Beyond 2^52 avsc loses the sign or the last digits, and both kinds of time are rejected as bad clocks.
  const isHuge = Math.max(Math.abs(ours.start), Math.abs(ours.durationMicros)) >= 2 ** 52
  if (!isHuge) deepStrictEqual(ours, structuredClone(theirs))
})

const stored = readPackedJson<StoredRecords>(newestSet(), 'records.json.br')
const decoders = Object.entries(RECORD_SCHEMAS).map(([kind, schema]: [string, Schema<any>]) => {
  return { schema, decoder: new MessageDecoder(schema, undefined), messages: stored[kind].map((r) => bytesOf(r.bytes)) }
})

fuzz('wire headers, and health, fault, rejected and event records', 3000, (random) => {
  const { schema, decoder, messages } = random.pick(decoders)
  const value = orThrow(decoder.decodeNow(damageBytes(random.pick(messages), random, random.pick([0, 10, 10]))))
  // Whatever is read must also be fit to show.
  JSON.stringify(schema.display(value))
})

const PRIMITIVES = ['null', 'boolean', 'int', 'long', 'float', 'double', 'bytes', 'string']

function anySchema(random: Random, depth: number, names = { count: 0 }): any {
  const inner = () => anySchema(random, depth - 1, names)
  const name = `N${names.count++}`
  if (depth === 0) return random.pick(PRIMITIVES)
  return random.pick([
    () => ({ type: 'array', items: inner() }),
    () => ({ type: 'map', values: inner() }),
    () => ({ type: 'record', name, fields: listOf(random.integer(4), (at) => ({ name: `f${at}`, type: inner() })) }),
    () => ['null', { type: 'record', name, fields: [{ name: 'only', type: inner() }] }],
    () => ({ type: 'enum', name, symbols: ['A', 'B'] }),
    () => ({ type: 'fixed', name, size: 1 + random.integer(4) }),
  ])()
}

function anyValue(schema: any, random: Random): unknown {
  if (Array.isArray(schema)) return anyValue(random.pick(schema), random)
  const some = <T>(make: (index: number) => T) => listOf(random.integer(4), make)
  const makers: Record<string, () => unknown> = {
    null: () => null,
    boolean: () => random.next() < 0.5,
    int: () => random.integer(2 ** 31) - 2 ** 30,
    long: () => Math.round(random.normal() * 2 ** 45) || 0,
    float: () => Math.fround(random.normal()),
    double: () => random.normal(),
    bytes: () => Buffer.from(random.pick(ODD_WORDS)),
    string: () => random.pick(ODD_WORDS).toWellFormed(),
    array: () => some(() => anyValue(schema.items, random)),
    map: () => Object.fromEntries(some((at) => [`k${at}`, anyValue(schema.values, random)])),
    record: () => Object.fromEntries(schema.fields.map(({ name, type }: any) => [name, anyValue(type, random)])),
    enum: () => random.pick(schema.symbols),
    fixed: () => Buffer.alloc(schema.size, 7),
  }
  return makers[schema.type ?? schema]()
}

fuzz('bounded types agree with avsc, and outlast false lengths and counts', 400, (random) => {
  const schema = anySchema(random, 1 + random.integer(4))
  const [plain, bounded] = [avsc.Type.forSchema(schema), boundedType(schema)]
  const good = plain.toBuffer(anyValue(schema, random))
  ok(plain.toBuffer(bounded.fromBuffer(good)).equals(good))
  for (let left = 10; left > 0; left--) unlessThrown(() => bounded.fromBuffer(damageBytes(good, random)))
  asRefusal(() => bounded.fromBuffer(damageBytes(good, random)))
})

const { fields } = toAvsc(frameSchema) as { fields: { name: string; type: AvroJson }[] }

fuzz("a gateway's own schema is resolved, or refused", 250, (random) => {
  const extra = { name: 'extra', type: anySchema(random, 3) }
  const own = fields.map((field) => (random.next() < 0.3 ? { ...field, type: ['null', field.type] } : field))
  const writer = { type: 'record', name: 'theirs.Frame', fields: random.shuffle([extra, ...own]) }
  const frame = anyFrame(random)
  const value = { ...(frames.toWire(frame) as object), extra: anyValue(extra.type, random) }
  const good = avsc.Type.forSchema(writer as avsc.Schema).toBuffer(value)
  const transcode = transcoderFrom(writer, frames.type)
  expectSameFrame(reader.read(transcode(good)), frame)
  for (let left = 10; left > 0; left--) unlessThrown(() => reader.read(transcode(damageBytes(good, random))))
  const damaged = damageJson(writer, random)
  asRefusal(() => (canonicalFormOf(damaged), transcoderFrom(damaged, frames.type)(good)))
})

it.each<[string, unknown, Buffer]>([
  [
    'lists of lists of nulls',
    { type: 'array', items: { type: 'array', items: 'null' } },
    Buffer.concat([varint(50_000n), ...listOf(50_000, () => Buffer.concat([varint(4000n), varint(0n)])), varint(0n)]),
  ],
  [
    'records that each hold two of the next',
    listOf(60, (at) => at).reduce<unknown>((inner, at) => {
      const again = at === 0 ? 'null' : `R${at - 1}`
      return { type: 'record', name: `R${at}`, fields: [inner, again].map((type, i) => ({ name: `f${i}`, type })) }
    }, 'null'),
    Buffer.alloc(0),
  ],
  ['endless small blocks of nulls', { type: 'array', items: 'null' }, Buffer.alloc(1 << 20, varint(4000n))],
])('refuses %s, which few bytes would blow up', (_name, schema, bytes) => {
  expect(() => boundedType(schema).fromBuffer(bytes)).toThrow(/more values than bytes/)
})
