import type { Frame } from '../../schemas/frame.ts'
import type { Label } from '../../schemas/label.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import type { InjectedFault, Plant, SimulatedTrain, TrainRun } from '../plant.ts'
import { Car } from './car.ts'
import { HuntingWatch } from './hunting.ts'
import { LINES, type Line } from './lines.ts'
import { timetable } from './service.ts'
import { Track } from './track.ts'
import { ROUGHNESS_SPREAD } from './training-runs.ts'
import { nominalVehicle, reversed, withTolerances, WORN_MILEAGE_KM, type Vehicle } from './vehicle.ts'

const CAR_LENGTH_M = 25
const SETTLING_SECONDS = 10
const HOLLOW_WHEEL_CONICITY = 0.9
/** A damper with less of its strength than this is faulty, and one with more is degraded. */
const FAULTY_BELOW_HEALTH = 0.3

/** What a train runs on and how. `plant` draws one for each train. */
export interface Duty {
  readonly line: Line
  /** The mileage of the nominal car's wheels, or each car of another train. */
  readonly stock: number | readonly Vehicle[]
  /** One for each second. */
  readonly speedsKmh: Iterator<number, never>
  /** The last car's second bogie then leads. The speed stays positive, as most trains log it. */
  readonly isReversed?: boolean
  readonly rateHz?: number
}

function partName(car: number, bogie: number): string {
  return `car${car + 1}/bogie${bogie + 1}`
}

function partsOf(cars: number): string[] {
  return Array.from({ length: 2 * cars }, (_, index) => partName(index >> 1, index & 1))
}

/** Gives a bogie the dampers and wheels that these faults leave it with. Of two faults of one kind, the later applies. */
function impair(car: Car, bogie: number, faults: readonly InjectedFault[]): void {
  const latest = (condition: string): InjectedFault | undefined =>
    faults.findLast((fault) => fault.condition === condition)
  const healthOf = (fault: InjectedFault | undefined): number => (fault ? (fault.size ?? 0) : 1)
  car.dynamics.setDampers(bogie, { lateral: healthOf(latest('lateral-damper')), yaw: healthOf(latest('yaw-damper')) })
  if (faults.at(-1)?.condition !== 'hunting') return
  car.dynamics.setConicity(bogie, faults.at(-1)!.size ?? HOLLOW_WHEEL_CONICITY)
  car.dynamics.kick(bogie, 1.2)
}

function* framesOf(
  run: TrainRun,
  { line, stock, speedsKmh, isReversed, rateHz }: Duty,
  watches: readonly HuntingWatch[],
): Generator<Frame> {
  const { train, random } = run
  let speedKmh = speedsKmh.next().value
  const placeOf = (bogie: number): number => (isReversed ? 1 - bogie : bogie)
  const cars = Array.from({ length: run.cars }, (_, index) => {
    // The same seed lays the same track under every car.
    const track = new Track(line, random.fork('track'), ROUGHNESS_SPREAD)
    const vehicle =
      typeof stock === 'number' ? withTolerances(nominalVehicle(stock), random.fork(`vehicle${index}`)) : stock[index]
    const positionM = (isReversed ? index + 1 : run.cars - index) * CAR_LENGTH_M
    const car = new Car(isReversed ? reversed(vehicle) : vehicle, track, positionM, random.fork(`noise${index}`), {
      rateHz,
    })
    car.run(SETTLING_SECONDS, speedKmh)
    car.dynamics.crossings.fill(0)
    return car
  })
  const parts = partsOf(run.cars)
  const faults = run.faults.toSorted((a, b) => a.onsetMicros - b.onsetMicros)
  let begun = 0
  for (let elapsedMicros = 0; elapsedMicros < run.durationMicros; elapsedMicros += SECOND_MICROS) {
    for (; begun < faults.length && faults[begun].onsetMicros <= elapsedMicros; begun++) {
      const index = parts.indexOf(faults[begun].part)
      const own = faults.slice(0, begun + 1).filter(({ part }) => part === parts[index])
      if (index >= 0) impair(cars[index >> 1], placeOf(index & 1), own)
    }
    const nextKmh = speedsKmh.next().value
    const start = run.startMicros + elapsedMicros
    for (const [index, car] of cars.entries()) {
      const readings = car.run(1, speedKmh, nextKmh)
      for (let bogie = 0; bogie < 2; bogie++) {
        const samples = readings[placeOf(bogie)]
        watches[2 * index + bogie].afterSecond(car.dynamics.crossings, placeOf(bogie))
        const channels = [
          { name: 'lateral', unit: 'm/s2', samples },
          { name: 'speed', unit: 'km/h', samples: Float32Array.of((speedKmh + nextKmh) / 2) },
        ]
        yield { train, part: parts[2 * index + bogie], start, durationMicros: SECOND_MICROS, channels }
      }
    }
    speedKmh = nextKmh
  }
}

