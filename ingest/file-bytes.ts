import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs'
import { InputError, messageOf } from '../schemas/errors.ts'

/** A stretch of a file, in bytes or roughly so. Ranges that meet hold each of its rows once. */
export interface Range {
  readonly from: number
  /** Infinity at the end of the file. */
  readonly to: number
}

export const WHOLE_FILE: Range = { from: 0, to: Infinity }

export function isWholeFile({ from, to }: Range): boolean {
  return from === 0 && to === Infinity
}

/** A file that is read at any position. */
export class FileBytes {
  readonly size: number
  readonly #descriptor: number

  constructor(path: string) {
    try {
      if (!statSync(path).isFile()) throw new Error('it is a folder, a pipe or a device, not a file')
      this.#descriptor = openSync(path, 'r')
    } catch (error) {
      throw cannotRead(path, error)
    }
    this.size = fstatSync(this.#descriptor).size
  }

  /** Shorter than `length` only at the end of the file. */
  read(position: number, length: number): Buffer<ArrayBuffer> {
    const bytes = Buffer.allocUnsafeSlow(Math.max(0, Math.min(length, this.size - position)))
    return bytes.subarray(0, readSync(this.#descriptor, bytes, 0, bytes.length, position))
  }

  close(): void {
    closeSync(this.#descriptor)
  }
}

export function withFile<T>(path: string, use: (file: FileBytes) => T): T {
  const file = new FileBytes(path)
  try {
    return use(file)
  } finally {
    file.close()
  }
}

export function cannotRead(path: string, error: unknown): InputError {
  const absent = (error as NodeJS.ErrnoException).code === 'ENOENT'
  const reason = absent ? 'there is no such file or folder' : messageOf(error)
  return new InputError('unreadable-file', `Cannot read ${path}: ${reason}.`, { cause: error })
}

export type FileFormat = 'avro' | 'parquet' | 'gzip' | 'zip' | 'wav' | 'text'

/** By the first bytes, in hexadecimal. */
const READ_FORMATS: readonly (readonly [RegExp, FileFormat])[] = [
  [/^4f626a01/, 'avro'],
  [/^50415231/, 'parquet'],
  [/^1f8b/, 'gzip'],
  [/^504b0304/, 'zip'],
  [/^52494646.{8}57415645/, 'wav'],
]
const UNREAD_FORMATS: readonly (readonly [RegExp, name: string, remedy?: string])[] = [
  [/^d0cf11e0/, 'an .xls workbook, or a workbook with a password', 'Save it as .xlsx or CSV'],
  [/^(?:52463634|42573634|52494658).{8}57415645/, 'an RF64 or big-endian WAV recording', 'Save it as ordinary WAV'],
  [/^(?:4d44462020202020|556e46696e4d46)/, 'an ASAM MDF recording'],
  [/^5444536d/, 'a TDMS recording'],
  [/^4c4f4747.{4}0000/, 'a BLF log of a CAN bus'],
  [/^4d41544c414220.{6}204d4154/, 'a MATLAB file'],
  [/^89484446/, 'an HDF5 file'],
  [/^53514c69746520666f726d6174/, 'an SQLite database'],
  [/^4152524f5731/, 'an Arrow or Feather file'],
  [/^4f5243[01]/, 'an ORC file'],
  [/^255044462d/, 'a PDF document'],
  [/^(?:28b52ffd|425a68..314159|fd377a58|377abcaf|52617221)/, 'packed with zstd, bzip2, xz, 7-Zip or RAR', 'Unpack it'],
]

export function unreadFormat(path: string, name: string, remedy = 'Export it as CSV or Parquet'): InputError {
  return new InputError('unknown-format', `${path} is ${name}, which is not read. ${remedy}.`)
}

/** By its first bytes, since names mislead. Throws for a format that is known and not read. */
export function formatOf(path: string): FileFormat {
  const magic = withFile(path, (file) => file.read(0, 16).toString('hex'))
  const unread = UNREAD_FORMATS.find(([pattern]) => pattern.test(magic))
  if (unread) throw unreadFormat(path, unread[1], unread[2])
  return READ_FORMATS.find(([pattern]) => pattern.test(magic))?.[1] ?? 'text'
}
