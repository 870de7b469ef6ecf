// How strongly the evidence accuses one point, after what its neighbour and the load explain.
import { clamp, mean } from '../../algorithms/statistics.ts'
import { CLEAR_STRENGTH } from '../../operators/verdict/assessment.ts'
import { kindOf, neighbourOf } from './channels.ts'
import type { PointEvidence } from './evidence.ts'
import type { WearIndex } from './grader.ts'
import { SLOWEST, type Trend } from './means.ts'
import { BLAME, EVIDENCE } from './tuning.ts'

export interface Accusation {
  /** The rise over the least that opens a fault, at the scale where that is highest. */
  readonly strength: number
  readonly scale: number
  /** The wear index. Without a grader for the point's quantities, their mean rise stands for it. */
  readonly slowRise: number
  /** The highest rise that passes its limit and stands clear of the wear index, or 0. */
  readonly suddenRise: number
  /** Of the point's rise at the slowest scale. */
  readonly deviation: number
  /** Whether its heat would open a fault, were it not put down to load. */
  readonly isExcused: boolean
}

/** The least rise that counts at each scale, given the time that one window stands for. */
export function leastRisesOf(windowMicros: number): number[] {
  const { leastRise, briefRise, briefMicros } = BLAME
  return EVIDENCE.scales.map((scale) => leastRise + briefRise * Math.exp((-scale * windowMicros) / briefMicros))
}

/**
 * A point's quantities are weighted by their precision: u = Σ(uᵢ/σᵢ²) / Σ(1/σᵢ²). Against siblings their
 * errors are independent, so σ² = 1 / Σ(1/σᵢ²). Otherwise rough track moves them together, and σ is their weighted mean.
 * The strength is u / max(5σ, least rise). At the slowest scale the grader's `wear` index stands for u, if there is one.
 * Load excuses heat only until the point is blamed, so a second failure never clears the first.
 */
export function accuse(
  own: PointEvidence,
  points: readonly PointEvidence[],
  { leastRises, wear, isBlamed }: { leastRises: readonly number[]; wear: WearIndex | undefined; isBlamed: boolean },
): Accusation {
  let [strength, strongest, highest, deviation, isExcused] = [0, SLOWEST, 0, 0, false]
  const slow = wear?.value ?? mean(own.trends.map(({ rises }) => rises[SLOWEST]))
  const consider = (rise: number, ratio: number, scale: number): void => {
    if (ratio > strength) [strength, strongest] = [ratio, scale]
    // A worn bearing swings over minutes as far as a sound one, and that is no sudden failure.
    const swing = leastRises[scale] - BLAME.leastRise
    if (ratio >= 1 && rise > slow + BLAME.suddenLead + swing) highest = Math.max(highest, rise)
  }
  for (let scale = 0; scale <= SLOWEST; scale++) {
    const least = leastRises[scale]
    const { rival, lead } = rivalOf(own, points, scale)
    let [total, precision, spreads, doubts, isLoaded] = [0, 0, 0, 0, false]
    for (const trend of own.trends) {
      const { quantity } = trend.channel
      const beside = Math.max(0, (rival && riseIn(rival, quantity, scale)) ?? 0)
      const load = quantity === 'temperature' && !isBlamed ? loadOf(trend, own, points, scale) : 0
      const rise = Math.min(
        trend.ceilings[scale],
        trend.rises[scale] - Math.max(lead > 0 ? BLAME.spill * beside : 0, load),
      )
      // A fault that names the wrong one of two neighbours wastes an inspection, so it waits while they are close.
      const doubt =
        lead > 0 || isBlamed ? 0 : clamp(beside - BLAME.loadShare.beside * trend.rises[scale], 0, BLAME.leastRise / 2)
      const spread = trend.deviations[scale]
      consider(rise - BLAME.loneRise, rise / (Math.max(EVIDENCE.limit * spread, least + BLAME.loneRise) + doubt), scale)
      isExcused ||= load > 0 && trend.rises[scale] >= Math.max(EVIDENCE.limit * spread, least + BLAME.loneRise)
      isLoaded ||= load > least / 2
      // Heat that is put down to load says nothing against the point's other quantities.
      if (load > least / 2 && own.trends.length > 1) continue
      const weight = 1 / (spread * spread)
      precision += weight
      total += weight * rise
      spreads += weight * spread
      doubts += weight * doubt
    }
    deviation = own.trends[0].isAgainstSiblings ? 1 / Math.sqrt(precision) : spreads / precision
    const [rise, doubt] = [total / precision, doubts / precision]
    const isGraded = scale === SLOWEST && wear !== undefined && !isLoaded
    const [size, needed] = isGraded ? [wear.value, Math.max(least, EVIDENCE.limit * wear.deviation)] : [rise, least]
    consider(size, Math.min(size / (needed + doubt), rise / (EVIDENCE.limit * deviation + doubt)), scale)
  }
  // A neighbour that overtakes a blamed point must not clear it.
  if (isBlamed && own.trends.every(({ rises }) => Math.min(...rises.slice(SLOWEST - 1)) >= BLAME.leastRise))
    strength = Math.max(strength, CLEAR_STRENGTH)
  return { strength, scale: strongest, slowRise: slow, suddenRise: highest, deviation, isExcused }
}

