import { intoBatches, Producer } from '../../runtime/kafka/producer.ts'
import { topicWriter } from '../../runtime/kafka/topic-writer.ts'
import { InputError } from '../../schemas/errors.ts'
import { eventSchema, type MaintenanceEvent, problemWithEvent } from '../../schemas/event.ts'
import type { Fault } from '../../schemas/fault.ts'
import { connect, type KafkaSettings } from './connection.ts'
import { readRecords, type Reading } from './read.ts'

/** Resolves once the broker has the event. */
export async function writeEvent(settings: KafkaSettings, event: MaintenanceEvent): Promise<void> {
  const problem = problemWithEvent(event)
  if (problem) throw new InputError('bad-event', `The event cannot be recorded: ${problem}.`)
  await using connection = await connect(settings)
  const { cluster, registry, names } = connection
  const write = await topicWriter(cluster, registry, names.events, eventSchema)
  await (await Producer.start(cluster)).send(intoBatches([write(event)]))
}

/** The records of each of these faults, oldest first. */
export async function faultHistories(
  settings: KafkaSettings,
  ids: ReadonlySet<string>,
  onUnreadable?: Reading['onUnreadable'],
): Promise<Map<string, Fault[]>> {
  const wanted: Fault[] = []
  for await (const faults of readRecords(settings, 'faults', { from: 'start', until: 'end', onUnreadable })) {
    for (const fault of faults) if (ids.has(fault.id)) wanted.push(fault)
  }
  return Map.groupBy(wanted, ({ id }) => id)
}

/** A fault's present state. */
export async function findFault(
  settings: KafkaSettings,
  id: string,
  onUnreadable?: Reading['onUnreadable'],
): Promise<Fault> {
  const fault = (await faultHistories(settings, new Set([id]), onUnreadable)).get(id)?.at(-1)
  if (fault) return fault
  const remedy = '`wheeltapper tail faults --from-start --until-idle` lists them.'
  throw new InputError(
    'no-such-fault',
    `There is no fault with the id "${id}" under the prefix ${settings.prefix}. ${remedy}`,
  )
}
