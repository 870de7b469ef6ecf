// Sequential minimal optimisation of the soft-margin dual, with the second-order choice of pair and the shrinking
// of Fan, Chen and Lin, "Working set selection using second order information", JMLR 6, 2005.
import { ModelError } from '../errors.ts'
import { dot } from '../vectors.ts'
import { cachedKernelRows, type Kernel, kernelValue } from './kernel.ts'

export interface DualProblem {
  readonly rows: readonly Float64Array[]
  /** +1 or -1 for each row. Both must occur. */
  readonly signs: ArrayLike<number>
  readonly kernel: Kernel
  /** C, the price of one unit of hinge loss. */
  readonly cost: number
  /** The largest violation of the optimality conditions that may remain. */
  readonly tolerance: number
  /** The coefficients of an earlier solution with the same signs and cost. */
  readonly start?: Float64Array
}

export interface DualSolution {
  /** Each row's multiplier times its sign. */
  readonly coefficients: Float64Array
  readonly bias: number
  readonly dualObjective: number
}

/** Stands in for the zero curvature between identical rows. */
const LEAST_CURVATURE = 1e-12
const STEPS_BETWEEN_SHRINKS = 200
const MOST_STEPS = 5_000_000

export function solveDual(problem: DualProblem): DualSolution {
  const solver = new Solver(problem)
  // Rows that were set aside may have become violators, so the final check uses all rows.
  for (solver.activateAll(); solver.step(); solver.activateAll()) {
    while (solver.step()) if (solver.steps % STEPS_BETWEEN_SHRINKS === 0) solver.shrink()
  }
  return solver.solution()
}

class Solver {
  steps = 0
  readonly #problem: DualProblem
  readonly #kernelRow: (index: number) => Float64Array
  readonly #diagonal: Float64Array
  readonly #coefficients: Float64Array
  readonly #lowest: Float64Array
  readonly #highest: Float64Array
  /** Sign minus unbiased decision: how fast the objective grows with each coefficient. Current for active rows. */
  readonly #slopes: Float64Array
  #active = new Int32Array(0)
  #steepestRise = 0
  #steepestFall = 0

  constructor(problem: DualProblem) {
    const { rows, signs, kernel, cost, start } = problem
    this.#problem = problem
    this.#kernelRow = cachedKernelRows(kernel, rows)
    this.#diagonal = Float64Array.from(rows, (row) => kernelValue(kernel, row, row))
    this.#coefficients = start?.slice() ?? new Float64Array(rows.length)
    this.#lowest = Float64Array.from(signs, (sign) => Math.min(0, sign * cost))
    this.#highest = Float64Array.from(signs, (sign) => Math.max(0, sign * cost))
    this.#slopes = new Float64Array(rows.length)
  }

  activateAll(): void {
    const slopes = this.#slopes
    const { rows, signs, kernel } = this.#problem
    slopes.set(signs)
    this.#active = new Int32Array(rows.length).map((_, row) => row)
    if (kernel.kind === 'linear') {
      const weights = linearWeights(rows, this.#coefficients)
      for (let row = 0; row < slopes.length; row++) slopes[row] -= dot(weights, rows[row])
      return
    }
    this.#coefficients.forEach((coefficient, support) => {
      if (coefficient === 0) return
      const kernelRow = this.#kernelRow(support)
      for (let row = 0; row < slopes.length; row++) slopes[row] -= coefficient * kernelRow[row]
    })
  }

  /** Moves weight between the best pair of active rows. Returns false when they are optimal. */
  step(): boolean {
    const active = this.#active
    const slopes = this.#slopes
    const coefficients = this.#coefficients
    const lowest = this.#lowest
    const highest = this.#highest
    const diagonal = this.#diagonal

    let up = 0
    let rise = -Infinity
    for (let index = 0; index < active.length; index++) {
      const row = active[index]
      if (slopes[row] > rise && coefficients[row] < highest[row]) rise = slopes[(up = row)]
    }

    const upRow = this.#kernelRow(up)
    let down = 0
    let fall = Infinity
    let bestGain = 0
    let wanted = 0
    for (let index = 0; index < active.length; index++) {
      const row = active[index]
      if (coefficients[row] <= lowest[row]) continue
      if (slopes[row] < fall) fall = slopes[row]
      const gap = rise - slopes[row]
      if (gap <= 0) continue
      const distance = gap / Math.max(LEAST_CURVATURE, diagonal[up] + diagonal[row] - 2 * upRow[row])
      if (gap * distance <= bestGain) continue
      bestGain = gap * distance
      wanted = distance
      down = row
    }
    this.#steepestRise = rise
    this.#steepestFall = fall
    if (rise - fall <= this.#problem.tolerance) return false
    if (++this.steps > MOST_STEPS) {
      throw new ModelError('no-convergence', 'The SVM did not converge. Standardise its inputs or lower its cost.')
    }

    const roomUp = highest[up] - coefficients[up]
    const roomDown = coefficients[down] - lowest[down]
    const moved = Math.min(wanted, roomUp, roomDown)
    coefficients[up] = moved === roomUp ? highest[up] : coefficients[up] + moved
    coefficients[down] = moved === roomDown ? lowest[down] : coefficients[down] - moved
    const downRow = this.#kernelRow(down)
    for (let index = 0; index < active.length; index++) {
      const row = active[index]
      slopes[row] -= moved * (upRow[row] - downRow[row])
    }
    return true
  }

  /** Shrinking: sets aside the rows at a bound whose gradient points out of the feasible range. */
  shrink(): void {
    this.#active = this.#active.filter((row) => {
      if (this.#coefficients[row] === this.#highest[row]) return this.#slopes[row] <= this.#steepestRise
      if (this.#coefficients[row] === this.#lowest[row]) return this.#slopes[row] >= this.#steepestFall
      return true
    })
  }

  solution(): DualSolution {
    const coefficients = this.#coefficients
    let dualObjective = 0
    for (let row = 0; row < coefficients.length; row++) {
      dualObjective += (coefficients[row] * (this.#problem.signs[row] + this.#slopes[row])) / 2
    }
    // Any free support vector's slope lies between these two, which are within the tolerance of each other.
    return { coefficients, bias: (this.#steepestRise + this.#steepestFall) / 2, dualObjective }
  }
}

/** The weight vector of a solution with the linear kernel. */
export function linearWeights(rows: readonly Float64Array[], coefficients: Float64Array): number[] {
  const weights = Array.from(rows[0], () => 0)
  rows.forEach((row, index) => {
    for (let column = 0; column < row.length; column++) weights[column] += coefficients[index] * row[column]
  })
  return weights
}
