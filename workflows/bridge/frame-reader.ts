import { type Mapping, recordMapper } from '../../ingest/index.ts'
import { isRecord } from '../../ingest/tables/fields.ts'
import { UnavailableError } from '../../kafka/errors.ts'
import type { LogRecord } from '../../kafka/log-record.ts'
import { unreadable } from '../../runtime/kafka/input-decoder.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Input } from '../../schemas/input.ts'
import type { ValueDecoder } from './decoder.ts'
import { withoutBlanks } from './joiner.ts'

/** A mapper remembers the signals that it has met, up to a limit that suits a file. A topic never ends. */
const RENEW_MAPPER_AFTER_BYTES = 64 << 20

/** Gives a frame, why there is none, or undefined for a tombstone or an unmapped signal. */
export type FrameReader = (record: LogRecord, decode: ValueDecoder) => Promise<Frame | Input | undefined>

/** Throws at once for a mapping that is unfit for records. */
export function frameReader(mapping: Mapping): FrameReader {
  let map = recordMapper(mapping)
  let mappedBytes = 0
  const frameOf = (value: unknown, bytes: number): Frame | undefined => {
    try {
      if ((mappedBytes += bytes) < RENEW_MAPPER_AFTER_BYTES) return map(value)
    } catch (error) {
      if (!(error instanceof InputError && error.code === 'over-limit')) throw error
    }
    map = recordMapper(mapping)
    mappedBytes = 0
    return map(value)
  }
  return async (record, decode) => {
    const { bytes } = record
    if (!bytes) return undefined
    try {
      if (record.refusal) throw record.refusal
      const value = await decode(bytes)
      if (isRecord(value)) {
        value._key ??= record.key?.toString()
        value._timestamp ??= record.receivedMicros
      }
      const frame = frameOf(value, bytes.length)
      // Admission judges the clock, but only of a frame that Avro can hold.
      if (frame && !(Math.abs(frame.start) < 2 ** 52 && frame.durationMicros < 2 ** 52)) {
        throw new InputError('bad-clock', 'The time is out of range. Check "time.format" in the mapping.')
      }
      return frame && withoutBlanks({ ...frame, start: Math.round(frame.start) })
    } catch (error) {
      if (error instanceof UnavailableError) throw error
      if (error instanceof InputError) return unreadable(error.code, error.message, record)
      // As for a step: the record would be met again at each start.
      const reason = `The mapping failed on this record: ${messageOf(error)}. That is a bug; please report it.`
      return unreadable('step-failed', reason, record)
    }
  }
}
