import type avsc from 'avsc'
import type { AvroJson } from '../schemas/avro.ts'
import { boundedType } from '../schemas/bounded-type.ts'

/** Returns a way to turn what another schema wrote into our own schema's bytes. Throws if Avro's rules allow none. */
export function transcoderFrom(writerJson: AvroJson, own: avsc.Type): (body: Buffer) => Buffer {
  const ownJson = own.schema({ exportAttrs: true }) as AvroJson
  const strict = boundedType(ownJson, 'reader')
  const lenient = boundedType(Array.isArray(writerJson) ? [withNulls(ownJson), 'null'] : withNulls(ownJson), 'reader')
  // The specification matches records by their unqualified names.
  const resolver = lenient.createResolver(boundedType(writerJson), { ignoreNamespaces: true })
  return (body) => strict.toBuffer(lenient.fromBuffer(body, resolver))
}

/**
 * Lets every field be null. By the specification, a writer's union fails only in a record that takes an unfit branch,
 * but avsc refuses the whole schema. Kafka Connect and many generators make all fields optional.
 */
function withNulls(json: AvroJson): AvroJson {
  if (typeof json === 'string') return json
  if (Array.isArray(json)) return json.map(withNulls)
  const declaration = json as { fields?: { type: AvroJson }[]; items?: AvroJson }
  const { fields, items } = declaration
  // Null goes last, because avsc wants a default to fit the first branch.
  const orNull = (type: AvroJson): AvroJson => (Array.isArray(type) ? withNulls(type) : [withNulls(type), 'null'])
  if (fields) return { ...declaration, fields: fields.map((field) => ({ ...field, type: orNull(field.type) })) }
  return items ? { ...declaration, items: orNull(items) } : json
}
