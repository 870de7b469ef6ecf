// Page's cumulative sum: a sequential test floored at zero, so that a long healthy past does not delay an alarm.
import { Matrix, solve } from 'ml-matrix'
import { ModelError } from './errors.ts'

export function advanceCusum(sum: number, logLikelihoodRatio: number): number {
  return Math.max(0, sum + logLikelihoodRatio)
}

/** A one-sided test of independent Gaussian observations whose healthy mean is zero. */
export interface CusumDesign {
  readonly shift: number
  readonly sigma: number
  /** In log-likelihood units. */
  readonly threshold: number
}

const NODES_PER_DEVIATION = 6
const MOST_NODES = 600

/**
 * Mean number of observations from zero to the alarm, which is counted. Page's integral equations give one excursion's
 * length and its chance of ending in an alarm. Unlike the single equation for the run length, they stay well
 * conditioned when alarms are millions of observations apart.
 */
export function averageRunLength({ shift, sigma, threshold }: CusumDesign, trueMean: number): number {
  const drift = (shift / sigma ** 2) * (trueMean - shift / 2)
  const deviation = Math.abs(shift / sigma)
  const intervals = 2 * Math.ceil(Math.max(20, (NODES_PER_DEVIATION * threshold) / deviation / 2))
  if (!(threshold > 0 && intervals <= MOST_NODES && Number.isFinite(drift))) {
    throw new ModelError(
      'bad-cusum',
      `No run length for shift ${shift}, σ ${sigma} and threshold ${threshold}. ` +
        `The threshold must be positive, and at most ${MOST_NODES / NODES_PER_DEVIATION} times shift/σ.`,
    )
  }
  const spacing = threshold / intervals
  const density = (step: number): number =>
    Math.exp(-(((step - drift) / deviation) ** 2) / 2) / (deviation * Math.sqrt(2 * Math.PI))

  const system = Matrix.eye(intervals + 1)
  const ends = new Matrix(intervals + 1, 2)
  for (let from = 0; from <= intervals; from++) {
    for (let to = 0; to <= intervals; to++) {
      const move = spacing * simpsonWeight(to, intervals) * density((to - from) * spacing)
      system.set(from, to, system.get(from, to) - move)
    }
    ends.setRow(from, [1, normalTail((threshold - from * spacing - drift) / deviation)])
  }
  const [excursionLength, alarmChance] = solve(system, ends).getRow(0)
  return excursionLength / alarmChance
}

function simpsonWeight(node: number, intervals: number): number {
  if (node === 0 || node === intervals) return 1 / 3
  return node % 2 === 1 ? 4 / 3 : 2 / 3
}

/** P(Z > z), by quadrature, which keeps its relative accuracy far into the tail. */
function normalTail(z: number): number {
  if (z < 0) return 1 - normalTail(-z)
  const intervals = 400
  const spacing = 8 / (1 + z / 2) / intervals
  let total = 0
  for (let node = 0; node <= intervals; node++) {
    total += simpsonWeight(node, intervals) * Math.exp(-((z + node * spacing) ** 2) / 2)
  }
  return (total * spacing) / Math.sqrt(2 * Math.PI)
}
