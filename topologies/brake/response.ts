// How a sound cylinder answers its input u, which is the demand or the pilot. For each tick:
//
//   target    x = (v + c₀ + c₁z + c₂z² + c₃z³ + c₄·supply) · (1 + c₅·load),   v = scale · u(t − delay),  z = (v − 250)/130
//   lap       h ← clamp(h − seepage·Δt, x, x + overshoot + band),   and at least x + overshoot while the cylinder fills
//   cylinder  y ← y + limited((h − y)(1 − exp(−Δt/τ)), flow·Δt),    with one τ and flow to apply, and another to release
//
// The second line is the dead band. A lapped valve shuts the cylinder off, so its pressure then depends on where it came
// from, and falls by what seeps out until the supply opens again.
import { fadingGain } from '../../algorithms/fading-mean.ts'
import { clamp } from '../../algorithms/statistics.ts'
import * as avro from '../../schemas/avro.ts'
import type { Cycle } from './cycle.ts'
import { APPLIED_KPA, FULL_OPENING_KPA, LEVELS_KPA, PRIORS, TICK_SECONDS } from './tuning.ts'

const ATMOSPHERE_KPA = 101
/** Small beside every parameter's scatter. */
const DIFFERENCE_STEP = 0.001

type Parameter = keyof typeof PRIORS
/** Where each parameter stands in a list of them. */
export const AT = Object.fromEntries(Object.keys(PRIORS).map((name, at) => [name, at])) as Record<Parameter, number>

const usualSchema = avro.record('Usual', { mean: avro.double, deviation: avro.double })

export const responseSchema = avro.record('Response', {
  input: avro.oneOf(['demand', 'cv1']),
  /** Brings the input to about the cylinder's pressure, whatever its unit. */
  scale: avro.double,
  /** In the baseline, where they were recorded. */
  reservoir: avro.nullable(usualSchema),
  load: avro.nullable(usualSchema),
  /** In the order of `PRIORS`. */
  parameters: avro.array(avro.double),
  /** Of the first `SETTLED_COUNT`, row by row. */
  covariance: avro.array(avro.double),
  /** A tick's variance is noise² + (timing · speed)², since a moving pressure is never timed or modelled exactly. */
  noiseKpa: avro.double,
  timingSeconds: avro.double,
})
export type Response = avro.Infer<typeof responseSchema>

/** The parameters that set a settled pressure come before those of the timing. */
export const SETTLED_COUNT = AT.delaySeconds

/**
 * The cylinder's pressure in each tick. `gradients` is given, for each tick, the derivatives of the lap by the first
 * `SETTLED_COUNT` parameters. A lapped valve keeps those of the tick in which it last moved.
 */
export function respond(
  response: Response,
  cycle: Cycle,
  parameters: readonly number[] = response.parameters,
  gradients?: number[][],
): number[] {
  const { scale, load } = response
  const input = cycle[response.input]
  const [
    offset,
    slope,
    square,
    cube,
    perSupply,
    perLoad,
    band,
    overshoot,
    overshootSlope,
    overshootPerSupply,
    seepage,
  ] = parameters
  const supply = supplyOf(response, cycle)
  const applyGain = fadingGain(TICK_SECONDS, Math.exp(parameters[AT.logApplySeconds]))
  const releaseGain = fadingGain(TICK_SECONDS, Math.exp(parameters[AT.logReleaseSeconds]))
  // The share of a tick that the full flow needs for one kPa.
  const fillPerKpa = Math.exp(-parameters[AT.logFillKpaPerSecond]) / TICK_SECONDS
  const ventPerKpa = Math.exp(-parameters[AT.logVentKpaPerSecond]) / TICK_SECONDS
  const seepedShare = TICK_SECONDS / (LEVELS_KPA.middle + ATMOSPHERE_KPA)
  const delayTicks = Math.floor(parameters[AT.delaySeconds] / TICK_SECONDS)
  const delayShare = parameters[AT.delaySeconds] / TICK_SECONDS - delayTicks
  const before = cycle.wasApplied ? input[0] : 0
  const last = input.length - 1

  const expectedKpa: number[] = []
  let cylinder = cycle.startKpa
  let lap = cylinder
  let gradient: number[] = Array(SETTLED_COUNT).fill(0)
  for (let tick = 0; tick <= last; tick++) {
    const at = tick - delayTicks
    const newer = at < 0 ? before : input[Math.min(at, last)]
    const older = at < 1 ? before : input[Math.min(at - 1, last)]
    const asked = newer + delayShare * (older - newer)
    const level = levelOf(scale * asked)
    const laden = load ? (cycle.load[tick] - load.mean) / load.deviation : 0
    const weight = 1 + perLoad * laden
    const target =
      weight * (scale * asked + offset + level * (slope + level * (square + level * cube)) + perSupply * supply)
    const over = Math.max(0, overshoot + overshootSlope * level + overshootPerSupply * supply)
    const opening = clamp((target - cylinder) * (1 / FULL_OPENING_KPA), 0, 1)
    const seeped = seepedShare * (cylinder + ATMOSPHERE_KPA)
    const shut = lap - seepage * seeped
    lap = clamp(shut, target + over * opening, target + over + band)
    if (gradients) {
      if (lap === shut) gradient = gradient.with(AT.seepageKpaPerSecond, gradient[AT.seepageKpaPerSecond] - seeped)
      else {
        const [ofBand, ofOver] = lap < shut ? [1, 1] : [0, opening]
        const [linear, squared] = [weight * level, weight * level * level]
        // prettier-ignore
        gradient = [
          weight, linear, squared, squared * level, weight * supply, (laden * target) / weight,
          ofBand, ofOver, ofOver * level, ofOver * supply, 0,
        ]
      }
      gradients.push(gradient)
    }
    // A released valve empties the cylinder, whatever its offset and band.
    const lead = (lap > 0 ? lap : 0) * clamp(asked / APPLIED_KPA, 0, 1) - cylinder
    const change = lead * (lead > 0 ? applyGain : releaseGain)
    const share = change * (lead > 0 ? fillPerKpa : ventPerKpa)
    cylinder += change / Math.sqrt(1 + share * share)
    expectedKpa.push(cylinder)
  }
  return expectedKpa
}

function levelOf(kpa: number): number {
  return (kpa - LEVELS_KPA.middle) / LEVELS_KPA.halfWidth
}

/** In hundreds of kPa. */
function supplyOf({ reservoir }: Response, { reservoirKpa }: Cycle): number {
  return reservoir && reservoirKpa !== null ? clamp((reservoirKpa - reservoir.mean) / 100, -2, 2) : 0
}

/** How the expected pressure changes with one parameter, per unit of it, over a step of this size. */
export function sensitivityTo(
  response: Response,
  cycle: Cycle,
  expectedKpa: readonly number[],
  at: number,
  step: number = DIFFERENCE_STEP,
): number[] {
  const parameters = [...response.parameters]
  parameters[at] += step
  const changedKpa = respond(response, cycle, parameters)
  for (let tick = 0; tick < changedKpa.length; tick++) changedKpa[tick] = (changedKpa[tick] - expectedKpa[tick]) / step
  return changedKpa
}
