// Finds trips. A short is claimed only where the drive stops: its gates are blocked, or its currents show it.
import { oneWaySince } from './carrying.ts'
import { LOGIC_THRESHOLD } from './channels.ts'
import { type Cut, type CutState, periodOf } from './cut-state.ts'
import { rmsOf } from './excerpt.ts'
import { completeCurrentsBetween, gatesAt, type Recording, samplesIn } from './recording.ts'
import { changeOf, surgeSecondsOf, surgeSignatures } from './surge.ts'
import { SURGE, TRIP } from './tuning.ts'

function trip(state: CutState, end: number, phase: CutState['phase']): void {
  if (state.phase === 'running') state.trippedAt = end
  state.phase = phase
  state.flagRoseAt = -1
}

/** Undefined without five gates. With five, two whole legs are known, and a running leg is off only in its dead time. */
function areGatesBlocked(recording: Recording, position: number): boolean | undefined {
  const levels = gatesAt(recording, position).filter(Number.isFinite)
  return levels.length < 5 ? undefined : levels.every((level) => level <= LOGIC_THRESHOLD)
}

/** A flag is believed only if the drive stops: a failed flag sensor stops nothing. */
export function cutAtFlag(state: CutState, end: number): Cut | undefined {
  const { recording, flagRoseAt } = state
  const collapse = samplesIn(recording, TRIP.collapsesWithinSeconds)
  let hasStopped = false
  if (end - flagRoseAt <= Math.max(2, samplesIn(recording, TRIP.blocksWithinSeconds))) {
    const wasRunning = [1, 2].some((back) => areGatesBlocked(recording, flagRoseAt - back) === false)
    hasStopped = wasRunning && areGatesBlocked(recording, end - 1) === true
  } else if (end - flagRoseAt >= collapse) {
    const before = completeCurrentsBetween(recording, Math.max(0, flagRoseAt - collapse), flagRoseAt)
    const after = completeCurrentsBetween(recording, end - (collapse >> 1), end)
    hasStopped = before !== undefined && after !== undefined && rmsOf(after) < TRIP.collapsedShare * rmsOf(before)
    state.flagRoseAt = -1
  }
  if (!hasStopped) return undefined
  trip(state, end, 'tripped')
  return { activity: { kind: 'flagged' }, from: end - 1, onsetAt: flagRoseAt }
}

/** How long the currents must have flowed one way before a stop can be told from two opens, in samples. */
function delayOf(state: CutState): number {
  return Math.min(SURGE.lasts.periods * periodOf(state), samplesIn(state.recording, SURGE.lasts.mostSeconds))
}

/** The currents have flowed one way for longer than those of a sound drive, and it is too soon to say why. */
export function mayBeTripping(state: CutState, end: number): boolean {
  const elapsed = end - oneWaySince(state.carrying)
  return elapsed > periodOf(state) / 2 && elapsed < delayOf(state)
}

export function cutSurge(state: CutState, end: number): Cut | undefined {
  const { recording } = state
  const { sampleHz } = recording
  const since = oneWaySince(state.carrying)
  const search = samplesIn(recording, SURGE.searchSeconds)
  if (end - since < delayOf(state) || end - since > search) return undefined
  // Gates that still switch settle it.
  if ([1, 2, 3].every((back) => areGatesBlocked(recording, end - back) === false)) return undefined
  const first = Math.max(0, since - search)
  const currents = completeCurrentsBetween(recording, first, end)
  const change = currents && changeOf(currents, since - first, sampleHz)
  if (!change || !(change.stopNearness >= 1)) return undefined
  const stop: Cut | undefined = state.phase === 'running' ? { activity: { kind: 'stopped' }, from: since } : undefined
  // From here on a window would take the surge for two opens.
  trip(state, end, 'tripped')

  const periodSeconds = periodOf(state) / sampleHz
  const tail = samplesIn(recording, surgeSecondsOf(periodSeconds))
  const signaturesFrom = (position: number): ReturnType<typeof surgeSignatures> =>
    surgeSignatures(currents.map((samples) => samples.subarray(position - first)))
  if (end - since < tail || change.shortNearness < 1 || !signaturesFrom(end - tail)) return stop
  // What is left of the running current would mislead, so the surge is read from where it passes that.
  let from = since
  while (currents.every((samples) => Math.abs(samples[from - first]) <= change.runningPeakAmps)) from++
  const signatures = signaturesFrom(from)
  // The third phase conducts within a period. Only a slow drive's trip record is too short to wait for it.
  const isOutOfTime = periodSeconds > 1.1 * SURGE.recordSeconds && end - since >= SURGE.recordSeconds * sampleHz
  if (!signatures || (signatures.includes('quiet') && !isOutOfTime)) return stop
  trip(state, end, 'located')
  return { activity: { kind: 'surge' }, from, onsetAt: since }
}
