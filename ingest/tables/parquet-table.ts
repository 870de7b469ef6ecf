import { type AsyncBuffer, type FileMetaData, parquetMetadataAsync, parquetSchema, type SchemaTree } from 'hyparquet'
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
const SLICE_CELLS = MIB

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

  function readColumn(column: SchemaTree, rowStart: number, rowEnd: number): unknown[] {
    const pieces: unknown[][] = []
    let first = 0
    for (const group of metadata.row_groups) {
      const rows = Number(group.num_rows)
      const [from, to] = [Math.max(0, rowStart - first), Math.min(rows, rowEnd - first)]
      if (from < to) pieces.push(withFile(path, (bytes) => decodeColumn(bytes, { schema, column, group, from, to })))
      first += rows
    }
    const values = pieces.length === 1 ? pieces[0] : pieces.flat()
    if (values.length === rowEnd - rowStart) return values
    throw new Error(`column "${column.element.name}" lacks rows after ${rowStart}`)
  }

  return {
    path,
    header: headerOf(fields),
    async *batches(onRead, range = WHOLE_FILE) {
      const [firstRow, endRow] = [range.from, range.to].map((at) =>
        Math.floor(total * Math.min(1, at / file.byteLength)),
      )
      const batchRows = Math.ceil(FILE_LIMITS.batchCells / fields.length)
      // The first slice is short, because it is often only a sample that is wanted.
      for (let start = firstRow, end = 0; start < endRow; start = end) {
        end = Math.min(endRow, start + (start === 0 ? 2048 : Math.ceil(SLICE_CELLS / fields.length)))
        const byName = new Map<string, unknown[]>()
        for (const column of schema.children) {
          byName.set(column.element.name, await explained(path, Promise.try(readColumn, column, start, end)))
        }
        for (const field of typed.filter(({ convert }) => convert)) {
          byName.set(
            field.path[0],
            byName.get(field.path[0])!.map((value) => converted(value, field, 1)),
          )
        }
        const columns = fields.map(([name]) => byName.get(name)!)
        for (let first = start; first < end; first += batchRows) {
          const rows: Row[] = []
          for (let row = first; row < Math.min(end, first + batchRows); row++) {
            rows.push({
              cells: fields.map((field, at) => fieldOf(columns[at][row - start], field, 1)),
              position: row + 1,
            })
          }
          onRead?.(Math.round((file.byteLength * (first + rows.length)) / total))
          yield rows
        }
      }
    },
  }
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
