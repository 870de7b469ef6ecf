import { Random } from '../../algorithms/random.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import type { Frame } from '../../schemas/frame.ts'
import { HOUR_MICROS, MINUTE_MICROS } from '../../schemas/time.ts'
import { simulateDuty } from '../../simulator/suspension/index.ts'
import { LINES } from '../../simulator/suspension/lines.ts'
import { timetable } from '../../simulator/suspension/service.ts'
import { WORN_MILEAGE_KM } from '../../simulator/suspension/vehicle.ts'
import { measureFalseFaults } from '../false-faults.ts'
import type { FalseFaultRate, Job } from '../workbench.ts'
import { BOGIES, PAIRED_TRAIN, START_MICROS } from './scenarios.ts'

const CARS = { quick: 1, full: 56 }
const SHIFT_MICROS = { quick: 15 * MINUTE_MICROS, full: HOUR_MICROS }
/** One car in this many has a sensor on only one bogie. */
const LONE_EVERY = 7
const LINE_SPEEDS_KMH = [200, 225, 250, 275, 300, 325, 350]
export const BOGIE_HOURS_PER_TRAIN_DAY = 16 * 16

/** One healthy car over two shifts. It learns its baselines in the first, and has other wear on another line in the second. */
export function* healthyCar(index: number, shiftMicros: number, random: Random): Generator<Frame> {
  const lines = Object.values(LINES)
  const speedsKmh = [random.pick(LINE_SPEEDS_KMH), random.pick(LINE_SPEEDS_KMH)]
  // At 350 km/h fully worn wheels can set a bogie hunting with sound dampers. That is a true fault, not a false one.
  const mostKm = speedsKmh.includes(350) ? WORN_MILEAGE_KM / 2 : WORN_MILEAGE_KM
  const firstMileageKm = random.pick([0, mostKm / 2, mostKm])
  const duties = [
    { line: lines[index % lines.length], mileageKm: firstMileageKm },
    {
      line: lines[(index >> 2) % lines.length],
      mileageKm: Math.min(mostKm, firstMileageKm + random.uniform(0, WORN_MILEAGE_KM)),
    },
  ]
  for (const [shift, duty] of duties.entries()) {
    const startMicros = START_MICROS + 2 * shift * shiftMicros
    const run = {
      train: `${PAIRED_TRAIN}-${index}`,
      cars: 1,
      startMicros,
      durationMicros: shiftMicros,
      faults: [],
      random,
    }
    for (const frame of simulateDuty(run, { ...duty, speedsKmh: timetable(random.fork(shift), speedsKmh) }).frames) {
      if (index % LONE_EVERY !== LONE_EVERY - 1 || frame.part === BOGIES[index & 1]) yield frame
    }
  }
}

export async function falseFaults({
  bundle,
  baselineMicros,
  effort,
  seed,
  progress,
}: Job & { readonly bundle: Bundle }): Promise<FalseFaultRate> {
  const random = new Random(seed).fork('healthy fleet')
  function* feeds(): Generator<Iterable<Frame>> {
    for (let index = 0; index < CARS[effort]; index++) {
      progress('Healthy cars', index, CARS[effort])
      yield healthyCar(index, SHIFT_MICROS[effort], random.fork(index))
    }
  }
  const rate = await measureFalseFaults({
    bundle,
    baselineMicros,
    feeds: feeds(),
    trainDaysOf: (parts) => (parts.length * 2 * SHIFT_MICROS[effort]) / HOUR_MICROS / BOGIE_HOURS_PER_TRAIN_DAY,
    duty: '16 bogies in service 16 hours a day',
  })
  const caveat = 'It errs low here: the highest peaks come from a few unusual bogies, which the tail does not foresee.'
  return { ...rate, method: `${rate.method} ${caveat}` }
}
