// A step cannot know where a capture ends: it may arrive in any number of frames, and nothing follows a trip record.
// So it is judged as it grows, in hops of 2.5 ms from its start.
import { fadingGain } from '../../algorithms/fading-mean.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { endHop, followCurrents, isFaltering } from './carrying.ts'
import { LOGIC_THRESHOLD, TEMPERATURE } from './channels.ts'
import { type Cut, type CutState, cutStateSchema, newCutState, periodOf, upgradeCutStateV1 } from './cut-state.ts'
import { cutAtFlag, cutSurge, mayBeTripping } from './cut-trips.ts'
import { cutLateOnset, cutOnset, cutWindow, HISTORY_SECONDS, HOPS_IN_WINDOW } from './cut-windows.ts'
import type { Excerpt } from './excerpt.ts'
import * as recorded from './recording.ts'
import { CARRYING, FALTERING, PLOTS, TRIP, WINDOW } from './tuning.ts'

type Emit = (cut: Cut | undefined, end: number) => void

/** Cuts captures into whole electrical periods, and picks out the onsets of faults and trips. */
export function cutExcerpts(): Step<Frame, Excerpt> {
  const spareTracks = new WeakMap<CutState, readonly Float32Array[]>()
  return keyedStep<Frame, Excerpt, CutState>({
    name: 'periods',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: cutStateSchema,
      version: 2,
      upgrades: { 1: upgradeCutStateV1 },
      initial: newCutState,
      maxBytes: 480 * 1024,
    },
    onData(state, frame, context) {
      if (!recorded.isSameRate(state.recording, frame)) Object.assign(state, newCutState())
      const { recording } = state
      const firstNew = recording.end
      const shareOfFrameAt = recorded.append(recording, frame)
      const history = recorded.samplesIn(recording, HISTORY_SECONDS)
      const beforeTrip = recorded.samplesIn(recording, PLOTS.flagsBeforeTripSeconds)
      const temperatures = samplesOf(frame, TEMPERATURE)

      cutFrom(state, firstNew, (cut, end) => {
        if (!cut) return
        const { activity, from, onsetAt = from } = cut
        const share = shareOfFrameAt(end)
        const endMillis = (frame.start + share * frame.durationMicros) / 1000
        // Whole milliseconds hide how frames round their durations.
        const timeAt = (position: number): number =>
          1000 * Math.round(endMillis - (1000 * (end - position)) / recording.sampleHz)
        const isTrip = activity.kind === 'flagged' || activity.kind === 'surge'
        context.emit({
          activity,
          startMicros: timeAt(from),
          endMicros: timeAt(end),
          onsetMicros: timeAt(onsetAt),
          isFaltering: cut.isFaltering ?? false,
          waveforms: recorded.waveformsBetween(recording, from, end),
          history: {
            currents: recorded.currentsBetween(recording, Math.min(from, Math.max(0, end - history)), end),
            flags: isTrip ? recorded.flagsBetween(recording, Math.max(0, onsetAt - beforeTrip), end) : [],
          },
          statorCelsius: temperatures?.[Math.ceil(share * temperatures.length) - 1] ?? Number.NaN,
        })
      })

      // An onset or a surge begins where some switch last carried current. A trip also needs the time just before it.
      const oldest = recording.end - history
      const earliestCut =
        Math.min(...state.carrying.lastAt, state.flagRoseAt < 0 ? recording.end : state.flagRoseAt) - beforeTrip
      const keptFrom = (position: number): number => Math.min(state.windowStart, Math.max(oldest, position))
      recorded.forgetBefore(recording, keptFrom(oldest), keptFrom(earliestCut), spareTracks.get(state) ?? [])
      spareTracks.set(state, recording.tracks)
    },
    onGap: (state) => void Object.assign(state, newCutState()),
  })
}

/** Goes through the recording from this position to its end. */
function cutFrom(state: CutState, firstNew: number, emit: Emit): void {
  const { recording, carrying } = state
  // Rounded down to whole samples in a window, so that the last window of a capture never waits for one more.
  const hopSamples = Math.floor(WINDOW.seconds * recording.sampleHz + 0.2) / HOPS_IN_WINDOW
  const endOf = (hop: number): number => Math.floor(hop * hopSamples + 0.01)
  const rises = recorded.flagRises(recording, firstNew, LOGIC_THRESHOLD)
  let hop = Math.floor(firstNew / hopSamples)
  while (endOf(hop) <= firstNew) hop++
  for (let from = firstNew; from < recording.end; hop++) {
    const end = Math.min(endOf(hop), recording.end)
    followCurrents(carrying, recording, from, end)
    for (let position = from; position < end && (rises.size > 0 || state.flagRoseAt >= 0); position++) {
      if (state.phase === 'running' && rises.has(position)) state.flagRoseAt = position
      if (state.flagRoseAt >= 0) emit(cutAtFlag(state, position + 1), position + 1)
    }
    if (end === endOf(hop)) cutAtHop(state, hop, endOf(hop - 1), end, emit)
    from = end
  }
}

function cutAtHop(state: CutState, hop: number, lastEnd: number, end: number, emit: Emit): void {
  const { recording } = state
  const period = Math.min(periodOf(state), WINDOW.seconds * recording.sampleHz)
  endHop(state.carrying, fadingGain(end - lastEnd, CARRYING.peakMemoryPeriods * period))
  if (state.phase !== 'located') emit(cutSurge(state, end), end)
  if (state.phase === 'running') {
    for (const cut of cutRunning(state, hop, lastEnd, end)) emit(cut, end)
    return
  }
  state.windowStart = state.onsetsCutTo = end
  if (end - state.trippedAt >= recorded.samplesIn(recording, TRIP.stoppedSeconds)) state.phase = 'running'
}

function cutRunning(state: CutState, hop: number, lastEnd: number, end: number): Cut[] {
  // An onset that falls due during a possible trip waits until that is settled.
  const onset = mayBeTripping(state, end) ? undefined : cutOnset(state, end)
  const window = cutWindow(state, end, hop)
  const cuts = [onset, window, window && cutLateOnset(state, window, end)].filter((cut) => cut !== undefined)

  const period = periodOf(state)
  const lookAt = (position: number): number => Math.floor((FALTERING.looksPerPeriod * position) / period)
  const isLookDue = cuts.length > 0 || (state.windowStart > 0 && lookAt(end) > lookAt(lastEnd))
  const earliest = Math.max(0, end - recorded.samplesIn(state.recording, HISTORY_SECONDS))
  if (!isLookDue || !isFaltering(state.recording, earliest, end, Math.round(period))) return cuts
  if (cuts.length === 0) cuts.push({ activity: { kind: 'faltering' }, from: end - 1 })
  return cuts.map((cut) => ({ ...cut, isFaltering: true }))
}
