// Adds up each point's evidence over windows: for each family of lines, and for being loud. It outlasts gaps.
import { clamp, median } from '../../algorithms/statistics.ts'
import { touches } from '../../operators/item.ts'
import { advanceTally, NO_EVIDENCE, tallySchema } from '../../operators/kit/cusum.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import type { Lines, Reading } from './diagnose.ts'
import { decibels } from './past.ts'
import { ACCELERATION, CALIBRATED } from './seconds.ts'
import type { Believed, Checked } from './sensors/levels.ts'
import { siblingsOf } from './siblings.ts'
import { EVIDENCE, FIRST_LOOK, LOUD, SAME_ORDER_SHARE, TREND_LENGTH } from './tuning.ts'

const trackSchema = avro.record('LineTrack', { order: avro.double, tally: tallySchema })
type Track = avro.Infer<typeof trackSchema>

const memorySchema = avro.record('PointMemory', {
  /** By defect. */
  tracks: avro.map('DefectTrack', trackSchema),
  loud: tallySchema,
  trend: avro.array(
    avro.record('TrendPoint', {
      timeMicros: avro.double,
      shaftHz: avro.double,
      rms: avro.double,
      /** The RMS of the impacts of the defect that the window showed, or 0. */
      defectRms: avro.double,
    }),
  ),
})
export type Memory = avro.Infer<typeof memorySchema>

const stateSchema = avro.record('VibrationEvidence', {
  points: avro.map(
    'NamedPointEvidence',
    avro.record('PointEvidence', {
      unit: avro.string,
      /** Of the newest window. While that grows it is counted afresh on top of `before`, so no second counts twice. */
      startMicros: avro.long,
      before: memorySchema,
      after: memorySchema,
    }),
  ),
})

export interface Loudness {
  readonly against: 'its siblings' | 'its own past at this speed' | 'what any track gives'
  readonly overDb: number
  /** Above 0 the point is loud. */
  readonly excessDb: number
}

export interface Weighed extends Reading {
  readonly memory: Memory
  readonly loudness: Loudness
  readonly siblingCount: number
}

export interface Evidence extends Omit<Checked, 'readings'> {
  readonly points: readonly Weighed[]
}

const NO_MEMORY: Memory = { tracks: new Map(), loud: NO_EVIDENCE, trend: [] }

export const weighEvidence: Step<Checked, Evidence> = keyedStep<Checked, Evidence, avro.Infer<typeof stateSchema>>({
  name: 'evidence',
  scope: 'part',
  lanes: 'separate',
  state: { schema: stateSchema, version: 1, maxBytes: 2 << 20, initial: () => ({ points: new Map() }) },
  onData({ points: stored }, { readings, ...rest }, context) {
    const points = readings.map((reading): Weighed => {
      const { point, unit, startMicros } = reading
      const known = stored.get(point)
      const isGrown = known?.unit === unit && known.startMicros === startMicros
      const before = isGrown ? known.before : known?.unit === unit ? known.after : NO_MEMORY
      const siblings = siblingsOf(reading, readings)
      const loudness = loudnessOf(reading, siblings)
      const counted = remember(before, reading, loudness)
      const memory = isGrown ? keepClearTracks(counted, known.after) : counted
      // The least recently heard point comes first, and makes room.
      stored.delete(point)
      if (stored.size >= FRAME_LIMITS.channels) stored.delete(stored.keys().next().value!)
      stored.set(point, { unit, startMicros, before, after: memory })
      return { ...reading, memory, loudness, siblingCount: siblings.length }
    })
    context.emit({ ...rest, points })
  },
  onRenewal({ points }, { cause, component }) {
    for (const [point, own] of points) {
      if (!touches(component, point + ACCELERATION)) continue
      if (cause === 'part-replaced') points.delete(point)
      else {
        const tracks = new Map([...own.after.tracks].filter(([defect]) => defect !== 'wheel-flat'))
        const after = { ...own.after, tracks }
        points.set(point, { ...own, before: after, after })
      }
    }
  },
})

