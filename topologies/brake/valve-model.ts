// How a healthy valve follows its pilot, as a function of brake level and reservoir pressure.
import { predictRegression, startRegression, updateRegression } from '../../algorithms/kalman.ts'
import { clamp, median, sum } from '../../algorithms/statistics.ts'
import { dot } from '../../algorithms/vectors.ts'
import * as avro from '../../schemas/avro.ts'
import { BLOCK_ENDS_SECONDS, type Cycle, FEATURE_NAMES, LEVEL_BLOCKS } from './cycle.ts'
import { OUTLIER, PRIOR_CYCLES } from './tuning.ts'

/** A model needs this many cycles, and so does each block of its profile. */
export const LEAST_CYCLES = 10

const curveSchema = avro.record('Curve', { coefficients: avro.array(avro.double), scatter: avro.double })
const zeroSchema = avro.record('Zero', { kpa: avro.double, scatterKpa: avro.double })

export const valveModelSchema = avro.record('ValveModel', {
  reservoirKpa: avro.nullable(avro.double),
  /** The following error over `LEVEL_BLOCKS`. */
  level: curveSchema,
  levelCovariance: avro.array(avro.double),
  /** Between the level's residuals in one cycle and the next. */
  correlation: avro.double,
  /** Each block's following error less the level, which takes out the offset that friction gives a whole cycle. */
  blocks: avro.array(curveSchema),
  /** In the order of `FEATURE_NAMES`, as `featureRow` gives them. */
  features: avro.array(curveSchema),
  zeros: avro.nullable(avro.record('Zeros', { cv1: zeroSchema, bc: zeroSchema })),
})
export type ValveModel = avro.Infer<typeof valveModelSchema>
type Curve = ValveModel['level']

/** How far a valve's coefficients may lie from its fleet's. The constant is free: a fleet may be of another make. */
const PRIOR_VARIANCES = [30, 1.5, 0.7, 0.7, 0.5, 0.5, 1].map((deviation) => deviation ** 2)
/** The level and the blocks lie at fixed times, so the length of the hold, which comes last, cannot affect them. */
const FIXED_TIME_VARIANCES = PRIOR_VARIANCES.with(-1, 0)
export const REGRESSOR_COUNT = PRIOR_VARIANCES.length
const NO_PRIOR: Curve = { coefficients: PRIOR_VARIANCES.map(() => 0), scatter: 0.3 }
const MAD_TO_DEVIATION = 1.4826

export function regressorsOf(cycle: Cycle, usualReservoirKpa: number | null): number[] {
  const level = (cycle.demandKpa - 250) / 130
  const { reservoirKpa } = cycle
  const supply =
    reservoirKpa === null || usualReservoirKpa === null ? 0 : clamp((reservoirKpa - usualReservoirKpa) / 100, -2, 2)
  const length = Math.log(Math.min(cycle.holdSeconds, 12) / 12)
  return [1, level, level * level, level * level * level, supply, supply * level, length]
}

export function levelOf({ profileKpa }: Cycle): number {
  let total = 0
  for (let block = LEVEL_BLOCKS.from; block < LEVEL_BLOCKS.to; block++) total += profileKpa[block]
  return total / (LEVEL_BLOCKS.to - LEVEL_BLOCKS.from)
}

const HELD_PRESSURES = new Set(['pilotKpa', 'cylinderKpa', 'highestKpa', 'lowestKpa'])

/** The eight features, with pressures taken from the demand so that they vary little with it. */
export function featureRow({ features, demandKpa }: Cycle): (number | null)[] {
  return FEATURE_NAMES.map((name) => (HELD_PRESSURES.has(name) ? features[name]! - demandKpa : features[name]))
}

