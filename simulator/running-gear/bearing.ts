// One measuring point: a bearing that heats and shakes with speed and wear, and the three sensors on it.
import type { Random } from '../../algorithms/random.ts'
import { DAY_MINUTES, type Minute, Wander } from './journey.ts'

export interface PointDesign {
  /** Steady rise above ambient at 300 km/h. */
  readonly riseKelvin: number
  readonly lagMinutes: number
  /** In m/s² at 300 km/h. */
  readonly vibration: number
  readonly heatedBy: 'rolling' | 'drive'
  /** The point that shows half of this point's wear. */
  readonly neighbour: string | null
}

const AXLE_BOX = { riseKelvin: 25, lagMinutes: 25, vibration: 20, heatedBy: 'rolling' } as const
const MOTOR_BEARING = { riseKelvin: 40, lagMinutes: 30, vibration: 12, heatedBy: 'drive' } as const
const GEARBOX = { riseKelvin: 50, lagMinutes: 20, vibration: 30, heatedBy: 'drive' } as const

export const POINTS: Readonly<Record<string, PointDesign>> = {
  A1: { ...AXLE_BOX, neighbour: 'A2' },
  A2: { ...AXLE_BOX, neighbour: 'A1' },
  A3: { ...AXLE_BOX, neighbour: 'A4' },
  A4: { ...AXLE_BOX, neighbour: 'A3' },
  B1: { ...MOTOR_BEARING, neighbour: 'B2' },
  B2: { ...MOTOR_BEARING, neighbour: 'B1' },
  B3: { riseKelvin: 70, lagMinutes: 40, vibration: 10, heatedBy: 'drive', neighbour: null },
  C1: { ...GEARBOX, neighbour: 'C2' },
  C2: { ...GEARBOX, neighbour: 'C1' },
  C3: { ...GEARBOX, neighbour: 'C4' },
  C4: { ...GEARBOX, neighbour: 'C3' },
}

/** Wear and the disturbances that last hours or days are updated only this often, which saves most of the random numbers. */
export const SLOW_STEP_MINUTES = 10
const NEIGHBOUR_SHARE = 0.5
const SPIKE_CHANCE = 0.01

export interface Readings {
  readonly temperature: Float32Array
  readonly vibration: Float32Array
  readonly impact: Float32Array
}

export class Bearing {
  readonly #design: PointDesign
  readonly #random: Random
  readonly #riseKelvin: number
  readonly #vibration: number
  readonly #offsetKelvin: number
  readonly #offsetDb: number
  readonly #friction: Wander
  readonly #airflow: Wander
  readonly #mounting: Wander
  readonly #coupling: Wander
  #celsius: number | undefined

  constructor(design: PointDesign, random: Random) {
    const days3 = (3 * DAY_MINUTES) / SLOW_STEP_MINUTES
    this.#design = design
    this.#random = random
    this.#riseKelvin = design.riseKelvin * Math.exp(0.08 * random.normal())
    this.#vibration = design.vibration * Math.exp(0.1 * random.normal())
    this.#offsetKelvin = random.normal()
    this.#offsetDb = 2 * random.normal()
    this.#friction = new Wander(0.02, days3, random)
    this.#airflow = new Wander(1, 120 / SLOW_STEP_MINUTES, random)
    this.#mounting = new Wander(0.025, days3, random)
    this.#coupling = new Wander(0.5, days3, random)
  }

  /** Writes one slow step of readings, from minute `first` on. Wear runs from 0 to 1. */
  run(minutes: readonly Minute[], first: number, wear: number, neighbourWear: number, readings: Readings): void {
    const random = this.#random
    const felt = wear + NEIGHBOUR_SHARE * neighbourWear
    const riseKelvin = this.#riseKelvin * (1 + 0.35 * felt) * (1 + this.#friction.next())
    const airflowKelvin = this.#airflow.next()
    const vibration = this.#vibration * (1 + 0.6 * felt) * Math.exp(this.#mounting.next())
    const impactDb = this.#offsetDb + 8 * (wear ** 2 + NEIGHBOUR_SHARE * neighbourWear ** 2) + this.#coupling.next()
    const approach = 1 - Math.exp(-1 / this.#design.lagMinutes)
    const isDriven = this.#design.heatedBy === 'drive'
    let celsius = this.#celsius ?? minutes[first].ambientCelsius
    for (let index = first; index < first + SLOW_STEP_MINUTES; index++) {
      const minute = minutes[index]
      const heatKelvin = riseKelvin * minute.heat * (isDriven ? minute.driveLoad : 1)
      celsius += approach * (minute.ambientCelsius + heatKelvin + airflowKelvin - celsius)
      readings.temperature[index] = celsius + this.#offsetKelvin + 0.3 * random.normal()
      readings.vibration[index] = vibration * minute.shake * Math.exp(0.15 * random.normal())
      const spikeDb = random.next() < SPIKE_CHANCE ? 20 : 0
      readings.impact[index] = minute.impactDb + impactDb + 3 * random.normal() + spikeDb
    }
    this.#celsius = celsius
  }
}
