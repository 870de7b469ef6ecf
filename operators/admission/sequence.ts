import { hash32 } from '../../algorithms/random.ts'
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { problemWithComponent } from '../../schemas/event.ts'
import { FRAME_LIMITS, type Frame, frameSchema, sampleCountOf, sliceFrame } from '../../schemas/frame.ts'
import { DAY_MICROS, formatDuration } from '../../schemas/time.ts'
import { type Context, keyedStep, type Step } from '../step.ts'
import { componentsOf } from './components.ts'
import { type InputSpec, perLayout } from './input-spec.ts'
import { contradictsRecentFrame, recentFramesSchema, rememberFrame } from './recent-frames.ts'
import { MAX_PARTS_PER_TASK } from './roster.ts'
import { addSpan, capSpans, forgetSpansBefore, spanSchema, unseenRuns } from './spans.ts'

const MAX_LATENESS_MICROS = 7 * DAY_MICROS
const GAP_PERIODS = 3
const MAX_HELD_SAMPLES = 32_768
const MAX_RENEWALS = 32

const firstFields = {
  spans: avro.array(spanSchema),
  /** Where each lane's last frame ended, or 0. */
  liveEndMicros: avro.long,
  lateEndMicros: avro.long,
  /** A frame that follows a small hole. */
  held: avro.nullable(frameSchema),
  renewals: avro.array(
    avro.record('PendingRenewal', {
      timeMicros: avro.long,
      cause: avro.oneOf(['part-replaced', 'wheels-reprofiled']),
      component: avro.nullable(avro.string),
      liveLane: avro.oneOf(['waiting', 'passed']),
    }),
  ),
}
const secondFields = {
  ...firstFields,
  /** Where the part's data began, or 0 if that is not known. */
  firstMicros: avro.long,
}
const thirdFields = {
  ...secondFields,
  /** The channels that the part has sent, and a hash of those in its last frame. */
  channels: avro.array(avro.string),
  channelSet: avro.int,
}
const sequenceSchema = avro.record('Sequence', { ...thirdFields, recentFrames: recentFramesSchema })
const sequenceSchemaV1 = avro.record('Sequence', firstFields)
const sequenceSchemaV2 = avro.record('Sequence', secondFields)
const sequenceSchemaV3 = avro.record('Sequence', thirdFields)
type Sequence = avro.Infer<typeof sequenceSchema>

/** Puts a part's frames in sequence: trims repeats, marks gaps and renewals, and sends backlogs to the late lane. */
export function sequenceFrames(input: InputSpec): Step<Frame, Frame> {
  const channelSetOf = perLayout((channels) => hash32(JSON.stringify(channels.map(({ name }) => name).sort())) | 1)
  const maxReorderMicros = input.maxReorderMicros ?? 0
  return keyedStep<Frame, Frame, Sequence>({
    name: 'sequence',
    scope: 'part',
    lanes: 'shared',
    state: {
      schema: sequenceSchema,
      version: 4,
      upgrades: {
        1: (payload) => ({ ...newSequence(), ...codecOf(sequenceSchemaV1).decode(payload) }),
        2: (payload) => ({ ...newSequence(), ...codecOf(sequenceSchemaV2).decode(payload) }),
        3: (payload) => ({ ...newSequence(), ...codecOf(sequenceSchemaV3).decode(payload) }),
      },
      maxKeys: MAX_PARTS_PER_TASK,
      maxBytes: 256 * 1024,
      initial: newSequence,
      // A commissioned baseline was learned after these, so reading their events again must not restart it.
      seedOf: ({ renewals, firstMicros }) => ({ ...newSequence(), renewals, firstMicros }),
    },
    onData(state, frame, context) {
      const { spans } = state
      const count = sampleCountOf(frame)
      const periodMicros = frame.durationMicros / count
      const channelSet = channelSetOf(frame)
      if (input.components && channelSet !== state.channelSet) {
        const names = frame.channels.map(({ name }) => name)
        state.channels = [...new Set([...names, ...state.channels])].slice(0, FRAME_LIMITS.channels)
        state.channelSet = channelSet
        context.send('components', componentsOf(input, state.channels))
      }
      const newest = spans.at(-1)
      if (newest?.toMicros === frame.start && newest.channelSet === channelSet) {
        newest.toMicros += frame.durationMicros
        rememberFrame(state.recentFrames, frame)
        return route(state, frame, periodMicros, maxReorderMicros, context)
      }
      if (!newest) state.firstMicros = Math.min(state.firstMicros || Infinity, frame.start)
      const behindMicros = state.liveEndMicros - (frame.start + frame.durationMicros)
      if (behindMicros > MAX_LATENESS_MICROS) {
        const reason = `The frame is ${formatDuration(behindMicros)} behind its part's newest data, and the limit is 7 days. Use replay or analyze for history.`
        return context.send('rejected', { code: 'too-late', reason })
      }
      const runs = unseenRuns(spans, { startMicros: frame.start, periodMicros, count, channelSet })
      if (runs === 'conflict') {
        const reason = "This span has already come with other channels. Send all of a part's channels in one frame."
        return context.send('rejected', { code: 'conflict', reason })
      }
      if (runs.length === 0) {
        if (!contradictsRecentFrame(state.recentFrames, frame)) return context.send('duplicate', null)
        const reason =
          'This span has already come with other readings. Check that no two senders use one train and part.'
        return context.send('rejected', { code: 'conflict', reason })
      }
      rememberFrame(state.recentFrames, frame)
      for (const [from, to] of runs) {
        const piece = to - from === count ? frame : sliceFrame(frame, from, to)
        addSpan(spans, { fromMicros: piece.start, toMicros: endOf(piece), channelSet }, periodMicros / 2)
        route(state, piece, periodMicros, maxReorderMicros, context)
        capSpans(spans, state.lateEndMicros)
      }
      // A frame that ends just inside the limit can start as far back again.
      forgetSpansBefore(spans, state.liveEndMicros - 2 * MAX_LATENESS_MICROS)
    },
    onEvent({ renewals, firstMicros, channels }, event, context) {
      const { kind, effective, component } = event
      if (kind !== 'part-replaced' && !(kind === 'wheels-reprofiled' && input.reprofiling === 'renews'))
        return undefined
      const reason = problemWithComponent(kind === 'part-replaced' ? component : null, componentsOf(input, channels))
      if (reason) {
        context.send('rejected', { code: 'bad-event', reason })
        return 'taken'
      }
      const isBeforeData = effective <= firstMicros
      if (!renewals.some((r) => r.timeMicros === effective && r.cause === kind && r.component === component)) {
        renewals.push({ timeMicros: effective, cause: kind, component, liveLane: isBeforeData ? 'passed' : 'waiting' })
        renewals.sort((a, b) => a.timeMicros - b.timeMicros)
        if (renewals.length > MAX_RENEWALS) renewals.shift()
      }
      context.send('event', isBeforeData ? { ...event, isBeforeData } : event)
      return 'taken'
    },
  })
}

