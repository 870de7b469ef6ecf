// Turns what a person asks for into an event, refusing whatever a worker would only ignore.
import { randomUUID } from 'node:crypto'
import { HTTPException } from 'hono/http-exception'
import { z } from 'zod'
import { faultsInReach, type KnownFault, refusalOf, warningsOn } from '../../schemas/event-warnings.ts'
import {
  INSPECTION_RESULTS,
  type MaintenanceEvent,
  MAX_NOTE_LENGTH,
  MAX_SHELF_MICROS,
  problemWithComponent,
} from '../../schemas/event.ts'
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import { formatInstant, MINUTE_MICROS, parseInstantMicros } from '../../schemas/time.ts'
import type { Fleet } from '../fleet.ts'
import type { EventHistoryReader } from '../source.ts'
import type { FaultBrief } from '../views.ts'
import type { Caller } from './access.ts'
import { FieldError } from './problems.ts'

const CLOCK_SLACK_MICROS = 5 * MINUTE_MICROS

const name = z.string().min(1).max(FRAME_LIMITS.nameLength)
const note = z.string().trim().min(1).max(MAX_NOTE_LENGTH)
const instant = z.iso.datetime({ offset: true })
const signed = {
  id: z.uuid().optional().describe('Choose one, and a request that is sent again is recorded only once.'),
  by: z.string().trim().min(1).max(100).optional().describe('Who acted. Where there is a token, its name is used.'),
  note: note.optional(),
}
const effective = instant.optional().describe('When the work was done. The default is now.')

const cured = name.optional().describe('The fault that the work was meant to cure.')

export const eventRequest = z
  .discriminatedUnion('kind', [
    z.strictObject({ kind: z.literal('fault-acknowledged'), fault: name, ...signed }),
    z.strictObject({ kind: z.literal('fault-shelved'), fault: name, ...signed, note, until: instant }),
    z.strictObject({
      kind: z.literal('inspection-finding'),
      fault: name,
      finding: z.enum(INSPECTION_RESULTS),
      effective,
      ...signed,
    }),
    z.strictObject({
      kind: z.literal('part-replaced'),
      train: name,
      topology: name,
      part: name,
      component: name.optional().describe("One of the part's `components`. Left out, it means the whole part."),
      fault: cured,
      effective,
      ...signed,
    }),
    z.strictObject({
      kind: z.literal('wheels-reprofiled'),
      train: name,
      part: name.optional().describe('Left out, it means the whole train.'),
      fault: cured,
      effective,
      ...signed,
    }),
  ])
  .meta({ id: 'EventRequest' })

export type EventRequest = z.infer<typeof eventRequest>
type Target = Pick<MaintenanceEvent, 'train' | 'part' | 'topology' | 'component' | 'fault'>

export function eventFrom(request: EventRequest, caller: Caller, fleet: Fleet): MaintenanceEvent {
  const by = caller.user ?? request.by
  if (by === undefined) throw new FieldError('by', 'Your name ("by") is missing.')
  const { nowMicros } = fleet
  const effectiveMicros =
    'effective' in request && request.effective ? parseInstantMicros(request.effective) : nowMicros
  // A replacement in the future would silence the part's faults until then.
  if (effectiveMicros > nowMicros + CLOCK_SLACK_MICROS) {
    throw new FieldError('effective', `Work cannot be dated in the future. It is now ${formatInstant(nowMicros)}.`)
  }
  if (effectiveMicros <= 0) throw new FieldError('effective', 'Work cannot be dated before 1970. Check the year.')
  const until = request.kind === 'fault-shelved' ? parseInstantMicros(request.until) : null
  if (until !== null && (until <= nowMicros || until > nowMicros + MAX_SHELF_MICROS)) {
    throw new FieldError('until', `A shelf must end within a year from now. It is now ${formatInstant(nowMicros)}.`)
  }
  return {
    id: request.id ?? randomUUID(),
    kind: request.kind,
    ...targetOf(request, fleet),
    effective: effectiveMicros,
    recorded: Date.now() * 1000,
    by,
    note: request.note ?? null,
    until,
    finding: request.kind === 'inspection-finding' ? request.finding : null,
  }
}

function targetOf(request: EventRequest, fleet: Fleet): Target {
  if (request.kind !== 'part-replaced' && request.kind !== 'wheels-reprofiled') {
    const fault = found(fleet.fault(request.fault), 'fault')
    const refusal = refusalOf(request, knownFaultOf(fault))
    if (refusal) throw new HTTPException(409, { message: refusal })
    const { id, train, part, topology, component } = fault
    return { train, part, topology, component, fault: id }
  }
  const { train, part } = request
  const { topology, component } = request.kind === 'part-replaced' ? request : {}
  found(fleet.parts({ train, part, topology, limit: 1 }).items[0], part === undefined ? 'train' : 'part')
  const problem = request.kind === 'part-replaced' && problemWithComponent(component ?? null, fleet.components(request))
  if (problem) throw new FieldError('component', problem)
  const fault = request.fault === undefined ? null : found(fleet.fault(request.fault), 'fault').id
  return { train, part: part ?? null, topology: topology ?? null, component: component ?? null, fault }
}

export async function warningsFor(
  event: MaintenanceEvent,
  fleet: Fleet,
  history: EventHistoryReader,
): Promise<string[]> {
  const { train, fault: id } = event
  const isWork = event.kind === 'part-replaced' || event.kind === 'wheels-reprofiled'
  const shown = isWork ? fleet.faults({ train, state: 'active' }).items : [fleet.fault(id!)!]
  const faults = shown.map(knownFaultOf)
  const parts = fleet.parts({ train }).items.map((part) => ({ ...part, components: fleet.components(part) }))
  const { earlier, orphans } = await history(train, faultsInReach(event, faults))
  return warningsOn(event, { earlier: earlier.filter((other) => other.id !== event.id), orphans, faults, parts })
}

function knownFaultOf(fault: Omit<FaultBrief, 'outlook'>): KnownFault {
  return { ...fault, since: parseInstantMicros(fault.since), time: parseInstantMicros(fault.time) }
}

export function found<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new HTTPException(404, { message: `There is no such ${what}.` })
  return value
}
