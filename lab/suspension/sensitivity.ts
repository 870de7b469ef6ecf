import { median } from '../../algorithms/statistics.ts'
import { baselinesOf, type Bundle } from '../../schemas/bundle.ts'
import { codecOf } from '../../schemas/codec.ts'
import { type Baseline, BASELINE_STEP, baselineSchema } from '../../topologies/suspension/baseline.ts'
import { networksOf } from '../../topologies/suspension/raw-signal/model.ts'
import { type Damper, DAMPERS } from '../../topologies/suspension/dampers.ts'
import { hasDepartureNetwork } from '../../topologies/suspension/judge.ts'
import { DEFAULT_OPTIONS } from '../../topologies/suspension/options.ts'
import { NETWORK_KINDS } from '../../topologies/suspension/raw-signal/networks.ts'
import { baselineFromV1 } from '../../topologies/suspension/released-state.ts'
import type { Spectra } from '../../topologies/suspension/spectra.ts'
import { LONE_ANOMALY_WIDENING } from '../../topologies/suspension/tuning.ts'
import type { DetectableSize } from '../workbench.ts'

const NO_BASELINE = 'not known: the model learned no baseline for it from this data'

/** The default network gives odds and not a threshold of strength, so this quotes what simulation shows. */
function departureSizeOf(spectra: readonly Spectra[]): string {
  if (spectra.length === 0) return NO_BASELINE
  return spectra.some(({ toSiblingDb }) => toSiblingDb)
    ? 'dampers at about half of their strength, within 30 minutes at line speed, as judged in simulation'
    : 'removed dampers at best, since no bogie has a sibling'
}

/** For the median baseline of the best network that has any. */
function rawSignalSizeOf(bundle: Bundle, baselines: readonly Baseline[], damper: Damper, openAt: number): string {
  const networks = networksOf(bundle)
  const means = baselines.flatMap(({ estimates }) => [...estimates.means])
  for (const kind of NETWORK_KINDS) {
    const limits = networks[kind]?.limits[damper]
    const usual = means.filter(([key]) => key.endsWith(`${damper} ${kind}`)).map(([, { health }]) => health)
    if (!limits || usual.length === 0) continue
    const health = median(usual) - openAt * limits.relative
    return `dampers that have fallen to ${Math.max(0, Math.round(100 * health))}% of their strength, over about 8 minutes`
  }
  return NO_BASELINE
}

/** With the default options. */
export function smallestDetectable(bundle: Bundle): DetectableSize[] {
  const baselines = baselinesOf(bundle)
    .filter(({ step }) => step === BASELINE_STEP)
    .map(({ version, payload }) => (version === 1 ? baselineFromV1(payload) : codecOf(baselineSchema).decode(payload)))
  const spectra = baselines.flatMap((baseline) => [...baseline.spectra.values(), ...baseline.coarseSpectra])
  const openAt = (condition: string): number => bundle.manifest.openAt[condition] ?? 1
  const dampers = DAMPERS.map((damper) => {
    const condition = `${damper}-damper`
    return {
      condition,
      size: hasDepartureNetwork(bundle)
        ? departureSizeOf(spectra)
        : rawSignalSizeOf(bundle, baselines, damper, openAt(condition)),
    }
  })
  const { huntingRms, huntingSeconds, anomalyDb } = DEFAULT_OPTIONS
  const riseDb =
    openAt('anomaly') * anomalyDb * (spectra.some(({ toSiblingDb }) => toSiblingDb) ? 1 : LONE_ANOMALY_WIDENING)
  return [
    ...dampers,
    { condition: 'hunting', size: `${(openAt('hunting') * huntingRms).toFixed(1)} m/s² RMS for ${huntingSeconds} s` },
    { condition: 'anomaly', size: `a rise of ${riseDb.toFixed(1)} dB in one band, over about 15 minutes` },
  ]
}
