// Records as rows: each field, however deeply nested, is a column named like `axle.temperature`.
import { StoredTime } from './table.ts'

export interface Field {
  readonly path: readonly string[]
  /** Where the schema says that the field is a time. */
  readonly time?: { readonly unitMicros: number; readonly clock: StoredTime['clock'] }
}

/** Follows the field's path from `depth`. */
export function fieldOf(record: unknown, { path, time }: Field, depth = 0): unknown {
  let value = record
  for (let index = depth; index < path.length; index++) {
    value = isRecord(value) && Object.hasOwn(value, path[index]) ? value[path[index]] : undefined
  }
  return time && typeof value === 'number' ? new StoredTime(Math.round(value * time.unitMicros), time.clock) : value
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value)
}
