import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { mean, median } from '../../../algorithms/statistics.ts'
import { excitationOf, linearSpectra, POINTS_HZ, steppedSpectra } from '../../../lab/suspension/expected-spectra.ts'
import { Car } from '../../../simulator/suspension/car.ts'
import { CLASS_NAMES, CLASSES, drawDesign } from '../../../simulator/suspension/family.ts'
import { LinearCar } from '../../../simulator/suspension/linear.ts'
import { LINES } from '../../../simulator/suspension/lines.ts'
import { metroRuns } from '../../../simulator/suspension/service.ts'
import { Track } from '../../../simulator/suspension/track.ts'
import { nominalVehicle, SOUND_DAMPERS } from '../../../simulator/suspension/vehicle.ts'
import { BAND_CENTRES_HZ } from '../../../topologies/suspension/spectra.ts'

it.each(CLASS_NAMES)('gives a %s car the same spectrum by the linear equations as by stepping through time', (name) => {
  const random = new Random(name)
  const speedKmh = mean(CLASSES[name].speedsKmh)
  const vehicle = drawDesign(name, speedKmh, random)
  const dampers = [{ lateral: 0.5, yaw: 1 }, SOUND_DAMPERS]
  const run = { dampers, speedKmh, seconds: 120, line: LINES.C, trackRandom: random.fork('track'), kicked: [] }
  const spectra = linearSpectra(new LinearCar(vehicle, dampers, speedKmh).responses(POINTS_HZ), speedKmh)
  const linear = spectra(excitationOf(LINES.C, speedKmh), vehicle.wheelErrorShare).bogies
  const shakenBands = BAND_CENTRES_HZ.filter((hz) => hz < Math.min(25, speedKmh / 3.6 / 2.5)).length
  for (const [bogie, stepped] of steppedSpectra(vehicle, run, random).entries()) {
    const errorsDb = stepped.map((density, band) => Math.abs(10 * Math.log10(density / linear[bogie].densities[band])))
    expect(median(errorsDb.subarray(0, shakenBands))).toBeLessThan(0.7)
  }
})

it.each([
  [1, 550],
  [0, 260],
])('finds the critical speed that stepping finds, with yaw dampers at %d', (yaw, criticalKmh) => {
  const isStableAt = (speedKmh: number) =>
    new LinearCar(nominalVehicle(95_000), [{ lateral: 1, yaw }, SOUND_DAMPERS], speedKmh).isStable()
  expect([isStableAt(criticalKmh - 10), isStableAt(criticalKmh + 5)]).toEqual([true, false])
})

it('reads the cant deficiency in a curve', () => {
  const curves = { radiusM: 2000, lengthM: 1000, balancedMs: 30 }
  const track = new Track({ alignment: () => 0, crossLevel: () => 0, curves }, new Random(1), 0)
  const car = new Car({ ...nominalVehicle(0), sensorNoise: 0 }, track, 20, new Random(2), { rateHz: 100 })
  const means = Array.from({ length: 90 }, () => Math.abs(mean(car.run(1, 180)[0])))
  expect(Math.max(...means)).toBeCloseTo((50 ** 2 - 30 ** 2) / 2000, 1)
})

it('stops a metro about every two minutes', () => {
  const speeds = Iterator.from(metroRuns(new Random(1), 80))
    .take(3600)
    .toArray()
  expect(speeds.filter((kmh, second) => kmh === 0 && speeds[second - 1] > 0).length).toBeCloseTo(30, -0.7)
  expect(Math.max(...speeds)).toBeLessThanOrEqual(80)
})
