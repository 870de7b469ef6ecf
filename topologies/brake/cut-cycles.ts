// Cuts brake applications out of frames, and averages them over ticks, so that frame length and rate change nothing.
import { clamp } from '../../algorithms/statistics.ts'
import { type Context, keyedStep, type Step } from '../../operators/step.ts'
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { type Cutter, cutterSchema, newCutter, newRecording } from './cutter-state.ts'
import { ABSENT, type Cycle, rangeOf, type Skipped, skipped } from './cycle.ts'
import { addHeld, featuresOf, type Run, timeRelease, timeRise } from './features.ts'
import {
  AGREE_KPA,
  APPLIED_KPA,
  CYCLE_SECONDS,
  DEMAND_NOISE_KPA,
  MOTION,
  RELEASE,
  RELEASED_KPA,
  SETTLED_KPA,
  TICK_SECONDS,
} from './tuning.ts'

const TICK_MICROS = TICK_SECONDS * SECOND_MICROS
const MISSING_MICROS = CYCLE_SECONDS.missing * SECOND_MICROS
/** Keeps a sample that falls on a tick's edge on one side of it, however its time was rounded. */
const EDGE_MICROS = 137

export interface CutSettings {
  /** The fleet's healthy bc - demand, which sets the target for the rise time. */
  readonly followingErrorKpa: number
  /** Channels, at the rate of bc, whose highest value in the hold is kept. */
  readonly peaksOf: readonly string[]
}

type Out = Context<Cycle | Skipped>
/** Another channel's reading at the present sample. NaN if it is not recorded. */
type Reader = (channel: string) => number

/** Emits each application when its release is complete. */
export function cutCycles(settings: CutSettings): Step<Frame, Cycle | Skipped> {
  return keyedStep<Frame, Cycle | Skipped, Cutter>({
    name: 'cut-cycles',
    scope: 'part',
    lanes: 'separate',
    // Version 1 kept no ticks, so an application that is under way is taken up as after a gap.
    state: {
      schema: cutterSchema,
      version: 2,
      upgrades: { 1: newCutter },
      parameters: settings.peaksOf,
      initial: newCutter,
    },
    onData: (cutter, frame, out) => cutFrame(cutter, frame, settings, out),
    onGap(cutter, _gap, out) {
      if (isRecording(cutter)) finish(cutter, out)
      cutter.phase = 'resuming'
    },
  })
}

function cutFrame(cutter: Cutter, frame: Frame, settings: CutSettings, out: Out): void {
  const { samples: sent, unit } = frame.channels.find(({ name }) => name === 'demand')!
  const bc = samplesOf(frame, 'bc')!
  const pilot = samplesOf(frame, 'cv1')
  const count = bc.length
  const periodMicros = frame.durationMicros / count
  const run: Run = {
    demand: stretched(sent, count),
    cv1: pilot && stretched(pilot, count),
    bc,
    from: 0,
    to: 0,
    fromMicros: 0,
    periodMicros,
  }
  const { demand } = run
  while (run.to < count) {
    const from = (run.from = run.to++)
    const timeMicros = (run.fromMicros = frame.start + from * periodMicros)
    if (Number.isNaN(demand[from] + bc[from])) {
      if (timeMicros - cutter.readMicros <= MISSING_MICROS) continue
      // A sensor that has failed may have misled for some seconds before, so nothing of the cycle is kept.
      if (isRecording(cutter)) out.emit(skipped(cutter.readMicros, 'gap'))
      cutter.phase = 'resuming'
      continue
    }
    while (timeMicros + EDGE_MICROS >= cutter.tick.endMicros && cutter.phase !== 'resuming') {
      endTick(cutter, (channel) => sampleAt(samplesOf(frame, channel), from, count), out)
    }
    if (demand[from] > APPLIED_KPA !== (cutter.phase === 'applied') || cutter.phase === 'resuming') {
      changePhase(cutter, timeMicros, demand[from], bc[from], settings.peaksOf.length, out)
      cutter.isNominal = unit !== 'kPa'
    }
    const tickEnd = from + Math.ceil((cutter.tick.endMicros - EDGE_MICROS - timeMicros) / periodMicros)
    extendTick(cutter, run, clamp(tickEnd, from + 1, count))

    const { sums, peaks, fromMicros } = cutter.recording
    if (cutter.phase === 'releasing') timeRelease(sums, run, timeMicros - cutter.releaseMicros)
    if (cutter.phase !== 'applied') continue
    timeRise(sums, run, timeMicros - fromMicros, settings.followingErrorKpa)
    if (!addHeld(sums, run, timeMicros - fromMicros + EDGE_MICROS)) continue
    for (let peak = 0; peak < peaks.length; peak++) {
      for (const value of samplesOf(frame, settings.peaksOf[peak])!.subarray(from, run.to))
        if (value > peaks[peak]) peaks[peak] = value
    }
  }
}

