// Cuts brake applications out of frames, sample by sample, so that frame length and rate change nothing.
import { type Context, keyedStep, type Step } from '../../operators/step.ts'
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { type Cutter, cutterSchema, newApplication, newCutter } from './cutter-state.ts'
import { type Cycle, LEVEL_BLOCKS, type Skipped, type SkipReason } from './cycle.ts'
import { addHeldSample, FEATURE_WINDOW_MICROS, featuresOf, timeRise } from './features.ts'
import { extendHold, startHold, TICKS_PER_SECOND } from './hold.ts'
import { APPLIED_KPA } from './input.ts'
import { interruptRest, RELEASED_KPA, watchRest } from './rest.ts'
import {
  DEMAND_TOLERANCE_KPA,
  LAPPED_KPA,
  LONGEST_RELEASE_MICROS,
  MOST_MISSING_SAMPLES,
  PROVEN_FALL_KPA,
  RAMP_PAUSE_MICROS,
  SECOND_PILOT_KPA,
  VENTING_MICROS,
} from './tuning.ts'

const CHANNELS = ['demand', 'cv1', 'bc', 'cv2', 'reservoir']
const TICK_MICROS = SECOND_MICROS / TICKS_PER_SECOND
/** Keeps a sample that falls on a tick's edge on one side of it, however its time was rounded. */
const EDGE_PERIODS = 0.37

export interface CutSettings {
  /** The fleet's healthy bc - demand, which sets the target for the rise time. */
  readonly followingErrorKpa: number
  /** Channels, at the rate of bc, whose highest value in the hold is kept. */
  readonly peaksOf: readonly string[]
}

type Out = Context<Cycle | Skipped>

/** Emits each application when its release is complete, or as soon as it is clear that it cannot be judged. */
export function cutCycles(settings: CutSettings): Step<Frame, Cycle | Skipped> {
  return keyedStep<Frame, Cycle | Skipped, Cutter>({
    name: 'cut-cycles',
    scope: 'part',
    lanes: 'separate',
    state: { schema: cutterSchema, version: 1, parameters: settings.peaksOf, initial: newCutter },
    onData: (cutter, frame, out) => cutFrame(cutter, frame, settings, out),
    onGap: (cutter, _gap, out) => interrupt(cutter, out),
  })
}

