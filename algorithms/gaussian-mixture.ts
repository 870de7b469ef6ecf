import { CholeskyDecomposition, Matrix } from 'ml-matrix'
import type { Random } from './random.ts'
import { checkRows, type Rows } from './vectors.ts'

export interface Gaussian {
  readonly mean: readonly number[]
  /** The inverse of the covariance's Cholesky factor: its lower triangle, row by row. */
  readonly whitening: readonly number[]
  readonly logDeterminant: number
}

/** `ridge` is added to every variance, so that few or constant rows still give a density. */
export function fitGaussian(rows: Rows, ridge: number): Gaussian {
  checkRows(rows)
  const width = rows[0].length
  const centred = new Matrix(rows.map((row) => Array.from(row)))
  const mean = centred.mean('column')
  centred.subRowVector(mean)
  const covariance = centred
    .transpose()
    .mmul(centred)
    .div(rows.length)
    .add(Matrix.eye(width, width, ridge))
  const factor = new CholeskyDecomposition(covariance).lowerTriangularMatrix
  const inverse = Matrix.eye(width).to2DArray()
  for (let row = 0; row < width; row++) {
    for (let column = 0; column <= row; column++) {
      for (let inner = column; inner < row; inner++)
        inverse[row][column] -= factor.get(row, inner) * inverse[inner][column]
      inverse[row][column] /= factor.get(row, row)
    }
  }
  const logDeterminant = factor.diagonal().reduce((total, value) => total + 2 * Math.log(value), 0)
  return { mean, whitening: inverse.flatMap((row, index) => row.slice(0, index + 1)), logDeterminant }
}

/** A mixture in typed arrays, with the Gaussians that were most recently the likeliest first in `order`. */
interface Packed {
  readonly means: Float64Array
  readonly whitenings: Float64Array
  readonly logDeterminants: Float64Array
  readonly leastLogDeterminant: number
  readonly offsets: Float64Array
  readonly order: number[]
}

const packings = new WeakMap<readonly Gaussian[], Packed>()

function packed(gaussians: readonly Gaussian[]): Packed {
  let packing = packings.get(gaussians)
  if (packing) return packing
  packing = {
    means: Float64Array.from(gaussians.flatMap(({ mean }) => mean)),
    whitenings: Float64Array.from(gaussians.flatMap(({ whitening }) => whitening)),
    logDeterminants: Float64Array.from(gaussians, ({ logDeterminant }) => logDeterminant),
    leastLogDeterminant: Math.min(...gaussians.map(({ logDeterminant }) => logDeterminant)),
    offsets: new Float64Array(gaussians[0].mean.length),
    order: gaussians.map((_, index) => index),
  }
  packings.set(gaussians, packing)
  return packing
}

/** Gives up, with Infinity, once the distance and the log determinant together pass `mostCost`. */
function squaredDistance(mixture: Packed, index: number, row: ArrayLike<number>, mostCost: number): number {
  const { means, whitenings, offsets } = mixture
  const width = offsets.length
  const logDeterminant = mixture.logDeterminants[index]
  let total = 0
  for (let axis = 0, at = (index * width * (width + 1)) >> 1; axis < width; axis++) {
    if (total + logDeterminant > mostCost) return Infinity
    offsets[axis] = row[axis] - means[index * width + axis]
    let along = 0
    for (let column = 0; column <= axis; column++) along += whitenings[at++] * offsets[column]
    total += along * along
  }
  return total
}

/** The Gaussian with the greatest density at `row`, and the row's squared Mahalanobis distance from it. */
export function likeliest(gaussians: readonly Gaussian[], row: ArrayLike<number>): { index: number; distance: number } {
  return search(packed(gaussians), row, -Infinity)
}

/** Whether `likeliest` would give at most this distance. For most rows, one Gaussian is enough to tell. */
export function isWithin(gaussians: readonly Gaussian[], row: ArrayLike<number>, mostSquaredDistance: number): boolean {
  const mixture = packed(gaussians)
  // A still likelier Gaussian has a lower cost, and its distance is at most that less the least log determinant.
  return search(mixture, row, mostSquaredDistance + mixture.leastLogDeterminant).distance <= mostSquaredDistance
}

/** Seeks the least cost, which is distance plus log determinant, and settles for any up to `enoughCost`. */
function search(mixture: Packed, row: ArrayLike<number>, enoughCost: number): { index: number; distance: number } {
  const best = { index: 0, distance: Infinity }
  let bestCost = Infinity
  const { order } = mixture
  for (const index of order) {
    const distance = squaredDistance(mixture, index, row, bestCost)
    const cost = distance + mixture.logDeterminants[index]
    // A tie goes to the lowest index, so the result does not depend on the order of the search.
    if (!(cost < bestCost || (cost === bestCost && index < best.index))) continue
    bestCost = cost
    best.index = index
    best.distance = distance
    if (cost <= enoughCost) break
  }
  for (let at = order.indexOf(best.index); at > 0; at--) order[at] = order[at - 1]
  order[0] = best.index
  return best
}

const ROUNDS = 8

/** Classification EM from random centres. Groups too small to have a covariance are dropped. */
export function fitMixture(rows: Rows, most: number, ridge: number, random: Random): Gaussian[] {
  checkRows(rows)
  const leastRows = 4 * rows[0].length
  const count = Math.min(most, Math.floor(rows.length / leastRows / 2))
  // The Gaussians start spherical, because under the whole set's covariance, far clusters look close.
  const { whitening } = fitGaussian([rows[0]], 1)
  let gaussians = Array.from({ length: count }, (): Gaussian => ({
    whitening,
    logDeterminant: 0,
    mean: Array.from(random.pick(rows)),
  }))
  for (let round = 0; round < ROUNDS && gaussians.length > 1; round++) {
    const groups = [...Map.groupBy(rows, (row) => likeliest(gaussians, row).index).values()]
    gaussians = groups.filter((group) => group.length >= leastRows).map((group) => fitGaussian(group, ridge))
  }
  return gaussians.length > 1 ? gaussians : [fitGaussian(rows, ridge)]
}
