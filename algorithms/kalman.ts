// Kalman filters whose state is a random walk. States are plain objects that the updates change in place.
import { dot } from './vectors.ts'

export interface KalmanNoise {
  /** q: how much variance the state gains at each step. */
  readonly processVariance: number
  /** r: the variance of one observation. */
  readonly measurementVariance: number
}

export interface ScalarKalman {
  estimate: number
  variance: number
}

/** Predicts, then updates. Returns the innovation: the observation minus the estimate before it. */
export function updateScalar(filter: ScalarKalman, observation: number, noise: KalmanNoise): number {
  const predictedVariance = filter.variance + noise.processVariance
  const gain = predictedVariance / (predictedVariance + noise.measurementVariance)
  const innovation = observation - filter.estimate
  filter.estimate += gain * innovation
  filter.variance = gain * noise.measurementVariance
  return innovation
}

/** Tracks θ in observation = θ·regressors + noise. With no process variance it is Bayesian linear regression. */
export interface KalmanRegression {
  readonly coefficients: Float64Array
  /** Square, row by row. */
  readonly covariance: Float64Array
}

/** A regression that is only read, so its numbers may be stored in any form. */
export type FrozenRegression = { readonly [Field in keyof KalmanRegression]: ArrayLike<number> }

export interface Prediction {
  readonly mean: number
  /** From the coefficients' uncertainty alone: an observation adds the measurement variance. */
  readonly variance: number
}

export interface Innovation {
  readonly value: number
  readonly variance: number
}

export function startRegression(coefficients: ArrayLike<number>, variances: ArrayLike<number>): KalmanRegression {
  const size = coefficients.length
  const covariance = new Float64Array(size * size)
  for (let index = 0; index < size; index++) covariance[index * size + index] = variances[index]
  return { coefficients: Float64Array.from(coefficients), covariance }
}

export function predictRegression(filter: FrozenRegression, regressors: ArrayLike<number>): Prediction {
  return { mean: dot(filter.coefficients, regressors), variance: dot(covarianceTimes(filter, regressors), regressors) }
}

/** Predicts, then updates. */
export function updateRegression(
  filter: KalmanRegression,
  regressors: ArrayLike<number>,
  observation: number,
  noise: KalmanNoise,
): Innovation {
  const { coefficients, covariance } = filter
  const size = coefficients.length
  for (let index = 0; index < size; index++) covariance[index * size + index] += noise.processVariance
  const spread = covarianceTimes(filter, regressors)
  const variance = dot(spread, regressors) + noise.measurementVariance
  const value = observation - dot(coefficients, regressors)
  for (let row = 0; row < size; row++) {
    coefficients[row] += (spread[row] * value) / variance
    // Written as a product of two like terms, so that rounding keeps the covariance exactly symmetric.
    for (let column = 0; column < size; column++) {
      covariance[row * size + column] -= (spread[row] * spread[column]) / variance
    }
  }
  return { value, variance }
}

function covarianceTimes({ covariance }: FrozenRegression, regressors: ArrayLike<number>): number[] {
  const size = regressors.length
  const spread: number[] = []
  for (let row = 0; row < size; row++) {
    let total = 0
    for (let column = 0; column < size; column++) total += covariance[row * size + column] * regressors[column]
    spread.push(total)
  }
  return spread
}
