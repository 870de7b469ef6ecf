import { median } from '../../algorithms/statistics.ts'
import { baselinesOf, type Bundle } from '../../schemas/bundle.ts'
import { codecOf } from '../../schemas/codec.ts'
import { BASELINE_STEP, baselineSchema } from '../../topologies/suspension/baseline.ts'
import { networksOf } from '../../topologies/suspension/model.ts'
import { DAMPERS, NETWORK_KINDS } from '../../topologies/suspension/networks.ts'
import { optionsSchema } from '../../topologies/suspension/options.ts'
import { ANOMALY_WIDENING } from '../../topologies/suspension/tuning.ts'
import type { DetectableSize } from '../workbench.ts'

/** For the median baseline of the best network that has any, with the default options. */
export function smallestDetectable(bundle: Bundle): DetectableSize[] {
  const frozen = baselinesOf(bundle)
    .filter(({ step }) => step === BASELINE_STEP)
    .flatMap(({ payload }) => [...codecOf(baselineSchema).decode(payload).averages])
    .filter(([, { standing }]) => standing === 'frozen')
  const learned = (name: string): number[] =>
    frozen.filter(([key]) => key.endsWith(name)).map(([, { values }]) => values[0])
  const openAt = (condition: string): number => bundle.manifest.openAt[condition] ?? 1
  const networks = networksOf(bundle)
  const dampers = DAMPERS.map((damper) => {
    const condition = `${damper}-damper`
    const kind = NETWORK_KINDS.find((name) => networks[name]?.limits[damper] && learned(`${damper} ${name}`).length > 0)
    if (!kind) return { condition, size: 'not known: the model learned no baseline for it from this data' }
    const health = median(learned(`${damper} ${kind}`)) - openAt(condition) * networks[kind]!.limits[damper]!.relative
    return {
      condition,
      size: `dampers that have fallen to ${Math.max(0, Math.round(100 * health))}% of their strength, over about 25 km`,
    }
  })
  const { huntingRms, huntingSeconds, anomalyDb } = optionsSchema.parse({})
  const riseDb = openAt('anomaly') * anomalyDb * (learned('ratios').length > 0 ? 1 : ANOMALY_WIDENING.noSibling)
  return [
    ...dampers,
    { condition: 'hunting', size: `${(openAt('hunting') * huntingRms).toFixed(1)} m/s² RMS for ${huntingSeconds} s` },
    { condition: 'anomaly', size: `a rise of ${riseDb.toFixed(1)} dB in one band, over about 60 km` },
  ]
}
