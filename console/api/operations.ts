// The API as one table, from which both the routes and the OpenAPI description are made.
import { HTTPException } from 'hono/http-exception'
import { z } from 'zod'
import { FAULT_STATES, SEVERITIES } from '../../schemas/fault.ts'
import { formatInstant } from '../../schemas/time.ts'
import type { Fleet } from '../fleet.ts'
import type { SourceStatus } from '../metrics.ts'
import type { WorkerReport } from '../source.ts'
import type { PageRequest } from '../store/paging.ts'
import * as views from '../views.ts'
import { SHOWN_STATUSES } from '../vocabulary.ts'
import type { Caller } from './access.ts'
import { faultsCsv, historyCsv, partsCsv } from './csv.ts'
import { eventRequest, found } from './events.ts'
import type { Recorder } from './recorder.ts'

export const API_ROOT = '/api/v1'

export interface Services {
  readonly fleet: Fleet
  readonly clock: views.StatusView['clock']
  sourceStatus(): SourceStatus
  workers(): WorkerReport
  /** Absent where nothing would read an event. */
  readonly record?: Recorder
}

export interface Operation<Input = unknown, Output = unknown> {
  readonly id: string
  readonly method: 'get' | 'post'
  readonly path: string
  readonly summary: string
  /** The query of a `get`, or the body of a `post`. */
  readonly input: z.ZodType<Input>
  readonly output: z.ZodType<Output> | 'csv'
  answer(input: Input, services: Services, caller: Caller): NoInfer<Output> | Promise<NoInfer<Output>>
}

function read<Input, Output>(operation: Omit<Operation<Input, Output>, 'method'>): Operation {
  return { ...operation, method: 'get' }
}

const paging = {
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  after: z.base64url().optional().describe("The previous page's `next`."),
}

/** A list in pages of JSON, and the whole of it as CSV. */
function listing<Filter extends object, Item>(list: {
  readonly name: string
  readonly summary: string
  readonly filter: z.ZodObject & z.ZodType<Filter>
  readonly item: z.ZodType<Item>
  readonly find: (fleet: Fleet, request: Filter & PageRequest) => views.Page<Item>
  readonly csv: (items: readonly Item[]) => string
}): Operation[] {
  const { name, summary, filter, item, find, csv } = list
  const title = name[0].toUpperCase() + name.slice(1)
  return [
    read({
      id: `list${title}`,
      path: `/${name}`,
      summary,
      input: filter.extend(paging),
      output: z.object({ items: z.array(item), next: z.string().nullable() }),
      answer: (request, { fleet }) => find(fleet, request as Filter),
    }),
    read<Filter, string>({
      id: `export${title}`,
      path: `/${name}.csv`,
      summary: `${summary}, as CSV`,
      input: filter,
      output: 'csv',
      answer: (request, { fleet }) => csv(find(fleet, request).items),
    }),
  ]
}

// Names are users' text and may hold slashes or be "..", so they travel in the query and never in the path.
const address = z.strictObject({ train: z.string(), topology: z.string(), part: z.string() })
const faultFilter = z.strictObject({
  search: z
    .string()
    .max(200)
    .optional()
    .describe("Words of a train, part, topology, condition or component, or a fault's id."),
  topology: z.string().optional(),
  state: z.enum([...FAULT_STATES, 'active', 'all']).default('active'),
  severity: z.enum(SEVERITIES).optional(),
  from: z.string().optional().describe('A date or a time. Faults that closed before it are left out.'),
  to: z.string().optional().describe('A date or a time. Faults that began at or after it are left out.'),
})
const nothing = z.strictObject({})

const recordEvent: Operation<z.infer<typeof eventRequest>, views.EventView> = {
  id: 'recordEvent',
  method: 'post',
  path: '/events',
  summary: 'Record what a person did. The fault changes once a worker has applied it',
  input: eventRequest,
  output: views.eventView,
  answer(request, services, caller) {
    if (!services.record) throw new HTTPException(403, { message: 'This console only shows. Use the live one.' })
    return services.record(request, caller)
  },
}

export const OPERATIONS: readonly Operation[] = [
  read({
    id: 'getStatus',
    path: '/status',
    summary: "The console's clock, its link to the records, and who is calling",
    input: nothing,
    output: views.statusView,
    answer(_, services, { user, access }) {
      const { link, ready } = services.sourceStatus()
      const caller = { user, access: services.record ? access : 'read' }
      const { unassessed = [], unchecked = [], replay = null } = services.workers()
      const workers = { unassessed: [...unassessed], unchecked: [...unchecked], replay }
      return { now: formatInstant(services.fleet.nowMicros), clock: services.clock, link, ready, ...workers, ...caller }
    },
  }),
  read({
    id: 'getFleet',
    path: '/fleet',
    summary: 'Every train in brief, and the counts of faults',
    input: nothing,
    output: views.fleetView,
    answer: (_, { fleet }) => fleet.overview(),
  }),
  read({
    id: 'findTrains',
    path: '/trains',
    summary: 'The names of the trains that a search names, or that have a fault which passes the filter',
    input: faultFilter,
    output: z.array(z.string()),
    answer: (filter, { fleet }) => fleet.trains(filter).map(({ train }) => train),
  }),
  read({
    id: 'getFindings',
    path: '/findings',
    summary: 'For each condition, what inspections found',
    input: nothing,
    output: z.array(views.findingTally),
    answer: (_, { fleet }) => fleet.findings(),
  }),
  read({
    id: 'getTrain',
    path: '/train',
    summary: 'One train with its parts and faults',
    input: address.pick({ train: true }),
    output: views.trainView,
    answer: ({ train }, { fleet }) => found(fleet.train(train), 'train'),
  }),
  read({
    id: 'getPart',
    path: '/part',
    summary: 'One part with its history in columns',
    input: address,
    output: views.partView,
    answer: (part, { fleet }) => found(fleet.part(part), 'part'),
  }),
  read({
    id: 'getFault',
    path: '/fault',
    summary: 'One fault with its evidence and changes',
    input: z.strictObject({ id: z.string() }),
    output: views.faultView,
    answer: ({ id }, { fleet }) => found(fleet.fault(id), 'fault'),
  }),
  ...listing({
    name: 'faults',
    summary: 'Faults by urgency',
    filter: address.partial().extend(faultFilter.shape),
    item: views.faultBrief,
    find: (fleet, request) => fleet.faults(request),
    csv: faultsCsv,
  }),
  ...listing({
    name: 'parts',
    summary: 'Parts with their present status, on the trains that pass the filter',
    filter: address.partial().extend({ ...faultFilter.shape, status: z.enum(SHOWN_STATUSES).optional() }),
    item: views.partSummary,
    find: (fleet, request) => fleet.parts({ ...request, trains: fleet.trains(request).map(({ train }) => train) }),
    csv: partsCsv,
  }),
  ...listing({
    name: 'history',
    summary: "One part's health records, oldest first",
    filter: address,
    item: views.healthRecord,
    find: (fleet, request) => fleet.history(request),
    csv: historyCsv,
  }),
  recordEvent,
]
