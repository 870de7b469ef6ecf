// Turns each second into envelopes at equal angles of the shaft, and gathers them into a window for each point. Nothing
// marks a capture's end, so a window is passed on at 1, 2 and 4 s, and each pass replaces the one before.
import { bandEnvelopes } from '../../algorithms/signal/band-envelopes.ts'
import { mean, variance } from '../../algorithms/statistics.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { EVIDENCE_LIMITS } from '../../schemas/evidence.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import type { PointSecond, Second } from './seconds.ts'
import { ENVELOPES, SAMPLES_PER_REVOLUTION, WINDOW } from './tuning.ts'

const PLOTTED_REVOLUTIONS = 3

const sliceSchema = avro.record('WindowSecond', {
  revolutions: avro.double,
  /** The second and fourth central moments, and the greatest distance from the mean. */
  variance: avro.double,
  fourthMoment: avro.double,
  peak: avro.double,
  bands: avro.array(
    avro.record('BandEnvelope', {
      lowHz: avro.double,
      highHz: avro.double,
      meanSquare: avro.double,
      envelope: avro.float32Array,
    }),
  ),
})
type Slice = avro.Infer<typeof sliceSchema>
const stateSchema = avro.record('Windows', {
  endMicros: avro.long,
  slices: avro.map('PointSeconds', avro.array(sliceSchema)),
})

/** The extremes of the signal over equal steps of time. */
export interface Waveform {
  readonly stepSeconds: number
  readonly highest: readonly number[]
  readonly lowest: readonly number[]
}

export interface Window extends Pick<PointSecond, 'point' | 'unit' | 'drive'> {
  readonly startMicros: number
  readonly slices: readonly Slice[]
  readonly shaftHz: number
  readonly waveform: Waveform
}

export interface SlowPoint extends Pick<PointSecond, 'point' | 'unit' | 'drive'> {
  readonly rms: number
  /** It turns fast enough, and its window is still filling. */
  readonly isStarting: boolean
}

export interface Windows extends Omit<Second, 'points'> {
  readonly windows: readonly Window[]
  /** The points that have not turned enough to be judged. */
  readonly slow: readonly SlowPoint[]
}

export const gatherWindows: Step<Second, Windows> = keyedStep<Second, Windows, avro.Infer<typeof stateSchema>>({
  name: 'windows',
  scope: 'part',
  lanes: 'separate',
  state: {
    schema: stateSchema,
    version: 1,
    parameters: [ENVELOPES, SAMPLES_PER_REVOLUTION],
    maxBytes: 4 << 20,
    initial: () => ({ endMicros: 0, slices: new Map() }),
  },
  onData(state, { endMicros, points, problems }, context) {
    const before = state.endMicros === endMicros - SECOND_MICROS ? state.slices : undefined
    Object.assign(state, { endMicros, slices: new Map() })
    const windows: Window[] = []
    const slow: SlowPoint[] = []
    for (const second of points) {
      const { point, unit, drive } = second
      if (mean(second.shaftHz) * WINDOW.mostSeconds < WINDOW.leastRevolutions) {
        slow.push({ point, unit, drive, rms: Math.sqrt(variance(second.samples)), isStarting: false })
        continue
      }
      const past = before?.get(point) ?? []
      const slice = sliceOf(second, revolutionsOf(past))
      // A change of the sampling rate changes the bands.
      const slices = past[0]?.bands.length === slice.bands.length ? [...past, slice] : [slice]
      const revolutions = revolutionsOf(slices)
      const isEnough = revolutions >= WINDOW.enoughRevolutions && isDue(slices)
      if (!isEnough && slices.length < WINDOW.mostSeconds) state.slices.set(point, slices)
      if (revolutions < WINDOW.leastRevolutions) {
        slow.push({ point, unit, drive, rms: Math.sqrt(slice.variance), isStarting: true })
        continue
      }
      const startMicros = endMicros - slices.length * SECOND_MICROS
      const shaftHz = revolutions / slices.length
      windows.push({ point, unit, drive, startMicros, slices, shaftHz, waveform: waveformOf(second) })
    }
    const isAnyDue = windows.length === 0 || windows.some(({ slices }) => isDue(slices))
    if (isAnyDue) context.emit({ endMicros, windows, problems, slow })
  },
})

/** Lengths that divide the longest leave nothing in state after a capture of that length. */
function isDue(slices: readonly Slice[]): boolean {
  return WINDOW.mostSeconds % slices.length === 0
}

function revolutionsOf(slices: readonly Slice[]): number {
  return slices.reduce((total, { revolutions }) => total + revolutions, 0)
}

function sliceOf({ samples, shaftHz }: PointSecond, revolutionsBefore: number): Slice {
  const centre = mean(samples)
  let [squares, fourths, peak] = [0, 0, 0]
  for (let index = 0; index < samples.length; index++) {
    const square = (samples[index] - centre) ** 2
    squares += square
    fourths += square * square
    if (square > peak) peak = square
  }
  return {
    revolutions: mean(shaftHz),
    variance: squares / samples.length,
    fourthMoment: fourths / samples.length,
    peak: Math.sqrt(peak),
    bands: bandEnvelopes(samples, samples.length, cutsOf(shaftHz, revolutionsBefore), ENVELOPES),
  }
}

/** The times at which the shaft passes each angle. The second's own ends stand in for the angles nearest to them. */
function cutsOf(shaftHz: readonly number[], revolutionsBefore: number): Float64Array {
  let angle = revolutionsBefore * SAMPLES_PER_REVOLUTION
  const first = Math.round(angle)
  const cuts = new Float64Array(Math.round(angle + mean(shaftHz) * SAMPLES_PER_REVOLUTION) - first + 1)
  let cut = 1
  for (const [reading, hz] of shaftHz.entries()) {
    const turned = (hz * SAMPLES_PER_REVOLUTION) / shaftHz.length
    for (; cut < cuts.length && first + cut < angle + turned; cut++) {
      cuts[cut] = (reading + (first + cut - angle) / turned) / shaftHz.length
    }
    angle += turned
  }
  cuts[cuts.length - 1] = 1
  return cuts
}

function waveformOf({ samples, shaftHz }: PointSecond): Waveform {
  const count = EVIDENCE_LIMITS.pointsPerSeries
  const step = Math.max(1, Math.floor((samples.length * Math.min(1, PLOTTED_REVOLUTIONS / mean(shaftHz))) / count))
  const [highest, lowest] = [-Infinity, Infinity].map((start) => Array.from({ length: count }, () => start))
  for (let point = 0; point < count; point++) {
    for (let index = point * step; index < (point + 1) * step; index++) {
      if (samples[index] > highest[point]) highest[point] = samples[index]
      if (samples[index] < lowest[point]) lowest[point] = samples[index]
    }
  }
  return { stepSeconds: step / samples.length, highest, lowest }
}
