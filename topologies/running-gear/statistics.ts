// The monitoring statistics of dynamic slow feature analysis (Shang et al., AIChE Journal 61, 2015).
import { Matrix } from 'ml-matrix'
import { fade } from '../../algorithms/fading-mean.ts'
import { slowFeaturesFrom } from '../../algorithms/sfa.ts'
import { clamp, mean, standardDeviation } from '../../algorithms/statistics.ts'
import { columnsOf, dot } from '../../algorithms/vectors.ts'
import * as avro from '../../schemas/avro.ts'
import { MISSING } from './channels.ts'
import { foldOf } from './normal.ts'
import { EVIDENCE, FOLDS, MONITOR, RIDGE } from './tuning.ts'

const { scales } = MONITOR
/** The statistics are T at each scale, and then the faded T of single windows, which shows a wider scatter, and S. */
export const [SCATTER, DYNAMICS] = [scales.length, scales.length + 1]

export const momentFields = {
  /** Of the vector x: each channel now, and then each one window ago if the baseline had rows enough for that. */
  covariance: avro.float32Array,
  /** The mean outer product of its changes. */
  motion: avro.float32Array,
  /** Of each statistic, on rows that the fit had not seen. */
  centres: avro.float32Array,
  spreads: avro.float32Array,
}
export type Moments = { [Field in keyof typeof momentFields]: Float32Array }
type Channels = readonly { readonly curvature: number }[]

export const memorySchema = avro.record('MonitorMemory', {
  /** By channel: its last two residuals, and the windows since it was read. */
  older: avro.float64Array,
  newer: avro.float64Array,
  quiet: avro.float64Array,
  /** The last x, and its fading mean at each scale. */
  vector: avro.float64Array,
  means: avro.array(avro.float64Array),
  scatter: avro.double,
})
export type Memory = avro.Infer<typeof memorySchema>

export function newMemory(channels: number, size: number): Memory {
  const [older, newer, quiet] = [0, 0, 0].map(() => new Float64Array(channels).fill(MISSING))
  const zeros = (): Float64Array => new Float64Array(size)
  return { older, newer, quiet, vector: zeros(), means: scales.map(zeros), scatter: size }
}

export function curvatureOf(value: number, newer: number, older: number): number {
  return value - 2 * newer + older
}

/** Takes in one window's residuals, and returns the new x. A missing residual stands at its last value. */
export function nextVector(memory: Memory, channels: Channels, residuals: readonly number[]): Float64Array {
  const { older, newer, quiet } = memory
  const vector = new Float64Array(memory.vector.length)
  vector.set(memory.vector.subarray(0, vector.length - channels.length), channels.length)
  channels.forEach(({ curvature }, at) => {
    quiet[at] = residuals[at] === MISSING ? quiet[at] + 1 : 0
    const value = residuals[at] === MISSING ? newer[at] : residuals[at]
    const bend = curvature > 0 ? curvatureOf(value, newer[at], older[at]) / curvature : value
    vector[at] = Number.isFinite(bend) ? bend : 0
    older[at] = newer[at]
    newer[at] = value
  })
  return vector
}

export interface Features {
  /** One row for each feature s = Wx, with zeros for the channels that are left out. */
  readonly weights: readonly Float64Array[]
  /** By statistic, the healthy variance of each feature's term. */
  readonly variances: readonly (readonly number[])[]
}

/** Of the places of x that are in use. White noise is added, up to unit variance and then the ridge. */
export function featuresOf(moments: Pick<Moments, 'covariance' | 'motion'>, places: readonly number[]): Features {
  const size = Math.sqrt(moments.covariance.length)
  const noise = places.map((place) => Math.max(0, 1 - moments.covariance[place * (size + 1)]) + RIDGE)
  const [covariance, motion] = [moments.covariance, moments.motion].map((flat, order) =>
    new Matrix(places.map((row) => places.map((column) => flat[row * size + column]))).add(
      Matrix.diag(noise).mul(1 + order),
    ),
  )
  const { weights, slowness } = slowFeaturesFrom({ mean: places.map(() => 0), covariance, motion })
  // A feature of slowness Δ is taken as first-order noise with ρ = 1 − Δ/2. A fading mean of gain g then keeps
  // g/(2 − g) × (1 + ρ(1 − g)) / (1 − ρ(1 − g)) of its variance.
  const kept = scales.map((scale) =>
    slowness.map((delta) => {
      const memory = clamp(1 - delta / 2, 0, 1) * (1 - 1 / scale)
      return (1 + memory) / (1 - memory) / (2 * scale - 1)
    }),
  )
  const spread = (row: readonly number[]): Float64Array => {
    const full = new Float64Array(size)
    places.forEach((place, at) => (full[place] = row[at]))
    return full
  }
  return { weights: weights.map(spread), variances: [...kept, kept[0], slowness] }
}