function riseIn({ trends }: PointEvidence, quantity: Trend['channel']['quantity'], scale: number): number | undefined {
  for (const trend of trends) if (trend.channel.quantity === quantity) return trend.rises[scale]
  return undefined
}

/** The highest neighbour, and its lead over this point on the quantities that both have, at this scale and the slower. */
function rivalOf(
  own: PointEvidence,
  points: readonly PointEvidence[],
  scale: number,
): { rival?: PointEvidence; lead: number } {
  let rival: PointEvidence | undefined
  let lead = -Infinity
  for (const place of own.point.beside) {
    const other = points[place]
    // A peak or a kurtosis may come from this very bearing, so it never takes the blame in the bearing's place.
    if (other.point.condition === 'anomaly' && own.point.condition === 'wear') continue
    let total = 0
    for (const { channel, rises } of own.trends) {
      for (let at = scale; at <= SLOWEST; at++) total += (riseIn(other, channel.quantity, at) ?? rises[at]) - rises[at]
    }
    if (total > lead) [rival, lead] = [other, total]
  }
  return { rival, lead }
}

/** Only siblings can rule that out, and they must do so for each thermometer under the same load. */
export function mayBeCutOut(own: PointEvidence, points: readonly PointEvidence[]): boolean {
  const isInDoubt = ({ trends }: PointEvidence): boolean =>
    trends.some((trend) => trend.channel.quantity === 'temperature' && (!trend.isAgainstSiblings || trend.mayBeCutOut))
  return isInDoubt(own) || own.point.alike.some((place) => isInDoubt(points[place]))
}

/** The part of a point's heat that the points under the same load show too. Wear heats one bearing, and load heats all. */
function loadOf(heat: Trend, own: PointEvidence, points: readonly PointEvidence[], scale: number): number {
  const rise = heat.rises[scale]
  if (rise <= 0) return 0
  const { apart, beside } = BLAME.loadShare
  const { point } = own
  const kind = kindOf(point.name)
  let [count, total, coolest, similar] = [0, 0, Infinity, 0]
  for (const place of point.alike) {
    const other = riseIn(points[place], 'temperature', scale)
    if (other === undefined) continue
    count++
    total += other
    coolest = Math.min(coolest, other)
    if (other <= beside * rise || beside * other >= rise) continue
    // The other bearing of its shaft shares its grease and cooling, so it shows load only if a drive may be cut out.
    if (points[place].point.name !== neighbourOf(point.name) || mayBeCutOut(own, points))
      similar = Math.max(similar, other)
  }
  // Among three or more of a known kind, the coolest is no neighbour of a worn one.
  const isPlain = kind !== '' && count > 1
  const ofPart = !isPlain ? similar : coolest > apart * rise ? coolest : 0
  const car = heat.carRises[scale]
  // Load on a car shows on all its axle boxes, so two of them that are hot alone are both worn.
  const ofCar = isPlain && kind === 'A' ? Math.min(car, total / count) : car > apart * rise ? car : 0
  return Math.max(ofPart, ofCar)
}
