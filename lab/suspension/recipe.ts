// How the raw-signal networks are trained, whatever the windows came from.
import { exportOnnx } from '../../algorithms/cnn/export.ts'
import { type EpochReport, type Example, type Schedule, trainNetwork } from '../../algorithms/cnn/train.ts'
import { fitMixture, likeliest } from '../../algorithms/gaussian-mixture.ts'
import type { Random } from '../../algorithms/random.ts'
import { quantile } from '../../algorithms/statistics.ts'
import type { Plot } from '../../schemas/evidence.ts'
import type { NetworkSettings } from '../../topologies/suspension/raw-signal/model.ts'
import type { DamperHealth } from '../../topologies/suspension/dampers.ts'
import type { NetworkDesign, NetworkKind } from '../../topologies/suspension/raw-signal/networks.ts'
import type { RawObservation } from '../../topologies/suspension/raw-signal/observe.ts'

export interface LabelledWindow {
  readonly observation: RawObservation
  readonly health: DamperHealth
  /** Windows of one group never lie on both sides of the validation split. */
  readonly group: string
}

export interface WindowExample extends Example, Omit<LabelledWindow, 'observation'> {
  readonly profile: Float32Array
}

/** Keeps only what this network needs of a window. Undefined if it cannot take it. */
export function exampleOf(
  design: NetworkDesign,
  { observation, health, group }: LabelledWindow,
): WindowExample | undefined {
  const profile = design.profileOf(observation)
  if (!profile) return undefined
  return {
    ...design.inputOf(observation),
    target: design.targetOf(health),
    profile: Float32Array.from(profile),
    health,
    group,
  }
}

export const SCHEDULES: Readonly<Record<NetworkKind, Schedule>> = {
  hunting: { epochs: 12, batch: 64, learningRate: 0.003, weightDecay: 0.1 },
  paired: { epochs: 14, batch: 128, learningRate: 0.003, weightDecay: 0.1 },
  lone: { epochs: 10, batch: 128, learningRate: 0.003, weightDecay: 0.1 },
  paper: { epochs: 30, batch: 32, learningRate: 0.001, weightDecay: 0 },
}

const HELD_OUT_SHARE = 0.08

/** Holds out whole groups, from each kind of group that has more than one, so that training sees every kind. */
export function splitByGroup(
  examples: readonly WindowExample[],
  random: Random,
): { training: WindowExample[]; validation: WindowExample[] } {
  const kindOf = ([, members]: [string, WindowExample[]]): string =>
    [...new Set(members.map(({ health }) => `${health.lateral < 0.75} ${health.yaw < 0.75}`))].sort().join()
  const heldOut = new Set<string>()
  for (const alike of Map.groupBy(
    Map.groupBy(examples, ({ group }) => group),
    kindOf,
  ).values()) {
    const count = Math.min(alike.length - 1, Math.ceil(HELD_OUT_SHARE * alike.length))
    for (const [group] of random.shuffle(alike).slice(0, count)) heldOut.add(group)
  }
  return {
    training: examples.filter(({ group }) => !heldOut.has(group)),
    validation: examples.filter(({ group }) => heldOut.has(group)),
  }
}

export interface TrainingSetup {
  readonly design: NetworkDesign
  readonly schedule: Schedule
  readonly training: readonly WindowExample[]
  readonly validation: readonly WindowExample[]
  readonly random: Random
  readonly onEpoch?: (report: EpochReport) => void
}

export async function learnNetwork(setup: TrainingSetup): Promise<Buffer> {
  const { architecture } = setup.design
  return Buffer.from(exportOnnx(architecture, await trainNetwork({ ...setup, architecture })))
}

const FAMILIAR_GAUSSIANS = 24
const FAMILIAR_ROWS = 40_000
/** In dB². */
const VARIANCE_FLOOR = 0.2
const FAMILIAR_SHARE = 0.99

/** Describes the training windows' spectra, with a bound that all but a hundredth of held-out windows keep. */
export function learnFamiliar({ training, validation }: TrainingSetup, random: Random): NetworkSettings['familiar'] {
  const rows = random.shuffle(training.map(({ profile }) => profile)).slice(0, FAMILIAR_ROWS)
  const rounded = (values: readonly number[]): number[] => values.map((value) => Number(value.toPrecision(5)))
  const gaussians = fitMixture(rows, FAMILIAR_GAUSSIANS, VARIANCE_FLOOR, random).map((gaussian) => ({
    ...gaussian,
    mean: rounded(gaussian.mean),
    whitening: rounded(gaussian.whitening),
  }))
  const distances = (validation.length > 0 ? validation : training).map(
    ({ profile }) => likeliest(gaussians, profile).distance,
  )
  // A few windows have no hundredth to speak of, so the bound is never tighter than a Gaussian's own.
  return { gaussians, mostSquaredDistance: Math.max(quantile(distances, FAMILIAR_SHARE), 2.4 * rows[0].length) }
}

export function lossPlot(epochs: readonly EpochReport[]): Plot {
  const series = [
    { name: 'training', role: 'reference' as const, y: epochs.map(({ trainingLoss }) => trainingLoss) },
    { name: 'validation', role: 'observed' as const, y: epochs.map(({ validationLoss }) => validationLoss) },
  ].filter(({ y }) => y.every(Number.isFinite))
  return { title: 'Loss', xLabel: 'epoch', yLabel: 'cross-entropy', x: epochs.map(({ epoch }) => epoch), series }
}
