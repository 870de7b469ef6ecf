// How well raw-signal networks classify single windows and single minutes, on simulated vehicles and lines that training never saw.
import { fitGaussian, likeliest } from '../../algorithms/gaussian-mixture.ts'
import type { Random } from '../../algorithms/random.ts'
import { percent } from '../../schemas/report.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { type LineName, LINES } from '../../simulator/suspension/lines.ts'
import { WORN_MILEAGE_KM } from '../../simulator/suspension/vehicle.ts'
import { type DamperHealth, DAMPERS } from '../../topologies/suspension/dampers.ts'
import { type Estimated, estimateWindows, type RawSignalModel } from '../../topologies/suspension/raw-signal/model.ts'
import { paperClassOf } from '../../topologies/suspension/raw-signal/networks.ts'
import type { RawObservation } from '../../topologies/suspension/raw-signal/observe.ts'
import { runChain } from '../runner.ts'
import { shareOf } from '../scorer.ts'
import type { Job, ReportPart } from '../workbench.ts'
import { drawScenario, framesOf, LONE_TRAIN, START_MICROS, withLoneTwin } from './scenarios.ts'
import { accuracyOf, type Call, confusionOf, lateralMissesOf, pooled, WEAK_BELOW_HEALTH } from './scores.ts'
import { admitRaw, PAPER_HEALTHS, PAPER_SPEED_KMH, paperWindows } from './sources.ts'

const UNSEEN_LINES: readonly LineName[] = ['B', 'C']
const AT_PAPER_SPEED = [PAPER_SPEED_KMH, PAPER_SPEED_KMH] as const
const SETTLING_SECONDS = 10

/** One scored minute of one bogie. */
interface Minute {
  readonly paired: Call[]
  readonly lone: Call[]
  /** Both bogies' band levels, for the band-power classifier. */
  readonly spectra: number[][]
}

function callOf(truth: DamperHealth, { estimate }: Estimated): Call {
  return { truth, estimate: estimate.kind === 'estimated' ? estimate.health : undefined }
}

function spectraOf({ own, sibling }: RawObservation): number[] {
  return [...own.levelsDb, ...sibling!.levelsDb]
}

export class AccuracyTests {
  readonly #chain
  readonly #job: Job
  readonly #random: Random

  constructor(model: RawSignalModel, job: Job, random: Random) {
    this.#chain = estimateWindows(admitRaw(), model)
    this.#job = job
    this.#random = random
  }

  async atPaperSpeed(): Promise<ReportPart> {
    const minutes = await this.#run('Four classes at 250 km/h', PAPER_HEALTHS, UNSEEN_LINES, AT_PAPER_SPEED, 150)
    const rough = await this.#run('Four classes on line D', PAPER_HEALTHS, ['D'], AT_PAPER_SPEED, 25)
    const callByBands = await this.#bandPowerClassifier()
    const paired = minutes.map((minute) => minute.paired)
    const lone = minutes.map((minute) => minute.lone)
    const bands = minutes.map((minute) =>
      minute.spectra.map((row) => ({ truth: minute.paired[0].truth, estimate: callByBands(row) })),
    )
    const rows = Object.entries({
      'network, with sibling': paired,
      'network, no sibling': lone,
      'band powers, with sibling': bands,
      'network, with sibling, rough line D': rough.map((minute) => minute.paired),
    }).map(([name, runs]) => [
      name,
      ...[accuracyOf(runs.flat()), accuracyOf(runs.map(pooled)), lateralMissesOf(runs.flat())].map(percent),
    ])
    return {
      verdict: `On the paper's simulated car at ${PAPER_SPEED_KMH} km/h, it put ${percent(accuracyOf(paired.flat()))} of 5 s windows in the right one of four classes.`,
      figures: {
        windowAccuracy: accuracyOf(paired.flat()),
        minuteAccuracy: accuracyOf(paired.map(pooled)),
        lateralMisses: lateralMissesOf(paired.flat()),
        loneWindowAccuracy: accuracyOf(lone.flat()),
        bandPowerWindowAccuracy: accuracyOf(bands.flat()),
      },
      sections: [
        {
          heading: "The paper's four classes at 250 km/h",
          text: `Simulated: ${minutes.length} vehicles for a minute each on lines B and C, at any wear, with the fault on either bogie. An unknown counts as wrong. The band-power classifier has one Gaussian a class, fitted on line A.`,
          table: { columns: ['method', 'per window', 'per minute', 'lateral faults missed'], rows },
        },
        { heading: 'Windows at 250 km/h, with sibling', table: confusionOf(paired.flat()) },
        { heading: 'Windows at 250 km/h, no sibling', table: confusionOf(lone.flat()) },
      ],
    }
  }

