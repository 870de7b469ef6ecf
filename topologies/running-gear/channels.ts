// What each channel of a part means, worked out from its name and unit.
import { LRUCache } from 'lru-cache'
import type { Subject } from '../../operators/verdict/ledger.ts'
import { quantityOf } from '../../schemas/units.ts'
import { BLAME, FULL_WEAR } from './tuning.ts'

export const QUANTITIES = ['temperature', 'vibration', 'impact'] as const
export type Quantity = (typeof QUANTITIES)[number]

/** Stands for an absent value, since state may not hold NaN. Test for it with `Number.isFinite`. */
export const MISSING = Infinity

export const LOG_PER_DECIBEL = Math.LN10 / 20

export interface LaidOutChannel {
  readonly index: number
  readonly name: string
  readonly unit: string
}

export interface PointChannel extends LaidOutChannel {
  readonly point: string
  readonly quantity: Quantity
  /** Its quantity's place in `QUANTITIES`. */
  readonly quantityAt: number
  /** Its quantity's `FULL_WEAR`, on the scale of its windows' levels. */
  readonly fullWear: number
}

export interface Point {
  readonly name: string
  /** The name of its wear index in health records. */
  readonly indicator: string
  /** An amplitude under a name of the user's own is watched like a point's, but its cause is not named. */
  readonly condition: 'wear' | 'anomaly'
  readonly channels: readonly PointChannel[]
  /** The places in `Layout.points` of those that may be its neighbours. */
  readonly beside: readonly number[]
  /** The places of those that the same load heats: the other axle boxes, say, or any other point with a free name. */
  readonly alike: readonly number[]
}

export interface Layout {
  readonly channels: readonly LaidOutChannel[]
  readonly speed: LaidOutChannel | undefined
  readonly ambient: LaidOutChannel | undefined
  readonly effort: LaidOutChannel | undefined
  readonly points: readonly Point[]
  readonly pointChannels: readonly PointChannel[]
  readonly thermometers: readonly PointChannel[]
  /** Everything else, which goes to slow feature analysis. */
  readonly others: readonly LaidOutChannel[]
  /** For each channel, the least magnitude if its logarithm is averaged, or else 0. */
  readonly logFloors: Float64Array
}

/** They say what to expect of the others, and are never themselves a fault of the part. */
export const DUTY_CHANNELS = ['speed', 'ambient', 'effort']
const POINT_CHANNEL = /^(.+)\.(temperature|vibration|impact)$/
const LEAST_AMPLITUDE = 1e-6
const layouts = new LRUCache<string, Layout>({ max: 1000 })

/** Windows carry their layout as this text, which is cheap to store and to look up. */
export function layoutKeyOf(channels: readonly { name: string; unit: string }[]): string {
  return JSON.stringify(channels.map(({ name, unit }) => [name, unit]))
}

export function layoutOf(key: string): Layout {
  let layout = layouts.get(key)
  if (!layout) layouts.set(key, (layout = layOut(JSON.parse(key) as [string, string][])))
  return layout
}

export function pointChannelOf(name: string): { point: string; quantity: Quantity } | undefined {
  const match = POINT_CHANNEL.exec(name)
  return match ? { point: match[1], quantity: match[2] as Quantity } : undefined
}