/** Learns from mostly healthy cycles, in order of time. `fleet` is the prior, and null when learning a fleet. */
export function learnValveModel(allCycles: readonly Cycle[], fleet: ValveModel | null): ValveModel {
  const reservoirs = allCycles.flatMap(({ reservoirKpa }) => reservoirKpa ?? [])
  const reservoirKpa = reservoirs.length > 0 ? median(reservoirs) : null
  const fit = (cycles: readonly Cycle[], prior: Curve | undefined, variances: number[], target: Target): Fit =>
    fitCurve(
      cycles.flatMap((cycle) => {
        const value = target(cycle)
        return value === null ? [] : [{ regressors: regressorsOf(cycle, reservoirKpa), value }]
      }),
      prior ?? NO_PRIOR,
      variances,
    )

  let cycles = allCycles
  let level = fit(cycles, fleet?.level, FIXED_TIME_VARIANCES, levelOf)
  for (let pass = 0; pass < OUTLIER.passes; pass++) {
    const sizes = level.residuals.map(Math.abs)
    const limitKpa = Math.max(OUTLIER.leastKpa, OUTLIER.deviations * MAD_TO_DEVIATION * median(sizes))
    if (sizes.every((size) => size <= limitKpa)) break
    cycles = cycles.filter((_, index) => sizes[index] <= limitKpa)
    level = fit(cycles, fleet?.level, FIXED_TIME_VARIANCES, levelOf)
  }
  const blocks = [...BLOCK_ENDS_SECONDS.keys()]
    .filter(
      (block) => block < LEVEL_BLOCKS.to || cycles.filter((c) => block < c.profileKpa.length).length >= LEAST_CYCLES,
    )
    .map((block) => {
      const shapeOf: Target = (cycle) =>
        block < cycle.profileKpa.length ? cycle.profileKpa[block] - levelOf(cycle) : null
      return fit(cycles, fleet?.blocks[block], FIXED_TIME_VARIANCES, shapeOf).curve
    })
  const { residuals } = level
  return {
    reservoirKpa,
    level: level.curve,
    levelCovariance: level.covariance,
    correlation: dot(residuals.slice(1), residuals) / (dot(residuals, residuals) || 1),
    blocks,
    features: FEATURE_NAMES.map(
      (_, index) => fit(cycles, fleet?.features[index], PRIOR_VARIANCES, (cycle) => featureRow(cycle)[index]).curve,
    ),
    zeros: zerosOf(cycles),
  }
}

type Target = (cycle: Cycle) => number | null

interface Fit {
  readonly curve: Curve
  readonly covariance: number[]
  readonly residuals: number[]
}

/** The filter needs the scatter that it is there to find, so it runs twice: first with the prior's. */
function fitCurve(rows: readonly { regressors: number[]; value: number }[], prior: Curve, variances: number[]): Fit {
  const run = (assumedScatter: number): Fit => {
    const noise = { processVariance: 0, measurementVariance: assumedScatter ** 2 }
    const filter = startRegression(prior.coefficients, variances)
    for (const { regressors, value } of rows) updateRegression(filter, regressors, value, noise)
    const predictions = rows.map(({ regressors }) => predictRegression(filter, regressors))
    const residuals = rows.map(({ value }, row) => value - predictions[row].mean)
    const fitted = sum(predictions.map(({ variance }) => variance)) / noise.measurementVariance
    const squares = dot(residuals, residuals) + PRIOR_CYCLES * prior.scatter ** 2
    const scatter = Math.sqrt(squares / (rows.length - fitted + PRIOR_CYCLES))
    return { curve: { coefficients: [...filter.coefficients], scatter }, covariance: [...filter.covariance], residuals }
  }
  return run(run(prior.scatter).curve.scatter)
}

function zerosOf(cycles: readonly Cycle[]): ValveModel['zeros'] {
  const readings = cycles.flatMap(({ rest }) => rest ?? [])
  if (readings.length === 0) return null
  const [cv1, bc] = (['cv1', 'bc'] as const).map((channel) => {
    const valuesKpa = readings.map((reading) => reading[channel])
    const kpa = median(valuesKpa)
    return { kpa, scatterKpa: MAD_TO_DEVIATION * median(valuesKpa.map((value) => Math.abs(value - kpa))) }
  })
  return { cv1, bc }
}

export interface Expectation {
  readonly levelKpa: number
  /** The model's own uncertainty here. Unlike scatter it does not average away, since the model is frozen. */
  readonly levelErrorKpa: number
  /** The following error in every block that the model has learned. */
  readonly profileKpa: readonly number[]
}

export function expectationOf(model: ValveModel, cycle: Cycle): Expectation {
  const regressors = regressorsOf(cycle, model.reservoirKpa)
  const frozen = { coefficients: model.level.coefficients, covariance: model.levelCovariance }
  const { mean: levelKpa, variance } = predictRegression(frozen, regressors)
  return {
    levelKpa,
    levelErrorKpa: Math.sqrt(Math.max(0, variance)),
    profileKpa: model.blocks.map(({ coefficients }) => levelKpa + dot(coefficients, regressors)),
  }
}

/** How far each feature lies from the model's, in the feature's own unit. */
export function featureResiduals(model: ValveModel, cycle: Cycle): (number | null)[] {
  const regressors = regressorsOf(cycle, model.reservoirKpa)
  return featureRow(cycle).map((value, index) =>
    value === null ? null : value - dot(model.features[index].coefficients, regressors),
  )
}