/** Adds samples to the tick, and to the run, until `end`, a missing reading, or the brake is applied or released. */
function extendTick(cutter: Cutter, run: Run, end: number): void {
  const { demand, cv1, bc, from } = run
  const isApplied = cutter.phase === 'applied'
  let demandKpa = 0
  let bcKpa = 0
  let cv1Kpa = 0
  let cv1Samples = 0
  let index = from
  for (
    ;
    index < end && !Number.isNaN(demand[index] + bc[index]) && demand[index] > APPLIED_KPA === isApplied;
    index++
  ) {
    demandKpa += demand[index]
    bcKpa += bc[index]
    if (!cv1 || Number.isNaN(cv1[index])) continue
    cv1Kpa += cv1[index]
    cv1Samples++
  }
  const { tick } = cutter
  tick.samples += index - from
  tick.demandKpa += demandKpa
  tick.bcKpa += bcKpa
  tick.cv1Kpa += cv1Kpa
  tick.cv1Samples += cv1Samples
  run.to = index
  cutter.demandKpa = demand[index - 1]
  cutter.bcKpa = bc[index - 1]
  cutter.readMicros = run.fromMicros + (index - 1 - from) * run.periodMicros
}

/** A channel's reading at `index / count` of its frame. NaN if it is not recorded. */
export function sampleAt(samples: Float32Array | undefined, index: number, count: number): number {
  return samples ? samples[Math.floor((index * samples.length) / count)] : Number.NaN
}

function stretched(samples: Float32Array, count: number): Float32Array {
  return samples.length === count ? samples : new Float32Array(count).map((_, index) => sampleAt(samples, index, count))
}

function isRecording({ phase }: Cutter): boolean {
  return phase === 'applied' || phase === 'releasing'
}

function startTick({ tick }: Cutter, fromMicros: number): void {
  tick.endMicros = fromMicros + TICK_MICROS
  tick.samples = tick.demandKpa = tick.bcKpa = tick.cv1Samples = tick.cv1Kpa = 0
}

function changePhase(
  cutter: Cutter,
  timeMicros: number,
  demandKpa: number,
  bcKpa: number,
  peakCount: number,
  out: Out,
): void {
  const { phase, recording } = cutter
  if (phase === 'applied') {
    cutter.phase = 'releasing'
    cutter.releaseMicros = timeMicros
    // Well past the point to which a release is timed, so that the model passes that point too.
    recording.emptyKpa = Math.min(RELEASED_KPA, (RELEASE.share / 2) * Math.max(RELEASE.fromKpa, cutter.bcKpa))
    return
  }
  if (phase === 'releasing') finish(cutter, out)
  // Ticks count from the command, which lines up the cycles of a fast recorder.
  startTick(cutter, timeMicros)
  cutter.restTick = null
  cutter.phase = demandKpa > APPLIED_KPA ? 'applied' : 'released'
  if (cutter.phase === 'released') return
  cutter.recording = newRecording(timeMicros, phase === 'resuming' ? bcKpa : cutter.bcKpa, peakCount)
  cutter.recording.wasApplied = phase === 'resuming' && bcKpa >= RELEASED_KPA
}

