// The topics, their settings and who needs which permission. Nothing here needs a broker.
import { EVENT_SCREENING, namesUnder } from '../../runtime/kafka/names.ts'
import type { Schema } from '../../schemas/avro.ts'
import { eventSchema } from '../../schemas/event.ts'
import { faultSchema } from '../../schemas/fault.ts'
import { frameSchema } from '../../schemas/frame.ts'
import { healthSchema } from '../../schemas/health.ts'
import { rejectedSchema } from '../../schemas/rejected.ts'
import { DAY_MICROS } from '../../schemas/time.ts'

export const DEFAULT_PARTITIONS = 12
export const DEFAULT_RETENTION_MICROS = 7 * DAY_MICROS
const RESULT_RETENTION_MS = String((30 * DAY_MICROS) / 1000)

type Settings = Readonly<Record<string, string>>

export interface PlannedTopic {
  readonly name: string
  /** `any` count will do for outputs. State needs as many as the topic that it names. */
  readonly partitions: 'any' | 'one' | { readonly like: string }
  /** Without these, data is lost or misjudged. */
  readonly required: Settings
  readonly suggested: Settings
  /** Registered as `<name>-value`. State is read only by workers, and must restore while the registry is down. */
  readonly schema?: Schema<unknown>
}

export function planTopics(
  prefix: string,
  topologies: readonly string[],
  retentionMicros = DEFAULT_RETENTION_MICROS,
): PlannedTopic[] {
  const names = namesUnder(prefix)
  const log = { 'cleanup.policy': 'delete' }
  // The broker's clock, not the sender's, judges retention and bad clocks, and orders events among frames.
  const stampedLog = { ...log, 'message.timestamp.type': 'LogAppendTime' }
  const forEver = { 'retention.ms': '-1', 'retention.bytes': '-1' }
  const results = { partitions: 'any', required: log, suggested: { 'retention.ms': RESULT_RETENTION_MS } } as const
  return [
    ...topologies.flatMap((topology): PlannedTopic[] => [
      {
        name: names.frames(topology),
        partitions: 'any',
        required: stampedLog,
        suggested: { 'retention.ms': String(Math.ceil(retentionMicros / 1000)) },
        schema: frameSchema,
      },
      {
        name: names.state(topology),
        partitions: { like: names.frames(topology) },
        required: { 'cleanup.policy': 'compact' },
        // The newest segment is never compacted, and a restore reads all of it.
        suggested: { 'segment.bytes': String(16 << 20), 'segment.ms': '3600000', 'max.message.bytes': String(8 << 20) },
      },
    ]),
    {
      name: names.events,
      partitions: 'one',
      required: { ...stampedLog, ...forEver },
      suggested: {},
      schema: eventSchema,
    },
    { name: names.health, ...results, schema: healthSchema },
    { name: names.faults, partitions: 'any', required: { ...log, ...forEver }, suggested: {}, schema: faultSchema },
    { name: names.rejected, ...results, schema: rejectedSchema },
  ]
}

export interface Permission {
  readonly who: 'topics create' | 'gateway, import' | 'run' | 'tail, serve, event'
  readonly resource: 'topic' | 'group' | 'transactional-id'
  readonly name: string
  readonly pattern: 'literal' | 'prefixed'
  /** Each also allows Describe. */
  readonly operations: readonly ('Read' | 'Write' | 'Create' | 'Describe' | 'DescribeConfigs')[]
}

/** The least ACLs for each kind of client. None is on the cluster. */
export function planPermissions(prefix: string, topologies: readonly string[]): Permission[] {
  const names = namesUnder(prefix)
  const topic = (who: Permission['who'], name: string, ...operations: Permission['operations']): Permission => {
    return { who, resource: 'topic', name, pattern: 'literal', operations }
  }
  return [
    { ...topic('topics create', `${prefix}.`, 'Create', 'Describe', 'DescribeConfigs'), pattern: 'prefixed' },
    ...topologies.map((topology) => topic('gateway, import', names.frames(topology), 'Write')),
    topic('gateway, import', names.rejected, 'Write'),
    ...topologies.flatMap((topology) => [
      topic('run', names.frames(topology), 'Read'),
      topic('run', names.state(topology), 'Read', 'Write'),
    ]),
    topic('run', names.events, 'Read'),
    ...[names.health, names.faults, names.rejected].map((name) => topic('run', name, 'Write')),
    ...[...topologies, EVENT_SCREENING].flatMap((topology): Permission[] => [
      { who: 'run', resource: 'group', name: names.group(topology), pattern: 'literal', operations: ['Read'] },
      {
        who: 'run',
        resource: 'transactional-id',
        name: `${names.group(topology)}.`,
        pattern: 'prefixed',
        operations: ['Write'],
      },
    ]),
    ...[names.health, names.faults, names.rejected].map((name) => topic('tail, serve, event', name, 'Read')),
    topic('tail, serve, event', names.events, 'Read', 'Write'),
  ]
}
