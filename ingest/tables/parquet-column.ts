// Decodes one column of one row group. hyparquet believes every length in a page, and a damaged one can keep it busy for
// ever. So the pages' headers are checked first, and its synchronous core runs under a limit on time.
import { brotliDecompressSync, crc32, gunzipSync, zstdDecompressSync } from 'node:zlib'
import type { ColumnMetaData, Compressors, DecodedArray, ParquetParsers, RowGroup, SchemaTree } from 'hyparquet'
import { compressors } from 'hyparquet-compressors'
import { assembleColumn } from 'hyparquet/src/assemble.js'
import { parquetHeader, readColumn } from 'hyparquet/src/column.js'
import { DEFAULT_PARSERS } from 'hyparquet/src/convert.js'
import { getTreePath, isFlatColumn } from 'hyparquet/src/schema.js'
import { DAY_MICROS } from '../../schemas/time.ts'
import type { FileBytes } from '../file-bytes.ts'
import { FILE_LIMITS } from '../limits.ts'
import { withinCpuTime } from './time-limit.ts'

/** Many times what sound pages take. */
const CPU_MS = { least: 500, perValue: 1e-3, perStoredByte: 1e-3 }

/** To plain microseconds: the library's own Dates drop them. */
const PARSERS: ParquetParsers = {
  ...DEFAULT_PARSERS,
  timestampFromMilliseconds: (millis) => Number(millis) * 1000,
  timestampFromMicroseconds: Number,
  timestampFromNanoseconds: (nanos) => Number((nanos + 500n) / 1000n),
  dateFromDays: (days) => days * DAY_MICROS,
}

/** Node's own where it has one: they are faster, and they stop at the size that the page claims. */
const COMPRESSORS: Compressors = {
  ...compressors,
  GZIP: (input, length) => gunzipSync(input, { maxOutputLength: length || 1 }),
  BROTLI: (input, length) => brotliDecompressSync(input, { maxOutputLength: length || 1 }),
  ZSTD: (input, length) => zstdDecompressSync(input, { maxOutputLength: length || 1 }),
}

export interface ColumnRequest {
  readonly schema: SchemaTree
  /** A child of the schema. */
  readonly column: SchemaTree
  readonly group: RowGroup
  /** Rows, counted from the group's first. */
  readonly from: number
  readonly to: number
}

/** Throws a plain Error where the file is damaged. */
export function decodeColumn(file: FileBytes, { schema, column, group, from, to }: ColumnRequest): ArrayLike<unknown> {
  const chunks = group.columns
    .flatMap(({ meta_data: chunk }) => (chunk?.path_in_schema[0] === column.element.name ? chunk : []))
    .map((chunk) => ({ chunk, view: pagesOf(file, chunk, from === 0 ? 'verified' : 'trusted') }))
  const limitMs = chunks.reduce(
    (ms, { chunk, view }) => ms + CPU_MS.perValue * Number(chunk.num_values) + CPU_MS.perStoredByte * view.byteLength,
    CPU_MS.least,
  )
  const selection = { groupStart: 0, groupRows: Number(group.num_rows), selectStart: from, selectEnd: to }
  const values = withinCpuTime(limitMs, () => {
    const leaves = chunks.map(({ chunk, view }) => {
      const { path_in_schema: pathInSchema, type, codec } = chunk
      const schemaPath = getTreePath(schema, pathInSchema)
      const { element } = schemaPath.at(-1)!
      const decoder = { pathInSchema, type, element, schemaPath, codec, parsers: PARSERS, compressors: COMPRESSORS }
      const pages = readColumn({ view, offset: 0 }, selection, decoder)
      return [pathInSchema.join('.'), pages] as const
    })
    if (!isFlatColumn([schema, column])) return assembleColumn(column, new Map(leaves), PARSERS, from, to) as unknown[]
    if (leaves.length === 0) return []
    const [[, { data, skipped }]] = leaves
    return rowsOf(data, from - skipped, to - skipped)
  })
  if (values === 'over-time') throw new Error(`a page of "${column.element.name}" takes far too long to decode`)
  return values
}

/** A chunk is read again for each slice of its rows, and its checksums need verifying only with the first. */
function pagesOf(file: FileBytes, chunk: ColumnMetaData, checksums: 'verified' | 'trusted'): DataView {
  const start = Number(chunk.dictionary_page_offset || chunk.data_page_offset)
  const bytes = file.read(start, Number(chunk.total_compressed_size))
  const reader = { view: new DataView(bytes.buffer, 0, bytes.length), offset: 0 }
  let valuesLeft = Number(chunk.num_values)
  let bytesLeft = FILE_LIMITS.parquetColumnBytes
  while (reader.offset < bytes.length - 1 && valuesLeft > 0) {
    const header = parquetHeader(reader)
    const { compressed_page_size: stored, uncompressed_page_size: unpacked } = header
    const values = (header.data_page_header ?? header.data_page_header_v2)?.num_values ?? 0
    const entries = header.dictionary_page_header?.num_values ?? 0
    const isPossible = stored >= 0 && unpacked >= 0 && values >= 0 && entries <= 8 * unpacked
    if (!(isPossible && (valuesLeft -= values) >= 0 && (bytesLeft -= unpacked) >= 0)) {
      throw new Error(`a page of "${chunk.path_in_schema.join('.')}" claims more than its column holds`)
    }
    const page = bytes.subarray(reader.offset, (reader.offset += stored))
    if (checksums === 'verified' && header.crc !== undefined && crc32(page) !== header.crc >>> 0) {
      throw new Error(`a page of "${chunk.path_in_schema.join('.')}" has a wrong checksum`)
    }
  }
  return new DataView(bytes.buffer, 0, Math.min(bytes.length, reader.offset))
}

/** A copy, since a page may hold far more rows than are wanted. */
function rowsOf(pages: readonly DecodedArray[], from: number, to: number): ArrayLike<unknown> {
  const pieces: DecodedArray[] = []
  let first = 0
  for (const page of pages) {
    if (first < to && first + page.length > from) pieces.push(page.slice(Math.max(0, from - first), to - first))
    first += page.length
  }
  if (pieces.length === 1) return pieces[0]
  return ([] as unknown[]).concat(...pieces.map((piece) => (Array.isArray(piece) ? piece : Array.from<unknown>(piece))))
}
