// Grades each point, and decides which of two neighbours is the worn one.
import { mapStep, type Step } from '../../operators/step.ts'
import { CLEAR_STRENGTH } from '../../operators/verdict/assessment.ts'
import type { Bundle, Method } from '../../schemas/bundle.ts'
import { neighbourOf, type Point, SPILL } from './channels.ts'
import { type Evidence, type PointEvidence, type Rise, SIGNIFICANT_DEVIATIONS } from './evidence.ts'
import { type GraderInput, gradeTensor, inputOf, quantitiesIn, type RowPair, tensorOf } from './grader.ts'
import { type Grade, type Grader, gradersOf, WEAR_AT } from './model.ts'
import { rawInputs } from './paper.ts'

export interface Verdict {
  readonly point: Point
  readonly grade: Grade
  /** The wear index. The label-free rules are put on the grader's scale. */
  readonly wear: number
  readonly strength: number
  /** What the verdict rests on. */
  readonly basis: Omit<Rise, 'strength'>
  /** Of the wear index, where it moves with noise that lasts for days. Otherwise 0. */
  readonly deviation: number
}

export interface Graded extends Omit<Evidence, 'points' | 'speedKmh'> {
  readonly verdicts: readonly Verdict[]
}

/** A little past the boundary, so that a point which stands on it does not open a fault by chance. */
export const LEAST_OPENING_WEAR = 0.4
/** Calling a point bad a day late costs more than a day early, so that boundary is brought forward. */
export const CALLED_BAD_AT = WEAR_AT.faulty - 0.015
const GREATEST_LEAD_DEVIATIONS = 3.5
const LEAST_GRADED_STRENGTH = 0.75
/** The grader is silent on a point this many times noisier than those it learned from. */
const NOISIEST = 3
/** The strength at which a label-free rise is graded bad. */
const FAULTY_STRENGTH = 1.6
/** Logarithms make a neighbour's share look a little larger than it is. */
const SEEN_SPILL = 1.1 * SPILL
/** A rise below this share of a neighbour's is put down to that neighbour. */
const SHADOW = 0.9
/** It is then neither evidence of wear nor of health. */
const SHADOWED_STRENGTH = CLEAR_STRENGTH

/** What each method gives the grader for each of a part's points. */
export const INPUTS = { default: correctedInputs, paper: rawInputs }

export function openingWearOf(grader: Grader, { noise, inflation } = { noise: 0, inflation: 1 }): number {
  return Math.max(LEAST_OPENING_WEAR, SIGNIFICANT_DEVIATIONS * inflation * Math.max(grader.healthyDeviation, noise))
}

export function gradePoints(bundle: Bundle): Step<Evidence, Graded> {
  const graders = gradersOf(bundle)
  const { method } = bundle.manifest
  const [leastKmh, greatestKmh] = bundle.manifest.validConditions.speedKmh ?? [0, Infinity]
  return mapStep('grade', ({ window, monitor, learned, points, speedKmh }, context) => {
    const isValid = speedKmh === undefined || (speedKmh >= leastKmh && speedKmh <= greatestKmh)
    const inputs = isValid ? INPUTS[method](points) : []
    const verdicts: Verdict[] = []
    points.forEach((evidence, index) => {
      const input = inputs[index]
      const grader = input && graders.get(input.key)
      const graded = grader && graderVerdict(grader, input, evidence, method)
      const risen = evidence.rise && riseVerdict(evidence.rise, evidence, points)
      // The grader is far more precise, so a rule overrides it only once it has fired.
      const verdict = !graded || (risen && risen.strength >= 1 && risen.wear > graded.wear) ? risen : graded
      if (!verdict) return
      const { point, grade, wear, basis, deviation } = verdict
      verdicts.push({
        point,
        grade,
        wear,
        strength: Math.max(graded?.strength ?? 0, risen?.strength ?? 0),
        basis,
        deviation,
      })
    })
    context.emit({ window, monitor, learned, verdicts })
  })
}

function graderVerdict(
  grader: Grader,
  { rows }: GraderInput,
  evidence: PointEvidence,
  method: Method,
): Verdict | undefined {
  if (evidence.noise > NOISIEST * grader.healthyDeviation) return undefined
  const { grade, wear } = gradeTensor(
    grader,
    tensorOf(grader.slowFeatures, method === 'paper' ? rows : caughtUp(rows, evidence, grader)),
  )
  const strength = wear / openingWearOf(grader, evidence)
  return {
    point: evidence.point,
    grade: method === 'paper' ? grade : temper(grade, wear, strength),
    wear,
    strength,
    basis: { onset: 'slow', reference: 'siblings', residuals: method === 'paper' ? [] : evidence.rows[1] },
    deviation: grader.healthyDeviation,
  }
}

/** The long mean suits wear that takes weeks. Where the short one has run away from it, it is brought along. */
function caughtUp(rows: RowPair, { rows: [settled, recent] }: PointEvidence, grader: Grader): RowPair {
  const lead = meanOf([recent]) - meanOf([settled])
  const excess = lead - GREATEST_LEAD_DEVIATIONS * grader.healthyDeviation
  if (excess <= 0) return rows
  // All the way, once the lead is twice what noise could give.
  const share = Math.min(1, (2 * excess) / lead)
  return [rows[0].map((value, at) => value + share * (rows[1][at] - value)), rows[1]]
}

function temper(vote: Grade, wear: number, strength: number): Grade {
  // With few channels or a short baseline, noise alone reaches the boundary.
  if (strength < LEAST_GRADED_STRENGTH) return 'healthy'
  return wear >= CALLED_BAD_AT ? 'faulty' : vote
}

function riseVerdict(rise: Rise, { point }: PointEvidence, points: readonly PointEvidence[]): Verdict {
  const isShadowed =
    rise.strength > SHADOWED_STRENGTH &&
    point.beside.some((place) => {
      const other = points[place].rise
      return (
        other && other.strength > SHADOWED_STRENGTH && meanOf([rise.residuals]) < SHADOW * meanOf([other.residuals])
      )
    })
  const strength = isShadowed ? SHADOWED_STRENGTH : rise.strength
  const beyond = ((strength - 1) / (FAULTY_STRENGTH - 1)) * (WEAR_AT.faulty - WEAR_AT.degraded)
  const wear = strength < 1 ? strength * WEAR_AT.degraded : WEAR_AT.degraded + beyond
  const grade = strength < 1 ? 'healthy' : strength < FAULTY_STRENGTH ? 'degraded' : 'faulty'
  return {
    point,
    grade,
    wear,
    strength,
    basis: rise,
    deviation: rise.onset === 'slow' ? WEAR_AT.degraded / SIGNIFICANT_DEVIATIONS : 0,
  }
}

/** The mean residual of a point, or -Infinity if it has none. */
export function levelOf({ rows }: PointEvidence): number {
  return meanOf(rows)
}

function meanOf(rows: readonly (readonly number[])[]): number {
  let total = 0
  let count = 0
  for (const row of rows) {
    for (const residual of row) {
      if (!Number.isFinite(residual)) continue
      total += residual
      count++
    }
  }
  return count > 0 ? total / count : -Infinity
}

/**
 * A linear machine cannot both use a neighbour as a second witness and discount it as a cause. So the higher of two
 * neighbours is graded on both, and the lower on what is left when the higher one's share is taken off.
 */
function correctedInputs(points: readonly PointEvidence[]): (GraderInput | undefined)[] {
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
  const correct = (residual: number): number => (residual - SEEN_SPILL * neighbourLevel) / (1 - SPILL ** 2 / 2)
  return [rows[0].map(correct), rows[1].map(correct)]
}
