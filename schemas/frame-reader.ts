// Every frame passes through here, so this reads our one schema directly instead of through avsc.
import { InputError } from './errors.ts'
import { type Channel, type Frame, FRAME_LIMITS } from './frame.ts'

/** Samples of consecutive frames share a block of this size. A frame that is kept holds its block, never the fetch. */
const BLOCK_BYTES = 16 * 1024
/** Below this, a loop copies faster than a call into the runtime. */
const SHORT_COPY_BYTES = 64
/** A power of two, with room for the names of a large fleet. A clash only costs a fresh decoding. */
const NAME_SLOTS = 1 << 14
const MAX_UTF8_BYTES_PER_CHARACTER = 3
const MAX_LONG_BYTES = 10

/** Decodes Avro's binary form of `Frame`. Throws InputError, coded `undecodable` or `frame-too-large`. */
export class FrameReader {
  #bytes: Buffer = Buffer.alloc(0)
  #position = 0
  #samplesLeft = 0
  #block = new ArrayBuffer(0)
  #blockBytes = new Uint8Array(0)
  #blockUsed = 0
  /** Each name's bytes, one per character, beside its decoded text. */
  readonly #nameBytes: string[] = Array.from({ length: NAME_SLOTS }, () => '')
  readonly #names: string[] = Array.from({ length: NAME_SLOTS }, () => '')

  /** Reads the one frame that fills `message` from `offset`, which is where its header ends. */
  read(message: Buffer, offset = 0): Frame {
    const frame = this.readAt(message, offset)
    if (this.#position < message.length) throw undecodable(`${message.length - this.#position} bytes follow its end`)
    return frame
  }

  /** Reads one of several frames that lie end to end. The next one starts at `position`. */
  readAt(bytes: Buffer, offset: number): Frame {
    this.#bytes = bytes
    this.#position = offset
    this.#samplesLeft = FRAME_LIMITS.samples
    try {
      const train = this.#name('train')
      const part = this.#name('part')
      const start = this.#long()
      const durationMicros = this.#long()
      return { train, part, start, durationMicros, channels: this.#channels() }
    } finally {
      this.#bytes = NO_BYTES
    }
  }

  get position(): number {
    return this.#position
  }

  #channels(): Channel[] {
    const channels: Channel[] = []
    for (let count = this.#long(); count !== 0; count = this.#long()) {
      // A negative count is followed by the size of its items in bytes, for readers that skip them.
      if (count < 0) this.#long()
      const total = channels.length + Math.abs(count)
      if (total > FRAME_LIMITS.channels) throw tooLarge(`${FRAME_LIMITS.channels} channels`, 'Split the part')
      while (channels.length < total) {
        const name = this.#name('channel name')
        channels.push({ name, unit: this.#name('unit'), samples: this.#samples(name) })
      }
    }
    return channels
  }

  /** Exact within ±2^53, and close beyond, so that a clock in nanoseconds can be recognised and named. */
  #long(): number {
    const bytes = this.#bytes
    const first = this.#position
    if (first >= bytes.length) throw undecodable('it is cut short')
    let position = first
    let byte = bytes[position++]
    const sign = byte & 1
    let magnitude = (byte & 0x7f) >> 1
    for (let weight = 64; byte >= 0x80; weight *= 128) {
      if (position >= bytes.length) throw undecodable('it is cut short')
      if (position - first === MAX_LONG_BYTES) throw undecodable('a number is longer than 64 bits')
      byte = bytes[position++]
      magnitude += (byte & 0x7f) * weight
    }
    this.#position = position
    return sign ? -1 - magnitude : magnitude
  }

  /** Steps over a length and the bytes that it announces, and returns where those began. */
  #skipBytes(field: string): number {
    const length = this.#long()
    const from = this.#position
    if (length < 0 || length > this.#bytes.length - from) {
      throw undecodable(`its ${field} claims ${length} bytes where ${this.#bytes.length - from} are left`)
    }
    this.#position = from + length
    return from
  }

  #name(field: string): string {
    const from = this.#skipBytes(field) | 0
    const to = this.#position | 0
    const bytes = this.#bytes
    if (to - from > FRAME_LIMITS.nameLength * MAX_UTF8_BYTES_PER_CHARACTER) throw nameTooLong(field)
    let hash = 0
    for (let index = from; index < to; index++) hash = Math.imul(hash ^ bytes[index], 0x01000193)
    const slot = (hash ^ (hash >>> 15)) & (NAME_SLOTS - 1)
    const held = this.#nameBytes[slot]
    if (held.length === to - from) {
      let index = 0
      while (index < held.length && held.charCodeAt(index) === bytes[from + index]) index++
      if (index === held.length) return this.#names[slot]
    }
    const name = bytes.toString('utf8', from, to)
    if (name.length > FRAME_LIMITS.nameLength) throw nameTooLong(field)
    this.#nameBytes[slot] = bytes.toString('latin1', from, to)
    return (this.#names[slot] = name)
  }

  #samples(channelName: string): Float32Array {
    const from = this.#skipBytes('samples') | 0
    const length = (this.#position - from) | 0
    const bytes = this.#bytes
    if (length % 4 !== 0)
      throw undecodable(`channel "${channelName}" has ${length} bytes, not a number of 32-bit floats`)
    this.#samplesLeft -= length / 4
    if (this.#samplesLeft < 0) throw tooLarge(`${FRAME_LIMITS.samples} samples`, 'Send shorter frames')
    if (length > this.#blockBytes.length - this.#blockUsed) {
      // With room for the rest of this frame, so that a large one also takes a single block.
      this.#block = new ArrayBuffer(
        Math.max(BLOCK_BYTES, Math.min(bytes.length - from, length + this.#samplesLeft * 4)),
      )
      this.#blockBytes = new Uint8Array(this.#block)
      this.#blockUsed = 0
    }
    const target = this.#blockBytes
    const offset = this.#blockUsed
    if (length > SHORT_COPY_BYTES) bytes.copy(target, offset, from, from + length)
    else for (let index = 0; index < length; index++) target[offset + index] = bytes[from + index]
    this.#blockUsed = offset + length
    return new Float32Array(this.#block, offset, length >> 2)
  }
}

const NO_BYTES = Buffer.alloc(0)

function undecodable(problem: string): InputError {
  return new InputError('undecodable', `This is not a Frame: ${problem}. Check the sender's schema and encoding.`)
}

function tooLarge(limit: string, remedy: string): InputError {
  return new InputError('frame-too-large', `The frame is over the limit of ${limit}. ${remedy}.`)
}

function nameTooLong(field: string): InputError {
  return tooLarge(`${FRAME_LIMITS.nameLength} characters for its ${field}`, 'Shorten it')
}