export function impactRmsOf({ share, spectrum }: Lines): number {
  return Math.sqrt(share * spectrum.meanSquare)
}

/** Whether this window adds to the evidence for these lines. */
export function isShown({ isEvidence, surprise }: Lines): boolean {
  return isEvidence && surprise > EVIDENCE.drift
}

export function isSameOrder(one: number, other: number): boolean {
  return Math.abs(one / other - 1) < SAME_ORDER_SHARE
}

/** Against the reference that it exceeds most. One rail may be rougher, so the loudest sibling counts half. */
function loudnessOf({ rms, unit, overPastDb }: Believed, siblings: readonly Reading[]): Loudness {
  const over = (against: Loudness['against'], overDb: number, marginDb: number): Loudness => {
    return { against, overDb, excessDb: overDb - marginDb }
  }
  const others = siblings.map((other) => decibels(other.rms))
  const all = [
    over('what any track gives', unit === CALIBRATED ? decibels(rms / LOUD.rms) : -Infinity, 0),
    over('its own past at this speed', overPastDb, LOUD.overPastDb),
  ]
  if (others.length > 0)
    all.push(over('its siblings', decibels(rms) - (median(others) + Math.max(...others)) / 2, LOUD.overSiblingsDb))
  return all.reduce((most, each) => (each.excessDb > most.excessDb ? each : most))
}

/** A window's later seconds may hide a defect that its first ones showed beyond doubt. They do not take that back. */
function keepClearTracks(memory: Memory, earlier: Memory): Memory {
  const clear = [...earlier.tracks].filter(([defect, { tally }]) => {
    const nats = tally.strength * EVIDENCE.threshold
    return nats >= FIRST_LOOK.threshold && tally.strength > (memory.tracks.get(defect)?.tally.strength ?? 0)
  })
  return { ...memory, tracks: new Map([...memory.tracks, ...clear]) }
}

function remember(before: Memory, reading: Reading, { against, excessDb }: Loudness): Memory {
  const { startMicros: timeMicros, shaftHz, rms, seconds } = reading
  const tracks = new Map(
    reading.lines.map((lines) => [lines.defect, follow(before.tracks.get(lines.defect), lines, timeMicros)]),
  )
  const mostNats = against === 'its own past at this speed' ? LOUD.mostNatsPerSecondOverPast : LOUD.mostNatsPerSecond
  const logLikelihoodRatio = seconds * clamp(LOUD.natsPerDb * excessDb, -mostNats, mostNats)
  const loud = advanceTally(before.loud, { timeMicros, logLikelihoodRatio, size: rms }, LOUD.threshold)

  const defectRms = Math.max(0, ...reading.lines.filter(isShown).map(impactRmsOf))
  // Every second point of the older half goes, so the trend keeps its start.
  const kept = before.trend.filter(
    (_, index, { length }) => length < TREND_LENGTH || index % 2 === 0 || index > length / 2,
  )
  return { tracks, loud, trend: [...kept, { timeMicros, shaftHz, rms, defectRms }] }
}

/** Noise gives its best family at another order each time, so only a family that stays in place adds up. */
function follow(known: Track | undefined, lines: Lines, timeMicros: number): Track {
  const advanced = ({ tally }: Pick<Track, 'tally'>, surprise: number): Track['tally'] => {
    const observation = {
      timeMicros,
      logLikelihoodRatio: Math.max(0, surprise) - EVIDENCE.drift,
      size: impactRmsOf(lines),
    }
    return advanceTally(tally, observation, EVIDENCE.threshold)
  }
  const surprise = lines.isEvidence ? lines.surprise : 0
  if (known && isSameOrder(known.order, lines.order)) return { order: lines.order, tally: advanced(known, surprise) }
  const fresh = { order: lines.order, tally: advanced({ tally: NO_EVIDENCE }, surprise) }
  const faded = known && { order: known.order, tally: advanced(known, 0) }
  return faded && faded.tally.strength > fresh.tally.strength ? faded : fresh
}
