import FFT from 'fft.js'
import { ModelError } from '../errors.ts'

/** Welch's power spectral density: periodic Hann window, each segment's mean removed, one-sided, per Hz. */
export class Welch {
  readonly binWidthHz: number
  readonly #hop: number
  readonly #window: Float64Array
  readonly #segment: Float64Array
  readonly #spectrum: Float64Array
  readonly #scale: number
  readonly #fft: FFT | undefined

  constructor(rateHz: number, segmentLength: number, overlap: number) {
    this.binWidthHz = rateHz / segmentLength
    this.#hop = segmentLength - overlap
    this.#window = Float64Array.from({ length: segmentLength }, (_, n) => Math.sin((Math.PI * n) / segmentLength) ** 2)
    this.#segment = new Float64Array(segmentLength)
    this.#spectrum = new Float64Array(2 * segmentLength)
    this.#scale = 2 / (rateHz * this.#window.reduce((total, weight) => total + weight * weight, 0))
    this.#fft = Number.isInteger(Math.log2(segmentLength)) ? new FFT(segmentLength) : undefined
  }

  density(samples: ArrayLike<number>): Float64Array {
    const window = this.#window
    const segment = this.#segment
    const spectrum = this.#spectrum
    const length = segment.length
    const count = Math.floor((samples.length - length) / this.#hop) + 1
    if (count < 1) throw new ModelError('short-signal', `A spectrum needs ${length} samples, not ${samples.length}.`)
    const density = new Float64Array((length >> 1) + 1)
    const scale = this.#scale / count
    for (let start = 0; start + length <= samples.length; start += this.#hop) {
      let centre = 0
      for (let n = 0; n < length; n++) centre += samples[start + n]
      centre /= length
      for (let n = 0; n < length; n++) segment[n] = (samples[start + n] - centre) * window[n]
      if (this.#fft) this.#fft.realTransform(spectrum, segment)
      else directTransform(spectrum, segment)
      for (let bin = 0; bin < density.length; bin++) {
        density[bin] += scale * (spectrum[2 * bin] * spectrum[2 * bin] + spectrum[2 * bin + 1] * spectrum[2 * bin + 1])
      }
    }
    // These two have no mirror image to fold in.
    density[0] /= 2
    if (length % 2 === 0) density[length / 2] /= 2
    return density
  }

  /** The power at frequencies from `lowHz` up to but not including `highHz`. */
  bandPower(density: Float64Array, lowHz: number, highHz: number): number {
    const end = Math.min(density.length, Math.ceil(highHz / this.binWidthHz))
    let power = 0
    for (let bin = Math.ceil(lowHz / this.binWidthHz); bin < end; bin++) power += density[bin]
    return power * this.binWidthHz
  }
}

/** For the lengths that the FFT library does not take. */
function directTransform(spectrum: Float64Array, segment: Float64Array): void {
  spectrum.fill(0)
  for (let bin = 0; 2 * bin <= segment.length; bin++) {
    for (let n = 0; n < segment.length; n++) {
      const angle = (2 * Math.PI * bin * n) / segment.length
      spectrum[2 * bin] += segment[n] * Math.cos(angle)
      spectrum[2 * bin + 1] -= segment[n] * Math.sin(angle)
    }
  }
}
