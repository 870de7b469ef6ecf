// Three phases as one vector, by Clarke's transform: α = (2a − b − c) / 3 and β = (b − c) / √3. It leaves out what the
// three have in common. A sound drive's vector runs round a circle, once in each electrical period.
import FFT from 'fft.js'
import { FREQUENCY } from './tuning.ts'

export interface SpaceVector {
  /** Plain arrays, since a typed one takes longer to allocate than these take to fill. */
  readonly alpha: readonly number[]
  readonly beta: readonly number[]
  /** Of its points. */
  readonly pointHz: number
}

export type Phasor = readonly [real: number, imaginary: number]

/** Each point is the mean of `block` samples. The last point ends with the last sample. */
export function spaceVectorOf([a, b, c]: readonly Float32Array[], sampleHz: number, block: number): SpaceVector {
  const count = Math.floor(a.length / block)
  const alpha: number[] = Array(count)
  const beta: number[] = Array(count)
  const alphaScale = 1 / (3 * block)
  const betaScale = 1 / (Math.sqrt(3) * block)
  for (let point = 0, index = a.length - count * block; point < count; point++) {
    let sumA = 0
    let sumB = 0
    let sumC = 0
    for (const end = index + block; index < end; index++) {
      sumA += a[index]
      sumB += b[index]
      sumC += c[index]
    }
    alpha[point] = (2 * sumA - sumB - sumC) * alphaScale
    beta[point] = (sumB - sumC) * betaScale
  }
  return { alpha, beta, pointHz: sampleHz / block }
}

/** The vector's mean, which is the currents' DC. */
export function centreOf({ alpha, beta }: SpaceVector, from = 0, to = alpha.length): Phasor {
  let x = 0
  let y = 0
  for (let point = from; point < to; point++) {
    x += alpha[point]
    y += beta[point]
  }
  return [x / (to - from), y / (to - from)]
}

/**
 * The part of the vector v that turns at this frequency: mean((v − mean v) · exp(−j 2π f t)), with t from the vector's
 * first point. At the electrical frequency it is the positive sequence, and at minus that the negative sequence.
 */
export function lineOf(vector: SpaceVector, hz: number, from = 0, to = vector.alpha.length): Phasor {
  const { alpha, beta, pointHz } = vector
  const angle = (2 * Math.PI * hz) / pointHz
  const stepCos = Math.cos(angle)
  const stepSin = Math.sin(angle)
  const [meanAlpha, meanBeta] = centreOf(vector, from, to)
  let cos = Math.cos(angle * from)
  let sin = Math.sin(angle * from)
  let real = 0
  let imaginary = 0
  for (let point = from; point < to; point++) {
    const x = alpha[point] - meanAlpha
    const y = beta[point] - meanBeta
    real += x * cos + y * sin
    imaginary += y * cos - x * sin
    const nextCos = cos * stepCos - sin * stepSin
    sin = sin * stepCos + cos * stepSin
    cos = nextCos
  }
  return [real / (to - from), imaginary / (to - from)]
}

export function sizeOf([real, imaginary]: Phasor): number {
  return Math.sqrt(real * real + imaginary * imaginary)
}

export function ratioOf([a, b]: Phasor, [c, d]: Phasor): Phasor {
  const squared = c * c + d * d
  return [(a * c + b * d) / squared, (b * c - a * d) / squared]
}

/** The RMS of the three phases. */
export function phaseRmsOf({ alpha, beta }: SpaceVector, from = 0, to = alpha.length): number {
  let squares = 0
  for (let point = from; point < to; point++) squares += alpha[point] * alpha[point] + beta[point] * beta[point]
  return Math.sqrt(squares / (2 * (to - from)))
}

/** Zeros pad the points to four times their number where that fits, so that the peak can be interpolated. */
const TRANSFORMS = [128, 256, 512].map((size) => ({
  size,
  fft: new FFT(size),
  points: new Float64Array(2 * size),
  spectrum: new Float64Array(2 * size),
}))

/**
 * The electrical frequency, which is the strongest line of the currents' vector. It is negative in the other direction
 * of travel, and undefined where no line stands out.
 */
export function frequencyOf(currents: readonly Float32Array[], sampleHz: number): number | undefined {
  const largest = TRANSFORMS.at(-1)!
  const block = Math.max(Math.round(sampleHz / FREQUENCY.reducedHz), Math.ceil(currents[0].length / largest.size))
  const vector = spaceVectorOf(currents, sampleHz, block)
  const { alpha, beta, pointHz } = vector
  const count = alpha.length
  const { size, fft, points, spectrum } = TRANSFORMS.find((each) => each.size >= 4 * count) ?? largest
  const [meanAlpha, meanBeta] = centreOf(vector)
  let energy = 0
  points.fill(0, 2 * count)
  for (let point = 0; point < count; point++) {
    const x = (points[2 * point] = alpha[point] - meanAlpha)
    const y = (points[2 * point + 1] = beta[point] - meanBeta)
    energy += x * x + y * y
  }
  fft.transform(spectrum, points)
  // Taking out the mean also takes a share sinc²(cycles) of a slow line. Giving it back keeps short windows unbiased.
  const powerAt = (bin: number): number => {
    const at = 2 * (bin & (size - 1))
    const power = spectrum[at] * spectrum[at] + spectrum[at + 1] * spectrum[at + 1]
    const angle = (Math.PI * Math.abs(bin) * count) / size
    return bin === 0 ? 0 : angle > 3 * Math.PI ? power : power / (1 - (Math.sin(angle) / angle) ** 2)
  }
  const binHz = pointHz / size
  const highestBin = Math.floor(FREQUENCY.highestHz / binHz)
  let peak = 0
  let peakPower = 0
  for (let bin = -highestBin; bin <= highestBin; bin++) {
    const power = powerAt(bin)
    if (power <= peakPower) continue
    peak = bin
    peakPower = power
  }
  if (!(peakPower > Math.max(FREQUENCY.leastShare * count, FREQUENCY.leastOverNoise) * energy)) return undefined
  const [below, top, above] = [powerAt(peak - 1), peakPower, powerAt(peak + 1)].map(Math.sqrt)
  const curvature = 2 * top - below - above
  return (peak + (curvature > 0 ? (above - below) / (2 * curvature) : 0)) * binHz
}
