// After "Deep learning-based fault diagnostic network of high-speed train secondary suspension systems for immunity to
// track irregularities and wheel wear". docs/design/suspension-networks.md gives the reason for each departure.
//
//   The paper                            Here
//   lateral acceleration at 250 Hz       observe              from 100 Hz, together with the train's other bogies
//   5 s windows                          checkSpeed           the speed must agree with the sibling's
//                                        findDirection        which bogie of each car leads
//   noise and upper envelope             gatherBlocks         spectra by speed and direction, against sibling and peers
//   1-D CNN over time                    compareWithBaseline  a 1-D CNN over frequency, on the departure from the baseline
//   one of four classes for each window  assess               each damper's strength; hunting and anomaly checks
//
// The networks that read samples are in raw-signal/: the paper's, those for a user's recordings, and those with which the
// default bundle also judges the paper's car at 250 Hz.
import type { Chain } from '../../operators/chain.ts'
import { defineTopology } from '../../operators/topology.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import type { Frame } from '../../schemas/frame.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import type { Subsystem } from '../subsystem.ts'
import { assess } from './assess.ts'
import { compareWithBaseline } from './baseline.ts'
import { gatherBlocks } from './blocks.ts'
import { findDirection } from './direction.ts'
import { inputFrom } from './input.ts'
import { type DamperJudge, departureJudge, hasDepartureNetwork, jointJudge } from './judge.ts'
import { loadDelayMeters, type Observation, observe } from './observe.ts'
import { optionsSchema, type SuspensionOptions } from './options.ts'
import { RATE_HZ } from './raw-signal/features.ts'
import { rawSignalJudge } from './raw-signal/judge.ts'
import { estimateWhereFamiliar, estimateWindows, RawSignalModel } from './raw-signal/model.ts'
import { speedsOf } from './running.ts'
import { checkSpeed } from './sensors/speed-check.ts'
import { HUNTING_RATE_HZ } from './spectra.ts'
import { CLEAR_AFTER_MICROS, DEFAULT_BASELINE_MICROS } from './tuning.ts'

/** The pieces of the chain that depend on which networks a bundle holds. */
interface Method {
  readonly leastRateHz: number
  readonly windowsOf: (frames: Chain<Frame>) => Chain<Observation>
  readonly judge: DamperJudge
}

async function methodOf(bundle: Bundle, options: SuspensionOptions): Promise<Method> {
  const model = await RawSignalModel.load(bundle)
  const rawJudge = rawSignalJudge(model.fingerprint, options.huntingRms)
  if (!hasDepartureNetwork(bundle))
    return { leastRateHz: RATE_HZ, windowsOf: (frames) => estimateWindows(frames, model, options), judge: rawJudge }
  await loadDelayMeters()
  return {
    leastRateHz: HUNTING_RATE_HZ,
    windowsOf: (frames) =>
      observe(frames, options, model.speedsKmh).pipe(checkSpeed()).pipe(estimateWhereFamiliar(model)),
    judge: jointJudge(departureJudge(bundle), rawJudge),
  }
}

export const subsystem: Subsystem<SuspensionOptions> = {
  name: 'suspension',
  input: inputFrom(HUNTING_RATE_HZ),
  limits: {},
  defaultBaseline: {
    micros: DEFAULT_BASELINE_MICROS,
    description: 'its first 10 minutes of running at each speed',
  },
  options: optionsSchema,
  detectorOf(channel) {
    if (channel === 'lateral') return 'damper network, hunting check and spectrum baseline'
    return channel === 'speed' ? 'gates and informs the damper network' : 'not used'
  },
  async build(bundle, { baselineMicros, options, limits }) {
    const { leastRateHz, windowsOf, judge } = await methodOf(bundle, options)
    return defineTopology({
      name: 'suspension',
      bundle,
      input: inputFrom(leastRateHz),
      limits,
      detect: (frames) =>
        windowsOf(frames)
          .pipe(findDirection())
          .pipe(gatherBlocks(speedsOf(bundle), options))
          .pipe(compareWithBaseline({ judge, baselineMicros, options }))
          .pipe(assess(options)),
      faults: { clearAfterMicros: CLEAR_AFTER_MICROS, curedByReprofiling: ['hunting'] },
      healthEveryMicros: MINUTE_MICROS,
    })
  },
}
