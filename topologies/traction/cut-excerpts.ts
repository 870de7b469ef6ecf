// A step cannot know where a capture ends: it may arrive in any number of frames, and nothing follows a trip record.
// So it is judged as it grows, at fixed counts of samples from its start.
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { LOGIC_THRESHOLD, TEMPERATURE } from './channels.ts'
import { type Activity, completeCurrents, type Currents, type Excerpt, mended, NO_CURRENT, rmsOf } from './excerpt.ts'
import { frequencyOf } from './period.ts'
import * as recorded from './recording.ts'
import { mayBeSurge, startOfSurge, surgeSignatures } from './surge.ts'
import {
  BLOCKS_WITHIN_SECONDS,
  COLLAPSED_SHARE,
  HOPS,
  HOP_SECONDS,
  LEAST_PERIODS,
  LEAST_SURGE_PERIODS,
  PERIOD_SLACK,
} from './tuning.ts'

const stateSchema = avro.record('Excerpts', {
  recording: recorded.recordingSchema,
  windowStart: avro.long,
  /** Where a flag rose that has not been explained yet, or -1. */
  flagRoseAt: avro.long,
  /** After a trip nothing is judged as a running drive. `located` also ends the search for a surge. */
  phase: avro.oneOf(['running', 'tripped', 'located']),
  trippedAt: avro.long,
})
type State = avro.Infer<typeof stateSchema>

/** The stretch up to `end` that starts at `from`. */
interface Cut {
  readonly activity: Activity
  readonly from: number
}

/** In samples. */
export function hopOf(sampleHz: number): number {
  return Math.floor(HOP_SECONDS * sampleHz + 0.1)
}

/** A torque step can all but stall the currents' vector for most of a period, and then it turns on. A surge's stays. */
export function outlastsTorqueStep(tailHops: number, before: Currents, sampleHz: number): boolean {
  return (
    tailHops >= HOPS.slowTail || tailHops * HOP_SECONDS * (frequencyOf(before, sampleHz) ?? 0) >= LEAST_SURGE_PERIODS
  )
}

function initial(): State {
  return { recording: recorded.newRecording(), windowStart: 0, flagRoseAt: -1, phase: 'running', trippedAt: 0 }
}

/** Cuts captures into whole electrical periods, and picks out trips. */
export function cutExcerpts(): Step<Frame, Excerpt> {
  const spareTracks = new WeakMap<State, readonly Float32Array[]>()
  return keyedStep<Frame, Excerpt, State>({
    name: 'periods',
    scope: 'part',
    lanes: 'separate',
    state: { schema: stateSchema, version: 1, initial, maxBytes: 480 * 1024 },
    onData(state, frame, context) {
      if (!recorded.isSameRate(state.recording, frame)) Object.assign(state, initial())
      const { recording } = state
      const firstNew = recording.end
      const shareOfFrameAt = recorded.append(recording, frame)
      const { sampleHz } = recording
      const hop = hopOf(sampleHz)
      const rises = recorded.flagRises(recording, firstNew, LOGIC_THRESHOLD)
      const temperatures = samplesOf(frame, TEMPERATURE)

      const emit = (cut: Cut | undefined, end: number): void => {
        if (!cut) return
        const { activity, from } = cut
        const share = shareOfFrameAt(end)
        // Whole milliseconds hide how frames round their durations.
        const timeAt = (position: number): number =>
          1000 * Math.round((frame.start + share * frame.durationMicros) / 1000 - (1000 * (end - position)) / sampleHz)
        const historyFrom = activity.kind === 'running' ? from : Math.max(0, end - HOPS.history * hop)
        context.emit({
          activity,
          startMicros: timeAt(from),
          endMicros: timeAt(end),
          waveforms: recorded.waveformsBetween(recording, from, end),
          history: recorded.currentsBetween(recording, historyFrom, end),
          statorCelsius: temperatures?.[Math.ceil(share * temperatures.length) - 1] ?? Number.NaN,
        })
      }
      for (let end = firstNew + 1; end <= recording.end; end++) {
        if (rises.size > 0 && state.phase === 'running' && rises.has(end - 1)) state.flagRoseAt = end - 1
        if (state.flagRoseAt >= 0) emit(cutAtFlag(state, end, hop), end)
        if (end % hop !== 0) continue
        if (state.phase !== 'located') emit(cutSurge(state, end, hop), end)
        emit(cutWindow(state, end, hop), end)
      }
      const keptFrom = (hops: number): number => Math.min(state.windowStart, recording.end - hops * hop)
      recorded.forgetBefore(
        recording,
        keptFrom(HOPS.history),
        keptFrom(HOPS.tails.at(-1)!),
        spareTracks.get(state) ?? [],
      )
      spareTracks.set(state, recording.tracks)
    },
    onGap: (state) => void Object.assign(state, initial()),
  })
}

