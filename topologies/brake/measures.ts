// What one cycle's innovation says, as four numbers. The first three are weighted least-squares coefficients,
//
//   a = Σ w s⊥ e / Σ w s⊥²,   w = 1/variance,
//
// where s is a fault's signature, and s⊥ is s less what innocent causes could give.
import { clamp } from '../../algorithms/statistics.ts'
import { quadraticForm } from '../../algorithms/vectors.ts'
import { ABSENT, type Cycle, type SkipReason } from './cycle.ts'
import { allowForSlowVenting, discountMoving, dropDisturbed, type Innovation, innovationOf } from './innovation.ts'
import { AT, type Response, sensitivityTo } from './response.ts'
import {
  APPLIED_KPA,
  CONTEXT,
  CYCLE_SECONDS,
  PRIORS,
  RELEASE,
  SECOND_PILOT_KPA,
  SLOW_VENTING,
  SOUGHT_LEAK_KPA_PER_SECOND,
  TICK_SECONDS,
  TREND_SECONDS,
} from './tuning.ts'

/**
 * - `level`: the mean innovation, in kPa.
 * - `trend`: how much it grows over the first 10 s, in kPa.
 * - `decay`: how much faster the cylinder loses air while the valve is lapped, in kPa/s.
 * - `release`: how much longer the release took, as a share of the expected time.
 */
export type MeasureName = 'level' | 'trend' | 'decay' | 'release'

export interface Measure {
  readonly value: number
  /** From the noise of this cycle's ticks. */
  readonly variance: number
  /** The frozen model's own deviation here. It is the same in every like cycle, so it does not average away. */
  readonly error: number
}

export interface Release extends Measure {
  readonly expectedSeconds: number
}

/** A tick that is judged. */
export interface Row {
  readonly tick: number
  readonly residualKpa: number
  readonly speed: number
  readonly variance: number
  readonly errorVariance: number
  readonly weight: number
  readonly gradient: readonly number[]
}

export interface Measured extends Record<MeasureName, Measure | null> {
  readonly innovation: Innovation
  /** Whether a second pilot seems to have taken over part of the way through. */
  readonly isLifted: boolean
  readonly rows: readonly Row[]
  readonly release: Release | null
}

export interface Allowed {
  /** What the released cylinder reads. */
  readonly releasedKpa: number
  /** How far an unknown load may raise the pressure. */
  readonly loadShare: number
  /** How far the cylinder may rise above its input before a second pilot is assumed. */
  readonly excessKpa?: number
  /** The release, if another response has measured it. */
  readonly release?: Release | null
}

/** Gives the reason instead if too little of the cycle is left to judge. */
export function measure(response: Response, cycle: Cycle, allowed: Allowed): Measured | SkipReason {
  const { releasedKpa, loadShare, excessKpa = SECOND_PILOT_KPA } = allowed
  const innovation = innovationOf(response, cycle)
  const release =
    response.input === 'demand' ? measureRelease(cycle, innovation, releasedKpa) : (allowed.release ?? null)
  allowForSlowVenting(innovation, response, cycle, SLOW_VENTING * (1 + Math.max(0, release?.value ?? 0)))
  const disturbance = dropDisturbed(innovation, cycle, (kpa) => excessKpa + releasedKpa + loadShare * kpa)
  discountMoving(innovation, response, cycle)
  const held = measureHeld(response, cycle, innovation)
  const isLifted = disturbance === 'emergency'
  return held ? { ...held, innovation, isLifted, release: isLifted ? null : release } : (disturbance ?? 'tooShort')
}

function measureHeld(
  response: Response,
  cycle: Cycle,
  innovation: Innovation,
): Omit<Measured, 'innovation' | 'isLifted' | 'release'> | null {
  const { expectedKpa, gradients, speeds } = innovation
  const ticks: number[] = []
  for (let tick = 0; tick < expectedKpa.length; tick++) {
    if (cycle.demand[tick] > APPLIED_KPA && expectedKpa[tick] > APPLIED_KPA && innovation.variances[tick] < Infinity)
      ticks.push(tick)
  }
  if (ticks.length === 0 || (ticks.at(-1)! + 1) * TICK_SECONDS < CYCLE_SECONDS.least) return null

  const leak = sensitivityTo(response, cycle, expectedKpa, AT.seepageKpaPerSecond, SOUGHT_LEAK_KPA_PER_SECOND)
  const rows = ticks.map((tick): Row => {
    const variance = innovation.variances[tick]
    const errorVariance = quadraticForm(response.covariance, gradients[tick])
    // Neighbouring ticks share the model's error, so it counts many times over. Unfamiliar ticks then weigh little.
    const weight = 1 / (variance + (errorVariance * ticks.length) / 2)
    return {
      tick,
      residualKpa: innovation.residualsKpa[tick],
      speed: speeds[tick],
      variance,
      errorVariance,
      weight,
      gradient: gradients[tick],
    }
  })
  const ones = rows.map(() => 1)
  // The shape of a cycle must not depend on its offset, on the load, or on a dead band that the cold has widened.
  const causes: Cause[] = []
  addCause(causes, rows, ones, Infinity)
  addCause(
    causes,
    rows,
    rows.map(({ tick }) => expectedKpa[tick]),
    CONTEXT.loadShare,
  )
  addCause(
    causes,
    rows,
    rows.map(({ gradient }) => gradient[AT.bandKpa]),
    PRIORS.bandKpa[1],
  )
  const elapsed = rows.map(({ tick }) => Math.min(1, (tick * TICK_SECONDS) / TREND_SECONDS))
  const decay = coefficientOf(
    response,
    rows,
    causes,
    rows.map(({ tick }) => leak[tick]),
  )
  return {
    rows,
    level: coefficientOf(response, rows, [], ones),
    trend: coefficientOf(response, rows, causes, elapsed),
    // With no overshoot and no step down, the supply makes up a leak at once, and the signature is only noise.
    decay: decay && decay.variance < SOUGHT_LEAK_KPA_PER_SECOND ** 2 ? decay : null,
  }
}

