// Reads what is committed with librdkafka, which shares no code with our client, and compares it byte for byte.
import type { Names } from '../../../runtime/kafka/names.ts'
import type { Schema } from '../../../schemas/avro.ts'
import { codecOf } from '../../../schemas/codec.ts'
import { faultSchema } from '../../../schemas/fault.ts'
import { healthSchema } from '../../../schemas/health.ts'
import { rejectedSchema } from '../../../schemas/rejected.ts'
import { readHeader } from '../../../schemas/wire.ts'
import { runProgram } from '../servers/java.ts'
import type { Gateway } from './gateway.ts'

export const DAMAGES = ['lost', 'doubled', 'changed', 'reordered'] as const

export interface Difference {
  readonly damage: (typeof DAMAGES)[number]
  readonly stream: string
  readonly record: string
}

export interface Entry {
  /** Order is promised within it. */
  readonly stream: string
  /** The same for a record and a changed copy of it. */
  readonly identity: string
  readonly content: string
}

/** A record that should not be there at all counts as changed. */
export function differences(expected: readonly Entry[], actual: readonly Entry[]): Difference[] {
  const [due, found] = [expected, actual].map((entries) => Map.groupBy(entries, ({ stream }) => stream))
  return [...new Set([...due.keys(), ...found.keys()])].flatMap((stream) => {
    const wanted = due.get(stream) ?? []
    const places = Map.groupBy(wanted.keys(), (place) => wanted[place].content)
    const result: Difference[] = []
    const note = (damage: Difference['damage'], { identity }: Entry) =>
      result.push({ damage, stream, record: identity })
    const changed = new Set<string>()
    let reached = -1
    for (const entry of found.get(stream) ?? []) {
      const place = places.get(entry.content)?.shift()
      if (place !== undefined) {
        if (place < reached) note('reordered', entry)
        reached = Math.max(reached, place)
      } else if (places.has(entry.content)) note('doubled', entry)
      else {
        changed.add(entry.identity)
        note('changed', entry)
      }
    }
    for (const place of [...places.values()].flat())
      if (!changed.has(wanted[place].identity)) note('lost', wanted[place])
    return result
  })
}

async function committedBodies(brokers: readonly string[], topic: string): Promise<Buffer[]> {
  const options = ['-C', '-b', brokers.join(), '-t', topic, '-o', 'beginning', '-e', '-q', '-f', '%R%s']
  const strict = ['isolation.level=read_committed', 'check.crcs=true', 'fetch.wait.max.ms=20'].flatMap((s) => ['-X', s])
  const { stdout } = await runProgram('kcat', [...options, ...strict], { encoding: 'buffer', maxBuffer: 1 << 30 })
  const bodies: Buffer[] = []
  for (let at = 0; at < stdout.length;) {
    const value = stdout.subarray(at + 4, (at += 4 + stdout.readInt32BE(at)))
    const header = readHeader(value)
    bodies.push(value.subarray(header.kind === 'unknown' ? 0 : header.bodyOffset))
  }
  return bodies
}

export async function compareCommitted(
  brokers: readonly string[],
  names: Names,
  { expected, garbage, losses }: Gateway,
) {
  type OfPart = { topology: string; train: string; part: string; time: number }
  async function compare<T extends OfPart>(topic: string, schema: Schema<T>, wanted: readonly T[]) {
    const codec = codecOf(schema)
    const entryOf = (body: Buffer): Entry => {
      const { topology, train, part, time } = codec.decode(body)
      return {
        stream: `${topic} ${topology} ${train}`,
        identity: `${part} ${time}`,
        content: body.toString('latin1'),
      }
    }
    const bodies = await committedBodies(brokers, topic)
    return differences(
      wanted.map((record) => entryOf(codec.encode(record))),
      bodies.map(entryOf),
    )
  }
  // The embedded driver has no offsets to name, so rejections are known by their bytes.
  const rejection = (text: string): Entry => ({ stream: `${names.rejected} ${text}`, identity: text, content: text })
  const rejected = (await committedBodies(brokers, names.rejected)).map((body) => codecOf(rejectedSchema).decode(body))
  const wordsOf = ({ code, reason, bytes, source }: (typeof rejected)[number]) =>
    code === 'data-lost'
      ? source
      : code === 'undecodable' || code === 'unknown-schema'
        ? String(bytes)
        : `${code}: ${reason}`
  return [
    ...(await compare(names.health, healthSchema, expected.health)),
    ...(await compare(names.faults, faultSchema, expected.faults)),
    ...differences(
      [...garbage, ...losses, ...expected.rejected.map(wordsOf)].map(rejection),
      rejected.map(wordsOf).map(rejection),
    ),
  ]
}

export function summaryOf(found: readonly Difference[]): string {
  return DAMAGES.map((kind) => `${found.filter(({ damage }) => damage === kind).length} ${kind}`).join(', ')
}
