import { z } from 'zod'
import { admit } from '../../operators/admission/admit.ts'
import type { InputSpec } from '../../operators/admission/input-spec.ts'
import type { Chain } from '../../operators/chain.ts'
import { defineTopology, type Topology } from '../../operators/topology.ts'
import type { Bundle, Method } from '../../schemas/bundle.ts'
import type { Frame } from '../../schemas/frame.ts'
import { DAY_MICROS, HOUR_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import type { BuildSettings, Subsystem } from '../subsystem.ts'
import { assess } from './assess.ts'
import { isSameFailure, pointChannelOf } from './channels.ts'
import { accumulateEvidence, type Evidence } from './evidence.ts'
import { gradePoints } from './grading.ts'
import { inputFor } from './input.ts'
import { LIMITS } from './limits.ts'
import { monitorOthers } from './monitor.ts'
import { inferMotion } from './motion.ts'
import { compareOwnPast } from './own-baseline.ts'
import { keepPace, paceOf, windowMicrosFor } from './pace.ts'
import { pairConsecutive, PAPER_GATE_KMH, PAPER_WINDOW_MICROS } from './paper.ts'
import { checkProbes } from './probes.ts'
import { recentre } from './recentre.ts'
import { compareSiblings, pairBogies } from './sibling-baseline.ts'
import { deriveSignals } from './signals.ts'
import { smoothOthers } from './smoothing.ts'
import { checkAtStandstill } from './standstill.ts'
import { averageWindows } from './windows.ts'

export const DEFAULT_BASELINE_MICROS = 10 * DAY_MICROS
const DEFAULT_GATE_KMH = 40

const options = z.strictObject({
  gateKmh: z.number().min(2).max(500).default(DEFAULT_GATE_KMH).describe('Readings below this speed are not assessed.'),
})
type Options = z.infer<typeof options>

interface Settings {
  readonly method: Method
  readonly baselineMicros: number
  readonly gateKmh: number
}

function settingsOf(method: Method, baselineMicros = DEFAULT_BASELINE_MICROS, gateKmh = DEFAULT_GATE_KMH): Settings {
  return { method, baselineMicros, gateKmh: method === 'paper' ? PAPER_GATE_KMH : gateKmh }
}

function inputOf({ baselineMicros, gateKmh }: Settings): InputSpec {
  return inputFor(paceOf(windowMicrosFor(baselineMicros)), gateKmh)
}

function gatherEvidence(frames: Chain<Frame>, { method, baselineMicros, gateKmh }: Settings): Chain<Evidence> {
  if (method === 'paper') {
    // Under its own name, or a train's stored pace would overrule the paper's.
    const pace = { ...keepPace(PAPER_WINDOW_MICROS), name: 'paper-pace' }
    return frames.pipe(pace).pipe(averageWindows(gateKmh)).pipe(pairConsecutive())
  }
  return frames
    .pipe(keepPace(windowMicrosFor(baselineMicros)))
    .pipe(averageWindows(gateKmh))
    .pipe(checkProbes())
    .pipe(deriveSignals())
    .pipe(inferMotion(baselineMicros))
    .pipe(pairBogies())
    .pipe(compareSiblings(baselineMicros))
    .pipe(recentre())
    .pipe(compareOwnPast(baselineMicros))
    .pipe(checkAtStandstill())
    .pipe(smoothOthers())
    .pipe(monitorOthers(baselineMicros))
    .pipe(accumulateEvidence())
}

/** The chain up to the grader, from which training takes its rows. */
export function evidenceChain(method: Method, baselineMicros?: number): Chain<Evidence> {
  const settings = settingsOf(method, baselineMicros)
  return gatherEvidence(admit(inputOf(settings)), settings)
}

export function buildRunningGear(bundle: Bundle, chosen: Partial<BuildSettings<Options>> = {}): Topology {
  const settings = settingsOf(bundle.manifest.method, chosen.baselineMicros, chosen.options?.gateKmh)
  const isPaper = settings.method === 'paper'
  const isRig = paceOf(windowMicrosFor(settings.baselineMicros)) === 'rig'
  return defineTopology({
    name: 'running-gear',
    bundle,
    input: inputOf(settings),
    limits: chosen.limits ?? LIMITS,
    detect: (frames) =>
      gatherEvidence(frames, settings)
        .pipe(gradePoints(bundle))
        .pipe(assess({ ...settings, grades: isPaper ? 'as-voted' : 'held' })),
    faults: { clearAfterMicros: Math.min(DAY_MICROS, settings.baselineMicros / 2), isSameFailure },
    healthEveryMicros: isRig ? 10 * SECOND_MICROS : HOUR_MICROS / 3,
  })
}

function detectorOf(channel: string, _channels: readonly string[], { manifest }: Bundle): string {
  if (channel === 'speed') return 'the speed gate, and what vibration and heating are judged against'
  if (channel === 'ambient') return 'what temperatures are judged against'
  const quantity = pointChannelOf(channel)?.quantity
  if (manifest.method === 'paper') return quantity ? "the paper's grader" : 'none'
  if (!quantity)
    return 'T² and S² against its baseline, or the rise rule if it is an acceleration, a kurtosis or a crest factor'
  const graded = 'the wear grader too, given a sibling and a baseline of 6 h or more'
  return quantity === 'temperature'
    ? `the rise rule, or T² and S² on a shorter baseline or with neither speed nor ambient; ${graded}`
    : `the rise rule against its baseline; ${graded}`
}

export const subsystem: Subsystem<Options> = {
  name: 'running-gear',
  input: inputOf(settingsOf('default')),
  limits: LIMITS,
  defaultBaseline: { micros: DEFAULT_BASELINE_MICROS, description: 'its first 10 days' },
  options,
  detectorOf,
  build: buildRunningGear,
}
