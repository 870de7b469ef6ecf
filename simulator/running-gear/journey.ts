// What all bogies of a train share, minute by minute: the timetable, the weather and the track.
import type { Random } from '../../algorithms/random.ts'
import { DAY_MICROS, dayOf, MINUTE_MICROS } from '../../schemas/time.ts'

export const DAY_MINUTES = 1440
const SERVICE_MINUTES = { from: 6 * 60, to: 22 * 60 }
const RAMP_MINUTES = 5
const SHORTEST_LEG_MINUTES = 20
const YEAR_DAYS = 365.2425
const WARMEST_DAY = 196
const WARMEST_MINUTE = 15 * 60

/** First-order Gaussian noise of a given stationary deviation. */
export class Wander {
  value: number
  readonly #kept: number
  readonly #kick: number
  readonly #random: Random

  constructor(deviation: number, correlationSteps: number, random: Random) {
    this.#kept = Math.exp(-1 / correlationSteps)
    this.#kick = deviation * Math.sqrt(1 - this.#kept ** 2)
    this.#random = random
    this.value = deviation * random.normal()
  }

  next(): number {
    return (this.value = this.#kept * this.value + this.#kick * this.#random.normal())
  }
}

export interface Minute {
  readonly speedKmh: number
  readonly ambientCelsius: number
  /** Friction heat, vibration and impact of a healthy point, relative to 300 km/h on average track. */
  readonly heat: number
  readonly shake: number
  readonly impactDb: number
  /** Scales the heat of motors and gearboxes with their torque. */
  readonly driveLoad: number
}

export function* journey(startMicros: number, random: Random): Generator<Minute, never> {
  const weather = new Wander(3, 2 * DAY_MINUTES, random.fork('weather'))
  const roughness = new Wander(0.25, 10, random.fork('track'))
  for (let day = dayOf(startMicros); ; day++) {
    const { speedsKmh, torques } = timetable(random.fork(day))
    const seasonCelsius = 15 + 13 * Math.cos((2 * Math.PI * (day - WARMEST_DAY)) / YEAR_DAYS)
    const first = Math.max(0, Math.floor((startMicros - day * DAY_MICROS) / MINUTE_MICROS))
    for (let minute = first; minute < DAY_MINUTES; minute++) {
      const speedRatio = speedsKmh[minute] / 300
      const flooredRatio = Math.max(speedRatio, 0.01)
      const track = Math.exp(roughness.next())
      const dailyKelvin = 5 * Math.cos((2 * Math.PI * (minute - WARMEST_MINUTE)) / DAY_MINUTES)
      yield {
        speedKmh: speedsKmh[minute],
        ambientCelsius: seasonCelsius + dailyKelvin + weather.next(),
        heat: speedRatio ** 0.8,
        shake: flooredRatio ** 1.2 * track,
        impactDb: 40 + 20 * Math.log10(flooredRatio * track),
        driveLoad: 0.6 + 0.4 * torques[minute],
      }
    }
  }
}

/** One day's legs, each with a ramp at either end, and the stops between them. */
function timetable(random: Random): { speedsKmh: Float64Array; torques: Float64Array } {
  const speedsKmh = new Float64Array(DAY_MINUTES)
  const torques = new Float64Array(DAY_MINUTES)
  for (let departure = SERVICE_MINUTES.from; departure + SHORTEST_LEG_MINUTES <= SERVICE_MINUTES.to;) {
    const minutes = Math.min(SHORTEST_LEG_MINUTES + random.integer(51), SERVICE_MINUTES.to - departure)
    const cruiseKmh = random.uniform(200, 350)
    for (let minute = 0; minute < minutes; minute++) {
      const ramp = Math.min(minute + 0.5, minutes - minute - 0.5) / RAMP_MINUTES
      speedsKmh[departure + minute] = cruiseKmh * Math.min(1, ramp)
      torques[departure + minute] = ramp < 1 ? 1 : (cruiseKmh / 350) ** 2
    }
    departure += minutes + 2 + random.integer(14)
  }
  return { speedsKmh, torques }
}
