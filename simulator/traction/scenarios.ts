import type { Random } from '../../algorithms/random.ts'
import { CAPTURE_SECONDS, type Manoeuvre, type Scenario } from './capture.ts'
import type { Drive } from './drive.ts'

export const FREQUENCY_RANGE_HZ = [20, 140] as const
const FULL_SLIP_HZ = 2.2

/** With an even number of pulses to a period a sideband of the carrier lands on 0 Hz. The lowest ratios are the worst. */
export function lowestEvenRatioOf({ carrierHz }: Drive): number {
  return 2 * Math.ceil(carrierHz / FREQUENCY_RANGE_HZ[1] / 2)
}

/** A healthy drive at a steady point. A fifth of the points are at light load and a fifth at an even pulse ratio. */
export function steadyScenario(drive: Drive, random: Random): Scenario {
  const [lowestHz, highestHz] = FREQUENCY_RANGE_HZ
  const evenRatioHz = drive.carrierHz / (lowestEvenRatioOf(drive) + 2 * random.pick([0, 0, 1, 1, 2, 3]))
  return {
    frequencyHz: random.next() < 0.2 ? evenRatioHz : random.uniform(lowestHz, highestHz),
    slipHz: random.uniform(-1, 1) * (random.next() < 0.2 ? 0.2 : FULL_SLIP_HZ),
    control: random.pick(['open-loop', 'open-loop', 'field-oriented', 'field-oriented', 'hysteresis'] as const),
    manoeuvre: { kind: 'steady' },
    open: [],
    shorted: null,
  }
}

/** What a driver may do during a capture. */
export function randomManoeuvre(random: Random): Manoeuvre {
  const atSeconds = random.uniform(0, CAPTURE_SECONDS)
  const draw = random.next()
  if (draw < 0.6) return { kind: 'steady' }
  if (draw < 0.85) return { kind: 'torque-step', atSeconds, slipHz: random.uniform(-FULL_SLIP_HZ, FULL_SLIP_HZ) }
  return draw < 0.9 ? { kind: 'coast' } : { kind: draw < 0.95 ? 'release' : 'engage', atSeconds }
}
