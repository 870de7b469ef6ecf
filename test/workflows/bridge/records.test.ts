import avsc from 'avsc'
import { expect, it } from 'vitest'
import { START_MICROS, valuesOf } from '../../ingest/files.ts'
import { bridged } from './in-memory.ts'

const START_MS = START_MICROS / 1000
const NAMES = 'train: T1\npart: car1'
const json = (records: object[]) => records.map((record) => JSON.stringify(record))
const oneField = (column: string, time = 'column: at, period: 1s') =>
  `${NAMES}\ntime: { ${time} }\nchannels: { x: { column: ${column}, unit: 1 } }`

it('spreads readings that share a whole second, and keeps them all', async () => {
  const records = Array.from({ length: 30 }, (_, index) => ({ at: START_MS / 1000 + Math.floor(index / 10), v: index }))
  const { frames, counts } = await bridged(oneField('v', 'column: at, rateHz: 10'), json(records))
  expect(frames.map(({ start }) => start - START_MICROS)).toEqual(records.map(({ v }) => v * 100_000))
  expect(counts).toEqual({ processed: 30, duplicate: 0, rejected: 0, ignored: 0 })
})

it.each([
  ['that begins in the middle of a second', [5, 6, 7, 8, 9, 10, 11], [0, 1, 2, 3, 4, 10, 11]],
  ['that is sent again from an earlier second', [0, 1, 10, 11, 0, 1, 10, 11, 12], [0, 1, 10, 11, 12]],
])('keeps each reading of a stream %s in the second of its stamp', async (_name, tenths, expected) => {
  const records = tenths.map((v) => ({ at: START_MS / 1000 + Math.floor(v / 10), v }))
  const { frames, rejections } = await bridged(oneField('v', 'column: at, rateHz: 10'), json(records))
  expect([frames.map(({ start }) => (start - START_MICROS) / 100_000), rejections]).toEqual([expected, []])
})

it('reads a local timestamp in its zone where a union also allows a text', async () => {
  const stamp = { type: 'long', logicalType: 'local-timestamp-millis' }
  const fields = [
    { name: 'at', type: ['null', stamp, 'string'] },
    { name: 'v', type: 'int' },
  ]
  const schema = { type: 'record', name: 'Reading', fields }
  const value = avsc.Type.forSchema(schema as avsc.Schema).toBuffer({ at: START_MS, v: 1 })
  const { frames } = await bridged(oneField('v', 'column: at, period: 1s, zone: Europe/Berlin'), [value], schema)
  expect(frames[0].start).toBe(START_MICROS - 3600e6)
})

it('counts each record once: as new, as a repeat, as rejected or as unmapped', async () => {
  const mapping = `${NAMES}\ntime: { column: at, period: 1s }\nlong: { signal: { column: tag }, value: v }\nchannels: { x: { unit: 1 } }`
  const [first, other] = [
    { at: START_MS, tag: 'x', v: 1 },
    { at: START_MS, tag: 'door', v: 1 },
  ]
  const values = [
    ...json([first, first, { ...first, v: 2 }, other]),
    '{',
    `{"at":${START_MS + 1000},"tag":"x","v":NaN}`,
  ]
  const { counts, rejections } = await bridged(mapping, values)
  expect(counts).toEqual({ processed: 1, duplicate: 1, rejected: 3, ignored: 1 })
  expect(rejections.map(({ code }) => code).sort()).toEqual(['bad-cell', 'conflicting-row', 'undecodable'])
})

it('reads a list of names and values in one message', async () => {
  const mapping = `${NAMES}\ntime: { column: at, period: 1s }\nlong: { signal: { column: items.name }, value: items.value }
channels: { speed: { signal: V, unit: km/h }, ambient: { signal: T, unit: Cel } }`
  const items = [
    { name: 'T', value: -3 },
    { name: 'door', value: 'open' },
    { name: 'V', value: 80 },
  ]
  const { frames } = await bridged(mapping, json([{ at: START_MS, items }]))
  expect([valuesOf(frames, 'speed'), valuesOf(frames, 'ambient')]).toEqual([[80], [-3]])
})

it("reads Debezium's decimals by their schema, and names the setting where there is none", async () => {
  const field = { field: 'v', type: 'bytes', name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '2' } }
  // 0xfe0c is -500.
  const payload = { at: START_MS, v: '/gw=' }
  const mapping = oneField('payload.v', 'column: payload.at, period: 1s')
  const described = await bridged(mapping, json([{ schema: { type: 'struct', fields: [field] }, payload }]))
  expect(valuesOf(described.frames, 'x')).toEqual([-5])
  expect((await bridged(mapping, json([{ payload }]))).rejections[0].reason).toContain('decimal.handling.mode')
})
