// Tells a log of changes from a recording with holes, and finds how long its values must be held.
import { median, quantile } from '../../algorithms/statistics.ts'
import { DAY_MICROS, formatDuration, HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { type HoldRule, MAX_PERIODS_IN_SILENCE } from './held-values.ts'

/** Of each channel, for telling how it is logged. */
const MAX_STEPS_KEPT = 4000
const LEAST_STEPS = 10
/** Of a channel's steps, the share that must differ from the one before. Chance dropouts of one in ten stay below it. */
const UNEVEN_SHARE = 0.08
/** A sampled signal often moves by next to nothing. A logger with a deadband never records that. */
const SMALL_CHANGE_OF_MEDIAN = 0.2
const SMALL_CHANGE_SHARE = 0.04
/** A pause this many times longer than any shorter one is of another kind: the logger was off. */
const SILENCE_RATIO = 4
/** While the part runs, a channel's step this many times longer than any shorter one is an outage of its sensor. */
const OUTAGE_RATIO = 8
const LEAST_STEPS_FOR_OUTAGE = 30
/** A speed or vibration under this share of its peak shows a part at rest, when any value may stand for hours. */
const REST_SHARE = 0.05
/** Room for a value that is repeated once a day. */
const LONGEST_FOUND_HOLD_MICROS = DAY_MICROS + 2 * HOUR_MICROS

const ROUND_MICROS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500].map((ms) => 1000 * ms),
  ...[SECOND_MICROS, MINUTE_MICROS].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 4, 6, 8, 12, 18].map((hours) => hours * HOUR_MICROS),
  LONGEST_FOUND_HOLD_MICROS,
]
const roundedUp = (micros: number): number => ROUND_MICROS.find((round) => round >= micros) ?? ROUND_MICROS.at(-1)!

const binOf = (micros: number): number => Math.floor(Math.log(micros) / Math.log(1.25))

interface Step {
  readonly micros: number
  /** Of the part's time while it was logging. */
  readonly activeMicros: number
  readonly from: number
  readonly change: number
}

interface ChannelLog {
  readonly steps: Step[]
  /** Of all its steps, by the power of 1.25 of their running time. */
  readonly longestMicros: Map<number, number>
  value: number
  peak: number
  timeMicros: number
  activeMicros: number
  runningMicros: number
}

/** The pauses between one part's readings, which it takes in time order. */
class PartPauses {
  /** The longest pause in each power of 1.25. */
  readonly #longestMicros = new Map<number, number>()
  #lastMicros = NaN

  add(timeMicros: number): void {
    const micros = timeMicros - this.#lastMicros
    this.#lastMicros = timeMicros
    if (!(micros > 0)) return
    const bin = binOf(micros)
    this.#longestMicros.set(bin, Math.max(micros, this.#longestMicros.get(bin) ?? 0))
  }

