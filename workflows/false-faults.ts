import { expectedAbove, fitTail, intervalAbove, poissonInterval, type Tail } from '../algorithms/tail.ts'
import { EmbeddedDriver, type Feed } from '../runtime/embedded.ts'
import type { Bundle } from '../schemas/bundle.ts'
import { withDoubts } from '../lab/sensor-doubts.ts'
import { type PartStrengths, peaksOf, StrengthRecord } from './strength-record.ts'
import { buildTopology } from './topologies.ts'
import { extrapolateUnits } from '../lab/unit-peaks.ts'
import type { FalseFaultRate } from '../lab/workbench.ts'

/** Five wasted inspections a week on 300 trains, over all topologies. */
export const BUDGET_PER_TRAIN_DAY = 1 / 420
/** Each of the four topologies, and the sensor checks, get an equal share. */
export const SHARE_PER_TRAIN_DAY = BUDGET_PER_TRAIN_DAY / 5

export interface Estimate {
  readonly expected: number
  readonly low: number
  readonly high: number
}

/**
 * The false faults to expect from these parts in data as long as theirs, with a 90% interval. A condition whose
 * strength has too few peaks for a tail, or opened more faults than its tail allows, is counted as it fell, which gives a
 * wide interval.
 */
export function estimateFalseFaults(
  parts: readonly PartStrengths[],
  conditions: readonly string[],
  openAt: Readonly<Record<string, number>>,
): Estimate {
  const tails: { tail: Tail; level: number }[] = []
  let counted: number | undefined
  for (const condition of conditions) {
    const peaks = peaksOf(parts, condition)
    const level = openAt[condition] ?? 1
    const tail = fitTail(peaks)
    const seen = peaks.filter((peak) => peak >= level).length
    const isCredible = tail && tail.threshold < level && expectedAbove(tail, level) >= poissonInterval(seen)[0]
    if (isCredible) tails.push({ tail, level })
    else counted = (counted ?? 0) + seen
  }
  const [low, high] = intervalAbove(tails)
  const [countedLow, countedHigh] = counted === undefined ? [0, 0] : poissonInterval(counted)
  const expected = tails.reduce((total, { tail, level }) => total + expectedAbove(tail, level), counted ?? 0)
  return { expected, low: low + countedLow, high: high + countedHigh }
}

export interface HealthyFleet {
  readonly bundle: Bundle
  readonly baselineMicros?: number
  /** Each runs through a driver of its own. */
  readonly feeds: Iterable<Feed>
  /** The assessed running in these parts, in days of an eight-car train's duty. */
  readonly trainDaysOf: (parts: readonly PartStrengths[]) => number
  /** That duty, such as "16 bogies running 16 hours a day". */
  readonly duty: string
}

/** Runs healthy trains through a whole topology, and extrapolates from the peaks of its evidence. */
export async function measureFalseFaults(fleet: HealthyFleet): Promise<FalseFaultRate> {
  const { topology } = await buildTopology(fleet.bundle, { baselineMicros: fleet.baselineMicros })
  const record = new StrengthRecord()
  const opened = new Map<string, string>()
  const [, doubts] = await withDoubts(async (nextTrain) => {
    for (const feed of fleet.feeds) {
      nextTrain()
      for await (const { faults } of new EmbeddedDriver(topology, { observe: record.observe }).stream(feed)) {
        for (const { id, condition } of faults) opened.set(id, condition)
      }
    }
  })
  const trainDays = fleet.trainDaysOf(record.parts)
  const { expected, low, high } = estimateFalseFaults(record.parts, record.conditions, fleet.bundle.manifest.openAt)
  const sensorFaults = [...opened.values()].filter((condition) => condition === 'sensor').length
  return {
    perTrainDay: expected / trainDays,
    low: low / trainDays,
    high: high / trainDays,
    method:
      `Extrapolated, for ${fleet.duty}: an exponential tail fitted to the peaks of the evidence. ` +
      'Each excursion gives one peak, however long it lasts, which allows for correlation.',
    simulatedTrainDays: trainDays,
    detectorFaults: opened.size - sensorFaults,
    sensorFaults,
    sensorChecks: extrapolateUnits(doubts, trainDays),
  }
}