  async acrossSpeeds(): Promise<ReportPart> {
    const bands = new Map<string, Minute[]>()
    for (let fromKmh = 200; fromKmh < 350; fromKmh += 25) {
      const name = `${fromKmh} to ${fromKmh + 25} km/h`
      bands.set(name, await this.#run(name, PAPER_HEALTHS, UNSEEN_LINES, [fromKmh, fromKmh + 25], 40))
    }
    const all = [...bands.values()].flat()
    const scoreOf = (minutes: Minute[], side: 'paired' | 'lone'): number =>
      accuracyOf(minutes.flatMap((minute) => minute[side]))
    const rows = [...bands, ['all', all] as const].map(([name, some]) => [
      name,
      percent(scoreOf(some, 'paired')),
      percent(scoreOf(some, 'lone')),
    ])
    return {
      figures: {
        anySpeedAccuracy: scoreOf(all, 'paired'),
        worstBandAccuracy: Math.min(...[...bands.values()].map((some) => scoreOf(some, 'paired'))),
        anySpeedLoneAccuracy: scoreOf(all, 'lone'),
      },
      sections: [
        {
          heading: 'The four classes at any steady speed',
          text: `Simulated, per window: ${all.length} vehicles for a minute each.`,
          table: { columns: ['speed', 'with sibling', 'no sibling'], rows },
        },
        { heading: 'Windows at any speed, with sibling', table: confusionOf(all.flatMap(({ paired }) => paired)) },
      ],
    }
  }

  async atHalfStrength(): Promise<ReportPart> {
    const healths = [PAPER_HEALTHS[0], { lateral: 0.5, yaw: 1 }, { lateral: 1, yaw: 0.5 }]
    const minutes = await this.#run('Half strength', healths, UNSEEN_LINES, [200, 350], 300)
    const scores = DAMPERS.map((damper, index) => {
      const contest = minutes.filter(({ paired }) => [healths[0], healths[index + 1]].includes(paired[0].truth))
      const isRight = ({ truth, estimate }: Call): boolean =>
        estimate !== undefined && estimate[damper] < WEAK_BELOW_HEALTH === truth[damper] < 1
      return (['paired', 'lone'] as const).map((side) => shareOf(contest, (minute) => isRight(pooled(minute[side]))))
    })
    return {
      figures: { halfLateralAccuracy: scores[0][0], halfYawAccuracy: scores[1][0] },
      sections: [
        {
          heading: 'Half strength against sound, per minute',
          text: `Simulated: ${minutes.length / healths.length} vehicles of each kind at 200 to 350 km/h, with no baseline.`,
          table: {
            columns: ['damper', 'with sibling', 'no sibling'],
            rows: DAMPERS.map((damper, index) => [damper, ...scores[index].map(percent)]),
          },
        },
      ],
    }
  }

  async #run(
    name: string,
    healths: readonly DamperHealth[],
    lines: readonly LineName[],
    speedsKmh: readonly [number, number],
    fullRuns: number,
  ): Promise<Minute[]> {
    const total = healths.length * (this.#job.effort === 'full' ? fullRuns : Math.ceil(fullRuns / 75))
    const minutes: Minute[] = []
    for (let run = 0; run < total; run++) {
      this.#job.progress(name, run, total)
      const health = healths[run % healths.length]
      const conditions = { health, lines, speedsKmh, onsetSeconds: 0, seconds: SETTLING_SECONDS + 60 }
      const scenario = drawScenario(conditions, this.#random.fork(`${name} ${run}`))
      const minute: Minute = { paired: [], lone: [], spectra: [] }
      for await (const { part, value } of runChain(this.#chain, withLoneTwin(framesOf(scenario), scenario.part))) {
        if (part.name !== scenario.part || value.own.endMicros <= START_MICROS + SETTLING_SECONDS * SECOND_MICROS)
          continue
        minute[part.train === LONE_TRAIN ? 'lone' : 'paired'].push(callOf(health, value))
        if (value.sibling) minute.spectra.push(spectraOf(value))
      }
      minutes.push(minute)
    }
    return minutes
  }

  async #bandPowerClassifier(): Promise<(spectra: number[]) => DamperHealth> {
    const runs = this.#job.effort === 'full' ? 120 : 6
    const mileagesKm = Array.from({ length: runs }, (_, run) => (WORN_MILEAGE_KM * run) / (runs - 1))
    const windows = await Array.fromAsync(paperWindows(LINES.A, mileagesKm, runs, this.#random.fork('band powers')))
    // The test puts faults on either bogie, so the training set needs both too.
    const trailing = await Array.fromAsync(
      paperWindows(LINES.A, mileagesKm, runs, this.#random.fork('band powers, trailing'), 1),
    )
    const gaussians = PAPER_HEALTHS.map((_, index) => {
      const members = [...windows, ...trailing].filter(({ health }) => paperClassOf(health) === index)
      return fitGaussian(
        members.map(({ observation }) => spectraOf(observation)),
        0.01,
      )
    })
    return (spectra) => PAPER_HEALTHS[likeliest(gaussians, spectra).index]
  }
}
