// The label-free baseline for channels whose physics is unknown: T² of their slow features signals a shifted level,
// and S² of the features' differences signals changed dynamics.
import { Matrix } from 'ml-matrix'
import { type SlowFeatures, slowFeaturesFrom } from '../../algorithms/sfa.ts'
import { dot } from '../../algorithms/vectors.ts'
import { touches } from '../../operators/item.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { type LaidOutChannel, MISSING } from './channels.ts'
import { freezeIfDue, learningFields, LEAST_WINDOWS, startLearning } from './normal.ts'
import type { Compared } from './own-baseline.ts'
import { type Smoothed, SMOOTHING, type WithSmoothed } from './smoothing.ts'

export const MONITOR_STEP = 'monitor'

const momentsSchema = avro.record('Moments', {
  ...learningFields,
  endMicros: avro.double,
  names: avro.array(avro.string),
  /** For each channel: its windows, its smoothed mean, and its raw mean and sum of squares. */
  counts: avro.float64Array,
  means: avro.float64Array,
  rawMeans: avro.float64Array,
  rawSquares: avro.float64Array,
  /** For each two channels: summed products of their deviations, and of their changes. */
  products: avro.float64Array,
  changeProducts: avro.float64Array,
})
export const monitorSchema = avro.record('Monitor', { moments: avro.nullable(momentsSchema) })
type Moments = avro.Infer<typeof momentsSchema>

export interface Excursion {
  /** Over their limits. */
  readonly t2: number
  readonly s2: number
  /** The share of T² that lies in the kept, slow features. */
  readonly slowShare: number
  /** The channel furthest from its normal, and the one that moves most. */
  readonly furthest: { readonly channel: LaidOutChannel; readonly value: number; readonly normal: number }
  readonly liveliest: LaidOutChannel
}

export interface Monitored {
  readonly compared: Compared
  /** `absent` where the part has no such channels, and `idle` where it is learned but this window gave nothing. */
  readonly monitor: 'absent' | 'learning' | 'idle' | Excursion
}

/** Pulls correlations towards 0. Those of a short baseline are partly chance, and would make T² jumpy. */
const SHRINKAGE = 0.2
/** No shift under about 0.5% of a channel's level counts, however steady the channel was. */
const LEAST_RELATIVE_DEVIATION = 0.001
const LEAST_DEVIATION = 1e-9
/** A channel whose variance wholly survives smoothing is drifting, and its limit is widened about this many times. */
const DRIFT_ALLOWANCE = 18
/** The allowance grows like a random walk, for this many lengths of the baseline. */
const LONGEST_DRIFT = 10
/** √T² of d healthy features lies near √d, with a deviation of 0.7. */
const T_MARGIN = 3.2

export function monitorOthers(baselineMicros: number): Step<WithSmoothed, Monitored> {
  // Derived from frozen moments, and kept only to save time.
  const models = new WeakMap<Moments, Model>()
  return keyedStep<WithSmoothed, Monitored, avro.Infer<typeof monitorSchema>>({
    name: MONITOR_STEP,
    scope: 'part',
    lanes: 'shared',
    state: {
      schema: monitorSchema,
      version: 1,
      role: 'baseline',
      maxBytes: 1200 * 1024,
      initial: () => ({ moments: null }),
    },
    onData(state, { compared, smoothed }, context) {
      if (smoothed.length === 0) return context.emit({ compared, monitor: 'absent' })
      const { reading } = compared
      if (context.lane === 'live' && reading.motion === 'running') {
        const known = state.moments?.names
        if (
          !known ||
          smoothed.some(({ channel }, index) => known[index] !== channel.name && !known.includes(channel.name))
        ) {
          state.moments = newMoments(compared, smoothed)
        }
        freezeIfDue(state.moments!, reading, baselineMicros)
        if (state.moments!.phase === 'learning') absorb(state.moments!, compared, smoothed)
      }
      const { moments } = state
      if (moments?.phase !== 'frozen') return context.emit({ compared, monitor: 'learning' })
      const usable = columnsOf(moments, smoothed).filter(({ column }) => moments.counts[column] >= LEAST_WINDOWS)
      if (usable.length === 0) return context.emit({ compared, monitor: 'idle' })
      const columns = usable.map(({ column }) => column)
      let model = models.get(moments)
      if (model?.key !== columns.join()) models.set(moments, (model = modelOf(moments, columns)))
      const age =
        Math.max(0, reading.timeMicros - moments.endMicros) / Math.max(1, moments.endMicros - moments.startMicros)
      context.emit({
        compared,
        monitor: excursionOf(
          model,
          usable.map(({ value }) => value),
          age,
        ),
      })
    },
    onRenewal(state, { component }) {
      if (state.moments?.names.some((name) => touches(component, name))) state.moments = null
    },
  })
}

function newMoments({ reading }: Compared, smoothed: readonly Smoothed[]): Moments {
  const [counts, means, rawMeans, rawSquares, products, changeProducts] = [1, 1, 1, 1, 2, 2].map(
    (power) => new Float64Array(smoothed.length ** power),
  )
  const names = smoothed.map(({ channel }) => channel.name)
  return {
    ...startLearning(reading),
    endMicros: reading.timeMicros,
    names,
    counts,
    means,
    rawMeans,
    rawSquares,
    products,
    changeProducts,
  }
}

