// Open and shorted IGBTs of a two-level inverter, after "Bayesian Network Based Fault Prognosis via Bond Graph Modeling
// of High-Speed Railway Traction Device" (Mathematical Problems in Engineering, 2015, article 321872).
//
//   once:          bond graph → causal graph → Bayesian network → learned tables    (model.ts, learn.ts)
//   each capture:  whole periods → signatures → beliefs about each switch → prognosis for the motor
import { z } from 'zod'
import { specOf } from '../../operators/admission/input-spec.ts'
import type { Chain } from '../../operators/chain.ts'
import { defineTopology } from '../../operators/topology.ts'
import type { Frame } from '../../schemas/frame.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import type { Subsystem } from '../subsystem.ts'
import { CURRENTS, FLAGS, input, LEGS, LINK, TEMPERATURE } from './channels.ts'
import { cutExcerpts } from './cut-excerpts.ts'
import { loadModel } from './model.ts'
import { quantities } from './quantities.ts'
import { type Observation, readSignatures } from './read-signatures.ts'
import { beliefSettingsOf, weighBeliefs } from './weigh-beliefs.ts'

/** The steps before the network, which training shares. */
export function observe(frames: Chain<Frame>): Chain<Observation> {
  return frames.pipe(cutExcerpts()).pipe(readSignatures())
}

export const subsystem: Subsystem<Record<string, never>> = {
  name: 'traction',
  input,
  limits: {},
  quantities,
  defaultBaseline: null,
  options: z.strictObject({}),
  detectorOf(channel, channels) {
    if (!specOf(input, channel)) return 'not used'
    if (CURRENTS.includes(channel)) return 'Bayesian network: missing half-waves, and the surge after a trip'
    if (FLAGS.includes(channel)) return 'Bayesian network: trips'
    if (channel === TEMPERATURE) return 'Bayesian network: stator heat'
    if (channel === LINK) return 'reference for the Vce sensors'
    const other = channel.endsWith('.vce') ? channel.replace('.vce', '.gate') : channel.replace('.gate', '.vce')
    return channels.includes(other)
      ? 'Bayesian network: conduction of the switch'
      : `sensor checks only, without ${other}`
  },
  build(bundle, { limits }) {
    const model = loadModel(bundle)
    return defineTopology({
      name: 'traction',
      bundle,
      // `igbt-short` stands for whatever was changed after a short that names no leg.
      input: { ...input, components: [...model.modes.map(({ component }) => component), ...LEGS, 'igbt-short'] },
      limits,
      detect: (frames) => observe(frames).pipe(weighBeliefs(model, beliefSettingsOf(bundle.manifest.method))),
      // Two minutes of captures are about an hour of running, so a gate lead that comes and goes stays one fault.
      faults: { clearAfterMicros: 2 * MINUTE_MICROS, silencedBy: ['igbt-short', 'igbt-open'] },
      healthEveryMicros: MINUTE_MICROS,
    })
  },
}
