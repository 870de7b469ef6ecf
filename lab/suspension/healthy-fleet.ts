// Runs many sound cars for a short time each, because evidence varies more between bogies than over time.
import { Random } from '../../algorithms/random.ts'
import { sum } from '../../algorithms/statistics.ts'
import type { Assessment } from '../../operators/verdict/assessment.ts'
import { FAULTS_STEP } from '../../operators/verdict/faults.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Label } from '../../schemas/label.ts'
import { percent } from '../../schemas/report.ts'
import { HOUR_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import type { SimulatedTrain } from '../../simulator/plant.ts'
import { simulateDuty } from '../../simulator/suspension/index.ts'
import { LINES } from '../../simulator/suspension/lines.ts'
import { oneChange, secondsToChange } from '../../simulator/suspension/service.ts'
import { WORN_MILEAGE_KM } from '../../simulator/suspension/vehicle.ts'
import { optionsSchema } from '../../topologies/suspension/options.ts'
import { runHealthyFleet, type Runner, tap } from '../runner.ts'
import { countFleet, extrapolateUnits, type Extrapolation } from '../unit-peaks.ts'
import type { Evaluation, FalseFaultRate } from '../workbench.ts'
import { BOGIES, LONE_TRAIN, PAIRED_TRAIN, START_MICROS, withLoneTwin } from './scenarios.ts'

const CARS = { quick: 1, full: 560 }
/** At line speed: long enough to learn a baseline, and then for the slowest evidence to settle. */
const SHIFT_SECONDS = { first: 630, second: 780 }
/** One car in this many stops between its shifts. Most keep running, since only steady running is fully judged. */
const STOP_EVERY = 5
const LINE_SPEEDS_KMH = [200, 225, 250, 275, 300, 325, 350]
const CONDITIONS = ['anomaly', 'hunting', 'lateral-damper', 'yaw-damper']
const HUNTING_MICROS = optionsSchema.parse({}).huntingSeconds * SECOND_MICROS
export const BOGIE_HOURS_PER_TRAIN_DAY = 16 * 16

interface Shift extends SimulatedTrain {
  readonly hours: number
}

/** One sound car. It learns its baselines in the first shift, and has more wear and any line in the second. */
function shiftsOf(index: number, random: Random): [Shift, Shift] {
  const lines = Object.values(LINES)
  const lineKmh = LINE_SPEEDS_KMH[index % LINE_SPEEDS_KMH.length]
  const betweenKmh = index % STOP_EVERY === 0 ? 0 : lineKmh
  const mileageKm = random.pick([0, WORN_MILEAGE_KM / 2, WORN_MILEAGE_KM])
  const shift = (hour: number, seconds: number, duty: Parameters<typeof simulateDuty>[1]): Shift => {
    const span = { startMicros: START_MICROS + hour * HOUR_MICROS, durationMicros: seconds * SECOND_MICROS }
    const run = { train: PAIRED_TRAIN, cars: 1, ...span, faults: [], random }
    return { ...simulateDuty(run, duty), hours: seconds / 3600 }
  }
  return [
    shift(0, SHIFT_SECONDS.first + secondsToChange(lineKmh, betweenKmh), {
      line: lines[index % lines.length],
      mileageKm,
      speedsKmh: oneChange(lineKmh, SHIFT_SECONDS.first, betweenKmh),
    }),
    shift(1, secondsToChange(betweenKmh, lineKmh) + SHIFT_SECONDS.second, {
      line: lines[(index >> 2) % lines.length],
      mileageKm: Math.min(WORN_MILEAGE_KM, mileageKm + random.uniform(0, WORN_MILEAGE_KM)),
      speedsKmh: oneChange(betweenKmh, 0, lineKmh),
    }),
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

async function runCar(run: Runner, index: number, random: Random): Promise<CarOutcome> {
  const shifts = shiftsOf(index, random)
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
    runCar(run, index, random.fork(index)),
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