function endTick(cutter: Cutter, read: Reader, out: Out): void {
  const { tick, recording } = cutter
  const { endMicros, samples } = tick
  const demandKpa = samples > 0 ? tick.demandKpa / samples : cutter.demandKpa
  const bcKpa = samples > 0 ? tick.bcKpa / samples : ABSENT
  const cv1Kpa = tick.cv1Samples > 0 ? tick.cv1Kpa / tick.cv1Samples : null
  if (cv1Kpa !== null) cutter.cv1ReadMicros = endMicros
  startTick(cutter, endMicros)
  const isOverridden =
    read('cv2') > Math.max(APPLIED_KPA, (cv1Kpa ?? demandKpa) + AGREE_KPA) ||
    read('parking') > 0.5 ||
    read('holding') > 0.5
  const releasedSeconds = (endMicros - cutter.releaseMicros) / SECOND_MICROS
  if (cutter.phase === 'released') {
    const isAtRest = !isOverridden && (cv1Kpa ?? 0) < RELEASED_KPA && Math.abs(releasedSeconds) > CYCLE_SECONDS.venting
    if (!isAtRest) cutter.restTick = null
    else if (samples > 0) watchRest(cutter, { timeMicros: endMicros, cv1: cv1Kpa, bc: bcKpa })
    return
  }

  const { demand, cv1, bc, load } = recording
  if (isOverridden && !recording.isOverridden) {
    recording.isOverridden = true
    // The other brake may have begun within the tick before.
    bc.fill(ABSENT, -1)
  }
  // A channel that falls behind the others has been lost for this cycle.
  const hasPilot = cv1.length === demand.length && endMicros - cutter.cv1ReadMicros <= MISSING_MICROS
  if (hasPilot) cv1.push(cv1Kpa ?? cv1.at(-1) ?? 0)
  const loadNow = Number.isNaN(read('load')) ? load.at(-1) : read('load')
  if (loadNow !== undefined) while (load.length <= demand.length) load.push(loadNow)
  demand.push(demandKpa)
  bc.push(recording.isOverridden ? ABSENT : bcKpa)
  if (recording.reservoirKpa === null && !Number.isNaN(read('reservoir'))) recording.reservoirKpa = read('reservoir')
  recording.stepKpa = Math.min(recording.stepKpa, Math.abs(cutter.bcKpa - recording.lastKpa) || Infinity)
  recording.lastKpa = cutter.bcKpa

  if (cutter.phase === 'releasing') {
    if ((samples === 0 || bcKpa >= recording.emptyKpa) && releasedSeconds < CYCLE_SECONDS.release) return
    finish(cutter, out)
    cutter.phase = 'released'
  } else if (demand.length * TICK_SECONDS >= CYCLE_SECONDS.most) {
    finish(cutter, out)
    cutter.recording = { ...newRecording(endMicros, cutter.bcKpa, recording.peaks.length), wasApplied: true }
  }
}

/** Reads the sensors' zeros from a released brake, the only time that the true pressures are known. */
function watchRest(cutter: Cutter, tick: NonNullable<Cutter['rest']>): void {
  const last = cutter.restTick
  cutter.restTick = tick
  if (!last || Math.max(Math.abs(tick.bc - last.bc), Math.abs((tick.cv1 ?? 0) - (last.cv1 ?? 0))) > SETTLED_KPA) return
  const cv1 = tick.cv1 === null || last.cv1 === null ? null : (tick.cv1 + last.cv1) / 2
  cutter.rest = { timeMicros: tick.timeMicros, cv1, bc: (tick.bc + last.bc) / 2 }
}

function finish(cutter: Cutter, out: Out): void {
  const { recording, phase, readMicros: toMicros } = cutter
  const { demand, cv1, bc, load, wasApplied, isOverridden } = recording
  const hasPilot = cv1.length === demand.length
  // A train that stands with its brake held makes no cycles. With a pilot, the sensor checks tell a stuck demand.
  const hasMoved = rangeOf(demand) > DEMAND_NOISE_KPA || (!hasPilot && rangeOf(bc) > MOTION.movedKpa)
  if (wasApplied && !hasMoved) return
  const releaseMicros = phase === 'releasing' ? cutter.releaseMicros : toMicros
  const appliedTicks = bc.findLastIndex((kpa, tick) => kpa !== ABSENT && demand[tick] > APPLIED_KPA) + 1
  if (appliedTicks * TICK_SECONDS < CYCLE_SECONDS.least) {
    return out.emit(skipped(releaseMicros, isOverridden ? 'emergency' : phase === 'applied' ? 'gap' : 'tooShort'))
  }
  out.emit({
    kind: 'cycle',
    fromMicros: recording.fromMicros,
    releaseMicros,
    toMicros,
    wasApplied,
    isNominal: cutter.isNominal,
    startKpa: recording.startKpa,
    demand: new Float32Array(demand),
    cv1: new Float32Array(hasPilot ? cv1 : []),
    bc: new Float32Array(bc),
    load: new Float32Array(load),
    reservoirKpa: recording.reservoirKpa,
    stepKpa: recording.stepKpa,
    rest: cutter.rest,
    features: wasApplied || isOverridden ? null : featuresOf(recording.sums),
    peaks: [...recording.peaks],
  })
}
