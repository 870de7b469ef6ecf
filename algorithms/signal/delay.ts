import FFT from 'fft.js'

export interface Delay {
  /** By how many samples the second signal follows the first. Negative if it leads. */
  readonly samples: number
  /** From -1 to 1. Near 0 for unrelated signals, and negative if one is inverted. */
  readonly agreement: number
}

/**
 * Finds the delay between two signals by cross-correlation with the phase transform (Knapp and Carter, 1976). Every
 * frequency in the band counts alike, so a strong resonance cannot pull the answer a whole cycle off.
 */
export class DelayFinder {
  readonly #fft: FFT
  readonly #time: Float64Array
  readonly #spectrum: Float64Array
  readonly #cross: Float64Array
  /** Without it a strong tone leaks into every bin, and the phase transform then hears nothing else. */
  readonly #taper: Float64Array
  readonly #firstBin: number
  readonly #lastBin: number

  /** It reads the first `length` samples, a power of two. The band is in cycles per sample. */
  constructor(length: number, low: number, high: number) {
    this.#fft = new FFT(length)
    this.#time = new Float64Array(2 * length)
    this.#spectrum = new Float64Array(2 * length)
    this.#cross = new Float64Array(2 * length)
    this.#taper = Float64Array.from(
      { length },
      (_, n) => Math.sin(Math.PI * Math.min(0.25, n / length, 1 - n / length) * 2) ** 2,
    )
    this.#firstBin = Math.ceil(low * length)
    this.#lastBin = Math.floor(high * length)
  }

  /** The best delay, of either sign, whose size lies between `least` and `most` samples. */
  find(first: Float32Array, second: Float32Array, least: number, most: number): Delay {
    const time = this.#time
    const spectrum = this.#spectrum
    const length = this.#fft.size
    // Both go through one complex transform, and symmetry separates them.
    for (let n = 0; n < length; n++) {
      time[2 * n] = first[n] * this.#taper[n]
      time[2 * n + 1] = second[n] * this.#taper[n]
    }
    this.#fft.transform(spectrum, time)
    for (let bin = this.#firstBin; bin <= this.#lastBin; bin++) {
      const mirror = 2 * (length - bin)
      const firstReal = spectrum[2 * bin] + spectrum[mirror]
      const firstImaginary = spectrum[2 * bin + 1] - spectrum[mirror + 1]
      const secondReal = spectrum[2 * bin + 1] + spectrum[mirror + 1]
      const secondImaginary = spectrum[mirror] - spectrum[2 * bin]
      const real = firstReal * secondReal + firstImaginary * secondImaginary
      const imaginary = firstImaginary * secondReal - firstReal * secondImaginary
      const weight = 1 / (Math.sqrt(real * real + imaginary * imaginary) + Number.EPSILON)
      this.#cross[2 * bin] = real * weight
      this.#cross[2 * bin + 1] = imaginary * weight
    }
    this.#fft.transform(time, this.#cross)
    const at = (lag: number): number => time[2 * (lag & (length - 1))]
    let best = least
    for (let lag = -most; lag <= most; lag++) {
      if (Math.abs(lag) >= least && Math.abs(at(lag)) > Math.abs(at(best))) best = lag
    }
    const vertex = (at(best - 1) - at(best + 1)) / (2 * (at(best - 1) - 2 * at(best) + at(best + 1)))
    return {
      samples: best + (Math.abs(vertex) <= 0.5 ? vertex : 0),
      agreement: at(best) / (this.#lastBin - this.#firstBin + 1),
    }
  }
}
