// Records as rows: each field, however deeply nested, is a column named like `axle.temperature`.
import { FILE_LIMITS } from '../limits.ts'
import { findColumn } from './header.ts'
import { StoredTime } from './table.ts'

export type FieldPath = readonly string[]

/** A record or list that is nested deeper than this is one cell. */
export const MAX_FIELD_DEPTH = 8

export function isRecord(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false
  return !Array.isArray(value) && !ArrayBuffer.isView(value) && !(value instanceof StoredTime)
}

/** Follows the path from `depth`. In a list, a number picks one item, and a name gives that field of every item. */
export function fieldOf(record: unknown, path: FieldPath, depth = 0): unknown {
  let value = record
  for (let index = depth; index < path.length; index++) {
    const key = path[index]
    if (!Array.isArray(value)) value = isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined
    else if (/^\d+$/.test(key)) value = value[Number(key)]
    else return value.map((item) => (Array.isArray(item) ? undefined : fieldOf(item, path, index)))
  }
  return value
}

export const headerOf = (paths: readonly FieldPath[]): string[] => paths.map((path) => path.join('.'))

/** The names that no field has, as paths. They may be keys of a map, or items of a list such as `metrics.0.value`. */
export function pathsLacking(paths: readonly FieldPath[], names: readonly string[]): FieldPath[] {
  const table = { path: 'the record', header: headerOf(paths) }
  return [...new Set(names)].filter((name) => findColumn(table, name) === undefined).map((name) => name.split('.'))
}

/** Adds the expected names that reach into a map or list among the fields. */
export function withInnerPaths(paths: readonly FieldPath[], expected: readonly string[]): FieldPath[] {
  const startsWith = (path: FieldPath, start: FieldPath): boolean => start.every((key, index) => path[index] === key)
  const isInner = (path: FieldPath): boolean => {
    const unnumbered = path.filter((key) => !/^\d+$/.test(key))
    return paths.some((known) => startsWith(unnumbered, known))
  }
  return [...paths, ...pathsLacking(paths, expected).filter(isInner)]
}

interface FieldNode {
  children?: Map<string, FieldNode>
  isColumn?: true
}

/** The fields that have been seen in records without a schema, in the order in which they first came. */
export class SeenFields {
  readonly paths: FieldPath[] = []
  readonly #root: FieldNode = {}
  #nodeCount = 0

  /** It then takes no more. */
  get isOverLimit(): boolean {
    return this.paths.length > FILE_LIMITS.columns || this.#nodeCount > MAX_FIELD_DEPTH * FILE_LIMITS.columns
  }

  /** Whether the record had a new field. */
  add(record: Record<string, unknown>): boolean {
    const count = this.paths.length
    this.#visit(record, this.#root, [])
    return this.paths.length > count
  }

  #visit(value: unknown, node: FieldNode, path: string[]): void {
    const isNested = typeof value === 'object' && path.length < MAX_FIELD_DEPTH
    if (isNested && Array.isArray(value) && isRecord(value[0])) {
      for (const item of value) if (isRecord(item)) this.#visit(item, node, path)
    } else if (isNested && isRecord(value)) {
      node.children ??= new Map()
      for (const key in value) {
        let child = node.children.get(key)
        if (!child) {
          if (this.isOverLimit) return
          node.children.set(key, (child = {}))
          this.#nodeCount++
        }
        path.push(key)
        this.#visit(value[key], child, path)
        path.pop()
      }
    } else if (!node.isColumn && !node.children) {
      node.isColumn = true
      this.paths.push([...path])
    }
  }
}

/** A row whose cells are lists, as one row for each item. Its other cells are in all of those rows. */
export function* itemsOf(cells: readonly unknown[], listColumn: number): Generator<unknown[]> {
  const { length } = cells[listColumn] as unknown[]
  for (let index = 0; index < length; index++) yield cells.map((cell) => (Array.isArray(cell) ? cell[index] : cell))
}
