import { InputError } from '../schemas/errors.ts'

export const MIB = 1024 * 1024

/** Stated limits of files. Each is checked before memory is spent on what is past it. */
export const FILE_LIMITS = {
  lineCharacters: MIB,
  columns: 4096,
  parts: 100_000,
  distinctLabels: 100_000,
  /** How many times larger a gzipped table may become. Sensor data reaches about 10. */
  gzipRatio: 300,
  /** Decompressed, like the next. */
  avroBlockBytes: 64 * MIB,
  /** Of one column in one row group. */
  parquetColumnBytes: 128 * MIB,
  parquetColumnValues: 16 * MIB,
  /** Unpacked. A workbook is held in memory whole. */
  workbookBytes: 128 * MIB,
  workbookCells: 4_000_000,
  mappingBytes: MIB,
  /** Not a limit on files: how many cells of records are made at a time. */
  batchCells: 16_384,
} as const

export function overLimit(place: string, problem: string, remedy: string): InputError {
  return new InputError('over-limit', `${place}: ${problem}. ${remedy}.`)
}
