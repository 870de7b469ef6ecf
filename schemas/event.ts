import * as avro from './avro.ts'
import { FRAME_LIMITS } from './frame.ts'
import { DAY_MICROS } from './time.ts'

export const EVENT_KINDS = [
  'part-replaced',
  'wheels-reprofiled',
  'fault-acknowledged',
  'fault-shelved',
  'inspection-finding',
] as const
export type EventKind = (typeof EVENT_KINDS)[number]

export const INSPECTION_RESULTS = ['confirmed', 'nothing-found', 'sensor'] as const
export type InspectionResult = (typeof INSPECTION_RESULTS)[number]

/** A longer shelf would be a fault forgotten. */
export const MAX_SHELF_MICROS = 366 * DAY_MICROS

/** An event's texts go into state and fault records, which must fit in a Kafka record. */
export const MAX_NOTE_LENGTH = 2000
/** The year 2112. Sums of times below it are still whole numbers that Avro can hold. */
const LATEST_MICROS = 2 ** 52 - DAY_MICROS

export const eventSchema = avro.record(
  'Event',
  {
    id: avro.string,
    kind: avro.oneOf(EVENT_KINDS),
    train: avro.string,
    part: avro.documented('Null means every part of the train.', avro.nullable(avro.string)),
    topology: avro.documented('A replacement must name one.', avro.nullable(avro.string)),
    component: avro.documented('What was replaced. Null means the whole part.', avro.nullable(avro.string)),
    fault: avro.documented('The id of the fault that was acted on.', avro.nullable(avro.string)),
    effective: avro.documented('When it happened.', avro.timestampMicros),
    recorded: avro.documented('When it was written down.', avro.timestampMicros),
    by: avro.string,
    note: avro.nullable(avro.string),
    until: avro.documented('When a shelf expires.', avro.nullable(avro.timestampMicros)),
    finding: avro.documented(
      `One of: ${INSPECTION_RESULTS.join(', ')}.`,
      avro.nullable(avro.oneOf(INSPECTION_RESULTS)),
    ),
  },
  'Something that a person did.',
)

export type MaintenanceEvent = avro.Infer<typeof eventSchema>

/** Why an event cannot be applied, or undefined if it can. */
export function problemWithEvent(event: MaintenanceEvent): string | undefined {
  for (const [field, value] of Object.entries(event)) {
    const most = field === 'note' ? MAX_NOTE_LENGTH : FRAME_LIMITS.nameLength
    if (typeof value === 'string' && value.length > most) return `${field} is over the limit of ${most} characters`
    if (typeof value === 'number' && !(value >= 0 && value <= LATEST_MICROS)) {
      return `${field} is ${value}, which as microseconds since 1970 is ${value < 0 ? 'before 1970' : 'far in the future'}`
    }
  }
  if (!EVENT_KINDS.includes(event.kind)) return `kind "${event.kind}" is not one of ${EVENT_KINDS.join(', ')}`
  const needed: Record<EventKind, (keyof MaintenanceEvent)[]> = {
    'part-replaced': ['part', 'topology'],
    'wheels-reprofiled': [],
    'fault-acknowledged': ['fault'],
    'fault-shelved': ['fault', 'until', 'note'],
    'inspection-finding': ['fault', 'finding'],
  }
  const missing = (['id', 'train', 'by', ...needed[event.kind]] as const).filter((field) => !event[field])
  if (missing.length > 0) return `a ${event.kind} event needs ${missing.join(' and ')}`
  if (event.finding !== null && !INSPECTION_RESULTS.includes(event.finding)) {
    return `finding "${event.finding}" is not one of ${INSPECTION_RESULTS.join(', ')}`
  }
  return undefined
}

/** Why a replacement cannot name this component, given those that the part has. An empty list refuses nothing. */
export function problemWithComponent(component: string | null, components: readonly string[]): string | undefined {
  if (component === null || components.length === 0 || components.includes(component)) return undefined
  const alike = components.find((name) => name.toLowerCase() === component.trim().toLowerCase())
  const hint = alike ? ` Did you mean "${alike}"?` : ''
  return `The part has no component "${component}".${hint} Name none for the whole part, or one of: ${components.join(', ')}.`
}
