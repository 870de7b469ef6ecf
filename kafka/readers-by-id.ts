import { InputError, messageOf } from '../schemas/errors.ts'
import type { Registry, WriterSchema } from './registry.ts'
import { pause } from './waiting.ts'

/** The one refusal that can change with time: the schema may be registered later. */
export const UNKNOWN_SCHEMA = 'unknown-schema'
/** Brief, in case the id is about to be given out. Long enough that a flood of it costs few requests. */
const UNKNOWN_ID_REMEMBERED_MS = 5000
const MAX_REMEMBERED_IDS = 10_000
/** Garbage that starts with a zero byte names a new id each time, and a request for each would take hours. */
const FLOOD = { unknownIds: 100, withinMs: 60_000 } as const
/** Registries count their ids up, so in such a flood one this far beyond any that is known is not asked for. */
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
type Known<T> = { readonly read: ReadBody<T> } | { readonly refusal: InputError; readonly untilMs: number }

/** Remembers how to read each of a registry's schemas, or why not. */
export class ReadersById<T> {
  readonly #registry: Registry | undefined
  readonly #compile: (writer: FoundSchema) => ReadBody<T>
  readonly #known = new Map<number, Known<T>>()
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
    const known = this.#known.get(id)
    if (known && 'read' in known) return known.read
    if (known && performance.now() < known.untilMs) return known.refusal
    return this.#isFlooded() && !this.#isPlausible(id) ? IMPLAUSIBLE_ID : undefined
  }

  /** Throws UnavailableError while the registry is down. */
  async lookUp(id: number): Promise<ReadBody<T> | InputError> {
    const known = await this.#ask(id)
    if (this.#known.size >= MAX_REMEMBERED_IDS) {
      for (const [other, entry] of this.#known) if ('refusal' in entry) this.#known.delete(other)
    }
    this.#known.set(id, known)
    return 'read' in known ? known.read : known.refusal
  }

  #isFlooded(): boolean {
    return performance.now() - (this.#unknownAtMs.at(-FLOOD.unknownIds) ?? -Infinity) < FLOOD.withinMs
  }

  #isPlausible(id: number): boolean {
    return id >= 0 && id <= this.#registry!.highestId + PLAUSIBLE_ID_MARGIN
  }

  async #ask(id: number): Promise<Known<T>> {
    let writer: WriterSchema = id < 0 ? { kind: 'unknown' } : await this.#registry!.writerSchema(id)
    if (writer.kind === 'unknown' && this.#isPlausible(id) && !this.#known.has(id) && !this.#isFlooded()) {
      await pause(REPLICATION_PAUSE_MS)
      writer = await this.#registry!.writerSchema(id)
    }
    if (writer.kind === 'unknown') {
      if (this.#unknownAtMs.push(performance.now()) > FLOOD.unknownIds) this.#unknownAtMs.shift()
      const refusal = new InputError(UNKNOWN_SCHEMA, `The registry has no schema with the id ${id}.`)
      return { refusal, untilMs: performance.now() + UNKNOWN_ID_REMEMBERED_MS }
    }
    try {
      return { read: this.#compile(writer.kind === 'avro' ? writer : { kind: 'not-avro' }) }
    } catch (error) {
      const reason = `The schema with the id ${id} cannot be read as ours: ${messageOf(error)}.`
      return { refusal: new InputError('incompatible-schema', reason), untilMs: Infinity }
    }
  }
}
