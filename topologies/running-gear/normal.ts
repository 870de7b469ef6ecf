// One channel's model of normal: what to expect of it, and how far a healthy one strays from that.
import { CholeskyDecomposition, Matrix } from 'ml-matrix'
import { fade } from '../../algorithms/fading-mean.ts'
import { clamp, mean, standardDeviation } from '../../algorithms/statistics.ts'
import * as avro from '../../schemas/avro.ts'
import { kindOf, type PointChannel } from './channels.ts'
import { BLAME, EVIDENCE, FOLDS, FULL_WEAR, LEARNING, LEAST_HEATING, RIDGE } from './tuning.ts'

export const normalSchema = avro.record('Normal', {
  /** For each fold: an intercept, and then a weight for each input. */
  weights: avro.floatList,
  /** The mean signal. */
  usual: avro.double,
  /** For each scale: the variance of the healthy rise, and how many independent values it rests on. */
  variances: avro.floatList,
  freedoms: avro.floatList,
  windowMicros: avro.double,
})
export type Normal = avro.Infer<typeof normalSchema>

/** For each scale, the healthy variance and the factor by which its own uncertainty widens the limit. */
export interface Spread {
  readonly variances: ArrayLike<number>
  readonly widenings: readonly number[]
}

/** How far one window lies above what is expected. */
export interface Departure {
  readonly rise: number
  /** The variance of the expectation itself, which grows in duty that the baseline did not hold. */
  readonly doubt: number
  readonly spread: Spread
  /** On the scale of the window's levels. */
  readonly expected: number
  /** For a thermometer, the kelvin of which its rise is a share. */
  readonly heatingKelvin: number
}

/** Rows with nothing missing. A signal is heating in kelvin, or else a level. */
export interface Samples {
  readonly signals: readonly number[]
  /** What is expected before the inputs have their say. */
  readonly bases: readonly number[]
  /** By input, then by row. */
  readonly inputs: readonly (readonly number[])[]
  /** The windows that each row stands for. */
  readonly stride: number
  /** Whether a rise within them may be the machine warming up or running in, and so belongs to its normal. */
  readonly mayBeSettling?: boolean
}

type Scale = Pick<PointChannel, 'quantity' | 'fullWear'>

/** In wear units: ln(y / ŷ) for heating, and y − ŷ for levels, which are logarithms already. */
export function riseOf({ quantity, fullWear }: Scale, signal: number, expected: number, usual: number): number {
  if (quantity !== 'temperature') return (signal - expected) / fullWear
  return Math.log(Math.max(0.1, 1 + (signal - expected) / heatingOf(expected, usual))) / fullWear
}

function heatingOf(expected: number, usual: number): number {
  return Math.max(expected, LEAST_HEATING.shareOfUsual * usual, LEAST_HEATING.kelvin)
}

export function despiked(rise: number, previous: number): number {
  return clamp(rise, -EVIDENCE.greatestStep, Math.max(0, previous) + EVIDENCE.greatestStep)
}

export function foldOf(row: number, rows: number): number {
  return Math.floor((row * FOLDS) / rows)
}

