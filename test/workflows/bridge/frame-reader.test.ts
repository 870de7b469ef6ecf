import avsc from 'avsc'
import { expect, it } from 'vitest'
import { parseMapping } from '../../../ingest/index.ts'
import { UnavailableError } from '../../../kafka/errors.ts'
import { LogRecord } from '../../../kafka/log-record.ts'
import { valueDecoder } from '../../../workflows/bridge/decoder.ts'
import { frameReader } from '../../../workflows/bridge/frame-reader.ts'

const mapping = parseMapping(
  `version: 1
time: { column: at, period: 1s }
train: T1
part: car1
long: { signal: { column: tag }, value: value }
channels: { speed: { unit: km/h } }`,
  'mapping.yaml',
)
const reading = { at: '2026-03-01T08:00:00Z', tag: 'speed', value: 80.5 }
const SPEED = { frames: [{ channels: [{ name: 'speed', samples: Float32Array.of(80.5) }] }] }
const recordOf = (bytes: Buffer) => LogRecord.of({ source: 't/0', position: 0, receivedMicros: 0 }, bytes)
const asJson = (value: object) => recordOf(Buffer.from(JSON.stringify(value)))

it('reads a mapped signal that first comes after a flood of others', async () => {
  const [read, decode] = [frameReader(mapping), valueDecoder(undefined, undefined)]
  const outcomes = new Set()
  for (let index = 0; index <= 100_000; index++) {
    const { frames, rejections } = await read(asJson({ ...reading, tag: `x${index}` }), decode)
    outcomes.add(frames.length + rejections.length)
  }
  expect(outcomes).toEqual(new Set([0]))
  expect(await read(asJson(reading), decode)).toMatchObject(SPEED)
})

it('reads a value from a union of several kinds of number', async () => {
  const fields = Object.entries({ at: 'string', tag: 'string', value: ['null', 'int', 'double'] })
  const schema = { type: 'record', name: 'Reading', fields: fields.map(([name, type]) => ({ name, type })) }
  const bytes = avsc.Type.forSchema(schema as avsc.Schema).toBuffer({ ...reading, value: { double: 80.5 } })
  expect(await frameReader(mapping)(recordOf(bytes), valueDecoder(undefined, schema))).toMatchObject(SPEED)
})

it('rejects a record that meets a bug, but waits for a registry that is down', async () => {
  const failing = (error: Error) => frameReader(mapping)(asJson(reading), () => Promise.reject(error))
  expect(await failing(new TypeError('a bug'))).toMatchObject({ rejections: [{ code: 'step-failed' }] })
  await expect(failing(new UnavailableError('down'))).rejects.toThrow('down')
})
