// Cuts the capture of a running drive into windows of whole electrical periods.
import { type Cut, type CutState, periodOf } from './cut-state.ts'
import { NO_CURRENT } from './excerpt.ts'
import { completeCurrentsBetween, samplesIn } from './recording.ts'
import { rotationOf } from './half-waves.ts'
import { frequencyOf, lineOf, sizeOf } from './space-vector.ts'
import { CARRYING, LATE_ONSET, SURGE, WINDOW } from './tuning.ts'

export const HOPS_IN_WINDOW = Math.round(WINDOW.seconds / WINDOW.hopSeconds)
/** The hops at which a capture's frequency is first sought, until they hold two periods. */
const EARLY_HOPS = [4, 8, 16, 32]
const TOO_SLOW = 'The motor turns too slowly for two electrical periods to fit in 0.2 s.'
const TOO_FAST = 'The currents have under ten samples to an electrical period. Record them faster.'

/** A window of this length is about all that `recording` keeps before the window in hand. */
export const HISTORY_SECONDS = 2 * SURGE.searchSeconds

function estimateFrequency(state: CutState, end: number): number | undefined {
  const currents = completeCurrentsBetween(state.recording, state.windowStart, end)
  return currents && frequencyOf(currents, state.recording.sampleHz)
}

/** Windows follow each other, and end at multiples of 0.1 s from the capture's start. The first may end sooner. */
export function cutWindow(state: CutState, end: number, hop: number): Cut | undefined {
  const { recording, windowStart: from } = state
  const length = end - from
  if (from === 0 && EARLY_HOPS.includes(hop) && length < 4 * periodOf(state))
    state.frequencyHz = estimateFrequency(state, end) ?? 0
  const isFirstDue = from === 0 && length >= WINDOW.firstPeriods * periodOf(state)
  if (hop % HOPS_IN_WINDOW !== 0 && !isFirstDue) return undefined

  const frequencyHz = estimateFrequency(state, end)
  const period = recording.sampleHz / Math.abs(frequencyHz ?? 0)
  const periods = length / period
  const unreadable = (reason: string): Cut => {
    state.windowStart = end
    return { activity: { kind: 'unreadable', reason }, from }
  }
  if (periods < WINDOW.leastPeriods) {
    // What is left after an early first window can be too short to show a frequency.
    if (from > 0 && length < samplesIn(recording, WINDOW.seconds - WINDOW.hopSeconds)) return undefined
    state.frequencyHz = frequencyHz ?? 0
    if (hop % HOPS_IN_WINDOW !== 0) return undefined
    if (frequencyHz === undefined) return unreadable(NO_CURRENT)
    return length > samplesIn(recording, WINDOW.seconds + WINDOW.hopSeconds) ? unreadable(TOO_SLOW) : undefined
  }
  state.frequencyHz = frequencyHz!
  if (period < WINDOW.leastSamplesPerPeriod) return unreadable(TOO_FAST)
  state.windowStart = end
  const whole = Math.round(Math.floor(periods + 2 - WINDOW.leastPeriods) * period)
  return { activity: { kind: 'running', frequencyHz: frequencyHz!, span: 'window' }, from: Math.max(from, end - whole) }
}

/** The end of a window, where an open that began in it shows without the sound periods before it. */
export function cutLateOnset(state: CutState, { activity, from }: Cut, end: number): Cut | undefined {
  const length = Math.round(LATE_ONSET.periods * periodOf(state))
  if (activity.kind !== 'running' || end - from < length + periodOf(state) / 2) return undefined
  const currents = completeCurrentsBetween(state.recording, end - length, end)
  if (!currents) return undefined
  const { vector, frequencyHz, fundamental } = rotationOf(currents, state.recording.sampleHz, activity.frequencyHz)
  if (sizeOf(lineOf(vector, -frequencyHz)) < LATE_ONSET.leastUnbalance * sizeOf(fundamental)) return undefined
  return { activity: { ...activity, span: 'onset' }, from: end - length }
}

/** The time since a switch stopped carrying current gets windows of its own, free of the sound periods before it. */
export function cutOnset(state: CutState, end: number): Cut | undefined {
  const lastEnd = state.onsetsCutTo
  state.onsetsCutTo = end
  const period = periodOf(state)
  if (period < WINDOW.leastSamplesPerPeriod) return undefined
  for (const lastAt of state.carrying.lastAt) {
    // A fault from before the capture shows in the first window.
    if (lastAt < period / 2 || end - lastAt < period) continue
    for (const periods of CARRYING.judgedAfterPeriods) {
      const dueAt = lastAt + (CARRYING.tailPeriods + periods) * period
      const length = Math.round(periods * period)
      if (dueAt > lastEnd && dueAt <= end && length <= samplesIn(state.recording, HISTORY_SECONDS))
        return {
          activity: { kind: 'running', frequencyHz: state.frequencyHz, span: 'onset' },
          from: end - length,
          onsetAt: lastAt,
        }
    }
  }
  return undefined
}