function cutFrame(cutter: Cutter, frame: Frame, settings: CutSettings, out: Out): void {
  const [demand, cv1, bc, cv2, reservoir] = CHANNELS.map((name) => samplesOf(frame, name))
  if (!demand || !cv1 || !bc) throw new Error('Admission let through a frame without a required channel')
  const watched = settings.peaksOf.map((name) => samplesOf(frame, name)!)
  const count = bc.length
  const periodMicros = frame.durationMicros / count
  const { tick } = cutter
  for (let index = 0; index < count; index++) {
    const demandKpa = sampleAt(demand, index, count)
    const cv1Kpa = sampleAt(cv1, index, count)
    const bcKpa = bc[index]
    if (Number.isNaN(demandKpa + cv1Kpa + bcKpa)) {
      if (++cutter.missingSamples > MOST_MISSING_SAMPLES) interrupt(cutter, out)
      continue
    }
    const timeMicros = frame.start + index * periodMicros
    const edgeMicros = timeMicros + EDGE_PERIODS * periodMicros
    cutter.missingSamples = 0
    cutter.lastSampleMicros = timeMicros
    if (edgeMicros >= tick.endMicros && tick.samples > 0) {
      endTick(cutter, sampleAt(cv2, index, count), sampleAt(reservoir, index, count), out)
    }
    const isSteady = edgeMicros - cutter.steadyMicros > RAMP_PAUSE_MICROS
    // A ramp is measured from its last move, since at a high rate it gains next to nothing in one sample.
    const stepKpa = demandKpa - (isSteady ? cutter.demandKpa : cutter.movedToKpa)
    const hasMoved = Math.abs(stepKpa) > DEMAND_TOLERANCE_KPA
    if (hasMoved || !isSteady) cutter.demandKpa = demandKpa
    if (hasMoved) noteMove(cutter, demandKpa)

    const { application } = cutter
    switch (cutter.phase) {
      case 'filling':
      case 'holding': {
        if (hasMoved && (isSteady || stepKpa < 0)) {
          leaveLevel(cutter, demandKpa, stepKpa, out)
          break
        }
        application.levelKpa = cutter.demandKpa
        timeRise(application.sums, timeMicros, bcKpa / (cutter.demandKpa + settings.followingErrorKpa))
        const heldMicros = edgeMicros - application.commandMicros
        if (heldMicros < FEATURE_WINDOW_MICROS.from || heldMicros >= FEATURE_WINDOW_MICROS.to) break
        addHeldSample(application.sums, cv1Kpa, bcKpa)
        for (let peak = 0; peak < watched.length; peak++) {
          if (watched[peak][index] > application.peaks[peak]) application.peaks[peak] = watched[peak][index]
        }
        break
      }
      case 'releasing':
        if (demandKpa > APPLIED_KPA && isSteady && !hasMoved) abandon(cutter, 'levelChange', out)
        else if (bcKpa < RELEASED_KPA || edgeMicros - application.releaseMicros > LONGEST_RELEASE_MICROS) {
          finish(cutter, bcKpa < RELEASED_KPA ? timeMicros : null, out)
        }
        break
      case 'abandoned':
        if (demandKpa <= APPLIED_KPA) {
          application.releaseMicros = timeMicros
          enter(cutter, 'released')
        }
        break
      default:
        if (demandKpa > APPLIED_KPA) begin(cutter, demandKpa, Math.min(cv1Kpa, bcKpa), settings, out)
        else if (cutter.phase !== 'released') enter(cutter, 'released')
    }
    tick.samples++
    tick.demandKpa += demandKpa
    tick.cv1Kpa += cv1Kpa
    tick.bcKpa += bcKpa
  }
}

/** A channel's reading at the time of sample `index` of `count`. NaN if it is not recorded. */
function sampleAt(samples: Float32Array | undefined, index: number, count: number): number {
  if (!samples) return Number.NaN
  return samples[samples.length === count ? index : Math.floor((index * samples.length) / count)]
}

function noteMove(cutter: Cutter, demandKpa: number): void {
  cutter.demandKpa = cutter.movedToKpa = demandKpa
  cutter.steadyMicros = cutter.lastSampleMicros
}

function startTick({ tick }: Cutter, fromMicros: number): void {
  tick.endMicros = fromMicros + TICK_MICROS
  tick.samples = tick.demandKpa = tick.cv1Kpa = tick.bcKpa = 0
}

/** Changes phase at the newest sample, from which ticks are then counted. */
function enter(cutter: Cutter, phase: Cutter['phase']): void {
  cutter.phase = phase
  cutter.lastTick = null
  startTick(cutter, cutter.lastSampleMicros)
  interruptRest(cutter.rest)
}

/** Either pressure may show that the brake was off: the pilot outruns a slowly logged demand, and a leak fills the cylinder. */
function begin(cutter: Cutter, demandKpa: number, lowerKpa: number, settings: CutSettings, out: Out): void {
  if (lowerKpa >= RELEASED_KPA) {
    if (cutter.phase === 'interrupted') enter(cutter, 'abandoned')
    else abandon(cutter, cutter.phase === 'resuming' ? 'gap' : 'levelChange', out)
    return
  }
  cutter.application = newApplication(cutter.lastSampleMicros, settings.peaksOf.length)
  noteMove(cutter, demandKpa)
  enter(cutter, 'filling')
}

function leaveLevel(cutter: Cutter, demandKpa: number, stepKpa: number, out: Out): void {
  if (stepKpa > 0) return abandon(cutter, 'levelChange', out)
  if (cutter.application.hold.profileKpa.length < LEVEL_BLOCKS.to) {
    return abandon(cutter, demandKpa > APPLIED_KPA ? 'levelChange' : 'tooShort', out)
  }
  cutter.application.releaseMicros = cutter.lastSampleMicros
  enter(cutter, 'releasing')
}

