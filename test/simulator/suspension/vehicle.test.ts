import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { standardDeviation } from '../../../algorithms/statistics.ts'
import { Car } from '../../../simulator/suspension/car.ts'
import { plant } from '../../../simulator/suspension/index.ts'
import { LINES } from '../../../simulator/suspension/lines.ts'
import { Track } from '../../../simulator/suspension/track.ts'
import { nominalVehicle } from '../../../simulator/suspension/vehicle.ts'

const MILEAGES_KM = [0, 95_000, 190_000]

function carOn(line: typeof LINES.A, mileageKm: number, lateral: number, yaw: number, stepSeconds?: number) {
  const vehicle = { ...nominalVehicle(mileageKm), sensorNoise: line === LINES.A ? 0.05 : 0 }
  const car = new Car(vehicle, new Track(line, new Random(1), 0), 20, new Random(2), {
    longestStepSeconds: stepSeconds,
  })
  car.dynamics.setDampers(0, { lateral, yaw })
  return car
}

it.each([
  ['A', 0.67, 0.52],
  ['D', 2.36, 1.85],
] as const)('lays line %s with its alignment and cross-level', (name, alignmentMm, crossLevelMm) => {
  const track = new Track(LINES[name], new Random(1), 0)
  const readings = new Float64Array(3 * 60_000)
  for (let metre = 0; metre < 60_000; metre++) {
    track.layUpTo(metre + 1)
    track.read(metre + 1, readings, 3 * metre)
  }
  const rmsMm = (offset: number) => 1000 * standardDeviation(readings.filter((_, index) => index % 3 === offset))
  expect(rmsMm(0) / alignmentMm).toBeCloseTo(1, 1)
  expect(rmsMm(1) / crossLevelMm).toBeCloseTo(1, 1)
})

it.each([
  [1, 1, [0.68, 0.78, 0.9]],
  [0, 1, [0.77, 0.91, 1.08]],
  [1, 0, [6.8, 9.3, 12.5]],
  [0, 0, [8, 12.3, 17.7]],
  [1, 0.5, [0.71, 0.84, 0.99]],
  [1, 0.25, [0.78, 1, 9.3]],
])('gives the checked RMS at 250 km/h with lateral %d and yaw %d', (lateral, yaw, expected) => {
  for (const [index, mileageKm] of MILEAGES_KM.entries()) {
    const car = carOn(LINES.A, mileageKm, lateral, yaw)
    if (expected[index] > 5) car.dynamics.kick(0, 1)
    car.run(10, 250)
    expect(standardDeviation(car.run(expected[index] > 5 ? 10 : 60, 250)[0]) / expected[index]).toBeCloseTo(1, 1)
  }
})

it.each([
  [1, 1, [680, 550, 460]],
  [0, 1, [515, 430, 370]],
  [1, 0, [290, 260, 235]],
  [0, 0, [265, 235, 215]],
  [1, 0.5, [515, 445, 395]],
  [1, 0.25, [375, 340, 305]],
])('turns unstable at the checked speed with lateral %d and yaw %d', (lateral, yaw, criticalKmh) => {
  const perfect = { alignment: () => 0, crossLevel: () => 0 }
  const growth = (mileageKm: number, speedKmh: number) => {
    const car = carOn(perfect, mileageKm, lateral, yaw)
    car.dynamics.kick(0, 1e-9)
    const [, early, late] = [6, 3, 3].map((seconds) => standardDeviation(car.run(seconds, speedKmh)[0]))
    return late / early
  }
  for (const [index, mileageKm] of MILEAGES_KM.entries()) {
    // The checked speeds are rounded up to 5 km/h.
    expect(growth(mileageKm, criticalKmh[index] - 6)).toBeLessThan(1)
    expect(growth(mileageKm, criticalKmh[index] + 1)).toBeGreaterThan(1)
  }
})

it('gives the same signal at a quarter of the step', () => {
  const [coarse, fine] = [undefined, 0.0005].map((step) => carOn(LINES.A, 0, 1, 1, step).run(20, 350)[0].subarray(500))
  expect(standardDeviation(coarse.map((value, index) => value - fine[index]))).toBeLessThan(0.01)
})

it('stays stable down to a stop with nearly spent dampers', () => {
  const car = carOn(LINES.A, 0, 0.06, 0.06)
  car.run(20, 60, 0)
  car.run(20, 0)
  expect(standardDeviation(car.run(5, 0)[0])).toBeCloseTo(0.05, 2)
})

it('repeats itself for a seed, and labels healthy and faulty time', () => {
  const faults = [{ part: 'car1/bogie2', condition: 'yaw-damper', component: null, onsetMicros: 2e6, size: 0.5 }]
  const simulate = () =>
    plant.simulate({ train: 'sim-1', cars: 1, startMicros: 0, durationMicros: 5e6, faults, random: new Random(1) })
  const frames = [...simulate().frames]
  expect(frames).toHaveLength(10)
  expect([...simulate().frames]).toEqual(frames)
  expect(simulate().truth()).toMatchObject([
    { part: 'car1/bogie1', status: 'healthy', toMicros: 5e6 },
    { part: 'car1/bogie2', status: 'healthy', toMicros: 2e6 },
    { part: 'car1/bogie2', status: 'degraded', condition: 'yaw-damper', fromMicros: 2e6 },
  ])
})
