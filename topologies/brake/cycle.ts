// What is kept of one brake application.
import * as avro from '../../schemas/avro.ts'

/**
 * The hold is averaged in blocks that end at these times after the valve laps, which is when the cylinder stops
 * filling. Counting from there, not from the command, lines up holds at all levels and on valves of any speed.
 */
export const BLOCK_ENDS_SECONDS = [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 8, 10, 13, 16, 20] as const

export const BLOCK_SECONDS = BLOCK_ENDS_SECONDS.map((end, block) => end - (BLOCK_ENDS_SECONDS[block - 1] ?? 0))
export const BLOCK_MIDDLES_SECONDS = BLOCK_ENDS_SECONDS.map((end, block) => end - BLOCK_SECONDS[block] / 2)

/** The blocks whose mean is the hold's level. A hold that ends before them is too short to judge. */
export const LEVEL_BLOCKS = { from: 3, to: 6 } as const

/** The paper's features A to H. The first six cover the hold from 2 s to at most 12 s after the command. */
const featuresSchema = avro.record('CycleFeatures', {
  pilotKpa: avro.double,
  cylinderKpa: avro.double,
  followingErrorKpa: avro.double,
  highestKpa: avro.double,
  lowestKpa: avro.double,
  deviationKpa: avro.double,
  riseSeconds: avro.nullable(avro.double),
  releaseSeconds: avro.nullable(avro.double),
})
export type Features = avro.Infer<typeof featuresSchema>

export const FEATURE_NAMES = [
  'pilotKpa',
  'cylinderKpa',
  'followingErrorKpa',
  'highestKpa',
  'lowestKpa',
  'deviationKpa',
  'riseSeconds',
  'releaseSeconds',
] as const satisfies readonly (keyof Features)[]

/** What the two sensors last read with the brake released and settled, where the truth is zero. */
export const restSchema = avro.record('RestReading', { timeMicros: avro.double, cv1: avro.double, bc: avro.double })
export type RestReading = avro.Infer<typeof restSchema>

export const cycleSchema = avro.record('Cycle', {
  kind: avro.oneOf(['cycle']),
  fromMicros: avro.double,
  toMicros: avro.double,
  demandKpa: avro.double,
  holdSeconds: avro.double,
  /** Null where it is not recorded, or has not changed since the last cycle. */
  reservoirKpa: avro.nullable(avro.double),
  features: featuresSchema,
  /** The following error, bc - cv1, in each block that the hold completed. */
  profileKpa: avro.array(avro.double),
  rest: avro.nullable(restSchema),
  /** For each channel that the cutter was asked to watch, its highest value in the hold. */
  peaks: avro.array(avro.double),
})
export type Cycle = avro.Infer<typeof cycleSchema>

/** Each reason for not judging an application, as it completes "The last one …". */
export const SKIP_REASONS = {
  gap: 'was cut by a gap in the data',
  levelChange: 'changed level',
  wheelSlide: 'was disturbed, as by wheel slide',
  emergency: 'was an emergency application',
  tooShort: 'was too short or too light',
  sensor: 'had readings that contradict each other',
  unfamiliar: 'was at a level far from any in the baseline',
} as const
export type SkipReason = keyof typeof SKIP_REASONS

export interface Skipped {
  readonly kind: 'skipped'
  readonly timeMicros: number
  readonly reason: SkipReason
  /** The channel that the others contradict. */
  readonly suspect?: string
}

export type Leak = 'internal-leak' | 'external-leak'
export type CycleClass = Leak | 'normal'
