// The paper's eight features, A to H, from running sums over the raw samples.
import * as avro from '../../schemas/avro.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { DEMAND_NOISE_KPA, RELEASED_KPA } from './tuning.ts'

/** The paper leaves the hold undefined. This one, after the command, reproduces its Table 4. */
export const HOLD_MICROS = { from: 2 * SECOND_MICROS, least: 4 * SECOND_MICROS, to: 12 * SECOND_MICROS } as const

/** One that could not be measured is null. */
export const featuresSchema = avro.record('PaperFeatures', {
  pilotKpa: avro.nullable(avro.double),
  cylinderKpa: avro.double,
  followingErrorKpa: avro.nullable(avro.double),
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

export const featureSumsSchema = avro.record('FeatureSums', {
  /** After the command. It comes sooner if the demand moves. */
  holdEndMicros: avro.double,
  lastHeldMicros: avro.double,
  demandKpa: avro.double,
  samples: avro.double,
  cv1Samples: avro.double,
  cv1Kpa: avro.double,
  bcKpa: avro.double,
  bcSquares: avro.double,
  highestKpa: avro.double,
  lowestKpa: avro.double,
  /** When the cylinder passed a tenth and nine tenths of its target, and when it was released. -1 until then. */
  tenthMicros: avro.double,
  nineTenthsMicros: avro.double,
  releaseTookMicros: avro.double,
})
export type FeatureSums = avro.Infer<typeof featureSumsSchema>

export function newFeatureSums(): FeatureSums {
  return {
    holdEndMicros: HOLD_MICROS.to,
    lastHeldMicros: 0,
    demandKpa: 0,
    samples: 0,
    cv1Samples: 0,
    cv1Kpa: 0,
    bcKpa: 0,
    bcSquares: 0,
    highestKpa: -Number.MAX_VALUE,
    lowestKpa: Number.MAX_VALUE,
    tenthMicros: -1,
    nineTenthsMicros: -1,
    releaseTookMicros: -1,
  }
}

/** Samples `from` up to `to` of a frame, all within one tick. Only `cv1` can hold NaN there. */
export interface Run {
  readonly demand: Float32Array
  readonly cv1: Float32Array | undefined
  readonly bc: Float32Array
  from: number
  to: number
  fromMicros: number
  readonly periodMicros: number
}

export function timeRise(sums: FeatureSums, run: Run, elapsedMicros: number, followingErrorKpa: number): void {
  for (let index = run.from; index < run.to && sums.nineTenthsMicros < 0; index++) {
    const share = run.bc[index] / (run.demand[index] + followingErrorKpa)
    const micros = elapsedMicros + (index - run.from) * run.periodMicros
    if (sums.tenthMicros < 0 && share >= 0.1) sums.tenthMicros = micros
    if (share >= 0.9) sums.nineTenthsMicros = micros
  }
}

export function timeRelease(sums: FeatureSums, run: Run, elapsedMicros: number): void {
  for (let index = run.from; index < run.to && sums.releaseTookMicros < 0; index++) {
    if (run.bc[index] < RELEASED_KPA) sums.releaseTookMicros = elapsedMicros + (index - run.from) * run.periodMicros
  }
}

/** Returns whether the run belongs to the steady hold. */
export function addHeld(sums: FeatureSums, { demand, cv1, bc, from, to }: Run, elapsedMicros: number): boolean {
  if (elapsedMicros < HOLD_MICROS.from || elapsedMicros >= sums.holdEndMicros) return false
  if (sums.samples === 0) sums.demandKpa = demand[from]
  let { bcKpa, bcSquares, cv1Kpa, cv1Samples, highestKpa, lowestKpa } = sums
  let index = from
  for (; index < to && Math.abs(demand[index] - sums.demandKpa) <= DEMAND_NOISE_KPA; index++) {
    const kpa = bc[index]
    bcKpa += kpa
    bcSquares += kpa * kpa
    if (kpa > highestKpa) highestKpa = kpa
    if (kpa < lowestKpa) lowestKpa = kpa
    if (!cv1 || Number.isNaN(cv1[index])) continue
    cv1Kpa += cv1[index]
    cv1Samples++
  }
  sums.bcKpa = bcKpa
  sums.bcSquares = bcSquares
  sums.cv1Kpa = cv1Kpa
  sums.cv1Samples = cv1Samples
  sums.highestKpa = highestKpa
  sums.lowestKpa = lowestKpa
  sums.samples += index - from
  if (index > from) sums.lastHeldMicros = elapsedMicros
  if (index < to) sums.holdEndMicros = 0
  return index === to
}

export function featuresOf(sums: FeatureSums): Features | null {
  const { samples, highestKpa, lowestKpa, tenthMicros, nineTenthsMicros, releaseTookMicros } = sums
  if (sums.lastHeldMicros < HOLD_MICROS.least) return null
  const pilotKpa = sums.cv1Samples > 0 ? sums.cv1Kpa / sums.cv1Samples : null
  const cylinderKpa = sums.bcKpa / samples
  return {
    pilotKpa,
    cylinderKpa,
    followingErrorKpa: pilotKpa === null ? null : cylinderKpa - pilotKpa,
    highestKpa,
    lowestKpa,
    deviationKpa: Math.sqrt(Math.max(0, sums.bcSquares / samples - cylinderKpa ** 2)),
    riseSeconds: nineTenthsMicros < 0 ? null : (nineTenthsMicros - tenthMicros) / SECOND_MICROS,
    releaseSeconds: releaseTookMicros < 0 ? null : releaseTookMicros / SECOND_MICROS,
  }
}

/** As indicators. One that could not be measured is NaN, and is not published. */
export function featureIndicators(features: Features | null): Record<string, number> {
  return Object.fromEntries(Object.entries(features ?? {}).map(([name, value]) => [name, value ?? Number.NaN]))
}
