import { expect, it } from 'vitest'
import { read, START_MICROS, tableAt, valuesOf } from './files.ts'

const [AT_8, AT_9] = ['2026-03-01 08:00', '2026-03-01 09:00']
const LONG = 'long: { signal: { column: tag }, value: value }'

it.each<[string, string, RegExp]>([
  [
    'joined tables whose columns differ in order',
    `time,a [g],b [g]\n${AT_8},1,2\ntime,b [g],a [g]\n${AT_9},2,1`,
    /line 3: a second header has other columns/,
  ],
  [
    'joined tables whose units differ',
    `time,a [°C]\n${AT_8},1\n\nPart two\ntime,a [°F]\n${AT_9},34`,
    /line 5: a second header/,
  ],
  [
    'joined tables whose rows of units differ',
    `time,a\n,°C\n${AT_8},1\ntime,a\n,°F\n${AT_9},34`,
    /line 5: a second header has other units/,
  ],
  ['a zone in the header', `time (CET),a [g]\n${AT_8},1`, /line 2: the times are headed "CET"/],
  ['an offset in the header', `time [UTC+01:00],a [g]\n${AT_8},1`, /headed "UTC\+01:00"/],
  ['dates in both orders', 'time,a [g]\n03.01.2026 08:00,1\n03.13.2026 08:00,2', /line 3: .* is month-first/],
  [
    'several vehicles under one name',
    `time,Vehicle,a [g]\n${AT_8},T1,1\n${AT_9},T2,2`,
    /line 3: "Vehicle" holds both "T1" and "T2"/,
  ],
  ['several bogies under one name', `time,train,Bogie,a [g]\n${AT_8},T1,B1,1\n${AT_9},T1,B2,2`, /Head it "part"/],
  ['a long table with no mapping', `time,tag,value [°C]\n${AT_8},T1,1\n${AT_9},T2,2`, /needs a mapping with "long"/],
])('stops at %s', async (_name, table, message) => {
  await expect(read(table)).rejects.toThrow(message)
})

it('reads those tables once the mapping settles them', async () => {
  const zoned = await read(`time (CET),a [g]\n${AT_8},1`, 'time: { zone: Europe/Berlin }')
  expect(zoned.frames[0].start).toBe(Date.UTC(2026, 2, 1, 7) * 1000)
  const dated = await read('time,a [g]\n03.01.2026,1\n13.03.2026,2', 'time: { format: month-first }')
  expect([dated.frames[0].start, dated.rejected[0].position]).toEqual([Date.UTC(2026, 2, 1) * 1000, 3])
  const named = await read(`time,Vehicle,a [g]\n${AT_8},T1,1\n${AT_9},T2,2`, 'train: { column: Vehicle }')
  expect(named.frames.map(({ train }) => train)).toEqual(['T1', 'T2'])
  expect((await read(`time (UTC),Vehicle,a [g]\n${AT_8},T1,1\n${AT_9},T1,2`)).notes).toEqual([
    'Column "Vehicle" is not a channel, and was not read.',
  ])
})

it('takes units from a row under the header, also where both come again', async () => {
  const head = 'train,time,speed,A1.temperature,shaft\n-,hh:mm,[km/h],°F,1/min\n'
  const { frames, rejected } = await read(`${head}T1,${AT_8},90,104,900\n${head.toLowerCase()}T1,${AT_9},80,113,800`)
  expect(rejected).toEqual([])
  expect(frames[0].channels.map(({ unit }) => unit)).toEqual(['km/h', '°F', '1/min'])
  expect(valuesOf(frames, 'A1.temperature')).toEqual([104, 113])
})

it('notes an unread column of a long table, and names that look alike', async () => {
  const { notes } = await read(`time,train,tag,value [g],remark\n${AT_8},ICE 1,a,1,dry\n${AT_9},ice1,a,0,wet`, LONG)
  expect(notes).toContain('Column "remark" is not in the mapping, and was not read.')
  expect(notes).toContainEqual(expect.stringMatching(/^"ICE 1 a" and "ice1 a" differ only in case or spacing/))
})

it.each(['202-03-01T08:01:00Z', '202-03-2026 08:01'])('rejects the row dated %s', async (time) => {
  const { rejected } = await read(`time,x [1]\n2026-03-01T08:00:00Z,1\n${time},2\n`)
  expect(rejected).toMatchObject([{ code: 'bad-row', position: 3 }])
})

it.each([
  ['41.75\n', []],
  ['41.75', []],
  ['4\n', []],
  ['4', [expect.stringMatching(/line 3: the file ends in "4" with no line break/)]],
])('says so where a table may have been cut inside its last number: %j', async (end, expected) => {
  const { frames, notes } = await read(`time,x [1]\n2026-03-01T08:00Z,41.25\n2026-03-01T08:01Z,${end}`)
  expect([frames.length, notes]).toEqual([2, expected])
})

it.each([
  ['car2/bogie1', []],
  ['trailer', []],
  ['car2/bog', [expect.stringMatching(/line 3: the file ends in "car2\/bog" with no line break/)]],
])('says so where a table may have been cut inside its last name: %j', async (end, expected) => {
  const { notes } = await read(`time,x [1],part\n2026-03-01T08:00Z,1,car1/bogie10\n2026-03-01T08:01Z,2,${end}`)
  expect(notes).toEqual(expected)
})

it('says so where a table may have been cut inside its last time', async () => {
  const { notes } = await read('x [1],time (UTC)\n1,2026-03-01 08:00:15\n2,2026-03-01 08:01')
  expect(notes).toEqual([expect.stringContaining('the file ends in "2026-03-01 08:01"')])
})

it("rejects only the row of a long table that lacks its unit, with that row's line", async () => {
  const mapping = 'long: { signal: { column: tag }, value: value, unit: { column: unit } }'
  const { frames, rejected } = await read(`time,tag,value,unit\n${AT_8},a,1,g\n${AT_9},a,2,`, mapping)
  expect(valuesOf(frames, 'a')).toEqual([1])
  expect(rejected).toMatchObject([{ position: 3, reason: expect.stringContaining('gives "a" no unit') }])
})

/** The rows from which decimal marks are judged hold only whole numbers. */
const afterWholeNumbers = (...cells: string[]) =>
  [
    tableAt(Array.from({ length: 1000 }, (_, row) => row * 1e6)),
    ...cells.map((cell, row) => `${START_MICROS + (1000 + row) * 1e6},"${cell}"`),
    '',
  ].join('\n')

it('keeps to the decimal point once it has read one, even where that could have grouped thousands', async () => {
  const { frames, rejected } = await read(afterWholeNumbers('1.125', '1,5', '1.125'))
  expect(valuesOf(frames, 'x').slice(1000)).toEqual([1.125, NaN, 1.125])
  expect(rejected).toMatchObject([{ position: 1003 }])
})

it('names the line of a late number that can be read both ways', async () => {
  await expect(read(afterWholeNumbers('1,125'))).rejects.toThrow(/line 1002: "1,125" may have a decimal mark/)
})
