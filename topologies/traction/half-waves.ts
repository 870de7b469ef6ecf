// What an open switch does to its phase. The fundamental of the three currents says when each switch is due to conduct.
// An open one does not deliver its half-wave then: the current is held at zero, and the three lose their symmetry.
import { clamp } from '../../algorithms/statistics.ts'
import { LEGS, partnerOf, returnPathsOf } from './channels.ts'
import type { Currents, Span } from './excerpt.ts'
import { centreOf, lineOf, type Phasor, phaseRmsOf, sizeOf, type SpaceVector, spaceVectorOf } from './space-vector.ts'
import { DOUBT, HALF_WAVE, LEAST_DISTORTION, SCORE } from './tuning.ts'

/** `low` and `high` lean as if a half-wave were missing, but a sound drive at an even pulse ratio can do the same. */
export type HalfWaveSignature = 'alternating' | 'low' | 'high' | 'no-positive' | 'no-negative' | 'none'

const DELIVERED_BY_SINE = Math.PI / 4

/** A stretch of a running drive. */
export interface Rotation {
  readonly vector: SpaceVector
  readonly frequencyHz: number
  readonly periodPoints: number
  /** The positive sequence. */
  readonly fundamental: Phasor
  readonly rmsAmps: number
}

/** Each is a mean over the time in which the switch is due, weighted by the current that is due. */
export interface HalfWave {
  /** The current in the switch's direction, over the fundamental's peak: π/4 for a sine wave, and 0 for none. */
  readonly delivered: number
  /** The share of the time in which the current is both near zero and still. */
  readonly held: number
  /** The same, up to twice that of the window's lesser half. A drive that stops or starts is held in only one half. */
  readonly lastingHeld: number
}

export interface Shape {
  /** For each phase. One that is in doubt, and is not the one that leans most, has none. */
  readonly signatures: readonly (HalfWaveSignature | undefined)[]
  /** ρ = mean(i) / mean(|i|), for each phase. */
  readonly onesidedness: readonly number[]
  /** For each switch. */
  readonly halfWaves: readonly HalfWave[]
  /** For each switch: how near its half-wave comes to missing, from 0 for a sine wave to 1 at the threshold. */
  readonly nearness: readonly number[]
  readonly unbalance: number
}

export function rotationOf(currents: Currents, sampleHz: number, frequencyHz: number): Rotation {
  const block = Math.max(1, Math.floor(sampleHz / Math.abs(frequencyHz) / HALF_WAVE.pointsPerPeriod))
  const vector = spaceVectorOf(currents, sampleHz, block)
  const periodPoints = vector.pointHz / Math.abs(frequencyHz)
  return { vector, frequencyHz, periodPoints, fundamental: lineOf(vector, frequencyHz), rmsAmps: phaseRmsOf(vector) }
}

/** In a transient the level changes too much for the shape to mean anything. */
export function isSteady({ vector, periodPoints, rmsAmps }: Rotation): boolean {
  const { length } = vector.alpha
  const period = Math.min(length, Math.round(periodPoints))
  const least = Math.min(phaseRmsOf(vector, 0, period), phaseRmsOf(vector, length - period, length))
  return least >= HALF_WAVE.leastSteadiness * rmsAmps
}

/**
 *     score = −ln(delivered) + w₁ · held + w₂ · fundamental / RMS + w₃ · ln(unbalance) + offset
 *
 * With an even number of pulses to a period the modulator itself makes DC, which can push a whole half-wave across
 * zero. That current is not held there, its DC is large beside its fundamental, and its fundamental stays balanced.
 */
