// Judges one channel against one limit, sample by sample.
import * as avro from '../../schemas/avro.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import type { LimitReport } from '../item.ts'
import type { Limit } from './settings.ts'

/** Stands for an absent value, since state may not hold NaN. */
export const ABSENT = -Infinity
/** One reading may be a glitch, however long it stands for. It withdraws `healthy`, and the second opens the fault. */
const LEAST_READINGS = 2
/** A rate is measured, and a passed limit is reported again, this often. */
const TICK_MICROS = MINUTE_MICROS
const TRACE_POINTS = 20
const TRACE_POINTS_PER_HOLD = 3
/** Keeps rounding out of sums of sample periods. */
const SLACK_MICROS = 100

export const watchSchema = avro.record('LimitWatch', {
  key: avro.string,
  channel: avro.string,
  /** `reached` has held on a single reading. `back` was passed, and has not been within the limit for long. */
  standing: avro.oneOf(['within', 'reached', 'passed', 'back']),
  /** Of the unbroken run of readings beyond the limit. */
  sinceMicros: avro.double,
  heldMicros: avro.double,
  readings: avro.int,
  /** Of the last sample of that run. `beyondMicros` is the same, or 0 if a gate has shut since. */
  judgedMicros: avro.double,
  beyondMicros: avro.double,
  reportedMicros: avro.double,
  /** The reading that the next report quotes. */
  quotedReading: avro.double,
  withinMicros: avro.double,
  /** The last reading, and its excess when it first took that value. */
  reading: avro.double,
  excessAtChange: avro.double,
  /** What a reading that has stopped changing is taken for, once the sensor checks have called it stuck. */
  frozen: avro.oneOf(['no', 'stuck', 'end-of-range']),
  /** The last tick, and how far the reading has since run ahead of the permitted rise. Negative if it has not. */
  tickMicros: avro.double,
  tickReading: avro.double,
  tickPeers: avro.double,
  riseLead: avro.double,
  /** Recent times, readings and peers' medians, in turn. */
  trace: avro.array(avro.double),
})
export type Watch = avro.Infer<typeof watchSchema>

export function newWatch(key: string, channel: string): Watch {
  return {
    key,
    channel,
    standing: 'within',
    sinceMicros: 0,
    heldMicros: 0,
    readings: 0,
    judgedMicros: 0,
    beyondMicros: 0,
    reportedMicros: 0,
    quotedReading: ABSENT,
    withinMicros: 0,
    reading: ABSENT,
    excessAtChange: ABSENT,
    frozen: 'no',
    tickMicros: 0,
    tickReading: ABSENT,
    tickPeers: ABSENT,
    riseLead: ABSENT,
    trace: [],
  }
}

export interface Sample {
  timeMicros: number
  periodMicros: number
  reading: number
  /** Their median, or NaN. */
  peers: number
  /** Whether `while` and `unless` let the limit apply. */
  isJudged: boolean
}

/** How far a reading lies beyond the level or the difference from its peers. Negative if it is within both. */
export function excessOf(limit: Limit, reading: number, peers: number): number {
  const level = Math.max(reading - limit.above, limit.below - reading)
  if (Number.isNaN(peers)) return level
  return Math.max(level, reading - peers - limit.abovePeers, peers - reading - limit.belowPeers)
}

/** Returns what must be reported, if anything. */
export function observe(
  watch: Watch,
  limit: Limit,
  sample: Sample,
  clearAfterMicros: number,
): LimitReport['change'] | undefined {
  const { timeMicros, periodMicros, reading, peers } = sample
  if (reading !== watch.reading) {
    watch.reading = reading
    watch.excessAtChange = sample.isJudged ? excessOf(limit, reading, peers) : ABSENT
    watch.frozen = 'no'
  }
  extendTrace(watch.trace, limit, sample)
  if (limit.risePerMinute < Infinity) followRise(watch, limit, sample)
  // A stuck reading comes to differ from its peers without any change in the part.
  const excess = excessOf(limit, reading, watch.frozen === 'stuck' ? Number.NaN : peers)
  if (excess >= 0 || watch.riseLead >= 0 || watch.frozen === 'end-of-range') {
    if (sample.isJudged) return hold(watch, limit, sample)
    // The count goes on when the gate opens again, so that a brake which is only released briefly is found too.
    watch.beyondMicros = 0
    return undefined
  }
  // Without its peers, a reading cannot show that it has come back to them.
  const lacksPeers = Number.isNaN(peers) && Math.min(limit.abovePeers, limit.belowPeers) < Infinity
  if (lacksPeers && watch.readings > 0 && timeMicros - watch.judgedMicros < clearAfterMicros) return undefined
  watch.heldMicros = watch.readings = watch.beyondMicros = 0
  if (watch.standing === 'within') return undefined
  if (watch.standing !== 'back') {
    watch.standing = 'back'
    watch.withinMicros = 0
    return 'back'
  }
  if (!sample.isJudged || (watch.withinMicros += periodMicros) + SLACK_MICROS < clearAfterMicros) return undefined
  watch.standing = 'within'
  return 'cleared'
}

