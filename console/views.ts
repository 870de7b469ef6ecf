// What the API answers. One declaration gives the server's types, the page's types and the OpenAPI description.
import { z } from 'zod'
import { eventSchema, type MaintenanceEvent } from '../schemas/event.ts'
import type { Plot } from '../schemas/evidence.ts'
import { type Fault, faultSchema, SEVERITIES } from '../schemas/fault.ts'
import { type Health, healthSchema, STATUSES } from '../schemas/health.ts'
import { jsonShapeOf, type WithIsoTimes } from './api/json-shape.ts'
import { LINKS, type ReplayStatus } from './source.ts'
import { SHOWN_STATUSES } from './vocabulary.ts'

export type EventRecord = WithIsoTimes<MaintenanceEvent, 'effective' | 'recorded' | 'until'>
export type FaultRecord = WithIsoTimes<
  Fault,
  'since' | 'time' | 'until' | 'effective' | 'from' | 'to' | 'expected' | 'earliest' | 'latest'
>

const instant = z.iso.datetime()
const count = z.int().nonnegative()
const statusCounts = z.record(z.enum(SHOWN_STATUSES), count).meta({ id: 'StatusCounts' })
const faultRecord = jsonShapeOf<FaultRecord>(faultSchema)
const evidence = faultRecord.shape.evidence as z.ZodObject<{
  outlook: z.ZodType<FaultRecord['evidence']['outlook']>
  plots: z.ZodArray<z.ZodType<Plot>>
}> &
  z.ZodType<FaultRecord['evidence']>

const health = jsonShapeOf<WithIsoTimes<Health, 'time'>>(healthSchema)
const { components } = health.shape

export const healthRecord = health.omit({ components: true }).meta({ id: 'Health' })
export const eventView = jsonShapeOf<EventRecord>(eventSchema)
  .extend({
    warnings: z.array(z.string()).describe('Where the event will do nothing, or less than it says.'),
    outcome: z.enum(['pending', 'applied', 'no-effect']).describe('`pending` until a worker has read it.'),
  })
  .meta({ id: 'Event' })

const events = z.array(eventView).describe('What people recorded, newest first: the last 200.')

export const findingTally = z
  .object({
    topology: z.string(),
    condition: z.string(),
    inspected: count,
    confirmed: count,
    nothingFound: count,
    sensor: count,
  })
  .meta({ id: 'FindingTally', description: "Inspected faults of one condition, by each one's last finding." })

export const faultBrief = faultRecord
  .omit({ evidence: true })
  .extend({ outlook: evidence.shape.outlook })
  .meta({ id: 'FaultBrief', description: 'A fault without its evidence. One whose shelf has expired is `open`.' })

const faultChange = faultRecord.pick({
  time: true,
  state: true,
  severity: true,
  condition: true,
  component: true,
  event: true,
  by: true,
  note: true,
  until: true,
})

export const faultView = faultRecord
  .extend({
    changes: z
      .array(faultChange)
      .describe('Newest first. Each `by` and `note` is given once, and not with each refresh.'),
    components,
    events,
    opening: z
      .object({ time: instant, summary: z.string(), plot: evidence.shape.plots.element.nullable() })
      .nullable()
      .describe('From its first record with the present condition.'),
  })
  .meta({ id: 'Fault' })

export const partSummary = z
  .object({
    train: z.string(),
    topology: z.string(),
    part: z.string(),
    status: z.enum(SHOWN_STATUSES).describe('`stale` where its newest health is too old to rely on.'),
    reported: z.enum(STATUSES).nullable().describe('What it last said. Null where only a fault is known.'),
    time: instant.nullable(),
    condition: z.string().nullable(),
    reason: z.string().nullable(),
  })
  .meta({ id: 'PartSummary' })

export const trainSummary = z
  .object({
    train: z.string(),
    simulated: z.boolean(),
    time: instant.nullable().describe('Of its newest health.'),
    topologies: z.array(z.object({ topology: z.string(), parts: statusCounts })),
    faults: count.describe('Open or acknowledged.'),
    severity: z.enum(SEVERITIES).nullable().describe('The worst of those.'),
    rank: count.nullable().describe("From 0, by the place of the train's most pressing fault in the queue."),
  })
  .meta({ id: 'TrainSummary' })

export const fleetView = z
  .object({
    faults: z.array(z.object({ severity: faultRecord.shape.severity, state: faultRecord.shape.state, count })),
    trains: z.array(trainSummary),
  })
  .meta({ id: 'Fleet' })

export const trainView = z
  .object({
    train: z.string(),
    parts: z.array(partSummary),
    faults: z.array(faultBrief).describe('Those that are not closed, by urgency.'),
    events,
  })
  .meta({ id: 'Train' })

export const partView = partSummary
  .extend({
    components,
    events,
    history: z
      .object({
        times: z.array(instant),
        statuses: z.array(z.enum(STATUSES)),
        indicators: z.array(z.object({ name: z.string(), values: z.array(z.number().nullable()) })),
      })
      .describe('In columns, oldest first, and thinned with age.'),
  })
  .meta({ id: 'Part' })

const replayStatus: z.ZodType<ReplayStatus> = z.object({
  name: z.string(),
  from: instant.nullable(),
  to: instant.nullable().describe('Null where it follows the live frames.'),
  trains: z.array(z.string()).nullable(),
  done: z
    .number()
    .nullable()
    .describe('The share of its frames that have been assessed. Null where that is not known.'),
})

export const statusView = z
  .object({
    now: instant.describe('What staleness and shelves are judged against.'),
    clock: z.enum(['wall', 'data']),
    link: z.enum(LINKS),
    ready: z.boolean().describe('False while the database is first filled.'),
    unassessed: z.array(z.string()).describe('Topologies with frames that have waited over a minute for a worker.'),
    unchecked: z.array(z.string()).describe('Topologies for which that cannot be found out.'),
    replay: replayStatus.nullable(),
    user: z.string().nullable().describe("The token's name. Null where no token is needed."),
    access: z.enum(['read', 'write']),
  })
  .meta({ id: 'Status' })

export type HealthRecord = z.infer<typeof healthRecord>
export type EventView = z.infer<typeof eventView>
export type FindingTally = z.infer<typeof findingTally>
export type FaultChange = z.infer<typeof faultChange>
export type FaultBrief = z.infer<typeof faultBrief>
export type FaultView = z.infer<typeof faultView>
export type PartSummary = z.infer<typeof partSummary>
export type TrainSummary = z.infer<typeof trainSummary>
export type FleetView = z.infer<typeof fleetView>
export type TrainView = z.infer<typeof trainView>
export type PartView = z.infer<typeof partView>
export type StatusView = z.infer<typeof statusView>

export interface Page<Item> {
  readonly items: Item[]
  /** Pass it as `after` for the next page. Null on the last. */
  readonly next: string | null
}
