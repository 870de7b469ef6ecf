import { gzipSync } from 'node:zlib'
import { parse } from 'csv-parse/sync'
import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { numberReader } from '../../ingest/rows/numbers.ts'
import { RowSplitter } from '../../ingest/tables/split-rows.ts'
import { read, START_MICROS, valuesOf } from './files.ts'

const CLEAN = `time,train,part,speed [km/h],A1.temperature [°C]
2026-03-14T08:00:00Z,ICE 1,b1,250.5,1041.25
2026-03-14T08:00:00Z,ICE 1,b2,250.5,-2.125
2026-03-14T08:01:00Z,ICE 1,b1,0,
2026-03-14T08:01:00Z,ICE 1,b2,0,42
`
const [HEADER, ...ROWS] = CLEAN.trim().split('\n')
const withTimes = (write: (minute: string) => string | number) =>
  CLEAN.replaceAll(/2026-03-14T08:0(\d):00Z/g, (_time, minute) => String(write(minute)))
const epochSeconds = (minute: string) => Date.UTC(2026, 2, 14, 8, Number(minute)) / 1000
const german = CLEAN.replaceAll(',', ';').replaceAll(/(\d)\.(\d)/g, '$1,$2')

it('reads a plain table', async () => {
  const { frames } = await read(CLEAN)
  expect(frames).toHaveLength(4)
  expect(frames[2]).toEqual({
    train: 'ICE 1',
    part: 'b1',
    start: Date.UTC(2026, 2, 14, 8, 1) * 1000,
    durationMicros: 60e6,
    channels: [
      { name: 'speed', unit: 'km/h', samples: Float32Array.of(0) },
      { name: 'A1.temperature', unit: '°C', samples: Float32Array.of(NaN) },
    ],
  })
})