  /** Twice the longest pause that the part makes while it is logging. */
  silenceMicros(periodMicros: number): number {
    let longest = 8 * periodMicros
    for (const micros of [...this.#longestMicros.values()].sort((a, b) => a - b)) {
      if (micros <= SILENCE_RATIO * longest) longest = Math.max(longest, micros)
    }
    return Math.min(roundedUp(2 * longest), MAX_PERIODS_IN_SILENCE * periodMicros)
  }
}

/** Calls `take` with each of one part's readings, in time order. NaN is a reading that is marked as missing. */
export type ReadingWalk = (take: (channel: string, value: number, timeMicros: number) => void) => void

export interface ChangeLog extends HoldRule {
  /** False where the readings look sampled. The rule then only suits a mapping that says otherwise. */
  readonly isEvident: boolean
}

export function studyChangeLog(walk: ReadingWalk, statedPeriodMicros: number | undefined): ChangeLog {
  const pauses = new PartPauses()
  const firstSteps = new Map<string, { lastMicros: number; steps: number[] }>()
  walk((channel, _value, timeMicros) => {
    pauses.add(timeMicros)
    const own = firstSteps.get(channel)
    if (!own) return void firstSteps.set(channel, { lastMicros: timeMicros, steps: [] })
    if (timeMicros > own.lastMicros && own.steps.length < MAX_STEPS_KEPT) own.steps.push(timeMicros - own.lastMicros)
    own.lastMicros = timeMicros
  })
  const periodMicros = statedPeriodMicros ?? periodOf([...firstSteps.values()].map(({ steps }) => steps))
  const silenceMicros = pauses.silenceMicros(periodMicros)

  const logs = new Map<string, ChannelLog>()
  const resting = new Set<ChannelLog>()
  let [lastMicros, activeMicros, runningMicros] = [NaN, 0, 0]
  walk((channel, value, timeMicros) => {
    if (timeMicros - lastMicros > silenceMicros) for (const log of logs.values()) log.value = NaN
    // A pause of the whole part counts as one period, since it shows nothing about any one channel.
    const passedMicros = Math.min(timeMicros - lastMicros, periodMicros) || 0
    activeMicros += passedMicros
    if (resting.size === 0) runningMicros += passedMicros
    lastMicros = timeMicros
    const log = logs.get(channel)
    if (!log)
      return void logs.set(channel, {
        steps: [],
        longestMicros: new Map(),
        value,
        peak: 0,
        timeMicros,
        activeMicros,
        runningMicros,
      })
    const [micros, change] = [timeMicros - log.timeMicros, Math.abs(value - log.value)]
    if (!Number.isNaN(change)) {
      const step = { micros, activeMicros: activeMicros - log.activeMicros, from: log.value, change }
      const bin = binOf(log.value === 0 ? 0 : runningMicros - log.runningMicros)
      log.longestMicros.set(bin, Math.max(micros, log.longestMicros.get(bin) ?? 0))
      if (log.steps.length < MAX_STEPS_KEPT) log.steps.push(step)
    }
    log.value = value
    log.timeMicros = timeMicros
    log.activeMicros = activeMicros
    log.runningMicros = runningMicros
    if (Math.abs(value) > log.peak) log.peak = Math.abs(value)
    if (log.steps.length >= LEAST_STEPS && Math.abs(value) < REST_SHARE * log.peak) resting.add(log)
    else resting.delete(log)
  })

  const kinds = [...logs].map(([name, { steps }]) => ({ name, steps, kind: kindOf(steps, periodMicros) }))
  const countOf = (kind: Kind): number => kinds.filter((each) => each.kind === kind).length
  // One channel with holes is more likely a loose sensor, which holding would hide.
  const isEvident = countOf('rests') > 0 || countOf('on-change') >= Math.max(2, countOf('sampled') / 2)
  const sampled = kinds.filter(({ kind }) => kind === 'sampled')
  const ownHoldOf = (steps: readonly Step[]): number => roundedUp(3 * median(steps.map(({ micros }) => micros)))
  const sound = [...logs].map(([name, log]) => ({ name, ...longestSoundStepOf(log) }))
  const holdOf = (longestMicros: number): number => roundedUp(Math.max(silenceMicros, 2 * longestMicros))
  return {
    isEvident,
    periodMicros,
    silenceMicros,
    holdMicros: holdOf(sound.reduce((most, { micros }) => Math.max(most, micros), 0)),
    channelHoldsMicros: new Map([
      ...sound.filter(({ hasOutage }) => hasOutage).map(({ name, micros }) => [name, holdOf(micros)] as const),
      ...sampled.map(({ name, steps }) => [name, ownHoldOf(steps)] as const),
    ]),
  }
}

/** An outage must not set the hold, which would then hide it. */
function longestSoundStepOf({ steps, longestMicros }: ChannelLog): { micros: number; hasOutage: boolean } {
  const active = steps.map(({ activeMicros }) => activeMicros)
  let reached = steps.length < LEAST_STEPS_FOR_OUTAGE ? Infinity : binOf(quantile(active, 0.9))
  let micros = 0
  for (const [bin, own] of [...longestMicros].sort(([a], [b]) => a - b)) {
    if (bin > reached + binOf(OUTAGE_RATIO)) return { micros, hasOutage: true }
    reached = Math.max(reached, bin)
    micros = Math.max(micros, own)
  }
  return { micros, hasOutage: false }
}

/** The short steps of the fastest channel. A step that is not round is that of events, and is rounded down. */
function periodOf(stepsByChannel: readonly (readonly number[])[]): number {
  const shortSteps = stepsByChannel.filter((steps) => steps.length > 0).map((steps) => quantile(steps, 0.25))
  const micros = shortSteps.length > 0 ? Math.min(...shortSteps) : SECOND_MICROS
  const all = stepsByChannel.flat()
  const isScanStep = all.filter((step) => step % micros === 0).length > 0.9 * all.length && micros % 1000 === 0
  return isScanStep ? micros : (ROUND_MICROS.findLast((round) => round <= 1.1 * micros) ?? Math.ceil(micros))
}

/** `rests` is a channel that goes quiet whenever it reads zero, as a speed does that is logged on change. */
type Kind = 'sampled' | 'on-change' | 'rests' | 'unclear'

function kindOf(steps: readonly Step[], periodMicros: number): Kind {
  if (steps.length < LEAST_STEPS) return 'unclear'
  const shortMicros =
    1.5 *
    quantile(
      steps.map(({ micros }) => micros),
      0.25,
    )
  const short = steps.filter(({ micros }) => micros <= shortMicros)
  if (short.filter(({ change }) => change === 0).length > SMALL_CHANGE_SHARE * short.length) return 'sampled'

  const holeMicros = 2 * shortMicros + periodMicros
  const atZero = steps.filter(({ from }) => from === 0)
  const holes = steps.filter(({ activeMicros }) => activeMicros > holeMicros)
  const holesAtZero = holes.filter(({ from }) => from === 0).length
  if (
    holesAtZero >= 3 &&
    atZero.every(({ change, micros }) => change > 0 || micros > shortMicros) &&
    3 * holesAtZero > atZero.length
  )
    return 'rests'

  const uneven = steps.filter(
    (step, at) => at > 0 && Math.abs(step.activeMicros - steps[at - 1].activeMicros) > 1.5 * periodMicros,
  )
  const smallChange = SMALL_CHANGE_OF_MEDIAN * median(steps.map(({ change }) => change))
  const hasDeadband = short.filter(({ change }) => change <= smallChange).length <= SMALL_CHANGE_SHARE * short.length
  return hasDeadband && uneven.length >= Math.max(3, UNEVEN_SHARE * steps.length) ? 'on-change' : 'unclear'
}

/** One rule that holds the values of all these parts. A channel keeps a hold of its own only if it has one in each. */
export function widestRule(rules: readonly HoldRule[]): HoldRule | undefined {
  if (rules.length === 0) return undefined
  const most = (of: (rule: HoldRule) => number): number =>
    rules.reduce((max, rule) => Math.max(max, of(rule)), -Infinity)
  const periodMicros = -most((rule) => -rule.periodMicros)
  const own = [...rules[0].channelHoldsMicros.keys()].map(
    (name) => [name, most((rule) => rule.channelHoldsMicros.get(name) ?? Infinity)] as const,
  )
  return {
    periodMicros,
    holdMicros: most((rule) => rule.holdMicros),
    silenceMicros: Math.min(
      most((rule) => rule.silenceMicros),
      MAX_PERIODS_IN_SILENCE * periodMicros,
    ),
    channelHoldsMicros: new Map(own.filter(([, micros]) => micros < Infinity)),
  }
}

/** As a mapping writes it. */
export function durationText(micros: number): string {
  const units = { h: HOUR_MICROS, m: MINUTE_MICROS, s: SECOND_MICROS }
  const [name, unit] = Object.entries(units).find(([, each]) => micros % each === 0) ?? ['ms', 1000]
  return `${micros / unit}${name}`
}

export function onChangeSetting({ holdMicros, silenceMicros }: Pick<HoldRule, 'holdMicros' | 'silenceMicros'>): string {
  return `onChange: { hold: ${durationText(holdMicros)}, silence: ${durationText(silenceMicros)} }`
}

export function describeHolding(rule: HoldRule): string {
  return (
    `Values seem to be logged only when they change. Each was held for up to ${formatDuration(rule.holdMicros)}, in rows ` +
    `${formatDuration(rule.periodMicros)} apart. A mapping sets that with "${onChangeSetting(rule)}" and "time.period", ` +
    'and "onChange: false" turns it off.'
  )
}
