// Running sums for the paper's eight features.
import * as avro from '../../schemas/avro.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import type { Features } from './cycle.ts'

/** The paper leaves the hold undefined. This one, after the command, reproduces its Table 4. */
export const FEATURE_WINDOW_MICROS = { from: 2 * SECOND_MICROS, to: 12 * SECOND_MICROS } as const

export const featureSumsSchema = avro.record('FeatureSums', {
  samples: avro.double,
  cv1Kpa: avro.double,
  bcKpa: avro.double,
  bcSquares: avro.double,
  highestKpa: avro.double,
  lowestKpa: avro.double,
  /** When the cylinder first passed a tenth, and nine tenths, of its target. Zero until then. */
  tenthMicros: avro.double,
  nineTenthsMicros: avro.double,
})
export type FeatureSums = avro.Infer<typeof featureSumsSchema>

export function newFeatureSums(): FeatureSums {
  return {
    samples: 0,
    cv1Kpa: 0,
    bcKpa: 0,
    bcSquares: 0,
    highestKpa: -Number.MAX_VALUE,
    lowestKpa: Number.MAX_VALUE,
    tenthMicros: 0,
    nineTenthsMicros: 0,
  }
}

export function timeRise(sums: FeatureSums, timeMicros: number, shareOfTarget: number): void {
  if (sums.tenthMicros === 0 && shareOfTarget >= 0.1) sums.tenthMicros = timeMicros
  if (sums.nineTenthsMicros === 0 && shareOfTarget >= 0.9) sums.nineTenthsMicros = timeMicros
}

export function addHeldSample(sums: FeatureSums, cv1Kpa: number, bcKpa: number): void {
  sums.samples++
  sums.cv1Kpa += cv1Kpa
  sums.bcKpa += bcKpa
  sums.bcSquares += bcKpa * bcKpa
  if (bcKpa > sums.highestKpa) sums.highestKpa = bcKpa
  if (bcKpa < sums.lowestKpa) sums.lowestKpa = bcKpa
}

export function featuresOf(sums: FeatureSums, releaseSeconds: number | null): Features {
  const { samples, highestKpa, lowestKpa, tenthMicros, nineTenthsMicros } = sums
  const pilotKpa = sums.cv1Kpa / samples
  const cylinderKpa = sums.bcKpa / samples
  return {
    pilotKpa,
    cylinderKpa,
    followingErrorKpa: cylinderKpa - pilotKpa,
    highestKpa,
    lowestKpa,
    deviationKpa: Math.sqrt(Math.max(0, sums.bcSquares / samples - cylinderKpa ** 2)),
    riseSeconds: nineTenthsMicros > 0 ? (nineTenthsMicros - tenthMicros) / SECOND_MICROS : null,
    releaseSeconds,
  }
}
