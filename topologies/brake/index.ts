// Relay valves and their cylinders, after "Latent Leakage Fault Identification and Diagnosis Based on Multi-Source
// Information Fusion Method for Key Pneumatic Units in Chinese Standard Electric Multiple Units (EMU) Braking System",
// Appl. Sci. 9(2), 300, 2019, doi:10.3390/app9020300:
//
//   pressures → Kalman filter → innovation → SPRT → features → SVM
//
// The paper's filter is a random walk, which follows the cylinder into any leak. Ours is a frozen model of the sound
// valve. paper.ts has the method as published.
import { z } from 'zod'
import type { Chain } from '../../operators/chain.ts'
import { defineTopology } from '../../operators/topology.ts'
import type { Assessment } from '../../operators/verdict/assessment.ts'
import type { Frame } from '../../schemas/frame.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import type { BuildSettings, Subsystem } from '../subsystem.ts'
import { assessValves } from './assess.ts'
import { compareWithBaseline, MOST_BASELINE_CYCLES } from './baseline.ts'
import { countSkips } from './count-skips.ts'
import { cutCycles } from './cut-cycles.ts'
import { testTicks, weighCycles } from './evidence.ts'
import { type Fleet, fleetOf } from './fleet.ts'
import { input } from './input.ts'
import { LIMITS } from './limits.ts'
import { classifyCycles, paperCycles } from './paper.ts'
import { compareWithPeers, type Scored } from './peers.ts'
import { checkReferences } from './sensors/references.ts'
import { checkResponses } from './sensors/responses.ts'
import { LEAST_CYCLES } from './tuning.ts'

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
  demand: 'what the cylinder should follow',
  bc: 'all tests, as the cylinder',
  cv1: 'the fine leak tests, as the pilot',
  cv2: 'sets emergency applications aside',
  reservoir: "corrects the valve's model for the supply",
  load: "corrects the valve's model for the car's load",
}

/** Conditions that can be one failure. Air that leaks in makes a release slow, and then makes the brake drag. */
const FAILURES = [
  ['internal-leak', 'slow-release', 'dragging'],
  ['external-leak', 'low-pressure'],
]

/** Each application against its valve's model and the train's other valves. Training takes its examples from here. */
export function scoredCycles(frames: Chain<Frame>, fleet: Fleet, settings: BuildSettings<BrakeOptions>): Chain<Scored> {
  return compareWithPeers(
    frames
      .pipe(cutCycles({ followingErrorKpa: fleet.followingError?.kpa ?? 0, peaksOf: [] }))
      .pipe(compareWithBaseline({ fleet, cycles: settings.options.baselineCycles, micros: settings.baselineMicros }))
      .pipe(checkReferences),
  )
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
      scoredCycles(frames.pipe(checkResponses), fleet, settings)
        .pipe(testTicks)
        .pipe(weighCycles)
        .pipe(assessValves(fleet))
        .pipe(countSkips)
    const published = (frames: Chain<Frame>): Chain<Assessment> =>
      paperCycles(frames.pipe(checkResponses), fleet.followingError?.kpa ?? 0)
        .pipe(classifyCycles(fleet))
        .pipe(countSkips)
    return defineTopology({
      name: 'brake',
      bundle,
      input,
      limits: settings.limits ?? LIMITS,
      detect: bundle.manifest.method === 'paper' ? published : ours,
      faults: {
        // Some forty applications.
        clearAfterMicros: 15 * MINUTE_MICROS,
        isSameFailure: (one, other) =>
          FAILURES.some((kinds) => kinds.includes(one.condition) && kinds.includes(other.condition)),
      },
      // Applications are further apart than this, so each one that is judged is published.
      healthEveryMicros: SECOND_MICROS,
    })
  },
}