/** A hole between two readings that are both beyond the limit counts as beyond it. */
function hold(watch: Watch, limit: Limit, sample: Sample): 'reached' | 'passed' | undefined {
  const { timeMicros, periodMicros, reading, peers } = sample
  // A reading is still settling when its gate opens, as a cylinder is just after release. So the mildest is quoted.
  const isFirst = watch.readings === 0 || watch.reportedMicros === watch.judgedMicros
  if (
    isFirst ||
    limit.while.length === 0 ||
    excessOf(limit, reading, peers) < excessOf(limit, watch.quotedReading, peers)
  )
    watch.quotedReading = reading
  if (watch.readings === 0) watch.sinceMicros = timeMicros
  watch.readings = Math.min(LEAST_READINGS, watch.readings + 1)
  watch.heldMicros += watch.beyondMicros > 0 ? timeMicros - watch.beyondMicros : periodMicros
  watch.beyondMicros = watch.judgedMicros = timeMicros
  watch.withinMicros = 0
  if (watch.heldMicros + SLACK_MICROS < limit.holdMicros) return undefined
  const standing = watch.readings < LEAST_READINGS ? 'reached' : 'passed'
  if (standing === watch.standing && timeMicros + SLACK_MICROS < watch.reportedMicros + TICK_MICROS) return undefined
  watch.reportedMicros = timeMicros
  return (watch.standing = standing)
}

/**
 * A cumulative sum of the rise less the permitted rise, so that readings in whole degrees still show a steady climb.
 * It is capped at one tick's worth, so a single step cannot pass for one.
 */
function followRise(watch: Watch, { risePerMinute }: Limit, { timeMicros, reading, peers }: Sample): void {
  const elapsedMicros = timeMicros - watch.tickMicros
  if (elapsedMicros + SLACK_MICROS < TICK_MICROS) return
  if (watch.tickReading !== ABSENT) {
    const peersRise = watch.tickPeers === ABSENT || Number.isNaN(peers) ? 0 : Math.max(0, peers - watch.tickPeers)
    const permitted = (risePerMinute * Math.round(elapsedMicros / 1000) * 1000) / MINUTE_MICROS
    const lead = Math.max(0, watch.riseLead) + reading - watch.tickReading - peersRise - permitted
    watch.riseLead = Math.min(lead, (risePerMinute * TICK_MICROS) / MINUTE_MICROS)
  }
  watch.tickMicros = timeMicros
  watch.tickReading = reading
  watch.tickPeers = Number.isNaN(peers) ? ABSENT : peers
}

function extendTrace(trace: number[], { holdMicros }: Limit, { timeMicros, reading, peers }: Sample): void {
  const lastMicros = trace.length > 0 ? trace[trace.length - 3] : 0
  if (timeMicros + SLACK_MICROS < lastMicros + holdMicros / TRACE_POINTS_PER_HOLD) return
  if (trace.length === 3 * TRACE_POINTS) trace.splice(0, 3)
  trace.push(timeMicros, reading, Number.isNaN(peers) ? ABSENT : peers)
}

/** A sensor that stopped near its limit has most likely climbed to the end of its range, so the limit counts as passed. */
export function noteStuck(watch: Watch, { margin }: Limit): void {
  watch.frozen = watch.excessAtChange >= -margin ? 'end-of-range' : 'stuck'
}

/** For a backlog that goes back in time. Its standing stays, so that its return within the limit is still reported. */
export function rewind(watch: Watch): void {
  Object.assign(watch, { ...newWatch(watch.key, watch.channel), standing: watch.standing })
}
