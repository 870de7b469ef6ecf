import avsc from 'avsc'
import * as fc from 'fast-check'
import { parquetWriteBuffer } from 'hyparquet-writer'
import { buffer } from 'node:stream/consumers'
import { expect, it } from 'vitest'
import { bridged } from '../workflows/bridge/in-memory.ts'
import { fileOf, readPath, START_MICROS } from './files.ts'

const STEP_MICROS = 60e6
// The records' times are a wall clock's in Berlin, an hour ahead of UTC.
const HOUR_MICROS = 3600e6
const NAMES = `time: { column: at, period: 1m, zone: Europe/Berlin }\ntrain: { column: unit }\npart: car1`
const SHAPES = {
  wide: `${NAMES}\nchannels: { speed: { column: a, unit: km/h }, ambient: { column: b, unit: Cel } }`,
  long: `${NAMES}\nlong: { signal: { column: tag }, value: a }
channels: { speed: { signal: a, unit: km/h }, ambient: { signal: b, unit: Cel } }`,
}

interface Reading {
  at: number
  unit: string
  tag: string
  /** In hundredths. */
  a: number | null
  b: number | null
}

const AVRO_SCHEMA = {
  type: 'record',
  name: 'Reading',
  fields: [
    { name: 'at', type: { type: 'long', logicalType: 'local-timestamp-micros' } },
    { name: 'unit', type: 'string' },
    { name: 'tag', type: 'string' },
    { name: 'a', type: ['null', { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 }] },
    { name: 'b', type: ['null', 'double'] },
  ],
}
const numberOf = (hundredths: number | null) => (hundredths === null ? null : hundredths / 100)
const plainOf = ({ at, unit, tag, a, b }: Reading) => {
  return { at: new Date(at / 1000).toISOString().slice(0, -1), unit, tag, a: numberOf(a), b: numberOf(b) }
}

function avroOf(reading: Reading) {
  const bytes = Buffer.alloc(4)
  bytes.writeInt32BE(reading.a ?? 0)
  return { ...reading, a: reading.a === null ? null : bytes, b: numberOf(reading.b) }
}

function containerOf(readings: Reading[]) {
  const encoder = new avsc.streams.BlockEncoder(AVRO_SCHEMA as avsc.Schema)
  for (const reading of readings) encoder.write(avroOf(reading))
  return buffer(encoder.end())
}

function parquetOf(readings: Reading[]) {
  const local = { type: 'TIMESTAMP', isAdjustedToUTC: false, unit: 'MICROS' } as const
  const columns = [
    [{ name: 'at', type: 'INT64', logical_type: local }, readings.map(({ at }) => BigInt(at))],
    [{ name: 'unit', type: 'BYTE_ARRAY', converted_type: 'UTF8' }, readings.map(({ unit }) => unit)],
    [{ name: 'tag', type: 'BYTE_ARRAY', converted_type: 'UTF8' }, readings.map(({ tag }) => tag)],
    [{ name: 'a', type: 'DOUBLE' }, readings.map(({ a }) => numberOf(a))],
    [{ name: 'b', type: 'DOUBLE' }, readings.map(({ b }) => numberOf(b))],
  ] as const
  const schema = [
    { name: 'root', num_children: 5 },
    ...columns.map(([own]) => ({ ...own, repetition_type: 'OPTIONAL' as const })),
  ]
  const columnData = columns.map(([{ name }, data]) => ({ name, data }))
  return new Uint8Array(parquetWriteBuffer({ schema, columnData, rowGroupSize: 7 }))
}

it('gives the same frames for the same records as CSV, JSON Lines, Parquet and Avro, and through the bridge', async () => {
  const value = fc.option(fc.integer({ min: -99_999, max: 99_999 }), { freq: 8 })
  const moments = fc.array(fc.tuple(value, value, value, value), { minLength: 2, maxLength: 12 })
  const property = fc.asyncProperty(moments, fc.constantFrom('wide', 'long'), async (later, shape) => {
    // A topic cannot know of a sensor before its first reading, and a file would take one with few for a slower one.
    const first = Array.from({ length: 6 }, (_, minute) => [1, 2, 3, minute])
    const rows = [...first, ...later].flatMap((values, minute) =>
      ['T 1', 'Zug "2"'].map((unit, train) => {
        const [a, b] = values.slice(2 * train)
        return { at: START_MICROS + HOUR_MICROS + minute * STEP_MICROS, unit, tag: 'a', a, b }
      }),
    )
    const expected = rows.map(({ at, unit, a, b }) => ({
      train: unit,
      part: 'car1',
      start: at - HOUR_MICROS,
      durationMicros: STEP_MICROS,
      channels: [
        { name: 'speed', unit: 'km/h', samples: Float32Array.of(numberOf(a) ?? NaN) },
        { name: 'ambient', unit: 'Cel', samples: Float32Array.of(numberOf(b) ?? NaN) },
      ],
    }))
    const readings = shape === 'wide' ? rows : rows.flatMap((row) => [row, { ...row, tag: 'b', a: row.b }])
    const plain = readings.map(plainOf)
    const lines = plain.map((record) => JSON.stringify(record))
    const csv = plain.map(
      ({ at, unit, tag, a, b }) => `${at},"${unit.replaceAll('"', '""')}",${tag},${a ?? 'NaN'},${b ?? 'NaN'}`,
    )
    const mapping = `${SHAPES[shape]}\nonChange: false`
    const type = avsc.Type.forSchema(AVRO_SCHEMA as avsc.Schema)
    const fromFile = async (content: string | Uint8Array) => (await readPath(fileOf(content), mapping)).frames
    const results = {
      csv: await fromFile(['at,unit,tag,a,b', ...csv, ''].join('\n')),
      jsonLines: await fromFile(lines.join('\n')),
      parquet: await fromFile(parquetOf(readings)),
      avro: await fromFile(await containerOf(readings)),
      jsonTopic: (await bridged(mapping, lines)).frames,
      avroTopic: (
        await bridged(
          mapping,
          readings.map((each) => type.toBuffer(avroOf(each))),
          AVRO_SCHEMA,
        )
      ).frames,
    }
    for (const [form, frames] of Object.entries(results)) expect(frames, form).toEqual(expected)
  })
  await fc.assert(property, { seed: 1, numRuns: 25, endOnFailure: true })
})
