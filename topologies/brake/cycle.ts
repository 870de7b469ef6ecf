// What is kept of one brake application: a cycle, from the command to the end of the release.
import * as avro from '../../schemas/avro.ts'
import { featuresSchema } from './features.ts'

/** Stands for a tick with no reading, since state may not hold NaN. */
export const ABSENT = -Infinity

/** What the sensors last read with the brake released and settled, where the truth is zero. */
export const restSchema = avro.record('Rest', {
  timeMicros: avro.double,
  cv1: avro.nullable(avro.double),
  bc: avro.double,
})

export const cycleSchema = avro.record('BrakeCycle', {
  kind: avro.oneOf(['cycle']),
  fromMicros: avro.double,
  /** When the demand ended, or else the cycle. It is the same on all valves of a train. */
  releaseMicros: avro.double,
  toMicros: avro.double,
  /** Whether the brake was already applied when the cycle began, as after a gap. */
  wasApplied: avro.boolean,
  /** Whether the demand came in percent or notches. */
  isNominal: avro.boolean,
  /** The cylinder's first reading. */
  startKpa: avro.double,
  /** Means over each tick, in kPa. `cv1` and `load` are empty where they were not recorded. Only `bc` can be `ABSENT`. */
  demand: avro.float32Array,
  cv1: avro.float32Array,
  bc: avro.float32Array,
  load: avro.float32Array,
  reservoirKpa: avro.nullable(avro.double),
  /** The smallest change seen in `bc`, which shows how it is rounded. */
  stepKpa: avro.double,
  rest: avro.nullable(restSchema),
  /** Null unless the application began with a steady hold. */
  features: avro.nullable(featuresSchema),
  /** For each channel that the cutter was asked to watch, its highest value in that hold. */
  peaks: avro.array(avro.double),
})
export type Cycle = avro.Infer<typeof cycleSchema>

/** Each reason for not judging an application, as it completes "The last one …". */
export const SKIP_REASONS = {
  gap: 'was cut by a gap in the data',
  levelChange: "had no steady hold, which the paper's method needs",
  wheelSlide: 'was disturbed, as by wheel slide',
  emergency: 'was far above its demand or driven by other means, as an emergency application is',
  tooShort: 'was too short or too light',
  sensor: 'had readings that were missing or contradict each other',
  unfamiliar: 'was unlike any in the baseline',
} as const
export type SkipReason = keyof typeof SKIP_REASONS

export const skippedSchema = avro.record('SkippedCycle', {
  kind: avro.oneOf(['skipped']),
  timeMicros: avro.double,
  reason: avro.oneOf(Object.keys(SKIP_REASONS) as SkipReason[]),
  /** The channel that the others contradict. */
  suspect: avro.nullable(avro.string),
})
export type Skipped = avro.Infer<typeof skippedSchema>

export function skipped(timeMicros: number, reason: SkipReason, suspect: string | null = null): Skipped {
  return { kind: 'skipped', timeMicros, reason, suspect }
}

export function rangeOf(ticksKpa: Iterable<number>): number {
  let [low, high] = [Infinity, -Infinity]
  for (const kpa of ticksKpa) {
    if (kpa !== ABSENT && kpa < low) low = kpa
    if (kpa > high) high = kpa
  }
  return high - low
}

/** What the detector can find. `dragging` is a limit. */
export const CONDITIONS = ['internal-leak', 'external-leak', 'low-pressure', 'slow-release'] as const
export type Condition = (typeof CONDITIONS)[number]
export const CLASSES = ['normal', ...CONDITIONS] as const
export type CycleClass = (typeof CLASSES)[number]
