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
  /** The leader epochs of the records before those offsets. They show whether the broker has since lost them. */
  readonly inputEpoch?: number
  readonly eventEpoch?: number
  /** Offsets mean nothing in a topic that was deleted and created again. */
  readonly inputTopicId: string
  readonly eventsTopicId: string | null
  readonly faultsTopicId?: string
  /** Of the input. With fewer, some of the state would never be read. */
  readonly partitionCount: number
  /** Of the state. A checkpoint writes only changes, so a restore needs this count to detect lost records. */
  readonly keyCount?: number
  /** Those whose state the partition holds. Release 0.1.0 did not list them. */
  readonly trains?: readonly string[]
  /** For a train that has moved here from a partition that was further on: the event offset that its state reflects. */
  readonly trainEventOffsets?: readonly (readonly [train: string, eventOffset: number])[]
}

export function encodeCheckpoint(checkpoint: Checkpoint): Buffer {
  return Buffer.from(JSON.stringify({ formatVersion: FORMAT_VERSION, ...checkpoint }))
}

const storedSchema = z.object({
  inputOffset: z.int().nonnegative(),
  eventOffset: z.int().nonnegative(),
  inputEpoch: z.int().optional(),
  eventEpoch: z.int().optional(),
  inputTopicId: z.string(),
  eventsTopicId: z.string().nullable(),
  faultsTopicId: z.string().optional(),
  partitionCount: z.int().positive(),
  keyCount: z.int().nonnegative().optional(),
  trains: z.array(z.string()).optional(),
  trainEventOffsets: z.array(z.tuple([z.string(), z.int()])).optional(),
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

/** The rest of the note, for the other partitions: where this one's state is, and which train it asks them for. */
export function placementNote(statePartition: number, wantedTrain: string | undefined): string {
  const wants = wantedTrain === undefined ? '' : ` wants=${Buffer.from(wantedTrain).toString('hex')}`
  return ` state=${statePartition}${wants}`
}

export function statePartitionIn(note: string): number | undefined {
  const digits = /\bstate=(\d+)/.exec(note)?.[1]
  return digits === undefined ? undefined : Number(digits)
}

export function wantedTrainIn(note: string): string | undefined {
  const hex = /\bwants=(\w+)/.exec(note)?.[1]
  return hex && Buffer.from(hex, 'hex').toString()
}

export function checkpointOffsetIn(note: string): number {
  return Number(/\bcheckpoint=(\d+)/.exec(note)?.[1] ?? 0)
}

export function eventOffsetIn(note: string): number {
  return Number(/\bevents=(\d+)/.exec(note)?.[1] ?? 0)
}
