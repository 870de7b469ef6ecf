// Gives each point a verdict, from the grader and the rise rule.
import { classifyStm } from '../../algorithms/stm.ts'
import { touches } from '../../operators/item.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import { CLEAR_STRENGTH } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import { entryOf, forget } from './by-name.ts'
import { mayBeNeighbours, type Point } from './channels.ts'
import type { Evidence, PointEvidence } from './evidence.ts'
import { type GraderInput, type RowPair, tensorOf, wearIndexOf } from './grader.ts'
import { type Rise, SIGNIFICANT_DEVIATIONS } from './means.ts'
import { type Grade, type Grader, gradersOf, WEAR_AT } from './model.ts'
import { doubtOf, INPUTS, meanOf } from './neighbours.ts'
import { lineSchema, newLine, steadied } from './steady.ts'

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
/** The steadied index trails the first weeks of wear by about this much. */
const CALLED_GENERAL_AT = WEAR_AT.degraded - 0.02
const GREATEST_LEAD_DEVIATIONS = 3.5
/** With few channels or a short baseline, noise alone reaches a boundary. The rise rule's limit is the more cautious. */
const LEAST_GRADED_STRENGTH = { grader: 0.75, rule: 0.5 }
/** The grader is silent on a point this many times noisier than those it learned from. */
const NOISIEST = 3
/** The strength at which a label-free rise is graded bad. */
const FAULTY_STRENGTH = 1.6
/** A rise below this share of a neighbour's is put down to that neighbour. */
const SHADOW = 0.9
/** It is then neither evidence of wear nor of health. */
const SHADOWED_STRENGTH = CLEAR_STRENGTH

const stateSchema = avro.record('WearLines', { lines: avro.map('PointLine', lineSchema) })
type State = avro.Infer<typeof stateSchema>

export function openingWearOf(grader: Grader, { noise, inflation } = { noise: 0, inflation: 1 }): number {
  return Math.max(LEAST_OPENING_WEAR, SIGNIFICANT_DEVIATIONS * inflation * Math.max(grader.healthyDeviation, noise))
}

export function gradePoints(bundle: Bundle): Step<Evidence, Graded> {
  const graders = new Map([...gradersOf(bundle)].map(([key, grader]) => [key, { grader, wearOf: wearIndexOf(grader) }]))
  const { method } = bundle.manifest
  const [leastKmh, greatestKmh] = bundle.manifest.validConditions.speedKmh ?? [0, Infinity]

  function graderVerdict(
    { lines }: State,
    input: GraderInput,
    evidence: PointEvidence,
    { points, window: { coveredMicros } }: Evidence,
  ): Verdict | undefined {
    const found = graders.get(input.key)
    if (!found || evidence.noise > NOISIEST * found.grader.healthyDeviation) return undefined
    const { grader, wearOf } = found
    const isPaper = method === 'paper'
    const { point } = evidence
    const tensor = tensorOf(grader.slowFeatures, isPaper ? input.rows : caughtUp(input.rows, evidence, grader))
    const estimate = wearOf(tensor)
    const wear = isPaper ? estimate : steadied(entryOf(lines, point.name, newLine), estimate, coveredMicros)
    const openingWear = openingWearOf(grader, evidence)
    const doubt = isPaper || wear < WEAR_AT.degraded ? 0 : doubtOf(evidence, points)
    return {
      point,
      grade: isPaper
        ? (classifyStm(grader.machine, tensor).label as Grade)
        : gradeOf(wear, wear / openingWear / LEAST_GRADED_STRENGTH.grader),
      wear,
      strength: wear / (openingWear + doubt),
      basis: { onset: 'slow', reference: 'siblings', residuals: isPaper ? [] : evidence.rows[1] },
      deviation: grader.healthyDeviation,
    }
  }

  return keyedStep<Evidence, Graded, State>({
    name: 'grade',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: stateSchema,
      version: 1,
      role: 'evidence',
      maxBytes: 256 * 1024,
      initial: () => ({ lines: new Map() }),
    },
    onData(state, all, context) {
      const { window, monitor, learned, points, speedKmh } = all
      const isValid = speedKmh === undefined || (speedKmh >= leastKmh && speedKmh <= greatestKmh)
      const inputs = isValid ? INPUTS[method](points) : []
      const verdicts: Verdict[] = []
      points.forEach((evidence, index) => {
        const input = inputs[index]
        const graded = input && graderVerdict(state, input, evidence, all)
        const risen = evidence.rise && riseVerdict(evidence.rise, evidence, points)
        const verdict = graded && risen ? joined(graded, risen) : (graded ?? (risen && ungraded(risen)))
        if (verdict) verdicts.push(verdict)
      })
      context.emit({ window, monitor, learned, verdicts })
    },
    onRenewal({ lines }, { component }) {
      forget(lines, (name) => touches(component, name) || mayBeNeighbours(component!, name))
    },
  })
}

/** The grader is far more precise, so a rule overrides it only once it has fired. */
function joined(graded: Verdict, risen: Verdict): Verdict {
  const { point, grade, wear, basis, deviation } = risen.strength >= 1 && risen.wear > graded.wear ? risen : graded
  return { point, grade, wear, strength: Math.max(graded.strength, risen.strength), basis, deviation }
}

/** With no grader to ask, the size of a slow rise is the best measure of wear, although its fault opens later. */
function ungraded(risen: Verdict): Verdict {
  if (risen.basis.onset === 'sudden' || risen.strength === SHADOWED_STRENGTH) return risen
  const wear = Math.max(risen.wear, meanOf(risen.basis.residuals))
  return { ...risen, wear, grade: gradeOf(wear, risen.strength / LEAST_GRADED_STRENGTH.rule) }
}

/** The long mean suits wear that takes weeks. Where the short one has run away from it, it is brought along. */
function caughtUp(rows: RowPair, own: PointEvidence, grader: Grader): RowPair {
  const lead = meanOf(own.rows[1]) - meanOf(own.rows[0])
  const excess = lead - GREATEST_LEAD_DEVIATIONS * grader.healthyDeviation
  if (excess <= 0) return rows
  // All the way, once the lead is twice what noise could give.
  const share = Math.min(1, (2 * excess) / lead)
  return [rows[0].map((value, at) => value + share * (rows[1][at] - value)), rows[1]]
}

function gradeOf(wear: number, significance: number): Grade {
  if (significance < 1 || wear < CALLED_GENERAL_AT) return 'healthy'
  return wear < CALLED_BAD_AT ? 'degraded' : 'faulty'
}

function riseVerdict(rise: Rise, { point }: PointEvidence, points: readonly PointEvidence[]): Verdict {
  const isShadowed =
    rise.strength > SHADOWED_STRENGTH &&
    point.beside.some((place) => {
      const other = points[place].rise
      // Or a bearing's wear would be reported only as an anomaly of its own peak.
      if (point.condition === 'wear' && points[place].point.condition === 'anomaly') return false
      return other && other.strength > SHADOWED_STRENGTH && meanOf(rise.residuals) < SHADOW * meanOf(other.residuals)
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
