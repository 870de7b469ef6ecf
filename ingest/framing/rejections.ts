import type { Input } from '../../schemas/input.ts'
import type { ScratchFile } from './scratch-file.ts'

type Rejection = [source: string, position: number, code: string, reason: string, text: string]

const HELD_CHARACTERS = 256 * 1024

/** The rows that could not be used, kept until they are asked for. There may be millions. */
export class Rejections {
  readonly #scratch: ScratchFile
  readonly #written: { offset: number; size: number }[] = []
  #held: string[] = []
  #heldCharacters = 0

  constructor(scratch: ScratchFile) {
    this.#scratch = scratch
  }

  add(...rejection: Rejection): void {
    const json = JSON.stringify(rejection)
    this.#held.push(json)
    this.#heldCharacters += json.length
    if (this.#heldCharacters < HELD_CHARACTERS) return
    const bytes = Buffer.from(this.#held.join())
    this.#written.push({ offset: this.#scratch.append(bytes), size: bytes.length })
    this.#held = []
    this.#heldCharacters = 0
  }

  *inputs(receivedMicros: number): Generator<Input> {
    const parse = (json: string): Input[] =>
      (JSON.parse(`[${json}]`) as Rejection[]).map(([source, position, code, reason, text]) => ({
        kind: 'unreadable',
        code,
        reason,
        origin: { source, position, receivedMicros, bytes: Buffer.from(text) },
      }))
    for (const { offset, size } of this.#written) {
      const bytes = Buffer.alloc(size)
      this.#scratch.read(offset, bytes)
      yield* parse(bytes.toString())
    }
    yield* parse(this.#held.join())
  }
}
