// The coherency of a bogie with its sibling on the same track: in each band, a complex number whose size says how alike
// they move and whose phase says how far this one is ahead. Levels alone confuse a weak lateral damper with a weak yaw
// damper or softer bushes, and phase helps to part them. An array holds the real parts, and then the imaginary.
import { BAND_CENTRES_HZ, BAND_COUNT, bandSpectrumAt, DAMPER_RATE_HZ, SEGMENT_SECONDS } from './spectra.ts'

const spectrum = bandSpectrumAt(DAMPER_RATE_HZ)
const SEGMENT_SAMPLES = SEGMENT_SECONDS * DAMPER_RATE_HZ

/** Of one window at 100 Hz, in which the sibling meets the track this much later. Null if they share too little of it. */
export function coherencyOf(own: Float32Array, sibling: Float32Array, delaySeconds: number): Float32Array | null {
  const lag = Math.round(delaySeconds * DAMPER_RATE_HZ)
  const room = own.length - Math.abs(lag) - SEGMENT_SAMPLES
  if (room < 0) return null
  const starts = [0, room >> 1, room].map((start) => start + Math.max(0, -lag))
  return spectrum.coherency(own, sibling, starts, lag)
}

/** As the sibling sees it. */
export function mirrored(coherency: Float32Array): Float32Array {
  const result = coherency.slice()
  for (let at = BAND_COUNT; at < result.length; at++) result[at] = -result[at]
  return result
}

/** The first times the second's conjugate, whose phase is the difference of theirs. */
export function against(first: Float32Array, second: Float32Array): Float32Array {
  const result = new Float32Array(2 * BAND_COUNT)
  for (let re = 0, im = BAND_COUNT; re < BAND_COUNT; re++, im++) {
    result[re] = first[re] * second[re] + first[im] * second[im]
    result[im] = first[im] * second[re] - first[re] * second[im]
  }
  return result
}

const STEP_SECONDS = 0.004
/** In steps. From one window to the next the speed's rounding moves the delay. Over days it may move by half a cycle. */
export const REACH = { near: 5, far: 40 } as const

function turnOf(seconds: number): Float32Array {
  const turn = new Float32Array(2 * BAND_COUNT)
  for (let band = 0; band < BAND_COUNT; band++) {
    turn[band] = Math.cos(2 * Math.PI * BAND_CENTRES_HZ[band] * seconds)
    turn[BAND_COUNT + band] = Math.sin(2 * Math.PI * BAND_CENTRES_HZ[band] * seconds)
  }
  return turn
}
const TURNS = Array.from({ length: 2 * REACH.far + 1 }, (_, at) => turnOf((at - REACH.far) * STEP_SECONDS))
const fits = new Float64Array(TURNS.length)
/** Of two signals that are the same. */
export const IN_STEP = turnOf(0)

/** Takes out the delay by which it best fits the reference, since a clock or the speed's error could have caused that. */
export function alignedTo(reference: Float32Array, coherency: Float32Array, reach: number = REACH.far): Float32Array {
  const difference = against(coherency, reference)
  const [first, last] = [REACH.far - reach, REACH.far + reach]
  let best = first
  for (let at = first; at <= last; at++) {
    const turn = TURNS[at]
    let fit = 0
    for (let index = 0; index < turn.length; index++) fit += difference[index] * turn[index]
    fits[at] = fit
    if (fit > fits[best]) best = at
  }
  const bend = best > first && best < last ? fits[best - 1] - 2 * fits[best] + fits[best + 1] : 0
  const vertex = bend < 0 ? (fits[best - 1] - fits[best + 1]) / (2 * bend) : 0
  return against(coherency, turnOf((best + vertex - REACH.far) * STEP_SECONDS))
}
