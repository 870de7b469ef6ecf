// Fading means of one channel's rise at several time scales, and how far a healthy channel's would stray.
import { fade } from '../../algorithms/fading-mean.ts'
import type { PointChannel } from './channels.ts'
import { type Departure, despiked, riseOfKelvin } from './normal.ts'
import type { Comparison } from './own-baseline.ts'
import { BLAME, DRAUGHT, EVIDENCE, SIBLINGS } from './tuning.ts'

const { scales } = EVIDENCE
export const SLOWEST = scales.length - 1

/**
 * A channel's state is one array. It has a block for its rise, one for its rise against the duty alone, and one for its
 * car's rise. A block holds the means by scale, the faded doubts by scale, and the last rise.
 */
const [DOUBTS, LAST, BLOCK] = [scales.length, 2 * scales.length, 2 * scales.length + 1]
const [OWN, PAST, CAR] = [0, BLOCK, 2 * BLOCK]
/** After them come the trend's three lists, and the windows since they were worked out. */
const [SHOWN, CEILINGS, DEVIATIONS, QUIET] = [0, 1, 2, 3].map((list) => 3 * BLOCK + list * scales.length)

/** The means of a channel that has long stood at these rises. */
export function meansAt(rise: number, pastRise: number): Float32Array {
  const means = new Float32Array(QUIET + 1).fill(rise, OWN, OWN + DOUBTS).fill(pastRise, PAST, PAST + DOUBTS)
  ;[means[OWN + LAST], means[PAST + LAST], means[QUIET]] = [rise, pastRise, EVIDENCE.staleWindows]
  return means
}

/** One channel's evidence. The lists are by scale. */
export interface Trend {
  readonly channel: PointChannel
  readonly rises: readonly number[]
  /** The most that can count, given the quick mean and, with few siblings, the part's own past. */
  readonly ceilings: readonly number[]
  /** Of a healthy channel, widened so that they can be read as normal deviations. */
  readonly deviations: readonly number[]
  readonly carRises: readonly number[]
  /** The lasting rise against its own past, less its noise, and the part of that which its reference shows too. */
  readonly pastRise: number
  readonly sharedRise: number
  /** How much of those the season could explain, or other duty that the baseline did not hold. */
  readonly unseenRise: number
  /** Whether a cut-out drive may explain it: its siblings run far below its own past, or its baseline saw one. */
  readonly mayBeCutOut: boolean
  readonly isAgainstSiblings: boolean
}

/** Returns whether the window says anything of the channel. */
export function take(
  means: Float32Array,
  comparison: Comparison,
  { quantity }: PointChannel,
  windowMicros: number,
): boolean {
  const { departure, past, carRise } = comparison
  const witness = comparison.isDisputable ? past : undefined
  // The only sibling runs cold, so its drive is cut out and this one does the work of both.
  if (witness && quantity === 'temperature' && departure.rise - witness.rise > 2 * EVIDENCE.greatestStep) return false
  advance(means, OWN, departure.rise, departure.doubt)
  if (past) advance(means, PAST, past.rise, past.doubt)
  if (quantity === 'temperature') advance(means, CAR, carRise, 0)
  const noiseAt = (scale: number): number =>
    witness ? SIBLINGS.witness.deviations * Math.sqrt(varianceOf(means, PAST, scale, witness)) : Infinity
  const fallen = Math.max(0, means[OWN + SLOWEST] - means[PAST + SLOWEST] - noiseAt(SLOWEST))
  for (let scale = 0; scale < scales.length; scale++) {
    const noise = noiseAt(scale)
    means[SHOWN + scale] = Math.min(means[OWN + scale] - fallen, means[PAST + scale] + noise)
    means[CEILINGS + scale] = witness ? SIBLINGS.witness.slope * Math.max(0, means[PAST + scale] - noise) : Infinity
    const { variances, widenings } = departure.spread
    const deviation = Math.sqrt(widenings[scale] ** 2 * variances[scale] + means[OWN + DOUBTS + scale])
    const draughtKelvin = DRAUGHT.kelvin * Math.exp((-scales[scale] * windowMicros) / DRAUGHT.lastsMicros)
    const draught =
      quantity === 'temperature' ? riseOfKelvin(draughtKelvin, departure.heatingKelvin) / EVIDENCE.limit : 0
    means[DEVIATIONS + scale] = Math.max(deviation, draught, EVIDENCE.leastDeviation)
    // Wear does not heal. A rise that the quick mean no longer shows has passed, although the slow ones remember it.
    const present = scale > 1 ? means[OWN + 1] + EVIDENCE.limit * means[DEVIATIONS + 1] : Infinity
    means[CEILINGS + scale] = Math.min(means[CEILINGS + scale], present)
  }
  means[QUIET] = 0
  return true
}

/** u ← u + (r − u) / scale */
function advance(means: Float32Array, block: number, rise: number, doubt: number): void {
  const steady = despiked(rise, means[block + LAST])
  means[block + LAST] = rise
  for (let scale = 0; scale < scales.length; scale++) {
    means[block + scale] = fade(means[block + scale], steady, 1 / scales[scale])
    means[block + DOUBTS + scale] = fade(means[block + DOUBTS + scale], doubt, 1 / scales[scale])
  }
}

function varianceOf(means: Float32Array, block: number, scale: number, { spread }: Departure): number {
  return spread.variances[scale] + means[block + DOUBTS + scale]
}

export function trendOf(means: Float32Array, channel: PointChannel, comparison: Comparison | undefined): Trend {
  const listAt = (from: number): number[] => [means[from], means[from + 1], means[from + 2], means[from + 3]]
  const isAgainstSiblings = comparison?.reference === 'siblings'
  const past = comparison?.past
  const sureAt = (scale: number): number => (past ? means[PAST + scale] - Math.sqrt(past.spread.variances[scale]) : 0)
  return {
    channel,
    rises: listAt(SHOWN),
    ceilings: listAt(CEILINGS),
    deviations: listAt(DEVIATIONS),
    carRises: listAt(CAR),
    pastRise: Math.max(sureAt(SLOWEST), sureAt(SLOWEST - 1) - BLAME.briefRise),
    sharedRise: sureAt(SLOWEST) - Math.max(0, means[OWN + SLOWEST]),
    unseenRise: EVIDENCE.limit * Math.sqrt(means[PAST + DOUBTS + SLOWEST]),
    mayBeCutOut:
      isAgainstSiblings &&
      (comparison.wasUnlike || means[OWN + SLOWEST] > Math.max(BLAME.leastRise, 2 * means[PAST + SLOWEST])),
    isAgainstSiblings,
  }
}

/** Counts a window that said nothing of the channel, and returns whether its means are now too old to judge. */
export function skip(means: Float32Array): boolean {
  return ++means[QUIET] > EVIDENCE.staleWindows
}
