// Runs simulated valves through the whole streaming chain, and says what became of each.
import type { Random } from '../../algorithms/random.ts'
import type { Topology } from '../../operators/topology.ts'
import { runEmbedded } from '../../runtime/embedded.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Health } from '../../schemas/health.ts'
import { applicationAt, type Service, type ServiceFault, simulateService } from './service.ts'

/** A valve has this many applications, skipped ones included, in which to learn its baseline. */
export const BASELINE_APPLICATIONS = 60

const PARTS = ['car1/valve1', 'car1/valve2']

export interface Trial {
  readonly name: string
  /** An even number: each train has two. */
  readonly valves: number
  readonly fault?: Omit<ServiceFault, 'part' | 'after'>
  /** Before the fault's onset. */
  readonly soundApplications?: number
  /** After it. */
  readonly applications: number
  readonly settings?: Service['settings']
  readonly beforeTrain?: () => void
}

export interface ValveOutcome {
  /** The first record of each fault. */
  readonly faults: readonly Fault[]
  /** One for each cycle that was judged after the onset. */
  readonly judged: readonly Health[]
  readonly onsetApplication: number
}

export async function runTrial(topology: Topology, trial: Trial, random: Random): Promise<ValveOutcome[]> {
  const { fault, settings, soundApplications: after = BASELINE_APPLICATIONS } = trial
  const faults = fault ? PARTS.map((part) => ({ ...fault, part, after })) : []
  const outcomes: ValveOutcome[] = []
  for (let index = 0; index < trial.valves / PARTS.length; index++) {
    const service = { train: `sim-${index + 1}`, cars: 1, applications: after + trial.applications, faults, settings }
    trial.beforeTrain?.()
    const output = await runEmbedded(topology, simulateService(service, random.fork(trial.name)).frames)
    for (const name of PARTS) {
      const records = Map.groupBy(
        output.faults.filter(({ part }) => part === name),
        ({ id }) => id,
      )
      outcomes.push({
        faults: [...records.values()].map(([first]) => first),
        judged: output.health.filter(
          ({ part, time, indicators }) => part === name && applicationAt(time) > after && 'pilotKpa' in indicators,
        ),
        onsetApplication: after + 1,
      })
    }
  }
  return outcomes
}

/** Judged cycles from the onset up to the opening of the fault. Infinite if it never opened. */
export function delayOf(outcome: ValveOutcome, condition: string): number {
  const fault = outcome.faults.find((candidate) => isOwed(candidate, outcome, condition))
  return fault ? outcome.judged.filter(({ time }) => time <= fault.time).length : Infinity
}

/** Faults of another kind, or from before the onset. */
export function wrongFaultsOf(outcomes: readonly ValveOutcome[], condition: string | undefined): number {
  return outcomes.flatMap((outcome) => outcome.faults.filter((fault) => !isOwed(fault, outcome, condition))).length
}

function isOwed(fault: Fault, { onsetApplication }: ValveOutcome, condition: string | undefined): boolean {
  return fault.condition === condition && applicationAt(fault.time) >= onsetApplication
}

export interface Delays {
  readonly found: number
  readonly median: number
  readonly percentile95: number
  readonly worst: number
}

/** A miss counts as an infinite delay, so it cannot flatter the quantiles. */
export function summariseDelays(delays: readonly number[]): Delays {
  const sorted = delays.toSorted((a, b) => a - b)
  const within = (share: number): number => sorted[Math.ceil(share * sorted.length) - 1]
  return {
    found: delays.filter(Number.isFinite).length,
    median: within(0.5),
    percentile95: within(0.95),
    worst: within(1),
  }
}

export function delayCells({ found, median, percentile95, worst }: Delays, valves: number): (string | number)[] {
  return [
    `${found} of ${valves}`,
    ...[median, percentile95, worst].map((delay) => (Number.isFinite(delay) ? delay : 'missed')),
  ]
}
