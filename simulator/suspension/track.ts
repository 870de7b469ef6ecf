import FFT from 'fft.js'
import type { Random } from '../../algorithms/random.ts'
import type { Line } from './lines.ts'

const GRID_M = 0.1
const BLOCK_POINTS = 16_384
const FADE_POINTS = 2048
const RING_POINTS = 2 * BLOCK_POINTS
const BIN_WIDTH = 1 / (BLOCK_POINTS * GRID_M)
const FIRST_BIN = Math.ceil(1 / 200 / BIN_WIDTH)
const LAST_BIN = Math.floor(1 / BIN_WIDTH)
/** In lengths of a curve: the distance from one to the next, and the transition at each end. */
const CURVE_LAYOUT = { period: 5, transition: 0.3 }
const ROUGHNESS_WAVES = 24
const ROUGHNESS_STEP_POINTS = 256

const fft = new FFT(BLOCK_POINTS)
const spectrum = new Float64Array(2 * BLOCK_POINTS)
const block = new Float64Array(2 * BLOCK_POINTS)
const fadeIn = Float64Array.from({ length: FADE_POINTS }, (_, n) => Math.sin((Math.PI * (n + 0.5)) / (2 * FADE_POINTS)))

/**
 * An endless track in constant memory. It is laid in blocks of random-phase cosines, which fade into one another at
 * constant power. Only the last 1.5 km or so that were laid can be read.
 */
export class Track {
  /** Alignment and cross-level by turns, in metres. */
  readonly #ring = new Float64Array(2 * RING_POINTS)
  readonly #amplitudes = new Float64Array(2 * (LAST_BIN + 1))
  readonly #roughnessWaves: (readonly [wavenumber: number, phase: number])[]
  readonly #roughnessSpread: number
  readonly #random: Random
  readonly #curves: Line['curves']
  /** The first block's fade-in lies before the origin. */
  #laidPoints = -FADE_POINTS

  /** `roughnessSpread` is the standard deviation of log amplitude over kilometres. */
  constructor(line: Line, random: Random, roughnessSpread: number) {
    this.#random = random
    this.#curves = line.curves
    this.#roughnessSpread = roughnessSpread
    this.#roughnessWaves = Array.from({ length: ROUGHNESS_WAVES }, () => [
      random.uniform(0, (2 * Math.PI) / 1000),
      random.uniform(0, 2 * Math.PI),
    ])
    const lastBin = Math.floor(LAST_BIN / (line.shortestWavelengthM ?? 2))
    for (let bin = FIRST_BIN; bin <= lastBin; bin++) {
      this.#amplitudes[2 * bin] = Math.sqrt(2 * line.alignment(bin * BIN_WIDTH) * BIN_WIDTH)
      this.#amplitudes[2 * bin + 1] = Math.sqrt(2 * line.crossLevel(bin * BIN_WIDTH) * BIN_WIDTH)
    }
  }

  layUpTo(positionM: number): void {
    while (this.#laidPoints < positionM / GRID_M + 3) this.#layBlock()
  }

  /** Writes alignment, cross-level and the cross-level's slope from `out[at]` on. */
  read(positionM: number, out: Float64Array, at: number): void {
    const ring = this.#ring
    const mask = 2 * RING_POINTS - 1
    const exact = positionM * (1 / GRID_M)
    const point = Math.floor(exact)
    const fraction = exact - point
    const here = (2 * point) & mask
    const next = (here + 2) & mask
    // Central differences, because a staircase slope would alias at the integrator's step.
    const slopeHere = ring[next + 1] - ring[(here - 1) & mask]
    const slopeNext = ring[(next + 3) & mask] - ring[here + 1]
    out[at] = ring[here] + fraction * (ring[next] - ring[here])
    out[at + 1] = ring[here + 1] + fraction * (ring[next + 1] - ring[here + 1])
    out[at + 2] = (slopeHere + fraction * (slopeNext - slopeHere)) * (0.5 / GRID_M)
  }

  alignmentAt(positionM: number): number {
    const exact = positionM * (1 / GRID_M)
    const point = Math.floor(exact)
    const here = this.#ring[(2 * point) & (2 * RING_POINTS - 1)]
    return here + (exact - point) * (this.#ring[(2 * point + 2) & (2 * RING_POINTS - 1)] - here)
  }

  /** Writes the curvature, and the lateral acceleration that the cant leaves unbalanced. Curves go left and right by turns. */
  readCurve(positionM: number, speedMs: number, out: Float64Array, at: number): void {
    if (!this.#curves) return
    const { radiusM, lengthM, balancedMs } = this.#curves
    const { period, transition } = CURVE_LAYOUT
    const place = positionM / lengthM
    const share = Math.max(
      0,
      Math.min(1, ((place % period) - (period - 1)) / transition, (period - (place % period)) / transition),
    )
    out[at] = (Math.floor(place / period) % 2 === 0 ? share : -share) / radiusM
    out[at + 1] = out[at] * (speedMs ** 2 - balancedMs ** 2)
  }

  #layBlock(): void {
    // One complex transform gives both: alignment is its real part and cross-level its imaginary part.
    for (let bin = FIRST_BIN; bin <= LAST_BIN; bin++) {
      const alignment = this.#amplitudes[2 * bin] / 2
      const crossLevel = this.#amplitudes[2 * bin + 1] / 2
      const alpha = this.#random.uniform(0, 2 * Math.PI)
      const beta = this.#random.uniform(0, 2 * Math.PI)
      spectrum[2 * bin] = alignment * Math.cos(alpha) - crossLevel * Math.sin(beta)
      spectrum[2 * bin + 1] = alignment * Math.sin(alpha) + crossLevel * Math.cos(beta)
      spectrum[2 * (BLOCK_POINTS - bin)] = alignment * Math.cos(alpha) + crossLevel * Math.sin(beta)
      spectrum[2 * (BLOCK_POINTS - bin) + 1] = crossLevel * Math.cos(beta) - alignment * Math.sin(alpha)
    }
    fft.transform(block, spectrum)
    const ring = this.#ring
    const first = this.#laidPoints
    for (let start = 0; start < BLOCK_POINTS; start += ROUGHNESS_STEP_POINTS) {
      const roughness = this.#roughnessAt(first + start)
      const change = (this.#roughnessAt(first + start + ROUGHNESS_STEP_POINTS) - roughness) / ROUGHNESS_STEP_POINTS
      for (let n = start; n < start + ROUGHNESS_STEP_POINTS; n++) {
        const fromEdge = Math.min(n, BLOCK_POINTS - 1 - n)
        const gain = (roughness + change * (n - start)) * (fromEdge < FADE_POINTS ? fadeIn[fromEdge] : 1)
        const at = 2 * ((first + n) & (RING_POINTS - 1))
        ring[at] = gain * block[2 * n] + (n < FADE_POINTS ? ring[at] : 0)
        ring[at + 1] = gain * block[2 * n + 1] + (n < FADE_POINTS ? ring[at + 1] : 0)
      }
    }
    this.#laidPoints += BLOCK_POINTS - FADE_POINTS
  }

  #roughnessAt(point: number): number {
    let total = 0
    for (const [wavenumber, phase] of this.#roughnessWaves) total += Math.cos(wavenumber * point * GRID_M + phase)
    return Math.exp(this.#roughnessSpread * total * Math.sqrt(2 / ROUGHNESS_WAVES))
  }
}
