// From a point's two rows to its wear: slow features, a tensor of them, and the tensor machine's decisions.
import { slowFeatureOf, type SlowFeatures } from '../../algorithms/sfa.ts'
import { clamp } from '../../algorithms/statistics.ts'
import { dot } from '../../algorithms/vectors.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import { type Point, QUANTITIES } from './channels.ts'
import { type Grader, gradersOf, WEAR_AT } from './model.ts'
import type { Window } from './windows.ts'

export type RowPair = readonly [readonly number[], readonly number[]]

export interface PointRows {
  readonly point: Point
  /** By quantity, the older row first. Missing where the point lacks a quantity. */
  readonly rows: RowPair
}

/** What a grader is trained on and asked about. */
export interface Rows {
  readonly window: Window
  readonly points: readonly PointRows[]
}

export interface GraderInput {
  /** Names what the rows hold, such as `temperature vibration +neighbour`. */
  readonly key: string
  readonly rows: RowPair
}

/** A set of quantities, with one bit for each. */
export type QuantitySet = number
export const QUANTITY_SETS = [1, 2, 3, 4, 5, 6, 7]
const ALL_QUANTITIES = 7
const MEMBERS = [0, ...QUANTITY_SETS].map((set) => [0, 1, 2].filter((at) => set & (1 << at)))
const KEYS = MEMBERS.map((members) => members.map((at) => QUANTITIES[at]).join(' '))
const PAIR_KEYS = KEYS.map((key) => `${key} +neighbour`)

export function quantitiesIn({ rows }: PointRows): QuantitySet {
  const row = rows[0]
  return (
    Number(Number.isFinite(row[0])) | (Number(Number.isFinite(row[1])) << 1) | (Number(Number.isFinite(row[2])) << 2)
  )
}

/** The paper's six channels are three quantities at two points. Any subset of them has a grader of its own. */
export function inputOf(set: QuantitySet, own: RowPair, neighbour?: RowPair): GraderInput {
  const rows = [pick(set, own[0], neighbour?.[0]), pick(set, own[1], neighbour?.[1])] as const
  return { key: (neighbour ? PAIR_KEYS : KEYS)[set], rows }
}

function pick(set: QuantitySet, own: readonly number[], neighbour: readonly number[] | undefined): readonly number[] {
  // The usual case, without an array that grows.
  if (set === ALL_QUANTITIES)
    return neighbour ? [own[0], own[1], own[2], neighbour[0], neighbour[1], neighbour[2]] : own
  const row = MEMBERS[set].map((at) => own[at])
  if (neighbour) for (const at of MEMBERS[set]) row.push(neighbour[at])
  return row
}

/** Four features make the paper's 2×2×2 tensor, with time as its middle mode. Any other count is feature × time. */
export function shapeOf({ kept }: SlowFeatures): number[] {
  return kept === 4 ? [2, 2, 2] : [kept, 2]
}

export function tensorOf(slowFeatures: SlowFeatures, rows: RowPair): number[] {
  const { kept } = slowFeatures
  const tensor: number[] = []
  for (let at = 0; at < 2 * kept; at++) {
    // In the paper's tensor, features 0 and 2 of the older row and of the newer, and then features 1 and 3.
    const feature = kept === 4 ? (at >> 2) + 2 * (at & 1) : at >> 1
    tensor.push(slowFeatureOf(slowFeatures, rows[(kept === 4 ? at >> 1 : at) & 1], feature))
  }
  return tensor
}

/** The machine's decision is d(X) = ⟨X, w₁∘w₂⟩ + b. The index is 0 on a healthy point, and `WEAR_AT` where d is 0. */
export function wearIndexOf({
  machine,
  healthyTensor,
}: Pick<Grader, 'machine' | 'healthyTensor'>): (tensor: readonly number[]) => number {
  // Pairs are in alphabetical order: degraded against faulty, then degraded against healthy.
  const [upper, lower] = machine.pairs.map(({ machine: { weights, bias } }): Boundary => ({
    weights,
    bias,
    healthy: dot(weights, healthyTensor) + bias,
  }))
  return (tensor) => {
    const high = WEAR_AT.faulty * shareOfWayTo(upper, tensor)
    const low = WEAR_AT.degraded * shareOfWayTo(lower, tensor)
    const blend = clamp((low - WEAR_AT.degraded) / (WEAR_AT.faulty - WEAR_AT.degraded), 0, 1)
    return low + blend * (high - low)
  }
}

export interface WearIndex {
  readonly value: number
  /** Over the healthy points that the grader was trained on, which wander further than one baseline shows. */
  readonly deviation: number
}

/** Gives the wear index of an input, or nothing if the bundle has no grader for its kind. */
export function wearIndicesOf(bundle: Bundle): (input: GraderInput | undefined) => WearIndex | undefined {
  const graders = new Map([...gradersOf(bundle)].map(([key, grader]) => [key, { grader, wearOf: wearIndexOf(grader) }]))
  return (input) => {
    const found = input && graders.get(input.key)
    if (!found) return undefined
    const { slowFeatures, healthyDeviation } = found.grader
    return { value: found.wearOf(tensorOf(slowFeatures, input.rows)), deviation: healthyDeviation }
  }
}

interface Boundary {
  readonly weights: readonly number[]
  readonly bias: number
  /** Its decision on a healthy point. */
  readonly healthy: number
}

/** Each boundary's decision is linear, so it scales to an estimate of wear that is best near that boundary. */
function shareOfWayTo({ weights, bias, healthy }: Boundary, tensor: readonly number[]): number {
  return 1 - (dot(weights, tensor) + bias) / healthy
}
