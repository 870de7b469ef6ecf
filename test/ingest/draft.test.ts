import { expect, it } from 'vitest'
import { suggestName } from '../../ingest/draft/names.ts'
import { draftMapping, parseMapping } from '../../ingest/index.ts'
import { fileOf, folderOf, readPath, START_MICROS, valuesOf } from './files.ts'

const at = (second: number) => new Date(START_MICROS / 1000 + 1000 * second).toISOString()
const tableOf = (header: string, count: number, line: (row: number) => string) =>
  [header, ...Array.from({ length: count }, (_, row) => line(row)), ''].join('\n')
const noisy = (row: number) => (40 + 7 * Math.sin(row * row)).toFixed(1)

async function drafted(content: string, path = fileOf(content)) {
  const text = await draftMapping(path)
  const result = await readPath(path, text.replace('version: 1', ''))
  const sensors = result.parts.map(
    ({ train, part, channels }) => `${train} ${part}: ${channels.map(({ name }) => name).join(' ')}`,
  )
  return { ...result, text, sensors, mapping: parseMapping(text, 'draft') }
}

it.each([
  ['in time order', (row: number) => `${at(60 * (row >> 1))};M${row % 2};${noisy(row)}`],
  ['sorted by signal', (row: number) => `${at(60 * (row % 1500))};M${Math.floor(row / 1500)};${noisy(row)}`],
  [
    'with no time repeated',
    (row: number) => `${at(60 * row + ((row * row) % 47))};M${((row * row) % 7) % 2};${noisy(row)}`,
  ],
])('knows a long table by its shape, %s', async (_name, line) => {
  const { sensors, rejected } = await drafted(tableOf('Aika;Mittaus;Arvo', 3000, line))
  expect([sensors, rejected]).toEqual([['a a: M0 M1'], []])
})

it('tells the vehicle from the signal, and leaves their descriptions and flags out of both', async () => {
  const line = (row: number) => {
    const [name, unit] = row % 2 ? ['AxleBoxTemp_1R', '°C'] : ['TrainSpeed', 'km/h']
    return `${at(60 * (row >> 2))},ET ${(row >> 1) % 2},${name},about ${row % 2},${noisy(row)},${unit},${row === 9 ? 8 : 192}`
  }
  const { sensors, frames, mapping } = await drafted(tableOf('Zeit,Fahrzeug,Kanal,Text,Wert,Einheit,Q', 200, line))
  expect(sensors).toEqual(['ET 0 a: speed A2.temperature', 'ET 1 a: speed A2.temperature'])
  expect(mapping.long?.unit).toEqual({ column: 'Einheit' })
  expect(valuesOf(frames, 'A2.temperature').filter(Number.isNaN)).toHaveLength(1)
})

it('does not take vehicles with one sensor for a long table', async () => {
  const { sensors } = await drafted(
    tableOf('time,Lok,oil [Cel]', 60, (row) => `${at(60 * (row >> 1))},L${row % 2},${noisy(row)}`),
  )
  expect(sensors).toEqual(['L0 a: oil', 'L1 a: oil'])
})

it('picks the time that varies, leaves counters out, and takes a constant identifier for the train', async () => {
  const line = (row: number) =>
    `${at(9e5)},2.4.1,${row % 32},BR-442,${at(60 * row)},${at(60 * row + 5 + (row % 3))},${noisy(row)}`
  const { sensors, frames } = await drafted(
    tableOf('export date,firmware,alive,box,logged,received,oil [Cel]', 99, line),
  )
  expect([sensors, frames[1].start]).toEqual([['BR-442 a: oil'], START_MICROS + 60e6])
})

it('finds the parts in the headers of a whole train, with their own flags', async () => {
  const parts = ['C1_B1', 'C1_B2', 'C2_B1']
  const header = [
    'Time',
    'Speed_kmh',
    ...parts.flatMap((part) => ['1L', '2R', '2R_Q'].map((end) => `${part}_AxleBoxTemp_${end}`)),
  ]
  const line = (row: number) =>
    [
      at(60 * row),
      noisy(row),
      ...parts.flatMap((_part, index) => [noisy(row + index), noisy(row), row === index ? 'Bad' : 'Good']),
    ].join()
  const { sensors, frames, text } = await drafted(tableOf(header.join(), 30, line))
  expect(sensors).toEqual(['C1/B1', 'C1/B2', 'C2/B1'].map((part) => `a ${part}: speed A1.temperature A4.temperature`))
  expect(valuesOf(frames.slice(0, 3), 'A4.temperature')).toEqual([NaN, 40, 40])
  expect(text).toContain('Check the units, which the table does not give: A1.temperature in Cel')
})

it('says what it would reject, and keeps the text of the table inside its comments', async () => {
  const { text, mapping } = await drafted(
    tableOf('time,oil [Cel]', 40, (row) => `${at(row)},${row % 4 ? noisy(row) : '"Off\ntrain: x"'}`),
  )
  expect(text).toMatch(/Rejected: 25% of the readings.\n# It would reject 10 as bad-cell, first at .*a.csv:2/)
  expect(mapping.train).toBeUndefined()
})

it("takes a train's daily files for one part", async () => {
  const dayOf = (day: number) =>
    tableOf('time,vehicle,oil [Cel]', 9, (row) => `${at(86_400 * day + row)},T7,${noisy(row)}`)
  expect((await drafted('', folderOf({ 'mon.csv': dayOf(0), 'tue.csv': dayOf(1) }))).sensors).toEqual(['T7 part1: oil'])
})

it.each([
  ['AxleBoxTemp_1L', 'A1.temperature'],
  ['Axle 2 right bearing temperature (°C)', 'A4.temperature'],
  ['GearboxVib2', 'C2.vibration'],
  ['motor_bearing_1_temp_c', 'B1.temperature'],
  ['fields.OutsideTemp', 'ambient'],
  ['BC_Pressure_bar', 'bc'],
  ['DCLinkVoltage', 'udc'],
  ['Wind speed', undefined],
  ['Motor speed', undefined],
  ['Motor 1 temp', undefined],
  ['Battery box 1 temp', undefined],
  ['Axle 1 box 2 temp', undefined],
])('suggests for %s the name %s', (header, name) => {
  expect(suggestName(header)).toBe(name)
})
