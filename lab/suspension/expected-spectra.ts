// The band densities that a car would show on average, and the scatter about them of an average over a few minutes.
import type { Random } from '../../algorithms/random.ts'
import { Car } from '../../simulator/suspension/car.ts'
import { LinearCar, type Response } from '../../simulator/suspension/linear.ts'
import type { Line } from '../../simulator/suspension/lines.ts'
import { Track } from '../../simulator/suspension/track.ts'
import type { DamperHealth, Vehicle } from '../../simulator/suspension/vehicle.ts'
import {
  BAND_COUNT,
  BAND_EDGES_HZ,
  bandSpectrumAt,
  DAMPER_RATE_HZ,
  SEGMENT_SECONDS,
  WINDOW_SECONDS,
} from '../../topologies/suspension/spectra.ts'

const SEGMENT_LENGTH = SEGMENT_SECONDS * DAMPER_RATE_HZ
const spectrum = bandSpectrumAt(DAMPER_RATE_HZ)

/** Where the response is worked out: every quarter of a hertz, and every 4% once that is more. */
const POINTS_HZ = [0.25]
while (POINTS_HZ.at(-1)! < 42) POINTS_HZ.push(Math.max(POINTS_HZ.at(-1)! + 0.25, POINTS_HZ.at(-1)! * 1.04))

/** What the bands read of a tone of unit power. */
export function toneDensities(hz: number): Float32Array {
  const tone = Float32Array.from(
    { length: 2 * SEGMENT_LENGTH },
    (_, n) => Math.SQRT2 * Math.sin((2 * Math.PI * hz * n) / DAMPER_RATE_HZ + (n < SEGMENT_LENGTH ? 0 : Math.PI / 2)),
  )
  return spectrum.densities(tone, [0, SEGMENT_LENGTH])
}

/** For each point, what the bands read of a unit density around it. Measuring tones includes the taper's leakage. */
const LEAKAGE = POINTS_HZ.map((hz, point) => {
  const widthHz = (POINTS_HZ[point + 1] ?? 1.04 * hz) - hz
  const tones = [-1 / 3, 0, 1 / 3].map((offset) => toneDensities(hz + offset * widthHz))
  return tones[0].map((_, band) => ((tones[0][band] + tones[1][band] + tones[2][band]) * widthHz) / 3)
})

/** A sensor's densities without its noise, and the part of them that other bogies on this track do not share. */
export interface Expected {
  readonly densities: Float32Array
  readonly unshared: Float32Array
}

/** The line's alignment and cross-level at each point, as densities in time. */
export function excitationOf(line: Line, speedKmh: number): Float64Array[] {
  const speedMs = speedKmh / 3.6
  const highestHz = speedMs / (line.shortestWavelengthM ?? 2)
  return [line.alignment, line.crossLevel].map((density) =>
    Float64Array.from(POINTS_HZ, (hz) => (hz > highestHz ? 0 : density(hz / speedMs) / speedMs)),
  )
}

function expectedOf(response: Response, [alignment, crossLevel]: Float64Array[], wheelErrorShare: number): Expected {
  const [densities, unshared] = [new Float32Array(BAND_COUNT), new Float32Array(BAND_COUNT)]
  for (let point = 0; point < POINTS_HZ.length && alignment[point] > 0; point++) {
    const own = wheelErrorShare ** 2 * response.wheelError[point] * alignment[point]
    const whole = own + response.alignment[point] * alignment[point] + response.crossLevel[point] * crossLevel[point]
    const leakage = LEAKAGE[point]
    for (let band = 0; band < BAND_COUNT; band++) {
      densities[band] += whole * leakage[band]
      unshared[band] += own * leakage[band]
    }
  }
  return { densities, unshared }
}

/** Both bogies' densities, for a line's excitation. */
export type CarSpectra = (excitation: Float64Array[]) => Expected[]

export function linearSpectra(car: LinearCar, { wheelErrorShare }: Vehicle): CarSpectra {
  const responses = car.responses(POINTS_HZ)
  return (excitation) => responses.map((response) => expectedOf(response, excitation, wheelErrorShare))
}

const SETTLING_SECONDS = 4

export interface SteppedRun {
  readonly dampers: readonly DamperHealth[]
  readonly speedKmh: number
  readonly seconds: number
  readonly line: Line
  /** Runs with equal seeds here lie on the same track. */
  readonly trackRandom: Random
  /** Hunting can take minutes to start by itself, so these bogies are thrown sideways. */
  readonly kicked: readonly number[]
}

/** Steps through the whole nonlinear equations, and gives both bogies' densities without the sensors' noise. */
export function steppedSpectra(vehicle: Vehicle, run: SteppedRun, random: Random): Float32Array[] {
  const track = new Track(run.line, run.trackRandom, 0)
  const car = new Car({ ...vehicle, sensorNoise: 0 }, track, 1200, random, { rateHz: DAMPER_RATE_HZ })
  for (const [bogie, health] of run.dampers.entries()) car.dynamics.setDampers(bogie, health)
  for (const bogie of run.kicked) car.dynamics.kick(bogie, 0.7)
  car.run(SETTLING_SECONDS, run.speedKmh)
  const starts = Array.from({ length: run.seconds - 1 }, (_, second) => second * DAMPER_RATE_HZ)
  return car.run(run.seconds, run.speedKmh).map((samples) => spectrum.densities(samples, starts))
}

/** Unit normal noise in which neighbouring bands are correlated, as the taper makes them. */
export function bandNoise(random: Random): Float32Array {
  let last = random.normal()
  return new Float32Array(BAND_COUNT).map((_, band) => {
    const correlation = 0.2 / (BAND_EDGES_HZ[band + 1] - BAND_EDGES_HZ[band])
    return (last = correlation * last + Math.sqrt(1 - correlation ** 2) * random.normal())
  })
}

/** The scatter of a band's level over this many windows is 4.34 dB / √(bandwidth × time). */
export function scatterDb(band: number, windows: number): number {
  return 4.34 / Math.sqrt((BAND_EDGES_HZ[band + 1] - BAND_EDGES_HZ[band] + 0.3) * WINDOW_SECONDS * windows)
}
