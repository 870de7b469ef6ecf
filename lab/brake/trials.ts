// Runs simulated valves through the whole topology, and scores each.
import type { Random } from '../../algorithms/random.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Health } from '../../schemas/health.ts'
import type { Runner } from '../runner.ts'
import { scoreFaults } from '../scorer.ts'
import { applicationAt, type Service, type ServiceFault, simulateService } from './service.ts'

/** A valve has this many applications, skipped ones included, in which to learn its baseline. */
export const BASELINE_APPLICATIONS = 60

const PARTS = ['car1/valve1', 'car1/valve2']

/** Trains of two valves, which all get the same fault or none. */
export interface Experiment {
  readonly name: string
  readonly fault?: Omit<ServiceFault, 'part' | 'after'>
  /** Before the fault's onset. */
  readonly soundApplications?: number
  /** After it. */
  readonly applications: number
  readonly settings?: Service['settings']
}

export interface ValveOutcome {
  /** One for each cycle that was judged after the onset. */
  readonly judged: readonly Health[]
  /** In judged cycles, from the onset until the right fault opened. Infinite if it never did. */
  readonly delay: number
  /** Faults of another kind, or from before the onset. */
  readonly wrong: readonly Fault[]
}

export async function runTrain(
  run: Runner,
  experiment: Experiment,
  index: number,
  random: Random,
): Promise<ValveOutcome[]> {
  const { name, fault, settings, applications, soundApplications: after = BASELINE_APPLICATIONS } = experiment
  const faults = fault ? PARTS.map((part) => ({ ...fault, part, after })) : []
  const service = { train: `sim-${index + 1}`, cars: 1, applications: after + applications, faults, settings }
  const { frames, labels } = simulateService(service, random.fork(name))
  const { opened, health } = await run({ feed: frames, keepsHealth: true })
  return PARTS.map((valve) => {
    const isOwn = ({ part }: { part: string }): boolean => part === valve
    const leaks = labels.filter((label) => isOwn(label) && label.condition !== null)
    const {
      foundMicros: [found = Infinity],
      wrong,
    } = scoreFaults(leaks, opened.filter(isOwn))
    const judged = health
      .filter(isOwn)
      .filter(({ time, indicators }) => applicationAt(time) > after && 'pilotKpa' in indicators)
    return { judged, wrong, delay: found === Infinity ? Infinity : judged.filter(({ time }) => time <= found).length }
  })
}

export async function runValves(
  run: Runner,
  experiment: Experiment,
  valves: number,
  random: Random,
): Promise<ValveOutcome[]> {
  const outcomes: ValveOutcome[] = []
  for (let index = 0; outcomes.length < valves; index++)
    outcomes.push(...(await runTrain(run, experiment, index, random)))
  return outcomes
}
