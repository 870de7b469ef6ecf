import { createHash } from 'node:crypto'
import { z } from 'zod'
import { Network } from '../../../algorithms/cnn/network.ts'
import { ModelError } from '../../../algorithms/errors.ts'
import { isWithin } from '../../../algorithms/gaussian-mixture.ts'
import type { Chain } from '../../../operators/chain.ts'
import { batchStep, type Step } from '../../../operators/step.ts'
import { type Bundle, fileOf, jsonOf } from '../../../schemas/bundle.ts'
import { InputError } from '../../../schemas/errors.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { type DamperHealth, DAMPERS, UNFAMILIAR_REASON } from '../dampers.ts'
import type { Observation } from '../observe.ts'
import type { SuspensionOptions } from '../options.ts'
import { reasonToRefuse, type Speeds, speedsOf } from '../running.ts'
import { checkSpeed } from '../sensors/speed-check.ts'
import { DESIGNS, NETWORK_KINDS, type NetworkKind } from './networks.ts'
import { isSteady, observeRaw, observeSignals, type RawObservation, type Sampled } from './observe.ts'
import { TYPICAL_SHARE } from './tuning.ts'

export const MODEL_FILE = 'model.json'

const loss = z.number().gt(0).max(1)
const limitsSchema = z.strictObject({
  /** The loss of health that opens a fault: from 1 where the bogie has no baseline, and otherwise from that. */
  absolute: loss,
  relative: loss,
  /** The damper is not judged where the level below 2.5 Hz, which follows the track's roughness, is higher. */
  roughestDb: z.number().optional(),
})
export type Limits = z.infer<typeof limitsSchema>
const gaussianSchema = z
  .strictObject({ mean: z.array(z.number()), whitening: z.array(z.number()), logDeterminant: z.number() })
  .refine(({ mean, whitening }) => 2 * whitening.length === mean.length * (mean.length + 1), 'has the wrong size')

const settingsSchema = z.strictObject({
  /** A damper that training never saw fail has none, and is not judged. */
  limits: z.partialRecord(z.enum(DAMPERS), limitsSchema),
  /** A window further than this from the likeliest of the Gaussians is unlike the training data. */
  familiar: z.strictObject({ gaussians: z.array(gaussianSchema).min(1), mostSquaredDistance: z.number().positive() }),
})
export type NetworkSettings = z.infer<typeof settingsSchema>

/** Each network that it names is in `<kind>.onnx`. */
const modelSchema = z.strictObject({
  formatVersion: z.literal(1),
  networks: z.partialRecord(z.enum(NETWORK_KINDS), settingsSchema),
})
export type ModelFile = z.infer<typeof modelSchema>

export function networksOf(bundle: Bundle): ModelFile['networks'] {
  return jsonOf(bundle, MODEL_FILE, modelSchema).networks
}

export type Estimate =
  | {
      readonly kind: 'estimated'
      readonly network: NetworkKind
      readonly health: DamperHealth
      readonly limits: NetworkSettings['limits']
      /** `marginal` where a bogie with no sibling to confirm that it is on track comes near the bound of what is familiar. */
      readonly fit: 'typical' | 'marginal'
    }
  | { readonly kind: 'unfamiliar' | 'out-of-range'; readonly reason: string }

export interface Estimated extends RawObservation {
  readonly estimate: Estimate
}

const UNFAMILIAR: Estimate = { kind: 'unfamiliar', reason: UNFAMILIAR_REASON }

interface Loaded extends NetworkSettings {
  readonly kind: NetworkKind
  readonly network: Network
}

function isFamiliar(
  { gaussians, mostSquaredDistance }: NetworkSettings['familiar'],
  profile: number[],
  share = 1,
): boolean {
  return isWithin(gaussians, profile, share * mostSquaredDistance)
}

type Known = Extract<Estimate, { kind: 'estimated' }>

/** Whether a network with these limits judges a damper that the estimate lacks. */
function hasUnjudgedDamper(estimate: Estimate | undefined, limits: NetworkSettings['limits']): boolean {
  if (!estimate) return true
  return estimate.kind === 'estimated' && DAMPERS.some((damper) => limits[damper] && !estimate.limits[damper])
}

function merged(first: Known, later: Known): Known {
  const [lateral, yaw] = DAMPERS.map((damper) => (first.limits[damper] ? first : later).health[damper])
  return { ...first, health: { lateral, yaw }, limits: { ...later.limits, ...first.limits } }
}

/** A bundle's networks. Each damper is judged by the first that finds the window familiar and saw that damper fail. */
export class RawSignalModel {
  /** Of the networks alone. Estimates under two fingerprints cannot be compared. */
  readonly fingerprint: string
  readonly #networks: readonly Loaded[]
  readonly speedsKmh: Speeds

  private constructor(networks: readonly Loaded[], speedsKmh: Speeds, fingerprint: string) {
    this.#networks = networks
    this.speedsKmh = speedsKmh
    this.fingerprint = fingerprint
  }

