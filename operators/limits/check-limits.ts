// Limits judge readings as they were sent. They need no baseline, speed or cycle, and no later step can overrule them.
import * as avro from '../../schemas/avro.ts'
import { FRAME_LIMITS, type Frame } from '../../schemas/frame.ts'
import { HOUR_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { type InputSpec, perLayout } from '../admission/input-spec.ts'
import { emitInOrder, rawOf } from '../admission/sensors.ts'
import type { Chain } from '../chain.ts'
import { type LimitReport, touches } from '../item.ts'
import { type Context, keyedStep, type Step } from '../step.ts'
import { explainLimit } from './explain.ts'
import { Gates } from './gates.ts'
import { gatherPeers, isExcusedByPeers, PeerGroup, type WithPeers } from './peers.ts'
import { readingOf, type Target, targetsOf } from './plan.ts'
import { comparesPeers, type Limit, needsPeers } from './settings.ts'
import {
  excessOf,
  isCalm,
  newWatch,
  noteStuck,
  observe,
  rewind,
  type Sample,
  traceDueMicros,
  type Watch,
  watchSchema,
} from './watch.ts'

/** Readings within a limit for this long end the incident, so passing it again is a new one. */
const LONGEST_CLEAR_MICROS = HOUR_MICROS
/** Peers are looked up afresh this often. */
const PEERS_MICROS = SECOND_MICROS
const MAX_WATCHES = 4 * FRAME_LIMITS.channels

const stateSchema = avro.record('LimitWatches', { watches: avro.map('NamedLimitWatch', watchSchema) })
type State = avro.Infer<typeof stateSchema>

/** Sends a `limit` signal for each change, between the samples before it and the rest of its frame. */
export function checkLimits(
  frames: Chain<Frame>,
  input: InputSpec,
  limits: readonly Limit[],
  clearAfterMicros: number,
): Chain<Frame> {
  if (limits.length === 0) return frames
  const step = limitsStep(input, limits, Math.min(clearAfterMicros, LONGEST_CLEAR_MICROS))
  return limits.some(needsPeers) ? frames.pipe(gatherPeers(input, limits)).pipe(step) : frames.pipe(step)
}

function limitsStep(
  input: InputSpec,
  limits: readonly Limit[],
  clearAfterMicros: number,
): Step<Frame | WithPeers, Frame> {
  const planOf = perLayout((channels) => limits.map((limit) => targetsOf(limit, input, channels)))
  const limitOf = ({ key }: Watch): Limit | undefined => limits.find(({ name }) => key.startsWith(`${name} `))
  return keyedStep<Frame | WithPeers, Frame, State>({
    name: 'reading-limits',
    scope: 'part',
    lanes: 'separate',
    state: { schema: stateSchema, version: 1, maxBytes: 768 * 1024, initial: () => ({ watches: new Map() }) },
    onData(state, value, context) {
      const data = 'latest' in value ? value : { frame: value, latest: [] }
      const plan = planOf(data.frame)
      const reports: LimitReport[] = []
      for (let index = 0; index < limits.length; index++) {
        if (plan[index].length > 0) judge(state, limits[index], plan[index], data, clearAfterMicros, reports)
      }
      emitInOrder(data.frame, reports, context, (report) => context.send('limit', report))
    },
    onGap({ watches }, { timeMicros }, { lane }: Context<Frame>) {
      if (lane === 'live') return
      for (const watch of watches.values()) if (timeMicros <= (watch.trace.at(-3) ?? 0)) rewind(watch)
    },
    onSensor({ watches }, { change, channel, problem }) {
      if (change !== 'failed' || problem !== 'stuck') return
      for (const watch of watches.values()) {
        const limit = watch.channel === channel && limitOf(watch)
        if (limit) noteStuck(watch, limit)
      }
    },
    onRenewal({ watches }, { cause, component }) {
      if (cause !== 'part-replaced') return
      for (const watch of watches.values()) if (touches(component, watch.channel)) rewind(watch)
    },
  })
}

function judge(
  { watches }: State,
  limit: Limit,
  targets: readonly Target[],
  data: WithPeers,
  clearAfterMicros: number,
  reports: LimitReport[],
): void {
  const { frame } = data
  const raw = rawOf(frame)
  const { channels } = raw
  const gates = limit.while.length + limit.unless.length > 0 ? new Gates(limit, frame) : undefined
  const groups = comparesPeers(limit) ? new Map<number, PeerGroup>() : undefined
  const isLevelOnly = !groups && limit.risePerMinute === Infinity
  let [lookedUpMicros, isExcused] = [Number.NaN, false]
  const sample: Sample = { timeMicros: 0, periodMicros: 0, reading: 0, peers: Number.NaN, isJudged: true }
  for (const target of targets) {
    const watch = watches.get(target.key) ?? addWatch(watches, target)
    const count = channels[target.index].samples.length
    sample.periodMicros = frame.durationMicros / count
    let searchedUntil = isLevelOnly ? 0 : count
    for (let index = 0; index < count; index++) {
      if (index >= searchedUntil && index + 2 < count && isCalm(watch)) {
        searchedUntil = calmUntil(watch, limit, target, raw, gates, index)
        const resume = firstRemembered(watch, target, raw, index, searchedUntil)
        if (!gates || gates.areReadAt(resume, count)) index = resume
      }
      sample.reading = readingOf(target, channels, index, count)
      if (Number.isNaN(sample.reading)) continue
      sample.timeMicros = Math.round(frame.start + index * sample.periodMicros)
      sample.isJudged =
        !gates || (!gates.isExcused(watch, sample.timeMicros, index, count) && gates.isNeeded(index, count))
      if (sample.isJudged && sample.reading > limit.unlessPeersAbove) {
        const lookUpMicros = sample.timeMicros - (sample.timeMicros % PEERS_MICROS)
        if (lookUpMicros !== lookedUpMicros) isExcused = isExcusedByPeers(data, limit, (lookedUpMicros = lookUpMicros))
        sample.isJudged = !isExcused
      }
      if (groups) {
        const first = index - (index % Math.ceil(PEERS_MICROS / sample.periodMicros))
        let group = groups.get(first / count)
        if (!group) groups.set(first / count, (group = new PeerGroup(data, limit, targets, index, count)))
        sample.peers = group.medianWithout(target, sample.reading)
      }
      const change = observe(watch, limit, sample, clearAfterMicros)
      if (change) reports.push(reportOf(change, limit, target, watch, sample))
    }
  }
}

function addWatch(watches: State['watches'], { key, channel }: Target): Watch {
  // Only names that keep changing get this far.
  if (watches.size >= MAX_WATCHES)
    watches.delete(watches.values().find(({ standing }) => standing === 'within')?.key ?? '')
  const watch = newWatch(key, channel)
  watches.set(key, watch)
  return watch
}

/** Where the readings from `from` on stop being within the level or gated out, or a point of the trace is due. */
function calmUntil(
  watch: Watch,
  limit: Limit,
  target: Target,
  frame: Frame,
  gates: Gates | undefined,
  from: number,
): number {
  const { channels, start, durationMicros } = frame
  const { samples } = channels[target.index]
  const count = samples.length
  const until = Math.min(count, Math.floor(((traceDueMicros(watch.trace, limit) - start) * count) / durationMicros))
  const { least, greatest, scale, offset } = target
  const { above, below } = limit
  let [index, gatedUntil] = [from, from]
  for (; index < until && samples[index] >= least && samples[index] <= greatest; index++) {
    const reading = samples[index] * scale + offset
    if (index < gatedUntil || (reading < above && reading > below)) continue
    gatedUntil = gates?.closedUntil(index, count) ?? index
    if (gatedUntil <= index) break
  }
  return index
}

/** Of a calm stretch, a watch remembers only the last two readings and the last change. This is the first of those. */
function firstRemembered(watch: Watch, target: Target, { channels }: Frame, from: number, until: number): number {
  const { samples } = channels[target.index]
  for (let index = until - 1; index > from; index--) if (samples[index] !== samples[index - 1]) return index - 1
  return readingOf(target, channels, from, samples.length) === watch.reading ? Math.max(from, until - 2) : from
}

function reportOf(
  change: LimitReport['change'],
  limit: Limit,
  target: Target,
  watch: Watch,
  sample: Sample,
): LimitReport {
  const { component, channel } = target
  const subject = { limit: limit.name, condition: limit.condition, component, channel, timeMicros: sample.timeMicros }
  if (change !== 'passed') return { ...subject, change }
  return {
    ...subject,
    change,
    gateChannels: limit.while.map((gate) => gate.channel),
    extent: Math.max(0, excessOf(limit, watch.quotedReading, sample.peers)) / limit.margin,
    explanation: explainLimit(limit, target, watch, sample),
  }
}
