// Times and decimals, which Avro, Parquet and Kafka Connect store as whole numbers or bytes and explain in a schema.
import { DAY_MICROS } from '../../schemas/time.ts'
import { type FieldPath, isRecord, MAX_FIELD_DEPTH } from './fields.ts'
import { StoredTime } from './table.ts'

/** From a stored value to a cell. A value of another kind than the schema promised is left as it is. */
export type Converter = (stored: unknown) => unknown

export interface TypedField {
  readonly path: FieldPath
  readonly convert?: Converter
}

/** Room for 76 digits, which is the most that databases export. */
const MAX_DECIMAL_BYTES = 32
export const UNIT_MICROS: Readonly<Record<string, number>> = { milli: 1000, micro: 1, nano: 0.001 }

const isCount = (stored: unknown): stored is number | bigint => typeof stored === 'number' || typeof stored === 'bigint'

export function timestampConverter(unitMicros: number, clock: StoredTime['clock']): Converter {
  return (stored) => (isCount(stored) ? new StoredTime(Math.round(Number(stored) * unitMicros), clock) : stored)
}

/** Gives text such as 08:30:00.250000. */
export function timeOfDayConverter(unitMicros: number): Converter {
  return (stored) => {
    const micros = isCount(stored) ? Math.round(Number(stored) * unitMicros) : NaN
    if (!(micros >= 0 && micros < DAY_MICROS)) return stored
    return `${new Date(micros / 1000).toISOString().slice(11, 19)}.${String(micros % 1e6).padStart(6, '0')}`
  }
}

/** The bytes are big-endian, in two's complement. JSON carries them in base64. */
function decimalOf(stored: unknown, scale: number): unknown {
  const bytes = typeof stored === 'string' ? Buffer.from(stored, 'base64') : stored
  if (!Buffer.isBuffer(bytes) || bytes.length === 0 || bytes.length > MAX_DECIMAL_BYTES) return stored
  if (!Number.isInteger(scale) || (typeof stored === 'string' && bytes.toString('base64') !== stored)) return stored
  return Number(`${BigInt.asIntN(8 * bytes.length, BigInt(`0x${bytes.toString('hex')}`))}e${-scale}`)
}

function avroConverter(logicalType: string, scale: unknown): Converter | undefined {
  if (logicalType === 'decimal')
    return (stored) => (typeof stored === 'string' ? stored : decimalOf(stored, Number(scale)))
  if (logicalType === 'date') return timestampConverter(DAY_MICROS, 'local')
  const [, local, kind, unit] = /^(local-)?(timestamp|time)-(milli|micro|nano)s$/.exec(logicalType) ?? []
  if (kind === 'time') return timeOfDayConverter(UNIT_MICROS[unit])
  return kind ? timestampConverter(UNIT_MICROS[unit], local ? 'local' : 'utc') : undefined
}

/** By the name that Kafka Connect or Debezium gives the type. Debezium's timestamps are those of columns with no zone. */
function connectConverter(name: unknown, scale: unknown): Converter | undefined {
  const pattern = /^(io\.debezium|org\.apache\.kafka\.connect)\.\w+\.(Micro|Nano|VariableScale)?(\w+)$/
  const [, maker, prefix = 'milli', kind] = (typeof name === 'string' && pattern.exec(name)) || []
  const unitMicros = UNIT_MICROS[prefix.toLowerCase()]
  if (kind === 'Timestamp') return timestampConverter(unitMicros, maker === 'io.debezium' ? 'local' : 'utc')
  if (kind === 'Time') return timeOfDayConverter(unitMicros)
  if (kind === 'Date') return timestampConverter(DAY_MICROS, 'local')
  if (kind !== 'Decimal') return undefined
  return (stored) =>
    isRecord(stored) ? decimalOf(stored.value, Number(stored.scale)) : decimalOf(stored, Number(scale))
}

interface AvroDeclaration {
  readonly name?: string
  readonly logicalType?: string
  readonly 'connect.name'?: string
  readonly scale?: unknown
  readonly items?: unknown
  readonly fields?: readonly { readonly name: string; readonly type: unknown }[]
}

/** A record is entered in `named` once it is complete, so one that contains itself ends as a single field. */
export function* avroFieldsOf(
  schema: unknown,
  path: FieldPath = [],
  named = new Map<string, AvroDeclaration>(),
): Generator<TypedField> {
  const branches = [schema].flat().filter((branch) => branch !== 'null')
  // A text beside the type, such as a state word, is left as it is by the type's converter.
  const typed = branches.filter((branch) => branch !== 'string')
  const [only] = typed.length === 1 ? typed : []
  const shortName = (name: string): string => name.slice(name.lastIndexOf('.') + 1)
  const declaration = ((typeof only === 'string' ? named.get(shortName(only)) : only) ?? {}) as AvroDeclaration
  const { name, logicalType, scale = 0, items, fields } = declaration
  const convert = logicalType ? avroConverter(logicalType, scale) : connectConverter(declaration['connect.name'], scale)
  if (items !== undefined) yield* avroFieldsOf(items, path, named)
  else if (!convert && fields && path.length < MAX_FIELD_DEPTH) {
    for (const field of fields) yield* avroFieldsOf(field.type, [...path, field.name], named)
  } else yield { path, convert }
  if (name !== undefined) named.set(shortName(name), declaration)
}

/** Replaces the stored values at the field's path, also inside lists. */
export function converted(value: unknown, field: TypedField, depth = 0): unknown {
  const { path, convert } = field
  if (!convert) return value
  if (Array.isArray(value)) return value.map((item) => (Array.isArray(item) ? item : converted(item, field, depth)))
  if (depth === path.length) return convert(value)
  const key = path[depth]
  if (isRecord(value) && Object.hasOwn(value, key)) value[key] = converted(value[key], field, depth + 1)
  return value
}

/** Kafka Connect's JSON puts a `schema` beside each `payload`. The schema is applied, and then dropped. */
export function applyConnectSchema(record: Record<string, unknown>): void {
  if (!isRecord(record.schema) || !Array.isArray(record.schema.fields) || !isRecord(record.payload)) return
  const apply = (value: unknown, schema: unknown, depth: number): unknown => {
    if (!isRecord(schema) || depth > MAX_FIELD_DEPTH) return value
    const convert = connectConverter(schema.name, isRecord(schema.parameters) ? schema.parameters.scale : undefined)
    if (convert) return convert(value)
    if (Array.isArray(value)) return value.map((item) => apply(item, schema.items, depth + 1))
    if (!isRecord(value) || !Array.isArray(schema.fields)) return value
    for (const inner of schema.fields as unknown[]) {
      const key = isRecord(inner) ? inner.field : undefined
      if (typeof key === 'string' && Object.hasOwn(value, key)) value[key] = apply(value[key], inner, depth + 1)
    }
    return value
  }
  apply(record.payload, record.schema, 0)
  delete record.schema
}
