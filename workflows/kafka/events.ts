import { MessageDecoder } from '../../kafka/message-decoder.ts'
import { listTopicOffsets } from '../../kafka/offsets.ts'
import { intoBatches, partitionOf, Producer } from '../../kafka/producer.ts'
import { readSpans } from '../../kafka/reader.ts'
import { topicWriter } from '../../runtime/kafka/topic-writer.ts'
import { InputError } from '../../schemas/errors.ts'
import type { KnownFault, KnownPart } from '../../schemas/event-warnings.ts'
import { eventSchema, type MaintenanceEvent, problemWithEvent } from '../../schemas/event.ts'
import { byFaultAge, type Fault, keepNewest } from '../../schemas/fault.ts'
import { healthSchema } from '../../schemas/health.ts'
import { connect, type KafkaSettings } from './connection.ts'
import { decodeAll, readRecords, type Reading } from './read.ts'

/** How far back in its partition a train's health is looked for, each time further. */
const LOOK_BACK_OFFSETS = [0, 5000, 100_000, 2_000_000]

export type PresentFault = KnownFault & Pick<Fault, 'train'>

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
  return Map.groupBy(wanted.sort(byFaultAge), ({ id }) => id)
}

/** The present state of every fault, without its evidence. */
export async function presentFaults(
  settings: KafkaSettings,
  onUnreadable?: Reading['onUnreadable'],
): Promise<PresentFault[]> {
  const present = new Map<string, PresentFault & Pick<Fault, 'severity' | 'actions'>>()
  for await (const faults of readRecords(settings, 'faults', { from: 'start', until: 'end', onUnreadable })) {
    for (const { id, train, part, topology, condition, component, state, since, time, severity, actions } of faults) {
      keepNewest(present, { id, train, part, topology, condition, component, state, since, time, severity, actions })
    }
  }
  return [...present.values()]
}

/**
 * The parts of a train that the health topic has lately heard of. The search goes back until they are enough.
 * Undefined if no health has been published at all.
 */
export async function recentParts(
  settings: KafkaSettings,
  train: string,
  isEnough: (parts: readonly KnownPart[]) => boolean,
): Promise<KnownPart[] | undefined> {
  await using connection = await connect(settings)
  const { cluster, registry, names } = connection
  const starts = await listTopicOffsets(cluster, names.health, 'start')
  const ends = await listTopicOffsets(cluster, names.health, 'stable-end')
  if (ends.every(({ offset }, index) => offset <= starts[index].offset)) return undefined
  const key = Buffer.from(train)
  const own = partitionOf(key, ends.length)
  const decoder = new MessageDecoder(healthSchema, registry)
  const parts = new Map<string, KnownPart>()
  // An empty list means that it is not known, as in a backlog's records.
  const isListed = (place: string): boolean => Boolean(parts.get(place)?.components.length)
  const search = async (partition: number, lookBacks: readonly number[]): Promise<void> => {
    const bounds = lookBacks.map((back) => ({
      ...ends[partition],
      offset: Math.max(starts[partition].offset, ends[partition].offset - back),
    }))
    for (let index = 1; index < bounds.length && !isEnough([...parts.values()]); index++) {
      const fromNewer = new Set([...parts.keys()].filter(isListed))
      for await (const { records } of readSpans(settings.cluster, [bounds[index]], [bounds[index - 1]])) {
        const ofTrain = records.filter((record) => record.key?.equals(key))
        for (const { part, topology, components } of await decodeAll(decoder, ofTrain, () => {})) {
          const place = JSON.stringify([part, topology])
          if (fromNewer.has(place) || (components.length === 0 && isListed(place))) continue
          parts.set(place, { part, topology, components })
        }
      }
    }
  }
  await search(own, LOOK_BACK_OFFSETS)
  // Its health may be from before the topic was given more partitions.
  for (const { partition } of ends)
    if (parts.size === 0 && partition !== own) await search(partition, LOOK_BACK_OFFSETS.slice(0, -1))
  return [...parts.values()]
}
