import { type Roster, ROSTER_STEP } from '../../operators/admission/roster.ts'
import type { Topology } from '../../operators/topology.ts'
import { Task } from '../../runtime/task.ts'
import { InputError } from '../../schemas/errors.ts'
import { stateKeyOf, type StateRecord } from '../../schemas/state.ts'
import type { KafkaSettings } from './connection.ts'
import { readStoredState } from './stored-state.ts'

/** The baselines that the workers hold, as seeds for a bundle. Parts that they have not met keep the topology's own. */
export async function storedBaselines(settings: KafkaSettings, topology: Topology): Promise<StateRecord[]> {
  const seeding = topology.steps.filter(
    (step) => step.kind === 'keyed' && (step.state.role === 'baseline' || 'seedOf' in step.state),
  )
  const partitions = await readStoredState(settings, topology.name, [ROSTER_STEP, ...seeding.map(({ name }) => name)])
  const tasks = partitions.map((records) => restored(topology, records))
  const owners = ownersOf(tasks)
  const stored = tasks.flatMap((task) =>
    task.seeds().filter(({ train, lane }) => lane === 'live' && owners.get(train) === task),
  )
  if (stored.length === 0) {
    throw new InputError('no-history', `No worker has stored a part of ${topology.name}. Check --prefix.`)
  }
  const seeds = new Map([...(topology.seeds ?? []), ...stored].map((seed) => [stateKeyOf(seed), seed]))
  // In order, so that the same state gives the same hash.
  return [...seeds.keys()].toSorted().map((key) => seeds.get(key)!)
}

function restored(topology: Topology, records: readonly StateRecord[]): Task {
  const task = new Task(topology)
  const [unused] = task.restore(records).keys()
  if (unused !== undefined) {
    const remedy = 'Give the --models, --baseline and --set with which the workers run.'
    throw new InputError('bad-option', `The stored state of step "${unused}" is for other settings. ${remedy}`)
  }
  return task
}

/**
 * By train, the task that heard it first. Every task holds some state for a train that an event names, and under
 * release 0.1.0 a second one started to learn a train whose frames had moved.
 */
function ownersOf(tasks: readonly Task[]): Map<string, Task> {
  const heard = tasks.flatMap((task) =>
    [...task.stores.get(ROSTER_STEP)!.slots()].flatMap(({ address, state }) =>
      Array.from((state as Roster).parts.values(), ({ firstMinute }) => ({ train: address.train, task, firstMinute })),
    ),
  )
  return new Map(heard.sort((a, b) => b.firstMinute - a.firstMinute).map(({ train, task }) => [train, task]))
}
