// Decides which of two neighbours is the worn one, and so what the grader is shown of each.
import { neighbourOf } from './channels.ts'
import { type GraderInput, inputOf, type PointRows, quantitiesIn, type RowPair } from './grader.ts'
import { BLAME } from './tuning.ts'

/** The mean residual of a point, or -Infinity if it has none. */
export function levelOf({ rows }: PointRows): number {
  let [total, count] = [0, 0]
  for (let at = 0; at < rows[0].length; at++) {
    if (!Number.isFinite(rows[0][at])) continue
    total += rows[0][at] + rows[1][at]
    count += 2
  }
  return count > 0 ? total / count : -Infinity
}

/**
 * A linear machine cannot both use a neighbour as a second witness and discount it as a cause. So the higher of two
 * neighbours is graded on both, and the lower on what is left when the higher one's share is taken off.
 */
export function correctedInputs(points: readonly PointRows[]): (GraderInput | undefined)[] {
  const levels = points.map(levelOf)
  return points.map((own, index) => {
    const set = quantitiesIn(own)
    if (set === 0 || own.point.condition !== 'wear') return undefined
    let worst = -1
    for (const other of own.point.beside) if (worst < 0 || levels[other] > levels[worst]) worst = other
    if (worst < 0) return inputOf(set, own.rows)
    const neighbour = points[worst]
    if (levels[worst] > Math.max(0, levels[index])) return inputOf(set, withoutSpill(own.rows, levels[worst]))
    const isWitness = neighbourOf(own.point.name) !== undefined && (quantitiesIn(neighbour) & set) === set
    return inputOf(set, own.rows, isWitness ? neighbour.rows : undefined)
  })
}

/** Some of the neighbour's level is this point's own wear, which the division puts back. */
function withoutSpill(rows: RowPair, neighbourLevel: number): RowPair {
  const correct = (rise: number): number => (rise - BLAME.spill * neighbourLevel) / (1 - BLAME.spill ** 2 / 2)
  return [rows[0].map(correct), rows[1].map(correct)]
}