function newSequence(): Sequence {
  return {
    spans: [],
    liveEndMicros: 0,
    lateEndMicros: 0,
    held: null,
    renewals: [],
    firstMicros: 0,
    channels: [],
    channelSet: 0,
    recentFrames: [],
  }
}

function endOf(frame: Frame): number {
  return frame.start + frame.durationMicros
}

function route(
  state: Sequence,
  frame: Frame,
  periodMicros: number,
  maxReorderMicros: number,
  context: Context<Frame>,
): void {
  const holeMicros = frame.start - state.liveEndMicros
  if (holeMicros < -periodMicros / 2 - 1) return pass(state, frame, context.to(frame.part, 'late'))
  const { held } = state
  if (held) {
    state.held = null
    for (const next of frame.start < held.start ? [frame, held] : [held, frame]) pass(state, next, context)
  } else if (holeMicros > GAP_PERIODS * periodMicros && holeMicros <= maxReorderMicros && isSmall(frame)) {
    // Copied, so that state does not keep a reader's whole buffer alive.
    const channels = frame.channels.map((channel) => ({ ...channel, samples: channel.samples.slice() }))
    state.held = { ...frame, channels }
  } else pass(state, frame, context)
}

function isSmall(frame: Frame): boolean {
  return frame.channels.reduce((total, { samples }) => total + samples.length, 0) <= MAX_HELD_SAMPLES
}

/** Sends a frame down its lane, after any gap, and cut in two where a renewal falls inside it. */
function pass(state: Sequence, frame: Frame, context: Context<Frame>): void {
  const count = sampleCountOf(frame)
  const periodMicros = frame.durationMicros / count
  const isLive = context.lane === 'live'
  const previousEndMicros = isLive ? state.liveEndMicros : state.lateEndMicros
  const holeMicros = frame.start - previousEndMicros
  if (previousEndMicros > 0 && (holeMicros > GAP_PERIODS * periodMicros || holeMicros < -periodMicros / 2 - 1)) {
    context.send('gap', { timeMicros: frame.start })
  }
  if (isLive) state.liveEndMicros = endOf(frame)
  else state.lateEndMicros = endOf(frame)

  let sent = 0
  for (const renewal of state.renewals) {
    const { timeMicros, cause, component } = renewal
    const firstNew = Math.max(0, Math.ceil((timeMicros - frame.start) / periodMicros))
    // A seed says `passed`, yet this run starts before it.
    if (isLive && previousEndMicros === 0 && firstNew > 0) renewal.liveLane = 'waiting'
    // Evidence in the late lane starts afresh whenever that lane crosses a renewal, in either direction.
    const lastSampleMicros = previousEndMicros - periodMicros
    const wasNew = isLive ? renewal.liveLane === 'passed' : lastSampleMicros >= timeMicros
    const wentBack = !isLive && wasNew && firstNew > 0
    if (wentBack && sent === 0) context.send('renewal', { timeMicros: frame.start, cause, component })
    if (firstNew >= count || (wasNew && !wentBack)) continue
    if (firstNew > sent) context.emit(sliceFrame(frame, sent, firstNew))
    sent = firstNew
    if (isLive) renewal.liveLane = 'passed'
    context.send('renewal', { timeMicros, cause, component })
  }
  context.emit(sent === 0 ? frame : sliceFrame(frame, sent, count))
}
