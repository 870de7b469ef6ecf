// Compares each channel with the same one on the train's other bogies, which share its weather, speed and track.
import { median, sum } from '../../algorithms/statistics.ts'
import { touches } from '../../operators/item.ts'
import { type Member, pairSiblings, type WithSiblings } from '../../operators/siblings.ts'
import { type KeyedStep, keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import { entryOf, forget } from './by-name.ts'
import {
  layoutOf,
  MISSING,
  neighbourOf,
  type PointChannel,
  pointChannelOf,
  QUANTITIES,
  type Quantity,
  SPILL,
} from './channels.ts'
import { type Departure, departureOf, learn, LEAST_WINDOWS, newNormal, normalSchema } from './normal.ts'
import { paceOf } from './pace.ts'
import { heatingOf, type Reading, readingSchema } from './signals.ts'

const LEAST_GROUP = 2

export function pairBogies(): Step<Reading, WithSiblings<Reading>> {
  const paired = pairSiblings<Reading>({
    name: 'siblings',
    scope: 'train',
    schema: readingSchema,
    version: 1,
    endMicrosOf: ({ endMicros }) => endMicros,
    maxWaitMicros: HOUR_MICROS / 2,
    // The longest frame, a week, in the shortest windows.
    maxWaitingPerPart: 5040,
    maxStateBytes: 256 << 20,
  }) as KeyedStep<Reading, WithSiblings<Reading>, unknown>
  return {
    ...paired,
    onData(state, reading, context) {
      if (paceOf(reading.lengthMicros) === 'fleet') paired.onData(state, reading, context)
      else context.emit({ own: reading, group: [] })
    },
  }
}

export const SIBLING_BASELINE_STEP = 'sibling-baseline'

const offsetSchema = avro.record('Offset', {
  normal: normalSchema,
  /** The part of the normal's mean that was wear already, and so is not taken off. */
  wornBy: avro.double,
})
export const siblingBaselineSchema = avro.record('SiblingBaseline', {
  parts: avro.map('PartOffsets', avro.map('ChannelOffset', offsetSchema)),
})
type Offset = avro.Infer<typeof offsetSchema>
type State = avro.Infer<typeof siblingBaselineSchema>

export interface AgainstSiblings {
  readonly reading: Reading
  /** By channel. */
  readonly siblings: readonly (Departure | undefined)[]
}

interface Reference {
  readonly signal: number
  /** How many of the group had a frozen offset. */
  readonly anchors: number
}

/** One channel's signals over a group, in order. */
interface Gathered {
  readonly raw: number[]
  readonly anchored: number[]
}

interface Consensus {
  readonly ambientCelsius: number
  readonly references: ReadonlyMap<string, Reference>
}

export function compareSiblings(baselineMicros: number): Step<WithSiblings<Reading>, AgainstSiblings> {
  // A group's members come one after another, and must all be measured against the offsets as the first found them.
  const consensusOf = new WeakMap<object, Consensus>()
  return keyedStep<WithSiblings<Reading>, AgainstSiblings, State>({
    name: SIBLING_BASELINE_STEP,
    scope: 'train',
    lanes: 'shared',
    state: {
      schema: siblingBaselineSchema,
      version: 1,
      role: 'baseline',
      maxBytes: 32 << 20,
      initial: () => ({ parts: new Map() }),
    },
    onData(state, { own: reading, group }, context) {
      if (reading.motion !== 'running' || group.length < LEAST_GROUP) return context.emit({ reading, siblings: [] })
      const consensus = consensusOf.get(group) ?? findConsensus(state, group)
      consensusOf.set(group, consensus)
      const offsets =
        context.lane === 'live'
          ? entryOf(state.parts, context.part.name, () => new Map<string, Offset>())
          : (state.parts.get(context.part.name) ?? new Map<string, Offset>())
      const siblings: (Departure | undefined)[] = []
      const makeOffset = (): Offset => ({ normal: newNormal(reading), wornBy: 0 })
      for (const channel of layoutOf(reading.layout).pointChannels) {
        const { index, name } = channel
        const reference = consensus.references.get(name)
        const signal = signalOf(reading, channel, consensus.ambientCelsius)
        if (!reference || signal === MISSING) continue
        const offset = context.lane === 'live' ? entryOf(offsets, name, makeOffset) : offsets.get(name)
        if (!offset) continue
        const { normal } = offset
        const difference = signal - reference.signal
        if (normal.phase === 'frozen') {
          if (reference.anchors >= LEAST_GROUP)
            siblings[index] = departureFromGroup(offset, difference, reference.anchors)
        } else if (context.lane === 'live' && learn(normal, reading, difference, 0, baselineMicros) === 'frozen') {
          offset.wornBy = wearLearned(state, offsets, name)
        }
      }
      context.emit({ reading, siblings })
    },
    onRenewal({ parts }, { component }, context) {
      forget(parts.get(context.part.name) ?? new Map(), (name) => touches(component, name))
    },
  })
}

function departureFromGroup(offset: Offset, difference: number, anchors: number): Departure | undefined {
  const departure = departureOf(offset.normal, difference - healthyOffsetOf(offset))
  if (!departure || anchors > LEAST_GROUP) return departure
  // The mean of two lies halfway between them. The whole difference has √2 times the noise of one sensor.
  return {
    residual: 2 * departure.residual,
    deviation: 2 * departure.deviation,
    slowDeviation: Math.SQRT2 * departure.slowDeviation,
    inflation: Math.SQRT2 * departure.inflation,
    standing: 'disputable',
  }
}

function healthyOffsetOf({ normal, wornBy }: Offset): number {
  return normal.meanSignal - wornBy
}

/**
 * Offsets come off before the group is averaged. Otherwise the middle of the group is always the same one or two
 * sensors, and all of their noise passes to the others.
 */
function findConsensus({ parts }: State, group: readonly Member<Reading>[]): Consensus {
  const ambientCelsius = median(group.map(({ value }) => value.ambientCelsius).filter(Number.isFinite))
  const gathered = new Map<string, Gathered>()
  let channels: readonly PointChannel[] = []
  let byChannel: Gathered[] = []
  for (const { part, value } of group) {
    if (value.motion !== 'running') continue
    const offsets = parts.get(part)
    const { pointChannels } = layoutOf(value.layout)
    // Siblings nearly always have the same channels, which are then looked up once.
    if (pointChannels !== channels) {
      channels = pointChannels
      for (const { name } of channels) if (!gathered.has(name)) gathered.set(name, { raw: [], anchored: [] })
      byChannel = channels.map(({ name }) => gathered.get(name)!)
    }
    for (let at = 0; at < channels.length; at++) {
      const signal = signalOf(value, channels[at], ambientCelsius)
      if (signal === MISSING) continue
      const signals = byChannel[at]
      const offset = offsets?.get(channels[at].name)
      if (offset?.normal.phase === 'frozen') insertInOrder(signals.anchored, signal - healthyOffsetOf(offset))
      else insertInOrder(signals.raw, signal)
    }
  }
  const references = new Map<string, Reference>()
  for (const [name, { raw, anchored }] of gathered) {
    if (anchored.length + raw.length < LEAST_GROUP) continue
    references.set(name, { signal: midMean(anchored.length > 0 ? anchored : raw), anchors: anchored.length })
  }
  return { ambientCelsius, references }
}

/** Siblings are judged against one ambient, or the errors of their own would pass for differences between them. */
function signalOf({ signals, levels }: Reading, { index, quantity }: PointChannel, ambientCelsius: number): number {
  return quantity === 'temperature' ? heatingOf(levels[index], ambientCelsius) : signals[index]
}

function insertInOrder(sorted: number[], value: number): void {
  let at = sorted.length
  for (; at > 0 && sorted[at - 1] > value; at--) sorted[at] = sorted[at - 1]
  sorted[at] = value
}

/** The mean of the middle half. Like the median it ignores a few worn siblings, and it is less noisy. */
export function midMean(sorted: readonly number[]): number {
  const trimmed = Math.min(Math.ceil(sorted.length / 4), (sorted.length - 1) >> 1)
  let total = 0
  for (let index = trimmed; index < sorted.length - trimmed; index++) total += sorted[index]
  return total / (sorted.length - 2 * trimmed)
}

/** The least deviation between healthy points and their sensors, in wear units: 9%, 10% and 2 dB. */
const TOLERANCES: Readonly<Record<Quantity, number>> = { temperature: 0.3, vibration: 0.21, impact: 0.25 }
const WORN_DEVIATIONS = 4.8
const MEDIAN_TO_DEVIATION = 1.4826

/** One odd offset is a sensor's. A point that stands far above its siblings on several quantities was worn already. */
function wearLearned({ parts }: State, offsets: Map<string, Offset>, name: string): number {
  const own = pointChannelOf(name)
  if (!own) return 0
  const meanOf = (point: string | undefined, quantity: Quantity): number | undefined => {
    const normal = offsets.get(`${point}.${quantity}`)?.normal
    return point !== undefined && normal && normal.windows >= LEAST_WINDOWS ? normal.meanSignal : undefined
  }
  const scoreOf = (point: string | undefined, spreadOf: (quantity: Quantity) => number): number => {
    const scores = QUANTITIES.flatMap((quantity) => {
      const offset = meanOf(point, quantity)
      return offset === undefined ? [] : [offset / spreadOf(quantity)]
    })
    return scores.filter((score) => score > 1.5).length >= 2 ? sum(scores) / Math.sqrt(scores.length) : 0
  }
  const trainSpreadOf = (quantity: Quantity): number => {
    const sizes = [...parts.values()].flatMap((each) =>
      [...each]
        .filter(([channel]) => channel.endsWith(`.${quantity}`))
        .map(([, { normal }]) => Math.abs(normal.meanSignal)),
    )
    // The estimate is rough, so it overrules the tolerance only where the train's bogies plainly differ more.
    return Math.max(TOLERANCES[quantity], 0.8 * MEDIAN_TO_DEVIATION * median(sizes))
  }
  const neighbour = neighbourOf(own.point)
  const [ownScore, neighbourScore] = [own.point, neighbour].map((point) =>
    scoreOf(point, (quantity) => TOLERANCES[quantity]) < WORN_DEVIATIONS ? 0 : scoreOf(point, trainSpreadOf),
  )
  if (Math.max(ownScore, neighbourScore) < WORN_DEVIATIONS) return 0
  return ownScore >= neighbourScore ? meanOf(own.point, own.quantity)! : SPILL * (meanOf(neighbour, own.quantity) ?? 0)
}
