// Accumulates each channel's departures: over hours for wear, and over a few windows for a sudden failure.
import { clamp } from '../../algorithms/statistics.ts'
import { touches } from '../../operators/item.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import { entryOf, forget } from './by-name.ts'
import {
  FULL_WEAR,
  layoutOf,
  mayBeNeighbours,
  MISSING,
  type Point,
  pointChannelOf,
  QUANTITIES,
  type Quantity,
} from './channels.ts'
import type { Monitored } from './monitor.ts'
import { type Departure, STANDINGS } from './normal.ts'
import type { Compared } from './own-baseline.ts'
import { type Pace, paceOf } from './pace.ts'
import type { Reading } from './signals.ts'
import type { Window } from './windows.ts'

/** Running time. The grader weighs the two means against each other, which offsets the lag of the longer. */
const RECENT_MICROS = 5 * HOUR_MICROS
const SETTLED_MICROS = 20 * HOUR_MICROS
const LEAST_MICROS = 2 * HOUR_MICROS
/** After this much running without a departure, a channel's evidence is dropped. */
const STALE_MICROS = 6 * HOUR_MICROS
/** In wear units. A wilder window is a sudden failure or a failing sensor, and must not linger in the means. */
const GREATEST_STEP = 1
/** In wear units. A rise over a single sibling counts only this far beyond the rise over the point's own past. */
const BENEFIT_OF_DOUBT = 0.15

/** A rise must be large as well as significant. These are the least, in wear units: 1.5 times, or 10 dB. */
export const SUDDEN_RISES: Readonly<Record<Quantity, number>> = {
  temperature: Math.log(1.5) / FULL_WEAR.temperature,
  vibration: Math.log(1.5) / FULL_WEAR.vibration,
  impact: 10 / FULL_WEAR.impact,
}
const SUDDEN_RISES_IN_ORDER = QUANTITIES.map((quantity) => SUDDEN_RISES[quantity])
/** The least slow rise of a point's quantities together, and of one alone, which may be its sensor's. */
export const SLOW_RISES = { together: 0.55, alone: 1.1 }
export const SIGNIFICANT_DEVIATIONS = 6
/** A sudden rise must hold for this many windows. A sticking sensor can spoil two before it is left out. */
export const SUDDEN_WINDOWS: Readonly<Record<Pace, number>> = { fleet: 3, rig: 5 }

const meansSchema = avro.record('Means', {
  recent: avro.double,
  settled: avro.double,
  coveredMicros: avro.double,
  quietMicros: avro.double,
  deviation: avro.double,
  inflation: avro.double,
  standing: avro.oneOf(STANDINGS),
  /** The last few residuals over the limit for a sudden rise, and that limit. */
  latest: avro.array(avro.double),
  suddenLimit: avro.double,
})
const stateSchema = avro.record('Evidence', {
  channels: avro.map('ChannelEvidence', avro.record('TwoMeans', { own: meansSchema, siblings: meansSchema })),
  logSpeed: avro.nullable(avro.double),
})
type Means = avro.Infer<typeof meansSchema>
type State = avro.Infer<typeof stateSchema>
export type Reference = 'own' | 'siblings'

/** The strongest of the label-free signs on a point. */
export interface Rise {
  /** Over its limit. */
  readonly strength: number
  readonly onset: 'sudden' | 'slow'
  readonly reference: Reference
  /** By quantity, in wear units. */
  readonly residuals: readonly number[]
}

export interface PointEvidence {
  readonly point: Point
  /** By quantity: two rows for the grader, the older first. Missing where siblings give nothing. */
  readonly rows: readonly [readonly number[], readonly number[]]
  /** The deviation of the rows' mean on a healthy point, as its baseline showed it. */
  readonly noise: number
  /** See `Departure`. */
  readonly inflation: number
  /** Absent where no channel of the point has been compared lately. */
  readonly rise: Rise | undefined
}

