// Opens the baselines of release 0.1.0. That kept steady holds only, as bc - cv1 in blocks of time after the valve had
// lapped, and curves of those over the level. They are laid out as ticks, and today's model is learned from them. What
// they never showed, such as the dead band, stays uncertain in it, so such duty is judged with wider tests.
import { predictRegression } from '../../algorithms/kalman.ts'
import { mean } from '../../algorithms/statistics.ts'
import { dot } from '../../algorithms/vectors.ts'
import type { Baseline } from '../../operators/kit/learn-then-freeze.ts'
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { ABSENT, type Cycle } from './cycle.ts'
import { FLOORS, RELEASED_KPA, TICK_SECONDS } from './tuning.ts'
import { learnValveModel, type ValveModel } from './valve-model.ts'

const BLOCK_ENDS_SECONDS = [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 8, 10, 13, 16, 20]
const BLOCK_MIDDLES_SECONDS = BLOCK_ENDS_SECONDS.map((end, block) => (end + (BLOCK_ENDS_SECONDS[block - 1] ?? 0)) / 2)
const LEVELS_KPA = Array.from({ length: 45 }, (_, index) => 60 + 15 * index)
/** The fill was not kept, so its timing is taken to be poor. */
const TIMING_SECONDS = 0.3

const numbers = avro.array(avro.double)
const orNull = avro.nullable(avro.double)
const cycleSchema = avro.record('Cycle', {
  kind: avro.string,
  fromMicros: avro.double,
  toMicros: avro.double,
  demandKpa: avro.double,
  holdSeconds: avro.double,
  reservoirKpa: orNull,
  features: avro.record('CycleFeatures', {
    pilotKpa: avro.double,
    cylinderKpa: avro.double,
    followingErrorKpa: avro.double,
    highestKpa: avro.double,
    lowestKpa: avro.double,
    deviationKpa: avro.double,
    riseSeconds: orNull,
    releaseSeconds: orNull,
  }),
  profileKpa: numbers,
  rest: avro.nullable(avro.record('RestReading', { timeMicros: avro.double, cv1: avro.double, bc: avro.double })),
  peaks: numbers,
})
const curveSchema = avro.record('Curve', { coefficients: numbers, scatter: avro.double })
const zeroSchema = avro.record('Zero', { kpa: avro.double, scatterKpa: avro.double })
const modelSchema = avro.record('ValveModel', {
  reservoirKpa: orNull,
  level: curveSchema,
  levelCovariance: numbers,
  correlation: avro.double,
  /** Each block less the level. */
  blocks: avro.array(curveSchema),
  /** The paper's eight. Pressures are less the demand. */
  features: avro.array(curveSchema),
  zeros: avro.nullable(avro.record('Zeros', { cv1: zeroSchema, bc: zeroSchema })),
})
export const baselineSchemaV1 = avro.record('ValveBaseline', {
  cycles: avro.array(cycleSchema),
  model: avro.nullable(modelSchema),
})

type CycleV1 = avro.Infer<typeof cycleSchema>
type Hold = Pick<CycleV1, 'fromMicros' | 'toMicros' | 'demandKpa' | 'reservoirKpa' | 'profileKpa' | 'rest'> &
  Pick<CycleV1['features'], 'pilotKpa' | 'riseSeconds' | 'releaseSeconds'>

export function upgradeBaselineV1(payload: Buffer): Baseline<Cycle[], ValveModel> {
  const { cycles, model } = codecOf(baselineSchemaV1).decode(payload)
  return {
    samples: cycles.map((cycle) => cycleOf({ ...cycle, ...cycle.features })),
    model: model && upgradeModel(model),
    passedLimits: [],
  }
}

