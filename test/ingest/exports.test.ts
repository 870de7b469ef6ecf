import { strToU8, zipSync } from 'fflate'
import { describe, expect, it } from 'vitest'
import { at, drafted, fixture, folderOf, read, readPath, START_MICROS, tableOf, valuesOf } from './files.ts'

const secondsOf = (frames: { start: number }[]) => frames.map(({ start }) => (start - START_MICROS) / 1e6)

describe('nothing is merged or mistimed', () => {
  it.each([
    ['at the same times', (row: number) => `${at(60 * (row >> 1))},K${row % 2},${row}`],
    ['at times of their own', (row: number) => `${at(60 * (row >> 1) + 17 * (row % 2))},K${row % 2},${row}`],
    ['one after the other', (row: number) => `${at(60 * (row % 30))},K${Math.floor(row / 30)},${row}`],
    ['by number', (row: number) => `${at(60 * (row >> 1))},${4711 + (row % 2)},${row}`],
  ])('two vehicles under any heading, %s, stop the command, and its remedy works', async (_name, line) => {
    const table = tableOf('time,Yksikkö,x [1]', 60, line)
    await expect(read(table)).rejects.toThrow('train: { column: "Yksikkö" }')
    expect((await read(table, 'train: { column: "Yksikkö" }')).parts).toHaveLength(2)
  })

  it('a column of states is not taken for vehicles', async () => {
    const { frames } = await read(
      tableOf('time,mode,x [1]', 60, (row) => `${at(row)},${row % 20 < 9 ? 'coast' : 'brake'},${row}`),
    )
    expect(frames).toHaveLength(60)
  })

  it("a lake's folders are columns, and its days are one recording", async () => {
    const paths = [401, 402].flatMap((unit) =>
      [0, 1].map((day) => [`vehicle=${unit}/date=2026-03-0${day + 1}/part-0.csv`, day] as const),
    )
    const lake = folderOf(Object.fromEntries(paths.map(([path, day]) => [path, `time,x [1]\n${at(86_400 * day)},1\n`])))
    for (const mapping of [undefined, 'train: { column: vehicle }']) {
      const { parts, frames } = await readPath(lake, mapping)
      expect([parts.map(({ train }) => train), frames.length]).toEqual([['401', '402'], 4])
    }
  })

  const lakeOf = (folderOfDay: (day: number) => string) => {
    const dayOf = (day: number) => tableOf('time,x [1]', 9, (row) => `${at(86_400 * day + row)},${row}`)
    const paths = [401, 402].flatMap((unit) =>
      [0, 1].map((day) => [`rame=${unit}/${folderOfDay(day)}/part-0.csv`, dayOf(day)]),
    )
    return folderOf(Object.fromEntries(paths))
  }

  it("a lake's days are one recording under any key", async () => {
    const { parts } = await readPath(lakeOf((day) => `Datum=0${day + 1}.03.2026`))
    expect(parts.map(({ train }) => train)).toEqual(['401', '402'])
  })

  it('folders that follow each other in time stop the command, and its remedy and the draft join them', async () => {
    const lake = lakeOf((day) => `batch=${100 + day}`)
    await expect(readPath(lake)).rejects.toThrow('"ignore: ["batch"]"')
    for (const { parts } of [await readPath(lake, 'ignore: [batch]'), await drafted('', lake)])
      expect(parts.map(({ train, part }) => `${train} ${part}`)).toEqual(['401 401', '402 402'])
  })

  it('a vehicle that begins late in the time of another stops the command, and one that follows it does not', async () => {
    const tableWith = (fromMinute: number) =>
      tableOf('time,Fahrzeug,x [1]', 3000, (row) =>
        row < 2000 ? `${at(60 * row)},A,${row}` : `${at(60 * (row - 2000 + fromMinute) + 30)},B,${-row}`,
      )
    await expect(read(tableWith(1200))).rejects.toThrow('"Fahrzeug" holds both "A" and "B"')
    expect((await read(tableWith(2000))).frames).toHaveLength(3000)
  })

  it('a field that first comes late in JSON Lines is read', async () => {
    const record = (row: number) => ({
      t: at(row),
      note: 'x'.repeat(400),
      'x [1]': 1,
      'y [1]': row === 3999 ? 7 : undefined,
    })
    const lines = tableOf('', 4000, (row) => JSON.stringify(record(row)))
    expect(valuesOf((await read(lines, 'time: { column: t }\ntrain: T\npart: P')).frames, 'y').at(-1)).toBe(7)
  })

  it('lists of names and values that differ in length are rejected', async () => {
    const lines = tableOf('', 2, (row) =>
      JSON.stringify({ time: at(row), n: ['a', 'b'].slice(row), v: [1, 2], other: [0] }),
    )
    const { frames, rejected } = await read(lines, 'long: { signal: { column: n }, value: v, unit: 1 }')
    expect([valuesOf(frames, 'b'), rejected]).toMatchObject([[2], [{ code: 'bad-row', position: 3 }]])
  })

  it('a channel follows a time column of its own', async () => {
    const table = tableOf('time,a [1],b time,b [1]', 4, (row) => `${at(60 * row)},${row},${at(60 * row + 600)},${row}`)
    const { frames } = await read(table)
    const withB = frames.filter((frame) => !Number.isNaN(valuesOf([frame], 'b')[0]))
    expect(secondsOf(withB)).toEqual([600, 660, 720, 780])
  })

  it('a counter that wraps is counted on', async () => {
    const table = tableOf('ms,x [1]', 200, (row) => `${(1000 * row) % 2 ** 16},${row}`)
    const { frames } = await read(table, `time: { column: ms, format: milliseconds, origin: '${at(0)}' }`)
    expect(secondsOf(frames)).toEqual(valuesOf(frames, 'x'))
  })

  it('a clock that jumps back stops the command', async () => {
    const table = tableOf('time,x [1]', 200, (row) => `${at(row < 100 ? 10 * row : 10 * row - 603)},${row}`)
    await expect(read(table)).rejects.toThrow('the time jumps back')
  })
})

