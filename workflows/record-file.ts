import { type FileHandle, open } from 'node:fs/promises'
import type { Schema } from '../schemas/avro.ts'

/** A file of JSON lines, in the form that `tail` prints. */
export class RecordFile<T> implements AsyncDisposable {
  readonly #schema: Schema<T>
  readonly #handle: FileHandle

  private constructor(schema: Schema<T>, handle: FileHandle) {
    this.#schema = schema
    this.#handle = handle
  }

  static async create<T>(path: string, schema: Schema<T>): Promise<RecordFile<T>> {
    return new RecordFile(schema, await open(path, 'w'))
  }

  async append(records: readonly T[]): Promise<void> {
    if (records.length === 0) return
    await this.#handle.appendFile(records.map((record) => `${JSON.stringify(this.#schema.display(record))}\n`).join(''))
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#handle.close()
  }
}