function layOut(namesAndUnits: [string, string][]): Layout {
  const channels = namesAndUnits.map(([name, unit], index) => ({ index, name, unit }))
  const [speed, ambient, effort] = DUTY_CHANNELS.map((wanted) => channels.find(({ name }) => name === wanted))
  const pointChannels: PointChannel[] = []
  const others: LaidOutChannel[] = []
  const logFloors = new Float64Array(channels.length)
  for (const channel of channels) {
    if (channel === speed) logFloors[channel.index] = 1
    if (DUTY_CHANNELS.includes(channel.name)) continue
    const { index, name, unit } = channel
    const named = pointChannelOf(name)
    const quantity = named?.quantity ?? (isAmplitude(channel) && amplitudeQuantityOf(name))
    if (!quantity) {
      others.push(channel)
      continue
    }
    // A point's own impact channel is in decibels already.
    const isLinear = !named || quantity === 'vibration'
    if (isLinear) logFloors[index] = LEAST_AMPLITUDE
    const fullWear = FULL_WEAR[quantity] * (isLinear && quantity === 'impact' ? LOG_PER_DECIBEL : 1)
    // Spelt out, because a spread gives objects of many shapes, which slows every loop over them.
    pointChannels.push({
      index,
      name,
      unit,
      point: named?.point ?? name,
      quantity,
      quantityAt: QUANTITIES.indexOf(quantity),
      fullWear,
    })
  }
  const byPoint = Map.groupBy(pointChannels, ({ point }) => point)
  const points = Array.from(byPoint, ([name, own]): Point => ({
    name,
    indicator: `${name}.wear`,
    condition: own.some((channel) => channel.name === name) ? 'anomaly' : 'wear',
    channels: own,
    beside: [...byPoint.keys()].flatMap((other, place) => (mayBeNeighbours(name, other) ? place : [])),
    alike: [...byPoint.keys()].flatMap((other, place) =>
      other !== name && kindOf(other) === kindOf(name) ? place : [],
    ),
  }))
  const thermometers = pointChannels.filter(({ quantity }) => quantity === 'temperature')
  return { channels, speed, ambient, effort, points, pointChannels, thermometers, others, logFloors }
}

/** Whether a channel under a name of the user's own measures shaking. */
function isAmplitude({ name, unit }: LaidOutChannel): boolean {
  return unit === '1' ? /accel|vibrat|kurtosis|crest/i.test(name) : quantityOf(unit) === 'acceleration'
}

/** What such a channel is judged as. Measures of single knocks swing far more than an RMS. */
export function amplitudeQuantityOf(name: string): Quantity {
  return /peak|kurtosis|crest/i.test(name) ? 'impact' : 'vibration'
}

/** Two bearings of one axle or shaft. The motor's B3 stands alone. */
const NEIGHBOURS = new Map<string, string | null>([
  ...['A1 A2', 'A3 A4', 'B1 B2', 'C1 C2', 'C3 C4'].flatMap((pair): [string, string][] => {
    const [first, second] = pair.split(' ')
    return [
      [first, second],
      [second, first],
    ]
  }),
  ['B3', null],
])

/** `A` for an axle box, `B` for a motor and `C` for a gearbox. Empty for a point with another name. */
export function kindOf(point: string): string {
  return NEIGHBOURS.has(point) ? point[0] : ''
}

export function neighbourOf(point: string): string | undefined {
  return NEIGHBOURS.get(point) ?? undefined
}

/** Nothing is known of where points with other names lie, so any two of them may be neighbours. */
export function mayBeNeighbours(point: string, other: string): boolean {
  const known = NEIGHBOURS.get(point)
  return known === undefined ? point !== other && !NEIGHBOURS.has(other) : known === other
}

/** Heat, wear and an anomaly on one point are one failing bearing. Two points that are both too hot are two. */
export function isSameFailure(symptom: Subject, earlier: Subject, afterMicros: number): boolean {
  const [point, other] = [symptom, earlier].map(
    ({ component }) => pointChannelOf(component ?? '')?.point ?? component ?? '',
  )
  const conditions = [symptom.condition, earlier.condition]
  if (!conditions.every((condition) => ['anomaly', 'wear', 'hot-bearing'].includes(condition))) return false
  if (point === other) return true
  const areUnplaced = !NEIGHBOURS.has(point) && !NEIGHBOURS.has(other)
  return (
    areUnplaced &&
    Math.abs(afterMicros) <= BLAME.oneCauseMicros &&
    conditions.some((condition) => condition !== 'hot-bearing')
  )
}
