import { randomUUID } from 'node:crypto'
import { appendFileSync, closeSync, openSync, readSync, unlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { messageOf } from '../../schemas/errors.ts'

/** A temporary file, made on first use. It has no name, so even a killed process leaves nothing behind. */
export class ScratchFile {
  #descriptor: number | undefined
  #size = 0

  /** Returns where the bytes begin. */
  append(bytes: Uint8Array): number {
    try {
      if (this.#descriptor === undefined) {
        const path = join(tmpdir(), `wheeltapper-${randomUUID()}`)
        this.#descriptor = openSync(path, 'ax+', 0o600)
        unlinkSync(path)
      }
      appendFileSync(this.#descriptor, bytes)
    } catch (error) {
      const remedy = 'Set TMPDIR to a folder with about as much room as the files take'
      throw new Error(`Cannot sort rows in ${tmpdir()}: ${messageOf(error)}. ${remedy}.`, { cause: error })
    }
    this.#size += bytes.length
    return this.#size - bytes.length
  }

  read(position: number, into: Uint8Array): void {
    if (this.#descriptor === undefined) throw new Error('The files have been closed.')
    if (readSync(this.#descriptor, into, 0, into.length, position) < into.length)
      throw new Error('A scratch file was cut.')
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor)
    this.#descriptor = undefined
  }
}
