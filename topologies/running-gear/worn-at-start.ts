// A point that was worn before its baseline began shows only in its gains, which stand far above its siblings'.
import { mean, median, sum } from '../../algorithms/statistics.ts'
import { carOf } from '../../operators/item.ts'
import { neighbourOf, type PointChannel, pointChannelOf, QUANTITIES, type Quantity } from './channels.ts'
import { wideningOf } from './normal.ts'
import type { SiblingBaseline } from './sibling-baseline.ts'
import { BLAME, FULL_WEAR, SIBLINGS } from './tuning.ts'

/** In deviations. One quantity that stands out alone, where the point has others, is a badly calibrated sensor. */
const NOTABLE = 1.5

/** How much of a channel's gain is wear, in wear units. Nearly always 0. */
export function wearAtStart(state: SiblingBaseline, part: string, { name, point }: PointChannel): number {
  if (!pointChannelOf(name)) return 0
  const quantities = QUANTITIES.filter((quantity) => excessOf(state, part, point, quantity) !== undefined)
  const excesses = quantities.map((quantity) => {
    // A whole car may run hotter, because it is heavier or has the motors.
    const car = [...state.parts.keys()].filter((other) => other !== part && carOf(other) === carOf(part))
    const shared = Math.max(0, ...car.map((other) => excessOf(state, other, point, quantity) ?? 0))
    return excessOf(state, part, point, quantity)! - shared
  })
  if (!(mean(excesses) > BLAME.leastRise)) return 0
  const scatters = quantities.map((quantity) => scatterOf(state, point, quantity))
  const scores = excesses.map((excess, at) => excess / scatters[at].deviation)
  if (scores.filter((score) => score > NOTABLE).length < Math.min(2, scores.length)) return 0
  const limit = SIBLINGS.wornLimit * wideningOf(sum(scatters.map(({ freedom }) => freedom)), SIBLINGS.wornLimit)
  if (sum(scores) / Math.sqrt(scores.length) < limit) return 0
  return Math.max(0, excesses[quantities.indexOf(pointChannelOf(name)!.quantity)])
}

/** A channel's gain over the median of its siblings', in wear units. */
function excessOf({ parts }: SiblingBaseline, part: string, point: string, quantity: Quantity): number | undefined {
  const gainOf = (each: string): number[] => {
    const gain = parts.get(each)!.sensors.get(`${point}.${quantity}`)?.gain
    return gain === undefined ? [] : [(quantity === 'temperature' ? Math.log(gain) : gain) / FULL_WEAR[quantity]]
  }
  const excess = gainOf(part)[0] - median([...parts.keys()].filter((other) => other !== part).flatMap(gainOf))
  return Number.isFinite(excess) ? excess : undefined
}

/** How much the train's other points differ from their siblings, with the usual tolerance as a prior. */
function scatterOf(state: SiblingBaseline, point: string, quantity: Quantity): { deviation: number; freedom: number } {
  const excesses = [...state.parts].flatMap(([part, { sensors }]) =>
    [...sensors.keys()].flatMap((name) => {
      const other = pointChannelOf(name)
      if (other?.quantity !== quantity || other.point === point || other.point === neighbourOf(point)) return []
      return excessOf(state, part, other.point, quantity) ?? []
    }),
  )
  const { tolerances, toleranceWeight } = SIBLINGS
  const others = state.parts.size - 1
  const measured = (excesses.length * others) / state.parts.size
  const expected = toleranceWeight * tolerances[quantity] ** 2 * (1 + 1 / others)
  const squares = measured > 0 ? measured * mean(excesses.map((excess) => excess ** 2)) : 0
  return {
    deviation: Math.sqrt((expected + squares) / (toleranceWeight + measured)),
    freedom: toleranceWeight + measured,
  }
}
