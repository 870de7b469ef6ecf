// Judges one channel sample by sample, so that how the samples were cut into frames changes nothing.
import * as avro from '../../schemas/avro.ts'
import type { Context } from '../step.ts'
import type { SensorRules } from './input-spec.ts'

/** A good sample repays this share of a bad one, so a channel that is often bad fails too. */
const FORGIVENESS = 0.05
const SATURATED_SHARE = 0.02
const LEAST_CHANGES = 20
const RUN_FACTOR = 10

export const watchSchema = avro.record('SensorWatch', {
  channel: avro.string,
  problem: avro.oneOf(['none', 'missing', 'impossible', 'stuck', 'saturated']),
  badMicros: avro.double,
  badSinceMicros: avro.double,
  missingMicros: avro.double,
  goodMicros: avro.double,
  lastValue: avro.double,
  runSamples: avro.double,
  runMicros: avro.double,
  runSinceMicros: avro.double,
  longestRunSamples: avro.double,
  changes: avro.double,
  lastStep: avro.double,
  leastStep: avro.double,
  blockSamples: avro.double,
  blockPeak: avro.double,
  peakHits: avro.double,
})
export type Watch = avro.Infer<typeof watchSchema>
export type Problem = Exclude<Watch['problem'], 'none'>

export function newWatch(channel: string): Watch {
  return {
    channel,
    problem: 'none',
    badMicros: 0,
    badSinceMicros: 0,
    missingMicros: 0,
    goodMicros: 0,
    lastValue: Number.MAX_VALUE,
    runSamples: 0,
    runMicros: 0,
    runSinceMicros: 0,
    longestRunSamples: 0,
    changes: 0,
    lastStep: 0,
    leastStep: Number.MAX_VALUE,
    blockSamples: 0,
    blockPeak: 0,
    peakHits: 0,
  }
}

export interface Stretch {
  readonly samples: Float32Array
  /** The first that has not been taken in. */
  readonly from: number
  readonly bounds: Bounds
  readonly startMicros: number
  readonly periodMicros: number
  /** The channel that the stuck rule's activity names, if the frame has it. */
  readonly activity: Float32Array | undefined
  /** An optional channel may be sparse, so only an unbroken absence counts against it. */
  readonly presence: 'required' | 'optional'
  readonly context: Context<never>
}

export interface Change {
  readonly change: 'failed' | 'recovered'
  readonly problem: Problem
  /** The reading, or the rail of a sensor that has begun to clip. */
  readonly value: number
  readonly sinceMicros: number
  readonly timeMicros: number
}

/** What every sample is tested against, in one shape for all channels, which keeps the loop over them fast. */
export interface Bounds {
  readonly least: number
  readonly greatest: number
  /** 0 where there is no saturation rule. */
  readonly blockSamples: number
  /** Whether any rule looks at more than the range. */
  readonly checks: 'range' | 'motion'
}

export function boundsOf({ possible, saturation, stuck }: SensorRules): Bounds {
  const [least, greatest] = possible ?? [-Number.MAX_VALUE, Number.MAX_VALUE]
  return {
    least,
    greatest,
    blockSamples: saturation?.blockSamples ?? 0,
    checks: stuck || saturation ? 'motion' : 'range',
  }
}

/**
 * Takes in samples for as long as they are ordinary: possible, from a sensor with a clean record and, where a rule
 * asks, unlike the one before. Nearly all are. Returns the index of the first that needs `inspect`.
 */
export function skipOrdinary(watch: Watch, bounds: Bounds, samples: Float32Array, from: number): number {
  const isClean =
    watch.problem === 'none' && watch.badMicros === 0 && watch.missingMicros === 0 && watch.runSamples === 0
  if (!isClean) return from
  const { least, greatest, blockSamples } = bounds
  if (bounds.checks === 'range') return firstOutside(samples, from, least, greatest)
  if (watch.changes <= LEAST_CHANGES) return from
  const end = blockSamples > 0 ? Math.min(samples.length, from + blockSamples - watch.blockSamples - 1) : samples.length
  // A new or repeated peak is not ordinary either.
  const peak = blockSamples > 0 ? watch.blockPeak : Infinity
  const above = Math.max(least, -peak)
  const below = Math.min(greatest, peak)
  let { lastValue } = watch
  let index = from
  for (; index < end; index++) {
    const value = samples[index]
    if (!(value > above && value < below) || value === lastValue) break
    lastValue = value
  }
  watch.lastValue = lastValue
  if (blockSamples > 0) watch.blockSamples += index - from
  return index
}

