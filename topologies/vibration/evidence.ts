// Adds up each point's evidence over windows: for each family of lines, and for being loud. It outlasts gaps.
import { clamp, median } from '../../algorithms/statistics.ts'
import { touches } from '../../operators/item.ts'
import { advanceTally, NO_EVIDENCE, tallySchema } from '../../operators/kit/cusum.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import type { Lines, Reading, Readings } from './diagnose.ts'
import { ACCELERATION, CALIBRATED } from './seconds.ts'
import { siblingsOf } from './siblings.ts'
import { EVIDENCE, LOUD, PAST, SAME_ORDER_SHARE, TREND_LENGTH } from './tuning.ts'

const trackSchema = avro.record('LineTrack', { order: avro.double, tally: tallySchema })
type Track = avro.Infer<typeof trackSchema>

const memorySchema = avro.record('PointMemory', {
  /** By defect. */
  tracks: avro.map('DefectTrack', trackSchema),
  loud: tallySchema,
  /** The usual level in each band of speed. */
  usual: avro.map('SpeedBand', avro.record('UsualLevel', { windows: avro.int, db: avro.double })),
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
}

export interface Evidence extends Omit<Readings, 'readings'> {
  readonly points: readonly Weighed[]
}

const NO_MEMORY: Memory = { tracks: new Map(), loud: NO_EVIDENCE, usual: new Map(), trend: [] }

export const weighEvidence: Step<Readings, Evidence> = keyedStep<Readings, Evidence, avro.Infer<typeof stateSchema>>({
  name: 'evidence',
  scope: 'part',
  lanes: 'separate',
  state: { schema: stateSchema, version: 1, maxBytes: 2 << 20, initial: () => ({ points: new Map() }) },
  onData({ points: stored }, { readings, ...rest }, context) {
    const points = readings.map((reading): Weighed => {
      const { point, unit, startMicros } = reading
      const known = stored.get(point)
      const before = known?.unit !== unit ? NO_MEMORY : known.startMicros === startMicros ? known.before : known.after
      const loudness = loudnessOf(reading, siblingsOf(reading, readings), before)
      const memory = remember(before, reading, loudness)
      // The least recently heard point comes first, and makes room.
      stored.delete(point)
      if (stored.size >= FRAME_LIMITS.channels) stored.delete(stored.keys().next().value!)
      stored.set(point, { unit, startMicros, before, after: memory })
      return { ...reading, memory, loudness }
    })
    context.emit({ ...rest, points })
  },
  onRenewal({ points }, { cause, component }) {
    for (const [point, own] of points) {
      if (!touches(component, point + ACCELERATION)) continue
      if (cause === 'part-replaced') points.delete(point)
      else {
        const tracks = new Map([...own.after.tracks].filter(([defect]) => defect !== 'wheel-flat'))
        const after = { ...own.after, tracks, usual: new Map() }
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

const decibels = (amplitude: number): number => 20 * Math.log10(amplitude)
const speedBandOf = ({ shaftHz }: Reading): string => String(Math.round(PAST.bandsPerOctave * Math.log2(shaftHz)))

/** Siblings run on the same track, so they are the better reference. One rail may be rougher, so the loudest counts half. */
function loudnessOf(reading: Reading, siblings: readonly Reading[], { usual }: Memory): Loudness {
  const over = (against: Loudness['against'], referenceDb: number, marginDb: number): Loudness => {
    const overDb = decibels(reading.rms) - referenceDb
    return { against, overDb, excessDb: overDb - marginDb }
  }
  const others = siblings.map(({ rms }) => decibels(rms))
  const past = usual.get(speedBandOf(reading))
  const absolute = over('what any track gives', reading.unit === CALIBRATED ? decibels(LOUD.rms) : Infinity, 0)
  let relative = absolute
  if (others.length > 0)
    relative = over('its siblings', (median(others) + Math.max(...others)) / 2, LOUD.overSiblingsDb)
  else if (past) relative = over('its own past at this speed', past.db, LOUD.overPastDb)
  return relative.excessDb >= absolute.excessDb ? relative : absolute
}

function remember(before: Memory, reading: Reading, { excessDb }: Loudness): Memory {
  const { startMicros: timeMicros, shaftHz, rms, seconds } = reading
  const tracks = new Map(
    reading.lines.map((lines) => [lines.defect, follow(before.tracks.get(lines.defect), lines, timeMicros)]),
  )
  const logLikelihoodRatio = seconds * clamp(LOUD.natsPerDb * excessDb, -LOUD.mostNatsPerSecond, LOUD.mostNatsPerSecond)
  const loud = advanceTally(before.loud, { timeMicros, logLikelihoodRatio, size: rms }, LOUD.threshold)

  const defectRms = Math.max(0, ...reading.lines.filter(isShown).map(impactRmsOf))
  const usual = new Map(before.usual)
  const { windows, db } = usual.get(speedBandOf(reading)) ?? { windows: 0, db: 0 }
  if (windows < PAST.windows && loud.strength === 0 && defectRms === 0) {
    usual.set(speedBandOf(reading), { windows: windows + 1, db: db + (decibels(rms) - db) / (windows + 1) })
  }
  // Every second point of the older half goes, so the trend keeps its start.
  const kept = before.trend.filter(
    (_, index, { length }) => length < TREND_LENGTH || index % 2 === 0 || index > length / 2,
  )
  return { tracks, loud, usual, trend: [...kept, { timeMicros, shaftHz, rms, defectRms }] }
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
