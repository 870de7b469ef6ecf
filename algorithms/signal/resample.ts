/** The filter reaches this many output samples to either side, which is also a stream's delay. */
export const REACH_OUTPUT_SAMPLES = 10
const KAISER_BETA = 5
const TABLE_STEPS = 512

function besselI0(x: number): number {
  let total = 1
  for (let k = 1, term = 1; term > 1e-17; k++) total += term *= (x / (2 * k)) ** 2
  return total
}

/** One side of a Kaiser-windowed sinc of unit area: the filter of scipy's `resample_poly`, as a function of time. */
const KERNEL = ((): Float64Array => {
  const end = REACH_OUTPUT_SAMPLES * TABLE_STEPS
  const shape = Float64Array.from({ length: end + 2 }, (_, step) => {
    if (step >= end) return 0
    const angle = (Math.PI * step) / TABLE_STEPS
    return (step === 0 ? 1 : Math.sin(angle) / angle) * besselI0(KAISER_BETA * Math.sqrt(1 - (step / end) ** 2))
  })
  const area = (2 * shape.reduce((total, value) => total + value) - shape[0]) / TABLE_STEPS
  return shape.map((value) => value / area)
})()

/**
 * The signal at a fractional index, without what a rate `ratio` times lower could not hold. The rates need have no
 * common divisor. The signal is zero outside the array.
 */
export function resampleAt(samples: ArrayLike<number>, position: number, ratio: number): number {
  if (ratio === 1 && Number.isInteger(position)) return samples[position] ?? 0
  const width = Math.max(1, ratio)
  const last = Math.min(samples.length - 1, Math.floor(position + REACH_OUTPUT_SAMPLES * width))
  const stepsPerSample = TABLE_STEPS / width
  let total = 0
  for (let index = Math.max(0, Math.ceil(position - REACH_OUTPUT_SAMPLES * width)); index <= last; index++) {
    const exact = Math.abs(index - position) * stepsPerSample
    const step = exact | 0
    total += samples[index] * (KERNEL[step] + (exact - step) * (KERNEL[step + 1] - KERNEL[step]))
  }
  return total / width
}
