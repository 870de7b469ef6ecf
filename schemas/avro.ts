// One declaration gives both the Avro schema and the TypeScript type, so the two cannot drift apart.
import { formatInstant } from './time.ts'

export type AvroJson = string | readonly AvroJson[] | { readonly [key: string]: unknown }

/** How a value in memory differs from the one that avsc reads and writes. */
export interface Conversion<T> {
  toWire(value: T): unknown
  /** May change `wire`. */
  fromWire(wire: unknown): T
}

export interface Schema<T> {
  /** `defined` holds the names already written out, since Avro defines each name only once. */
  json(defined: Map<string, unknown>): AvroJson
  /** Absent where avsc's value is already the right one. */
  readonly conversion?: Conversion<T>
  /** The value for people and JSON files: ISO 8601 times, base64 bytes. */
  display(value: T): unknown
  /** Extra attributes for a record field of this type. */
  readonly field?: { readonly doc?: string; readonly default?: unknown }
  /** What released versions wrote in its place. A single-object message names its schema only by a fingerprint. */
  readonly earlier?: readonly Earlier<T>[]
  /** Never set: it only carries the type. */
  readonly valueType?: T
}

export interface Earlier<T> {
  readonly schema: Schema<unknown>
  upgrade(old: unknown): T
}

export type Infer<S> = S extends Schema<infer T> ? T : never

function primitive<T>(json: AvroJson, display: (value: T) => unknown = (value) => value): Schema<T> {
  return { json: () => json, display }
}

export const boolean = primitive<boolean>('boolean')
export const int = primitive<number>('int')
/** A whole number within ±2^52. */
export const long = primitive<number>('long')
export const double = primitive<number>('double')
export const string = primitive<string>('string')
export const bytes = primitive<Buffer>('bytes', (value) => value.toString('base64'))
/** Whole microseconds since 1970, UTC. */
export const timestampMicros = primitive<number>({ type: 'long', logicalType: 'timestamp-micros' }, formatInstant)

function packed<T extends Float32Array | Float64Array>(
  view: new (buffer: ArrayBuffer, byteOffset?: number, length?: number) => T,
): Schema<T> {
  return {
    ...primitive<T>('bytes', (value) => Array.from(value)),
    conversion: {
      toWire(value) {
        if (value.byteLength > 64) return Buffer.from(value.buffer, value.byteOffset, value.byteLength)
        // Copied, because asking a short array for its buffer makes V8 allocate one.
        const wire = Buffer.allocUnsafe(value.byteLength)
        new view(wire.buffer, wire.byteOffset, value.length).set(value)
        return wire
      },
      // Copied, because decoded bytes need not be aligned.
      fromWire: (wire) => new view(new Uint8Array(wire as Buffer).buffer),
    },
  }
}

/** Little-endian floats in Avro `bytes`. */
export const float32Array = packed<Float32Array>(Float32Array)
export const float64Array = packed<Float64Array>(Float64Array)

/** The same bytes as `float32Array`, in a plain array, which takes less memory when it is short. Give it `Math.fround`ed numbers. */
export const floatList: Schema<number[]> = {
  json: (defined) => float32Array.json(defined),
  display: (values) => values,
  conversion: {
    toWire: (values) => float32Array.conversion!.toWire(Float32Array.from(values)),
    fromWire: (wire) => Array.from(float32Array.conversion!.fromWire(wire)),
  },
}

export function documented<T>(doc: string, schema: Schema<T>): Schema<T> {
  return { ...schema, field: { ...schema.field, doc } }
}

/** A list that was added to a released record. Records from before then read as having none. */
export function addedArray<T>(doc: string, items: Schema<T>): Schema<T[]> {
  return { ...array(items), field: { doc, default: [] } }
}

/** Lets `schema` also read the single-object messages that `old` wrote. */
export function succeeding<Old, T>(old: Schema<Old>, schema: Schema<T>, upgrade: (old: Old) => NoInfer<T>): Schema<T> {
  return { ...schema, earlier: [...(schema.earlier ?? []), { schema: old, upgrade }] }
}