export interface Evidence extends Pick<Monitored, 'monitor'>, Pick<Compared, 'learned'> {
  readonly window: Window
  /** Empty unless the part is running. */
  readonly points: readonly PointEvidence[]
  /** Over the last running hours, where it is measured. */
  readonly speedKmh: number | undefined
}

export function accumulateEvidence(): Step<Monitored, Evidence> {
  return keyedStep<Monitored, Evidence, State>({
    name: 'evidence',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: stateSchema,
      version: 1,
      maxBytes: 256 * 1024,
      initial: () => ({ channels: new Map(), logSpeed: null }),
    },
    onData(state, { compared, monitor }, context) {
      const { reading: window, learned } = compared
      const layout = layoutOf(window.layout)
      let points: PointEvidence[] = []
      if (window.motion === 'running') {
        const shares = [RECENT_MICROS, SETTLED_MICROS].map((micros) => -Math.expm1(-window.coveredMicros / micros))
        points = layout.points.map((point) => weighPoint(state, point, compared, shares))
        state.logSpeed = (state.logSpeed ?? window.logSpeed) * (1 - shares[0]) + shares[0] * window.logSpeed
      }
      const speedKmh = layout.speed && Math.exp(state.logSpeed ?? 0)
      context.emit({ window, monitor, learned, points, speedKmh })
    },
    onGap({ channels }) {
      // A rise that was under way starts its count again. One that is established stands until it is contradicted.
      for (const { own, siblings } of channels.values()) {
        for (const means of [own, siblings]) if (Math.min(...means.latest) < 1) means.latest = []
      }
    },
    onRenewal({ channels }, { component }) {
      // What a neighbour felt of the old component must go with it.
      forget(
        channels,
        (name) => touches(component, name) || mayBeNeighbours(component!, pointChannelOf(name)?.point ?? component!),
      )
    },
    onSensor({ channels }, { channel }) {
      forget(channels, (name) => name === channel || (channel === 'ambient' && name.endsWith('.temperature')))
    },
  })
}

function newMeans(): Means {
  return {
    recent: 0,
    settled: 0,
    coveredMicros: 0,
    quietMicros: 0,
    deviation: 0,
    inflation: 1,
    standing: 'sure',
    latest: [],
    suddenLimit: 1,
  }
}

function newTwoMeans(): Record<Reference, Means> {
  return { own: newMeans(), siblings: newMeans() }
}

function weighPoint(state: State, point: Point, compared: Compared, shares: readonly number[]): PointEvidence {
  const { reading } = compared
  const pace = paceOf(reading.lengthMicros)
  const windows = SUDDEN_WINDOWS[pace]
  const own: (Means | undefined)[] = [undefined, undefined, undefined]
  const siblings: (Means | undefined)[] = [undefined, undefined, undefined]
  for (const channel of point.channels) {
    const means = entryOf(state.channels, channel.name, newTwoMeans)
    const at = QUANTITIES.indexOf(channel.quantity)
    const { index } = channel
    own[at] = advance(means.own, compared.own[index], index, at, reading, shares, windows)
    siblings[at] = advance(means.siblings, compared.siblings[index], index, at, reading, shares, windows)
  }

  const rows: [number[], number[]] = [
    [MISSING, MISSING, MISSING],
    [MISSING, MISSING, MISSING],
  ]
  let count = 0
  let variance = 0
  let inflation = 1
  for (let at = 0; at < siblings.length; at++) {
    const means = siblings[at]
    const witness = means?.standing === 'disputable' ? own[at] : means
    // The rise rule has no such witness, so it is left to the point's own past.
    if (witness !== means) siblings[at] = undefined
    if (!means || !witness || means.coveredMicros < LEAST_MICROS) continue
    rows[0][at] = settledOf(means)
    rows[1][at] = recentOf(means)
    if (witness !== means) {
      rows[0][at] = Math.min(rows[0][at], settledOf(witness) + BENEFIT_OF_DOUBT)
      rows[1][at] = Math.min(rows[1][at], recentOf(witness) + BENEFIT_OF_DOUBT)
    }
    variance += means.deviation ** 2
    inflation = Math.max(inflation, means.inflation)
    count++
  }
  const rise = stronger(riseOf(own, 'own', pace), riseOf(siblings, 'siblings', pace))
  return { point, rows, noise: Math.sqrt(variance) / (count || 1), inflation, rise }
}

