import FFT from 'fft.js'

export interface Transform {
  readonly fft: FFT
  /** Room for `size` complex numbers, shared by all callers of this size. */
  readonly input: Float64Array
  readonly output: Float64Array
}

const transforms = new Map<number, Transform>()

/** The transform of the least power of two that holds this many samples, with its input cleared. */
export function transformFor(samples: number): Transform {
  const size = 2 ** Math.max(2, Math.ceil(Math.log2(samples)))
  if (!transforms.has(size)) {
    transforms.set(size, { fft: new FFT(size), input: new Float64Array(2 * size), output: new Float64Array(2 * size) })
  }
  const transform = transforms.get(size)!
  transform.input.fill(0)
  return transform
}

/** |X(k)|² of the first bins of a transform's output. */
export function powersOf(output: Float64Array, bins: number): Float32Array {
  const powers = new Float32Array(bins)
  for (let bin = 0; bin < bins; bin++)
    powers[bin] = output[2 * bin] * output[2 * bin] + output[2 * bin + 1] * output[2 * bin + 1]
  return powers
}

/** Keeps the floor of a silent signal above zero. */
const LEAST_POWER = 1e-30
const READINGS_PER_MEDIAN = 65
const readings = new Float64Array(READINGS_PER_MEDIAN)

/**
 * The mean that noise alone would give each bin of a power spectrum. Such a bin is exponentially distributed, so its
 * mean is the median over ln 2, and lines hardly move a median. Medians are `width` bins wide, and joined by straight lines.
 */
export function noiseFloorOf(powers: Float32Array, width: number): Float32Array {
  const floor = new Float32Array(powers.length)
  const blocks = Math.max(1, Math.floor(powers.length / width))
  const step = powers.length / blocks
  let [from, before] = [0, Number.NaN]
  for (let block = 0; block < blocks; block++) {
    for (let index = 0; index < READINGS_PER_MEDIAN; index++) {
      readings[index] = powers[Math.floor((block + (index + 0.5) / READINGS_PER_MEDIAN) * step)]
    }
    const level = middleOf(readings) / Math.LN2 + LEAST_POWER
    const to = Math.round((block + 0.5) * step)
    if (block === 0) before = level
    for (let bin = from; bin < to; bin++) floor[bin] = before + ((level - before) * (bin - from)) / (to - from)
    from = to
    before = level
  }
  return floor.fill(before, from)
}

/** The median of an odd number of values, by Hoare's selection. It reorders them. */
function middleOf(values: Float64Array): number {
  const middle = values.length >> 1
  for (let low = 0, high = values.length - 1; low < high;) {
    const pivot = values[middle]
    let up = low
    let down = high
    while (up <= down) {
      while (values[up] < pivot) up++
      while (values[down] > pivot) down--
      if (up > down) break
      const held = values[up]
      values[up++] = values[down]
      values[down--] = held
    }
    if (down < middle) low = up
    if (up > middle) high = down
  }
  return values[middle]
}