describe('cells', () => {
  it('may repeat their unit, or give one that converts', async () => {
    const { frames } = await read(`time,speed\n${at(0)},72 km/h\n${at(1)},72 km/h\n${at(2)},10 m/s\n`)
    expect([frames[0].channels[0].unit, valuesOf(frames, 'speed')]).toEqual(['km/h', [72, 72, 36]])
  })

  it('are missing where a flag says that they are bad', async () => {
    const table = `time,a [1],a quality,b [1],code\n${at(0)},1,Good,2,192\n${at(1)},3,Bad,4,192\n${at(2)},5,Good,6,0\n${at(3)},7,Good,8,192\n${at(4)},9,Good,1,192\n`
    const plain = await read(table, 'ignore: [code]')
    expect([valuesOf(plain.frames, 'a'), valuesOf(plain.frames, 'b')]).toEqual([
      [1, NaN, 5, 7, 9],
      [2, 4, 6, 8, 1],
    ])
    const mapped = await read(table, 'channels: { b: { quality: { column: code, good: [192] } } }')
    expect(valuesOf(mapped.frames, 'b')).toEqual([2, 4, NaN, 8, 1])
  })

  it('cost only themselves in JSON Lines, where NaN may be bare', async () => {
    const lines = [`{"time":"${at(0)}","a [1]":NaN,"b [1]":2}`, `{"time":"${at(1)}","a [1]":3,"b [1]":4}`, '{"time":']
    const { frames, rejected } = await read(lines.join('\n'))
    expect([valuesOf(frames, 'a'), valuesOf(frames, 'b')]).toEqual([
      [NaN, 3],
      [2, 4],
    ])
    expect(rejected).toMatchObject([
      { code: 'bad-cell', position: 1 },
      { code: 'bad-row', position: 3 },
    ])
  })
})