function currentsOf({ recording }: State, from: number, to: number): Currents | undefined {
  return completeCurrents(recorded.currentsBetween(recording, from, to).map(mended))
}

/** The currents from well before a trip that happened in the last 50 ms. */
function currentsBefore(state: State, end: number, hop: number): Currents | undefined {
  const [from, to] = [Math.max(0, end - HOPS.history * hop), end - HOPS.beforeEnds * hop]
  return to - from < HOPS.leastBefore * hop ? undefined : currentsOf(state, from, to)
}

function trip(state: State, end: number, phase: State['phase']): void {
  if (state.phase === 'running') state.trippedAt = end
  state.phase = phase
  state.flagRoseAt = -1
}

/** A flag is believed only if the drive stops: a failed flag sensor stops nothing. */
function cutAtFlag(state: State, end: number, hop: number): Cut | undefined {
  const { recording, flagRoseAt } = state
  const gatesAt = (position: number): number[] => recorded.levelsAt(recording, 'gate', position).filter(Number.isFinite)
  const isSwitching = (position: number): boolean => gatesAt(position).some((level) => level > LOGIC_THRESHOLD)
  let hasStopped = false
  if (end - flagRoseAt <= BLOCKS_WITHIN_SECONDS * recording.sampleHz) {
    // With five gates known, two whole legs are, and a running leg has one gate on except in its dead time.
    hasStopped =
      gatesAt(end - 1).length >= 5 &&
      !isSwitching(end - 1) &&
      (isSwitching(flagRoseAt - 1) || isSwitching(flagRoseAt - 2))
  } else if (end - flagRoseAt === HOPS.collapse * hop) {
    const [before, after] = [currentsBefore(state, end, hop), currentsOf(state, end - HOPS.tails[0] * hop, end)]
    hasStopped = before !== undefined && after !== undefined && rmsOf(after) < COLLAPSED_SHARE * rmsOf(before)
    state.flagRoseAt = -1
  }
  if (!hasStopped) return undefined
  trip(state, end, 'tripped')
  return { activity: { kind: 'flagged' }, from: end - 1 }
}

function cutSurge(state: State, end: number, hop: number): Cut | undefined {
  if (end < (HOPS.beforeEnds + HOPS.leastBefore) * hop) return undefined
  if (!mayBeSurge(recorded.currentsBetween(state.recording, end - HOPS.tails[0] * hop, end))) return undefined
  const { sampleHz } = state.recording
  let ambiguous: Cut | undefined
  for (const hops of HOPS.tails) {
    const after = currentsOf(state, end - hops * hop, end)
    const before = after && surgeSignatures(after) && currentsBefore(state, end, hop)
    // A longer tail holds all that is wrong with a shorter one.
    if (!after || !before) break
    const start = startOfSurge(before, after, sampleHz)
    const signatures =
      start === undefined ? undefined : surgeSignatures(after.map((samples) => samples.subarray(start)))
    if (!signatures) continue
    // From here on a window would take the surge for an open.
    trip(state, end, 'tripped')
    if (!outlastsTorqueStep(hops, before, sampleHz)) continue
    const cut: Cut = { activity: { kind: 'surge' }, from: end - hops * hop + start! }
    if (!signatures.includes('quiet')) {
      trip(state, end, 'located')
      return cut
    }
    ambiguous ??= cut
  }
  // At low speed the third phase may not have conducted yet. It gets until about the end of a trip record to do so.
  return end - state.trippedAt === HOPS.thirdPhase * hop ? ambiguous : undefined
}

function cutWindow(state: State, end: number, hop: number): Cut | undefined {
  if (state.phase !== 'running') {
    state.windowStart = end
    // A recorder that never pauses sends no gap after a trip.
    if (end - state.trippedAt >= HOPS.stopped * hop) state.phase = 'running'
    return undefined
  }
  const from = state.windowStart
  const length = end - from
  if (length % (HOPS.window * hop) !== 0) return undefined
  const currents = currentsOf(state, from, end)
  const frequencyHz = currents && frequencyOf(currents, state.recording.sampleHz)
  const periodSamples = state.recording.sampleHz / (frequencyHz ?? 0)
  const periods = length / periodSamples
  if (frequencyHz !== undefined && periods < LEAST_PERIODS && length < HOPS.longestWindow * hop) return undefined
  state.windowStart = end
  if (frequencyHz === undefined || periods < LEAST_PERIODS) {
    const reason =
      frequencyHz === undefined ? NO_CURRENT : 'The motor turns too slowly for two electrical periods to fit in 0.2 s.'
    return { activity: { kind: 'unreadable', reason }, from }
  }
  const whole = Math.round(Math.floor(periods + PERIOD_SLACK) * periodSamples)
  return { activity: { kind: 'running', frequencyHz }, from: Math.max(from, end - whole) }
}
