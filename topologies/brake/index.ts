// Relay valves and their cylinders, after "Latent Leakage Fault Identification and Diagnosis Based on Multi-Source
// Information Fusion Method for Key Pneumatic Units in Chinese Standard Electric Multiple Units (EMU) Braking System",
// Appl. Sci. 9(2), 300, 2019, doi:10.3390/app9020300:
//
//   pressures → Kalman filter → innovation → SPRT → features → SVM
import { z } from 'zod'
import type { Chain } from '../../operators/chain.ts'
import { defineTopology } from '../../operators/topology.ts'
import type { Assessment } from '../../operators/verdict/assessment.ts'
import type { Frame } from '../../schemas/frame.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import type { BuildSettings, Subsystem } from '../subsystem.ts'
import { assessLeaks } from './assess.ts'
import { compareWithBaseline, type Judged, MOST_BASELINE_CYCLES } from './baseline.ts'
import { countSkips } from './count-skips.ts'
import { cutCycles } from './cut-cycles.ts'
import { testHolds, weighCycles } from './evidence.ts'
import { type Fleet, fleetOf, followingErrorOf } from './fleet.ts'
import { input } from './input.ts'
import { LIMITS } from './limits.ts'
import { classifyCycles, paperCycles } from './paper.ts'
import { checkReferences } from './sensors/references.ts'
import { checkResponses } from './sensors/responses.ts'
import { LEAST_CYCLES } from './valve-model.ts'

const options = z.strictObject({
  baselineCycles: z.coerce
    .number()
    .int()
    .min(LEAST_CYCLES)
    .max(MOST_BASELINE_CYCLES)
    .default(50)
    .describe("How many usable applications make up a valve's baseline, unless --baseline gives a duration."),
})
export type BrakeOptions = z.infer<typeof options>

export const DEFAULT_OPTIONS: BrakeOptions = options.parse({})

const DETECTORS: Readonly<Record<string, string>> = {
  demand: 'finds each application and its level',
  cv1: 'leak tests, as the pilot',
  bc: 'leak tests, as the cylinder',
  cv2: 'sets emergency applications aside',
  reservoir: "corrects the valve's baseline for the supply",
}

/** Each application against its valve's baseline. Training takes its examples from here. */
export function judgedCycles(frames: Chain<Frame>, fleet: Fleet, settings: BuildSettings<BrakeOptions>): Chain<Judged> {
  const { baselineCycles: cycles } = settings.options
  return frames
    .pipe(cutCycles({ followingErrorKpa: followingErrorOf(fleet), peaksOf: [] }))
    .pipe(compareWithBaseline({ fleet, cycles, micros: settings.baselineMicros }))
}

export const subsystem: Subsystem<BrakeOptions> = {
  name: 'brake',
  input,
  limits: LIMITS,
  // The default counts applications, and this is about the least time that they can take.
  defaultBaseline: {
    micros: 15 * MINUTE_MICROS,
    description: `its first ${DEFAULT_OPTIONS.baselineCycles} usable applications`,
  },
  options,
  detectorOf: (channel) => (Object.hasOwn(DETECTORS, channel) ? DETECTORS[channel] : 'not used'),
  build(bundle, settings) {
    const fleet = fleetOf(bundle)
    const ours = (frames: Chain<Frame>): Chain<Assessment> =>
      judgedCycles(frames.pipe(checkResponses), fleet, settings)
        .pipe(checkReferences)
        .pipe(testHolds)
        .pipe(weighCycles)
        .pipe(assessLeaks(fleet))
        .pipe(countSkips)
    const published = (frames: Chain<Frame>): Chain<Assessment> =>
      paperCycles(frames.pipe(checkResponses), followingErrorOf(fleet)).pipe(classifyCycles(fleet)).pipe(countSkips)
    return defineTopology({
      name: 'brake',
      bundle,
      input,
      limits: settings.limits ?? LIMITS,
      detect: bundle.manifest.method === 'paper' ? published : ours,
      faults: {
        // Some forty applications.
        clearAfterMicros: 15 * MINUTE_MICROS,
        // A valve that leaks air into its cylinder goes on to drag.
        isSameFailure: (one, other) =>
          [one, other].every(({ condition }) => ['internal-leak', 'dragging'].includes(condition)),
      },
      // Applications are further apart than this, so each one that is judged is published.
      healthEveryMicros: SECOND_MICROS,
    })
  },
}
