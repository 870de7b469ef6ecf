import { createHash } from 'node:crypto'
import { messageOf } from '../schemas/errors.ts'
import { type EventKind, type InspectionResult, type MaintenanceEvent, problemWithEvent } from '../schemas/event.ts'
import { isRecord } from './tables/fields.ts'
import { atPlace, namedRow, type NamedRow, readNamedRows } from './tables/named-rows.ts'
import { badRow, quoted } from './tables/table.ts'
import { readLines } from './tables/text-lines.ts'

type Field = keyof MaintenanceEvent

const REQUIRED: readonly Field[] = ['kind', 'train', 'effective', 'by']
const OPTIONAL: readonly Field[] = [
  'id',
  'part',
  'topology',
  'component',
  'fault',
  'recorded',
  'note',
  'until',
  'finding',
]
const FIELDS = [...REQUIRED, ...OPTIONAL]

/** JSON lines or a table, in the order in which the events took effect. */
export async function readEvents(path: string): Promise<MaintenanceEvent[]> {
  const events =
    (await readJsonLines(path)) ?? (await readNamedRows(path, { all: FIELDS, required: REQUIRED }, eventOf))
  return events.toSorted((a, b) => a.effective - b.effective)
}

/** Undefined where the file does not begin with a JSON object. */
async function readJsonLines(path: string): Promise<MaintenanceEvent[] | undefined> {
  const events: MaintenanceEvent[] = []
  for await (const { text, firstLine } of readLines(path)) {
    for (const [index, line] of text.split('\n').entries()) {
      if (line.trim() === '') continue
      if (events.length === 0 && !/^\s*[[{]/.test(line)) return undefined
      events.push(atPlace(`${path} line ${firstLine + index}`, () => eventOf(fieldsOf(line))))
    }
  }
  return events
}

function fieldsOf(line: string): NamedRow<Field> {
  let value: unknown
  try {
    value = JSON.parse(line)
  } catch (error) {
    throw badRow(`This is not JSON (${messageOf(error)}). Write one event on each line.`)
  }
  if (!isRecord(value)) throw badRow('This is not a JSON object. Write one event on each line.')
  // A misspelt "component" would turn the replacement of one bearing into that of the whole part.
  const unknown = Object.keys(value).find((key) => !FIELDS.includes(key as Field))
  if (unknown !== undefined) throw badRow(`An event has no field ${quoted(unknown)}. It has ${FIELDS.join(', ')}.`)
  const nested = FIELDS.find((name) => typeof value[name] === 'object' && value[name] !== null)
  if (nested) throw badRow(`"${nested}" must be a plain value.`)
  return namedRow((name) => value[name])
}

function eventOf(row: NamedRow<Field>): MaintenanceEvent {
  const textOrNull = (name: Field): string | null => row.text(name) || null
  const timeOrNull = (name: Field): number | null => (row.text(name) === '' ? null : row.timeMicros(name))
  const effective = row.timeMicros('effective')
  const content = {
    kind: row.text('kind').toLowerCase() as EventKind,
    train: row.text('train'),
    part: textOrNull('part'),
    topology: row.text('topology').toLowerCase() || null,
    component: textOrNull('component'),
    fault: textOrNull('fault'),
    effective,
    recorded: timeOrNull('recorded') ?? effective,
    by: row.text('by'),
    note: textOrNull('note'),
    until: timeOrNull('until'),
    finding: textOrNull('finding') as InspectionResult | null,
  }
  // From the content, so that the same file gives the same faults.
  const id = textOrNull('id') ?? createHash('sha256').update(JSON.stringify(content)).digest('hex').slice(0, 16)
  const event = { id, ...content }
  const problem = problemWithEvent(event)
  if (problem) throw badRow(`${problem}.`)
  return event
}
