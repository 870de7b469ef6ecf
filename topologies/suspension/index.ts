// After "Deep learning-based fault diagnostic network of high-speed train secondary suspension systems for immunity to
// track irregularities and wheel wear". docs/design/suspension-networks.md gives the reason for each departure.
//
//   The paper                            Here
//   lateral acceleration at 250 Hz       observe              the same, paired with the car's other bogie
//   5 s windows                          checkSpeed           the speed must agree with that bogie's
//   noise, upper envelope, 1-D CNN       estimateDampers      a CNN on the signal; `--method paper` uses the paper's
//   one of four classes for each window  compareWithBaseline  each damper's strength, against its normal at this speed
//                                        assess               evidence over distance; hunting and anomaly checks
import type { Chain } from '../../operators/chain.ts'
import { defineTopology } from '../../operators/topology.ts'
import type { Frame } from '../../schemas/frame.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import type { Subsystem } from '../subsystem.ts'
import { assess, assessWindow } from './assess.ts'
import { type BaselineSettings, compareWithBaseline } from './baseline.ts'
import { input } from './input.ts'
import { DamperModel, type Estimated, estimateDampers } from './model.ts'
import { type Band, observe } from './observe.ts'
import { optionsSchema, type SuspensionOptions } from './options.ts'
import { checkSpeed } from './sensors/speed-check.ts'
import { CLEAR_AFTER_MICROS, DEFAULT_BASELINE_MICROS } from './tuning.ts'

/** The chain as far as each window's estimate, which is what `evaluate` scores. */
export function estimateWindows(frames: Chain<Frame>, model: DamperModel, huntingBand?: Band): Chain<Estimated> {
  return observe(frames, huntingBand).pipe(checkSpeed()).pipe(estimateDampers(model))
}

export const subsystem: Subsystem<SuspensionOptions> = {
  name: 'suspension',
  input,
  limits: {},
  defaultBaseline: {
    micros: DEFAULT_BASELINE_MICROS,
    description: 'its first 10 minutes of steady running at each speed',
  },
  options: optionsSchema,
  detectorOf(channel) {
    if (channel === 'lateral') return 'damper network, hunting check and spectrum baseline'
    return channel === 'speed' ? 'gates and informs the damper network' : 'not used'
  },
  async build(bundle, { baselineMicros, options, limits }) {
    const model = await DamperModel.load(bundle)
    const baseline: BaselineSettings = {
      model: model.fingerprint,
      baselineMicros,
      huntingRms: options.huntingRms,
      assessWindow: (evidence, window) => assessWindow(evidence, window, options),
    }
    return defineTopology({
      name: 'suspension',
      bundle,
      input,
      limits,
      detect: (frames) =>
        estimateWindows(frames, model, [options.huntingLowHz, options.huntingHighHz])
          .pipe(compareWithBaseline(baseline))
          .pipe(assess(options)),
      faults: { clearAfterMicros: CLEAR_AFTER_MICROS, curedByReprofiling: ['hunting'] },
      healthEveryMicros: MINUTE_MICROS,
    })
  },
}
