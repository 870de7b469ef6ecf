import { hash } from 'node:crypto'
import { constants, zstdCompressSync, zstdDecompressSync } from 'node:zlib'
import { clamp } from '../algorithms/statistics.ts'
import type { StateAddress, StateRecord } from '../schemas/state.ts'
import { dayOf, MINUTE_MICROS } from '../schemas/time.ts'
import type { StateFormat } from './state-format.ts'

/** Less is not worth the call. */
const PACKED_FROM_BYTES = 1024
/** Where producers set the time it may be anything, and a record cannot hold a later one. */
const LATEST_MICROS = 2 ** 52
const QUICKEST = { params: { [constants.ZSTD_c_compressionLevel]: 1 } }

/** One key's state. It is either awake, as objects, or at rest, as bytes in about a tenth of the memory. */
export class Slot {
  readonly address: StateAddress
  /** On the store's clock, and far in the past until it is first opened. */
  openedSeconds = -1e9
  isChanged = false
  readonly #format: StateFormat
  /** V8 would keep a finer time in an object of its own, to be fetched at every frame. */
  #touchedMinute = 0
  #state: unknown
  /** A byte to each character. A buffer would take 300 bytes more, or keep a whole block alive. */
  #resting: string | undefined
  #isPacked = false
  /** Tells whether the log already holds this state, without keeping a second copy of it. */
  #storedDigest = ''
  #storedDay = 0

  constructor(address: StateAddress, format: StateFormat) {
    this.address = address
    this.#format = format
  }

  get touchedMicros(): number {
    return this.#touchedMinute * MINUTE_MICROS
  }

  set touchedMicros(micros: number) {
    this.#touchedMinute = (clamp(micros, 0, LATEST_MICROS) / MINUTE_MICROS) | 0
  }

  get state(): unknown {
    if (this.#resting !== undefined) this.state = this.#format.decode(this.payload(), this.address.train)
    return this.#state
  }

  set state(state: unknown) {
    this.#state = state
    this.#resting = undefined
  }

  payload(): Buffer {
    if (this.#resting === undefined) return this.#format.encode(this.#state)
    const bytes = Buffer.from(this.#resting, 'latin1')
    return this.#isPacked ? zstdDecompressSync(bytes) : bytes
  }

  restAs(payload: Buffer): void {
    this.#isPacked = payload.length >= PACKED_FROM_BYTES
    this.#resting = (this.#isPacked ? zstdCompressSync(payload, QUICKEST) : payload).toString('latin1')
    this.#state = undefined
  }

  rest(): void {
    try {
      if (this.#resting === undefined) this.restAs(this.payload())
    } catch {
      // State that cannot be encoded stays awake. The next checkpoint reports it, when no output can be lost.
    }
  }

  /** Notes that the log holds this record, and returns whether it had to be written. */
  store({ payload, touched }: StateRecord): boolean {
    const digest = hash('sha256', payload, 'binary')
    // A frozen baseline is reached by every frame, yet need be written only to show the last day on which it was used.
    if (digest === this.#storedDigest && dayOf(touched) === this.#storedDay) return false
    this.#storedDigest = digest
    this.#storedDay = dayOf(touched) | 0
    return true
  }
}