function truthOf(
  { train, cars, startMicros, durationMicros, faults }: TrainRun,
  watches: readonly HuntingWatch[],
): Label[] {
  return partsOf(cars).flatMap((part, index) => {
    const own = faults.filter((fault) => fault.part === part && fault.onsetMicros < durationMicros)
    const firstOnsetOf = (some: InjectedFault[]): number =>
      Math.min(durationMicros, ...some.map((fault) => fault.onsetMicros))
    const label = (condition: string | null, status: Label['status'], from: number, to: number): Label => {
      const span = { fromMicros: startMicros + from, toMicros: startMicros + to }
      return { train, part, ...span, condition, component: null, status, group: train }
    }
    const labels = own.map(({ condition, size, onsetMicros }) => {
      const later = own.filter((other) => other.condition === condition && other.onsetMicros > onsetMicros)
      const status = condition === 'hunting' || (size ?? 0) < FAULTY_BELOW_HEALTH ? 'faulty' : 'degraded'
      return label(condition, status, onsetMicros, firstOnsetOf(later))
    })
    // From a fault's onset on, hunting gets no label of its own, since the fault causes it.
    const soundMicros = firstOnsetOf(own)
    const sound: Label[] = []
    let calmFrom = 0
    for (const { fromMicros, toMicros } of watches[index].spells.filter((spell) => spell.fromMicros < soundMicros)) {
      sound.push(label(null, 'healthy', calmFrom, fromMicros))
      sound.push(label('hunting', 'faulty', fromMicros, (calmFrom = Math.min(toMicros, soundMicros))))
    }
    sound.push(label(null, 'healthy', calmFrom, soundMicros))
    return [...sound.filter(({ fromMicros, toMicros }) => fromMicros < toMicros), ...labels]
  })
}

export function simulateDuty(run: TrainRun, duty: Duty): SimulatedTrain {
  const watches = partsOf(run.cars).map(() => new HuntingWatch())
  return { frames: framesOf(run, duty, watches), truth: () => truthOf(run, watches) }
}

export const plant: Plant = {
  topology: 'suspension',
  faultSizes: {
    'lateral-damper': "the strength left in the bogie's pair, from 0 (removed, the default) to 1",
    'yaw-damper': "the strength left in the bogie's pair, from 0 (removed, the default) to 1",
    hunting: `the conicity of its hollow-worn wheels (${HOLLOW_WHEEL_CONICITY} by default; sound ones have 0.17 to 0.3)`,
  },
  components: [],
  partsOf,
  simulate(run) {
    const random = run.random.fork('duty')
    return simulateDuty(run, {
      line: random.pick([LINES.A, LINES.B, LINES.C]),
      stock: random.uniform(0, WORN_MILEAGE_KM),
      speedsKmh: timetable(random, [250, 275, 300, 320]),
    })
  },
  demo: {
    cars: 2,
    durationMicros: 10 * MINUTE_MICROS,
    baselineMicros: 3 * MINUTE_MICROS,
    faults: [
      { part: 'car1/bogie1', condition: 'lateral-damper', component: null, onsetMicros: 4 * MINUTE_MICROS, size: null },
      { part: 'car2/bogie2', condition: 'yaw-damper', component: null, onsetMicros: 4 * MINUTE_MICROS, size: null },
    ],
  },
}