function firstOutside(samples: Float32Array, from: number, least: number, greatest: number): number {
  let index = from
  while (index < samples.length && samples[index] >= least && samples[index] <= greatest) index++
  return index
}

/** Returns the samples that can be believed, with NaN for the rest: the same array if none had to be changed. */
export function inspect(watch: Watch, rules: SensorRules, stretch: Stretch, changes: Change[]): Float32Array {
  const { samples, bounds, startMicros, periodMicros } = stretch
  const { least, greatest } = bounds
  let believed = samples
  for (let index = stretch.from; index < samples.length; index = skipOrdinary(watch, bounds, samples, index + 1)) {
    const value = samples[index]
    const timeMicros = startMicros + index * periodMicros
    const isPossible = value >= least && value <= greatest
    const peak = watch.blockPeak
    const problem = isPossible ? onPossible(watch, rules, stretch, index) : onBad(watch, rules, stretch, index)
    if (problem !== undefined) {
      watch.goodMicros = 0
      if (watch.problem === 'none') {
        watch.problem = problem
        changes.push({
          change: 'failed',
          problem,
          value: problem === 'saturated' ? peak : value,
          sinceMicros: onsetOf(watch, rules, stretch, index),
          timeMicros,
        })
      }
    } else if (
      watch.problem !== 'none' &&
      watch.goodMicros >= (rules.recoverAfterMicros ?? 10 * rules.failAfterMicros)
    ) {
      changes.push({ change: 'recovered', problem: watch.problem, value, sinceMicros: timeMicros, timeMicros })
      watch.problem = 'none'
      watch.badMicros = 0
    }
    if ((!isPossible || watch.problem !== 'none') && !Number.isNaN(value)) {
      if (believed === samples) believed = samples.slice()
      believed[index] = Number.NaN
    }
  }
  return believed
}

function onsetOf(watch: Watch, rules: SensorRules, { startMicros, periodMicros }: Stretch, index: number): number {
  if (watch.problem === 'saturated') return startMicros + (index + 1 - rules.saturation!.blockSamples) * periodMicros
  return watch.problem === 'stuck' ? watch.runSinceMicros : watch.badSinceMicros
}

/** Whether a sum of sample periods has reached a limit. Half a period of slack keeps rounding out of the answer. */
function reaches(sumMicros: number, limitMicros: number, periodMicros: number): boolean {
  return sumMicros + periodMicros / 2.01 >= limitMicros
}

function onBad(watch: Watch, rules: SensorRules, stretch: Stretch, index: number): Problem | undefined {
  const { periodMicros } = stretch
  const isMissing = Number.isNaN(stretch.samples[index])
  if (watch.badMicros === 0 && watch.missingMicros === 0) {
    watch.badSinceMicros = stretch.startMicros + index * periodMicros
  }
  // One bad reading never fails a sensor, however long it stands for.
  const weightOf = (limitMicros: number): number => Math.min(periodMicros, limitMicros / 3)
  if (isMissing && stretch.presence === 'optional') {
    const { slowLog, failAfterMicros } = rules
    const limitMicros =
      slowLog && periodMicros >= slowLog.fromPeriodMicros ? slowLog.missingAfterMicros : failAfterMicros
    watch.missingMicros = Math.min(watch.missingMicros + weightOf(limitMicros), limitMicros)
    return reaches(watch.missingMicros, limitMicros, weightOf(limitMicros)) ? 'missing' : undefined
  }
  const weightMicros = weightOf(rules.failAfterMicros)
  watch.goodMicros = 0
  watch.badMicros = Math.min(watch.badMicros + weightMicros, rules.failAfterMicros)
  if (!reaches(watch.badMicros, rules.failAfterMicros, weightMicros)) return undefined
  return isMissing ? 'missing' : 'impossible'
}