it.each<[string, string | Buffer]>([
  ['tabs', CLEAN.replaceAll(',', '\t')],
  ['bars and padding', CLEAN.replaceAll(',', ' | ')],
  ['semicolons and decimal commas', german],
  ['grouped thousands', german.replace('1041', '1.041')],
  ['quoted decimal commas', german.replaceAll(/[^;\n]+/g, '"$&"').replaceAll(';', ',')],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['CR', CLEAN.replaceAll('\n', '\r')],
  ['no last newline', CLEAN.trim()],
  ['a byte-order mark', `\ufeff${CLEAN}`],
  ['UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['gzip', gzipSync(CLEAN)],
  ['titles', `sep=;\nExport, March\nTime;08:00\n\n${german}`],
  ['empty rows and comments', CLEAN.replaceAll('\n', '\n\n,,,,\n# checked\n')],
  ['a separator after each row', CLEAN.replaceAll('\n', ',\n')],
  ['header case and spaces', CLEAN.replace(HEADER, ' Time, TRAIN ,Part,Speed[km/h], a1.Temperature (°C)')],
  ['a header on two lines', CLEAN.replace('speed [km/h]', '"speed\n[km/h]"')],
  ['the header twice', [HEADER, ROWS[0], ROWS[1], HEADER, ROWS[2], ROWS[3]].join('\n')],
  ['a column of row numbers', [`,${HEADER}`, ...ROWS.map((row, index) => `${index},${row}`)].join('\n')],
  ['a no-break space', CLEAN.replace('ICE 1', 'ICE\u00a01')],
  ['rows by part', [HEADER, ROWS[1], ROWS[3], ROWS[0], ROWS[2]].join('\n')],
  ['newest first', [HEADER, ...ROWS.toReversed()].join('\n')],
  ['every row twice', [HEADER, ...ROWS, ...ROWS].join('\n')],
  ['offsets', withTimes((minute) => `2026-03-14 13:3${minute}:00.000+05:30`)],
  ['day first', withTimes((minute) => `14/03/2026 08:0${minute}`)],
  ['month first', withTimes((minute) => `3/14/2026 8:0${minute}:00 AM`)],
  ['a named month', withTimes((minute) => `14-Mar-2026 08:0${minute}:00`)],
  ['digits only', withTimes((minute) => `20260314080${minute}00`)],
  ['date and time apart', withTimes((minute) => `14.03.2026,08:0${minute}:00`).replace('time', 'date,time')],
  ['epoch seconds', withTimes(epochSeconds)],
  ['epoch milliseconds', withTimes((minute) => `${epochSeconds(minute)}000`)],
  ['epoch nanoseconds', withTimes((minute) => `${epochSeconds(minute)}000000000`)],
])('gives the clean result with %s', async (_name, content) => {
  const { frames, rejected } = await read(content)
  expect(rejected).toEqual([])
  expect(frames).toEqual((await read(CLEAN)).frames)
})

describe('what is ambiguous is named', () => {
  it.each<[string | Buffer, RegExp, string]>([
    [
      'time,x [1]\n01/02/2026 08:00,1',
      /line 2: in "01\/02\/2026 08:00" the day and the month/,
      'time: { format: day-first }',
    ],
    ['time,x [1]\n0.5,1', /line 2: the time "0.5" is not a date/, 'time: { format: seconds, origin: 2026-03-01 }'],
    ['time;x [1]\n2026-03-01;1,234', /line 2: "1,234" may have a decimal mark/, "table: { decimal: ',' }"],
    ['time;x [1]\n2026-03-01;1.234', /line 2: "1.234" may have a decimal mark/, "table: { decimal: '.' }"],
    ['time,speed\n2026-03-01,1', /line 1: "speed" has no unit.*speed \[km\/h\]/, 'channels: { speed: { unit: mph } }'],
    ['when,x [1]\n2026-03-01,1', /no column "time". The columns are "when", "x \[1\]"/, 'time: { column: when }'],
    [Buffer.from(CLEAN, 'latin1'), /line 1: the text is not UTF-8/, 'table: { encoding: windows-1252 }'],
  ])('%j', async (content, message, remedy) => {
    await expect(read(content)).rejects.toThrow(message)
    expect((await read(content, remedy)).frames).not.toEqual([])
  })

  it('does not take elapsed microseconds for seconds since 1970', async () => {
    const rows = Array.from({ length: 60 }, (_, minute) => `${minute * 60e6},1\n`)
    await expect(read(`time,x [1]\n${rows.join('')}`)).rejects.toThrow(/line 2: the time "0" is not a date/)
  })

  it('reads on for a date that settles the order', async () => {
    const rows = Array.from({ length: 2000 }, (_, row) => `01/02/2026 08:00:00.${String(row).padStart(4, '0')},1\n`)
    const { frames } = await read(`time,x [1]\n${rows.join('')}13/02/2026 08:00,1`)
    expect(frames[0].start).toBe(Date.UTC(2026, 1, 1, 8) * 1000)
  })

  it('does not guess a decimal mark that first shows after many whole numbers', async () => {
    const whole = `time;x [1]\n${Array.from({ length: 1100 }, (_, row) => `${START_MICROS + row * 1e6};0\n`).join('')}`
    expect(valuesOf((await read(`${whole}${START_MICROS + 2e9};1,5`)).frames, 'x').at(-1)).toBe(1.5)
    await expect(read(`${whole}${START_MICROS + 2e9};1,500`)).rejects.toThrow(/"1,500" may have a decimal mark/)
  })

  it('rejects local times in a clock change, and converts those around it', async () => {
    const times = ['03-29 01:59:59', '03-29 02:30:00', '03-29 03:00:00', '10-25 02:00:00', '10-25 03:00:00']
    const text = `time,x [1]\n${times.map((time) => `2026-${time},1`).join('\n')}`
    const { frames, rejected } = await read(text, 'time: { zone: Europe/Berlin }')
    expect(frames.map(({ start }) => new Date(start / 1000).toISOString().slice(5, 19))).toEqual([
      '03-29T00:59:59',
      '03-29T01:00:00',
      '10-25T02:00:00',
    ])
    expect(rejected.map(({ position, reason }) => [position, /never came|came twice/.exec(reason)?.[0]])).toEqual([
      [3, 'never came'],
      [5, 'came twice'],
    ])
    expect((await read(text)).notes).toEqual([expect.stringContaining('taken as UTC')])
  })
})

describe('a bad row', () => {
  it.each([
    ['2026-03-14T08:00:30Z,ICE 1,b1,1,5,1', /6 cells where the table has 5/],
    ['2026-03-14T08:00:30Z,ICE 1,b1,2', /cut short/],
    ['2026-03-14T08:00:30Z,"ICE 1,b1,1,1', /quotation mark/],
    ['2026-03-14T08:00:30Z,ICE 1,,1,1', /names no part/],
    ['2026-02-30T08:00:00Z,ICE 1,b1,1,1', /is not a time/],
    ['2026-03-14T08:00:61Z,ICE 1,b1,1,1', /is not a time/],
    ['14/03/26 08:00,ICE 1,b1,1,1', /is not a time/],
    ['9999-12-31T00:00:00Z,ICE 1,b1,1,1', /is not a time/],
    [',ICE 1,b1,1,1', /time is empty/],
  ])('%s is rejected with its line, and costs no other row', async (row, reason) => {
    const { frames, rejected } = await read(['Title', '', HEADER, ROWS[0], row, ...ROWS.slice(1)].join('\r\n'))
    expect(rejected).toMatchObject([{ position: 5, reason: expect.stringMatching(reason), bytes: Buffer.from(row) }])
    expect(frames).toEqual((await read(CLEAN)).frames)
  })

  it.each(['fast', '0x10', '#DIV/0!', 'I/O Timeout'])(
    'is not made by the cell %s, which costs only itself',
    async (cell) => {
      const withCell = (text: string) =>
        read([HEADER, ROWS[0], `2026-03-14T08:00:30Z,ICE 1,b1,${text},1`, ...ROWS.slice(1)].join('\n'))
      const { frames, rejected } = await withCell(cell)
      const reason = expect.stringContaining(`"${cell}" in "speed [km/h]" is not a number`)
      expect(rejected).toMatchObject([{ position: 3, code: 'bad-cell', reason, bytes: Buffer.from(cell) }])
      expect(frames).toEqual((await withCell('NaN')).frames)
    },
  )

  it('is the second of two that disagree', async () => {
    const { frames, rejected } = await read(CLEAN + ROWS[0].replace('250.5', '1'))
    expect(rejected).toMatchObject([{ position: 6, code: 'conflicting-row' }])
    expect(frames).toEqual((await read(CLEAN)).frames)
  })

  it('is kept however many there are', async () => {
    const { rejected } = await read(CLEAN + 'oops,t,p,,\n'.repeat(5000))
    expect(rejected.map(({ position }) => position)).toEqual(Array.from({ length: 5000 }, (_, row) => row + 6))
  })

  it('stops a file that has no good one', async () => {
    await expect(read('time,x [1]\n2026-03-01,oops')).rejects.toThrow(/No row could be read.*line 2: "oops"/)
  })
})

it('splits as csv-parse does wherever the pieces end, and knows each first line', async () => {
  const cell = fc.string({ unit: fc.constantFrom('a', '1', ',', '"', '\n', ' '), maxLength: 5 })
  const quote = (text: string) => (/[,"\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text)
  const tables = fc.array(fc.tuple(cell, cell, cell), { minLength: 1 })
  await fc.assert(
    fc.property(tables, fc.integer({ min: 1, max: 9 }), (table, size) => {
      const records = table.map((cells) => cells.map(quote).join())
      const lines = records.join('\n').split('\n')
      const splitter = new RowSplitter(',')
      const rows = []
      for (let first = 0; first < lines.length; first += size) {
        const piece = lines.slice(first, first + size)
        rows.push(...splitter.push({ text: piece.join('\n'), firstLine: first + 1, count: piece.length }))
      }
      rows.push(...splitter.end())
      expect(rows.map((row) => row.cells)).toEqual(parse(lines.join('\n')))
      expect(rows.at(-1)!.position).toBe(lines.length - records.at(-1)!.split('\n').length + 1)
    }),
    { seed: 3, numRuns: 300 },
  )
})

it('reads every number exactly as the language does, with either decimal mark', async () => {
  const [byPoint, byComma] = [numberReader('x', '.').read, numberReader('x', ',').read]
  const numbers = fc.oneof(fc.double({ noNaN: true }).map(String), fc.stringMatching(/^-?\d{1,9}\.\d{1,9}$/))
  await fc.assert(
    fc.property(numbers, (text) => {
      expect([byPoint(text), byComma(text.replace('.', ','))]).toEqual([Number(text), Number(text)])
    }),
    { seed: 4, numRuns: 1000 },
  )
})
