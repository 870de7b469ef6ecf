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
  readonly #transform: Float64Array
  readonly #powers: Float64Array
  /** In bins, where bin k reaches from k to k + 1. */
  readonly #edges: readonly number[]
  readonly #rateHz: number

  /** A band above half the rate gets no power. */
  constructor(length: number, rateHz: number, edgesHz: readonly number[]) {
    const size = 2 ** Math.ceil(Math.log2(length))
    this.#taper = Float64Array.from({ length }, (_, n) => Math.sin((Math.PI * (n + 0.5)) / length))
    this.#fft = new FFT(size)
    this.#padded = new Float64Array(size)
    this.#transform = new Float64Array(2 * size)
    this.#edges = edgesHz.map((hz) => (hz * size) / rateHz + 0.5)
    this.#powers = new Float64Array(Math.min(size / 2, Math.ceil(this.#edges.at(-1)!)))
    this.#rateHz = rateHz
  }

  /** Averages the segments that begin at these samples, each without its mean. The density is one-sided. */
  densities(signal: Float32Array, starts: readonly number[]): Float32Array {
    const [taper, padded, transform, powers] = [this.#taper, this.#padded, this.#transform, this.#powers.fill(0)]
    const { length } = taper
    for (const start of starts) {
      let level = 0
      for (let n = 0; n < length; n++) level += signal[start + n]
      level /= length
      for (let n = 0; n < length; n++) padded[n] = (signal[start + n] - level) * taper[n]
      this.#fft.realTransform(transform, padded)
      for (let bin = 0; bin < powers.length; bin++)
        powers[bin] += transform[2 * bin] * transform[2 * bin] + transform[2 * bin + 1] * transform[2 * bin + 1]
    }
    const scale = 4 / (this.#rateHz * length * starts.length)
    const densities = new Float32Array(this.#edges.length - 1)
    for (let band = 0; band < densities.length; band++) {
      const low = this.#edges[band]
      const high = this.#edges[band + 1]
      let total = 0
      for (let bin = Math.floor(low); bin < high && bin < powers.length; bin++)
        total += powers[bin] * (Math.min(high, bin + 1) - Math.max(low, bin))
      densities[band] = (scale * total) / (high - low)
    }
    return densities
  }
}
