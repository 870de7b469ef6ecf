import FFT from 'fft.js'

/**
 * Mean spectral density in bands, from segments of one length at any rate. The taper is a half sine, whose squares add up
 * to one when segments overlap by half. Every sample then counts alike, so a long average hardly depends on where the
 * segments begin, and two sensors can be compared without aligning them.
 */
export class BandSpectrum {
  readonly #taper: Float64Array
  readonly #fft: FFT
  readonly #padded: Float64Array
  readonly #transforms: readonly Float64Array[]
  readonly #bins: readonly Float64Array[]
  /** In bins, where bin k reaches from k to k + 1. */
  readonly #edges: readonly number[]
  readonly #rateHz: number

  /** A band above half the rate gets no power. */
  constructor(length: number, rateHz: number, edgesHz: readonly number[]) {
    const size = 2 ** Math.ceil(Math.log2(length))
    this.#taper = Float64Array.from({ length }, (_, n) => Math.sin((Math.PI * (n + 0.5)) / length))
    this.#fft = new FFT(size)
    this.#padded = new Float64Array(size)
    this.#transforms = [0, 1].map(() => new Float64Array(2 * size))
    this.#edges = edgesHz.map((hz) => (hz * size) / rateHz + 0.5)
    this.#bins = [0, 1, 2, 3].map(() => new Float64Array(Math.min(size / 2, Math.ceil(this.#edges.at(-1)!))))
    this.#rateHz = rateHz
  }

  /** Averages the segments that begin at these samples, each without its mean. The density is one-sided. */
  densities(signal: Float32Array, starts: readonly number[]): Float32Array {
    const [transform, powers] = [this.#transforms[0], this.#bins[0].fill(0)]
    for (const start of starts) {
      this.#transformInto(transform, signal, start)
      for (let bin = 0; bin < powers.length; bin++)
        powers[bin] += transform[2 * bin] * transform[2 * bin] + transform[2 * bin + 1] * transform[2 * bin + 1]
    }
    const scale = 4 / (this.#rateHz * this.#taper.length * starts.length)
    const densities = new Float32Array(this.#edges.length - 1)
    for (let band = 0; band < densities.length; band++) densities[band] = scale * this.#meanIn(band, powers)
    return densities
  }

  /**
   * Each band's cross-spectrum over the root of both powers: the real parts, and then the imaginary. The phase is how far
   * the first signal is ahead of the second, whose segments begin `lag` samples later.
   */
  coherency(first: Float32Array, second: Float32Array, starts: readonly number[], lag: number): Float32Array {
    const [x, y] = this.#transforms
    const [firstPowers, secondPowers, real, imaginary] = this.#bins.map((bins) => bins.fill(0))
    for (const start of starts) {
      this.#transformInto(x, first, start)
      this.#transformInto(y, second, start + lag)
      for (let bin = 0, at = 0; bin < real.length; bin++, at += 2) {
        firstPowers[bin] += x[at] * x[at] + x[at + 1] * x[at + 1]
        secondPowers[bin] += y[at] * y[at] + y[at + 1] * y[at + 1]
        real[bin] += x[at] * y[at] + x[at + 1] * y[at + 1]
        imaginary[bin] += x[at + 1] * y[at] - x[at] * y[at + 1]
      }
    }
    const bands = this.#edges.length - 1
    const coherency = new Float32Array(2 * bands)
    for (let band = 0; band < bands; band++) {
      const size = Math.sqrt(this.#meanIn(band, firstPowers) * this.#meanIn(band, secondPowers)) || 1
      coherency[band] = this.#meanIn(band, real) / size
      coherency[bands + band] = this.#meanIn(band, imaginary) / size
    }
    return coherency
  }

  #transformInto(transform: Float64Array, signal: Float32Array, start: number): void {
    const taper = this.#taper
    const padded = this.#padded
    const { length } = taper
    let level = 0
    for (let n = 0; n < length; n++) level += signal[start + n]
    level /= length
    for (let n = 0; n < length; n++) padded[n] = (signal[start + n] - level) * taper[n]
    this.#fft.realTransform(transform, padded)
  }

  #meanIn(band: number, bins: Float64Array): number {
    const low = this.#edges[band]
    const high = this.#edges[band + 1]
    let total = 0
    for (let bin = Math.floor(low); bin < high && bin < bins.length; bin++)
      total += bins[bin] * (Math.min(high, bin + 1) - Math.max(low, bin))
    return total / (high - low)
  }
}