function onPossible(watch: Watch, rules: SensorRules, stretch: Stretch, index: number): Problem | undefined {
  const { periodMicros } = stretch
  const value = stretch.samples[index]
  watch.missingMicros = 0
  if (watch.badMicros > 0) watch.badMicros = Math.max(0, watch.badMicros - FORGIVENESS * periodMicros)
  if (watch.problem !== 'none') {
    // Standing still proves nothing about a sensor that was stuck or clipping.
    const needsActivity = watch.problem === 'stuck' || watch.problem === 'saturated'
    if (!needsActivity || isActive(rules, stretch, index)) watch.goodMicros += periodMicros
  }
  if (value !== watch.lastValue) {
    if (watch.runSamples > 0 && rules.stuck)
      stretch.context.noteNearness(
        'stuck',
        Math.min(watch.runSamples / rules.stuck.leastSamples, watch.runMicros / rules.stuck.afterMicros),
      )
    if (watch.problem === 'none' && watch.runSamples > watch.longestRunSamples)
      watch.longestRunSamples = watch.runSamples
    if (watch.changes <= LEAST_CHANGES) countChange(watch, rules, value)
    watch.lastValue = value
    watch.runSamples = 0
    watch.runMicros = 0
  } else if (rules.stuck && isActive(rules, stretch, index)) {
    const { afterMicros, leastSamples, expectChange } = rules.stuck
    if (watch.runSamples === 0) watch.runSinceMicros = stretch.startMicros + (index - 1) * periodMicros
    watch.runSamples++
    watch.runMicros += periodMicros
    const isUnusual =
      expectChange === 'always' ||
      (watch.changes > LEAST_CHANGES && watch.runSamples > RUN_FACTOR * watch.longestRunSamples)
    if (isUnusual && watch.runSamples >= leastSamples && reaches(watch.runMicros, afterMicros, periodMicros))
      return 'stuck'
  }
  return rules.saturation && onOscillation(watch, rules.saturation, Math.abs(value), stretch.context)
}

/** Noise turns a reading back by more than one step of its rounding, which a slow or coarse signal seldom does. */
function countChange(watch: Watch, { stuck }: SensorRules, value: number): void {
  const step = watch.lastValue === Number.MAX_VALUE ? 0 : value - watch.lastValue
  if (step !== 0) watch.leastStep = Math.min(watch.leastStep, Math.abs(step))
  const isNoise = step * watch.lastStep < 0 && Math.abs(step) > 1.5 * watch.leastStep
  watch.lastStep = step
  if (isNoise || stuck?.expectChange !== 'if-it-was-noisy') watch.changes++
}

function isActive({ stuck }: SensorRules, { samples, activity }: Stretch, index: number): boolean {
  if (!activity || !stuck?.while) return true
  return Math.abs(activity[Math.floor((index * activity.length) / samples.length)]) > stuck.while.magnitudeAbove
}

function onOscillation(
  watch: Watch,
  rule: NonNullable<SensorRules['saturation']>,
  magnitude: number,
  context: Context<never>,
): Problem | undefined {
  if (magnitude > watch.blockPeak) {
    watch.blockPeak = magnitude
    watch.peakHits = 1
  } else if (magnitude === watch.blockPeak) watch.peakHits++
  if (++watch.blockSamples < rule.blockSamples) return undefined
  context.noteNearness('saturated', watch.peakHits / (SATURATED_SHARE * rule.blockSamples))
  // A block that never moved is for the stuck rule to judge.
  const isClipped =
    watch.blockPeak >= rule.leastMagnitude &&
    watch.peakHits > SATURATED_SHARE * rule.blockSamples &&
    watch.runSamples < rule.blockSamples / 2
  watch.blockSamples = watch.blockPeak = watch.peakHits = 0
  return isClipped ? 'saturated' : undefined
}
