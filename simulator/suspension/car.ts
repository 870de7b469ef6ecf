import type { Random } from '../../algorithms/random.ts'
import { butterworthLowPass, filterInPlace, restingMemory } from '../../algorithms/signal/butterworth.ts'
import { Dynamics } from './dynamics.ts'
import type { Track } from './track.ts'
import { SOUND_DAMPERS, type Vehicle } from './vehicle.ts'

export const SENSOR_RATE_HZ = 250
const OVERSAMPLING = 2
const RAW_RATE_HZ = OVERSAMPLING * SENSOR_RATE_HZ
/** Speed is held for this long at a time. */
const SLICES_PER_SECOND = 10
const ANTI_ALIAS = butterworthLowPass(4, 100, RAW_RATE_HZ)

/** A vehicle on a track, with an accelerometer on each bogie. */
export class Car {
  readonly dynamics: Dynamics
  readonly vehicle: Vehicle
  readonly #noise: Random
  readonly #longestStepSeconds: number
  readonly #raw = [0, 1].map(() => new Float64Array(RAW_RATE_HZ / SLICES_PER_SECOND))
  readonly #memories = [0, 1].map(() => restingMemory(ANTI_ALIAS))

  constructor(vehicle: Vehicle, track: Track, positionM: number, noise: Random, longestStepSeconds = 1 / RAW_RATE_HZ) {
    this.dynamics = new Dynamics(vehicle, track, positionM)
    this.vehicle = vehicle
    this.#noise = noise
    this.#longestStepSeconds = longestStepSeconds
    for (const bogie of [0, 1]) this.dynamics.setDampers(bogie, SOUND_DAMPERS)
  }

  /** Runs for whole seconds, changing speed evenly. Returns the leading and the trailing sensor's readings in m/s². */
  run(seconds: number, fromKmh: number, toKmh = fromKmh): [Float32Array, Float32Array] {
    const { bogies, sensorNoise } = this.vehicle
    const readings: [Float32Array, Float32Array] = [
      new Float32Array(seconds * SENSOR_RATE_HZ),
      new Float32Array(seconds * SENSOR_RATE_HZ),
    ]
    const slices = seconds * SLICES_PER_SECOND
    const sliceLength = SENSOR_RATE_HZ / SLICES_PER_SECOND
    for (let slice = 0; slice < slices; slice++) {
      const speedMs = (fromKmh + ((toKmh - fromKmh) * (slice + 0.5)) / slices) / 3.6
      const stepSeconds = Math.min(this.#longestStepSeconds, this.dynamics.stableStepSeconds(speedMs))
      this.dynamics.run(speedMs, 1 / RAW_RATE_HZ, Math.ceil(1 / RAW_RATE_HZ / stepSeconds), this.#raw[0], this.#raw[1])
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
