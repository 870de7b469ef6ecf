import { ModelError } from './errors.ts'
import { mean, standardDeviation } from './statistics.ts'

/** One observation to a row. */
export type Rows = readonly ArrayLike<number>[]

export function dot(left: ArrayLike<number>, right: ArrayLike<number>): number {
  let total = 0
  for (let index = 0; index < left.length; index++) total += left[index] * right[index]
  return total
}

/** xᵀAx, for a covariance A that is given row by row. Rounding never makes it negative. */
export function quadraticForm(covariance: readonly number[], vector: readonly number[]): number {
  const size = vector.length
  let total = 0
  for (let row = 0; row < size; row++) {
    let half = (covariance[row * size + row] * vector[row]) / 2
    for (let column = 0; column < row; column++) half += covariance[row * size + column] * vector[column]
    total += 2 * half * vector[row]
  }
  return Math.max(0, total)
}

export function columnsOf(rows: Rows): Float64Array[] {
  return Array.from({ length: rows[0].length }, (_, column) => Float64Array.from(rows, (row) => row[column]))
}

/** Refuses rows that are absent, ragged or not finite. */
export function checkRows(rows: Rows): void {
  if (rows.length === 0) throw new ModelError('no-rows', 'There are no rows to learn from.')
  rows.forEach((row, index) => checkRow(row, rows[0].length, `Row ${index}`))
}

export function checkRow(row: ArrayLike<number>, width: number, name = 'The row'): void {
  if (row.length !== width) throw new ModelError('bad-row', `${name} has ${row.length} values, not ${width}.`)
  for (let column = 0; column < width; column++) {
    if (!Number.isFinite(row[column]))
      throw new ModelError('bad-row', `${name} has ${row[column]} in column ${column}.`)
  }
}

export interface Scaling {
  readonly mean: readonly number[]
  readonly scale: readonly number[]
}

/** A column's deviation, or 0 where it is no more than the rounding error of its mean. */
export function spreadOf(column: ArrayLike<number>): number {
  const deviation = standardDeviation(column)
  return deviation > 1e-11 * Math.abs(mean(column)) ? deviation : 0
}

/** `standardise` gives each column unit variance; `centre` only removes its mean. */
export function fitScaling(rows: Rows, kind: 'standardise' | 'centre'): Scaling {
  const columns = columnsOf(rows)
  return {
    mean: columns.map(mean),
    scale: columns.map((column) => (kind === 'standardise' && spreadOf(column)) || 1),
  }
}

export function scaleRow(scaling: Scaling, row: ArrayLike<number>): Float64Array {
  const scaled = new Float64Array(row.length)
  for (let column = 0; column < row.length; column++) {
    scaled[column] = (row[column] - scaling.mean[column]) / scaling.scale[column]
  }
  return scaled
}
