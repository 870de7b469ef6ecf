import { Random } from '../../algorithms/random.ts'
import { admit } from '../../operators/admission/admit.ts'
import { InputError } from '../../schemas/errors.ts'
import { percent, type Report } from '../../schemas/report.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import { estimateWindows } from '../../topologies/suspension/index.ts'
import { input } from '../../topologies/suspension/input.ts'
import { DamperModel } from '../../topologies/suspension/model.ts'
import type { DamperHealth } from '../../topologies/suspension/networks.ts'
import { isSteady } from '../../topologies/suspension/observe.ts'
import { runChain } from '../runner.ts'
import { shareOf } from '../scorer.ts'
import { type Evaluation, joinReport, type Recordings, type ReportPart } from '../workbench.ts'
import { runAblation } from './ablation.ts'
import { AccuracyTests, callOf } from './accuracy.ts'
import { measureDetection } from './detection.ts'
import { BOGIE_HOURS_PER_TRAIN_DAY, falseFaults } from './healthy-fleet.ts'
import { accuracyOf, type Call, confusionOf, pooled, WEAK_BELOW_HEALTH } from './scores.ts'
import { truthFinder } from './sources.ts'

export async function evaluate(job: Evaluation): Promise<Report> {
  const model = await DamperModel.load(job.bundle)
  if (job.recordings) return evaluateRecorded(model, job.recordings)
  const random = new Random(job.seed).fork('evaluation')
  const tests = new AccuracyTests(model, job, random)
  const parts = [await tests.atPaperSpeed()]
  // The paper's method covers one speed, and only dampers that are sound or removed.
  if (job.bundle.manifest.method !== 'paper') {
    parts.push(await tests.acrossSpeeds(), await tests.atHalfStrength())
    parts.push(await measureDetection(job, random.fork('detection')), await healthyRunning(job))
    parts.push(await runAblation(job, random.fork('ablation')))
  }
  return joinReport('Suspension, on simulated vehicles', parts)
}

async function healthyRunning(job: Evaluation): Promise<ReportPart> {
  const { perTrainDay, low, high, method, simulatedTrainDays, detectorFaults, sensorFaults } = await falseFaults(job)
  const healthyBogieHours = Math.round(simulatedTrainDays * BOGIE_HOURS_PER_TRAIN_DAY)
  const [expected, least, most] = [perTrainDay, low, high].map((rate) => rate.toPrecision(2))
  const seen = `Simulated: ${detectorFaults + sensorFaults} false faults in ${healthyBogieHours} bogie-hours`
  const text =
    job.effort === 'quick'
      ? `${seen} of one car on line A, which is too little to give a rate.`
      : `${seen} on lines A to D, with new and worn wheels, acceleration and stops, and a change of line and wear after the baseline. ` +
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

async function evaluateRecorded(model: DamperModel, recordings: Recordings): Promise<Report> {
  const truthOf = truthFinder(recordings.labels)
  const minutes = new Map<string, Call[]>()
  for await (const { part, value } of runChain(estimateWindows(admit(input), model), recordings.read())) {
    const truth = truthOf(part.train, value)
    if (!truth || !isSteady(value.own)) continue
    const key = JSON.stringify([part, Math.ceil(value.own.endMicros / MINUTE_MICROS), truth.health])
    minutes.set(key, [...(minutes.get(key) ?? []), callOf(truth.health, value)])
  }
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
    figures,
    sections: [{ heading: 'Labelled windows', text, table: confusionOf(windows) }],
  }
}
