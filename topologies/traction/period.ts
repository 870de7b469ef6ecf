import FFT from 'fft.js'
import type { Currents } from './excerpt.ts'

const SIZE = 512
/** Averaging down to about this rate removes most of the switching ripple. 0.2 s of it fits the transform. */
const REDUCED_HZ = 2000
const HIGHEST_HZ = 400
/** A running drive has over a third of its power in one line even at no load, and sensor noise has a few percent. */
const LEAST_COHERENCE = 0.2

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

/** Mean square of the sinusoid of this frequency in the samples, which span whole periods. */
export function powerOfLine(samples: Float32Array, cyclesPerSample: number): number {
  // Goertzel's recurrence.
  const coefficient = 2 * Math.cos(2 * Math.PI * cyclesPerSample)
  let last = 0
  let beforeLast = 0
  for (let index = 0; index < samples.length; index++) {
    const next = samples[index] + coefficient * last - beforeLast
    beforeLast = last
    last = next
  }
  return (
    (2 * Math.max(0, last * last + beforeLast * beforeLast - coefficient * last * beforeLast)) / samples.length ** 2
  )
}
