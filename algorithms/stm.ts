// The support tensor machine (Tao et al., 2007): a linear SVM whose weight tensor is a sum of `rank` outer products.
// With the other modes held, one mode's vectors are the solution of an ordinary SVM, so training takes them in turn.
import { Matrix } from 'ml-matrix'
import { ModelError } from './errors.ts'
import { Random } from './random.ts'
import { whiteningOf } from './sfa.ts'
import { checkSvmProblem } from './svm/index.ts'
import { fitPairs, type Pair, type Vote, vote } from './svm/one-against-one.ts'
import { linearWeights, solveDual } from './svm/smo.ts'
import { checkRow, dot, type Rows } from './vectors.ts'

export interface StmSettings {
  /** Tensors are flat, with the last mode running fastest. */
  readonly shape: readonly number[]
  readonly rank: number
  /** C, the price of one unit of hinge loss. */
  readonly cost: number
  /** Of each SVM on the way. */
  readonly tolerance?: number
}

export interface StmMachine {
  /** The outer products, summed and flat, which is all that scoring needs. */
  readonly weights: readonly number[]
  readonly bias: number
  /** ½‖W‖² plus the price of the hinge losses. */
  readonly objective: number
}

/** Plain data: it survives JSON. */
export interface StmModel {
  readonly shape: readonly number[]
  readonly rank: number
  readonly pairs: readonly Pair<StmMachine>[]
}

/** Indexed by mode, then by term of the sum. */
type Factors = number[][][]

// The paper stops on a sum of signed terms, which growing weights satisfy after one sweep.
const LEAST_RELATIVE_GAIN = 1e-4
const MOST_SWEEPS = 30
const MOST_STARTS = 4
const COLLAPSED_NORM = 1e-9

export function trainStm(tensors: Rows, labels: readonly string[], settings: StmSettings): StmModel {
  const { shape, rank, cost, tolerance = 1e-3 } = settings
  checkSvmProblem(tensors, { cost, rank, tolerance })
  checkRow(
    tensors[0],
    shape.reduce((size, length) => size * length),
    `A tensor of shape ${shape.join('×')}`,
  )
  const pairs = fitPairs(tensors, labels, (members, signs) => {
    for (let start = 0; start < MOST_STARTS; start++) {
      const machine = alternate(members, signs, startingFactors(shape, rank, start), { ...settings, tolerance })
      if (machine) return machine
    }
    throw new ModelError('inseparable', 'No weighting of these tensors tells two of the classes apart.')
  })
  return { shape, rank, pairs }
}

export function classifyStm(model: StmModel, tensor: ArrayLike<number>): Vote {
  checkRow(tensor, model.pairs[0].machine.weights.length, 'The tensor')
  return vote(model.pairs, ({ weights, bias }) => dot(weights, tensor) + bias)
}

/** All ones, as in the paper. Further terms and further starts must differ from it, so they are random. */
function startingFactors(shape: readonly number[], rank: number, start: number): Factors {
  const random = new Random(start)
  return shape.map((length) =>
    Array.from({ length: rank }, (_, term) =>
      normalised(Array.from({ length }, () => (start === 0 && term === 0 ? 1 : random.normal()))),
    ),
  )
}

/** Undefined if the weights collapse to zero, from which no mode can recover. */
function alternate(
  tensors: Rows,
  signs: Int8Array,
  factors: Factors,
  { shape, cost, tolerance }: Required<StmSettings>,
): StmMachine | undefined {
  let machine: StmMachine | undefined
  let start: Float64Array | undefined
  for (let sweep = 0; sweep < MOST_SWEEPS; sweep++) {
    const before = machine?.objective ?? Infinity
    for (const mode of shape.keys()) {
      // In an orthonormal basis of the tensors that this mode can reach, ‖W‖² is the SVM's own regulariser.
      const reachable = reachableTensors(factors, shape, mode)
      const whitening = whiteningOf(reachable.mmul(reachable.transpose()))
      const basis = whitening.mmul(reachable)
      const axes = basis.to2DArray()
      const rows = tensors.map((tensor) => Float64Array.from(axes.map((axis) => dot(axis, tensor))))
      const solution = solveDual({ rows, signs, kernel: { kind: 'linear' }, cost, tolerance, start })
      const weights = Matrix.rowVector(linearWeights(rows, solution.coefficients))
      if (weights.norm() < COLLAPSED_NORM) return undefined
      const vectors = Matrix.from1DArray(factors[mode].length, shape[mode], weights.mmul(whitening).to1DArray())
      // The next mode solves for the scale afresh, so it can be dropped here and the norms never drift apart.
      factors[mode] = vectors.to2DArray().map(normalised)
      start = solution.coefficients
      machine = { weights: weights.mmul(basis).to1DArray(), bias: solution.bias, objective: solution.dualObjective }
    }
    if (before - machine!.objective < LEAST_RELATIVE_GAIN * machine!.objective) break
  }
  return machine
}

/** One flat tensor for each term and each element of `mode`: that unit vector times the term's other vectors. */
function reachableTensors(factors: Factors, shape: readonly number[], mode: number): Matrix {
  const units = Matrix.eye(shape[mode]).to2DArray()
  return new Matrix(
    factors[mode].flatMap((_, term) =>
      units.map((unit) => factors.map((terms, other) => (other === mode ? unit : terms[term])).reduce(outerProduct)),
    ),
  )
}

function outerProduct(left: number[], right: number[]): number[] {
  return left.flatMap((outer) => right.map((inner) => outer * inner))
}

function normalised(vector: number[]): number[] {
  const norm = Math.hypot(...vector) || 1
  return vector.map((element) => element / norm)
}
