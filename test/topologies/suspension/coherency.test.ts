import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { mean } from '../../../algorithms/statistics.ts'
import { alignedTo, coherencyOf, IN_STEP, mirrored } from '../../../topologies/suspension/coherency.ts'
import { BAND_CENTRES_HZ, BAND_COUNT } from '../../../topologies/suspension/spectra.ts'

const noise = (random: Random, length = 600) => Float32Array.from({ length }, () => random.normal())
const phasesOf = (coherency: Float32Array) =>
  BAND_CENTRES_HZ.map((_, band) => Math.atan2(coherency[BAND_COUNT + band], coherency[band]))

/** The mean over many windows, in which the sibling meets the same noise 70 samples later. */
function averaged(statedSeconds: number, ownNoiseRms = 0) {
  const random = new Random(1)
  const windows = Array.from({ length: 200 }, () => {
    const track = noise(random)
    const own = track.slice(70, 570).map((value) => value + ownNoiseRms * random.normal())
    return coherencyOf(own, track.subarray(0, 500), statedSeconds)!
  })
  return windows[0].map((_, at) => mean(windows.map((window) => window[at])))
}

it('gives 1 for the same track, and 1/√2 where half of the power is unshared', () => {
  expect([...averaged(0.7)]).toEqual([...IN_STEP].map((value) => expect.closeTo(value, 4)))
  expect(mean(averaged(0.7, 1).subarray(24, BAND_COUNT))).toBeCloseTo(Math.SQRT1_2, 1)
})

it('shows an error of the delay as a slope of phase, and takes it out', () => {
  const early = averaged(0.69)
  expect(phasesOf(early)).toEqual(BAND_CENTRES_HZ.map((hz) => expect.closeTo(2 * Math.PI * hz * 0.01, 1)))
  for (const coherency of [early, mirrored(early)])
    expect(Math.max(...phasesOf(alignedTo(IN_STEP, coherency)).map(Math.abs))).toBeLessThan(0.03)
})

it('gives nothing where the bogies share under one segment of track', () => {
  expect(coherencyOf(noise(new Random(1), 500), noise(new Random(2), 500), 3.1)).toBeNull()
})
