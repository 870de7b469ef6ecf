// The topics, their settings and who needs which permission. Nothing here needs a broker.
import type { Operation, Resource } from '../../kafka/permissions.ts'
import type { Topology } from '../../operators/topology.ts'
import { EVENT_SCREENING, namesUnder } from '../../runtime/kafka/names.ts'
import type { Loss } from '../../runtime/kafka/pipeline.ts'
import type { Schema } from '../../schemas/avro.ts'
import { eventSchema } from '../../schemas/event.ts'
import { faultSchema } from '../../schemas/fault.ts'
import { frameSchema } from '../../schemas/frame.ts'
import { healthSchema } from '../../schemas/health.ts'
import { rejectedSchema } from '../../schemas/rejected.ts'
import { DAY_MICROS } from '../../schemas/time.ts'

export const DEFAULT_PARTITIONS = 12
const DEFAULT_RETENTION_MICROS = 7 * DAY_MICROS
/** Raw vibration of 300 trains is about 750 GB a day. */
const SHORTER_RETENTION_MICROS = new Map([['vibration', 2 * DAY_MICROS]])
const RESULT_RETENTION_MS = String((30 * DAY_MICROS) / 1000)

type Settings = Readonly<Record<string, string>>

/**
 * A restore reads whatever has not been compacted: the newest segment, and older ones until they make up the dirty
 * ratio. Kafka's defaults would let that be 1 GB for each partition, and as much again as the state.
 */
export const STATE_SETTINGS = {
  'segment.bytes': String(8 << 20),
  'segment.ms': '3600000',
  'min.cleanable.dirty.ratio': '0.1',
  'max.message.bytes': String(8 << 20),
} as const

/** Otherwise a replica that lacks the newest records may become the leader. */
export const CLEAN_ELECTIONS = { 'unclean.leader.election.enable': 'false' } as const

export interface PlannedTopic {
  readonly name: string
  /** `any` count will do for outputs. State is created with as many as the topic that it names. */
  readonly partitions: 'any' | 'one' | { readonly like: string }
  /** Without these, data is lost or misjudged. */
  readonly required: Settings
  readonly suggested: Settings
  /** What is lost without the required settings. */
  readonly holds: Loss
  /** Registered as `<name>-value`. State is read only by workers, and must restore while the registry is down. */
  readonly schema?: Schema<unknown>
}

/** A name will do for a topology that reads and writes only the usual topics. */
export type Routing = string | Pick<Topology, 'name' | 'inputTopic' | 'results'>

export function planTopics(prefix: string, topologies: readonly Routing[], retentionMicros?: number): PlannedTopic[] {
  const names = namesUnder(prefix)
  const log = { 'cleanup.policy': 'delete' }
  // The broker's clock, not the sender's, judges retention and bad clocks, and orders events among frames.
  const stampedLog = { ...log, 'message.timestamp.type': 'LogAppendTime' }
  const forEver = { 'retention.ms': '-1', 'retention.bytes': '-1' }
  const results = {
    partitions: 'any',
    holds: 'output',
    required: log,
    suggested: { 'retention.ms': RESULT_RETENTION_MS },
  } as const
  const topics: PlannedTopic[] = [
    ...topologies.flatMap((routing): PlannedTopic[] => {
      const { name, inputTopic, results: own } = typeof routing === 'string' ? { name: routing } : routing
      const keptMicros = retentionMicros ?? SHORTER_RETENTION_MICROS.get(name) ?? DEFAULT_RETENTION_MICROS
      const retention = { 'retention.ms': String(Math.ceil(keptMicros / 1000)) }
      // A topic that the user names may be another team's, so neither its settings nor its subject are ours to set.
      const input: PlannedTopic =
        inputTopic === undefined
          ? {
              name: names.frames(name),
              partitions: 'any',
              holds: 'input',
              required: stampedLog,
              suggested: retention,
              schema: frameSchema,
            }
          : {
              name: inputTopic,
              partitions: 'any',
              holds: 'input',
              required: {},
              suggested: { ...stampedLog, ...retention },
            }
      const state: PlannedTopic = {
        name: names.state(name),
        partitions: { like: input.name },
        holds: 'state',
        required: { 'cleanup.policy': 'compact' },
        suggested: STATE_SETTINGS,
      }
      return own ? [input, state, { name: own.topic, ...results, schema: own.schema }] : [input, state]
    }),
    {
      name: names.events,
      partitions: 'one',
      holds: 'input',
      required: { ...stampedLog, ...forEver },
      suggested: {},
      schema: eventSchema,
    },
    { name: names.health, ...results, schema: healthSchema },
    {
      name: names.faults,
      partitions: 'any',
      holds: 'output',
      required: { ...log, ...forEver },
      suggested: {},
      schema: faultSchema,
    },
    { name: names.rejected, ...results, schema: rejectedSchema },
  ]
  return topics.map((topic) => ({ ...topic, suggested: { ...topic.suggested, ...CLEAN_ELECTIONS } }))
}