export function shapeOf(rotation: Rotation, span: Span): Shape {
  const { vector, periodPoints, fundamental, rmsAmps } = rotation
  const rmsStepAmps = rmsStepOf(vector)
  const legs = [0, 1, 2].map((leg) => measureLeg(rotation, leg, rmsStepAmps))
  const halfWaves = [...legs.map(({ upper }) => upper), ...legs.map(({ lower }) => lower)]
  const unbalance = lastingShareOf(rotation, [-1])
  // A slow recorder folds the switching ripple on to low harmonics, the negative sequence among them.
  const folded =
    periodPoints < HALF_WAVE.pointsPerPeriod ? SCORE.foldedShare * lockOf(rotation) * rippleOf(rotation) : 0
  const shared =
    (SCORE.fundamental * sizeOf(fundamental)) / rmsAmps +
    SCORE.unbalance * Math.log(clamp(unbalance - folded, 0, SCORE.mostUnbalance) + SCORE.floor) -
    (span === 'onset' ? SCORE.onset * (periodPoints / vector.alpha.length) ** 2 : 0) +
    SCORE.offset
  const scores = halfWaves.map(
    ({ delivered, lastingHeld }) => shared - Math.log(delivered + SCORE.floor) + SCORE.held * lastingHeld,
  )
  const isInDoubt = halfWaves.map(({ delivered }, index) => scores[index] > -DOUBT.score || delivered < DOUBT.delivered)
  // Folded ripple can also hold a current at zero, so no switch is named on an unbalance that it explains.
  const mostNearness = folded > 0 ? unbalance / folded : Infinity
  const nearness = isInDoubt.includes(true)
    ? nearnessOfDoubtful(rotation, halfWaves, scores, isInDoubt).map((own) => Math.min(own, mostNearness))
    : scores.map(nearnessOf)
  return {
    signatures: signaturesOf(halfWaves, nearness, isInDoubt),
    onesidedness: legs.map(({ onesidedness }) => onesidedness),
    halfWaves,
    nearness,
    unbalance,
  }
}

function nearnessOf(score: number): number {
  return 1 - score / SCORE.sound
}

/** Two more tests, which can only lower a nearness. */
function nearnessOfDoubtful(
  rotation: Rotation,
  halfWaves: readonly HalfWave[],
  scores: readonly number[],
  isInDoubt: readonly boolean[],
): number[] {
  const bend = lastingShareOf(rotation, [2, -2, 3, -3])
  const second = lastingShareOf(rotation, [2, -2])
  // Beside an open switch, the modulator's DC can push a sound neighbour against zero on the other rail. That DC comes
  // with even harmonics near the carrier, whereas a second open adds to the second harmonic.
  const { evenHarmonics, secondHarmonic, tie } = SCORE.neighbour
  const margin = Math.max(0, evenHarmonics * shareOf(rotation, [6, -6, 8, -8]) + secondHarmonic * second)
  return scores.map((score, index) => {
    const hasRival = returnPathsOf(index).some((other) => isInDoubt[other] && scores[other] > score - tie)
    // An open switch bends the wave, unless its whole leg is dead. An unbalanced winding, or a sensor's offset or gain,
    // leaves it a sine.
    const isLegDead = [index, partnerOf(index)].every((each) => halfWaves[each].delivered < DOUBT.delivered)
    const distortion = isLegDead ? Infinity : bend
    return Math.min(nearnessOf(score - (hasRival ? margin : 0)), distortion / LEAST_DISTORTION)
  })
}

function signaturesOf(
  halfWaves: readonly HalfWave[],
  nearness: readonly number[],
  isInDoubt: readonly boolean[],
): Shape['signatures'] {
  // A current needs a way back. While both ways may be blocked, its absence says nothing sure about its own switch.
  const mayBeBlocked = (index: number): boolean =>
    isInDoubt[index] || (halfWaves[index].held > DOUBT.held && halfWaves[index].delivered < DELIVERED_BY_SINE)
  const isMissing = nearness.map((own, index) => {
    const paths = returnPathsOf(index)
    return own >= 1 && (!paths.every(mayBeBlocked) || paths.every((other) => nearness[other] >= 1))
  })
  // One DC vector makes all three phases lean. The network would take them for three witnesses, so only one speaks.
  const doubts = nearness.map((own, index) => (isInDoubt[index] ? own : -Infinity))
  const leaning = isMissing.includes(true) || !isInDoubt.includes(true) ? -1 : doubts.indexOf(Math.max(...doubts))
  return LEGS.map((_, upper) => {
    const lower = partnerOf(upper)
    if (isMissing[upper]) return isMissing[lower] ? 'none' : 'no-positive'
    if (isMissing[lower]) return 'no-negative'
    if (leaning === upper || leaning === lower) return leaning === upper ? 'low' : 'high'
    return isInDoubt[upper] || isInDoubt[lower] ? undefined : 'alternating'
  })
}

/** The size of these harmonics together, over the fundamental's. Order −1 is the negative sequence. */
function shareOf(rotation: Rotation, orders: readonly number[], from?: number, to?: number): number {
  const { vector, frequencyHz, periodPoints, fundamental } = rotation
  let squares = 0
  for (const order of orders) {
    if (2 * Math.abs(order) < periodPoints) squares += sizeOf(lineOf(vector, order * frequencyHz, from, to)) ** 2
  }
  return Math.sqrt(squares) / sizeOf(fundamental)
}

