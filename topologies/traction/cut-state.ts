// The state of the step that cuts captures. Positions count samples from the capture's start.
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { carryingSchema, endHop, followCurrents, newCarrying } from './carrying.ts'
import type { Activity } from './excerpt.ts'
import { newRecording, recordingSchema } from './recording.ts'

const firstFields = {
  recording: recordingSchema,
  windowStart: avro.long,
  /** Where a flag rose that has not been explained yet, or -1. */
  flagRoseAt: avro.long,
  /** After a trip nothing is judged as a running drive. `located` also ends the search for a surge. */
  phase: avro.oneOf(['running', 'tripped', 'located']),
  trippedAt: avro.long,
}
export const cutStateSchema = avro.record('Excerpts', {
  ...firstFields,
  /** The latest estimate, or 0. */
  frequencyHz: avro.double,
  carrying: carryingSchema,
  /** Onsets that fell due up to here have been cut. */
  onsetsCutTo: avro.long,
})
export type CutState = avro.Infer<typeof cutStateSchema>
const cutStateSchemaV1 = avro.record('Excerpts', firstFields)

/** The stretch from `from` up to the present position. */
export interface Cut {
  readonly activity: Activity
  readonly from: number
  /** Where what it shows began, if that is before `from`. */
  readonly onsetAt?: number
  readonly isFaltering?: boolean
}

export function newCutState(): CutState {
  return {
    recording: newRecording(),
    windowStart: 0,
    flagRoseAt: -1,
    phase: 'running',
    trippedAt: 0,
    frequencyHz: 0,
    carrying: newCarrying(0),
    onsetsCutTo: 0,
  }
}

/** Version 1 did not follow the currents, so those that it kept are gone through now. They may hold half a surge. */
export function upgradeCutStateV1(payload: Buffer): CutState {
  const old = codecOf(cutStateSchemaV1).decode(payload)
  const { recording } = old
  const start = recording.end - recording.tracks[0].length
  const carrying = newCarrying(start)
  for (let position = start; position < recording.end; position++) {
    followCurrents(carrying, recording, position, position + 1)
    endHop(carrying, 0)
  }
  return { ...old, frequencyHz: 0, carrying, onsetsCutTo: recording.end }
}

/** In samples. Infinite while the frequency is not known. */
export function periodOf({ recording, frequencyHz }: CutState): number {
  return recording.sampleHz / Math.abs(frequencyHz)
}