/** Ridge regression on standardised inputs, w = (XᵀX/n + λI)⁻¹ Xᵀy/n, once without each fold. */
export function regress(inputs: Samples['inputs'], targets: readonly number[]): Float32Array {
  const centres = inputs.map(mean)
  // Rounding leaves a constant input a tiny deviation, which must not be scaled up.
  const scales = inputs.map((input, at) => Math.max(standardDeviation(input), 1e-4 * Math.abs(centres[at])) || 1)
  const size = inputs.length + 1
  const sums = Array.from({ length: FOLDS }, () => new Float64Array(size * (size + 1)))
  const x = new Float64Array(size + 1).fill(1)
  targets.forEach((target, row) => {
    for (let at = 1; at < size; at++) x[at] = (inputs[at - 1][row] - centres[at - 1]) / scales[at - 1]
    x[size] = target
    const own = sums[foldOf(row, targets.length)]
    for (let i = 0; i < size; i++) for (let j = 0; j <= size; j++) own[i * (size + 1) + j] += x[i] * x[j]
  })
  const total = sums.reduce((left, right) => left.map((value, at) => value + right[at]))
  return Float32Array.from(
    sums.flatMap((own) => {
      const kept = Matrix.from1DArray(
        size,
        size + 1,
        total.map((value, at) => value - own[at]),
      )
      const gram = kept.subMatrix(0, size - 1, 0, size - 1)
      for (let at = 1; at < size; at++) gram.set(at, at, gram.get(at, at) + RIDGE * gram.get(0, 0))
      const [intercept, ...slopes] = new CholeskyDecomposition(gram).solve(kept.getColumnVector(size)).to1DArray()
      const weights = slopes.map((slope, at) => slope / scales[at])
      return [weights.reduce((rest, weight, at) => rest - weight * centres[at], intercept), ...weights]
    }),
  )
}

function predictByFold(weights: ArrayLike<number>, inputs: readonly number[], fold: number): number {
  const from = fold * (inputs.length + 1)
  let total = weights[from]
  for (let at = 0; at < inputs.length; at++) total += weights[from + 1 + at] * inputs[at]
  return total
}

/** The folds' mean prediction, and its jackknife variance (k − 1)/k Σ(ŷᵢ − ȳ)². */
export function predict(weights: ArrayLike<number>, inputs: readonly number[]): { value: number; variance: number } {
  const folds = weights.length / (inputs.length + 1)
  let [total, squares] = [0, 0]
  for (let fold = 0; fold < folds; fold++) {
    const value = predictByFold(weights, inputs, fold)
    total += value
    squares += value * value
  }
  const value = total / folds
  return { value, variance: (folds - 1) * Math.max(0, squares / folds - value * value) }
}

/** A rise that begins after the first quarter of the baseline, and lasts to its end, is left out. */
export function fitNormal(
  channel: PointChannel,
  samples: Samples,
  windowMicros: number,
): { normal: Normal; hasRisen: boolean } {
  const { stride } = samples
  const whole = fitRows(channel, samples)
  const beforeRise = samples.mayBeSettling ? undefined : fitBeforeRise(channel, samples, whole.rises)
  const { weights, usual, rises } = beforeRise ?? whole
  const steady = rises.map((rise, row) => despiked(rise, rises[row - 1] ?? 0))
  const means = EVIDENCE.scales.map((scale) => smoothed(steady, Math.min(1, stride / scale)))
  const variances = means.map((values) => Math.fround(mean(values.map((value) => value * value))))
  const freedoms = means.map((values) => Math.fround(freedomOf(values)))
  return {
    normal: { weights: [...weights], usual, variances, freedoms, windowMicros },
    hasRisen: beforeRise !== undefined,
  }
}

interface Fit {
  readonly weights: Float32Array
  readonly usual: number
  readonly rises: readonly number[]
}

/** The fit to the rows before a rise, if by that fit the end of the baseline is high enough to open a fault. */
function fitBeforeRise(channel: PointChannel, samples: Samples, rises: readonly number[]): Fit | undefined {
  const { signals, bases, inputs, stride } = samples
  const faded = (values: readonly number[]): number[] => smoothed(values, Math.min(1, stride / EVIDENCE.scales[2]))
  const quarter = Math.max(LEARNING.leastRows / 2, signals.length >> 2)
  const start = mean(rises.slice(0, quarter))
  const lastSound = faded(rises.map((rise) => rise - start)).findLastIndex((rise) => rise < LEARNING.suspectRise / 2)
  const end = Math.max(quarter, lastSound + 1)
  if (end >= signals.length) return undefined
  const sound = (column: readonly number[]): number[] => column.slice(0, end)
  const fit = fitRows(channel, { signals: sound(signals), bases: sound(bases), inputs: inputs.map(sound), stride })
  const later = signals.slice(end).map((signal, at) => {
    const { value } = predict(
      fit.weights,
      inputs.map((input) => input[end + at]),
    )
    return riseOf(channel, signal, bases[end + at] + value, fit.usual)
  })
  const limit = Math.max(BLAME.leastRise, EVIDENCE.limit * standardDeviation(faded(fit.rises)))
  const rise = faded(later).at(-1)!
  // A drive that was cut out when the baseline began has only come back.
  const isDrive = channel.quantity === 'temperature' && /[BC]/.test(kindOf(channel.point))
  const wasCutOut = isDrive && rise > LEARNING.cutOutRise && end < signals.length / 2
  return rise > limit && !wasCutOut ? fit : undefined
}

