// Compares each channel with the same one on the train's other bogies, which share its weather, speed and track.
import { median, sum } from '../../algorithms/statistics.ts'
import { touches } from '../../operators/item.ts'
import { type Member, pairSiblings, type WithSiblings } from '../../operators/kit/siblings.ts'
import { type KeyedStep, keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import { entryOf, forget, notesOn } from './by-name.ts'
import {
  type Layout,
  layoutOf,
  MISSING,
  neighbourOf,
  type PointChannel,
  pointChannelOf,
  QUANTITIES,
  type Quantity,
  SPILL,
} from './channels.ts'
import { type Departure, learn, LEAST_WINDOWS, newNormal, normalSchema, type Spread, spreadOf } from './normal.ts'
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

/** One channel over a group. */
interface Reference {
  /** Its signals in order, from parts with a frozen offset and from the others. */
  readonly anchored: number[]
  readonly raw: number[]
  /** Missing where the group is too small. */
  middle: number
}

interface Consensus {
  readonly ambientCelsius: number
  /** By channel, for each layout in the group. */
  readonly references: ReadonlyMap<string, readonly Reference[]>
}

interface Note {
  readonly offset: Offset
  /** Once it is frozen. */
  spread: Spread | undefined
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
      let consensus = consensusOf.get(group)
      if (!consensus) consensusOf.set(group, (consensus = findConsensus(state, group)))
      const isLive = context.lane === 'live'
      const offsets = isLive ? entryOf(state.parts, context.part.name, newOffsets) : state.parts.get(context.part.name)
      if (!offsets) return context.emit({ reading, siblings: [] })
      const layout = layoutOf(reading.layout)
      const references = consensus.references.get(reading.layout)!
      const notes = notesOn<Note>(offsets, layout)
      const siblings: (Departure | undefined)[] = []
      for (const channel of layout.pointChannels) {
        const { index, name } = channel
        const { middle, anchored } = references[index]
        const signal = signalOf(reading, channel, consensus.ambientCelsius)
        if (middle === MISSING || signal === MISSING) continue
        if (isLive && !notes[index]) entryOf(offsets, name, () => ({ normal: newNormal(reading), wornBy: 0 }))
        const note = noteOf(offsets, notes, channel)
        if (!note) continue
        const { normal } = note.offset
        if (normal.phase === 'frozen') {
          if (anchored.length < LEAST_GROUP) continue
          if (siblings.length === 0) siblings.length = references.length
          siblings[index] = departureFromGroup(note, signal - middle, anchored.length)
        } else if (isLive && learn(normal, reading, signal - middle, 0, baselineMicros) === 'frozen') {
          note.offset.wornBy = wearLearned(state, offsets, name)
        }
      }
      context.emit({ reading, siblings })
    },
    onRenewal({ parts }, { component }, context) {
      forget(parts.get(context.part.name) ?? new Map(), (name) => touches(component, name))
    },
  })
}

function newOffsets(): Map<string, Offset> {
  return new Map()
}

function noteOf(
  offsets: ReadonlyMap<string, Offset>,
  notes: (Note | undefined)[],
  { index, name }: PointChannel,
): Note | undefined {
  if (notes[index]) return notes[index]
  const offset = offsets.get(name)
  return offset && (notes[index] = { offset, spread: undefined })
}

function departureFromGroup(note: Note, difference: number, anchors: number): Departure {
  const residual = difference - healthyOffsetOf(note.offset)
  const spread = (note.spread ??= spreadOf(note.offset.normal))
  if (anchors > LEAST_GROUP) return { residual, spread }
  // The mean of two lies halfway between them. The whole difference has √2 times the noise of one sensor.
  return {
    residual: 2 * residual,
    spread: {
      deviation: 2 * spread.deviation,
      slowDeviation: Math.SQRT2 * spread.slowDeviation,
      inflation: Math.SQRT2 * spread.inflation,
      standing: 'disputable',
    },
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
  const byName = new Map<string, Reference>()
  const references = new Map<string, Reference[]>()
  for (const { part, value } of group) {
    if (value.motion !== 'running') continue
    const layout = layoutOf(value.layout)
    // Siblings nearly always have the same channels, which are then looked up once.
    let own = references.get(value.layout)
    if (!own) references.set(value.layout, (own = referencesOf(layout, byName)))
    const offsets = parts.get(part) ?? newOffsets()
    const notes = notesOn<Note>(offsets, layout)
    for (const channel of layout.pointChannels) {
      const signal = signalOf(value, channel, ambientCelsius)
      if (signal === MISSING) continue
      const offset = noteOf(offsets, notes, channel)?.offset
      const { anchored, raw } = own[channel.index]
      if (offset?.normal.phase === 'frozen') insertInOrder(anchored, signal - healthyOffsetOf(offset))
      else insertInOrder(raw, signal)
    }
  }
  for (const reference of byName.values()) {
    const { anchored, raw } = reference
    if (anchored.length + raw.length >= LEAST_GROUP) reference.middle = midMean(anchored.length > 0 ? anchored : raw)
  }
  return { ambientCelsius, references }
}

function referencesOf({ pointChannels }: Layout, byName: Map<string, Reference>): Reference[] {
  const references: Reference[] = []
  for (const { index, name } of pointChannels) {
    references[index] = byName.get(name) ?? { anchored: [], raw: [], middle: MISSING }
    byName.set(name, references[index])
  }
  return references
}

/** Siblings are judged against one ambient, or the errors of their own would pass for differences between them. */
function signalOf({ signals, levels }: Reading, { index, quantity }: PointChannel, ambientCelsius: number): number {
  return quantity === 'temperature' ? heatingOf(levels[index], ambientCelsius) : signals[index]
}

function insertInOrder(sorted: number[], value: number): void {
  let at = sorted.push(value) - 1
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
