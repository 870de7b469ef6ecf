// Wear in axle boxes, motors and gearboxes. It follows "Health Assessment of High-Speed Train Running Gear System under
// Complex Working Conditions Based on Data-Driven Model", on residuals against a learned model of normal:
//
//   window → residuals against what is expected → slow features → tensor → support tensor machine → verdict
import { z } from 'zod'
import { admit } from '../../operators/admission/admit.ts'
import type { Chain } from '../../operators/chain.ts'
import { limitsOf } from '../../operators/limits/settings.ts'
import { defineTopology, type Topology } from '../../operators/topology.ts'
import { baselinesOf, type Bundle, type Method } from '../../schemas/bundle.ts'
import type { Frame } from '../../schemas/frame.ts'
import { DAY_MICROS, HOUR_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import type { BuildSettings, Subsystem } from '../subsystem.ts'
import { assess } from './assess.ts'
import { isSameFailure, pointChannelOf } from './channels.ts'
import { describeDuty } from './duty.ts'
import { accumulateEvidence, type Evidence } from './evidence.ts'
import type { Rows } from './grader.ts'
import { inputFor } from './input.ts'
import type { BaselineOf } from './learning.ts'
import { LIMITS } from './limits.ts'
import { monitorOthers } from './monitor.ts'
import { inferMotion } from './motion.ts'
import { compareOwnPast } from './own-baseline.ts'
import { isShort, keepPace, windowMicrosFor } from './pace.ts'
import { PAPER_GATE_KMH, paperRows, voteOnRows } from './paper.ts'
import { checkCrossed } from './sensors/crossed.ts'
import { checkProbes } from './sensors/probes.ts'
import { checkAtStandstill } from './sensors/standstill.ts'
import { compareSiblings, pairBogies } from './sibling-baseline.ts'
import { watchSlowFeatures } from './slow-features.ts'
import { DEFAULT_BASELINE_MICROS, DEFAULT_GATE_KMH } from './tuning.ts'
import { averageWindows } from './windows.ts'

const options = z.strictObject({
  gateKmh: z.number().min(2).max(500).default(DEFAULT_GATE_KMH).describe('Readings below this speed are not assessed.'),
})
type Chosen = Partial<BuildSettings<z.infer<typeof options>>>

function gatherEvidence(frames: Chain<Frame>, chosen: Chosen, shortPace: 'kept' | 'outgrown'): Chain<Evidence> {
  const { baselineMicros = DEFAULT_BASELINE_MICROS, partBaselinesMicros: fitted } = chosen
  const baselineOf: BaselineOf = ({ train, name }) => fitted?.get(train)?.get(name) ?? baselineMicros
  const windowOf = (train: string): number =>
    windowMicrosFor(Math.max(...(fitted?.get(train)?.values() ?? [baselineMicros])))
  return (
    frames
      // Windows of running, from sensors that can be believed.
      .pipe(keepPace(windowOf, shortPace))
      .pipe(averageWindows(chosen.options?.gateKmh ?? DEFAULT_GATE_KMH))
      .pipe(checkProbes())
      .pipe(checkAtStandstill())
      .pipe(inferMotion(baselineOf))
      // Residuals against what the duty, the part's other points and its siblings lead one to expect.
      .pipe(describeDuty())
      .pipe(pairBogies())
      .pipe(compareOwnPast(baselineOf))
      .pipe(compareSiblings(baselineOf))
      .pipe(checkCrossed())
      // Slow feature analysis of the channels that belong to no point.
      .pipe(monitorOthers(baselineOf))
      .pipe(watchSlowFeatures())
      // Fading means of each point's residuals, which are the rows of its tensor.
      .pipe(accumulateEvidence())
  )
}

export function buildRunningGear(bundle: Bundle, chosen: Chosen = {}): Topology {
  const isPaper = bundle.manifest.method === 'paper'
  const gateKmh = isPaper ? PAPER_GATE_KMH : (chosen.options?.gateKmh ?? DEFAULT_GATE_KMH)
  const fitted = [...(chosen.partBaselinesMicros?.values() ?? [])].flatMap((parts) => [...parts.values()])
  const longestMicros = fitted.reduce((a, b) => Math.max(a, b), chosen.baselineMicros ?? DEFAULT_BASELINE_MICROS)
  // A commissioned baseline was meant, however short it is.
  const shortPace = chosen.baselineMicros === undefined && baselinesOf(bundle).length > 0 ? 'kept' : 'outgrown'
  const limits = chosen.limits ?? LIMITS
  return defineTopology({
    name: 'running-gear',
    bundle,
    input: inputFor(longestMicros, gateKmh),
    limits,
    detect: (frames) =>
      isPaper
        ? paperRows(frames).pipe(voteOnRows(bundle))
        : gatherEvidence(frames, chosen, shortPace).pipe(assess(bundle, gateKmh, limitsOf('running-gear', limits))),
    faults: { clearAfterMicros: Math.min(DAY_MICROS, longestMicros / 2), isSameFailure },
    healthEveryMicros: isShort(windowMicrosFor(longestMicros)) ? 10 * SECOND_MICROS : HOUR_MICROS / 3,
  })
}

/** The chain up to the grader, from which training takes its rows. */
export function rowsChain(method: Method, baselineMicros = DEFAULT_BASELINE_MICROS): Chain<Rows> {
  if (method === 'paper') return paperRows(admit(inputFor(baselineMicros, PAPER_GATE_KMH)))
  return gatherEvidence(admit(inputFor(baselineMicros, DEFAULT_GATE_KMH)), { baselineMicros }, 'kept')
}

function detectorOf(channel: string, _channels: readonly string[], { manifest }: Bundle): string {
  if (channel === 'speed') return 'the speed gate, and what is expected of the other channels'
  if (channel === 'ambient' || channel === 'effort') return 'what is expected of the other channels'
  const isPoint = pointChannelOf(channel) !== undefined
  if (manifest.method === 'paper') return isPoint ? "the paper's grader" : 'none'
  if (isPoint) return 'the wear grader, against its siblings or else its own baseline'
  return 'slow feature analysis, or the wear grader if it is an acceleration, a kurtosis or a crest factor'
}

export const subsystem: Subsystem<z.infer<typeof options>> = {
  name: 'running-gear',
  input: inputFor(DEFAULT_BASELINE_MICROS, DEFAULT_GATE_KMH),
  limits: LIMITS,
  defaultBaseline: { micros: DEFAULT_BASELINE_MICROS, description: 'its first 10 days' },
  fitsEachPart: true,
  options,
  detectorOf,
  build: buildRunningGear,
}
