// Whether the whole topology finds weak dampers, and only those, on trains that training never saw.
import type { Random } from '../../algorithms/random.ts'
import { median } from '../../algorithms/statistics.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Frame } from '../../schemas/frame.ts'
import { percent } from '../../schemas/report.ts'
import { HOUR_MICROS, MINUTE_MICROS } from '../../schemas/time.ts'
import type { InjectedFault } from '../../simulator/plant.ts'
import { CLASS_NAMES, type ClassName } from '../../simulator/suspension/family.ts'
import { metroRuns } from '../../simulator/suspension/service.ts'
import type { Damper } from '../../topologies/suspension/dampers.ts'
import { type Outcome, type Runner, runnerFor } from '../runner.ts'
import { scoreFaults, shareOf } from '../scorer.ts'
import type { Evaluation, ReportPart } from '../workbench.ts'
import { LONE_TRAIN, PAIRED_TRAIN, START_MICROS, withLoneTwin } from './scenarios.ts'
import { drawUnseenTrain, simulateShift, withRearCar } from './unseen-trains.ts'

export const SIZES = {
  quick: { trains: 1, cars: 2, metros: 1, baselineSeconds: 125, seconds: 245, metroSeconds: 600 },
  full: { trains: 40, cars: 4, metros: 30, baselineSeconds: 630, seconds: 1800, metroSeconds: 3600 },
}
type Sizes = (typeof SIZES)['full']
const LATER_HOUR = 24
const ONSET_MICROS = START_MICROS + LATER_HOUR * HOUR_MICROS
/** Below this speed a yaw damper hardly moves. */
const YAW_FROM_KMH = 70

export const CASES = {
  lateralRemoved: { name: 'lateral removed', damper: 'lateral', health: 0, bogies: 1 },
  yawRemoved: { name: 'yaw removed', damper: 'yaw', health: 0, bogies: 1 },
  lateralHalf: { name: 'lateral at half', damper: 'lateral', health: 0.5, bogies: 1 },
  yawHalf: { name: `yaw at half, over ${YAW_FROM_KMH} km/h`, damper: 'yaw', health: 0.5, bogies: 1 },
  bothLateralHalf: { name: "both bogies' lateral at half", damper: 'lateral', health: 0.5, bogies: 2 },
  bothYawHalf: { name: `both bogies' yaw at half, over ${YAW_FROM_KMH} km/h`, damper: 'yaw', health: 0.5, bogies: 2 },
} as const
type Key = keyof typeof CASES

/** One feed, and the dampers that are weak on its later day. One of their bogies is also sent as a train of its own. */
export interface Trial {
  readonly key: Key | 'sound'
  readonly feed: Iterable<Frame>
  /** The later day alone, so that the baseline is learned with those dampers. */
  readonly laterFeed: Iterable<Frame>
  readonly parts: readonly string[]
}

function faultOf(damper: Damper, size: number, bogie: number): InjectedFault {
  return { part: `car1/bogie${bogie}`, condition: `${damper}-damper`, component: null, onsetMicros: 0, size }
}

/** All trials share the sound cars' frames. A quarter of the trains run both ways, and are tested in reverse. */
export function* trialsOf(
  name: ClassName,
  { cars, baselineSeconds, seconds }: Sizes,
  random: Random,
): Generator<Trial> {
  const {
    hasYawDampers,
    days: [first, later],
  } = drawUnseenTrain(name, cars, random)
  const isReversed = random.next() < 0.25
  const baseline = (isReversed ? [false, true] : [false]).flatMap((way, hour) => [
    ...simulateShift(first, { hour, seconds: baselineSeconds, isReversed: way }).frames,
  ])
  const shift = { hour: LATER_HOUR, seconds, isReversed }
  const sound = [...simulateShift(later, shift).frames]
  const rear = isReversed ? 1 : cars
  const bogie = 1 + random.integer(2)
  const feedsOf = (frames: Frame[]): Pick<Trial, 'feed' | 'laterFeed'> => ({
    feed: withLoneTwin([...baseline, ...frames], `car${rear}/bogie${bogie}`),
    laterFeed: frames,
  })
  yield { key: 'sound', ...feedsOf(sound), parts: [] }
  for (const [key, { damper, health, bogies }] of Object.entries(CASES)) {
    if (damper === 'yaw' && (!hasYawDampers || (health > 0 && later.speedKmh < YAW_FROM_KMH))) continue
    const weak = [bogie, 3 - bogie].slice(0, bogies)
    const faults = weak.map((each) => faultOf(damper, health, each))
    const alone = simulateShift({ ...later, stock: [later.stock[rear - 1]] }, { ...shift, faults })
    yield {
      key: key as Key,
      ...feedsOf(withRearCar(sound, `car${rear}`, alone.frames)),
      parts: weak.map((each) => `car${rear}/bogie${each}`),
    }
  }
}