describe('forms', () => {
  const exactSeconds = Array.from({ length: 40 }, (_, row) => (1100 * row) / 1000)

  it("reads openpyxl's workbook to the millisecond, and reports an error cell with its row", async () => {
    const { frames, rejected } = await readPath(fixture('export.xlsx'))
    expect(secondsOf(frames)).toEqual(exactSeconds)
    expect(valuesOf(frames, 'A1.temperature').slice(4, 7)).toEqual([41, NaN, 41.5])
    expect(rejected).toMatchObject([{ position: 9, reason: expect.stringContaining('#DIV/0!') }])
  })

  const workbookOf = (rows: string) =>
    zipSync({
      'xl/workbook.xml': strToU8(
        '<workbook xmlns:r="r"><sheets><sheet name="a" sheetId="1" r:id="r1"/></sheets></workbook>',
      ),
      'xl/_rels/workbook.xml.rels': strToU8(
        '<Relationships><Relationship Id="r1" Target="s.xml" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet"/></Relationships>',
      ),
      'xl/s.xml': strToU8(`<worksheet><sheetData>${rows}</sheetData></worksheet>`),
    })
  const textCell = (text: string) => `<c t="inlineStr"><is><t>${text}</t></is></c>`

  it('reads a workbook whose cells give no addresses', async () => {
    const rows = `<row>${textCell('time')}${textCell('x [1]')}</row><row>${textCell(at(0))}<c><v>7</v></c></row>`
    expect(valuesOf((await read(workbookOf(rows))).frames, 'x')).toEqual([7])
  })

  it('reads a large workbook in slices, with its line numbers and its late columns', async () => {
    // Each reading is followed by an empty row and a missing one, so that a slice may end in either.
    const rowOf = (row: number) =>
      `<row r="${3 * row + 2}">${textCell(at(row))}${row === 2990 ? textCell('Off') : `<c><v>${row}</v></c>`}` +
      `${row === 2999 ? '<c><v>7</v></c>' : ''}</row><row>${' '.repeat(1000)}</row>`
    const head = `<row>${['time', 'x [1]', 'y [1]'].map(textCell).join('')}</row>`
    const { frames, rejected } = await read(
      workbookOf(head + Array.from({ length: 3000 }, (_, row) => rowOf(row)).join('')),
    )
    expect(valuesOf(frames, 'x')).toEqual(Array.from({ length: 3000 }, (_, row) => (row === 2990 ? NaN : row)))
    expect([valuesOf(frames, 'y').at(-1), rejected]).toMatchObject([7, [{ code: 'bad-cell', position: 3 * 2990 + 2 }]])
  })

  it('refuses a workbook, or JSON Lines, that is past the limits', async () => {
    await expect(read(workbookOf('<row r="1000000"><c r="XFD1000000"><v>1</v></c></row>'))).rejects.toThrow(
      'which is the limit',
    )
    const wide = Object.fromEntries(Array.from({ length: 5000 }, (_, index) => [`f${index}`, 1]))
    await expect(read(JSON.stringify(wide))).rejects.toThrow('more fields than the limit')
  })

  it("reads Arrow's time of day beside a date", async () => {
    expect(secondsOf((await readPath(fixture('date-and-time.parquet'))).frames)).toEqual(exactSeconds)
  })

  it('takes names and units from several header rows', async () => {
    const { frames } = await read(`time,1,2\n,speed,ambient\n,REAL,REAL\n,km/h,°C\n${at(0)},80,-3\n`)
    expect(frames[0].channels.map(({ name, unit }) => `${name} ${unit}`)).toEqual(['speed km/h', 'ambient °C'])
  })

  it('allows for a last header that has no cells', async () => {
    const { frames, rejected } = await read(tableOf('time,x [1],Comment', 3, (row) => `${at(row)},${row}`))
    expect([valuesOf(frames, 'x'), rejected]).toEqual([[0, 1, 2], []])
  })

  it.each([
    ['MDF     4.10    ', 'ASAM MDF'],
    ['TDSm0000', 'TDMS'],
    ['[\n{"time": 1}\n]', 'one JSON document'],
    ['<?xml version="1.0"?>', 'XML'],
  ])('names the format of %j', async (content, name) => {
    await expect(read(content)).rejects.toThrow(new RegExp(`${name}.*, which is not read`))
  })
})
