// From a point's two rows to its wear: slow features, a tensor of them, and the tensor machine's decisions.
import { type SlowFeatures, slowFeaturesOf } from '../../algorithms/sfa.ts'
import { clamp } from '../../algorithms/statistics.ts'
import { dot } from '../../algorithms/vectors.ts'
import { QUANTITIES } from './channels.ts'
import type { PointEvidence } from './evidence.ts'
import { type Grader, WEAR_AT } from './model.ts'

export type RowPair = readonly [readonly number[], readonly number[]]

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

export function quantitiesIn({ rows: [row] }: Pick<PointEvidence, 'rows'>): QuantitySet {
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
  const older = slowFeaturesOf(slowFeatures, rows[0], kept)
  const newer = slowFeaturesOf(slowFeatures, rows[1], kept)
  if (kept === 4) return [older[0], older[2], newer[0], newer[2], older[1], older[3], newer[1], newer[3]]
  const tensor: number[] = []
  for (let feature = 0; feature < kept; feature++) tensor.push(older[feature], newer[feature])
  return tensor
}

/** 0 on a healthy point, and `WEAR_AT` on the boundaries between grades. */
export function wearOf(
  { machine, healthyTensor }: Pick<Grader, 'machine' | 'healthyTensor'>,
  tensor: readonly number[],
): number {
  // Each boundary's decision is linear, so it scales to an estimate of wear that is best near that boundary.
  const estimate = (pair: number, wearAt: number): number => {
    const { weights, bias } = machine.pairs[pair].machine
    return wearAt * (1 - (dot(weights, tensor) + bias) / (dot(weights, healthyTensor) + bias))
  }
  // Pairs are in alphabetical order: degraded against faulty, then degraded against healthy.
  const high = estimate(0, WEAR_AT.faulty)
  const low = estimate(1, WEAR_AT.degraded)
  const blend = clamp((low - WEAR_AT.degraded) / (WEAR_AT.faulty - WEAR_AT.degraded), 0, 1)
  return low + blend * (high - low)
}
