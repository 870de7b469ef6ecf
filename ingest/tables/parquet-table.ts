import {
  type AsyncBuffer,
  type FileMetaData,
  parquetMetadataAsync,
  parquetSchema,
  type RowGroup,
  type SchemaTree,
} from 'hyparquet'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { WHOLE_FILE, withFile } from '../file-bytes.ts'
import { FILE_LIMITS, MIB, overLimit } from '../limits.ts'
import { fieldOf, type FieldPath, headerOf, withInnerPaths } from './fields.ts'
import {
  converted,
  type Converter,
  timeOfDayConverter,
  timestampConverter,
  type TypedField,
  UNIT_MICROS,
} from './logical-types.ts'
import { decodeColumn } from './parquet-column.ts'
import type { Row, Table } from './table.ts'

/** A row group can hold hundreds of megabytes, so it is decoded this many cells at a time. */
const SLICE_CELLS = 4 * MIB

export async function openParquetTable(path: string, expected: readonly string[]): Promise<Table> {
  const file: AsyncBuffer = {
    byteLength: withFile(path, ({ size }) => size),
    slice: (start, end = Infinity) => withFile(path, (bytes) => bytes.read(start, end - start).buffer),
  }
  const metadata = await explained(path, parquetMetadataAsync(file))
  checkLimits(path, metadata)
  const schema = await explained(path, Promise.try(parquetSchema, metadata))
  const typed = schema.children.flatMap((column) => fieldsOf(column, column.path))
  const fields = withInnerPaths(
    typed.map((field) => field.path),
    expected,
  )
  const total = Number(metadata.num_rows)
  const grouped = metadata.row_groups.reduce((sum, group) => sum + Number(group.num_rows), 0)
  if (grouped !== total) throw damaged(path, `its row groups hold ${grouped} rows, and its footer says ${total}`)

  const sliceRows = Math.ceil(SLICE_CELLS / fields.length)
  const batchRows = Math.ceil(FILE_LIMITS.batchCells / fields.length)

  /** One array for each of `fields`. */
  function readColumns(group: RowGroup, from: number, to: number): ArrayLike<unknown>[] {
    const byName = new Map<string, ArrayLike<unknown>>()
    withFile(path, (bytes) => {
      for (const column of schema.children) {
        const values = decodeColumn(bytes, { schema, column, group, from, to })
        if (values.length !== to - from) throw new Error(`column "${column.element.name}" lacks rows`)
        byName.set(column.element.name, values)
      }
    })
    for (const field of typed.filter(({ convert }) => convert)) {
      const [name] = field.path
      byName.set(
        name,
        Array.from(byName.get(name)!).map((value) => converted(value, field, 1)),
      )
    }
    return fields.map((field) => {
      const values = byName.get(field[0])!
      return field.length === 1 ? values : Array.from(values, (value) => fieldOf(value, field, 1))
    })
  }

  return {
    path,
    header: headerOf(fields),
    async *batches(onRead, range = WHOLE_FILE) {
      const [firstRow, endRow] = [range.from, range.to].map((at) =>
        Math.floor(total * Math.min(1, at / file.byteLength)),
      )
      let groupStart = 0
      for (const group of metadata.row_groups) {
        const end = Math.min(Number(group.num_rows), endRow - groupStart)
        for (let from = Math.max(0, firstRow - groupStart), to = 0; from < end; from = to) {
          // The first slice is short, because it is often only a sample that is wanted.
          to = Math.min(end, from + (groupStart + from === 0 ? 2048 : sliceRows))
          const columns = await explained(path, Promise.try(readColumns, group, from, to))
          for (let first = from; first < to; first += batchRows) {
            const count = Math.min(batchRows, to - first)
            onRead?.(Math.round((file.byteLength * (groupStart + first + count)) / total))
            yield rowsOf(columns, first - from, count, groupStart + first + 1)
          }
        }
        groupStart += Number(group.num_rows)
      }
    },
  }
}

/** Fills the rows column by column, so that each inner loop sees one kind of array. */
function rowsOf(columns: readonly ArrayLike<unknown>[], first: number, count: number, firstPosition: number): Row[] {
  const blank: unknown[] = columns.map(() => null)
  const rows: { cells: unknown[]; position: number }[] = []
  for (let row = 0; row < count; row++) rows.push({ cells: blank.slice(), position: firstPosition + row })
  for (const [at, column] of columns.entries()) {
    for (let row = 0; row < count; row++) rows[row].cells[at] = column[first + row]
  }
  return rows
}

function fieldsOf({ element, children }: SchemaTree, path: FieldPath): TypedField[] {
  const { logical_type: logical, converted_type: legacy } = element
  if (children.length === 0) return [{ path, convert: converterOf(element) }]
  if (!logical && !legacy) return children.flatMap((child) => fieldsOf(child, [...path, child.element.name]))
  // A list is a group around a repeated group around the item. Neither has a name in the decoded value.
  const items = (logical?.type ?? legacy) === 'LIST' ? children[0].children : []
  return items.length === 1 ? fieldsOf(items[0], path) : [{ path }]
}

/** Timestamps and dates have been decoded to microseconds. */
function converterOf({
  type,
  logical_type: logical,
  converted_type: legacy,
}: SchemaTree['element']): Converter | undefined {
  if (logical?.type === 'TIMESTAMP') return timestampConverter(1, logical.isAdjustedToUTC ? 'utc' : 'local')
  if (legacy === 'DATE') return timestampConverter(1, 'local')
  if (type === 'INT96' || legacy?.startsWith('TIMESTAMP')) return timestampConverter(1, 'utc')
  const unit = logical?.type === 'TIME' ? logical.unit : /^TIME_(.*)/.exec(legacy ?? '')?.[1]
  return unit === undefined ? undefined : timeOfDayConverter(UNIT_MICROS[unit.toLowerCase().slice(0, -1)])
}

function checkLimits(path: string, metadata: FileMetaData): void {
  if (metadata.schema.length - 1 > FILE_LIMITS.columns) {
    throw overLimit(path, `it has more columns than the limit of ${FILE_LIMITS.columns}`, 'Export fewer')
  }
  for (const { meta_data: chunk } of metadata.row_groups.flatMap((group) => group.columns)) {
    if (chunk && chunk.total_uncompressed_size > FILE_LIMITS.parquetColumnBytes) throw chunkTooLarge(path)
    if (chunk && chunk.num_values > FILE_LIMITS.parquetColumnValues) throw chunkTooLarge(path)
  }
}

function chunkTooLarge(path: string): InputError {
  const limit = `${FILE_LIMITS.parquetColumnBytes / MIB} MiB or ${FILE_LIMITS.parquetColumnValues} values`
  return overLimit(path, `a column of one row group is over the limit of ${limit}`, 'Write smaller row groups')
}

function damaged(path: string, problem: string): InputError {
  return new InputError('damaged-file', `${path} cannot be read as Parquet: ${problem}. Copy or export it again.`)
}

async function explained<T>(path: string, reading: Promise<T>): Promise<T> {
  try {
    return await reading
  } catch (error) {
    throw error instanceof InputError ? error : damaged(path, messageOf(error))
  }
}
