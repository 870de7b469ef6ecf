import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { bandEnvelopes } from '../../algorithms/signal/band-envelopes.ts'
import { noiseFloorOf } from '../../algorithms/signal/fft.ts'
import {
  bestFamily,
  familyPowerOf,
  gammaSurprise,
  orderSpectra,
  patternOf,
} from '../../algorithms/signal/order-spectrum.ts'
import { median } from '../../algorithms/statistics.ts'

const HARMONICS = patternOf([1, 2, 3, 4])
const waveOf = (order: number, at: number) => Math.cos((2 * Math.PI * order * at) / 128)

it('gives the tail of the chi-squared tables', () => {
  // The 0.1% points for 6 and 14 degrees of freedom.
  expect(Math.exp(-gammaSurprise(22.458 / 2, 3))).toBeCloseTo(0.001, 6)
  expect(Math.exp(-gammaSurprise(36.123 / 2, 7))).toBeCloseTo(0.001, 6)
})

it('takes the median over ln 2 as the floor', async () => {
  await fc.assert(
    fc.property(fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 65, maxLength: 65 }), (powers) => {
      expect(noiseFloorOf(Float32Array.from(powers), 65)[0]).toBeCloseTo(median(powers) / Math.LN2, 4)
    }),
    { seed: 1 },
  )
})

it('finds a family of any order in noise, and measures its power', () => {
  const random = new Random(1)
  for (let order = 5.1; order < 15; order += 0.73) {
    const signal = Float32Array.from({ length: 6400 }, (_, at) =>
      HARMONICS.reduce((value, { harmonic }) => value + 0.1 * waveOf(harmonic * order, at), 1 + 0.3 * random.normal()),
    )
    expect(bestFamily(orderSpectra([signal], 128)[0], HARMONICS, [2.5, 20]).order).toBeCloseTo(order, 1)
    expect(Math.sqrt(familyPowerOf(signal, 128, HARMONICS, order))).toBeCloseTo(0.1, 1.7)
  }
})

it('is surprised by noise no more often than it claims', () => {
  const random = new Random(2)
  const signals = Array.from({ length: 300 }, () =>
    Float32Array.from({ length: 2560 }, () => -Math.log(1 - random.next())),
  )
  const surprises = orderSpectra(signals, 128).map((spectrum) => bestFamily(spectrum, HARMONICS, [2.5, 20]).surprise)
  expect(surprises.filter((surprise) => surprise > Math.log(10)).length).toBeLessThan(45)
  expect(Math.max(...surprises)).toBeLessThan(9)
})

it("shows a band's modulation in that band alone, with the band's power", () => {
  const random = new Random(3)
  const samples = Float32Array.from({ length: 16_000 }, () => random.normal())
  for (let at = 0; at < 16_000 - 80; at += 320) {
    for (let step = 0; step < 80; step++)
      samples[at + step] += 8 * Math.exp(-step / 12) * Math.sin((2 * Math.PI * 5000 * step) / 16_000)
  }
  const cuts = Float64Array.from({ length: 1281 }, (_, index) => index / 1280)
  const settings = { edgesHz: [500, 2500, 4000, 6000], floorWidthHz: 200, mostOverFloor: 8 }
  const [low, , high] = bandEnvelopes(samples, 16_000, cuts, settings)
  expect(low.meanSquare).toBeCloseTo(2000 / 8000, 1)
  const [quiet, struck] = [low, high].map(({ envelope }) => familyPowerOf(envelope, 128, HARMONICS, 5))
  expect(struck).toBeGreaterThan(30 * quiet)
})
