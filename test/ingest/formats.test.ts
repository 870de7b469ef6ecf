import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import avsc from 'avsc'
import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { writeContainer } from '../../ingest/index.ts'
import { openTable, sampleRows } from '../../ingest/tables/open-table.ts'
import { InputError } from '../../schemas/errors.ts'
import { describeWithReference, referencePath } from '../support/reference.ts'
import { fixture, folderOf, read, readPath, START_MICROS, valuesOf } from './files.ts'

const FIRST_MICROS = START_MICROS + 123_456
const NESTED = 'time: { column: at, zone: Europe/Berlin }\nchannels: { heat: { column: axle.heat, unit: Cel } }'

describe('Parquet from Arrow', () => {
  it.each(['snappy', 'gzip', 'zstd', 'brotli', 'lz4'])('is read across pages and row groups with %s', async (codec) => {
    const { frames } = await readPath(fixture(`${codec}.parquet`))
    const rows = Array.from({ length: 2500 }, (_, row) => row)
    expect(frames.map(({ start }) => start)).toEqual(rows.map((row) => FIRST_MICROS + row * 60e6))
    expect(valuesOf(frames, 'speed')).toEqual(rows.map((row) => (row === 1 ? NaN : (row % 8) / 4)))
  })

  it('with a damaged schema is refused', async () => {
    const bytes = readFileSync(fixture('nested.parquet'))
    bytes[321] = 28
    await expect(read(bytes)).rejects.toThrow(/cannot be read as Parquet/)
  })

  it('with a page that would never finish decoding is refused', async () => {
    const bytes = readFileSync(fixture('gzip.parquet'))
    bytes[304] = 69
    await expect(read(bytes)).rejects.toThrow(/a page of "speed \[km\/h\]" takes far too long/)
  })

  it('with a reading that its checksum disowns is refused', async () => {
    const bytes = readFileSync(fixture('checksums.parquet'))
    expect(valuesOf((await read(bytes)).frames, 'speed')).toEqual([41.25, 80])
    bytes.writeDoubleLE(412.5, bytes.indexOf(Buffer.from(Float64Array.of(41.25).buffer)))
    await expect(read(bytes)).rejects.toThrow(/a page of "speed \[km\/h\]" has a wrong checksum/)
  })

  it('whose footer counts too few rows is refused', async () => {
    const bytes = readFileSync(fixture('checksums.parquet'))
    // The count, doubled, lies between the schema's end and the list of row groups.
    bytes[bytes.indexOf(Buffer.of(0, 0x16, 4, 0x19)) + 2] = 2
    await expect(read(bytes)).rejects.toThrow(/row groups hold 2 rows, and its footer says 1/)
  })

  it('gives nested decimals, and local times in the zone of the mapping', async () => {
    const { frames } = await readPath(fixture('nested.parquet'), NESTED)
    expect([frames[0].start, ...valuesOf(frames, 'heat')]).toEqual([FIRST_MICROS - 3600e6, 41.25, NaN])
  })
})

describe('a container from fastavro', () => {
  it.each(['null', 'deflate', 'snappy', 'zstandard', 'evolved'])('keeps its order: %s', async (name) => {
    const { frames, parts } = await readPath(fixture(`${name}.avro`))
    expect(valuesOf(frames, 'bc')).toEqual([0, 1, 4, 5, 2, 3].flatMap((second) => [second, 0.5]))
    expect(parts).toMatchObject([{ train: 't1', firstMicros: FIRST_MICROS, lastMicros: FIRST_MICROS + 6e6 }])
  })

  it('in its own schema is a table', async () => {
    const { frames } = await readPath(fixture('own-schema.avro'), NESTED)
    expect([frames[0].start, ...valuesOf(frames, 'heat')]).toEqual([FIRST_MICROS, 41.25, NaN])
  })

  it('gives decimals as numbers', async () => {
    const mapping = 'channels: { a: { unit: g }, b: { unit: g }, c: { unit: g } }'
    const { frames } = await readPath(fixture('decimals.avro'), mapping)
    expect(['a', 'b', 'c'].map((name) => valuesOf(frames, name))).toEqual([
      [41.25, -3.125, NaN],
      [-0.5, 7, 1.5],
      [12.5, 0, -8],
    ])
  })

  it('that is cut short gives its whole blocks, and says so', async () => {
    const { frames, rejected } = await read(readFileSync(fixture('null.avro')).subarray(0, -20))
    expect(frames).toHaveLength(3)
    expect(rejected).toMatchObject([{ position: 4, reason: expect.stringContaining('cut short') }])
  })

  it('loses only the block whose checksum is wrong', async () => {
    const bytes = readFileSync(fixture('snappy.avro'))
    bytes[bytes.length - 17] ^= 1
    expect((await read(bytes)).rejected).toMatchObject([{ reason: expect.stringContaining('checksum') }])
  })
})

