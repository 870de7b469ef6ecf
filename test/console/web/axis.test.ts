import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { extentOf, timeAxis, valueAxis } from '../../../console/web/axis.ts'
import { conditionWordsOf, formatShare, wordsOf } from '../../../console/web/format.ts'
import { quantityOf } from '../../../console/web/quantities.ts'

test('a value axis holds its data, with a few ticks that all read differently', async () => {
  const value = fc.tuple(fc.integer({ min: -999_999, max: 999_999 }), fc.integer({ min: -20, max: 20 }))
  await fc.assert(
    fc.property(fc.array(value, { maxLength: 3 }), (pairs) => {
      const values = pairs.map(([digits, power]) => digits * 10 ** power)
      const { at, ticks } = valueAxis(extentOf([values]), [0, 1], 6)
      for (const each of values) expect(Math.abs(at(each) - 0.5)).toBeLessThan(0.500001)
      expect(ticks.length >= 2 && ticks.length <= 9).toBe(true)
      expect(new Set(ticks.map(({ label }) => label)).size).toBe(ticks.length)
    }),
    { seed: 1, numRuns: 500 },
  )
})

test('a time axis has a few ticks, from a millisecond to a decade', () => {
  const start = Date.UTC(2026, 5, 1, 7, 13) * 1000
  for (let spanMicros = 1000; spanMicros < 4e14; spanMicros *= 3) {
    const { length } = timeAxis([start, start + spanMicros], [0, 1], 8).ticks
    expect(length >= 2 && length <= 9, `${spanMicros}`).toBe(true)
  }
})

test('nine minutes have ticks two minutes apart, and parts of a second are given as seconds', () => {
  const labelsOf = (spanMicros: number) => {
    const start = new Date(2026, 5, 1, 7, 13).getTime() * 1000
    return timeAxis([start, start + spanMicros], [0, 1], 7).ticks.map(({ label }) => label)
  }
  expect(labelsOf(540e6)).toEqual(['07:13', '07:15', '07:17', '07:19', '07:21'])
  expect(labelsOf(30e3).slice(0, 2)).toEqual(['0.000 s', '0.005 s'])
})

test('a share is never rounded to all or none', () => {
  expect([0, 0.001, 0.5, 0.999, 1].map(formatShare)).toEqual(['0%', '<1%', '50%', '>99%', '100%'])
})

test('names become words', () => {
  expect(['hot-bearing', 'slow-release'].map(conditionWordsOf)).toEqual(['Hot bearing', 'Slow brake release'])
  expect(['igbt-open', 'yaw-damper', 'leakRate', ''].map(wordsOf)).toEqual(['IGBT open', 'Yaw damper', 'Leak rate', ''])
  expect(['currentRmsAmps', 'cv1ZeroShiftKpa', 'Hz'].map((name) => quantityOf(name))).toMatchObject([
    { label: 'Current RMS', unit: 'A' },
    { label: 'Cv1 zero shift', unit: 'kPa' },
    { label: 'Hz', unit: undefined },
  ])
})
