import { ModelError } from '../errors.ts'
import { checkRow, checkRows, dot, fitScaling, type Rows, scaleRow, type Scaling } from '../vectors.ts'
import { type Kernel, kernelValue } from './kernel.ts'
import { fitPairs, type Pair, type Vote, vote } from './one-against-one.ts'
import { linearWeights, solveDual } from './smo.ts'

export type { Kernel, Vote }

/** Training time grows with the square of the rows. */
export const MOST_SVM_ROWS = 20_000

export interface SvmSettings {
  readonly kernel: Kernel
  /** C, the price of one unit of hinge loss. */
  readonly cost: number
  /** Inputs are always centred, since a large offset drowns the kernel in rounding. The default also scales them. */
  readonly scaling?: 'standardise' | 'centre'
  /** The violation of the optimality conditions that may remain. The default is libsvm's, 0.001. */
  readonly tolerance?: number
}

export interface SvmMachine {
  /** In scaled units. A linear machine folds all of its support vectors into one. */
  readonly vectors: readonly (readonly number[])[]
  readonly coefficients: readonly number[]
  readonly bias: number
  readonly dualObjective: number
}

/** Plain data: it survives JSON. */
export interface SvmModel {
  readonly kernel: Kernel
  readonly scaling: Scaling
  readonly pairs: readonly Pair<SvmMachine>[]
}

export function trainSvm(rows: Rows, labels: readonly string[], settings: SvmSettings): SvmModel {
  const { kernel, cost, tolerance = 1e-3 } = settings
  checkSvmProblem(rows, { cost, tolerance, ...(kernel.kind === 'rbf' && { gamma: kernel.gamma }) })
  const scaling = fitScaling(rows, settings.scaling ?? 'standardise')
  const scaled = rows.map((row) => scaleRow(scaling, row))
  const pairs = fitPairs(scaled, labels, (members, signs): SvmMachine => {
    const { coefficients, ...rest } = solveDual({ rows: members, signs, kernel, cost, tolerance })
    if (kernel.kind === 'linear') return { vectors: [linearWeights(members, coefficients)], coefficients: [1], ...rest }
    return {
      vectors: members.filter((_, row) => coefficients[row] !== 0).map((row) => [...row]),
      coefficients: [...coefficients].filter((coefficient) => coefficient !== 0),
      ...rest,
    }
  })
  return { kernel, scaling, pairs }
}

export function classifySvm(model: SvmModel, row: ArrayLike<number>): Vote {
  checkRow(row, model.scaling.mean.length)
  const scaled = scaleRow(model.scaling, row)
  return vote(model.pairs, ({ vectors, coefficients, bias }) => {
    const similarities = vectors.map((vector) => kernelValue(model.kernel, scaled, vector))
    return dot(coefficients, similarities) + bias
  })
}

export function checkSvmProblem(rows: Rows, positiveSettings: Readonly<Record<string, number>>): void {
  if (rows.length > MOST_SVM_ROWS) {
    throw new ModelError(
      'too-many-rows',
      `An SVM takes at most ${MOST_SVM_ROWS} rows, not ${rows.length}. Sample them.`,
    )
  }
  for (const [name, value] of Object.entries(positiveSettings)) {
    if (!(value > 0 && value < Infinity)) throw new ModelError('bad-setting', `${name} must be above 0, not ${value}.`)
  }
  checkRows(rows)
}
