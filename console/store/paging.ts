import type { Page } from '../views.ts'

/** A cursor names the last row that was given, so rows that come or go meanwhile shift nothing. */
export interface PageRequest {
  readonly after?: string
  /** Absent means everything. */
  readonly limit?: number
}

/** The two values for `sort_key > ? … LIMIT ?`. One row more than was asked for shows whether there is another page. */
export function boundsOf({ after = '', limit }: PageRequest): [string, number] {
  return [Buffer.from(after, 'base64url').toString(), limit === undefined ? -1 : limit + 1]
}

export function pageOf<Row extends { sort_key: string }, Item>(
  rows: readonly Row[],
  { limit = Infinity }: PageRequest,
  itemOf: (row: Row) => Item,
): Page<Item> {
  return {
    items: rows.slice(0, limit).map(itemOf),
    next: rows.length > limit ? Buffer.from(rows[limit - 1].sort_key).toString('base64url') : null,
  }
}

/** A condition and its values for the filters that were given. Column names come from our code, never from users. */
export function whereOf<Column extends string>(
  columns: readonly Column[],
  filter: Partial<Record<Column, string>>,
): { sql: string; values: string[] } {
  const given = columns.filter((column) => filter[column] !== undefined)
  return {
    sql: given.map((column) => `${column} = ? AND `).join('') + 'TRUE',
    values: given.map((column) => filter[column]!),
  }
}
