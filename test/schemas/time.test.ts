import { expect, it } from 'vitest'
import { parseDurationMicros, parseInstantMicros } from '../../schemas/time.ts'

it.each([
  ['400s', 400e6],
  ['15m', 900e6],
  ['15 min', 900e6],
  ['1.5h', 5400e6],
  ['1d12h', 129_600e6],
  ['250ms', 250e3],
])('reads the duration %s', (text, micros) => expect(parseDurationMicros(text)).toBe(micros))

it.each(['', '400', '0s', '-5s', '3 months', 'h'])('refuses the duration "%s"', (text) => {
  expect(() => parseDurationMicros(text)).toThrow(/is not a duration/)
})

it('reads an instant to the microsecond, with its offset', () => {
  expect(parseInstantMicros('2026-03-01')).toBe(Date.UTC(2026, 2, 1) * 1000)
  expect(parseInstantMicros('2026-03-01T09:30:00.000001+01:00')).toBe(Date.UTC(2026, 2, 1, 8, 30) * 1000 + 1)
})

it.each(['2026-02-30', '2026-03-01T08:30', '01/02/2026', 'today'])('refuses the instant "%s"', (text) => {
  expect(() => parseInstantMicros(text)).toThrow(/is not a time/)
})