export interface Statistic {
  /** The root of Σ sₖ² / variance. */
  readonly value: number
  /** The length of s, which says how large a shift is rather than how sure. Infinite where that has no meaning. */
  readonly shift: number
  /** What it was taken of. */
  readonly vector: Float64Array
}

/** T² = Σ s̄ₖ² / var(s̄ₖ) for the fading mean s̄ at each scale, and S² = Σ (Δsₖ)² / Δₖ. */
export function advance(memory: Memory, { weights, variances }: Features, vector: Float64Array): Statistic[] {
  const statisticOf = (of: Float64Array, kind: number): Statistic => {
    let [weighted, plain] = [0, 0]
    for (let feature = 0; feature < weights.length; feature++) {
      const square = dot(weights[feature], of) ** 2
      weighted += square / variances[kind][feature]
      plain += square
    }
    return { value: Math.sqrt(weighted), shift: kind < SCATTER ? Math.sqrt(plain) : Infinity, vector: of }
  }
  const now = statisticOf(vector, 0)
  const dynamics = statisticOf(
    vector.map((value, at) => value - memory.vector[at]),
    DYNAMICS,
  )
  memory.vector = vector
  // No window counts for more than the limit, so the means come back soon after their cause has gone.
  const share = Math.min(1, (Math.sqrt(weights.length) + EVIDENCE.limit) / now.value)
  memory.means = memory.means.map((means, scale) =>
    means.map((old, at) => fade(old, share * vector[at], 1 / scales[scale])),
  )
  memory.scatter = fade(memory.scatter, (share * now.value) ** 2, 1 / scales[1])
  const slower = memory.means.slice(1).map((means, scale) => statisticOf(means, scale + 1))
  return [
    now,
    ...slower,
    { value: Math.sqrt(memory.scatter), shift: Math.sqrt(Math.max(0, memory.scatter - weights.length)) / 2, vector },
    dynamics,
  ]
}

/** Fits the moments of a baseline's residuals, and measures each statistic on every fold with a fit to the others. */
export function calibrate(channels: Channels, rows: readonly (readonly number[])[]): Moments {
  const size = channels.length * (8 * channels.length <= rows.length ? 2 : 1)
  const places = [...Array(size).keys()]
  const reader = newMemory(channels.length, size)
  const vectors = rows.map((row) => (reader.vector = nextVector(reader, channels, row)))
  const steps = vectors.map((vector, row) => vector.map((value, at) => value - vectors[Math.max(0, row - 1)][at]))
  const gramOf = (kept: readonly Float64Array[]): Float32Array =>
    Float32Array.from(new Matrix([...kept]).gram().div(kept.length).to1DArray())
  const unseen = [...Array(FOLDS).keys()].flatMap((fold) => {
    const isKept = (_: unknown, row: number): boolean => foldOf(row, rows.length) !== fold
    const centre = columnsOf(vectors.filter(isKept)).map(mean)
    const centred = vectors.map((vector) => vector.map((value, at) => value - centre[at]))
    const features = featuresOf(
      { covariance: gramOf(centred.filter(isKept)), motion: gramOf(steps.filter(isKept)) },
      places,
    )
    const memory = newMemory(channels.length, size)
    return centred.flatMap((vector, row) => {
      // The fold before it only warms up the means.
      const distance = fold - foldOf(row, rows.length)
      const statistics = distance === 0 || distance === 1 ? advance(memory, features, vector) : []
      return distance === 0 ? [statistics.map(({ value }) => value)] : []
    })
  })
  const columns = columnsOf(unseen)
  const spreads = Float32Array.from(columns, (column) => Math.max(standardDeviation(column), MONITOR.leastSpread))
  return { covariance: gramOf(vectors), motion: gramOf(steps), centres: Float32Array.from(columns, mean), spreads }
}

/** Each channel's share of a statistic: xᵢ Σₖ wₖᵢ sₖ / varianceₖ, summed over its lags. */
export function contributionsOf(
  { weights, variances }: Features,
  kind: number,
  vector: Float64Array,
  channels: number,
): number[] {
  const shares = Array.from({ length: channels }, () => 0)
  weights.forEach((row, feature) => {
    const pull = dot(row, vector) / variances[kind][feature]
    vector.forEach((value, at) => (shares[at % channels] += value * row[at] * pull))
  })
  return shares
}
