// Runs many sound cars for a short time each, because evidence varies more between bogies than over time.
import { Random } from '../../algorithms/random.ts'
import { sum } from '../../algorithms/statistics.ts'
import type { Assessment } from '../../operators/verdict/assessment.ts'
import { FAULTS_STEP } from '../../operators/verdict/faults.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Label } from '../../schemas/label.ts'
import { percent } from '../../schemas/report.ts'
import { HOUR_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import type { SimulatedTrain } from '../../simulator/plant.ts'
import { CLASS_NAMES } from '../../simulator/suspension/family.ts'
import { LINES } from '../../simulator/suspension/lines.ts'
import { oneChange, secondsToChange } from '../../simulator/suspension/service.ts'
import { nominalVehicle, withTolerances, WORN_MILEAGE_KM } from '../../simulator/suspension/vehicle.ts'
import { hasDepartureNetwork } from '../../topologies/suspension/judge.ts'
import { RATE_HZ } from '../../topologies/suspension/raw-signal/features.ts'
import { DAMPER_RATE_HZ } from '../../topologies/suspension/spectra.ts'
import { DEFAULT_OPTIONS } from '../../topologies/suspension/options.ts'
import { runHealthyFleet, type Runner, tap } from '../runner.ts'
import { countFleet, extrapolateUnits, type Extrapolation } from '../unit-peaks.ts'
import type { Evaluation, FalseFaultRate } from '../workbench.ts'
import { BOGIES, LONE_TRAIN, PAIRED_TRAIN, withLoneTwin } from './scenarios.ts'
import { type Day, drawUnseenTrain, simulateShift, type UnseenTrain } from './unseen-trains.ts'

const CARS = { quick: 1, full: 560 }
/** At line speed: long enough to learn a baseline, and then for the slowest evidence to settle. */
const SHIFT_SECONDS = { first: 630, second: 780 }
/** One car in this many stops between its shifts. Most keep running, since only steady running is fully judged. */
const STOP_EVERY = 5
const LINE_SPEEDS_KMH = [200, 225, 250, 275, 300, 325, 350]
const CONDITIONS = ['anomaly', 'hunting', 'lateral-damper', 'yaw-damper']
const HUNTING_MICROS = DEFAULT_OPTIONS.huntingSeconds * SECOND_MICROS
export const BOGIE_HOURS_PER_TRAIN_DAY = 16 * 16

interface Shift extends SimulatedTrain {
  readonly hours: number
}

/** Raw-signal networks know only the paper's car, which has more wear and any line on the later day. */
function paperCarDays(index: number, random: Random): UnseenTrain['days'] {
  const lines = Object.values(LINES)
  const speedKmh = LINE_SPEEDS_KMH[index % LINE_SPEEDS_KMH.length]
  const dayOf = (mileageKm: number, line: number): Day => {
    const stock = [withTolerances(nominalVehicle(Math.min(WORN_MILEAGE_KM, mileageKm)), random.fork('vehicle'))]
    return { stock, line: lines[line % lines.length], speedKmh, random }
  }
  const mileageKm = random.pick([0, WORN_MILEAGE_KM / 2, WORN_MILEAGE_KM])
  return [dayOf(mileageKm, index), dayOf(mileageKm + random.uniform(0, WORN_MILEAGE_KM), index >> 2)]
}

/** One sound car, which learns its baselines in the first shift. */
function shiftsOf(bundle: Bundle, index: number, random: Random): Shift[] {
  const isAnyVehicle = hasDepartureNetwork(bundle)
  const [first, later] = isAnyVehicle
    ? drawUnseenTrain(CLASS_NAMES.at(-1 - (index % CLASS_NAMES.length))!, 1, random).days
    : paperCarDays(index, random)
  const rateHz = isAnyVehicle ? DAMPER_RATE_HZ : RATE_HZ
  const betweenKmh = index % STOP_EVERY === 0 ? 0 : first.speedKmh
  const shift = (day: Day, hour: number, seconds: number, speedsKmh: Iterator<number, never>): Shift => ({
    ...simulateShift(day, { hour, seconds, speedsKmh, rateHz }),
    hours: seconds / 3600,
  })
  return [
    shift(
      first,
      0,
      SHIFT_SECONDS.first + secondsToChange(first.speedKmh, betweenKmh),
      oneChange(first.speedKmh, SHIFT_SECONDS.first, betweenKmh),
    ),
    shift(
      later,
      1,
      secondsToChange(betweenKmh, later.speedKmh) + SHIFT_SECONDS.second,
      oneChange(betweenKmh, 0, later.speedKmh),
    ),
  ]
}

/** Whether a `hunting` finding at this time rests on seconds in which the wheelsets really hunted. */
export function isTrueHunting(spells: readonly Label[], part: string, timeMicros: number): boolean {
  return spells.some(
    (spell) => spell.part === part && spell.fromMicros < timeMicros && spell.toMicros > timeMicros - HUNTING_MICROS,
  )
}

interface CarOutcome {
  /** The highest false evidence, by train and condition. */
  readonly peaks: ReadonlyMap<string, number>
  readonly spells: readonly Label[]
  readonly trueFaults: readonly Fault[]
  readonly falseFaults: readonly Fault[]
  readonly hours: readonly number[]
}

async function runCar(run: Runner, index: number, shifts: readonly Shift[]): Promise<CarOutcome> {
  const assessed: { train: string; part: string; assessment: Assessment }[] = []
  const observer = tap<Assessment>(FAULTS_STEP, ({ part, value }) =>
    assessed.push({ train: part.train, part: part.name, assessment: value }),
  )
  function* frames(): Generator<Frame> {
    for (const shift of shifts) yield* withLoneTwin(shift.frames, BOGIES[(index >> 4) & 1])
  }
  const { opened } = await run({ feed: frames(), observers: [observer] })
  const spells = shifts.flatMap((shift) => shift.truth()).filter(({ condition }) => condition === 'hunting')
  const peaks = new Map<string, number>()
  for (const { train, part, assessment } of assessed) {
    for (const { condition, strength } of assessment.findings) {
      const key = `${train} ${condition}`
      if (strength <= (peaks.get(key) ?? 0)) continue
      if (condition !== 'hunting' || !isTrueHunting(spells, part, assessment.timeMicros)) peaks.set(key, strength)
    }
  }
  const isTrue = ({ condition, part, time }: Fault): boolean =>
    condition === 'hunting' && isTrueHunting(spells, part, time)
  return {
    peaks,
    spells,
    trueFaults: opened.filter(isTrue),
    falseFaults: opened.filter((fault) => !isTrue(fault)),
    hours: shifts.map(({ hours }) => hours),
  }
}

function describeHunting(cars: readonly CarOutcome[], bogieHours: number): string {
  const hunters = cars.filter(({ spells }) => spells.length > 0)
  const micros = sum(hunters.flatMap(({ spells }) => spells.map(({ fromMicros, toMicros }) => toMicros - fromMicros)))
  const faults = cars.flatMap(({ trueFaults }) => trueFaults).filter(({ train }) => train === PAIRED_TRAIN)
  return (
    `By their wheelsets' own motion, ${hunters.length} cars really hunted, for ${percent(micros / HOUR_MICROS / bogieHours)} of all bogie-time. ` +
    `Hunting evidence from those spells, and the ${faults.length} faults that it opened, are true and not counted. Any other fault there counts.`
  )
}

export async function falseFaults(job: Evaluation): Promise<FalseFaultRate> {
  const random = new Random(job.seed).fork('healthy fleet')
  const { results: cars, sensorPeaks } = await runHealthyFleet(job, CARS[job.effort], (run, index) =>
    runCar(run, index, shiftsOf(job.bundle, index, random.fork(index))),
  )
  const bogieHours = BOGIES.length * sum(cars.flatMap(({ hours }) => hours))
  const rateOf = (train: string, bogies: number): Extrapolation => {
    const peaksOf = (condition: string): number[] =>
      cars.map(({ peaks }) => (peaks.get(`${train} ${condition}`) ?? 0) / (job.bundle.manifest.openAt[condition] ?? 1))
    // In service nearly all running comes after the baseline, so the first shift adds its peaks but not its hours.
    const trainDays = (bogies * sum(cars.map(({ hours }) => hours[1]))) / BOGIE_HOURS_PER_TRAIN_DAY
    return extrapolateUnits(new Map(CONDITIONS.map((condition) => [condition, peaksOf(condition)])), trainDays)
  }
  const opened = cars.flatMap((car) => car.falseFaults)
  return {
    ...countFleet(opened, sensorPeaks, bogieHours / BOGIE_HOURS_PER_TRAIN_DAY),
    ...rateOf(PAIRED_TRAIN, BOGIES.length),
    lesserEquipped: { name: 'no sibling', ...rateOf(LONE_TRAIN, 1) },
    method:
      `Extrapolated, for 16 bogies in service 16 hours a day, from ${cars.length} cars that learn a baseline and then run ` +
      `${SHIFT_SECONDS.second / 60} minutes with more wear. Each car gives one peak for each condition, which allows for ` +
      `correlation and for unusual bogies. One bogie of each is also judged alone. ${describeHunting(cars, bogieHours)}`,
  }
}
