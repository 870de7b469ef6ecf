import { describe, expect, it } from 'vitest'
import { at, drafted, folderOf, noisy, read, readPath, START_MICROS, tableOf, valuesOf } from './files.ts'

const missingOf = (values: number[]) => [...values.keys()].filter((row) => Number.isNaN(values[row]))
const flagged = (header: string, good: string, bad: string) =>
  tableOf(`time,x [1],${header}`, 9, (row) => `${at(row)},${noisy(row)},${row === 4 ? bad : good}`)

describe('a flag that no mapping names', () => {
  it.each([
    ['StatusCode', 'Good', 'BadSensorFailure'],
    ['x_Q', 'Good', 'Uncertain'],
    ['x valid', '1', '0'],
  ])('is followed under %s', async (header, good, bad) => {
    expect(missingOf(valuesOf((await read(flagged(header, good, bad))).frames, 'x'))).toEqual([4])
  })

  it.each([
    ['Quality', '192', '0'],
    ['Quality', '0x00000000', '0x808C0000'],
    ['Qualität', 'gut', 'schlecht'],
    ['Status', 'Good', 'Bad'],
  ])('stops the command under %s with %s and %s, and the draft settles it', async (header, good, bad) => {
    const table = flagged(header, good, bad)
    await expect(read(table)).rejects.toThrow(`line 6: "${header}"`)
    expect(missingOf(valuesOf((await drafted(table)).frames, 'x'))).toEqual([4])
    expect(missingOf(valuesOf((await read(table, `ignore: [${header}]`)).frames, 'x'))).toEqual([])
  })

  it('is only noted where the mapping lists the channels, and says nothing if it never changes', async () => {
    const { notes } = await read(flagged('Quality', '192', '0'), 'channels: { x: {} }')
    expect(notes).toEqual([expect.stringContaining('"Quality" holds several flags')])
    expect((await read(flagged('Quality', '192', '192'))).notes).toEqual([])
  })

  it.each(['Quality', 'Quality.1'])('belongs to the column before it where the next is headed %s', async (second) => {
    const flag = (isBad: boolean) => (isBad ? 'Bad' : 'Good')
    const line = (row: number) => `${at(row)},${noisy(row)},${flag(row === 2)},${noisy(row + 1)},${flag(row === 5)}`
    const table = tableOf(`time,a [1],Quality,b [1],${second}`, 9, line)
    for (const { frames } of [await read(table), await drafted(table)])
      expect(['a', 'b'].map((name) => missingOf(valuesOf(frames, name)))).toEqual([[2], [5]])
  })
})

describe('clocks', () => {
  const GPS_ROLLOVER_SECONDS = 1024 * 7 * 86_400
  const rolledOver = (row: number) => `${at(60 * row - (row < 30 ? 0 : GPS_ROLLOVER_SECONDS))},${row}`

  it('stop the command where one falls back by years', async () => {
    await expect(read(tableOf('time,x [1]', 40, rolledOver))).rejects.toThrow('jumps back by over a year. Row 2 ')
  })

  it.each([1, -1])('may leave a gap of years in a file that is sorted, in direction %d', async (direction) => {
    const line = (row: number) => `${at(direction * (60 * row + (row < 20 ? 0 : 7e7)) - 8e7)},${row}`
    expect((await read(tableOf('time,x [1]', 40, line))).frames).toHaveLength(40)
  })

  it('stop the command where the rows are stamped on arrival, and the draft takes the other time', async () => {
    const line = (row: number) =>
      `${at(600 * Math.ceil((row + 1) / 10) + (row % 10) / 250)},${at(60 * row)},${noisy(row)}`
    const table = tableOf('timestamp,device,x [1]', 60, line)
    await expect(read(table)).rejects.toThrow('time: { column: "device" }')
    const { frames } = await drafted(table)
    expect(frames.map(({ start }) => start - START_MICROS)).toEqual(Array.from({ length: 60 }, (_, row) => 60e6 * row))
    expect((await read(table.replace('timestamp,device', 'received,time'))).frames).toHaveLength(60)
  })

  const twoFiles = (offsetSeconds: number, second = 'x') => {
    const fileAt = (name: string, offset: number) =>
      tableOf(`time,speed [km/h],${name} [1]`, 40, (row) => `${at(60 * row + offset)},80,${noisy(row)}`)
    return readPath(folderOf({ 'a.csv': fileAt('x', 0), 'b.csv': fileAt(second, offsetSeconds) }), 'train: T\npart: P')
  }

  it('stop the command where two loggers write files for one part', async () => {
    await expect(twoFiles(23)).rejects.toThrow(/[ab].csv both give readings of "P"/)
  })

  it('may take turns in the shards of one recording, and in the files of other sensors', async () => {
    expect((await twoFiles(30)).frames).toHaveLength(80)
    expect((await twoFiles(23, 'y')).parts).toHaveLength(1)
  })
})
