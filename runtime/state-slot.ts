import { hash } from 'node:crypto'
import { constants, zstdCompressSync, zstdDecompressSync } from 'node:zlib'
import { clamp } from '../algorithms/statistics.ts'
import type { StateAddress, StateRecord } from '../schemas/state.ts'
import { dayOf, MINUTE_MICROS } from '../schemas/time.ts'
import type { StateFormat } from './state-format.ts'

/** A smaller payload is kept as it is, since the call would cost more than it saves. */
const ZSTD_FROM_BYTES = 1024
/** Where producers set the time it may be anything, and a record cannot hold a later one. */
const LATEST_MICROS = 2 ** 52
const QUICKEST = { params: { [constants.ZSTD_c_compressionLevel]: 1 } }

/** One key's state. It is held either as objects, or compressed in about a tenth of the memory. */
export class Slot {
  readonly address: StateAddress
  /** On the store's clock, and far in the past until it is first opened. */
  openedSeconds = -1e9
  isChanged = false
  readonly #format: StateFormat
  /** In minutes, so that it is a small integer. V8 would box a finer time, which costs a memory access for each frame. */
  #touchedMinute = 0
  #state: unknown
  /** Bytes as Latin-1 text. A buffer would take 300 bytes more, or keep a whole pooled block alive. */
  #encoded: string | undefined
  #isZstd = false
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
    if (this.#encoded !== undefined) this.state = this.#format.decode(this.payload(), this.address.train)
    return this.#state
  }

  set state(state: unknown) {
    this.#state = state
    this.#encoded = undefined
  }

  payload(): Buffer {
    if (this.#encoded === undefined) return this.#format.encode(this.#state)
    const bytes = Buffer.from(this.#encoded, 'latin1')
    return this.#isZstd ? zstdDecompressSync(bytes) : bytes
  }

  setEncoded(payload: Buffer): void {
    this.#isZstd = payload.length >= ZSTD_FROM_BYTES
    this.#encoded = (this.#isZstd ? zstdCompressSync(payload, QUICKEST) : payload).toString('latin1')
    this.#state = undefined
  }

  compress(): void {
    try {
      if (this.#encoded === undefined) this.setEncoded(this.payload())
    } catch {
      // State that cannot be encoded stays as objects. The next checkpoint reports the error, and loses no output.
    }
  }

  /** Notes that the log holds this record, and returns whether it had to be written. */
  store({ payload, touched }: StateRecord): boolean {
    const digest = hash('sha256', payload, 'binary')
    // Every frame opens a frozen baseline without changing it. It is written once a day, to record its last use.
    if (digest === this.#storedDigest && dayOf(touched) === this.#storedDay) return false
    this.#storedDigest = digest
    this.#storedDay = dayOf(touched) | 0
    return true
  }
}
