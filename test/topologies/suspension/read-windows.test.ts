import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { sum } from '../../../algorithms/statistics.ts'
import { runChain } from '../../../lab/runner.ts'
import { admit } from '../../../operators/admission/admit.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { inputFrom } from '../../../topologies/suspension/input.ts'
import { DEFAULT_OPTIONS } from '../../../topologies/suspension/options.ts'
import { readWindows } from '../../../topologies/suspension/read-windows.ts'
import { BAND_CENTRES_HZ, BAND_EDGES_HZ } from '../../../topologies/suspension/spectra.ts'
import { at, FRONT, secondsOf } from './bogies.ts'

/** Half a minute of a signal, on a train that gains 1 km/h a second. Each frame's stamp is wrong by up to a sample. */
function recorded(rateHz: number, signal: (seconds: number) => number) {
  const random = new Random(rateHz)
  return Array.from({ length: 31 }, (_, second): Frame => {
    const samples = Float32Array.from({ length: rateHz }, (_, index) => signal(second + index / rateHz))
    const channels = [
      { name: 'lateral', unit: 'm/s2', samples },
      { name: 'speed', unit: 'km/h', samples: Float32Array.of(100.5 + second) },
    ]
    const start = at(second) + Math.round((random.uniform(-1, 1) * 1e6) / rateHz)
    return { train: 'T', part: FRONT, start, durationMicros: 1e6, channels }
  })
}

async function readingsOf(frames: Frame[]) {
  const items = await Array.fromAsync(runChain(admit(inputFrom(40)).pipe(readWindows(DEFAULT_OPTIONS)), frames))
  return items.map(({ value }) => value)
}

const tone = (hz: number, rms: number) => (seconds: number) => rms * Math.SQRT2 * Math.sin(2 * Math.PI * hz * seconds)
const powersOf = (densities: Float32Array) =>
  [...densities].map((density, band) => density * (BAND_EDGES_HZ[band + 1] - BAND_EDGES_HZ[band]))

it.each([100, 128, 200, 250, 1024])(
  "measures a tone's power and frequency, and the speed, at %d Hz",
  async (rateHz) => {
    const readings = await readingsOf(recorded(rateHz, (seconds) => 3 + tone(4.1, 2)(seconds)))
    expect(readings.map(({ endMicros }) => secondsOf(endMicros))).toEqual([5, 10, 15, 20, 25, 30])
    for (const { densities, huntingRms, speedKmh, speedChangeKmh, endMicros } of readings) {
      const powers = powersOf(densities!)
      expect(sum(powers) / 4).toBeCloseTo(1, 1)
      expect(BAND_CENTRES_HZ[powers.indexOf(Math.max(...powers))]).toBe(4)
      expect(huntingRms / 2).toBeCloseTo(1, 1)
      expect(speedKmh).toBeCloseTo(97.5 + secondsOf(endMicros), 1)
      expect(speedChangeKmh).toBeCloseTo(5, 0)
    }
  },
)

it('does not fold fast vibration into the bands when it thins a signal', async () => {
  const [, { densities }] = await readingsOf(recorded(250, tone(118, 10)))
  expect(sum(powersOf(densities!))).toBeLessThan(1e-5 * 10 ** 2)
})

it('lets no window bridge a lost frame', async () => {
  const readings = await readingsOf(recorded(100, tone(4.1, 2)).toSpliced(12, 1))
  expect(readings.map(({ endMicros }) => secondsOf(endMicros))).toEqual([5, 10, 20, 25, 30])
})
