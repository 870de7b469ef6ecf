import FFT from 'fft.js'
import { mean } from '../../algorithms/statistics.ts'
import type { Currents } from './excerpt.ts'
import { HIGHEST_HZ, LEAST_COHERENCE, REDUCED_HZ } from './tuning.ts'

const SIZE = 512

const transform = new FFT(SIZE)
const vector = new Float64Array(2 * SIZE)
const spectrum = new Float64Array(2 * SIZE)

/** The electrical frequency: the strongest line of the currents' space vector. Undefined where no line stands out. */
export function frequencyOf([a, b, c]: Currents, sampleHz: number): number | undefined {
  const block = Math.max(Math.round(sampleHz / REDUCED_HZ), Math.ceil(a.length / SIZE))
  const count = Math.floor(a.length / block)
  vector.fill(0)
  let meanAlpha = 0
  let meanBeta = 0
  for (let point = 0; point < count; point++) {
    let alpha = 0
    let beta = 0
    for (let index = point * block; index < (point + 1) * block; index++) {
      alpha += 2 * a[index] - b[index] - c[index]
      beta += b[index] - c[index]
    }
    meanAlpha += (vector[2 * point] = alpha) / count
    meanBeta += (vector[2 * point + 1] = Math.sqrt(3) * beta) / count
  }
  let energy = 0
  for (let point = 0; point < count; point++) {
    energy += (vector[2 * point] -= meanAlpha) ** 2 + (vector[2 * point + 1] -= meanBeta) ** 2
  }
  transform.transform(spectrum, vector)
  const binHz = sampleHz / block / SIZE
  const highestBin = Math.floor(HIGHEST_HZ / binHz)
  // Negative bins are the other direction of travel.
  let peak = 0
  for (let bin = -highestBin; bin <= highestBin; bin++) if (powerAt(bin) > powerAt(peak)) peak = bin
  if (!(powerAt(peak) > LEAST_COHERENCE * count * energy)) return undefined
  const [below, top, above] = [peak - 1, peak, peak + 1].map((bin) => Math.sqrt(powerAt(bin)))
  const curvature = 2 * top - below - above
  return Math.abs(peak + (curvature > 0 ? (above - below) / (2 * curvature) : 0)) * binHz
}

function powerAt(bin: number): number {
  const at = 2 * (bin & (SIZE - 1))
  return spectrum[at] * spectrum[at] + spectrum[at + 1] * spectrum[at + 1]
}

/** RMS parts of a sinusoid. Phasors of equally long samples share their reference of phase. */
export type Phasor = readonly [real: number, imaginary: number]

/** The sinusoid of this frequency in the samples, which span whole periods, about a level that would leak into it. */
export function phasorOf(samples: Float32Array, cyclesPerSample: number, level = 0): Phasor {
  // Goertzel's recurrence.
  const angle = 2 * Math.PI * cyclesPerSample
  const coefficient = 2 * Math.cos(angle)
  let last = 0
  let beforeLast = 0
  for (let index = 0; index < samples.length; index++) {
    const next = samples[index] - level - beforeLast + coefficient * last
    beforeLast = last
    last = next
  }
  const scale = Math.SQRT2 / samples.length
  return [scale * (last - Math.cos(angle) * beforeLast), scale * Math.sin(angle) * beforeLast]
}

/** Its mean square. */
export function powerOfLine(samples: Float32Array, cyclesPerSample: number): number {
  const [real, imaginary] = phasorOf(samples, cyclesPerSample)
  return real * real + imaginary * imaginary
}

/** The fundamental of three phases as α and β, which leaves out what the three have in common. */
export function fundamentalOf(phases: readonly Float32Array[], cyclesPerSample: number): [Phasor, Phasor] {
  const [a, b, c] = phases.map((samples) => phasorOf(samples, cyclesPerSample, mean(samples)))
  return [
    [(2 * a[0] - b[0] - c[0]) / 3, (2 * a[1] - b[1] - c[1]) / 3],
    [(b[0] - c[0]) / Math.sqrt(3), (b[1] - c[1]) / Math.sqrt(3)],
  ]
}

/** The fundamental's negative sequence over its positive one, in either direction of travel. */
export function unbalanceOf(currents: Currents, cyclesPerSample: number): number {
  const [alpha, beta] = fundamentalOf(currents, cyclesPerSample)
  const sequences = [1, -1].map((turn) => Math.hypot(alpha[0] - turn * beta[1], alpha[1] + turn * beta[0]))
  return Math.min(...sequences) / Math.max(...sequences)
}
