import { Random } from '../../algorithms/random.ts'
import type { Part } from '../../operators/item.ts'
import type { Assessment } from '../../operators/verdict/assessment.ts'
import { InputError } from '../../schemas/errors.ts'
import { percent, type Report } from '../../schemas/report.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import { ASSESS_STEP } from '../../topologies/suspension/assess.ts'
import type { DamperHealth } from '../../topologies/suspension/dampers.ts'
import { hasDepartureNetwork } from '../../topologies/suspension/judge.ts'
import { estimateWindows, RawSignalModel } from '../../topologies/suspension/raw-signal/model.ts'
import { isSteady } from '../../topologies/suspension/raw-signal/observe.ts'
import { MOVING_ABOVE_KMH } from '../../topologies/suspension/tuning.ts'
import { runChain, runnerFor, tap } from '../runner.ts'
import { shareOf } from '../scorer.ts'
import { type Evaluation, joinReport, type Recordings, type ReportPart } from '../workbench.ts'
import { runAblation } from './ablation.ts'
import { AccuracyTests } from './accuracy.ts'
import { measureDetection } from './detection.ts'
import { BOGIE_HOURS_PER_TRAIN_DAY, falseFaults } from './healthy-fleet.ts'
import { accuracyOf, type Call, confusionOf, pooled, WEAK_BELOW_HEALTH } from './scores.ts'
import { admitRaw, truthFinder } from './sources.ts'
import { measureUnseen } from './unseen.ts'

export async function evaluate(job: Evaluation): Promise<Report> {
  if (job.recordings) return evaluateRecorded(job, job.recordings)
  const random = new Random(job.seed).fork('evaluation')
  const parts = hasDepartureNetwork(job.bundle)
    ? await measureUnseen(job, random.fork('unseen'))
    : await scoreWindows(job, random)
  if (job.bundle.manifest.method !== 'paper') {
    parts.push(await measureDetection(job, random.fork('detection')), await healthyRunning(job))
    parts.push(await runAblation(job, random.fork('ablation')))
  }
  return joinReport('Suspension, on simulated vehicles', parts)
}

async function scoreWindows(job: Evaluation, random: Random): Promise<ReportPart[]> {
  const tests = new AccuracyTests(await RawSignalModel.load(job.bundle), job, random)
  // The paper's method covers one speed, and only dampers that are sound or removed.
  if (job.bundle.manifest.method === 'paper') return [await tests.atPaperSpeed()]
  return [await tests.atPaperSpeed(), await tests.acrossSpeeds(), await tests.atHalfStrength()]
}

async function healthyRunning(job: Evaluation): Promise<ReportPart> {
  const { perTrainDay, low, high, method, simulatedTrainDays, detectorFaults, sensorFaults } = await falseFaults(job)
  const healthyBogieHours = Math.round(simulatedTrainDays * BOGIE_HOURS_PER_TRAIN_DAY)
  const [expected, least, most] = [perTrainDay, low, high].map((rate) => rate.toPrecision(2))
  const seen = `Simulated: ${detectorFaults + sensorFaults} false faults in ${healthyBogieHours} bogie-hours`
  const text =
    job.effort === 'quick'
      ? `${seen} of one car, which is too little to give a rate.`
      : `${seen} with acceleration and stops, and a change of track and wear after the baseline. ` +
        `Expected false faults a train-day: ${expected} (90% interval ${least} to ${most}). ${method}`
  return {
    figures: { healthyBogieHours, healthyFaults: detectorFaults + sensorFaults, falseFaultsPerTrainDay: perTrainDay },
    sections: [{ heading: 'Healthy running', text }],
  }
}

/** A weakened damper counts with the removed ones. */
function asFailed({ lateral, yaw }: DamperHealth): DamperHealth {
  return { lateral: Number(lateral >= WEAK_BELOW_HEALTH), yaw: Number(yaw >= WEAK_BELOW_HEALTH) }
}

type Take = (part: Part, endMicros: number, estimate: DamperHealth | undefined) => void

/** The default network judges blocks, so a window has the estimate that stands at its end. */
async function estimateRecorded(job: Evaluation, recordings: Recordings, take: Take): Promise<void> {
  if (hasDepartureNetwork(job.bundle)) {
    const observer = tap<Assessment>(ASSESS_STEP, ({ part, value: { timeMicros, indicators } }) => {
      const { speedKmh, lateralHealth: lateral, yawHealth: yaw } = indicators
      if (speedKmh > MOVING_ABOVE_KMH)
        take(part, timeMicros, Number.isFinite(lateral + yaw) ? { lateral, yaw } : undefined)
    })
    const run = await runnerFor(job)
    await run({ feed: recordings.read(), observers: [observer] })
    return
  }
  const chain = estimateWindows(admitRaw(), await RawSignalModel.load(job.bundle))
  for await (const {
    part,
    value: { own, estimate },
  } of runChain(chain, recordings.read())) {
    if (isSteady(own)) take(part, own.endMicros, estimate.kind === 'estimated' ? estimate.health : undefined)
  }
}

async function evaluateRecorded(job: Evaluation, recordings: Recordings): Promise<Report> {
  const truthOf = truthFinder(recordings.labels)
  const minutes = new Map<string, Call[]>()
  await estimateRecorded(job, recordings, (part, endMicros, estimate) => {
    const truth = truthOf(part.train, part.name, endMicros)?.health
    if (!truth) return
    const key = JSON.stringify([part, Math.ceil(endMicros / MINUTE_MICROS), truth])
    minutes.set(key, [...(minutes.get(key) ?? []), { truth, estimate }])
  })
  if (minutes.size === 0) {
    const remedy = "Check the labels' trains, parts and times, and that they say healthy, lateral-damper or yaw-damper."
    throw new InputError('no-labelled-windows', `No 5 s of steady running lies inside a label. ${remedy}`)
  }
  const judged = ({ truth, estimate }: Call): Call => ({
    truth: asFailed(truth),
    estimate: estimate && asFailed(estimate),
  })
  const windows = [...minutes.values()].flat().map(judged)
  const figures = {
    windows: windows.length,
    windowAccuracy: accuracyOf(windows),
    minuteAccuracy: accuracyOf([...minutes.values()].map(pooled).map(judged)),
    unknownShare: shareOf(windows, ({ estimate }) => !estimate),
  }
  const text =
    `Recorded: ${percent(figures.windowAccuracy)} right per window and ${percent(figures.minuteAccuracy)} per minute, in steady running. ` +
    `The ${percent(figures.unknownShare)} of windows that are unknown count as wrong. A weakened damper counts as removed.`
  return {
    title: `Suspension, on ${recordings.description}`,
    verdict: `It was right about the dampers in ${percent(figures.windowAccuracy)} of ${windows.length} labelled windows, and could not judge ${percent(figures.unknownShare)}.`,
    figures,
    sections: [{ heading: 'Labelled windows', text, table: confusionOf(windows) }],
  }
}
