import { describe, expect, it } from 'vitest'
import { draftMapping, mappingJsonSchema, parseMapping, recordMapper } from '../../ingest/index.ts'
import { describeWithReference, referencePath } from '../support/reference.ts'
import { fileOf, folderOf, read, readPath, START_MICROS, valuesOf } from './files.ts'

it.each([
  ['version: 2', /line 1: version: This release reads "version: 1"/],
  ['version: 1\ntime:\n  column: a\n  zome: UTC', /line 4: time: Unrecognized key: "zome"/],
  ['version: 1\ntime:\n  zone: Mars/Olympus', /line 3: time.zone: Name a zone/],
  ['version: 1\nchannels:\n  a:\n    unit: g\n    scale: big', /line 5: channels.a.scale: .*expected number/],
  ['version: 1\n\npart:\n  file: "("', /line 4: part.file: This is not a regular expression/],
  ['version: 1\npart:\n  colum: a', /line 3: part: Unrecognized key: "colum"/],
  ['version: 1\nchannels:\n  a: {}\n  a: {}', /line 4: Map keys must be unique/],
  ['version: 1\nchannels:\n  a:\n    unit:', /line 4: channels.a.unit: This is empty/],
  ['', /line 1: the mapping: This is empty/],
])('names the line of a mistake in %j', (text, message) => {
  expect(() => parseMapping(text, 'm.yaml')).toThrow(message)
})

it('has a JSON Schema that closes every object', () => {
  expect(mappingJsonSchema()).toMatchObject({
    required: ['version'],
    additionalProperties: false,
    properties: { channels: { additionalProperties: { additionalProperties: false } } },
  })
})

it('reads only mapped columns, with scale, offset, markers and decibels', async () => {
  const { frames } = await read(
    'Time,Raw,Peak,junk\n2026-03-01,512,10,?\n2026-03-02,-999.0,BAD,?',
    `table: { missing: [-999] }
channels:
  heat: { column: raw, unit: Cel, scale: 0.5, offset: -200 }
  knock: { column: 3, unit: dB, decibelsOver: 0.1, missing: [bad] }
  spare: { unit: 1, optional: true }`,
  )
  expect(frames.map((frame) => frame.channels.map(({ samples }) => samples[0]))).toEqual([
    [56, 40],
    [NaN, NaN],
  ])
})

it.each([
  ['channels: { x: { column: hot, unit: Cel } }', /line 1: there is no column "hot".*channels.x/],
  ['channels: { x: { column: heat, unit: Cel } }', /the table gives "x" in degF, and the mapping in Cel/],
  ['part: { file: "bogie\\\\d" }', /"a.csv" does not match "part.file"/],
  ['time: { format: seconds }', /need a start/],
])('stops where %s does not fit the table', async (mapping, message) => {
  await expect(read('time,heat [degF]\n2026-03-01,1', mapping)).rejects.toThrow(message)
})

it('takes names, the origin and labels from paths and columns', async () => {
  const table = 'car,x [1]\n3,1\n3,2\n3,3'
  const { frames, labels } = await readPath(
    folderOf({ 'T7/ok_20260301_090000.csv': table, 'T7/worn_20260302_090000.csv': table }),
    `time: { period: 10s, zone: Europe/Berlin, origin: { file: '\\d{8}_\\d{6}' } }
train: { file: '([^/]+)/[^/]+$' }
part: { template: 'car{Car}/bogie1' }
labels: { condition: { file: '^[a-z]+', values: { ok: healthy, worn: wear } }, component: A1 }`,
  )
  expect(frames[1]).toMatchObject({ train: 'T7', part: 'car3/bogie1', start: START_MICROS + 10e6 })
  expect(labels).toMatchObject([
    { status: 'healthy', condition: null, component: null, fromMicros: START_MICROS, group: 'ok_20260301_090000' },
    { status: 'faulty', condition: 'wear', component: 'A1', toMicros: START_MICROS + 86_430e6 },
  ])
})

it('labels each stretch of a column, and leaves empty cells unlabelled', async () => {
  const rows = ['0.0', '0', '', '1', '2'].map((mark, row) => `${START_MICROS + row * 1e6},1,${mark}`)
  const mapping = 'labels: { status: { column: mark, values: { 0: healthy, 1: faulty } } }'
  const { labels, rejected } = await read(`time,x [1],mark\n${rows.join('\n')}`, mapping)
  expect(labels.map((label) => [label.status, label.fromMicros - START_MICROS, label.toMicros - START_MICROS])).toEqual(
    [
      ['healthy', 0, 2e6],
      ['faulty', 3e6, 4e6],
    ],
  )
  expect(rejected).toMatchObject([{ position: 6, reason: expect.stringContaining('"2" is not among') }])
})

it.each([
  ['counted rows, one of them bad', '1\nx\n1', '{ rateHz: 1, origin: 2026-03-01T08:00Z }', [0, 2]],
  [
    'coarse stamps',
    '2026-03-01 08:00:00\n2026-03-01 08:00:00\n2026-03-01 08:01:00',
    '{ column: 1, rateHz: 2 }',
    [0, 0.5, 60],
  ],
  ['midnight', '23:59:59\n00:00:01', '{ column: 1, origin: 2026-03-01 }', [57_599, 57_601]],
  ['spreadsheet days', '46082.3333333333\n46082.375', '{ column: 1, format: excel }', [0, 3600]],
  ['short years', '1/3/26 8:00', '{ column: 1, format: day-first }', [0]],
])('times %s', async (_name, rows, time, seconds) => {
  const text = rows.replaceAll(/^.*$/gm, (row) => `${row},${row === 'x' ? row : 1}`)
  const { frames } = await read(text, `table: { header: none }\ntime: ${time}\nchannels: { x: { column: 2, unit: 1 } }`)
  expect(frames.map(({ start }) => (start - START_MICROS) / 1e6)).toEqual(seconds)
})