function damperFaultsOf({ opened }: Outcome, train: string): Fault[] {
  return opened.filter((fault) => fault.train === train && fault.condition.endsWith('-damper'))
}

/** Infinite unless all the right faults opened, and no other damper's. */
function minutesToFind(outcome: Outcome, train: string, damper: Damper, parts: readonly string[]): number {
  const truth = parts.map((part) => ({
    train,
    part,
    condition: `${damper}-damper`,
    component: null,
    fromMicros: ONSET_MICROS,
    toMicros: Infinity,
  }))
  const { foundMicros, wrong } = scoreFaults(truth, damperFaultsOf(outcome, train))
  return wrong.length > 0 ? Infinity : (Math.max(...foundMicros) - ONSET_MICROS) / MINUTE_MICROS
}

function endsHealthy({ health }: Outcome): Map<string, boolean> {
  return new Map(
    health.filter(({ train }) => train === PAIRED_TRAIN).map(({ part, status }) => [part, status === 'healthy']),
  )
}

interface Result {
  readonly name: ClassName
  readonly key: Key
  readonly minutes: number
  readonly loneMinutes: number
  readonly readsHealthy: boolean
  /** Where the dampers were already weak while the baseline was learned. */
  readonly earlyMinutes: number
  readonly earlyReadsHealthy: boolean
}

function tableOf(results: readonly Result[], figures: Record<string, number>): (string | number)[][] {
  const isFound = ({ minutes }: Result): boolean => Number.isFinite(minutes)
  return Object.entries(CASES).map(([key, { name }]) => {
    const all = results.filter((result) => result.key === key)
    const cells = [...CLASS_NAMES.map((each) => all.filter((result) => result.name === each)), all]
    if (all.length === 0) return [name, ...Array.from({ length: cells.length + 5 }, () => 'not run')]
    figures[`${key}Unseen`] = shareOf(all, isFound)
    return [
      name,
      ...cells.map((some) => `${some.filter(isFound).length} of ${some.length}`),
      all.some(isFound) ? median(all.filter(isFound).map(({ minutes }) => minutes)).toFixed(1) : 'none',
      percent(shareOf(all, ({ readsHealthy }) => readsHealthy)),
      percent(shareOf(all, ({ loneMinutes }) => Number.isFinite(loneMinutes))),
      percent(shareOf(all, ({ earlyMinutes }) => Number.isFinite(earlyMinutes))),
      percent(shareOf(all, ({ earlyReadsHealthy }) => earlyReadsHealthy)),
    ]
  })
}

/** One car with no peers, whose lateral dampers are removed on the later day. */
export function metroFeedOf({ metroSeconds: seconds }: Sizes, random: Random): { feed: Frame[]; parts: string[] } {
  const fault = faultOf('lateral', 0, 1 + random.integer(2))
  const feed = drawUnseenTrain('metro', 1, random).days.flatMap((day, index) => {
    const speedsKmh = metroRuns(day.random.fork('runs'), day.speedKmh)
    return [
      ...simulateShift(day, { hour: index * LATER_HOUR, seconds, speedsKmh, faults: index === 0 ? [] : [fault] })
        .frames,
    ]
  })
  return { feed, parts: [fault.part] }
}

