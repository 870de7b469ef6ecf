// Runs simulated valves through the whole topology, and scores each.
import type { Random } from '../../algorithms/random.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Health } from '../../schemas/health.ts'
import type { Runner } from '../runner.ts'
import { scoreFaults } from '../scorer.ts'
import { applicationAt, type Service, type ServiceFault, simulateService } from './service.ts'

/** A valve has this many applications, skipped ones included, in which to learn its baseline. */
export const BASELINE_APPLICATIONS = 60

const PARTS = ['car1/valve1', 'car1/valve2', 'car2/valve1', 'car2/valve2']

/** Trains of two cars. One valve of each car gets the fault, since a fault that all shared would be blamed on none. */
export interface Experiment {
  readonly name: string
  readonly fault?: Omit<ServiceFault, 'part' | 'after'>
  /** Before the fault's onset. */
  readonly soundApplications?: number
  /** After it. */
  readonly applications: number
  readonly settings?: Service['settings']
  /** For a fault that only peers can reveal, which needs most of them sound. */
  readonly isOnOneValve?: true
}

export interface ValveOutcome {
  readonly isFaulty: boolean
  /** One for each application that was judged after the onset. */
  readonly judged: readonly Health[]
  /** In applications, from the onset until the right fault opened. Infinite if it never did. */
  readonly delay: number
  readonly opened: readonly Fault[]
  /** Faults of another kind, or from before the onset. */
  readonly wrong: readonly Fault[]
}

/** Whether this health comes from an application that was not skipped, by either method. */
export function isJudged({ indicators }: Health): boolean {
  return ['shiftKpa', 'baselineCycles', 'svmClass'].some((name) => name in indicators)
}

export async function runTrain(
  run: Runner,
  experiment: Experiment,
  index: number,
  random: Random,
): Promise<ValveOutcome[]> {
  const { name, fault, settings, applications, soundApplications: after = BASELINE_APPLICATIONS } = experiment
  const faulty = experiment.isOnOneValve ? [PARTS[0]] : [PARTS[0], PARTS[2]]
  const faults = fault ? faulty.map((part) => ({ ...fault, part, after })) : []
  const service = { train: `sim-${index + 1}`, cars: 2, applications: after + applications, faults, settings }
  const { frames, labels } = simulateService(service, random.fork(name))
  const outcome = await run({ feed: frames, keepsHealth: true })
  return PARTS.map((valve) => {
    const isOwn = ({ part }: { part: string }): boolean => part === valve
    const truths = labels.filter((label) => isOwn(label) && label.condition !== null)
    const opened = outcome.opened.filter(isOwn)
    const {
      foundMicros: [found = Infinity],
      wrong,
    } = scoreFaults(truths, opened)
    const judged = outcome.health.filter(
      (record) => isOwn(record) && applicationAt(record.time) > after && isJudged(record),
    )
    return { isFaulty: truths.length > 0, judged, opened, wrong, delay: applicationAt(found) - after }
  })
}

/** Runs trains until this many valves have had the fault or, with no fault, have run. Returns their sound peers too. */
export async function runValves(
  run: Runner,
  experiment: Experiment,
  valves: number,
  random: Random,
): Promise<ValveOutcome[]> {
  const outcomes: ValveOutcome[] = []
  for (let index = 0; outcomes.filter(({ isFaulty }) => isFaulty || !experiment.fault).length < valves; index++)
    outcomes.push(...(await runTrain(run, experiment, index, random)))
  return outcomes
}

export function delaysOf(outcomes: readonly ValveOutcome[]): number[] {
  return outcomes.filter(({ isFaulty }) => isFaulty).map(({ delay }) => delay)
}

/** For each faulty valve on which a fault opened, whether the rule named it rightly, and whether the SVM did then. */
export function namingsOf(
  outcomes: readonly ValveOutcome[],
  condition: string,
  svmCode: number,
): { byRule: boolean; bySvm: boolean }[] {
  return outcomes.flatMap(({ isFaulty, opened: [first], judged }) => {
    const svmClass = first && judged.findLast(({ time }) => time <= first.time)?.indicators.svmClass
    return isFaulty && svmClass !== undefined
      ? { byRule: first.condition === condition, bySvm: svmClass === svmCode }
      : []
  })
}
