// Sound drives through the whole topology, with all signals and with the currents alone.
import { Random } from '../../algorithms/random.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Frame } from '../../schemas/frame.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import type { Signals } from '../../simulator/traction/capture.ts'
import { CAPTURE_EVERY_MICROS, plant } from '../../simulator/traction/index.ts'
import { lowestEvenRatioOf } from '../../simulator/traction/scenarios.ts'
import { type Observation, SIGNATURES_STEP } from '../../topologies/traction/read-signatures.ts'
import { runHealthyFleet, tap } from '../runner.ts'
import { countFleet, extrapolateUnits, type Extrapolation, type UnitPeaks } from '../unit-peaks.ts'
import type { Evaluation, FalseFaultRate } from '../workbench.ts'
import { driveOf, scenarioOf, simulateCase, START_MICROS } from './cases.ts'
import { FaultNearness, surgeNearnessOf } from './near-misses.ts'
import { DRIVE_CLASSES, framesWith, SIGNAL_SETS } from './trials.ts'

const DRIVES = { quick: 20, full: 2500 }
const CAPTURES_PER_DRIVE = 20
const RUNNING_HOURS_A_DAY = 16
const CAPTURES_PER_TRAIN_DAY = (plant.partsOf(8).length * RUNNING_HOURS_A_DAY * HOUR_MICROS) / CAPTURE_EVERY_MICROS

/** Each has a tail of its own. Fitted together, the common near misses would hide the rare ones that reach further. */
const HAZARDS = ['lowestEvenRatio', 'otherSpeeds', 'surge'] as const
type Peaks = Record<(typeof HAZARDS)[number], number>

export interface HealthyRun {
  readonly captures: number
  readonly byManoeuvre: ReadonlyMap<string, number>
  readonly atEvenRatio: number
  readonly faults: readonly { readonly signals: Signals; readonly fault: Fault }[]
  /** How near each drive came to a fault, where 1 opens one. */
  readonly peaks: readonly Readonly<Record<Signals, Peaks>>[]
  readonly sensorPeaks: UnitPeaks
}

/** Every capture is at a new operating point, and goes through the topology once with each set of signals. */
export async function runHealthyDrives(job: Evaluation, drives = DRIVES[job.effort]): Promise<HealthyRun> {
  const nearness = new FaultNearness(job.bundle)
  const byManoeuvre = new Map<string, number>()
  const faults: { signals: Signals; fault: Fault }[] = []
  let atEvenRatio = 0
  const { results: peaks, sensorPeaks } = await runHealthyFleet(job, drives, async (run, index) => {
    const random = new Random(job.seed).fork('traction healthy').fork(index)
    const drive = driveOf(DRIVE_CLASSES[index % 2], random)
    const captures = Array.from({ length: CAPTURES_PER_DRIVE }, (_, capture) => {
      const scenario = scenarioOf('healthy', drive, random)
      const place = { train: `sim-${index}`, start: START_MICROS + capture * CAPTURE_EVERY_MICROS }
      byManoeuvre.set(scenario.manoeuvre.kind, (byManoeuvre.get(scenario.manoeuvre.kind) ?? 0) + 1)
      const pulsePairs = drive.carrierHz / scenario.frequencyHz / 2
      if (Math.abs(pulsePairs - Math.round(pulsePairs)) < 1e-9) atEvenRatio++
      const isLowest = scenario.frequencyHz === drive.carrierHz / lowestEvenRatioOf(drive)
      return { frame: simulateCase(drive, scenario, 'all', random, place).frame, isLowest }
    })
    const surge = captures.reduce((soFar, { frame }) => surgeNearnessOf(frame, soFar), 0)
    const start: Peaks = { lowestEvenRatio: 0, otherSpeeds: 0, surge }
    const peak = { all: { ...start }, currents: { ...start } }
    for (const signals of SIGNAL_SETS) {
      // With batches of one frame, this is the hazard of the capture that the observer is seeing.
      let hazard: keyof Peaks
      function* feed(): Generator<Frame> {
        for (const { frame, isLowest } of captures) {
          hazard = isLowest ? 'lowestEvenRatio' : 'otherSpeeds'
          yield* framesWith(signals, frame)
        }
      }
      const observer = tap<Observation>(SIGNATURES_STEP, ({ value }) => {
        peak[signals][hazard] = nearness.ofWindow(value, peak[signals][hazard])
      })
      const { opened } = await run({ feed: feed(), observers: [observer], batchSize: 1 })
      faults.push(...opened.map((fault) => ({ signals, fault })))
    }
    return peak
  })
  return { captures: drives * CAPTURES_PER_DRIVE, byManoeuvre, atEvenRatio, faults, peaks, sensorPeaks }
}

export function extrapolate(
  { captures, peaks }: Pick<HealthyRun, 'captures' | 'peaks'>,
  signals: Signals,
): Extrapolation {
  const byHazard = new Map(HAZARDS.map((hazard) => [hazard, peaks.map((peak) => peak[signals][hazard])]))
  return extrapolateUnits(byHazard, captures / CAPTURES_PER_TRAIN_DAY)
}

export function falseFaultRateOf(run: HealthyRun): FalseFaultRate {
  const opened = run.faults.map(({ fault }) => fault)
  return {
    ...countFleet(opened, run.sensorPeaks, run.captures / CAPTURES_PER_TRAIN_DAY),
    ...extrapolate(run, 'all'),
    lesserEquipped: { name: 'currents alone', ...extrapolate(run, 'currents') },
    method:
      `Extrapolated, for four inverters and a capture every 5 s, ${RUNNING_HOURS_A_DAY} hours a day: exponential ` +
      'tails fitted to how near the measures behind the signatures come to a set that would open a fault. ' +
      `Each drive gives one peak from its ${CAPTURES_PER_DRIVE} captures, and each window is taken to repeat, which allows for correlation.`,
  }
}
