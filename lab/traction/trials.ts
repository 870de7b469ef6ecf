// Simulated drives through the whole topology, with all signals and with the currents alone.
import { Random } from '../../algorithms/random.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Scenario, Signals } from '../../simulator/traction/capture.ts'
import type { Runner } from '../runner.ts'
import { ANY_TIME, type FaultScore, scoreFaults } from '../scorer.ts'
import type { Job } from '../workbench.ts'
import { type CaseKind, currentsOnly, type DriveClass, loneCase } from './cases.ts'

export const SIGNAL_SETS: readonly Signals[] = ['all', 'currents']
export const DRIVE_CLASSES: readonly DriveClass[] = ['reference', 'foreign']

export type FaultKind = Exclude<CaseKind, 'healthy'>
export const FAULT_KINDS: readonly FaultKind[] = ['open', 'short', 'two-opens']
/** `located` is the right fault on every failed switch, and no other fault. `one of two` names half of a pair. */
export const OUTCOMES = ['located', 'one of two', 'missed', 'wrong'] as const

export interface Location {
  readonly kind: FaultKind
  readonly driveClass: DriveClass
  readonly signals: Signals
  readonly scenario: Scenario
  readonly outcome: (typeof OUTCOMES)[number]
  readonly isOpenCalledShort: boolean
}

export function framesWith(signals: Signals, frame: Frame): Frame[] {
  return [signals === 'all' ? frame : currentsOnly(frame)]
}

/** Each fault gets a new drive, a task without state, and one capture. The kinds take turns. */
export async function locateFaults(
  run: Runner,
  kinds: readonly FaultKind[],
  count: number,
  { seed, progress }: Job,
): Promise<Location[]> {
  const locations: Location[] = []
  for (let index = 0; index < count; index++) {
    progress('Locating faults', index, count)
    const kind = kinds[(index >> 1) % kinds.length]
    const driveClass = DRIVE_CLASSES[index % 2]
    const random = new Random(seed).fork('traction faults').fork(index)
    const { frame, scenario } = loneCase(kind, driveClass, 'all', random, 'sim-trial')
    const condition = scenario.shorted ? 'igbt-short' : 'igbt-open'
    const truths = (scenario.shorted ? [scenario.shorted] : scenario.open).map((component) => ({
      ...ANY_TIME,
      train: frame.train,
      part: frame.part,
      condition,
      component,
    }))
    for (const signals of SIGNAL_SETS) {
      const { opened } = await run({ feed: framesWith(signals, frame) })
      const isOpenCalledShort = kind !== 'short' && opened.some((fault) => fault.condition === 'igbt-short')
      const outcome = outcomeOf(scoreFaults(truths, opened))
      locations.push({ kind, driveClass, signals, scenario, outcome, isOpenCalledShort })
    }
  }
  return locations
}

function outcomeOf({ foundMicros, wrong }: FaultScore): Location['outcome'] {
  if (wrong.length > 0) return 'wrong'
  if (foundMicros.every(Number.isFinite)) return 'located'
  return foundMicros.some(Number.isFinite) ? 'one of two' : 'missed'
}
