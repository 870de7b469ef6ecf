import { readdirSync, readFileSync } from 'node:fs'
import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { draftMapping, parseMapping } from '../../ingest/index.ts'
import { InputError } from '../../schemas/errors.ts'
import { fileOf, fixture, folderOf, read, readPath, START_MICROS, valuesOf } from './files.ts'

const RAMP = Array.from({ length: 128 }, (_, index) => (index - 64) / 128)
const MAPPING = `time: { origin: 2026-03-01T08:00:00Z }
channels:
  A1.acceleration: { column: 1, unit: g, scale: 50 }
  A2.acceleration: { column: 2, unit: 1, offset: 1 }
  A1.shaft: { value: 580, unit: r/min }`
const PCM_16 = readFileSync(fixture('wav/PCM_16.wav'))

it.each(readdirSync(fixture('wav')))("reads libsndfile's %s", async (name) => {
  const { frames, rejected, notes } = await readPath(fixture(`wav/${name}`), MAPPING)
  expect([frames.length, frames[0].start, rejected, notes]).toEqual([1, START_MICROS, [], []])
  expect(Math.abs(frames[0].durationMicros - 128e6 / 48_828)).toBeLessThan(1.5)
  expect(valuesOf(frames, 'A1.acceleration')).toEqual(RAMP.map((value) => 50 * value))
  expect(valuesOf(frames, 'A2.acceleration')).toEqual(RAMP.map((value) => 1 - value))
  expect(new Set(valuesOf(frames, 'A1.shaft'))).toEqual(new Set([580]))
})

it("takes each file's start and speed from its name, and its rate from itself", async () => {
  const slower = Buffer.from(PCM_16)
  slower.writeUInt32LE(8000, 24)
  const folder = folderOf({ '2026-03-01_600rpm.WAV': PCM_16, '2026-03-02_1200rpm.wav': slower })
  const mapping = String.raw`time: { origin: { file: '^[\d-]+' } }
train: t
part: p
channels:
  A1.acceleration: { column: 1, unit: 1 }
  A1.shaft: { value: { file: '(\d+)rpm' }, unit: r/min }`
  const { frames } = await readPath(folder, mapping)
  expect(frames.map(({ start }) => new Date(start / 1000).getUTCDate())).toEqual([1, 2])
  expect(frames.map((frame) => valuesOf([frame], 'A1.shaft')[0])).toEqual([600, 1200])
  expect(frames[1].durationMicros).toBe(16_000)
})

it('reads what there is of a file that was cut, and says so', async () => {
  const { frames, notes } = await readPath(fileOf(PCM_16.subarray(0, -41), 'cut.wav'), MAPPING)
  expect(valuesOf(frames, 'A1.acceleration')).toHaveLength(117)
  expect(notes).toEqual([expect.stringMatching(/cut.wav sample 117: .* may have been cut/)])
})

const tagged = (at: number, name: string, text: string) => {
  const tag = Buffer.from(`${name}\0\0\0\0${text}${text.length % 2 ? '\0' : ''}`)
  tag.writeUInt32LE(text.length, 4)
  const bytes = Buffer.concat([PCM_16.subarray(0, at), tag, PCM_16.subarray(at)])
  bytes.writeUInt32LE(bytes.length - 8, 4)
  return bytes
}
const withLengths = (riffBytes: number, dataBytes: number) => {
  const bytes = Buffer.from(PCM_16)
  bytes.writeUInt32LE(riffBytes, 4)
  bytes.writeUInt32LE(dataBytes, 40)
  return bytes
}

it.each([
  ['a tag of odd length before the format', tagged(12, 'bext', 'bogie')],
  ['a tag of odd length before the samples', tagged(36, 'iXML', '<BWFXML/>')],
  ['a tag after the samples', tagged(PCM_16.length, 'LIST', 'INFOISFT')],
  ['lengths of zero', withLengths(0, 0)],
  ['unknown lengths', withLengths(2 ** 32 - 1, 2 ** 32 - 1)],
])('reads the same samples from a file with %s', async (_, bytes) => {
  const { frames, notes } = await readPath(fileOf(bytes, 'a.wav'), MAPPING)
  expect([valuesOf(frames, 'A1.acceleration'), notes]).toEqual([RAMP.map((value) => 50 * value), []])
})

it('says so when samples follow the end that the header gives', async () => {
  const { frames, notes } = await readPath(fileOf(withLengths(436, 400), 'a.wav'), MAPPING)
  expect(valuesOf(frames, 'A1.acceleration')).toHaveLength(100)
  expect(notes).toEqual([expect.stringContaining('112 bytes follow the end')])
})

it.each([
  ['no mapping', PCM_16, undefined, /does not say when it began.*wheeltapper mapping/],
  ['a channel that it lacks', PCM_16, MAPPING.replace('column: 2', 'column: 3'), /channels.A2.acceleration/],
  ['no samples', PCM_16.subarray(0, 44), MAPPING, /no samples were found/],
  ['a compressed format', PCM_16.with(20, 0x55), MAPPING, /Unsupported WAV format.*Save it again/],
  ['RF64', readFileSync(fixture('rf64.wav')), MAPPING, /RF64.*Save it as ordinary WAV/],
  ['a speed that is no number', PCM_16, MAPPING.replace('580', 'fast'), /"fast", which is not a number/],
])('names the cause for %s', async (_, bytes, mapping, message) => {
  await expect(readPath(fileOf(bytes, 'a.wav'), mapping)).rejects.toThrow(message)
})

it('reads or refuses a file with any damage to its header', async () => {
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 4, max: 43 }), fc.constantFrom(0, 1, 2, 3, 17, 255), async (at, byte) => {
      const outcome = await readPath(fileOf(PCM_16.with(at, byte), 'a.wav'), MAPPING).catch((error) => error)
      if (!(outcome instanceof InputError)) expect(outcome).toMatchObject({ frames: expect.any(Array) })
    }),
    { seed: 1, numRuns: 150 },
  )
})

it('drafts a mapping that works once the speed is filled in', async () => {
  const draft = await draftMapping(fixture('wav'))
  expect(() => parseMapping(draft, 'draft')).toThrow(/channels.speed.value/)
  const filled = draft.replace('version: 1', '').replace('value: ,', 'value: 90,')
  const { frames } = await readPath(fixture('wav/FLOAT.wav'), filled)
  expect(frames[0].channels.map(({ name }) => name)).toEqual(['A1.acceleration', 'A2.acceleration', 'speed'])
})

it("gives a table's channel a constant value too", async () => {
  const table = 'time,x\n2026-03-01T08:00:00Z,1\n2026-03-01T08:01:00Z,2\n'
  const { frames } = await read(table, 'channels: { x: { unit: 1 }, speed: { value: 25, scale: 3.6, unit: km/h } }')
  expect([valuesOf(frames, 'x'), valuesOf(frames, 'speed')]).toEqual([
    [1, 2],
    [90, 90],
  ])
})