/** The means start from 0, and would read low for their first hours without the division. */
function settledOf({ settled, coveredMicros }: Means): number {
  return settled / -Math.expm1(-coveredMicros / SETTLED_MICROS)
}

function recentOf({ recent, coveredMicros }: Means): number {
  return recent / -Math.expm1(-coveredMicros / RECENT_MICROS)
}

/** Returns the means if they hold anything. */
function advance(
  means: Means,
  departure: Departure | undefined,
  index: number,
  quantityAt: number,
  { coveredMicros, levels, signals }: Reading,
  shares: readonly number[],
  windows: number,
): Means | undefined {
  if (!departure) {
    // A cold bearing has nothing to say, which does not age what it has said.
    const isCold = levels[index] !== MISSING && signals[index] === MISSING
    if (!isCold && means.coveredMicros > 0 && (means.quietMicros += coveredMicros) > STALE_MICROS)
      Object.assign(means, newMeans())
    return means.coveredMicros > 0 ? means : undefined
  }
  const step = clamp(departure.residual, means.recent - GREATEST_STEP, means.recent + GREATEST_STEP)
  means.recent += shares[0] * (step - means.recent)
  means.settled += shares[1] * (step - means.settled)
  means.coveredMicros += coveredMicros
  means.quietMicros = 0
  means.deviation = departure.slowDeviation
  means.inflation = departure.inflation
  means.standing = departure.standing
  means.suddenLimit = Math.max(SUDDEN_RISES_IN_ORDER[quantityAt], SIGNIFICANT_DEVIATIONS * departure.deviation)
  const { latest } = means
  const ratio = departure.residual / means.suddenLimit
  if (latest.length < windows) latest.push(ratio)
  else for (let at = 0; at < latest.length; at++) latest[at] = at + 1 < latest.length ? latest[at + 1] : ratio
  return means
}

/** Bearings run in and get quieter, so only a rise counts. */
function riseOf(byQuantity: readonly (Means | undefined)[], reference: Reference, pace: Pace): Rise | undefined {
  let count = 0
  let settled = 0
  let deviation = 0
  let sudden = 0
  let alone = 0
  for (const means of byQuantity) {
    if (!means) continue
    count++
    settled += means.settled
    deviation += means.deviation * means.inflation
    sudden = Math.max(sudden, heldOf(means, pace))
    alone = Math.max(alone, means.settled / Math.max(SLOW_RISES.alone, SIGNIFICANT_DEVIATIONS * means.deviation))
  }
  if (count === 0) return undefined
  // Deviations add without cancelling, since track and speed move vibration and impact together.
  const together = settled / Math.max(count * SLOW_RISES.together, SIGNIFICANT_DEVIATIONS * deviation)
  const slow = pace === 'fleet' ? Math.max(alone, together) : 0
  const onset = slow > sudden ? 'slow' : 'sudden'
  const residuals = [MISSING, MISSING, MISSING]
  for (let at = 0; at < residuals.length; at++) {
    const means = byQuantity[at]
    if (means) residuals[at] = onset === 'slow' ? means.settled : heldOf(means, pace) * means.suddenLimit
  }
  return { strength: Math.max(slow, sudden), onset, reference, residuals }
}

function heldOf({ latest }: Means, pace: Pace): number {
  if (latest.length < SUDDEN_WINDOWS[pace]) return 0
  let least = Infinity
  for (let at = 0; at < latest.length; at++) if (latest[at] < least) least = latest[at]
  return least
}

function stronger(first: Rise | undefined, second: Rise | undefined): Rise | undefined {
  return !first || (second && second.strength > first.strength) ? second : first
}
