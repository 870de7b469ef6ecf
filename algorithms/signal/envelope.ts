/** Samples, or the middles of runs of equal samples, with a lower neighbour on both sides. */
export function findPeaks(samples: ArrayLike<number>): number[] {
  const peaks: number[] = []
  for (let first = 1; first < samples.length - 1; first++) {
    if (samples[first] <= samples[first - 1]) continue
    let last = first
    while (last + 1 < samples.length && samples[last + 1] === samples[first]) last++
    if (last + 1 < samples.length && samples[last + 1] < samples[first]) peaks.push((first + last) >> 1)
    first = last
  }
  return peaks
}

/** A shape-preserving cubic (PCHIP) through the peaks, held level beyond the outer ones. With no peak, the input. */
export function upperEnvelope(samples: ArrayLike<number>): Float64Array {
  const envelope = Float64Array.from(samples)
  const peaks = findPeaks(samples)
  if (peaks.length === 0) return envelope
  const lastPeak = peaks[peaks.length - 1]
  envelope.fill(samples[peaks[0]], 0, peaks[0]).fill(samples[lastPeak], lastPeak)
  const widths = peaks.slice(1).map((peak, index) => peak - peaks[index])
  const secants = widths.map((width, index) => (samples[peaks[index + 1]] - samples[peaks[index]]) / width)
  for (let index = 0; index < widths.length; index++) {
    const width = widths[index]
    const left = slopeAt(index, widths, secants)
    const right = slopeAt(index + 1, widths, secants)
    const square = (3 * secants[index] - 2 * left - right) / width
    const cube = (left + right - 2 * secants[index]) / (width * width)
    for (let step = 1; step < width; step++) {
      envelope[peaks[index] + step] = samples[peaks[index]] + step * (left + step * (square + step * cube))
    }
  }
  return envelope
}

function slopeAt(knot: number, widths: readonly number[], secants: readonly number[]): number {
  if (widths.length === 1) return secants[0]
  if (knot === 0) return endSlope(widths[0], widths[1], secants[0], secants[1])
  if (knot === widths.length) return endSlope(widths[knot - 1], widths[knot - 2], secants[knot - 1], secants[knot - 2])
  if (secants[knot - 1] * secants[knot] <= 0) return 0
  const before = 2 * widths[knot] + widths[knot - 1]
  const after = widths[knot] + 2 * widths[knot - 1]
  return (before + after) / (before / secants[knot - 1] + after / secants[knot])
}

/** The three-point formula, limited so that the curve cannot overshoot. */
function endSlope(outerWidth: number, innerWidth: number, outer: number, inner: number): number {
  const slope = ((2 * outerWidth + innerWidth) * outer - outerWidth * inner) / (outerWidth + innerWidth)
  if (Math.sign(slope) !== Math.sign(outer)) return 0
  return Math.sign(outer) !== Math.sign(inner) && Math.abs(slope) > 3 * Math.abs(outer) ? 3 * outer : slope
}
