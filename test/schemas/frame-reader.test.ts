import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { codecOf } from '../../schemas/codec.ts'
import { InputError } from '../../schemas/errors.ts'
import { type Frame, FRAME_LIMITS, frameSchema } from '../../schemas/frame.ts'
import { FrameReader } from '../../schemas/frame-reader.ts'

const codec = codecOf(frameSchema)
const name = fc.oneof(fc.constantFrom('', 'speed', '°C'), fc.string({ unit: 'binary', maxLength: 12 }))
const long = fc.integer({ min: -(2 ** 52) + 2, max: 2 ** 52 - 2 })
const samples = fc.float32Array({ maxLength: 40, size: 'max' })
const plain = { noNullPrototype: true }
const channels = fc.array(fc.record({ name, unit: name, samples }, plain), { maxLength: 4 })
const frames = fc.record({ train: name, part: name, start: long, durationMicros: long, channels }, plain)

function varint(value: bigint | number) {
  const bytes = []
  let rest = (BigInt(value) << 1n) ^ (BigInt(value) >> 63n)
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128)
  return Buffer.of(...bytes, Number(rest))
}
const text = (value: string) => Buffer.concat([varint(value.length), Buffer.from(value)])
const head = (start: bigint | number = 0) => [text('t'), text('p'), varint(start), varint(1)]
const read = (...pieces: Buffer[]) => new FrameReader().read(Buffer.concat(pieces))

it('reads what avsc writes, at any alignment, and later frames leave earlier ones alone', async () => {
  const reader = new FrameReader()
  await fc.assert(
    fc.property(fc.array(frames), fc.nat(10), (written, offset) => {
      const messages = written.map((frame) => Buffer.concat([Buffer.alloc(offset), codec.encode(frame)]))
      const decoded = messages.map((message) => reader.read(message, offset))
      for (const message of messages) message.fill(0)
      expect(decoded).toEqual(written)
    }),
    { seed: 1, numRuns: 100 },
  )
})

it('refuses damaged bytes with an InputError, or reads them as avsc does', async () => {
  const reader = new FrameReader()
  const outcomes = { read: 0, refused: 0 }
  const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 2 })
  await fc.assert(
    fc.property(frames, damage, (frame, changes) => {
      const message = codec.encode({ ...frame, start: 5, durationMicros: 1 })
      for (const [position, byte] of changes) message[position % message.length] = byte
      let decoded: Frame
      try {
        decoded = reader.read(message)
      } catch (error) {
        outcomes.refused++
        expect(error).toBeInstanceOf(InputError)
        return
      }
      outcomes.read++
      expect(decoded).toEqual(codec.decode(message))
    }),
    { seed: 2, numRuns: 1000 },
  )
  expect(Math.min(outcomes.read, outcomes.refused)).toBeGreaterThan(100)
})

it('refuses every truncation, and trailing bytes', () => {
  const message = Buffer.concat([...head(1e15), varint(1), text('a'), text('g'), text('abcd'), varint(0)])
  expect(read(message).channels).toHaveLength(1)
  for (let length = 0; length < message.length; length++) {
    expect(() => read(message.subarray(0, length))).toThrow(InputError)
  }
  expect(() => read(message, varint(0))).toThrow(/1 bytes follow/)
})

it('reads arrays written in sized blocks', () => {
  const channel = Buffer.concat([text('a'), text('g'), text('')])
  const frame = read(...head(), varint(-1), varint(channel.length), channel, varint(1), channel, varint(0))
  expect(frame.channels).toHaveLength(2)
})

it('gives a start in nanoseconds approximately', () => {
  expect(read(...head(1_767_225_600_123_456_789n), varint(0)).start / 1.767225600123456e18).toBeCloseTo(1, 12)
})

it('refuses what is past the limits', () => {
  const channel = [varint(1), text('a'), text('g')]
  expect(() => read(...head(), varint(2 ** 40))).toThrow(/256 channels/)
  expect(() => read(...head(), ...channel, varint(2 ** 40))).toThrow(/claims/)
  expect(() => read(...head(), ...channel, text('abc'), varint(0))).toThrow(/32-bit floats/)
  expect(() => read(text('x'.repeat(201)))).toThrow(/200 characters for its train/)
  expect(() => read(...head(), ...channel, text('abcd'.repeat(FRAME_LIMITS.samples + 1)))).toThrow(/shorter frames/)
})

it('keeps the samples of a frame apart from the fetch', () => {
  const wide = ['a', 'b', 'c'].map((each) => ({ name: each, unit: 'A', samples: new Float32Array(9000) }))
  const message = codec.encode({ train: 't', part: 'p', start: 0, durationMicros: 1, channels: wide })
  const { channels } = new FrameReader().read(message)
  message.fill(0xff)
  expect(channels).toEqual(wide)
})
