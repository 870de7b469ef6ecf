import { describe, expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { ChangeLogCheck } from '../../workflows/bridge/change-log-check.ts'
import { bridged } from '../workflows/bridge/in-memory.ts'
import { read, START_MICROS, valuesOf } from './files.ts'

const MINUTE_MICROS = 60e6
const at = (minute: number) => new Date((START_MICROS + minute * MINUTE_MICROS) / 1000).toISOString()
const LONG = `train: T1\npart: b1\ntime: { column: time, period: 1m }\nlong: { signal: { column: tag }, value: value }
channels: { a: { unit: 1 }, b: { unit: 1 }, c: { unit: 1, optional: true } }`

type Change = readonly [minute: number, tag: string, value: number | string]
const asCsv = (changes: readonly Change[]) =>
  ['time,tag,value', ...changes.map(([minute, ...rest]) => [at(minute), ...rest].join()), ''].join('\n')
const asJson = (changes: readonly Change[]) =>
  changes.map(([minute, tag, value]) => JSON.stringify({ time: at(minute), tag, value }))

describe.each([
  ['a file', async (changes: Change[], mapping: string) => (await read(asCsv(changes), mapping)).frames],
  ['a topic', async (changes: Change[], mapping: string) => (await bridged(mapping, asJson(changes))).frames],
])('in %s, a value', (_name, framesOf) => {
  const mapping = `${LONG}\nonChange: { hold: 4m, silence: 3m }`
  const busy = Array.from({ length: 7 }, (_, minute): Change => [minute, 'a', minute])

  it('holds until the next, and is missing once it is older than the hold', async () => {
    expect(valuesOf(await framesOf([[0, 'b', 5], [1, 'b', 6], ...busy], mapping), 'b')).toEqual([5, 6, 6, 6, 6, 6, NaN])
  })

  it('is not held past a cell that says it is bad', async () => {
    expect(valuesOf(await framesOf([[0, 'b', 5], [2, 'b', 'Comm Fail'], [5, 'b', 7], ...busy], mapping), 'b')).toEqual([
      5,
      5,
      NaN,
      NaN,
      NaN,
      7,
      7,
    ])
  })

  it('is not held through a silence of the whole part', async () => {
    const frames = await framesOf(
      [
        [0, 'a', 1],
        [0, 'b', 5],
        [2, 'a', 2],
        [6, 'a', 3],
      ],
      mapping.replace('4m', '1h'),
    )
    expect(frames.map(({ start }) => (start - START_MICROS) / MINUTE_MICROS)).toEqual([0, 1, 2, 6])
    expect(valuesOf(frames, 'b')).toEqual([5, 5, 5, NaN])
  })
})

/** Three signals that wander in whole units. */
function wandering(seed: number) {
  const random = new Random(seed)
  const values = [20, 40, 60]
  return Array.from({ length: 600 }, () =>
    values.map((_value, index) => Math.round((values[index] += 0.4 * random.normal()))),
  )
}
const changesOf = (rows: number[][]) =>
  rows.flatMap((row, minute) =>
    row.flatMap((value, index): Change[] =>
      value === rows[minute - 1]?.[index] ? [] : [[minute, 'abc'[index], value]],
    ),
  )

it.each([1, 2, 3])(
  'recognises a log of changes with no mapping, and gives back what was sampled (seed %i)',
  async (seed) => {
    const rows = wandering(seed)
    const cells = rows.map((row, minute) =>
      row.map((value, index) => (value === rows[minute - 1]?.[index] ? '' : value)),
    )
    const lines = cells.flatMap((row, minute) => (row.join('') === '' ? [] : [at(minute), ...row].join()))
    const { frames, notes } = await read(['time,a [1],b [1],c [1]', ...lines, ''].join('\n'))
    expect(notes).toEqual([expect.stringContaining('onChange: { hold:')])
    expect(valuesOf(frames, 'b')).toEqual(rows.slice(0, changesOf(rows).at(-1)![0] + 1).map((row) => row[1]))
  },
)

it('finds a hold that does not hide a sensor that was dead and came back', async () => {
  const rows = [...wandering(1), ...wandering(2), ...wandering(3), ...wandering(4)]
  const isDead = (minute: number, index: number) => index === 1 && minute >= 600 && minute < 1800
  const cellsOf = (row: number[], minute: number) =>
    row.map((value, index) => (isDead(minute, index) || value === rows[minute - 1]?.[index] ? '' : value))
  const lines = rows.map(cellsOf).flatMap((row, minute) => (row.join('') === '' ? [] : [at(minute), ...row].join()))
  const { frames } = await read(['time,a [1],b [1],c [1]', ...lines, ''].join('\n'))
  expect(valuesOf(frames, 'b').slice(720, 1800).every(Number.isNaN)).toBe(true)
  expect([...valuesOf(frames, 'b').slice(0, 600), ...valuesOf(frames, 'a')]).not.toContain(NaN)
})

it('does not hold a sampled signal over its dropouts', async () => {
  const random = new Random(4)
  const rows = wandering(4).map((row) => row.map((value) => (random.next() < 0.3 ? NaN : value)))
  const lines = rows.map((row, minute) => [at(minute), ...row].join().replaceAll('NaN', ''))
  const { frames } = await read(['time,a [1],b [1],c [1]', ...lines, ''].join('\n'))
  expect(valuesOf(frames, 'b')).toEqual(rows.map((row) => row[1]))
})

it('stops a bridge whose mapping does not say that its topic is a log of changes', async () => {
  const rows = wandering(1)
  const sampled = rows.flatMap((row, minute) => row.map((value, index): Change => [minute, 'abc'[index], value]))
  const check = async (changes: Change[]) => {
    const frames = changes.map(([minute, name, value]) => ({
      train: 'T1',
      part: 'b1',
      start: START_MICROS + minute * MINUTE_MICROS,
      durationMicros: MINUTE_MICROS,
      channels: [{ name, unit: '1', samples: Float32Array.of(Number(value)) }],
    }))
    new ChangeLogCheck(MINUTE_MICROS).add(frames)
  }
  await expect(check(changesOf(rows))).rejects.toThrow('Add "onChange: { hold:')
  await expect(check(sampled)).resolves.toBeUndefined()
})
