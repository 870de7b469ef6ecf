import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import {
  butterworthBandPass,
  butterworthLowPass,
  filterInPlace,
  restingMemory,
  thirdOrderBandPass,
} from '../../../algorithms/signal/butterworth.ts'
import { DelayFinder } from '../../../algorithms/signal/delay.ts'
import { findPeaks, upperEnvelope } from '../../../algorithms/signal/envelope.ts'
import { resampleInto } from '../../../algorithms/signal/resample.ts'
import { Welch } from '../../../algorithms/signal/welch.ts'
import { describeWithReference, readOracle } from '../../support/reference.ts'

const closeTo = (values: number[], digits = 8) => values.map((value) => expect.closeTo(value, digits))

describeWithReference('against scipy', 'oracles/filters.json', () => {
  it('designs Butterworth filters, and carries their memory from piece to piece', () => {
    for (const { kind, order, cutoffHz, rateHz, input, output } of readOracle('filters').butterworth.cases) {
      const sections =
        kind === 'lowpass'
          ? butterworthLowPass(order, cutoffHz[0], rateHz)
          : butterworthBandPass(order, cutoffHz[0], cutoffHz[1], rateHz)
      const samples = Float64Array.from(input)
      const memory = restingMemory(sections)
      for (const piece of [samples.subarray(0, 77), samples.subarray(77)]) filterInPlace(sections, piece, memory)
      expect([...samples]).toEqual(closeTo(output))
    }
  })

  it('resamples, up to the gain that scipy gives each ratio', () => {
    for (const { up, down, input, output } of readOracle('filters').resample.cases) {
      const actual = new Float32Array(output.length)
      resampleInto(actual, [Float32Array.from(input)], { first: 0, stride: down / up, ratio: down / up })
      expect([...actual]).toEqual(closeTo(output, up === 1 ? 4 : 3))
    }
  })

  it('estimates densities and band powers', async () => {
    for (const { rateHz, segment, overlap, input, density, bandsHz, bandPower } of readOracle('filters').welch.cases) {
      const binHz = rateHz / segment
      const eachBin = density.map((_: number, bin: number) => [(bin - 0.5) * binHz, (bin + 0.5) * binHz])
      const settings = { rateHz, length: input.length, segmentLength: segment, overlap }
      const welch = new Welch({ ...settings, bandsHz: [...bandsHz, ...eachBin] })
      const expected = [...bandPower, ...density.map((perHz: number) => perHz * binHz)]
      // Gravity on a tilted sensor must not show.
      const tilted = Float32Array.from(input, (sample: number) => sample + 10)
      for (const powers of await welch.bandPowers([Float32Array.from(input), tilted]))
        expect(Array.from(powers, (power, band) => power / expected[band])).toEqual(
          closeTo(
            expected.map(() => 1),
            4,
          ),
        )
    }
  })

  it('draws the envelope', () => {
    for (const { input, peaks, hold } of readOracle('filters').envelope.cases) {
      expect(findPeaks(input)).toEqual(peaks)
      expect([...upperEnvelope(input)]).toEqual(closeTo(hold))
    }
  })
})

it('refuses a cut-off that the rate cannot hold', () => {
  expect(() => butterworthLowPass(4, 125, 250)).toThrow('between 0 and 125 Hz')
  expect(() => butterworthBandPass(2, 8, 4, 250)).toThrow('empty')
})

it('finds a delay of either sign and either polarity, under a loud tone', async () => {
  const random = new Random(1)
  const noise = Float32Array.from({ length: 1400 }, (_, n) => random.normal() + 3 * Math.sin(0.45 * n))
  const finder = new DelayFinder({ length: 1024, band: [0.012, 0.1], leastSamples: 25, mostSamples: 112 })
  const sign = fc.constantFrom(-1, 1)
  const property = fc.asyncProperty(
    fc.integer({ min: 26, max: 110 }),
    sign,
    sign,
    async (size, direction, polarity) => {
      const second = noise.subarray(150 - size * direction).map((value) => polarity * value)
      const [{ samples, agreement }] = await finder.find([[noise.subarray(150), second]])
      expect(Math.abs(samples - size * direction)).toBeLessThan(0.5)
      expect(agreement * polarity).toBeGreaterThan(0.6)
    },
  )
  await fc.assert(property, { seed: 1, numRuns: 40 })
  const unrelated = noise.map(() => random.normal())
  for (const { agreement } of await finder.find([
    [noise, unrelated],
    [noise, new Float32Array(1024)],
  ]))
    expect(Math.abs(agreement)).toBeLessThan(0.3)
})

it('band-passes by the short way as it does by the general one', () => {
  const random = new Random(1)
  for (const [lowHz, highHz] of [
    [3, 10],
    [0.5, 40],
    [8, 9],
  ]) {
    const sections = butterworthBandPass(3, lowHz, highHz, 250)
    const samples = Float32Array.from({ length: 500 }, () => 2 + random.normal())
    const [actual, expected] = [new Float32Array(500), Float64Array.from(samples, (sample) => sample - 2)]
    thirdOrderBandPass(lowHz, highHz, 250)(actual, samples, 2)
    filterInPlace(sections, expected)
    expect([...actual]).toEqual(closeTo([...expected], 6))
  }
})

it('resamples a run at any stride and in any pieces as it does sample by sample, up to both ends', async () => {
  const random = new Random(1)
  const position = fc.integer({ min: 0, max: 480 }).map((eighths) => eighths / 8)
  const strides = fc.oneof(fc.integer({ min: 1, max: 9 }), fc.double({ min: 0.9, max: 9, noNaN: true }))
  const property = fc.property(position, strides, fc.nat(41), fc.nat(60), (first, stride, count, cut) => {
    const samples = Float32Array.from({ length: 60 + count * stride }, () => random.normal())
    const [out, one] = [new Float32Array(count), new Float32Array(1)]
    resampleInto(out, [samples.subarray(0, cut), samples.subarray(cut)], { first, stride, ratio: stride })
    const singly = Array.from(out, (_, n) => {
      resampleInto(one, [samples], { first: first + n * stride, stride: 1, ratio: stride })
      return one[0]
    })
    expect([...out]).toEqual(closeTo(singly, Number.isInteger(stride) ? 5 : 2.7))
  })
  await fc.assert(property, { seed: 1, numRuns: 200 })
})

it("resamples at a real clock's stride as it does one output at a time, across the places where taps change", async () => {
  const random = new Random(2)
  const position = fc.integer({ min: 0, max: 4096 }).map((place) => place / 256)
  const pulls = fc.integer({ min: -700, max: 700 }).filter((ppm) => ppm !== 0)
  const property = fc.property(position, fc.integer({ min: 1, max: 5 }), pulls, (first, ratio, ppm) => {
    const stride = ratio * (1 + ppm / 1e6)
    const samples = Float32Array.from({ length: 20 + 300 * ratio }, () => random.normal())
    const [out, one] = [new Float32Array(300), new Float32Array(1)]
    resampleInto(out, [samples], { first, stride, ratio })
    const singly = Array.from(out, (_, n) => {
      resampleInto(one, [samples], { first: first + n * stride, stride: 1.5, ratio })
      return one[0]
    })
    expect([...out]).toEqual(closeTo(singly, 5))
  })
  await fc.assert(property, { seed: 1, numRuns: 100 })
})