/** One number for each row. */
type Column = readonly number[]

/** An innocent cause, less what earlier ones explain. */
interface Cause {
  readonly shape: Column
  readonly norm: number
}

function inner(rows: readonly Row[], left: Column, right: Column): number {
  let total = 0
  for (let at = 0; at < rows.length; at++) total += rows[at].weight * left[at] * right[at]
  return total
}

function unexplained(rows: readonly Row[], causes: readonly Cause[], signature: Column): Column {
  const rest = signature.slice()
  for (const { shape, norm } of causes) {
    const amount = inner(rows, rest, shape) / norm
    for (let at = 0; at < rest.length; at++) rest[at] -= amount * shape[at]
  }
  return rest
}

/** `deviation` is how large the cause may be. */
function addCause(causes: Cause[], rows: readonly Row[], signature: Column, deviation: number): void {
  const shape = unexplained(rows, causes, signature)
  causes.push({ shape, norm: inner(rows, shape, shape) + 1 / deviation ** 2 })
}

function coefficientOf(
  { covariance }: Response,
  rows: readonly Row[],
  causes: readonly Cause[],
  signature: Column,
): Measure | null {
  const shape = unexplained(rows, causes, signature)
  const norm = inner(rows, shape, signature)
  const total = rows[0].gradient.map(() => 0)
  let [value, variance] = [0, 0]
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at]
    const share = (row.weight * shape[at]) / norm
    value += share * row.residualKpa
    variance += share * share * row.variance
    for (let parameter = 0; parameter < total.length; parameter++) total[parameter] += share * row.gradient[parameter]
  }
  return Number.isFinite(variance) ? { value, variance, error: Math.sqrt(quadraticForm(covariance, total)) } : null
}

/** The mean of any quantity over the judged ticks, weighted as the level is. */
export function meanOver(rows: readonly Row[], valueAt: (tick: number) => number): number {
  let [total, weights] = [0, 0]
  for (const { tick, weight } of rows) {
    total += weight * valueAt(tick)
    weights += weight
  }
  return total / weights
}

/**
 * Times the cylinder's fall, from that of the demand. Each is set against its own last level, so a shortfall changes
 * nothing. `zeroKpa` is what the released cylinder reads.
 */
function measureRelease(cycle: Cycle, { expectedKpa }: Innovation, zeroKpa: number): Release | null {
  const { demand } = cycle
  const bc = cycle.bc.map((kpa) => kpa - zeroKpa)
  const last = demand.findLastIndex((kpa) => kpa > APPLIED_KPA)
  const from = Math.max(0, last + 1 - CYCLE_SECONDS.least / TICK_SECONDS)
  const heldOf = (ticksKpa: Float32Array | readonly number[]): number => Math.max(...ticksKpa.slice(from, last + 1))
  const fallOf = (ticksKpa: Float32Array | readonly number[]): { tick: number; hasFallen: boolean } => {
    const limitKpa = RELEASE.share * heldOf(ticksKpa)
    const above = ticksKpa.findLastIndex((kpa) => kpa > limitKpa)
    const below = ticksKpa.findIndex((kpa, tick) => tick > above && kpa !== ABSENT)
    if (below < 0) return { tick: above, hasFallen: false }
    const share = clamp((ticksKpa[above] - limitKpa) / (ticksKpa[above] - ticksKpa[below]), 0, 1)
    return { tick: above + share * (below - above), hasFallen: true }
  }
  if (Math.min(heldOf(expectedKpa), heldOf(bc)) < RELEASE.fromKpa) return null
  const [asked, expected, observed] = [demand, expectedKpa, bc].map(fallOf)
  // A recording that ends first still shows how late the release is at least.
  if (!asked.hasFallen || (!observed.hasFallen && observed.tick <= expected.tick)) return null
  const expectedTicks = Math.max(1, expected.tick - asked.tick)
  const value = (observed.tick - expected.tick) / expectedTicks
  return { value, variance: 0, error: 0, expectedSeconds: expectedTicks * TICK_SECONDS }
}