it('lets each part pass midnight on its own', async () => {
  const rows = ['a', 'b'].flatMap((part) => ['08:00', '16:00', '00:00'].map((time) => `${time},${part},1`))
  const { frames } = await read(`time,part,x [1]\n${rows.join('\n')}`, 'time: { origin: 2026-03-01 }')
  expect(frames.map(({ start }) => (start - START_MICROS) / 3600e6)).toEqual([0, 0, 8, 8, 16, 16])
})

it('reads a long table as its wide twin, and says what it passed over', async () => {
  const long = await read(
    'time,tag,value,unit\n2026-03-01,V,80,km/h\n2026-03-02,v,90,km/h\n2026-03-01,door,open,\n2026-03-02,T,1,K\n2026-03-01,T,2,K',
    `long: { signal: { column: tag }, value: value, unit: { column: unit } }
channels: { speed: { signal: V }, ambient: { signal: T } }`,
  )
  expect(long.frames).toEqual((await read('time,speed [km/h],ambient [K]\n2026-03-01,80,2\n2026-03-02,90,1')).frames)
  expect(long.notes).toContainEqual(expect.stringContaining('"door" is not in the mapping'))
})

describe('a draft', () => {
  const readByDraft = async (path: string) => readPath(path, (await draftMapping(path)).replace('version: 1', ''))

  it.each([
    ['Log\nDatum;Zeit;Train ID;"x: #1 (bar)";note\n01.03.2026;08:00:00;T1;1,5;ok', 'x: #1', 'T1'],
    ['ts,vehicle,sensor,value,unit\n1772352000,T1,Speed,1.5,km/h', 'speed', 'T1'],
    ['2026-03-01T08:00:00Z,word,1.5', 'column3', 'a'],
  ])('reads %j as it stands', async (text, channel, train) => {
    const { frames } = await readByDraft(fileOf(text))
    expect(frames).toMatchObject([{ train, start: START_MICROS }])
    expect(valuesOf(frames, channel)).toEqual([1.5])
  })

  it('leaves empty what only the owner knows', async () => {
    await expect(readByDraft(fileOf('time;speed\n01/02/2026;1,234'))).rejects.toThrow(
      /table.decimal: This is empty[^]*time.format: This is empty[^]*channels.speed.unit: This is empty/,
    )
  })

  describeWithReference('of a public recording', 'data/pronostia', () => {
    it('reads all its rows, and leaves out the remaining life', async () => {
      const { frames } = await readByDraft(referencePath('data/pronostia/bearing3_3.csv'))
      expect(frames).toHaveLength(434)
      expect(frames[0].channels.map(({ name }) => name).join()).toMatch(/^temp_c,h_rms_g/)
    })
  })
})

describe('one record', () => {
  const mapping = `version: 1
time: { column: at, rateHz: 4 }
train: { column: unit.id }
part: car1/bogie1
channels: { lateral: { column: acc.y, unit: g }, speed: { unit: m/s, missing: [-1] } }`
  const frameOf = recordMapper(parseMapping(mapping, 'm.yaml'))

  it('becomes a frame, with lists as samples', () => {
    const expected = {
      train: '7',
      part: 'car1/bogie1',
      start: START_MICROS,
      durationMicros: 750_000,
      channels: [
        { name: 'lateral', unit: 'g', samples: Float32Array.of(1, NaN, 2.5) },
        { name: 'speed', unit: 'm/s', samples: Float32Array.of(NaN) },
      ],
    }
    const record = { unit: { id: 7 }, acc: { y: [1, null, '2.5'] }, speed: -1 }
    expect(frameOf({ ...record, at: START_MICROS / 1000 })).toEqual({ frames: [expected], problems: [] })
    expect(frameOf({ ...record, at: '2026-03-01T08:00:00Z' }).frames).toEqual([expected])
  })

  it.each([
    [[], /not a record/],
    [{ at: 5, unit: { id: 7 }, speed: 1 }, /time.format/],
    [{ at: START_MICROS, speed: 1 }, /names no train/],
    [{ at: START_MICROS, unit: { id: 7 } }, /none of the mapped fields/],
  ])('%j is refused', (record, message) => {
    expect(() => frameOf(record)).toThrow(message)
  })

  it('loses only the field that is not a number', () => {
    const { frames, problems } = frameOf({ at: START_MICROS, unit: { id: 7 }, acc: { y: 2 }, speed: {} })
    expect(frames[0].channels.map(({ samples }) => samples[0])).toEqual([2, NaN])
    expect(problems).toMatchObject([{ code: 'bad-cell', reason: expect.stringContaining('not a number') }])
  })

  it('needs a mapping that says how long a reading lasts', () => {
    expect(() => recordMapper({ version: 1 })).toThrow(/time.rateHz/)
  })
})
