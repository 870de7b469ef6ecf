// What the baseline makes of a cycle. It waits in state for the train's other valves, so it has schemas.
import * as avro from '../../schemas/avro.ts'
import type { Cycle, Skipped } from './cycle.ts'
import { featuresSchema } from './features.ts'

const scoreSchema = avro.record('Score', {
  /** The departure from the baseline. */
  value: avro.double,
  /** Of a sum of such values, for each one in it. */
  variance: avro.double,
  /** The size of fault that is tested for. */
  shift: avro.double,
  /** How far the value may lie below or above zero for reasons that are no fault, such as weather or load. */
  allowedBelow: avro.double,
  allowedAbove: avro.double,
})
export type Score = avro.Infer<typeof scoreSchema>

/**
 * The four measures of measures.ts, against the pilot if there is one. `shortfall` is then the level against the demand.
 * `ownLevel` and `ownLoss` are bc - demand and the loss of a lapped cylinder as they are, which only peers can judge.
 * With a demand in percent and no load, `ownLevel` is the level instead.
 */
export type ScoreName = 'level' | 'trend' | 'decay' | 'release' | 'shortfall' | 'ownLevel' | 'ownLoss'

const shownFields = {
  fromMicros: avro.double,
  releaseMicros: avro.double,
  toMicros: avro.double,
  features: avro.nullable(featuresSchema),
  /** What the released cylinder holds. */
  releasedKpa: avro.double,
  /** The expected pressure, averaged as the level is. */
  pressureKpa: avro.double,
  isNominal: avro.boolean,
  /** In each tick. */
  demandKpa: avro.float32Array,
  observedKpa: avro.float32Array,
  expectedKpa: avro.float32Array,
  /** The ticks in which the pressure had settled. */
  heldTicks: avro.array(avro.int),
}

export type Shown = Pick<Compared, keyof typeof shownFields>

const zeroShiftSchema = avro.record('ZeroShift', { kpa: avro.double, nearness: avro.double })
export type ZeroShift = avro.Infer<typeof zeroShiftSchema>

export const comparedSchema = avro.record('ComparedCycle', {
  kind: avro.oneOf(['compared']),
  ...shownFields,
  /** The mean of bc - expected, before anything is taken off it. */
  innovationKpa: avro.double,
  hasPilot: avro.boolean,
  /** Whether the car's load scales the pressure, and is not known. */
  isUnweighed: avro.boolean,
  scores: avro.map('NamedScore', scoreSchema),
  /** How the valve would have answered this demand during its baseline, which may not have been sound. */
  learned: avro.record('LearnedAnswer', {
    /** The cylinder less the demand, where that is a pressure. */
    excessKpa: avro.nullable(avro.double),
    /** The cylinder over the demand, where that is in percent or notches. */
    gain: avro.nullable(avro.double),
    releaseSeconds: avro.nullable(avro.double),
    releasedKpa: avro.double,
    /** The trend that the model could not follow. */
    trendKpa: avro.double,
  }),
  /** The innovation and its deviation, in the ticks that are judged. */
  innovationsKpa: avro.array(avro.double),
  deviationsKpa: avro.array(avro.double),
  /** When the zeros were read, and how they have moved. Null where unknown, and 0 if the cylinder holds air. */
  restMicros: avro.double,
  zeroShifts: avro.record('ZeroShifts', { cv1: avro.nullable(zeroShiftSchema), bc: avro.nullable(zeroShiftSchema) }),
  /** How far the pilot and the demand disagree, over the limit at which a sensor is suspected. */
  pilotNearness: avro.double,
})
export type Compared = avro.Infer<typeof comparedSchema>

export const learningSchema = avro.record('LearningCycle', {
  kind: avro.oneOf(['learning']),
  ...shownFields,
  learnedCycles: avro.int,
  /** `unclear`: it differs from the fleet as a valve of another make might, or it cannot be compared. */
  finding: avro.oneOf(['sound', 'unclear', 'leaking']),
  shiftKpa: avro.nullable(avro.double),
})
export type Learning = avro.Infer<typeof learningSchema>

export type Judged = Compared | Learning | Skipped

export function shownOf(cycle: Cycle): Omit<Shown, 'pressureKpa' | 'expectedKpa' | 'heldTicks'> {
  const { fromMicros, releaseMicros, toMicros, features, isNominal, rest, bc: observedKpa, demand: demandKpa } = cycle
  return {
    fromMicros,
    releaseMicros,
    toMicros,
    features,
    isNominal,
    releasedKpa: rest?.bc ?? 0,
    demandKpa,
    observedKpa,
  }
}
