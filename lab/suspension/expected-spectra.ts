// The band densities that a car would show on average, and the scatter about them of an average over a few minutes.
import type { Random } from '../../algorithms/random.ts'
import { Car } from '../../simulator/suspension/car.ts'
import type { Response } from '../../simulator/suspension/linear.ts'
import type { Line } from '../../simulator/suspension/lines.ts'
import { Track } from '../../simulator/suspension/track.ts'
import type { DamperHealth, Vehicle } from '../../simulator/suspension/vehicle.ts'
import { DELAY_BANDS } from '../../topologies/suspension/tuning.ts'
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
export const POINTS_HZ = [0.25]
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
  const shares = tones[0].map((_, band) => ((tones[0][band] + tones[1][band] + tones[2][band]) * widthHz) / 3)
  const counts = (share: number): boolean => share > 1e-6
  return { shares, first: shares.findIndex(counts), last: shares.findLastIndex(counts) }
})

/** A sensor's densities without its noise, and the part of them that other bogies on this track do not share. */
export interface Expected {
  readonly densities: Float32Array
  readonly unshared: Float32Array
}

export interface ExpectedCar {
  readonly bogies: Expected[]
  /** The leading bogie's cross-spectrum with the trailing one, in the form of a coherency. Zero if they hunt. */
  readonly cross: Float32Array
}

/** The line's alignment and cross-level at each point, as densities in time. */
export function excitationOf(line: Line, speedKmh: number): Float64Array[] {
  const speedMs = speedKmh / 3.6
  const highestHz = speedMs / (line.shortestWavelengthM ?? 2)
  return [line.alignment, line.crossLevel].map((density) =>
    Float64Array.from(POINTS_HZ, (hz) => (hz > highestHz ? 0 : density(hz / speedMs) / speedMs)),
  )
}

function addPoint(bands: Float32Array, from: number, point: number, density: number): void {
  const { shares, first, last } = LEAKAGE[point]
  for (let band = Math.max(0, first); band <= last; band++) bands[from + band] += density * shares[band]
}

/** Sensors at opposite ends of their frames are up to this much nearer or further apart than the bogies are. */
const MOST_SENSOR_OFFSET_M = 3.2

/** What the `delay` step would add to the time between the bogies' centres. */
function offsetSecondsOf(phases: Float64Array, speedKmh: number): number {
  const [lowHz, highHz] = speedKmh < DELAY_BANDS.fastFromKmh ? DELAY_BANDS.slowHz : DELAY_BANDS.fastHz
  const mostSeconds = (3.6 * MOST_SENSOR_OFFSET_M) / speedKmh
  const topHz = Math.min(highHz, speedKmh / 7.2)
  let best = { seconds: 0, size: 0 }
  for (let seconds = -mostSeconds; seconds < mostSeconds; seconds += 0.1 / highHz) {
    let fit = 0
    for (let point = 0; POINTS_HZ[point] < topHz; point++) {
      const hz = POINTS_HZ[point]
      if (hz >= lowHz) fit += (POINTS_HZ[point + 1] - hz) * Math.cos(phases[point] - 2 * Math.PI * hz * seconds)
    }
    if (Math.abs(fit) > best.size) best = { seconds, size: Math.abs(fit) }
  }
  return best.seconds
}

/** For a line's excitation, and the share of its alignment error that each wheelset meets alone. */
export type CarSpectra = (excitation: Float64Array[], wheelErrorShare: number) => ExpectedCar

export function linearSpectra(responses: readonly Response[], speedKmh: number): CarSpectra {
  const [leading, trailing] = responses
  const phasesOf = (input: 'alignment' | 'crossLevel'): Float64Array =>
    leading[`${input}Phase`].map((phase, point) => phase - trailing[`${input}Phase`][point])
  const offsetSeconds = offsetSecondsOf(phasesOf('alignment'), speedKmh)
  const [ofAlignment, ofCrossLevel] = (['alignment', 'crossLevel'] as const).map((input) =>
    [Math.cos, Math.sin].map((partOf) =>
      phasesOf(input).map(
        (phase, point) =>
          Math.sqrt(leading[input][point] * trailing[input][point]) *
          partOf(phase - 2 * Math.PI * POINTS_HZ[point] * offsetSeconds),
      ),
    ),
  )
  return ([alignment, crossLevel], wheelErrorShare) => {
    const bogies = responses.map(() => ({
      densities: new Float32Array(BAND_COUNT),
      unshared: new Float32Array(BAND_COUNT),
    }))
    const cross = new Float32Array(2 * BAND_COUNT)
    for (let point = 0; point < POINTS_HZ.length && alignment[point] > 0; point++) {
      for (let side = 0; side < 2; side++) {
        const response = responses[side]
        const own = wheelErrorShare ** 2 * response.wheelError[point] * alignment[point]
        const shared = response.alignment[point] * alignment[point] + response.crossLevel[point] * crossLevel[point]
        addPoint(bogies[side].densities, 0, point, own + shared)
        addPoint(bogies[side].unshared, 0, point, own)
        addPoint(
          cross,
          side * BAND_COUNT,
          point,
          ofAlignment[side][point] * alignment[point] + ofCrossLevel[side][point] * crossLevel[point],
        )
      }
    }
    return { bogies, cross }
  }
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

const WIDTHS_HZ = BAND_EDGES_HZ.slice(1).map((highHz, band) => highHz - BAND_EDGES_HZ[band])

/** Unit normal noise in which neighbouring bands are correlated, as the taper makes them. */
export function bandNoise(random: Random): Float32Array {
  const noise = new Float32Array(BAND_COUNT)
  for (let band = 0, last = random.normal(); band < BAND_COUNT; band++) {
    const correlation = 0.2 / WIDTHS_HZ[band]
    noise[band] = last = correlation * last + Math.sqrt(1 - correlation ** 2) * random.normal()
  }
  return noise
}

/** The scatter of a band's power over this many windows, as a share, is 1 / √(bandwidth × time). */
export function scatterOf(band: number, windows: number): number {
  return 1 / Math.sqrt((WIDTHS_HZ[band] + 0.3) * WINDOW_SECONDS * windows)
}
