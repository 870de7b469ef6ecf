// A replay's plan fixes what it reads. It is kept on a topic, so that every process and every restart reads the same.
import { isDeepStrictEqual } from 'node:util'
import * as z from 'zod'
import { partitionCountOf } from '../../kafka/admin.ts'
import { isSameTopic } from '../../kafka/cluster.ts'
import { listTopicOffsets } from '../../kafka/offsets.ts'
import { intoBatches, Producer } from '../../kafka/producer.ts'
import { readSpans } from '../../kafka/reader.ts'
import { InputError } from '../../schemas/errors.ts'
import { formatInstant, MAX_AHEAD_MICROS } from '../../schemas/time.ts'
import { type Connection, connect, type KafkaSettings } from '../kafka/connection.ts'
import { CLEAN_ELECTIONS } from '../kafka/topic-plan.ts'
import { ensurePlanned } from '../kafka/topics.ts'

export const FOR_EVER = { 'retention.ms': '-1', 'retention.bytes': '-1' }

const choicesSchema = z.object({
  fromMicros: z.number().nullable(),
  toMicros: z.number().nullable(),
  trains: z.array(z.string()).nullable(),
  ending: z.enum(['bounded', 'follow']),
})

const sourceSchema = z.object({
  topology: z.string(),
  model: z.string(),
  /** Whatever else was chosen for the topology, in words. */
  settings: z.string(),
  topicId: z.string(),
  /** By partition. `endOffset` is where the topic ended when the plan was made. */
  spans: z.array(z.object({ fromOffset: z.number(), endOffset: z.number() })),
})

const planSchema = choicesSchema.extend({
  formatVersion: z.literal(1),
  madeMicros: z.number(),
  events: z.object({ topicId: z.string(), endOffset: z.number() }),
  sources: z.array(sourceSchema),
})

export type Choices = z.infer<typeof choicesSchema>
export type Source = z.infer<typeof sourceSchema>
export type Plan = z.infer<typeof planSchema>
export type Runner = Pick<Source, 'topology' | 'model' | 'settings'>

export function replayPrefix(prefix: string, name: string): string {
  // No point, or one replay's topics and groups could bear the names of another's.
  if (/^[\w-]{1,60}$/.test(name)) return `${prefix}.replay.${name}`
  throw new InputError('bad-name', `"${name}" cannot name a replay. Use up to 60 letters, digits, "_" and "-".`)
}

export function noSuchReplay(prefix: string, name: string): InputError {
  const problem = `There is no replay named ${name} under the prefix ${prefix}.`
  return new InputError('no-such-replay', `${problem} Check the name and --prefix, which is the live run's.`)
}

export const planTopicOf = (own: KafkaSettings): string => `${own.prefix}.plan`

export async function makePlan(live: Connection, choices: Choices, runners: readonly Runner[]): Promise<Plan> {
  const { cluster, names } = live
  const { fromMicros, toMicros, ending } = choices
  if (toMicros !== null && ending === 'follow') throw new InputError('bad-option', 'Give --to or --follow, not both.')
  if ((fromMicros ?? -Infinity) >= (toMicros ?? Infinity)) {
    throw new InputError('bad-option', '--from must be earlier than --to.')
  }
  // A frame cannot arrive before its time, so earlier arrivals need no reading. It can arrive any time after.
  const start =
    fromMicros === null ? 'start' : { appendedMs: Math.max(0, Math.floor((fromMicros - MAX_AHEAD_MICROS) / 1000)) }
  const sources: Source[] = []
  for (const runner of runners) {
    const topic = names.frames(runner.topology)
    const starts = await listTopicOffsets(cluster, topic, start)
    const ends = await listTopicOffsets(cluster, topic, 'end')
    const spans = starts.map(({ offset }, partition) => ({ fromOffset: offset, endOffset: ends[partition].offset }))
    sources.push({ ...runner, topicId: (await cluster.describe(topic)).id, spans })
  }
  // After the frames' ends, so that every later event is also later than all the frames of the history.
  const [{ offset: endOffset }] = await listTopicOffsets(cluster, names.events, 'end')
  const events = { topicId: (await cluster.describe(names.events)).id, endOffset }
  return { formatVersion: 1, madeMicros: Date.now() * 1000, ...choices, events, sources }
}

export async function readPlan(own: KafkaSettings): Promise<Plan | undefined> {
  await using connection = await connect(own)
  const topic = planTopicOf(own)
  if ((await partitionCountOf(connection.cluster, topic)) === undefined) return undefined
  const starts = await listTopicOffsets(connection.cluster, topic, 'start')
  const ends = await listTopicOffsets(connection.cluster, topic, 'end')
  for await (const { records } of readSpans(own.cluster, starts, ends)) {
    if (records.length === 0) continue
    try {
      return planSchema.parse(JSON.parse(String(records[0].bytes)))
    } catch (cause) {
      const message = `${topic} holds a plan that this release cannot read. If a newer one wrote it, run that.`
      throw new InputError('incompatible-state', message, { cause })
    }
  }
  return undefined
}

/** Gives the plan that holds. Where processes start together, that is the first to reach the broker. */
export async function offerPlan(own: KafkaSettings, plan: Plan, replicas: number | undefined): Promise<Plan> {
  const topic = planTopicOf(own)
  const required = { 'cleanup.policy': 'delete', ...FOR_EVER }
  await ensurePlanned(own, [{ name: topic, partitions: 'one', holds: 'state', required, suggested: CLEAN_ELECTIONS }], {
    replicas,
  })
  await using connection = await connect(own)
  const record = { topic, partition: 0, key: null, value: Buffer.from(JSON.stringify(plan)) }
  await (await Producer.start(connection.cluster)).send(intoBatches([record]))
  return (await readPlan(own))!
}

/** Refuses to carry on with other choices or other input, which would give the results of no single run. */
export async function checkPlan(
  live: Connection,
  plan: Plan,
  given: Partial<Choices>,
  runners: readonly Runner[],
): Promise<void> {
  const refuse = (problem: string): InputError =>
    new InputError('other-replay', `${problem} Choose another --name, or remove this replay with --delete.`)
  const instant = (micros: number | null): string | null => (micros === null ? null : formatInstant(micros))
  const flags: Record<keyof Choices, [flag: string, value: string | null | undefined]> = {
    fromMicros: ['--from', instant(plan.fromMicros)],
    toMicros: ['--to', instant(plan.toMicros)],
    trains: ['--train', plan.trains?.join(',')],
    ending: ['--follow', null],
  }
  for (const key of choicesSchema.keyof().options) {
    if (given[key] === undefined || isDeepStrictEqual(given[key], plan[key])) continue
    const [flag, value] = flags[key]
    throw refuse(`A replay of this name was begun ${value ? `with ${flag} ${value}` : `without ${flag}`}.`)
  }
  const describe = (all: readonly Runner[]): string =>
    all.map(({ topology, model, settings }) => `${topology} (bundle ${model}${settings})`).join(', ')
  if (describe(runners) !== describe(plan.sources)) {
    throw refuse(`A replay of this name was begun with ${describe(plan.sources)}, not ${describe(runners)}.`)
  }
  const inputs = plan.sources.map(({ topology, topicId }) => ({ topic: live.names.frames(topology), topicId }))
  for (const { topic, topicId } of [...inputs, { topic: live.names.events, topicId: plan.events.topicId }]) {
    if (isSameTopic((await live.cluster.describe(topic)).id, topicId)) continue
    throw refuse(`${topic} was created again since this replay was begun.`)
  }
}
