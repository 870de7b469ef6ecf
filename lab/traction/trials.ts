// Simulated drives through the whole streaming chain, with all signals and with the currents alone.
import { Random } from '../../algorithms/random.ts'
import type { Topology } from '../../operators/topology.ts'
import { EmbeddedDriver, runEmbedded } from '../../runtime/embedded.ts'
import type { StepObserver } from '../../runtime/task.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Scenario, Signals } from '../../simulator/traction/capture.ts'
import { CAPTURE_EVERY_MICROS } from '../../simulator/traction/index.ts'
import { type Observation, SIGNATURES_STEP } from '../../topologies/traction/read-signatures.ts'
import { lowestEvenRatioOf } from '../../simulator/traction/scenarios.ts'
import { withDoubts } from '../sensor-doubts.ts'
import { buildTopology } from '../../workflows/topologies.ts'
import type { UnitPeaks } from '../unit-peaks.ts'
import { FaultNearness, surgeNearnessOf } from './near-misses.ts'
import type { Job } from '../workbench.ts'
import { currentsOnly, type DriveClass, driveOf, loneCase, scenarioOf, simulateCase, START_MICROS } from './cases.ts'

export const SIGNAL_SETS: readonly Signals[] = ['all', 'currents']
export const DRIVE_CLASSES: readonly DriveClass[] = ['reference', 'foreign']
export const CAPTURES_PER_DRIVE = 20

export interface Trial {
  readonly mode: 'open' | 'short'
  readonly driveClass: DriveClass
  readonly signals: Signals
  readonly scenario: Scenario
  /** `located` is the right fault on the right switch, and no other fault. */
  readonly outcome: 'located' | 'missed' | 'wrong'
}

function framesWith(signals: Signals, frame: Frame): Frame[] {
  return [signals === 'all' ? frame : currentsOnly(frame)]
}

/** Each fault gets a new drive, a task without state, and one capture. */
export async function locateFaults(topology: Topology, count: number, { seed, progress }: Job): Promise<Trial[]> {
  const trials: Trial[] = []
  for (let index = 0; index < count; index++) {
    progress('Locating faults', index, count)
    const mode = index % 4 < 2 ? 'open' : 'short'
    const driveClass = DRIVE_CLASSES[index % 2]
    const { frame, scenario } = loneCase(
      mode,
      driveClass,
      'all',
      new Random(seed).fork('traction faults').fork(index),
      'sim-trial',
    )
    for (const signals of SIGNAL_SETS) {
      const { faults } = await runEmbedded(topology, framesWith(signals, frame))
      const isRight = ({ condition, component }: Fault): boolean =>
        condition === `igbt-${mode}` && component === (scenario.shorted ?? scenario.open[0])
      const outcome = faults.length === 0 ? 'missed' : faults.every(isRight) ? 'located' : 'wrong'
      trials.push({ mode, driveClass, signals, scenario, outcome })
    }
  }
  return trials
}

/** Each has a tail of its own. Fitted together, the common near misses would hide the rare ones that reach further. */
export const HAZARDS = ['lowestEvenRatio', 'otherSpeeds', 'surge'] as const
type Peaks = Record<(typeof HAZARDS)[number], number>

export interface HealthyRun {
  readonly captures: number
  readonly byManoeuvre: ReadonlyMap<string, number>
  readonly atEvenRatio: number
  readonly faults: readonly { readonly signals: Signals; readonly fault: Fault }[]
  /** How near each drive came to a fault, where 1 opens one. */
  readonly peaks: readonly Readonly<Record<Signals, Peaks>>[]
  readonly doubts: UnitPeaks
}

/** Every capture is at a new operating point, and goes through the chain twice: once with each set of signals. */
export async function runHealthy(bundle: Bundle, captures: number, job: Job): Promise<HealthyRun> {
  const [run, doubts] = await withDoubts((nextDrive) => runDrives(bundle, captures, job, nextDrive))
  return { ...run, doubts }
}

async function runDrives(
  bundle: Bundle,
  captures: number,
  { seed, progress }: Job,
  nextDrive: () => void,
): Promise<Omit<HealthyRun, 'doubts'>> {
  const { topology } = await buildTopology(bundle)
  const nearness = new FaultNearness(bundle)
  const peaks: HealthyRun['peaks'][number][] = []
  const byManoeuvre = new Map<string, number>()
  const faults: { signals: Signals; fault: Fault }[] = []
  let atEvenRatio = 0
  for (let done = 0, driveNumber = 0; done < captures; driveNumber++) {
    const random = new Random(seed).fork('traction healthy').fork(driveNumber)
    const drive = driveOf(DRIVE_CLASSES[driveNumber % 2], random)
    const none: Peaks = { lowestEvenRatio: 0, otherSpeeds: 0, surge: 0 }
    const peak = { all: { ...none }, currents: { ...none } }
    peaks.push(peak)
    nextDrive()
    const recorded: { frame: Frame; hazard: keyof Peaks }[] = []
    for (let capture = 0; capture < CAPTURES_PER_DRIVE && done < captures; capture++, done++) {
      progress('Running healthy drives', done, captures)
      const scenario = scenarioOf('healthy', drive, random)
      const place = { train: `sim-${driveNumber}`, start: START_MICROS + capture * CAPTURE_EVERY_MICROS }
      const { frame } = simulateCase(drive, scenario, 'all', random, place)
      byManoeuvre.set(scenario.manoeuvre.kind, (byManoeuvre.get(scenario.manoeuvre.kind) ?? 0) + 1)
      const pulsePairs = drive.carrierHz / scenario.frequencyHz / 2
      if (Math.abs(pulsePairs - Math.round(pulsePairs)) < 1e-9) atEvenRatio++
      const hazard =
        scenario.frequencyHz === drive.carrierHz / lowestEvenRatioOf(drive) ? 'lowestEvenRatio' : 'otherSpeeds'
      peak.all.surge = peak.currents.surge = surgeNearnessOf(frame, peak.all.surge)
      recorded.push({ frame, hazard })
    }
    // One after the other, so that the sensor checks' doubts come in each driver's own order.
    for (const signals of SIGNAL_SETS) {
      let windows: Observation[] = []
      const observe: StepObserver = (stepName, items) => {
        if (stepName !== SIGNATURES_STEP) return
        for (const { kind, value } of items) if (kind === 'data') windows.push(value as Observation)
      }
      const driver = new EmbeddedDriver(topology, { observe })
      for (const { frame, hazard } of recorded) {
        windows = []
        for (const fault of (await driver.run(framesWith(signals, frame))).faults)
          if (fault.state === 'open') faults.push({ signals, fault })
        for (const window of windows) peak[signals][hazard] = nearness.ofWindow(window, peak[signals][hazard])
      }
    }
  }
  return { captures, byManoeuvre, atEvenRatio, faults, peaks }
}
