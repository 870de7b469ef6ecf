// The position in the input that stored state corresponds to. It is written with that state, in the same partition and transaction.
import { z } from 'zod'
import { InputError } from '../../schemas/errors.ts'

/** No step's key can equal it, since those are JSON arrays. */
export const CHECKPOINT_KEY = 'checkpoint'
const FORMAT_VERSION = 1

export interface Checkpoint {
  /** The state holds everything before these two offsets, and nothing after. */
  readonly inputOffset: number
  readonly eventOffset: number
  /** Offsets mean nothing in a topic that was deleted and made anew. */
  readonly inputTopicId: string
  readonly eventsTopicId: string | null
  /** With another count, a train's frames no longer arrive where its state is. */
  readonly partitionCount: number
  /** Of the state. A checkpoint writes only changes, so a restore needs this count to detect lost records. */
  readonly keyCount?: number
}

export function encodeCheckpoint(checkpoint: Checkpoint): Buffer {
  return Buffer.from(JSON.stringify({ formatVersion: FORMAT_VERSION, ...checkpoint }))
}

const storedSchema = z.object({
  inputOffset: z.int().nonnegative(),
  eventOffset: z.int().nonnegative(),
  inputTopicId: z.string(),
  eventsTopicId: z.string().nullable(),
  partitionCount: z.int().positive(),
  keyCount: z.int().nonnegative().optional(),
})

export function decodeCheckpoint(value: Buffer): Checkpoint {
  try {
    const json: unknown = JSON.parse(value.toString())
    if (z.object({ formatVersion: z.int().positive() }).parse(json).formatVersion <= FORMAT_VERSION) {
      return storedSchema.parse(json)
    }
  } catch (cause) {
    const message = 'The state topic holds a damaged checkpoint. Recover as from a lost state topic.'
    throw new InputError('incompatible-state', message, { cause })
  }
  throw new InputError(
    'incompatible-state',
    'The state was written by a newer release. Run that release or a later one.',
  )
}

/**
 * Kept with each committed offset. `writer` tells a worker whether anyone else has had the partition since it did.
 * `checkpoint` is the input offset of the last one, by which a restore knows that it has read that far.
 */
export function offsetNote(writer: string, eventOffset: number, checkpointOffset: number): string {
  return `writer=${writer} events=${eventOffset} checkpoint=${checkpointOffset}`
}

export function checkpointOffsetIn(note: string): number {
  return Number(/\bcheckpoint=(\d+)/.exec(note)?.[1] ?? 0)
}

export function eventOffsetIn(note: string): number {
  return Number(/\bevents=(\d+)/.exec(note)?.[1] ?? 0)
}
