import type { InputError } from '../schemas/errors.ts'

/** Stands for the length of a key or a value that is null. */
export const ABSENT = -1

/** A record as read. It points into its batch, because making buffers for each key and value is slow. */
export class LogRecord {
  /** As `topic/partition`. */
  declare readonly source: string
  declare readonly position: number
  declare readonly receivedMicros: number
  declare readonly batch: Buffer
  declare readonly keyAt: number
  declare readonly keyLength: number
  declare readonly valueAt: number
  declare readonly valueLength: number
  /** Set where this stands for a whole batch that could not be decoded. `bytes` are then still compressed. */
  declare refusal: InputError | undefined

  constructor(
    source: string,
    position: number,
    receivedMicros: number,
    batch: Buffer,
    keyAt: number,
    keyLength: number,
    valueAt: number,
    valueLength: number,
  ) {
    this.source = source
    this.position = position
    this.receivedMicros = receivedMicros
    this.batch = batch
    this.keyAt = keyAt
    this.keyLength = keyLength
    this.valueAt = valueAt
    this.valueLength = valueLength
    this.refusal = undefined
  }

  /** A record with no key. */
  static of(
    { source, position, receivedMicros }: Pick<LogRecord, 'source' | 'position' | 'receivedMicros'>,
    value: Buffer | undefined,
    refusal?: InputError,
  ): LogRecord {
    const batch = value ?? Buffer.alloc(0)
    const record = new LogRecord(source, position, receivedMicros, batch, 0, ABSENT, 0, value?.length ?? ABSENT)
    record.refusal = refusal
    return record
  }

  get topic(): string {
    return this.source.slice(0, this.source.lastIndexOf('/'))
  }

  get key(): Buffer | null {
    return this.keyLength < 0 ? null : this.batch.subarray(this.keyAt, this.keyAt + this.keyLength)
  }

  /** Absent in a tombstone. */
  get bytes(): Buffer | undefined {
    return this.valueLength < 0 ? undefined : this.batch.subarray(this.valueAt, this.valueAt + this.valueLength)
  }

  /** Whether the key is this text in UTF-8. */
  hasKey(text: string): boolean {
    const { batch, keyAt, keyLength } = this
    let index = 0
    while (index < keyLength && batch[keyAt + index] < 0x80 && batch[keyAt + index] === text.charCodeAt(index)) index++
    return index === keyLength ? index === text.length : this.key?.toString() === text
  }

  /** A copy without the key. Keep this and not the record itself, which keeps its whole batch in memory. */
  detached(): LogRecord {
    const { bytes } = this
    return LogRecord.of(this, bytes && Buffer.from(bytes), this.refusal)
  }
}

export function valueBytesIn(records: readonly LogRecord[]): number {
  let bytes = 0
  for (const { valueLength } of records) bytes += Math.max(0, valueLength)
  return bytes
}
