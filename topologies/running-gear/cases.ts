// What a part's verdict remembers of each point, of the other channels and of the train's shared rise.
import { extendTrace } from '../../algorithms/trend.ts'
import type { Finding } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import { type Grade, GRADES } from './model.ts'
import { recentSchema } from './recent.ts'
import { BLAME } from './tuning.ts'
import type { Window } from './windows.ts'

const caseSchema = avro.record('Case', {
  grade: avro.oneOf(GRADES),
  /** Windows over the limit, counted up to the hold. From there on it is blamed, until its evidence has cleared. */
  held: avro.double,
  /** Whether the last window showed a sudden rise. */
  wasSudden: avro.boolean,
  /** The start of the first window since it last looked healthy. */
  sinceMicros: avro.double,
  /** The trace of its wear index, or of an anomaly's evidence. */
  times: avro.array(avro.double),
  values: avro.array(avro.double),
})
export const casesSchema = avro.record('Cases', {
  points: avro.map('PointCase', caseSchema),
  anomaly: caseSchema,
  anomalyStrength: avro.double,
  shared: caseSchema,
  recent: recentSchema,
  /** The most findings that have been over their limit at once since the part was last calm. */
  overLimit: avro.int,
  /** Why it was unknown when it last ran. */
  reason: avro.nullable(avro.string),
  /** For how long it has moved below the gate since then. */
  slowMicros: avro.double,
})
export type Case = avro.Infer<typeof caseSchema>
export type Cases = avro.Infer<typeof casesSchema>

export type GradedFinding = Finding & { readonly grade: Grade }

/** The greatest strength that does not yet open a fault. */
export const ALMOST = 0.99
const TRACE = { points: 64, everyWindows: 3 }

export function newCase(): Case {
  return { grade: 'healthy', held: 0, wasSudden: false, sinceMicros: 0, times: [], values: [] }
}

export function newCases(): Cases {
  return {
    points: new Map(),
    anomaly: newCase(),
    anomalyStrength: 0,
    shared: newCase(),
    recent: { layout: '', rows: [] },
    overLimit: 0,
    reason: null,
    slowMicros: 0,
  }
}

export function isBlamed({ held }: Case): boolean {
  return held >= BLAME.holdWindows
}

/** Counts a window towards the hold, and notes when the trouble began. */
export function hold(record: Case, weight: number, isClear: boolean, window: Window): void {
  if (record.held === 0) record.sinceMicros = window.endMicros - window.lengthMicros
  if (isBlamed(record)) record.held = isClear ? 0 : record.held
  else record.held = weight > 0 ? record.held + weight : 0
}

export function trace(record: Case, { timeMicros, lengthMicros }: Window, value: number): void {
  // The late lane can go back in time.
  if (timeMicros <= (record.times.at(-1) ?? 0)) record.times.length = record.values.length = 0
  if (timeMicros - (record.times.at(-1) ?? 0) > (TRACE.everyWindows - 0.5) * lengthMicros)
    extendTrace(record, timeMicros, value, TRACE.points)
}