async function measureMetros(job: Evaluation, run: Runner, sizes: Sizes, random: Random): Promise<ReportPart> {
  const found: number[] = []
  for (let index = 0; index < sizes.metros; index++) {
    job.progress('Metros between stops', index, sizes.metros)
    const { feed, parts } = metroFeedOf(sizes, random.fork(index))
    const minutes = minutesToFind(await run({ feed }), PAIRED_TRAIN, 'lateral', parts)
    if (Number.isFinite(minutes)) found.push(minutes)
  }
  const soon = found.length > 0 ? `, after a median of ${median(found).toFixed(0)} minutes` : ''
  const text =
    `Simulated: single metro cars that stop every two minutes, for ${sizes.metroSeconds / 60} minutes with sound dampers and as long with one bogie's lateral dampers removed. ` +
    `The right fault, and no other damper's, opened on ${found.length} of ${sizes.metros}${soon}.`
  return { figures: { metroDutyFound: found.length / sizes.metros }, sections: [{ heading: "A metro's duty", text }] }
}

export async function measureUnseen(job: Evaluation, random: Random, sizes = SIZES[job.effort]): Promise<ReportPart[]> {
  const run = await runnerFor(job)
  const trains = sizes.trains * CLASS_NAMES.length
  const results: Result[] = []
  const sound: Outcome[] = []
  for (let index = 0; index < trains; index++) {
    job.progress('Unseen trains', index, trains)
    const name = CLASS_NAMES[index % CLASS_NAMES.length]
    for (const { key, feed, laterFeed, parts } of trialsOf(name, sizes, random.fork(index))) {
      const outcome = await run({ feed, keepsHealth: true })
      if (key === 'sound') {
        sound.push(outcome)
        continue
      }
      const early = await run({ feed: laterFeed, keepsHealth: true })
      results.push({
        name,
        key,
        minutes: minutesToFind(outcome, PAIRED_TRAIN, CASES[key].damper, parts),
        loneMinutes: minutesToFind(outcome, LONE_TRAIN, CASES[key].damper, parts.slice(0, 1)),
        readsHealthy: parts.some((part) => endsHealthy(outcome).get(part)),
        earlyMinutes: minutesToFind(early, PAIRED_TRAIN, CASES[key].damper, parts),
        earlyReadsHealthy: parts.some((part) => endsHealthy(early).get(part)),
      })
    }
  }
  const falseFaultsOn = (train: string): number => sound.flatMap((outcome) => damperFaultsOf(outcome, train)).length
  const endings = sound.flatMap((outcome) => [...endsHealthy(outcome).values()])
  const anomalies = sound.flatMap(({ opened }) =>
    opened.filter(({ train, condition }) => train === PAIRED_TRAIN && condition === 'anomaly'),
  )
  const figures = { unseenFalseFaults: falseFaultsOn(PAIRED_TRAIN), unseenHealthyShare: shareOf(endings, Boolean) }
  const columns = [
    'case',
    ...CLASS_NAMES,
    'all',
    'median minutes',
    'ends healthy',
    'found, no sibling',
    'found, weak from the start',
    'ends healthy, weak from the start',
  ]
  const text =
    `Simulated at 100 Hz: ${trains} trains of ${sizes.cars} cars learn a baseline, and run ${Math.round(sizes.seconds / 60)} minutes on a later day with other load, adhesion, oil temperature, wear, sensor gains and track. ` +
    `Some meet curves, reverse or have softer bushes. Found means that the right faults opened, and no other damper's on the train. ` +
    `With all dampers sound, those ${trains * sizes.cars} cars opened ${figures.unseenFalseFaults} damper faults and ${anomalies.length} anomalies, and ${percent(figures.unseenHealthyShare)} of their bogies ended healthy. ` +
    `One bogie of each train, judged alone, opened ${falseFaultsOn(LONE_TRAIN)} damper faults.`
  const table = { columns, rows: tableOf(results, figures) }
  const foundAt = (health: number): string => {
    const all = results.filter(({ key }) => CASES[key].health === health)
    return `${all.filter(({ minutes }) => Number.isFinite(minutes)).length} of ${all.length}`
  }
  const verdict = `On simulated trains that training never saw, it found ${foundAt(0)} cases of removed dampers and ${foundAt(0.5)} of half strength, and opened ${figures.unseenFalseFaults} damper faults on ${trains * sizes.cars} sound cars.`
  return [
    { verdict, figures, sections: [{ heading: 'Trains that training never saw', text, table }] },
    await measureMetros(job, run, sizes, random.fork('metros')),
  ]
}
