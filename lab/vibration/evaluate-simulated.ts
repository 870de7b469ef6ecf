// One defect on one axle box of a simulated bogie in service: how soon it is found, and whether it is named rightly.
import { Random } from '../../algorithms/random.ts'
import type { Assessment } from '../../operators/verdict/assessment.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Frame } from '../../schemas/frame.ts'
import { percent, type Report } from '../../schemas/report.ts'
import { ORDERS, POINTS } from '../../simulator/vibration/bogie.ts'
import { CAPTURE_EVERY_MICROS, CAPTURE_SECONDS, runBogie } from '../../simulator/vibration/index.ts'
import { buildTopology } from '../../workflows/topologies.ts'
import { type Runner, runnerOf, tap } from '../runner.ts'
import { ANY_TIME, scoreFaults, summariseDelays } from '../scorer.ts'
import type { Evaluation } from '../workbench.ts'

export const START_MICROS = Date.UTC(2026, 0, 1) * 1000
export const PART = 'car1/bogie1'
const MOST_CAPTURES = 20
const BOGIES = { quick: 2, full: 20 }
const SPEEDS_KMH = [40, 300]

interface Experiment {
  readonly figure: string
  readonly condition: string
  readonly size: number
  readonly geometry: 'given' | 'not given'
}

const EXPERIMENTS: readonly Experiment[] = [
  { figure: 'outerRace', condition: 'outer-race', size: -10, geometry: 'given' },
  { figure: 'innerRace', condition: 'inner-race', size: -10, geometry: 'given' },
  { figure: 'roller', condition: 'roller', size: -10, geometry: 'given' },
  { figure: 'outerRaceUnnamed', condition: 'outer-race', size: -10, geometry: 'not given' },
  { figure: 'innerRaceUnnamed', condition: 'inner-race', size: -10, geometry: 'not given' },
  { figure: 'wheelFlat', condition: 'wheel-flat', size: 30, geometry: 'not given' },
]

export async function runnersFor({ bundle }: Evaluation): Promise<Record<Experiment['geometry'], Runner>> {
  const runnerWith = async (vibration: object): Promise<Runner> =>
    runnerOf((await buildTopology(bundle, { options: { vibration } })).topology)
  return { given: await runnerWith(ORDERS), 'not given': await runnerWith({}) }
}

export async function evaluateSimulated(job: Evaluation): Promise<Report> {
  const runners = await runnersFor(job)
  const bogies = BOGIES[job.effort]
  const figures: Record<string, number> = { wrongFaults: 0 }
  const rows: (string | number)[][] = []
  for (const experiment of EXPERIMENTS) {
    const { figure, condition, size, geometry } = experiment
    const trials: Trial[] = []
    for (let index = 0; index < bogies; index++) {
      job.progress(`Simulating ${condition}, geometry ${geometry}`, index, bogies)
      const kmh = SPEEDS_KMH[0] + ((SPEEDS_KMH[1] - SPEEDS_KMH[0]) * index) / (bogies - 1)
      trials.push(await runTrial(runners[geometry], experiment, kmh, new Random(job.seed).fork(figure).fork(index)))
    }
    const { found, cells } = summariseDelays(trials.map(({ captures }) => captures))
    const wrong = trials.flatMap((trial) => trial.wrong).length
    figures[`${figure}FoundShare`] = found / bogies
    figures.wrongFaults += wrong
    rows.push([condition, condition === 'wheel-flat' ? `${size} mm` : `${size} dB`, geometry, ...cells, wrong])
  }
  const least = Math.min(...EXPERIMENTS.map(({ figure }) => figures[`${figure}FoundShare`]))
  return {
    title: 'Bearing defects and wheel flats on simulated bogies',
    verdict: `The hardest kind was found on the right axle box in ${percent(least)} of bogies. Wrong faults: ${figures.wrongFaults}.`,
    figures,
    sections: [
      {
        heading: `Captures of ${CAPTURE_SECONDS} s until the fault opens`,
        text:
          `Simulated. Each bogie keeps to one speed, from ${SPEEDS_KMH.join(' to ')} km/h, on new track in each of at most ${MOST_CAPTURES} captures. ` +
          "A bearing's size is its RMS against the rolling noise of ordinary track. A fault is wrong if it has another name or another axle box.",
        table: { columns: ['Defect', 'Size', 'Geometry', 'Found', 'Median', '95%', 'Worst', 'Wrong'], rows },
      },
    ],
  }
}

interface Trial {
  /** Infinite if it was missed. */
  readonly captures: number
  readonly wrong: readonly Fault[]
}

/**
 * The first capture is sound, since a first look needs less evidence. The trial ends two captures after the right fault
 * opens, which gives a wrong one on a neighbour time to follow.
 */
async function runTrial(run: Runner, experiment: Experiment, kmh: number, random: Random): Promise<Trial> {
  const { condition, size, geometry } = experiment
  const component = random.pick(POINTS)
  const faults = [{ part: PART, condition, component, size, onsetMicros: CAPTURE_EVERY_MICROS }]
  const durationMicros = (1 + MOST_CAPTURES) * CAPTURE_EVERY_MICROS
  const frames = runBogie({ train: 'sim-1', startMicros: START_MICROS, durationMicros, faults, random }, PART, kmh)
  const named = geometry === 'given' || condition === 'wheel-flat' ? condition : 'bearing-defect'
  let endMicros = Infinity
  const observer = tap<Assessment>('assess', ({ value: { timeMicros, findings } }) => {
    const isOpen = findings.some(
      (each) => each.condition === named && each.component === component && each.strength >= 1,
    )
    if (isOpen) endMicros = Math.min(endMicros, timeMicros + 2 * CAPTURE_EVERY_MICROS)
  })
  function* feed(): Generator<Frame> {
    for (const frame of frames) {
      if (frame.start > endMicros) return
      yield frame
    }
  }
  const { opened } = await run({ feed: feed(), observers: [observer], batchSize: 1 })
  const truth = { train: 'sim-1', part: PART, condition: named, component, ...ANY_TIME }
  const { foundMicros, wrong } = scoreFaults([truth], opened)
  return { captures: Math.floor((foundMicros[0] - START_MICROS) / CAPTURE_EVERY_MICROS), wrong }
}
