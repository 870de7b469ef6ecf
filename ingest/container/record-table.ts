// A container in the user's own schema, read as a table.
import type avsc from 'avsc'
import { boundedType } from '../../schemas/bounded-type.ts'
import { messageOf } from '../../schemas/errors.ts'
import { FILE_LIMITS, overLimit } from '../limits.ts'
import { fieldOf, headerOf, withInnerPaths } from '../tables/fields.ts'
import { avroFieldsOf, converted, type TypedField } from '../tables/logical-types.ts'
import type { Row, Table } from '../tables/table.ts'
import { type Container, damagedContainer, decodeBlock, openContainer } from './blocks.ts'

const BATCH_ROWS = 1024

export function writerTypeOf({ path, schema }: Container): avsc.Type {
  try {
    return boundedType(schema)
  } catch (error) {
    throw damagedContainer(path, `its schema is invalid (${messageOf(error)})`)
  }
}

/** Lists the schema's fields, within the limit. `place` names the schema. */
export function avroFieldList(schema: unknown, place: string): TypedField[] {
  const fields = avroFieldsOf(schema)
    .take(FILE_LIMITS.columns + 1)
    .toArray()
  if (fields.length <= FILE_LIMITS.columns) return fields
  throw overLimit(place, `it has more fields than the limit of ${FILE_LIMITS.columns}`, 'Export fewer')
}

export function openRecordTable(path: string, expected: readonly string[]): Table {
  const container = openContainer(path)
  const type = writerTypeOf(container)
  const fields = avroFieldList(container.schema, path)
  const paths = withInnerPaths(
    fields.map((field) => field.path),
    expected,
  )
  const cellsOf = (record: unknown): unknown[] => {
    for (const field of fields) converted(record, field)
    return paths.map((each) => fieldOf(record, each))
  }
  return {
    path,
    header: headerOf(paths),
    async *batches(onRead, range) {
      let rows: Row[] = []
      for (const block of container.blocks(range)) {
        for (const record of decodeBlock<unknown>(block, (bytes, offset) => type.decode(bytes, offset))) {
          const cells = 'value' in record ? cellsOf(record.value) : []
          rows.push({ cells, position: record.position, problem: 'problem' in record ? record.problem : undefined })
          if (rows.length < BATCH_ROWS) continue
          yield rows
          rows = []
        }
        onRead?.(block.endOffset)
      }
      yield rows
    },
  }
}
