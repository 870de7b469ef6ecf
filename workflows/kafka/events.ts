import { MessageDecoder } from '../../kafka/message-decoder.ts'
import { listTopicOffsets } from '../../kafka/offsets.ts'
import { intoBatches, partitionOf, Producer } from '../../kafka/producer.ts'
import { readSpans } from '../../kafka/reader.ts'
import { topicWriter } from '../../runtime/kafka/topic-writer.ts'
import { InputError } from '../../schemas/errors.ts'
import { eventSchema, type MaintenanceEvent, problemWithEvent } from '../../schemas/event.ts'
import type { Fault } from '../../schemas/fault.ts'
import { healthSchema } from '../../schemas/health.ts'
import { connect, type KafkaSettings } from './connection.ts'
import { decodeAll, readRecords, type Reading } from './read.ts'

/** How far back in its partition a train's health is looked for, each time further. */
const LOOK_BACK_OFFSETS = [0, 5000, 100_000, 2_000_000]
const NAMES_SHOWN = 8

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

export type PartFinding =
  | { readonly kind: 'known' | 'no-health' }
  /** `others` are a few of the train's parts. */
  | { readonly kind: 'unknown'; readonly what: 'train' | 'part'; readonly others: readonly string[] }

/** Whether the health topic has lately heard of a train, or of one of its parts. */
export async function lookForPart(
  settings: KafkaSettings,
  { train, part, topology }: { readonly train: string; readonly part?: string; readonly topology?: string },
): Promise<PartFinding> {
  await using connection = await connect(settings)
  const { cluster, registry, names } = connection
  const starts = await listTopicOffsets(cluster, names.health, 'start')
  const ends = await listTopicOffsets(cluster, names.health, 'stable-end')
  if (ends.every(({ offset }, index) => offset <= starts[index].offset)) return { kind: 'no-health' }
  const key = Buffer.from(train)
  const own = partitionOf(key, ends.length)
  const bounds = LOOK_BACK_OFFSETS.map((back) => ({
    ...ends[own],
    offset: Math.max(starts[own].offset, ends[own].offset - back),
  }))
  const decoder = new MessageDecoder(healthSchema, registry)
  const others = new Set<string>()
  for (let index = 1; index < bounds.length; index++) {
    for await (const { records } of readSpans(settings.cluster, [bounds[index]], [bounds[index - 1]])) {
      const ofTrain = records.filter((record) => record.key?.equals(key))
      for (const health of await decodeAll(decoder, ofTrain, () => {})) {
        if ((part ?? health.part) === health.part && (topology ?? health.topology) === health.topology) {
          return { kind: 'known' }
        }
        others.add(`${health.part} (${health.topology})`)
      }
    }
  }
  return { kind: 'unknown', what: others.size > 0 ? 'part' : 'train', others: [...others].slice(0, NAMES_SHOWN) }
}