/** The kinds of client, and what each runs. */
export const ROLES = {
  setup: 'topics create',
  gateway: 'a gateway, import, simulate',
  worker: 'run',
  console: 'serve, tail, event',
  replay: 'replay, commission',
  bridge: 'bridge, which also needs Read on the topics that it reads',
} as const
export type Role = keyof typeof ROLES

export interface Permission {
  readonly role: Role
  readonly resource: Resource
  readonly name: string
  readonly pattern: 'literal' | 'prefixed'
  /** Read, Write and Delete each allow Describe too. */
  readonly operations: readonly Operation[]
}

/** The least ACLs for each role. None is on the cluster. */
export function planPermissions(prefix: string, topologies: readonly string[]): Permission[] {
  const names = namesUnder(prefix)
  type Grant = Omit<Permission, 'role'>
  const on = (resource: Resource, named: readonly string[], ...operations: Operation[]): Grant[] =>
    named.map((name) => ({ resource, name, pattern: 'literal', operations }))
  const under = (resource: Resource, starts: readonly string[], ...operations: Operation[]): Grant[] =>
    starts.map((start) => ({ resource, name: `${start}.`, pattern: 'prefixed', operations }))
  const frames = topologies.map((topology) => names.frames(topology))
  const states = topologies.map((topology) => names.state(topology))
  const groups = [...topologies, EVENT_SCREENING].map((topology) => names.group(topology))
  const outputs = [names.health, names.faults, names.rejected]
  const [replays, bridges] = [[`${prefix}.replay`], [`${prefix}.bridge`]]
  const sending = on('topic', [...frames, names.rejected], 'Write')
  const reading = on('topic', [...frames, names.events], 'Read')
  const grants: Record<Role, Grant[][]> = {
    setup: [under('topic', [prefix], 'Create', 'Describe', 'DescribeConfigs')],
    gateway: [sending],
    worker: [
      on('topic', [...frames, names.events], 'Read', 'DescribeConfigs'),
      on('topic', states, 'Read', 'Write', 'DescribeConfigs'),
      on('topic', outputs, 'Write', 'DescribeConfigs'),
      on('group', groups, 'Read'),
      under('transactional-id', groups, 'Write'),
    ],
    console: [
      on('topic', outputs, 'Read'),
      on('topic', [names.events], 'Read', 'Write'),
      // To see whether frames and events are waiting for a worker.
      on('topic', frames, 'Describe'),
      on(
        'group',
        topologies.map((topology) => names.group(topology)),
        'Describe',
      ),
    ],
    replay: [
      reading,
      under('topic', replays, 'Create', 'Delete', 'Read', 'Write', 'DescribeConfigs'),
      under('group', replays, 'Read', 'Delete'),
      under('transactional-id', replays, 'Write'),
    ],
    bridge: [sending, under('group', bridges, 'Read'), under('transactional-id', bridges, 'Write')],
  }
  return (Object.keys(grants) as Role[]).flatMap((role) => grants[role].flat().map((grant) => ({ role, ...grant })))
}