function upgradeModel(old: avro.Infer<typeof modelSchema>): ValveModel {
  const frozen = { coefficients: old.level.coefficients, covariance: old.levelCovariance }
  const regressorsOf = (demandKpa: number, supply: number): number[] => {
    // As that release scaled them, whatever `LEVELS_KPA` is.
    const level = (demandKpa - 250) / 130
    return [1, level, level ** 2, level ** 3, supply, supply * level, 0]
  }
  const errorAt = (demandKpa: number): number =>
    Math.sqrt(predictRegression(frozen, regressorsOf(demandKpa, 0)).variance)
  // The levels that the baseline held are those at which its curve is sure.
  const mostErrorKpa = Math.max(old.level.scatter / 2, 2 * Math.min(...LEVELS_KPA.map(errorAt)))
  const levelsKpa = LEVELS_KPA.filter((kpa) => errorAt(kpa) <= mostErrorKpa)
  const holds = Array.from({ length: 48 }, (_, index): Hold => {
    const demandKpa = levelsKpa[Math.floor(((index >> 2) * levelsKpa.length) / 12 + levelsKpa.length / 24)]
    // One deviation to either side, in turn, hands the scatter on.
    const side = index & 1 ? 1 : -1
    const supply = old.reservoirKpa === null ? 0 : index & 2 ? 0.5 : -0.5
    const valueOf = ({ coefficients }: avro.Infer<typeof curveSchema>): number =>
      dot(coefficients, regressorsOf(demandKpa, supply))
    return {
      fromMicros: 0,
      toMicros: 0,
      demandKpa,
      reservoirKpa: old.reservoirKpa === null ? null : old.reservoirKpa + 100 * supply,
      profileKpa: old.blocks.map((block) => valueOf(old.level) + side * old.level.scatter + valueOf(block)),
      rest: null,
      pilotKpa: demandKpa + valueOf(old.features[0]) + side * old.features[0].scatter,
      riseSeconds: valueOf(old.features[6]),
      releaseSeconds: valueOf(old.features[7]) + side * old.features[7].scatter,
    }
  })
  const noiseKpa = Math.max(FLOORS.noiseKpa, mean(old.blocks.map(({ scatter }) => scatter)))
  const model = learnValveModel(holds.map(cycleOf), { noiseKpa, timingSeconds: TIMING_SECONDS })
  const zeroOf = (channel: 'cv1' | 'bc'): ValveModel['zeros']['bc'] =>
    old.zeros && { mean: old.zeros[channel].kpa, deviation: old.zeros[channel].scatterKpa }
  const { correlation } = old
  return {
    ...model,
    demand: { ...model.demand, correlation },
    cv1: { ...model.cv1!, correlation },
    zeros: { cv1: zeroOf('cv1'), bc: zeroOf('bc') },
  }
}

function cycleOf(hold: Hold): Cycle {
  const { fromMicros, toMicros, demandKpa, reservoirKpa, rest, profileKpa, pilotKpa, riseSeconds, releaseSeconds } =
    hold
  // The rise is timed over eight tenths of the fill.
  const lapSeconds = (riseSeconds ?? 1) / 0.8 + TICK_SECONDS / 2
  const heldTicks = Math.floor((lapSeconds + BLOCK_ENDS_SECONDS[profileKpa.length - 1]) / TICK_SECONDS)
  const held = Array.from({ length: heldTicks }, (_, tick) => {
    const seconds = (tick + 0.5) * TICK_SECONDS - lapSeconds
    return seconds < 0 ? ABSENT : pilotKpa + interpolate(profileKpa, seconds)
  })
  // Only the time to 40 kPa was kept. The fall is drawn as an exponential through that point.
  const lastKpa = held.at(-1)!
  const hasRelease = releaseSeconds !== null && releaseSeconds > 0 && lastKpa > RELEASED_KPA
  const shares = hasRelease
    ? Array.from(
        { length: Math.ceil((2 * releaseSeconds) / TICK_SECONDS) },
        (_, tick) => (RELEASED_KPA / lastKpa) ** (((tick + 0.5) * TICK_SECONDS) / releaseSeconds),
      )
    : []
  return {
    kind: 'cycle',
    fromMicros,
    releaseMicros: toMicros,
    toMicros,
    wasApplied: false,
    isNominal: false,
    startKpa: 0,
    demand: new Float32Array([...held.map(() => demandKpa), ...shares.map(() => 0)]),
    cv1: new Float32Array([...held.map(() => pilotKpa), ...shares.map(() => 0)]),
    bc: new Float32Array([...held, ...shares.map((share) => share * lastKpa)]),
    load: new Float32Array(),
    reservoirKpa,
    stepKpa: 0,
    rest,
    features: null,
    peaks: [],
  }
}

function interpolate(profileKpa: readonly number[], seconds: number): number {
  const next = profileKpa.findIndex((_, block) => BLOCK_MIDDLES_SECONDS[block] >= seconds)
  if (next <= 0) return profileKpa.at(next)!
  const share =
    (BLOCK_MIDDLES_SECONDS[next] - seconds) / (BLOCK_MIDDLES_SECONDS[next] - BLOCK_MIDDLES_SECONDS[next - 1])
  return profileKpa[next] + share * (profileKpa[next - 1] - profileKpa[next])
}