function columnsOf({ names }: Moments, smoothed: readonly Smoothed[]): { column: number; value: Smoothed }[] {
  return smoothed
    .map((value, index) => ({
      column: names[index] === value.channel.name ? index : names.indexOf(value.channel.name),
      value,
    }))
    .filter(({ column, value }) => column >= 0 && value.smoothed !== MISSING)
}

function absorb(moments: Moments, { reading }: Compared, smoothed: readonly Smoothed[]): void {
  const { counts, means, rawMeans, rawSquares, products, changeProducts } = moments
  const present = columnsOf(moments, smoothed)
  if (present.length === 0) return
  moments.windows++
  moments.coveredMicros += reading.coveredMicros
  moments.endMicros = reading.timeMicros
  // Welford's update, with its factor shared evenly between the two channels of each product.
  const deviations = present.map(({ column, value }) => {
    const count = ++counts[column]
    const [step, rawStep] = [value.smoothed - means[column], value.raw - rawMeans[column]]
    means[column] += step / count
    rawMeans[column] += rawStep / count
    rawSquares[column] += rawStep * (value.raw - rawMeans[column])
    return step * Math.sqrt((count - 1) / count)
  })
  present.forEach((row, first) => {
    present.forEach(({ column, value }, second) => {
      products[row.column * counts.length + column] += deviations[first] * deviations[second]
      changeProducts[row.column * counts.length + column] += row.value.change * value.change
    })
  })
}

interface Model {
  readonly key: string
  readonly features: SlowFeatures
  readonly deviations: readonly number[]
  readonly changeDeviations: readonly number[]
  /** From 0 for noise to 1 for a drift. */
  readonly drifts: readonly number[]
}

function modelOf(moments: Moments, columns: readonly number[]): Model {
  const { counts, means } = moments
  const rawVariances = columns.map((column) => moments.rawSquares[column] / counts[column])
  const matrixOf = (sums: Float64Array, leastShare: number, floorShare: number): Matrix =>
    new Matrix(
      columns.map((row, index) =>
        columns.map((column) => {
          const moment = sums[row * counts.length + column] / Math.sqrt(counts[row] * counts[column])
          if (row !== column) return (1 - SHRINKAGE) * moment
          const floor = Math.max(LEAST_RELATIVE_DEVIATION * Math.abs(means[row]), LEAST_DEVIATION) ** 2
          return Math.max(moment, leastShare * rawVariances[index], floorShare * floor)
        }),
      ),
    )
  // A short baseline can flatter a channel, so it is granted at least what white noise would keep through the filters.
  const covariance = matrixOf(moments.products, SMOOTHING / (2 - SMOOTHING), 1)
  const motion = matrixOf(moments.changeProducts, 0, SMOOTHING)
  return {
    key: columns.join(),
    features: slowFeaturesFrom({ mean: columns.map((column) => means[column]), covariance, motion }),
    deviations: covariance.diag().map(Math.sqrt),
    changeDeviations: motion.diag().map(Math.sqrt),
    drifts: columns.map((column, index) => {
      const survival = moments.products[column * (counts.length + 1)] / counts[column] / (rawVariances[index] || 1)
      return Math.min(1, survival) ** 2
    }),
  }
}

/** The lasting shift of each channel alone that brings T² to its limit, just after the baseline. */
export function smallestShifts(moments: Moments): { name: string; shift: number }[] {
  const columns = [...moments.names.keys()].filter((column) => moments.counts[column] >= LEAST_WINDOWS)
  if (columns.length === 0) return []
  const model = modelOf(moments, columns)
  const { weights } = model.features
  return widthsOf(model, 0).map((width, index) => ({
    name: moments.names[columns[index]],
    shift: (width * Math.sqrt(limitOf(model))) / Math.hypot(...weights.map((feature) => feature[index])),
  }))
}

function limitOf({ features }: Model): number {
  return (Math.sqrt(features.weights.length) + T_MARGIN) ** 2
}

function widthsOf({ drifts }: Model, age: number): number[] {
  const allowance = DRIFT_ALLOWANCE * Math.sqrt(Math.min(1 + age, LONGEST_DRIFT) / 2)
  return drifts.map((drift) => Math.hypot(1, allowance * drift))
}

/** `age` is the time since the baseline, in lengths of it. */
function excursionOf(model: Model, values: readonly Smoothed[], age: number): Excursion {
  const { features, deviations, changeDeviations } = model
  const widths = widthsOf(model, age)
  const shifts = values.map(({ channel, smoothed }, index) => {
    const shift = (smoothed - features.mean[index]) / widths[index]
    // A bearing that runs cooler is no worry.
    return 'point' in channel ? Math.max(0, shift) : shift
  })
  const changes = values.map(({ change }, index) => change / widths[index])
  let [t2, slowT2, s2] = [0, 0, 0]
  features.weights.forEach((weights, feature) => {
    t2 += dot(weights, shifts) ** 2
    s2 += dot(weights, changes) ** 2 / features.slowness[feature]
    if (feature < features.kept) slowT2 = t2
  })
  const largest = (sizes: number[], spreads: readonly number[]): number =>
    sizes.reduce(
      (best, size, index) => (Math.abs(size / spreads[index]) > Math.abs(sizes[best] / spreads[best]) ? index : best),
      0,
    )
  const furthest = largest(shifts, deviations)
  const limit = limitOf(model)
  return {
    t2: t2 / limit,
    s2: s2 / limit,
    slowShare: slowT2 / (t2 || 1),
    furthest: { channel: values[furthest].channel, value: values[furthest].smoothed, normal: features.mean[furthest] },
    liveliest: values[largest(changes, changeDeviations)].channel,
  }
}
