import type { Chain } from '../../operators/chain.ts'
import { batchStep } from '../../operators/step.ts'
import { defineTopology } from '../../operators/topology.ts'
import type { Frame } from '../../schemas/frame.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import type { Subsystem } from '../subsystem.ts'
import { assess, assessWindow } from './assess.ts'
import { compareWithBaseline, DEFAULT_BASELINE_MICROS, type Estimated } from './baseline.ts'
import { CLEAR_AFTER_MICROS } from './evidence.ts'
import { input } from './input.ts'
import { DamperModel } from './model.ts'
import { type Band, type Observation, observe } from './observe.ts'
import { optionsSchema, type SuspensionOptions } from './options.ts'
import { checkSpeed } from './speed-check.ts'

/** The chain as far as each window's estimate, which is what `evaluate` scores. */
export function estimateWindows(frames: Chain<Frame>, model: DamperModel, huntingBand?: Band): Chain<Estimated> {
  const cnn = batchStep<Observation, Estimated>('cnn', async (observations) => {
    const estimates = await model.estimate(observations)
    return observations.map(({ own, sibling, aligned }, index) => ({
      own,
      sibling,
      aligned,
      estimate: estimates[index],
    }))
  })
  return observe(frames, huntingBand).pipe(checkSpeed()).pipe(cnn)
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
    return defineTopology({
      name: 'suspension',
      bundle,
      input,
      limits,
      detect: (frames) =>
        estimateWindows(frames, model, [options.huntingLowHz, options.huntingHighHz])
          .pipe(
            compareWithBaseline({
              model: model.fingerprint,
              baselineMicros,
              huntingRms: options.huntingRms,
              assessWindow: (evidence, window) => assessWindow(evidence, window, options),
            }),
          )
          .pipe(assess(options)),
      faults: { clearAfterMicros: CLEAR_AFTER_MICROS, curedByReprofiling: ['hunting'] },
      healthEveryMicros: MINUTE_MICROS,
    })
  },
}
