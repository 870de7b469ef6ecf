// Judges one channel against one limit, sample by sample.
import * as avro from '../../schemas/avro.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import type { LimitReport } from '../item.ts'
import type { Limit } from './settings.ts'

/** Stands for an absent value, since state holds only finite numbers. */
export const ABSENT = -Number.MAX_VALUE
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
  /** Of the last reading of that run. */
  judgedMicros: avro.double,
  /** The time of the last reading of any kind, and how long after the one before it came. */
  readMicros: avro.double,
  spacingMicros: avro.double,
  /** For each `unless`, when it last held, or 0 if it has been seen not to hold since. */
  excusedMicros: avro.array(avro.double),
  reportedMicros: avro.double,
  /** The reading that the next report quotes. */
  quotedReading: avro.double,
  withinMicros: avro.double,
  /** The last reading, and its excess when it first took that value. */
  reading: avro.double,
  excessAtChange: avro.double,
  /** What a reading that has stopped changing is taken for, once the sensor checks have called it stuck. */
  frozen: avro.oneOf(['no', 'stuck', 'end-of-range']),
  /** The peers' last known median. */
  peers: avro.double,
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
    readMicros: 0,
    spacingMicros: 0,
    excusedMicros: [],
    reportedMicros: 0,
    quotedReading: ABSENT,
    withinMicros: 0,
    reading: ABSENT,
    excessAtChange: ABSENT,
    frozen: 'no',
    peers: ABSENT,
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
    watch.excessAtChange = sample.isJudged ? Math.max(ABSENT, excessOf(limit, reading, peers)) : ABSENT
    watch.frozen = 'no'
  }
  if (!Number.isNaN(peers)) watch.peers = peers
  extendTrace(watch.trace, limit, sample)
  const addedMicros = timeAddedBy(watch, limit, sample)
  watch.spacingMicros = timeMicros - watch.readMicros
  watch.readMicros = timeMicros
  const hasRisen = limit.risePerMinute < Infinity && followRise(watch, limit, sample)
  // Peers move away from a stuck sensor, which says nothing about the part.
  const excess = excessOf(limit, reading, watch.frozen === 'stuck' ? Number.NaN : peers)
  const isBeyond = excess >= 0 || hasRisen || watch.frozen === 'end-of-range'
  if (isBeyond || watch.riseLead >= 0) {
    // The count goes on when the gate opens again, so that a brake which is only released briefly is found too.
    if (!sample.isJudged) return undefined
    extendRun(watch, limit, sample, addedMicros)
    // The time between the ticks of a rise counts, but only a further rise shows that it was not a single step.
    return isBeyond ? dueReport(watch, limit, timeMicros) : undefined
  }
  // Without its peers, a reading has come back only if it is near what they read last.
  const lacksPeers = Number.isNaN(peers) && watch.readings > 0 && timeMicros - watch.judgedMicros < clearAfterMicros
  if (lacksPeers && watch.peers !== ABSENT && excessOf(limit, reading, watch.peers) >= 0) return undefined
  watch.heldMicros = watch.readings = watch.judgedMicros = 0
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

/**
 * The time since the last reading, if that was beyond the limit too. A hole that is longer than the channel's spacing
 * adds at most half the hold, so that the last reading of one day and the first of the next do not make a fault.
 */
function timeAddedBy(watch: Watch, { holdMicros }: Limit, { timeMicros, periodMicros }: Sample): number {
  if (watch.readings === 0 || watch.judgedMicros !== watch.readMicros) return periodMicros
  return Math.min(timeMicros - watch.readMicros, Math.max(periodMicros, watch.spacingMicros, holdMicros / 2))
}

function extendRun(watch: Watch, limit: Limit, { timeMicros, reading, peers }: Sample, addedMicros: number): void {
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
  watch.heldMicros += addedMicros
  watch.judgedMicros = timeMicros
  watch.withinMicros = 0
}

function dueReport(watch: Watch, limit: Limit, timeMicros: number): 'reached' | 'passed' | undefined {
  if (watch.heldMicros + SLACK_MICROS < limit.holdMicros) return undefined
  const standing = watch.readings < LEAST_READINGS ? 'reached' : 'passed'
  if (standing === watch.standing && timeMicros + SLACK_MICROS < watch.reportedMicros + TICK_MICROS) return undefined
  watch.reportedMicros = timeMicros
  return (watch.standing = standing)
}

/**
 * A cumulative sum of the rise less the permitted rise, so that readings in whole degrees still show a steady climb.
 * It is capped at one tick's worth. Returns whether this reading ends a tick in which it rose at least that fast.
 */
function followRise(watch: Watch, { risePerMinute }: Limit, { timeMicros, reading, peers }: Sample): boolean {
  const elapsedMicros = timeMicros - watch.tickMicros
  if (elapsedMicros + SLACK_MICROS < TICK_MICROS) return false
  let gain = ABSENT
  if (watch.tickReading !== ABSENT) {
    const peersRise = watch.tickPeers === ABSENT || Number.isNaN(peers) ? 0 : Math.max(0, peers - watch.tickPeers)
    const permitted = (risePerMinute * Math.round(elapsedMicros / 1000) * 1000) / MINUTE_MICROS
    gain = reading - watch.tickReading - peersRise - permitted
    watch.riseLead = Math.min(Math.max(0, watch.riseLead) + gain, (risePerMinute * TICK_MICROS) / MINUTE_MICROS)
  }
  watch.tickMicros = timeMicros
  watch.tickReading = reading
  watch.tickPeers = Number.isNaN(peers) ? ABSENT : peers
  return gain >= 0
}

export function traceDueMicros(trace: readonly number[], { holdMicros }: Limit): number {
  return (trace.length > 0 ? trace[trace.length - 3] : 0) + holdMicros / TRACE_POINTS_PER_HOLD - SLACK_MICROS
}

function extendTrace(trace: number[], limit: Limit, { timeMicros, reading, peers }: Sample): void {
  if (timeMicros < traceDueMicros(trace, limit)) return
  const at = Math.min(trace.length, 3 * (TRACE_POINTS - 1))
  if (at < trace.length) for (let index = 0; index < at; index++) trace[index] = trace[index + 3]
  trace[at] = timeMicros
  trace[at + 1] = reading
  trace[at + 2] = Number.isNaN(peers) ? ABSENT : peers
}

/** Whether nothing is being counted or waited for. */
export function isCalm({ standing, readings, frozen }: Watch): boolean {
  return standing === 'within' && readings === 0 && frozen !== 'end-of-range'
}

/** A sensor that stopped near its limit has most likely climbed to the end of its range, so the limit counts as passed. */
export function noteStuck(watch: Watch, { margin }: Limit): void {
  watch.frozen = watch.excessAtChange >= -margin ? 'end-of-range' : 'stuck'
}

/** For a backlog that goes back in time. Its standing stays, so that its return within the limit is still reported. */
export function rewind(watch: Watch): void {
  Object.assign(watch, { ...newWatch(watch.key, watch.channel), standing: watch.standing })
}