/**
 * Harmonics fold on to each other only if a period holds a whole number of samples. Otherwise a folded line misses by
 * `offset` of an order, and over P periods at most 1 / (π · offset · P) of it leaks in.
 */
function lockOf({ vector, periodPoints }: Rotation): number {
  const offset = Math.abs(periodPoints - Math.round(periodPoints))
  return Math.min(1, periodPoints / (Math.PI * offset * vector.alpha.length))
}

/** All that lies above the second harmonic, over the fundamental. By Parseval, it is what the lower lines leave. */
function rippleOf(rotation: Rotation): number {
  const { vector, rmsAmps, fundamental } = rotation
  const alternating = 2 * rmsAmps ** 2 - sizeOf(centreOf(vector)) ** 2
  return Math.sqrt(Math.max(0, alternating / sizeOf(fundamental) ** 2 - shareOf(rotation, [1, -1, 2, -2]) ** 2))
}

/** The points in half of the window, as whole periods. The two halves of a short window overlap. */
function halfOf({ vector: { alpha }, periodPoints }: Rotation): number {
  const periods = Math.max(1, Math.round(alpha.length / periodPoints) >> 1)
  return Math.min(alpha.length, Math.round(periods * periodPoints))
}

/** The lesser of the window's two halves, since a torque step distorts only the half that it falls in. */
function lastingShareOf(rotation: Rotation, orders: readonly number[]): number {
  const { length } = rotation.vector.alpha
  const half = halfOf(rotation)
  return Math.min(shareOf(rotation, orders, 0, half), shareOf(rotation, orders, length - half, length))
}

/** Of the three phases, from one point to the next. */
function rmsStepOf({ alpha, beta }: SpaceVector): number {
  let squares = 0
  for (let point = 1; point < alpha.length; point++) {
    const x = alpha[point] - alpha[point - 1]
    const y = beta[point] - beta[point - 1]
    squares += x * x + y * y
  }
  return Math.sqrt(squares / (2 * (alpha.length - 1)))
}

function measureLeg(
  rotation: Rotation,
  leg: number,
  rmsStepAmps: number,
): { upper: HalfWave; lower: HalfWave; onesidedness: number } {
  const { vector, frequencyHz, fundamental, rmsAmps } = rotation
  const { alpha, beta, pointHz } = vector
  const half = halfOf(rotation)
  const axis = (2 * Math.PI * leg) / 3
  const axisCos = Math.cos(axis)
  const axisSin = Math.sin(axis)
  const perLevel = 1 / (HALF_WAVE.heldLevel * rmsAmps)
  const perStep = 1 / (HALF_WAVE.heldStep * rmsStepAmps)
  // The current that is due, midway between two points, is the cosine of an angle that grows evenly.
  const turn = (2 * Math.PI * frequencyHz) / pointHz
  const start = Math.atan2(fundamental[1], fundamental[0]) - axis + turn / 2
  const twiceCos = 2 * Math.cos(turn)
  let due = Math.cos(start)
  let dueBefore = Math.cos(start - turn)
  const upper = { due: 0, delivered: 0, held: 0, heldFirst: 0, heldLast: 0 }
  const lower = { due: 0, delivered: 0, held: 0, heldFirst: 0, heldLast: 0 }
  let total = 0
  let magnitude = 0
  let before = alpha[0] * axisCos + beta[0] * axisSin
  for (let point = 1; point < alpha.length; point++) {
    const now = alpha[point] * axisCos + beta[point] * axisSin
    const amps = (now + before) / 2
    const level = amps * perLevel
    const step = (now - before) * perStep
    const sums = due > 0 ? upper : lower
    sums.due += Math.abs(due)
    if (due * amps > 0) sums.delivered += due * amps
    if (level * level < 1 && step * step < 1) {
      const held = Math.abs(due) * (1 - level * level) * (1 - step * step)
      sums.held += held
      if (point <= half) sums.heldFirst += held
      if (point >= alpha.length - half) sums.heldLast += held
    }
    total += amps
    magnitude += Math.abs(amps)
    before = now
    const dueNext = twiceCos * due - dueBefore
    dueBefore = due
    due = dueNext
  }
  const halfWaveOf = (sums: typeof upper): HalfWave => ({
    delivered: sums.delivered / sums.due / sizeOf(fundamental),
    held: sums.held / sums.due,
    lastingHeld: Math.min(sums.held, (2 * Math.min(sums.heldFirst, sums.heldLast) * alpha.length) / half) / sums.due,
  })
  return { upper: halfWaveOf(upper), lower: halfWaveOf(lower), onesidedness: magnitude === 0 ? 0 : total / magnitude }
}
