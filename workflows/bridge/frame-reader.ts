import { type MappedRecord, type Mapping, recordMapper } from '../../ingest/index.ts'
import { isRecord } from '../../ingest/tables/fields.ts'
import { textOf } from '../../ingest/tables/table.ts'
import { UnavailableError } from '../../kafka/errors.ts'
import type { LogRecord } from '../../kafka/log-record.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { ValueDecoder } from './decoder.ts'

export interface Rejection {
  readonly code: string
  readonly reason: string
  /** Set where only this cell was rejected. */
  readonly cell?: { readonly text: string; readonly train: string; readonly part: string; readonly channel: string }
}

/** What one record of the topic holds. It has neither frames nor rejections if it is a tombstone or an unmapped signal. */
export interface Message {
  readonly record: LogRecord
  readonly frames: readonly Frame[]
  readonly rejections: readonly Rejection[]
}

export type FrameReader = (record: LogRecord, decode: ValueDecoder) => Promise<Message>

/** Throws at once for a mapping that is unfit for records. */
export function frameReader(mapping: Mapping, note?: (text: string) => void): FrameReader {
  const map = recordMapper(mapping, note)
  return async (record, decode) => {
    if (!record.bytes) return { record, frames: [], rejections: [] }
    try {
      if (record.refusal) throw record.refusal
      const value = await decode(record.bytes)
      if (isRecord(value)) {
        value._key ??= record.key?.toString()
        value._timestamp ??= record.receivedMicros
      }
      const { frames, problems } = map(value)
      // Admission judges the clock, but only of a frame that Avro can hold.
      if (!frames.every(({ start, durationMicros }) => Math.abs(start) < 2 ** 52 && durationMicros < 2 ** 52)) {
        throw new InputError('bad-clock', 'The time is out of range. Check "time.format" in the mapping.')
      }
      return { record, frames, rejections: problems.map(rejectionOf) }
    } catch (error) {
      if (error instanceof UnavailableError) throw error
      // A bug is rejected too, as in a step: the record would be met again at each start.
      const bug = `The mapping failed on this record: ${messageOf(error)}. That is a bug; please report it.`
      const rejection =
        error instanceof InputError ? { code: error.code, reason: error.message } : { code: 'step-failed', reason: bug }
      return { record, frames: [], rejections: [rejection] }
    }
  }
}

function rejectionOf(problem: MappedRecord['problems'][number]): Rejection {
  const { code, reason } = problem
  if (problem.code === 'bad-row') return { code, reason }
  const { train, part, channel = '' } = problem.owner
  return { code, reason, cell: { text: textOf(problem.cell), train, part, channel } }
}
