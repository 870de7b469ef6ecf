import { expect, it } from 'vitest'
import { parseMapping } from '../../ingest/index.ts'
import { read, valuesOf } from '../ingest/files.ts'
import { blocksOf } from './blocks.ts'

const PAGE = 'docs/guides/mappings.md'
const [wholeTrain, changes] = blocksOf(PAGE, 'csv')
const mappings = blocksOf(PAGE, 'yaml')
const mappingWith = (key: string) => mappings.find((text) => text.includes(key))!.replace('version: 1', '')

it('shows only valid mappings', () => {
  expect(mappings.map((text) => parseMapping(text, PAGE).version)).toEqual([1, 1, 1, 1, 1, 1])
})

it('reads the export with one row for a whole train', async () => {
  const { frames, rejected } = await read(wholeTrain, mappingWith('header:'))
  const rows = frames.map(({ train, part, channels }) => [train, part, ...channels.map(({ samples }) => samples[0])])
  expect(rejected).toEqual([])
  expect(rows).toEqual([
    ['ET 4711', 'C1/B1', 120, 41, 42],
    ['ET 4711', 'C1/B2', 120, 38, 39],
    ['ET 4711', 'C1/B1', 124, 43, 44],
    ['ET 4711', 'C1/B2', 124, 40, 41],
  ])
})

it('reads the export that is logged on change', async () => {
  const { frames, rejected } = await read(changes, mappingWith('onChange:'))
  expect(valuesOf(frames, 'speed')).toEqual([120, 120, 124, 124, 124, 118])
  expect(valuesOf(frames, 'A1.temperature')).toEqual([41, 41, 41, 42, NaN, NaN])
  expect(rejected).toMatchObject([{ code: 'bad-cell', position: 6 }])
})
