import { InputError } from '../../schemas/errors.ts'
import type { Range } from '../file-bytes.ts'

/** A time that its file stores as a time. A `local` one is a wall clock's reading, in a zone that is not stated. */
export class StoredTime {
  readonly micros: number
  readonly clock: 'utc' | 'local'

  constructor(micros: number, clock: 'utc' | 'local') {
    this.micros = micros
    this.clock = clock
  }
}

export interface Row {
  /** Text from CSV. From other formats also numbers, booleans, nulls and StoredTimes. */
  readonly cells: readonly unknown[]
  /** The line, or the number of the record. */
  readonly position: number
  /** The line as it was written, where its cells do not show that. */
  readonly text?: string
  /** Why the row could not be split into its cells. */
  readonly problem?: string
  /** Why it may not be as it was written, although it can be read. */
  readonly doubt?: string
}

/** Any file of rows and columns. */
export interface Table {
  readonly path: string
  readonly header: readonly string[]
  /** Rows of headings, by whose cells a mapping may also name a column. */
  readonly otherHeaders?: readonly (readonly string[])[]
  /** The columns from this one on come from the names of folders. */
  readonly firstFolderColumn?: number
  /** What a row's position counts. By default, records. */
  readonly positions?: 'line' | 'record' | 'sample'
  /** Rows a second, where the file states that and holds no times. */
  readonly rateHz?: number
  /** Present where the rows are separated text. */
  readonly text?: { readonly separator: string; readonly headerLine: number | 'none' }
  /** Reads from the start each time. `onRead` is told how many bytes of the file have been read. */
  batches(onRead?: (bytes: number) => void, range?: Range): AsyncIterable<readonly Row[]>
}

export function placeOf(table: Pick<Table, 'path' | 'positions'>, position: number): string {
  return `${table.path} ${table.positions ?? 'record'} ${position}`
}

export function textOf(cell: unknown): string {
  if (typeof cell === 'string') return cell
  if (cell === null || cell === undefined) return ''
  if (typeof cell === 'number' || typeof cell === 'bigint' || typeof cell === 'boolean') return String(cell)
  if (cell instanceof StoredTime)
    return new Date(cell.micros / 1000).toJSON()?.slice(0, cell.clock === 'utc' ? undefined : -1) ?? String(cell.micros)
  return cell instanceof Uint8Array ? new TextDecoder().decode(cell) : '(a list or a record)'
}

/** Users' text in a message: short, and without control characters. */
export function quoted(cell: unknown): string {
  const text = textOf(cell)
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text)
}

/** Rejects one row. Any other error stops the file. */
export function badRow(reason: string): InputError {
  return new InputError('bad-row', reason)
}

/** A row shows that the rows around it would be misread. It stops the file, and is given the row's place. */
export function misreadTable(reason: string): InputError {
  return new InputError('misread-table', reason)
}

export function isBadRow(error: unknown): error is InputError {
  return error instanceof InputError && error.code === 'bad-row'
}

/** Splitting leaves a cell as a view of its whole chunk of the file. A copy can be kept without keeping that. */
export function detached(text: string): string {
  return structuredClone(text)
}
