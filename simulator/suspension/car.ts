import type { Random } from '../../algorithms/random.ts'
import { butterworthLowPass, filterInPlace, restingMemory } from '../../algorithms/signal/butterworth.ts'
import { Dynamics } from './dynamics.ts'
import type { Track } from './track.ts'
import { SOUND_DAMPERS, type Vehicle } from './vehicle.ts'

export const SENSOR_RATE_HZ = 250
const OVERSAMPLING = 2
/** Speed is held for this long at a time. */
const SLICES_PER_SECOND = 10
/** In cycles per raw sample. */
const ANTI_ALIAS = butterworthLowPass(4, 0.4 / OVERSAMPLING, 1)
/** Far enough that no two wheelsets share an error, and within the track that can be read. */
const ERROR_LAGS_M = [60, 300] as const

export interface Recorder {
  /** A multiple of 10. */
  readonly rateHz?: number
  readonly longestStepSeconds?: number
}

/** A vehicle on a track, with an accelerometer on each bogie. */
export class Car {
  readonly dynamics: Dynamics
  readonly vehicle: Vehicle
  readonly #noise: Random
  readonly #longestStepSeconds: number
  readonly #rateHz: number
  readonly #raw: Float64Array[]
  readonly #memories = [0, 1].map(() => restingMemory(ANTI_ALIAS))

  constructor(vehicle: Vehicle, track: Track, positionM: number, noise: Random, recorder: Recorder = {}) {
    const { rateHz = SENSOR_RATE_HZ, longestStepSeconds = Infinity } = recorder
    this.#rateHz = rateHz
    this.#raw = [0, 1].map(() => new Float64Array((OVERSAMPLING * rateHz) / SLICES_PER_SECOND))
    this.dynamics = new Dynamics(vehicle, track, positionM, noise.fork('wheels').uniform(...ERROR_LAGS_M))
    this.vehicle = vehicle
    this.#noise = noise
    this.#longestStepSeconds = longestStepSeconds
    for (const bogie of [0, 1]) this.dynamics.setDampers(bogie, SOUND_DAMPERS)
  }

  /** Runs for whole seconds, changing speed evenly. Returns the leading and the trailing sensor's readings in m/s². */
  run(seconds: number, fromKmh: number, toKmh = fromKmh): [Float32Array, Float32Array] {
    const { bogies, sensorNoise } = this.vehicle
    const readings: [Float32Array, Float32Array] = [
      new Float32Array(seconds * this.#rateHz),
      new Float32Array(seconds * this.#rateHz),
    ]
    const slices = seconds * SLICES_PER_SECOND
    const sliceLength = this.#rateHz / SLICES_PER_SECOND
    const rawSeconds = 1 / (OVERSAMPLING * this.#rateHz)
    for (let slice = 0; slice < slices; slice++) {
      const speedMs = (fromKmh + ((toKmh - fromKmh) * (slice + 0.5)) / slices) / 3.6
      const stepSeconds = Math.min(this.#longestStepSeconds, this.dynamics.stableStepSeconds(speedMs))
      this.dynamics.run(speedMs, rawSeconds, Math.ceil(rawSeconds / stepSeconds), this.#raw[0], this.#raw[1])
      for (let bogie = 0; bogie < 2; bogie++) {
        const raw = this.#raw[bogie]
        filterInPlace(ANTI_ALIAS, raw, this.#memories[bogie])
        for (let index = 0; index < sliceLength; index++) {
          readings[bogie][slice * sliceLength + index] =
            bogies[bogie].sensorGain * raw[OVERSAMPLING * index] + sensorNoise * this.#noise.normal()
        }
      }
    }
    return readings
  }
}
