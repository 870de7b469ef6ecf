import { z } from 'zod'
import { type AvroJson, type Schema, toAvsc } from '../../schemas/avro.ts'

/** A record as JSON shows it: the named fields, at any depth, hold ISO 8601 text. */
export type WithIsoTimes<T, Times extends string> = T extends readonly (infer Item)[]
  ? WithIsoTimes<Item, Times>[]
  : T extends object
    ? { [K in keyof T]: K extends Times ? string | Extract<T[K], null> : WithIsoTimes<T[K], Times> }
    : T

interface Declaration {
  readonly type: AvroJson
  readonly doc?: string
  readonly logicalType?: string
  readonly items?: AvroJson
  readonly values?: AvroJson
  readonly fields?: readonly { readonly name: string; readonly type: AvroJson; readonly doc?: string }[]
}

/** The JSON form of an Avro record, so that the API's description follows the topics' schemas. */
export function jsonShapeOf<T>(schema: Schema<unknown>): z.ZodObject<{ [K in keyof T]: z.ZodType<T[K]> }> {
  return convert(toAvsc(schema)) as z.ZodObject<{ [K in keyof T]: z.ZodType<T[K]> }>
}

function convert(json: AvroJson): z.ZodType {
  if (typeof json === 'string') return json === 'string' ? z.string() : json === 'boolean' ? z.boolean() : z.number()
  if (Array.isArray(json)) return convert(json[1] as AvroJson).nullable()
  const { logicalType, items, values, fields = [] } = json as unknown as Declaration
  if (logicalType) return z.iso.datetime()
  if (items) return z.array(convert(items))
  if (values) return z.record(z.string(), convert(values))
  return z.object(
    Object.fromEntries(fields.map(({ name, type, doc }) => [name, doc ? convert(type).describe(doc) : convert(type)])),
  )
}