function endTick(cutter: Cutter, cv2Kpa: number, reservoirKpa: number, out: Out): void {
  const { tick, lastTick, application } = cutter
  const cv1Kpa = tick.cv1Kpa / tick.samples
  const bcKpa = tick.bcKpa / tick.samples
  cutter.lastTick = { demandKpa: tick.demandKpa / tick.samples, cv1Kpa, bcKpa }
  startTick(cutter, tick.endMicros)
  if (!lastTick) return

  // Rest and hold take each tick one late, so that a demand which is logged slowly cannot let a transient into them.
  if (cutter.phase === 'released') {
    if (Math.abs(cutter.lastSampleMicros - application.releaseMicros) < VENTING_MICROS) return
    watchRest(cutter.rest, cutter.lastSampleMicros, lastTick.cv1Kpa, lastTick.bcKpa)
  } else if (cutter.phase === 'filling') {
    if (bcKpa < Math.max(RELEASED_KPA, cv1Kpa / 2) || bcKpa - lastTick.bcKpa >= LAPPED_KPA) return
    cutter.phase = 'holding'
    application.hold = startHold(lastTick.bcKpa)
  } else if (cutter.phase === 'holding') {
    const isEmergency = cv2Kpa > cv1Kpa + SECOND_PILOT_KPA
    const reason = isEmergency ? 'emergency' : extendHold(application.hold, lastTick)
    if (reason) return abandon(cutter, reason, out)
    if (Number.isNaN(reservoirKpa) || application.hold.profileKpa.length > 0) return
    application.reservoirSumKpa += reservoirKpa
    application.reservoirTicks++
  }
}

function finish(cutter: Cutter, releasedMicros: number | null, out: Out, otherwise: SkipReason = 'sensor'): void {
  const { application, lastTick } = cutter
  const { commandMicros, releaseMicros, reservoirSumKpa, reservoirTicks } = application
  const releaseSeconds = releasedMicros === null ? null : (releasedMicros - releaseMicros) / SECOND_MICROS
  const features = featuresOf(application.sums, releaseSeconds)
  const hasFallen =
    lastTick !== null &&
    lastTick.cv1Kpa < features.pilotKpa - PROVEN_FALL_KPA &&
    lastTick.bcKpa < features.cylinderKpa - PROVEN_FALL_KPA
  if (!hasFallen) return abandon(cutter, features.cylinderKpa < 2 * RELEASED_KPA ? 'tooShort' : otherwise, out)

  const reservoirKpa = reservoirTicks > 0 ? reservoirSumKpa / reservoirTicks : cutter.lastReservoirKpa
  out.emit({
    kind: 'cycle',
    fromMicros: commandMicros,
    toMicros: cutter.lastSampleMicros,
    demandKpa: application.levelKpa,
    holdSeconds: (releaseMicros - commandMicros) / SECOND_MICROS,
    reservoirKpa: reservoirKpa === cutter.lastReservoirKpa ? null : reservoirKpa,
    features,
    profileKpa: [...application.hold.profileKpa],
    rest: cutter.rest.reading,
    peaks: [...application.peaks],
  })
  cutter.lastReservoirKpa = reservoirKpa
  // The rest of a slow ramp down is no new application.
  enter(cutter, cutter.demandKpa > APPLIED_KPA ? 'abandoned' : 'released')
}

function abandon(cutter: Cutter, reason: SkipReason, out: Out): void {
  out.emit({ kind: 'skipped', timeMicros: cutter.lastSampleMicros, reason })
  enter(cutter, 'abandoned')
}

/** A recording that stops well into the release still holds a whole cycle, but for its release time. */
function interrupt(cutter: Cutter, out: Out): void {
  if (cutter.phase === 'releasing') finish(cutter, null, out, 'gap')
  else if (cutter.phase === 'filling' || cutter.phase === 'holding') abandon(cutter, 'gap', out)
  enter(cutter, cutter.phase === 'abandoned' || cutter.phase === 'interrupted' ? 'interrupted' : 'resuming')
}
