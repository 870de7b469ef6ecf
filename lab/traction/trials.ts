// Simulated drives through the whole topology, with all signals and with the currents alone.
import { Random } from '../../algorithms/random.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Scenario, Signals } from '../../simulator/traction/capture.ts'
import type { Runner } from '../runner.ts'
import { ANY_TIME, scoreFaults } from '../scorer.ts'
import type { Job } from '../workbench.ts'
import { currentsOnly, type DriveClass, loneCase } from './cases.ts'

export const SIGNAL_SETS: readonly Signals[] = ['all', 'currents']
export const DRIVE_CLASSES: readonly DriveClass[] = ['reference', 'foreign']

export interface Location {
  readonly mode: 'open' | 'short'
  readonly driveClass: DriveClass
  readonly signals: Signals
  readonly scenario: Scenario
  /** `located` is the right fault on the right switch, and no other fault. */
  readonly outcome: 'located' | 'missed' | 'wrong'
}

export function framesWith(signals: Signals, frame: Frame): Frame[] {
  return [signals === 'all' ? frame : currentsOnly(frame)]
}

/** Each fault gets a new drive, a task without state, and one capture. */
export async function locateFaults(run: Runner, count: number, { seed, progress }: Job): Promise<Location[]> {
  const locations: Location[] = []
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
    const component = scenario.shorted ?? scenario.open[0]
    const truth = { ...ANY_TIME, train: frame.train, part: frame.part, condition: `igbt-${mode}`, component }
    for (const signals of SIGNAL_SETS) {
      const { opened } = await run({ feed: framesWith(signals, frame) })
      const outcome =
        opened.length === 0 ? 'missed' : scoreFaults([truth], opened).wrong.length > 0 ? 'wrong' : 'located'
      locations.push({ mode, driveClass, signals, scenario, outcome })
    }
  }
  return locations
}
