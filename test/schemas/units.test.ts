import { expect, it } from 'vitest'
import { conversionBetween } from '../../schemas/units.ts'

it.each([
  [1, 'g', 9.80665, 'm/s2'],
  [2, 'm/s²', 2, 'm/s2'],
  [2, 'm/s^2', 2, 'm/s2'],
  [2, 'm·s⁻²', 2, 'm/s2'],
  [5, 'bar', 500, 'kPa'],
  [0.5, 'MPa', 500, 'kPa'],
  [100, 'PSI', 689.4757, 'kPa'],
  [10, 'm/s', 36, 'km/h'],
  [100, 'mph', 160.9344, 'km/h'],
  [80, 'kph', 80, 'km/h'],
  [300, 'K', 26.85, 'Cel'],
  [212, 'degF', 100, 'Cel'],
  [-40, '[degF]', -40, '°C'],
  [100, '℃', 212, '°F'],
  [21, 'deg C', 21, 'Cel'],
  [1.2, 'kA', 1200, 'A'],
  [3, 'kV', 3000, 'V'],
  [1, '', 1, '1'],
  [7, 'l/min', 7, 'l/min'],
])('%d %s is %d %s', (value, from, expected, to) => {
  const { scale, offset } = conversionBetween(from, to)!
  expect(value * scale + offset).toBeCloseTo(expected, 4)
})

it.each([
  ['bar', 'Cel'],
  ['mm/s', 'm/s2'],
  ['', 'kPa'],
  ['psia', 'kPa'],
  ['mPa', 'kPa'],
  ['MV', 'V'],
  ['g', 'dB'],
  ['constructor', 'toString'],
])('does not convert "%s" to %s', (from, to) => {
  expect(conversionBetween(from, to)).toBeUndefined()
})
