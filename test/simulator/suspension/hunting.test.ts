import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { Car } from '../../../simulator/suspension/car.ts'
import { simulateDuty } from '../../../simulator/suspension/index.ts'
import { LINES } from '../../../simulator/suspension/lines.ts'
import { oneChange } from '../../../simulator/suspension/service.ts'
import { Track } from '../../../simulator/suspension/track.ts'
import { nominalVehicle, WORN_MILEAGE_KM } from '../../../simulator/suspension/vehicle.ts'
import { isTrueHunting } from '../../../lab/suspension/healthy-fleet.ts'

const PART = 'car1/bogie1'

function labelsOnRoughTrack(mileageKm: number, speedKmh: number) {
  const run = { train: 'sim-1', cars: 1, startMicros: 0, durationMicros: 240e6, faults: [], random: new Random(1) }
  const simulated = simulateDuty(run, { line: LINES.D, stock: mileageKm, speedsKmh: oneChange(speedKmh, 0, speedKmh) })
  expect([...simulated.frames]).toHaveLength(480)
  return simulated.truth().filter(({ part }) => part === PART)
}

/** The textbook test: once thrown, does the bogie go on beating between the flanges on perfect track? */
function sustainsLimitCycle(mileageKm: number, speedKmh: number) {
  const perfect = new Track({ alignment: () => 0, crossLevel: () => 0 }, new Random(1), 0)
  const car = new Car(nominalVehicle(mileageKm), perfect, 20, new Random(2))
  car.dynamics.kick(0, 1.2)
  car.run(5, speedKmh)
  const [before] = car.dynamics.crossings
  car.run(2, speedKmh)
  return car.dynamics.crossings[0] > before
}

it.each([
  [0, 350, false],
  [WORN_MILEAGE_KM, 250, false],
  [WORN_MILEAGE_KM, 350, true],
])('labels hunting at %d km and %d km/h only if a limit cycle can last there', (mileageKm, speedKmh, hunts) => {
  expect(sustainsLimitCycle(mileageKm, speedKmh)).toBe(hunts)
  const labels = labelsOnRoughTrack(mileageKm, speedKmh)
  expect(labels.some(({ condition }) => condition === 'hunting')).toBe(hunts)
  expect([...labels.map(({ fromMicros }) => fromMicros), 240e6]).toEqual([0, ...labels.map(({ toMicros }) => toMicros)])
})

it("takes a finding for true only if its own bogie hunted within the finding's 30 s", () => {
  const spells: any = [{ part: PART, fromMicros: 100e6, toMicros: 110e6 }]
  expect([100, 105, 135, 140].map((seconds) => isTrueHunting(spells, PART, seconds * 1e6))).toEqual([
    false,
    true,
    true,
    false,
  ])
  expect(isTrueHunting(spells, 'car1/bogie2', 105e6)).toBe(false)
})