  static async load(bundle: Bundle): Promise<RawSignalModel> {
    const networks = networksOf(bundle)
    const hash = createHash('sha256')
    const loaded: Loaded[] = []
    for (const kind of NETWORK_KINDS) {
      const settings = networks[kind]
      if (!settings) continue
      const onnx = fileOf(bundle, `${kind}.onnx`)
      hash.update(onnx)
      const network = await Network.load(onnx, DESIGNS[kind].architecture).catch((error: unknown) => {
        if (!(error instanceof ModelError)) throw error
        throw new InputError('bad-bundle', `${kind}.onnx cannot be used. ${error.message}`, { cause: error })
      })
      loaded.push({ ...settings, kind, network })
    }
    const speedsKmh = bundle.manifest.validConditions.rawSignalSpeedKmh ?? speedsOf(bundle)
    return new RawSignalModel(loaded, speedsKmh, hash.digest('hex').slice(0, 16))
  }

  async estimate(observations: readonly RawObservation[]): Promise<Estimate[]> {
    const estimates = observations.map((observation): Estimate | undefined => {
      const reason = this.#reasonToRefuse(observation)
      return reason === undefined ? undefined : { kind: 'out-of-range', reason }
    })
    const lone = this.#networks.find(({ kind }) => kind === 'lone')?.familiar
    for (const { kind, network, familiar, limits } of this.#networks) {
      const { profileOf, inputOf, healthOf } = DESIGNS[kind]
      const taken: { index: number; fit: Known['fit'] }[] = []
      for (const [index, observation] of observations.entries()) {
        const profile = hasUnjudgedDamper(estimates[index], limits) ? profileOf(observation) : undefined
        if (!profile) continue
        // A pair that is wrong in the same way, such as in its unit, differs in too few features to fail the paired test.
        const isOddAlone = kind === 'paired' && lone && !isFamiliar(lone, DESIGNS.lone.profileOf(observation)!)
        if (!isOddAlone && isFamiliar(familiar, profile)) {
          const isMarginal = kind === 'lone' && !isFamiliar(familiar, profile, TYPICAL_SHARE)
          taken.push({ index, fit: isMarginal ? 'marginal' : 'typical' })
        }
        // Violent vibration that is not hunting would be taken for very rough track by the other networks.
        else if (kind === 'hunting') estimates[index] = UNFAMILIAR
      }
      const rows = await network.predict(taken.map(({ index }) => inputOf(observations[index])))
      for (const [row, { index, fit }] of taken.entries()) {
        const health = healthOf(rows[row])
        if (!Number.isFinite(health.lateral + health.yaw)) continue
        const first = estimates[index]
        const own: Known = { kind: 'estimated', network: kind, health, limits, fit }
        estimates[index] = first?.kind === 'estimated' ? merged(first, own) : own
      }
    }
    return estimates.map((estimate) => estimate ?? UNFAMILIAR)
  }

  #reasonToRefuse({ own }: RawObservation): string | undefined {
    const reason = reasonToRefuse(own, this.speedsKmh)
    return (
      reason ?? (isSteady(own) ? undefined : 'The speed is changing, and dampers are judged only in steady running.')
    )
  }
}

function estimateDampers(model: RawSignalModel): Step<RawObservation, Estimated> {
  return batchStep<RawObservation, Estimated>('cnn', async (observations) => {
    const estimates = await model.estimate(observations)
    return observations.map((observation, index) => ({ ...observation, estimate: estimates[index] }))
  })
}

/** The chain as far as each window's estimate, which is what `evaluate` scores. */
export function estimateWindows(
  frames: Chain<Frame>,
  model: RawSignalModel,
  options?: SuspensionOptions,
): Chain<Estimated> {
  return observeRaw(frames, options).pipe(checkSpeed()).pipe(estimateDampers(model))
}

/** Beside the departure network: adds an estimate to each window that kept its samples, if they are familiar. */
export function estimateWhereFamiliar(
  model: RawSignalModel,
): Step<Observation, Observation & { readonly estimate?: Estimate }> {
  return batchStep('cnn', async (windows: readonly Observation[]) => {
    const sampled = new Set<Observation['own']>()
    const cars: Sampled[][] = []
    for (const { own, sibling } of windows) {
      if (!own.signal || sampled.has(own)) continue
      const car = [own, sibling].filter((bogie): bogie is Sampled => Boolean(bogie?.signal))
      cars.push(car.sort((a, b) => (a.part < b.part ? -1 : 1)))
      for (const bogie of car) sampled.add(bogie)
    }
    const estimates = await model.estimate((await observeSignals(cars)).flat())
    const byBogie = new Map<Observation['own'], Estimate>(cars.flat().map((bogie, at) => [bogie, estimates[at]]))
    return windows.map((window) => {
      const estimate = byBogie.get(window.own)
      return estimate?.kind === 'estimated' ? { ...window, estimate } : window
    })
  })
}