it.each(['null.avro', 'snappy.avro', 'evolved.avro', 'own-schema.avro', 'nested.parquet'])(
  'reads a damaged %s or refuses it with an InputError',
  async (name) => {
    const mapping = /own|nested/.test(name) ? NESTED : undefined
    await fc.assert(
      fc.asyncProperty(fc.nat(), fc.nat(255), async (position, byte) => {
        const bytes = readFileSync(fixture(name))
        bytes[position % bytes.length] = byte
        await read(bytes, mapping).catch((error) => expect(error).toBeInstanceOf(InputError))
      }),
      { seed: 7, numRuns: 40 },
    )
  },
)

it('writes a container that reads back the same, here and in avsc', async () => {
  const frames = Array.from({ length: 40 }, (_, index) => ({
    train: 't',
    part: 'p',
    start: START_MICROS + index * 1e6,
    durationMicros: 1e6,
    channels: [{ name: 'bc', unit: 'kPa', samples: new Float32Array(2000).fill(index) }],
  }))
  const path = join(folderOf(), 'a.avro')
  await writeContainer(path, frames)
  expect(JSON.stringify((await readPath(path)).frames)).toBe(JSON.stringify(frames))
  const theirs = await Array.fromAsync(avsc.createFileDecoder(path))
  expect(theirs.map(({ start }) => start)).toEqual(frames.map(({ start }) => start))
})

describeWithReference("Apache Avro's containers", 'data/avro', () => {
  const recordsOf = async (name: string) => {
    const table = await openTable(referencePath('data/avro', name), undefined, [])
    const rows = await sampleRows(table, 100)
    return rows.map(({ cells }) => Object.fromEntries(table.header.map((field, at) => [field, cells[at]])))
  }

  it.each(['weather.avro', 'weather-deflate.avro'])('decode exactly: %s', async (name) => {
    const lines = readFileSync(referencePath('data/avro/weather.json'), 'utf8').trim().split('\n')
    expect(await recordsOf(name)).toEqual(lines.map((line) => JSON.parse(line)))
  })

  it('decode exactly: simple', async () => {
    const theirs = await Array.fromAsync(avsc.createFileDecoder(referencePath('data/avro/simple/data.avro')))
    expect(theirs).not.toEqual([])
    expect(await recordsOf('simple/data.avro')).toEqual(theirs.map(({ text }) => ({ text })))
  })
})

it.each([
  [{ 'a.csv': 'PK\x03\x04' }, /workbook or a ZIP archive/],
  [{ 'a.csv': '\x01\0\x02' }, /is not CSV, JSON Lines, .xlsx, Parquet, Avro or WAV/],
  [{ 'a.csv': Buffer.of(0x1f, 0x8b, 8) }, /Cannot read .*unexpected end/],
  [{ 'a.csv': '', 'b.csv': 'time,x [1]\n' }, /There is no data/],
  [{ 'a.txt': '', '.hidden.csv': '' }, /There are others, such as .*a.txt/],
])('explains a folder of %j', async (files, message) => {
  await expect(readPath(folderOf(files))).rejects.toThrow(message)
})
