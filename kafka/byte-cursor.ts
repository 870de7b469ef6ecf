const NOTHING = Buffer.alloc(0)

/** Reads bytes in the pieces in which they came off the socket. Joining them all would copy every record once more. */
export class ByteCursor {
  /** The current piece, and the position in it. */
  bytes: Buffer = NOTHING
  at = 0
  /** The pieces after the current one, in reverse order. */
  readonly #later: Buffer[]
  #laterBytes = 0

  constructor(pieces: readonly Buffer[]) {
    this.#later = pieces.toReversed()
    for (const piece of pieces) this.#laterBytes += piece.length
  }

  get bytesLeft(): number {
    return this.bytes.length - this.at + this.#laterBytes
  }

  /** Brings this many bytes, or all that are left, into the current piece. */
  gather(count: number): void {
    if (count <= this.bytes.length - this.at || this.#laterBytes === 0) return
    if (this.at === this.bytes.length && this.#later.at(-1)!.length >= count) return this.#advance()
    const joined = Buffer.concat(this.take(count))
    if (this.at < this.bytes.length) this.#putBack(this.bytes.subarray(this.at))
    this.bytes = joined
    this.at = 0
  }

  /** Passes this many bytes, or all that are left, and gives views of them. */
  take(count: number): Buffer[] {
    const views: Buffer[] = []
    for (let left = Math.min(count, this.bytesLeft); left > 0;) {
      if (this.at === this.bytes.length) this.#advance()
      const view = this.bytes.subarray(this.at, this.at + left)
      views.push(view)
      this.at += view.length
      left -= view.length
    }
    return views
  }

  /** A zigzag number, which must lie in the current piece. */
  readVarint(): number {
    const { bytes } = this
    if (this.at >= bytes.length) throw new Error('a record is cut short')
    let byte = bytes[this.at++]
    const isNegative = (byte & 1) === 1
    let magnitude = (byte & 0x7f) >> 1
    for (let weight = 64; byte >= 0x80; weight *= 128) {
      if (this.at >= bytes.length || weight > 2 ** 64) throw new Error('a number does not end')
      byte = bytes[this.at++]
      magnitude += (byte & 0x7f) * weight
    }
    return isNegative ? -1 - magnitude : magnitude
  }

  #advance(): void {
    this.bytes = this.#later.pop()!
    this.at = 0
    this.#laterBytes -= this.bytes.length
  }

  #putBack(piece: Buffer): void {
    this.#later.push(piece)
    this.#laterBytes += piece.length
  }
}
