// A rise that several points share, so that no bearing is blamed for it. It gets one notice.
import { mean } from '../../algorithms/statistics.ts'
import { carOf } from '../../operators/item.ts'
import type { Limit } from '../../operators/limits/settings.ts'
import { CLEAR_STRENGTH } from '../../operators/verdict/assessment.ts'
import { mayBeCutOut } from './blame.ts'
import { ALMOST, type Cases, type GradedFinding, isBlamed, trace } from './cases.ts'
import { kindOf, layoutOf } from './channels.ts'
import type { Evidence, PointEvidence } from './evidence.ts'
import { explainShared } from './explain.ts'
import { SLOWEST, type Trend } from './means.ts'
import { BLAME } from './tuning.ts'

export interface SharedRise {
  readonly own: PointEvidence
  readonly lead: Trend
  readonly by: 'train' | 'part'
  readonly rise: number
  readonly unseenRise: number
}

/** `excused` holds the points whose heat was put down to load. */
export function followShared(
  state: Cases,
  evidence: Evidence,
  { part, excused }: { part: string; excused: ReadonlySet<PointEvidence> },
  limits: readonly Limit[],
): GradedFinding {
  const { shared: record, recent } = state
  const rises = sharedRisesOf(state, evidence, part, excused)
  const sureOf = ({ rise, unseenRise }: SharedRise): number => Math.max(0, rise - unseenRise)
  const worst = rises.reduce<SharedRise | undefined>(
    (best, next) => (best && sureOf(best) >= sureOf(next) ? best : next),
    undefined,
  )
  const sure = worst ? sureOf(worst) : 0
  trace(record, evidence.window, sure)
  const component = worst?.by === 'part' ? worst.own.point.name : null
  if (worst && sure >= BLAME.sharedRise) {
    record.grade = worst.by === 'part' && sure >= BLAME.sharedPlanRise ? 'faulty' : 'degraded'
    const explanation = explainShared(worst, record, recent, limits)
    const strength = sure / BLAME.sharedRise
    return { condition: 'anomaly', component, strength, explanation, grade: record.grade }
  }
  // What the season could explain grows with time, and that must not close the notice.
  const seen = Math.max(0, ...rises.map(({ rise }) => rise)) / BLAME.sharedRise
  record.grade = record.grade === 'healthy' || seen < CLEAR_STRENGTH ? 'healthy' : 'degraded'
  const strength = record.grade === 'healthy' ? sure / BLAME.sharedRise : Math.min(seen, ALMOST)
  return { condition: 'anomaly', component, strength, grade: record.grade }
}

/** The first bogie speaks for its train, or for its car. */
function sharedRisesOf(
  { points: cases }: Cases,
  { points, compared: { group, reading } }: Evidence,
  part: string,
  excused: ReadonlySet<PointEvidence>,
): SharedRise[] {
  const isBlamedAt = ({ point }: PointEvidence): boolean => cases.has(point.name) && isBlamed(cases.get(point.name)!)
  const isFirstOfCar = group.find((each) => carOf(each.part) === carOf(part))?.part === part
  const hasMates = layoutOf(reading.layout).thermometers.length > 1
  const rises: SharedRise[] = []
  for (const own of points) {
    const { point, trends } = own
    if (trends.length === 0) continue
    if (group[0]?.part === part && trends[0].isAgainstSiblings) {
      const lead = trends.reduce((best, next) => (next.sharedRise > best.sharedRise ? next : best))
      const [rise, unseenRise] = [
        mean(trends.map((each) => each.sharedRise)),
        mean(trends.map((each) => each.unseenRise)),
      ]
      rises.push({ own, lead, by: 'train', rise, unseenRise })
    }
    const lead = trends.find(({ channel }) => channel.quantity === 'temperature')
    if (!lead || isBlamedAt(own) || point.beside.some((place) => isBlamedAt(points[place]))) continue
    const rise = lead.rises[SLOWEST]
    if (!lead.isAgainstSiblings) {
      // On a lone part the thermometers explain each other, so only its own past shows that they have all risen.
      if (hasMates) rises.push({ own, lead, by: 'part', rise: lead.pastRise, unseenRise: lead.unseenRise })
      continue
    }
    if (!excused.has(own) || mayBeCutOut(own, points)) continue
    const isOnCar = lead.carRises[SLOWEST] >= BLAME.loadShare.apart * rise
    // A car's drives work harder together whenever another car's are cut out, so only its axle boxes count.
    if (isOnCar && (!isFirstOfCar || kindOf(point.name) !== 'A')) continue
    rises.push({ own, lead, by: 'part', rise, unseenRise: 0 })
  }
  return rises
}
