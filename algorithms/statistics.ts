// Summaries of arrays. Each gives NaN for an empty one.

export function sum(values: ArrayLike<number>): number {
  let total = 0
  // V8 runs a loop several times faster if it only ever sees one type of array.
  if (values instanceof Float32Array) for (let index = 0; index < values.length; index++) total += values[index]
  else for (let index = 0; index < values.length; index++) total += values[index]
  return total
}

export function mean(values: ArrayLike<number>): number {
  return sum(values) / values.length
}

/** Divides by n, not n - 1. */
export function variance(values: ArrayLike<number>): number {
  const centre = mean(values)
  let squares = 0
  for (let index = 0; index < values.length; index++) squares += (values[index] - centre) ** 2
  return squares / values.length
}

export function standardDeviation(values: ArrayLike<number>): number {
  return Math.sqrt(variance(values))
}

/** For so few values, sorting here is faster than a call into the runtime. */
const few = new Float64Array(16)

/** NaN comes last. The result may be longer than the values, and is good until the next call. */
function sortedOf(values: ArrayLike<number>): Float64Array {
  if (values.length > few.length) return new Float64Array(values).sort()
  for (let count = 0; count < values.length; count++) {
    const value = values[count]
    let at = count
    for (; at > 0 && (few[at - 1] > value || Number.isNaN(few[at - 1])); at--) few[at] = few[at - 1]
    few[at] = value
  }
  return few
}

/** Interpolates linearly between order statistics, as numpy does. */
export function quantile(values: ArrayLike<number>, fraction: number): number {
  if (values.length === 0) return Number.NaN
  const sorted = sortedOf(values)
  const position = fraction * (values.length - 1)
  const below = Math.floor(position)
  return sorted[below] + (position - below) * (sorted[Math.ceil(position)] - sorted[below])
}

export function median(values: ArrayLike<number>): number {
  return quantile(values, 0.5)
}

export function clamp(value: number, low: number, high: number): number {
  return value < low ? low : value > high ? high : value
}

/** The deviation of Gaussian values about zero, from their median size, which outliers hardly move. */
export function robustDeviation(values: readonly number[]): number {
  return 1.4826 * median(values.map(Math.abs))
}
