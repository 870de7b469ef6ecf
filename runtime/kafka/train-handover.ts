// The record that goes with a train's state to its new partition. It is deleted once that has taken the train in.
import { z } from 'zod'

/** No step's key starts like this, since those are JSON arrays. */
const KEY_START = 'handover '

const handoverSchema = z.object({
  /** The state reflects the events before this offset. */
  eventOffset: z.int().nonnegative(),
  pastEventCount: z.int().nonnegative().optional(),
})
export type Handover = z.infer<typeof handoverSchema>

export const handoverKey = (train: string): string => KEY_START + JSON.stringify(train)

/** Undefined for any other kind of key. */
export function trainHandedOver(key: string): string | undefined {
  return key.startsWith(KEY_START) ? (JSON.parse(key.slice(KEY_START.length)) as string) : undefined
}

export const encodeHandover = (handover: Handover): Buffer => Buffer.from(JSON.stringify(handover))
export const decodeHandover = (value: Buffer): Handover => handoverSchema.parse(JSON.parse(value.toString()))
