// Faults that are open on their topic, but that no worker knows since their state was lost. No event reaches them.
import { intoBatches, Producer } from '../../kafka/producer.ts'
import { FAULTS_STEP } from '../../operators/verdict/faults.ts'
import { topicWriter } from '../../runtime/kafka/topic-writer.ts'
import { type Fault, faultSchema, keepNewest } from '../../schemas/fault.ts'
import { connect, type KafkaSettings } from './connection.ts'
import { readRecords } from './read.ts'
import { readStoredState } from './stored-state.ts'

const NOTE = 'Closed because its state was lost, not because the part was found sound.'

/** It is safe beside running workers, since a fault and its state are committed together. */
export async function findOrphans(settings: KafkaSettings): Promise<Fault[]> {
  const suspects = new Set(await unheldFaults(settings, [...(await openFaults(settings)).values()]))
  if (suspects.size === 0) return []
  // Read again, because a fault that a worker closed meanwhile is also missing from the state.
  return [...(await openFaults(settings)).values()].filter(({ id }) => suspects.has(id))
}

/** The ids of those faults that no stored ledger holds. */
export async function unheldFaults(
  settings: KafkaSettings,
  faults: readonly Pick<Fault, 'id' | 'train' | 'topology'>[],
  signal?: AbortSignal,
): Promise<string[]> {
  const unheld: string[] = []
  for (const [topology, own] of Map.groupBy(faults, (fault) => fault.topology)) {
    const records = await readStoredState(settings, topology, [FAULTS_STEP], signal)
    const ledgers = Map.groupBy(records.flat(), ({ train }) => train)
    // An id can be found in the bytes, whichever release wrote them.
    for (const { id, train } of own)
      if (!ledgers.get(train)?.some(({ payload }) => payload.includes(id))) unheld.push(id)
  }
  return unheld
}

/** Gives the records that it has published. Each keeps its fault's last event time, since no new evidence has come. */
export async function closeOrphans(settings: KafkaSettings, by: string): Promise<Fault[]> {
  const closing = { state: 'closed', event: null, by, note: NOTE, until: null } as const
  const closed = (await findOrphans(settings)).map((fault) => ({ ...fault, ...closing }))
  await using connection = await connect(settings)
  const { cluster, registry, names } = connection
  const write = await topicWriter(cluster, registry, names.faults, faultSchema)
  await (await Producer.start(cluster)).send(intoBatches(closed.map(write)))
  return closed
}

async function openFaults(settings: KafkaSettings): Promise<Map<string, Fault>> {
  const newest = new Map<string, Fault>()
  for await (const faults of readRecords(settings, 'faults', { from: 'start', until: 'end' }))
    for (const fault of faults) keepNewest(newest, fault)
  return new Map([...newest].filter(([, { state }]) => state !== 'closed'))
}