/** Each row is judged by the fit that did not see it, so the rises are those of new data. */
function fitRows(channel: Scale, { signals, bases, inputs }: Samples): Fit {
  const weights = regress(
    inputs,
    signals.map((signal, row) => signal - bases[row]),
  )
  const usual = mean(signals)
  const rises = signals.map((signal, row) => {
    const predicted = predictByFold(
      weights,
      inputs.map((input) => input[row]),
      foldOf(row, signals.length),
    )
    return riseOf(channel, signal, bases[row] + predicted, usual)
  })
  return { weights, usual, rises }
}

/** The fading mean at each row, from rest. */
export function smoothed(values: readonly number[], gain: number): number[] {
  let state = 0
  return values.map((value) => (state = fade(state, value, gain)))
}

/** ν = n / (1 + 2 Σρₖ²), over the lags of one fold (Bartlett). The sum is sampled at lags that double. */
function freedomOf(values: readonly number[]): number {
  const centre = mean(values)
  const productAt = (lag: number): number => {
    let total = 0
    for (let row = lag; row < values.length; row++) total += (values[row] - centre) * (values[row - lag] - centre)
    return total
  }
  const squares = productAt(0) || 1
  let total = 0
  for (let from = 1; from < values.length / FOLDS; from *= 2) {
    const count = Math.min(from, values.length / FOLDS - from)
    total += count * (productAt(from + Math.floor((count - 1) / 2)) / squares) ** 2
  }
  return values.length / (1 + 2 * total)
}

/** Student's t over the normal deviate z of the same tail: t² ≈ ν (exp(z²/ν) − 1) (Wallace, 1959). */
export function wideningOf(freedom: number, limit = EVIDENCE.limit): number {
  return Math.sqrt(freedom * Math.expm1(limit ** 2 / freedom)) / limit
}

export function spreadOf({ variances, freedoms }: Pick<Normal, 'variances' | 'freedoms'>): Spread {
  const widenings = freedoms.map((freedom, scale) =>
    clamp(EVIDENCE.widestLimit / (EVIDENCE.limit * Math.sqrt(variances[scale])), 1, wideningOf(freedom)),
  )
  return { variances, widenings }
}

/** `expected` is of the signal. */
export function departureOf(
  channel: Scale,
  { weights, usual, variances }: Normal,
  signal: number,
  base: number,
  inputs: readonly number[],
): Omit<Departure, 'spread'> {
  const { value, variance } = predict(weights, inputs)
  const expected = base + value
  let doubt = riseOf(channel, expected + Math.sqrt(variance), expected, usual) ** 2
  const heatingKelvin = heatingOf(expected, usual)
  // Draughts move a cool bearing by as many kelvin as a warm one, which is a greater share of its heating.
  if (channel.quantity === 'temperature') doubt += variances[2] * Math.max(0, (usual / heatingKelvin) ** 2 - 1)
  return { rise: riseOf(channel, signal, expected, usual), doubt, expected, heatingKelvin }
}

/** In wear units. */
export function riseOfKelvin(kelvin: number, heatingKelvin: number): number {
  return Math.log1p(kelvin / heatingKelvin) / FULL_WEAR.temperature
}

/** The part of a rise that noise cannot explain, which must not be learned. */
export function sureRiseOf(departure: Departure | undefined): number {
  return departure ? departure.rise - Math.sqrt(departure.doubt + departure.spread.variances[2]) : 0
}
