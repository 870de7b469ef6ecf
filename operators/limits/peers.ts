// A channel's peers are all others on the train that its limit names. No frame waits for them: a hot box must not be
// held up by a bogie that is silent, so each frame gets the readings that the other parts sent last.
import { selectInPlace } from '../../algorithms/select.ts'
import * as avro from '../../schemas/avro.ts'
import { type Frame, sampleCountOf } from '../../schemas/frame.ts'
import { DAY_MICROS, MINUTE_MICROS } from '../../schemas/time.ts'
import { type InputSpec, perLayout } from '../admission/input-spec.ts'
import { MAX_PARTS_PER_TRAIN } from '../admission/roster.ts'
import { keyedStep, type Step } from '../step.ts'
import { readingOf, type Target, targetsOf } from './plan.ts'
import { needsPeers, type Limit } from './settings.ts'

/** Another part's readings count within this time of the sample that is judged, or within two periods of a slower log. */
const FRESH_MICROS = 10 * MINUTE_MICROS
const FRESH_PERIODS = 2

const latestSchema = avro.record('LatestReadings', {
  limit: avro.string,
  part: avro.string,
  timeMicros: avro.double,
  readings: avro.array(avro.double),
})
const stateSchema = avro.record('LimitPeers', { latest: avro.array(latestSchema) })
/** Never changed once made, so a later step may hold it. */
export type Latest = Readonly<avro.Infer<typeof latestSchema>>

export interface WithPeers {
  readonly frame: Frame
  /** Of every part and every limit that compares peers. */
  readonly latest: readonly Latest[]
}

export function gatherPeers(input: InputSpec, limits: readonly Limit[]): Step<Frame, WithPeers> {
  const compared = limits.filter(needsPeers)
  const planOf = perLayout((channels) => compared.map((limit) => targetsOf(limit, input, channels)))
  return keyedStep<Frame, WithPeers, avro.Infer<typeof stateSchema>>({
    name: 'limit-peers',
    scope: 'train',
    lanes: 'separate',
    state: {
      schema: stateSchema,
      version: 1,
      parameters: compared.map(({ name, unit }) => [name, unit]),
      maxBytes: 768 * 1024,
      initial: () => ({ latest: [] }),
    },
    onData(state, frame, context) {
      const count = sampleCountOf(frame)
      planOf(frame).forEach((targets, index) => {
        // The last samples of a sparse channel may be empty.
        let last = count
        let readings: number[] = []
        while (targets.length > 0 && readings.length === 0 && last > 0)
          readings = believedReadings(targets, frame, --last, count)
        if (readings.length === 0) return
        const timeMicros = frame.start + (last * frame.durationMicros) / count
        const own = { limit: compared[index].name, part: frame.part, timeMicros, readings }
        const at = state.latest.findIndex(({ limit, part }) => part === own.part && limit === own.limit)
        if (at >= 0) state.latest = state.latest.with(at, own)
        else {
          const recent = state.latest.filter((other) => other.timeMicros > timeMicros - DAY_MICROS)
          state.latest = [...recent.slice(1 - MAX_PARTS_PER_TRAIN * compared.length), own]
        }
      })
      context.emit({ frame, latest: state.latest })
    },
  })
}

/** A failed sensor is nobody's peer. */
function believedReadings(targets: readonly Target[], { channels }: Frame, index: number, count: number): number[] {
  const readings: number[] = []
  for (const target of targets) {
    const reading = readingOf(target, channels, index, count)
    if (!Number.isNaN(reading)) readings.push(reading)
  }
  return readings
}

/** Whether most other parts read above `unlessPeersAbove`, within the limit's hold of this time. */
export function isExcusedByPeers({ frame, latest }: WithPeers, limit: Limit, timeMicros: number): boolean {
  let lead = 0
  for (const other of latest) {
    if (other.limit !== limit.name || other.part === frame.part) continue
    if (Math.abs(other.timeMicros - timeMicros) > limit.holdMicros) continue
    for (const reading of other.readings) lead += reading > limit.unlessPeersAbove ? 1 : -1
  }
  return lead > 0
}

/** Reused, and grown when a train has more peers. */
let pool = new Float64Array(256)

/** The readings of all the train's channels under one limit, at one time. */
export class PeerGroup {
  readonly #size: number
  /** The three readings about the middle, in order, from which any median without one member follows. */
  readonly #middle = [-Infinity, 0, Infinity]
  readonly #readingOf: (member: Target) => number

  constructor({ frame, latest }: WithPeers, limit: Limit, targets: readonly Target[], index: number, count: number) {
    const timeMicros = frame.start + (index * frame.durationMicros) / count
    const freshMicros = Math.max(FRESH_MICROS, (FRESH_PERIODS * frame.durationMicros) / count)
    let size = addToPool(believedReadings(targets, frame, index, count), 0)
    for (const other of latest) {
      if (other.limit !== limit.name || other.part === frame.part) continue
      if (Math.abs(other.timeMicros - timeMicros) <= freshMicros) size = addToPool(other.readings, size)
    }
    const [middle, rank] = [this.#middle, size >> 1]
    selectInPlace(pool, size, rank)
    for (let at = 0; at < rank; at++) if (pool[at] > middle[0]) middle[0] = pool[at]
    middle[1] = pool[rank]
    for (let at = rank + 1; at < size; at++) if (pool[at] < middle[2]) middle[2] = pool[at]
    this.#size = size
    this.#readingOf = (member) => readingOf(member, frame.channels, index, count)
  }

  /**
   * The median of all but one channel, which is not in the group if its sensor has failed. NaN where there are no others.
   * Of two middle values it takes the nearer to `reading`, so that one dead probe among two peers blames nobody.
   */
  medianWithout(target: Target, reading: number): number {
    const ownReading = this.#readingOf(target)
    const middle = this.#middle
    const isMember = !Number.isNaN(ownReading)
    const count = this.#size - Number(isMember)
    if (count === 0) return Number.NaN
    const otherAt = (rank: number): number => {
      const at = rank - (this.#size >> 1) + 1
      return middle[isMember && middle[at] >= ownReading ? at + 1 : at]
    }
    const lower = otherAt((count - 1) >> 1)
    const upper = otherAt(count >> 1)
    return Math.abs(reading - lower) < Math.abs(reading - upper) ? lower : upper
  }
}

/** Returns the pool's new size. */
function addToPool(readings: readonly number[], size: number): number {
  if (size + readings.length > pool.length) {
    const smaller = pool
    pool = new Float64Array(2 * (size + readings.length))
    pool.set(smaller)
  }
  for (let index = 0; index < readings.length; index++) pool[size + index] = readings[index]
  return size + readings.length
}
