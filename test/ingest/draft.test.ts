import { expect, it } from 'vitest'
import { suggestName } from '../../ingest/draft/names.ts'
import { at, drafted, folderOf, noisy, START_MICROS, tableOf, valuesOf } from './files.ts'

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

it('takes no reading for a train, and reads a value from the column of its type', async () => {
  const lines = ['tagpath,intvalue,floatvalue,t_stamp']
  const last = [NaN, NaN]
  for (let minute = 0; minute < 600; minute++) {
    // A shuttle service comes to each speed at a steady rate.
    const [speed, heat] = [5 * Math.round(16 + 8 * Math.sin(minute / 9)), Math.round(40 + 5 * Math.sin(minute / 37))]
    if (speed !== last[0]) lines.push(`T12/Speed,${(last[0] = speed)},,${at(60 * minute)}`)
    if (heat !== last[1]) lines.push(`T12/AxleBoxTemp_1L,,${(last[1] = heat)}.5,${at(60 * minute)}`)
  }
  const { sensors, frames } = await drafted(lines.join('\n'))
  expect(sensors).toEqual(['a a: speed A1.temperature'])
  expect([valuesOf(frames, 'speed')[1], valuesOf(frames, 'A1.temperature')[1]]).toEqual([85, 40.5])
})

it('takes no part of a second for a train', async () => {
  const line = (row: number) => `${at(row >> 2)},${250 * (row % 4)},${noisy(row)}`
  const { sensors, mapping } = await drafted(tableOf('time,Millitm,oil [Cel]', 120, line))
  expect([sensors, mapping.time?.rateHz]).toEqual([['a a: oil'], 4])
})

it('times the items of a list by their own stamps', async () => {
  const metricAt = (row: number) => ({ name: `M${row % 2}`, timestamp: at(60 * (row >> 1)), value: Number(noisy(row)) })
  const record = (first: number) => ({
    timestamp: at(600 * (first + 1)),
    metrics: Array.from({ length: 20 }, (_, row) => metricAt(20 * first + row)),
  })
  const { sensors, frames } = await drafted(tableOf('', 12, (first) => JSON.stringify(record(first))))
  expect([sensors, frames.length, frames[1].start]).toEqual([['a a: M0 M1'], 120, START_MICROS + 60e6])
})

it('takes the train from the folders that differ in a lake', async () => {
  const table = tableOf('time,oil [Cel]', 9, (row) => `${at(row)},${noisy(row)}`)
  const files = [401, 402].map((unit) => [`fleet=A/rame=${unit}/bogie=B1/part-0.csv`, table])
  expect((await drafted('', folderOf(Object.fromEntries(files)))).sensors).toEqual(['401 B1: oil', '402 B1: oil'])
})

it('finds the parts in merged cells above the header', async () => {
  const head = ',Bogie 1,,Bogie 2,\ntime,A1.temperature,A2.temperature,A1.temperature,A2.temperature\n,°C,°C,°C,°C'
  const { sensors, frames } = await drafted(tableOf(head, 9, (row) => `${at(row)},41,42,43,+ 44.5`))
  expect(sensors).toEqual([1, 2].map((bogie) => `a Bogie ${bogie}: A1.temperature A2.temperature`))
  expect(valuesOf(frames.slice(0, 2), 'A2.temperature')).toEqual([42, 44.5])
})

it('takes the units from their row where a header numbers its sensors in brackets', async () => {
  const { mapping } = await drafted(
    tableOf('TIMESTAMP,RECORD,T(1),T(2)\nTS,RN,Deg C,Deg C', 30, (row) => `${at(row)},${row},${noisy(row)},41`),
  )
  expect(mapping.channels).toEqual({
    'T(1)': { column: 'T(1) [Deg C]', unit: 'Deg C' },
    'T(2)': { column: 'T(2) [Deg C]', unit: 'Deg C' },
  })
})

it('takes no bad cell for a date', async () => {
  const line = (row: number) => `${at(row)},${row === 0 ? 'about 80.0' : noisy(row)}`
  expect((await drafted(tableOf('time,oil [Cel]', 30, line))).sensors).toEqual(['a a: oil'])
})
