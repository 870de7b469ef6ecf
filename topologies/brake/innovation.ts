// The innovation, e = bc − expected, and how far each tick of it can be believed.
import { ABSENT, type Cycle, type SkipReason } from './cycle.ts'
import { AT, respond, type Response } from './response.ts'
import { APPLIED_KPA, LEAK_PACE_KPA_PER_SECOND, OUTLIER_DEVIATIONS, SLIDE_SECONDS, TICK_SECONDS } from './tuning.ts'

export interface Innovation {
  readonly expectedKpa: readonly number[]
  /** How it depends on the parameters that set a settled pressure. */
  readonly gradients: readonly (readonly number[])[]
  /** 0 in a tick with no reading. */
  readonly residualsKpa: readonly number[]
  /** How fast the model says that the pressure moves around each tick, in kPa/s. */
  readonly speeds: readonly number[]
  /** Infinite in a tick that says nothing. */
  readonly variances: number[]
}

export function innovationOf(response: Response, cycle: Cycle): Innovation {
  const { noiseKpa, timingSeconds } = response
  const { bc } = cycle
  const gradients: number[][] = []
  const expectedKpa = respond(response, cycle, response.parameters, gradients)
  const residualsKpa = expectedKpa.map((kpa, tick) => (bc[tick] === ABSENT ? 0 : bc[tick] - kpa))
  const speeds = expectedKpa.map(
    (kpa, tick) =>
      Math.max(
        Math.abs(kpa - (expectedKpa[tick - 1] ?? cycle.startKpa)),
        Math.abs((expectedKpa[tick + 1] ?? kpa) - kpa),
      ) / TICK_SECONDS,
  )
  const variances = speeds.map((speed, tick) =>
    bc[tick] === ABSENT ? Infinity : noiseKpa ** 2 + (timingSeconds * speed) ** 2,
  )
  return { expectedKpa, gradients, residualsKpa, speeds, variances }
}

/**
 * A cylinder that vents slowly lags behind every fall in demand, which must not pass for a leak into it. So ticks are
 * trusted less by how far a release that took this many times as long would move them.
 */
export function allowForSlowVenting(
  { expectedKpa, variances }: Innovation,
  response: Response,
  cycle: Cycle,
  times: number,
): void {
  const slower = [...response.parameters]
  slower[AT.logReleaseSeconds] += Math.log(times)
  slower[AT.logVentKpaPerSecond] -= Math.log(times)
  for (const [tick, kpa] of respond(response, cycle, slower).entries())
    variances[tick] += ((kpa - expectedKpa[tick]) / 2) ** 2
}

/**
 * Sets aside the ticks that are not the valve's own doing, and returns why, if there were any.
 *
 * A leak moves the cylinder one way. Wheel slide, however light, vents it and then refills it. A second pilot lifts it
 * by more than `mostExcessKpa`. After either, the valve is no longer where the model has it in its dead band.
 */
export function dropDisturbed(
  innovation: Innovation,
  { demand }: Cycle,
  mostExcessKpa: (expectedKpa: number) => number,
): SkipReason | null {
  const { expectedKpa, residualsKpa, variances } = innovation
  const [ventTicks, refillTicks] = [SLIDE_SECONDS.vent / TICK_SECONDS, SLIDE_SECONDS.refill / TICK_SECONDS]
  const isBelowAny = (tick: number, from: number, to: number): boolean => {
    for (let other = Math.max(0, from); other <= Math.min(to, variances.length - 1); other++) {
      const depthKpa = residualsKpa[other] - residualsKpa[tick]
      if (depthKpa > 0 && depthKpa ** 2 > OUTLIER_DEVIATIONS ** 2 * (variances[tick] + variances[other])) return true
    }
    return false
  }
  for (let tick = 0; tick < variances.length && demand[tick] > APPLIED_KPA; tick++) {
    const isLifted =
      residualsKpa[tick] > mostExcessKpa(expectedKpa[tick]) + OUTLIER_DEVIATIONS * Math.sqrt(variances[tick])
    const isDip = isBelowAny(tick, tick - ventTicks, tick) && isBelowAny(tick, tick, tick + refillTicks)
    if (!isLifted && !isDip) continue
    variances.fill(Infinity, Math.max(0, tick - ventTicks))
    return isLifted ? 'emergency' : 'wheelSlide'
  }
  return null
}

/** Trusts a tick less if the cylinder moves there faster than a leak could move it. */
export function discountMoving({ variances }: Innovation, { timingSeconds }: Response, { bc }: Cycle): void {
  let before = -1
  for (let tick = 0; tick < bc.length; tick++) {
    if (bc[tick] === ABSENT) continue
    const speed = before < 0 ? 0 : Math.abs(bc[tick] - bc[before]) / ((tick - before) * TICK_SECONDS)
    if (speed > LEAK_PACE_KPA_PER_SECOND) {
      const deviationKpa = timingSeconds * (speed - LEAK_PACE_KPA_PER_SECOND)
      variances[before] = Math.max(variances[before], deviationKpa ** 2)
      variances[tick] = Math.max(variances[tick], deviationKpa ** 2)
    }
    before = tick
  }
}