export function nullable<T>(inner: Schema<T>): Schema<T | null> {
  const { conversion } = inner
  return {
    json: (defined) => ['null', inner.json(defined)],
    display: (value) => (value === null ? null : inner.display(value)),
    field: { default: null },
    conversion: conversion && {
      toWire: (value) => (value === null ? null : conversion.toWire(value)),
      fromWire: (wire) => (wire === null ? null : conversion.fromWire(wire)),
    },
  }
}

export function array<T>(items: Schema<T>): Schema<T[]> {
  return {
    json: (defined) => ({ type: 'array', items: items.json(defined) }),
    display: (values) => values.map((value) => items.display(value)),
    conversion: Object.is(items, double) ? (UNBOXED as Conversion<T[]>) : itemByItem(items),
  }
}

function itemByItem<T>({ conversion }: Schema<T>): Conversion<T[]> | undefined {
  if (!conversion) return undefined
  return {
    toWire: (values) => values.map((value) => conversion.toWire(value)),
    fromWire: (wire) => (wire as unknown[]).map((value) => conversion.fromWire(value)),
  }
}

/** The decoder's arrays hold each number as an object of its own, and so would all that are added to them. */
const UNBOXED: Conversion<number[]> = {
  toWire: (values) => values,
  fromWire(wire) {
    const values: number[] = []
    for (const value of wire as number[]) values.push(value)
    // Pushing has reserved room for more.
    return values.slice()
  },
}

/** An Avro map of numbers under names that our code chooses. For names that users choose, take `map`. */
export const namedNumbers = primitive<Record<string, number>>({ type: 'map', values: 'double' })

/** A `Map`, stored as an array of entries: an object would reorder numeric keys and lose `__proto__`. */
export function map<T>(entryName: string, values: Schema<T>): Schema<Map<string, T>> {
  const entries = array(record(entryName, { key: string, value: values }))
  const { conversion } = values
  return {
    json: (defined) => entries.json(defined),
    display: (held) => Object.fromEntries([...held].map(([key, value]) => [key, values.display(value)])),
    conversion: {
      toWire: (held) =>
        [...held].map(([key, value]) => ({ key, value: conversion ? conversion.toWire(value) : value })),
      fromWire: (wire) =>
        new Map(
          (wire as { key: string; value: T }[]).map(({ key, value }) => [
            key,
            conversion ? conversion.fromWire(value) : value,
          ]),
        ),
    },
  }
}

/** One of a fixed set of words. An Avro string, because an enum's symbols cannot hold a hyphen or be added to. */
export function oneOf<const T extends string>(words: readonly T[]): Schema<T> {
  return { ...primitive<T>('string'), field: { doc: `One of: ${words.join(', ')}.` } }
}

export function record<F extends Record<string, Schema<unknown>>>(
  name: string,
  fields: F,
  doc?: string,
): Schema<{ [K in keyof F]: Infer<F[K]> }> {
  type Value = { [K in keyof F]: Infer<F[K]> }
  const entries = Object.entries(fields)
  const converted = entries.flatMap(([key, { conversion }]) => (conversion ? [[key, conversion] as const] : []))
  return {
    json(defined) {
      if (defined.get(name) === fields) return name
      if (defined.has(name)) throw new Error(`Two different Avro records are named ${name}. Rename one.`)
      const namespace = defined.size === 0 ? { namespace: 'wheeltapper' } : {}
      defined.set(name, fields)
      return {
        type: 'record',
        name,
        ...namespace,
        ...(doc && { doc }),
        fields: entries.map(([key, schema]) => ({ name: key, type: schema.json(defined), ...schema.field })),
      }
    },
    display: (value) => Object.fromEntries(entries.map(([key, schema]) => [key, schema.display(value[key])])),
    conversion:
      converted.length > 0
        ? {
            toWire(value) {
              const wire: Record<string, unknown> = { ...value }
              for (const [key, conversion] of converted) wire[key] = conversion.toWire(wire[key])
              return wire
            },
            fromWire(wire) {
              // In place. In a copy, V8 would make a new object of every number that a step then stores.
              const value = wire as Record<string, unknown>
              for (const [key, conversion] of converted) value[key] = conversion.fromWire(value[key])
              return value as Value
            },
          }
        : undefined,
  }
}

/** The schema as an `.avsc` file holds it. */
export function toAvsc(schema: Schema<unknown>): AvroJson {
  return schema.json(new Map())
}
