// What the same channel on the train's other bogies expects of each. They share its weather, speed, load and track.
import { mean, median, sum } from '../../algorithms/statistics.ts'
import { carOf, touches } from '../../operators/item.ts'
import { pairSiblings, type WithSiblings } from '../../operators/kit/siblings.ts'
import { type KeyedStep, keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import { entryOf, forget } from './by-name.ts'
import { layoutOf, MISSING, type PointChannel } from './channels.ts'
import { AIR, type Reading, readingSchema } from './duty.ts'
import { type BaselineOf, Intake, learningSchema, newLearning, type Table } from './learning.ts'
import { siblingBaselineFromV1 } from './migration.ts'
import { departureOf, fitNormal, type Normal, normalSchema, riseOf, type Spread, spreadOf } from './normal.ts'
import { type Compared, type Comparison, pointRiseOf } from './own-baseline.ts'
import { isOutgrown, isShort } from './pace.ts'
import { BLAME, EVIDENCE, LEARNING, LEAST_HEATING, SIBLINGS } from './tuning.ts'
import { wearAtStart } from './worn-at-start.ts'

export function pairBogies(): Step<Reading, WithSiblings<Reading>> {
  const paired = pairSiblings<Reading>({
    name: 'siblings',
    scope: 'train',
    schema: readingSchema,
    version: 2,
    endMicrosOf: ({ endMicros }) => endMicros,
    maxWaitMicros: HOUR_MICROS / 2,
    maxWaitingPerPart: 5040,
    maxStateBytes: 256 << 20,
  }) as KeyedStep<Reading, WithSiblings<Reading>, unknown>
  return {
    ...paired,
    onData(state, reading, context) {
      // Short recordings with no speed are test rigs, which share a train's name and nothing else.
      if (isShort(reading.lengthMicros) && !layoutOf(reading.layout).speed) context.emit({ own: reading, group: [] })
      else paired.onData(state, reading, context)
    },
  }
}

export const SIBLING_BASELINE_STEP = 'sibling-baseline'

const sensorSchema = avro.record('SiblingSensor', {
  /** What it reads over its group: a factor for heating, and otherwise a difference. */
  gain: avro.double,
  /** What the gain rests on: the group's summed heating, or the count of windows. */
  weight: avro.double,
  normal: avro.nullable(normalSchema),
  /** The wear that it had already while it was learned. */
  wornBy: avro.double,
})
const bogieSchema = avro.record('SiblingBogie', {
  sensors: avro.map('NamedSensor', sensorSchema),
  learning: learningSchema,
})
export const siblingBaselineSchema = avro.record('SiblingBaseline', { parts: avro.map('NamedBogie', bogieSchema) })
export type Sensor = avro.Infer<typeof sensorSchema>
export type SiblingBaseline = avro.Infer<typeof siblingBaselineSchema>

/** One channel of one part. `value` is its signal without its gain. */
interface Vote {
  readonly part: string
  readonly signal: number
  readonly value: number
  readonly isLearned: boolean
}

interface Consensus {
  readonly airCelsius: number
  /** By channel name, in order of value. Once any part has learned the channel, only those that have. */
  readonly votes: ReadonlyMap<string, readonly Vote[]>
}

export function compareSiblings(baselineOf: BaselineOf): Step<Compared, Compared> {
  // A group's members come one after another, and must all be measured against the gains as the first found them.
  const consensuses = new WeakMap<object, Consensus>()
  // Derived from frozen normals, and kept only to save time.
  const spreads = new WeakMap<SiblingBaseline, Map<string, Spread>>()
  return keyedStep<Compared, Compared, SiblingBaseline>({
    name: SIBLING_BASELINE_STEP,
    scope: 'train',
    lanes: 'shared',
    state: {
      schema: siblingBaselineSchema,
      version: 2,
      upgrades: { 1: siblingBaselineFromV1 },
      role: 'baseline',
      maxBytes: 64 << 20,
      initial: () => ({ parts: new Map() }),
    },
    onData(state, compared, context) {
      const { reading, group } = compared
      const part = context.part.name
      const isLive = context.lane === 'live'
      if (reading.motion !== 'running' || group.length < 2 || !(isLive || state.parts.has(part)))
        return context.emit(compared)
      if (!consensuses.has(group)) consensuses.set(group, consensusOf(state, group))
      if (!spreads.has(state)) spreads.set(state, new Map())
      const [{ airCelsius, votes }, pooled] = [consensuses.get(group)!, spreads.get(state)!]
      const { sensors, learning } = entryOf(state.parts, part, () => ({ sensors: new Map(), learning: newLearning() }))
      const intake = new Intake(learning, reading, baselineOf(context.part))
      const comparisons = [...compared.comparisons]
      const columns: [string, number][] = []
      for (const point of layoutOf(reading.layout).points) {
        const unlearned: [PointChannel, number][] = []
        for (const channel of point.channels) {
          const { name, index } = channel
          const signal = signalOf(reading, channel, airCelsius)
          const others = votes.get(name)?.filter((vote) => vote.part !== part) ?? []
          if (signal === MISSING || others.length === 0) continue
          const sensor = sensors.get(name)
          const middle = midMean(others)
          if (!sensor?.normal || isOutgrown(sensor.normal.windowMicros, reading.lengthMicros))
            unlearned.push([channel, middle])
          if (!sensor?.normal || !others[0].isLearned) continue
          const spread = entryOf(pooled, name, () => pooledSpreadOf(state, name))
          const past = compared.comparisons[index]?.past
          // Parts that share no duty, such as the turbines of a farm, say less of each other than their own past does.
          if (
            past &&
            spread.variances[0] > SIBLINGS.unlikeVariance * (past.spread.variances[0] + EVIDENCE.leastDeviation ** 2)
          )
            continue
          const zero = reading.levels[index] - signal
          comparisons[index] = compare(channel, sensor, { part, signal, zero, middle, others, spread, past })
        }
        for (const [channel, middle] of isLive ? unlearned : []) {
          const { name } = channel
          if (reading.pastLimit.includes(name)) continue
          const signal = signalOf(reading, channel, airCelsius)
          const sensor = entryOf(sensors, name, () => newSensor(channel))
          const rise = pointRiseOf(point.channels, comparisons)
          const fitted = intake.learn(name, rise, (table) => fitSibling(channel, sensor, table, reading.lengthMicros))
          if (fitted) {
            sensor.normal = fitted.normal
            sensor.wornBy = fitted.hasRisen ? 0 : wearAtStart(state, part, channel)
            pooled.delete(name)
          } else if (!sensor.normal) learnGain(sensor, channel, signal, votes.get(name)!)
          columns.push([name, signal], [`${name}.siblings`, middle])
        }
      }
      if (isLive) intake.finish(LEARNING.mostRows.siblings, () => columns)
      context.emit({ reading, group, comparisons, learning: compared.learning })
    },
    onRenewal(state, { component }, context) {
      const bogie = state.parts.get(context.part.name)
      if (!bogie) return
      forget(bogie.sensors, (name) => touches(component, name))
      forget(bogie.learning.learners, (name) => touches(component, name))
      spreads.delete(state)
    },
  })
}

function newSensor({ quantity }: PointChannel): Sensor {
  const isHeat = quantity === 'temperature'
  return { gain: isHeat ? 1 : 0, weight: isHeat ? LEAST_HEATING.kelvin : 0, normal: null, wornBy: 0 }
}

/** Siblings count heating from one air temperature, or the errors of their own would pass for differences. */
function signalOf({ levels }: Reading, { index, quantity }: PointChannel, airCelsius: number): number {
  const signal = levels[index] - (quantity === 'temperature' ? airCelsius : 0)
  return Number.isFinite(signal) ? signal : MISSING
}

function withoutGain({ quantity }: PointChannel, sensor: Sensor | undefined, signal: number): number {
  return !sensor ? signal : quantity === 'temperature' ? signal / sensor.gain : signal - sensor.gain
}

/** Gains come off before the group is averaged, or its middle would always be the same sensor, with all of its noise. */
function consensusOf({ parts }: SiblingBaseline, group: Compared['group']): Consensus {
  const airCelsius = median(group.map(({ value }) => value.duty[AIR]).filter(Number.isFinite))
  const votes = new Map<string, Vote[]>()
  for (const { part, value: reading } of group) {
    if (reading.motion !== 'running') continue
    const sensors = parts.get(part)?.sensors
    for (const channel of layoutOf(reading.layout).pointChannels) {
      const signal = signalOf(reading, channel, airCelsius)
      const sensor = sensors?.get(channel.name)
      if (signal === MISSING || (!sensor?.normal && reading.pastLimit.includes(channel.name))) continue
      const vote = { part, signal, value: withoutGain(channel, sensor, signal), isLearned: Boolean(sensor?.normal) }
      const known = votes.get(channel.name)
      if (!known || (vote.isLearned && !known[0].isLearned)) votes.set(channel.name, [vote])
      else if (vote.isLearned === known[0].isLearned) {
        let at = known.length
        for (; at > 0 && known[at - 1].value > vote.value; at--) known[at] = known[at - 1]
        known[at] = vote
      }
    }
  }
  return { airCelsius, votes }
}

/** The mean of the middle half. Like the median it ignores a few worn siblings, and it is less noisy. */
function midMean(sorted: readonly Vote[]): number {
  const trimmed = Math.min(Math.ceil(sorted.length / 4), (sorted.length - 1) >> 1)
  let total = 0
  for (let at = trimmed; at < sorted.length - trimmed; at++) total += sorted[at].value
  return total / (sorted.length - 2 * trimmed)
}

function learnGain(sensor: Sensor, { quantity }: PointChannel, signal: number, votes: readonly Vote[]): void {
  const group = votes[0].isLearned ? midMean(votes) : mean(votes.map((vote) => vote.signal))
  if (quantity !== 'temperature') sensor.gain += (signal - group - sensor.gain) / ++sensor.weight
  else if (group > 0 && signal > 0) sensor.gain += (signal - sensor.gain * group) / (sensor.weight += group)
}

interface Against {
  readonly part: string
  readonly signal: number
  /** The level less the signal. */
  readonly zero: number
  readonly middle: number
  readonly others: readonly Vote[]
  readonly spread: Spread
  readonly past: Comparison['past']
}

/** With m the middle of the others: ŷ = m + a + b m. */
function compare(channel: PointChannel, sensor: Sensor, against: Against): Comparison {
  const { part, signal, zero, middle, others, spread, past } = against
  const { gain, normal, wornBy } = sensor
  const isHeat = channel.quantity === 'temperature'
  const { rise, doubt, expected, heatingKelvin } = departureOf(
    channel,
    normal!,
    withoutGain(channel, sensor, signal),
    middle,
    [middle],
  )
  const worn = wornBy * channel.fullWear
  const level = zero + (isHeat ? expected * gain * Math.exp(-worn) : expected + gain - worn)
  const car = isHeat ? others.filter((vote) => carOf(vote.part) === carOf(part)) : []
  return {
    departure: { rise: rise + wornBy, doubt, spread, expected: level, heatingKelvin: heatingKelvin * gain },
    reference: 'siblings',
    past,
    // The part's own past has learned the wear that it started with, and cannot bear it out.
    isDisputable: others.length < SIBLINGS.toOutvote && wornBy === 0,
    wasUnlike: isHeat && (Math.abs(Math.log(gain)) > channel.fullWear || normal!.variances[2] > BLAME.leastRise ** 2),
    peers: zero + others[others.length >> 1].signal,
    carRise: car.length > 0 ? riseOf(channel, car[0].value, middle, normal!.usual) : 0,
  }
}

/** Siblings are alike, so together they give a variance with many more degrees of freedom. */
export function pooledSpreadOf({ parts }: SiblingBaseline, name: string): Spread {
  const normals = [...parts.values()].flatMap(({ sensors }) => sensors.get(name)?.normal ?? [])
  const variances = EVIDENCE.scales.map((_, scale) => {
    const each = normals.map((normal) => normal.variances[scale])
    return mean(each.map((variance) => Math.min(variance, SIBLINGS.unlikeVariance * median(each))))
  })
  // Two siblings share one difference.
  const independent = Math.max(1, normals.length - 1) / normals.length
  const freedoms = variances.map((_, scale) => independent * sum(normals.map((normal) => normal.freedoms[scale])))
  return spreadOf({ variances, freedoms })
}

function fitSibling(
  channel: PointChannel,
  sensor: Sensor,
  table: Table,
  windowMicros: number,
): { normal: Normal; hasRisen: boolean } | undefined {
  const read = table.column(channel.name)
  const bases = table.column(`${channel.name}.siblings`).filter((_, row) => read[row] !== MISSING)
  const signals = read.filter((signal) => signal !== MISSING).map((signal) => withoutGain(channel, sensor, signal))
  if (signals.length < LEARNING.leastRows / 2) return undefined
  return fitNormal(channel, { signals, bases, inputs: [bases], stride: table.stride }, windowMicros)
}
