import { LRUCache } from 'lru-cache'
import { InputError, messageOf } from '../schemas/errors.ts'
import type { Registry, WriterSchema } from './registry.ts'
import { pause } from './waiting.ts'

/** The one refusal that can change with time: the schema may be registered later. */
export const UNKNOWN_SCHEMA = 'unknown-schema'
/** Short, because the id may be registered soon, but long enough that many records with it cost few requests. */
const UNKNOWN_ID_REMEMBERED_MS = 5000
const MAX_REFUSED_IDS = 10_000
/** Garbage that starts with a zero byte names a new id each time, and a request for each would take hours. */
const FLOOD = { unknownIds: 100, withinMs: 60_000 } as const
/** Registries give out rising ids. In such a flood, an id this far above the highest known one is not looked up. */
const PLAUSIBLE_ID_MARGIN = 100_000
/** A registry's other nodes learn of a new schema a moment after the one that gave out its id. */
const REPLICATION_PAUSE_MS = 250

export const NO_REGISTRY = new InputError(
  UNKNOWN_SCHEMA,
  "The value is in Confluent's format. Give --registry to read it.",
)

const IMPLAUSIBLE_ID = new InputError(
  UNKNOWN_SCHEMA,
  'The schema id is far beyond any that the registry is known to hold, and one of a flood of unknown ids.',
)

export type ReadBody<T> = (message: Buffer, bodyOffset: number, end?: number) => T
export type FoundSchema = Extract<WriterSchema, { kind: 'avro' }> | { readonly kind: 'not-avro' }
type Refusal = { readonly error: InputError; readonly untilMs: number }

/** Remembers how to read each of a registry's schemas, or why not. It serves one topic. */
export class ReadersById<T> {
  readonly #registry: Registry | undefined
  readonly #compile: (writer: FoundSchema) => ReadBody<T>
  /** Never evicted, so that known schemas stay readable while the registry is down. */
  readonly #readers = new Map<number, ReadBody<T>>()
  readonly #refusals = new LRUCache<number, Refusal>({ max: MAX_REFUSED_IDS })
  /** When the latest unknown ids were asked for, oldest first. */
  readonly #unknownAtMs: number[] = []

  /** `compile` throws for a schema that is of no use. */
  constructor(registry: Registry | undefined, compile: (writer: FoundSchema) => ReadBody<T>) {
    this.#registry = registry
    this.#compile = compile
  }

  /** Undefined means that the registry must be asked: call `lookUp`. */
  get(id: number): ReadBody<T> | InputError | undefined {
    if (!this.#registry) return NO_REGISTRY
    const read = this.#readers.get(id)
    if (read) return read
    const refusal = this.#refusals.get(id)
    if (refusal && performance.now() < refusal.untilMs) return refusal.error
    return this.#isFlooded() && !this.#isPlausible(id) ? IMPLAUSIBLE_ID : undefined
  }

  /** Throws UnavailableError while the registry is down. */
  async lookUp(id: number, topic?: string): Promise<ReadBody<T> | InputError> {
    const answer = await this.#ask(id, topic)
    if (typeof answer === 'function') this.#readers.set(id, answer)
    else this.#refusals.set(id, answer)
    return typeof answer === 'function' ? answer : answer.error
  }

  #isFlooded(): boolean {
    return performance.now() - (this.#unknownAtMs.at(-FLOOD.unknownIds) ?? -Infinity) < FLOOD.withinMs
  }

  #isPlausible(id: number): boolean {
    return id >= 0 && id <= this.#registry!.highestId + PLAUSIBLE_ID_MARGIN
  }

  async #ask(id: number, topic: string | undefined): Promise<ReadBody<T> | Refusal> {
    let writer: WriterSchema = id < 0 ? { kind: 'unknown' } : await this.#registry!.writerSchema(id, topic)
    if (writer.kind === 'unknown' && this.#isPlausible(id) && !this.#refusals.has(id) && !this.#isFlooded()) {
      await pause(REPLICATION_PAUSE_MS)
      writer = await this.#registry!.writerSchema(id, topic)
    }
    if (writer.kind === 'unknown') {
      if (this.#unknownAtMs.push(performance.now()) > FLOOD.unknownIds) this.#unknownAtMs.shift()
      const error = new InputError(UNKNOWN_SCHEMA, `The registry has no schema with the id ${id}.`)
      return { error, untilMs: performance.now() + UNKNOWN_ID_REMEMBERED_MS }
    }
    try {
      return this.#compile(writer.kind === 'avro' ? writer : { kind: 'not-avro' })
    } catch (error) {
      const reason = `The schema with the id ${id} cannot be read as ours: ${messageOf(error)}.`
      return { error: new InputError('incompatible-schema', reason), untilMs: Infinity }
    }
  }
}
