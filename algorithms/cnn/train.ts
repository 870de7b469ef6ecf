import { ModelError } from '../errors.ts'
import type { Random } from '../random.ts'
import { Adam } from './adam.ts'
import { endsInLogPower, featureCount, outputCount, type Architecture, type NetworkInput } from './architecture.ts'
import { openSession, type Session } from './runtime.ts'
import { buildTrainingGraph } from './training-graph.ts'
import { fitWhitening, initialWeights, type Weights } from './weights.ts'

export interface Example extends NetworkInput {
  /** A probability for each class, head after head. */
  readonly target: readonly number[]
}

export interface Schedule {
  readonly epochs: number
  readonly batch: number
  /** The peak. It rises over the first twentieth of training, then falls as a half cosine. */
  readonly learningRate: number
  readonly weightDecay: number
}

export interface EpochReport {
  readonly epoch: number
  readonly trainingLoss: number
  /** NaN with nothing held out. */
  readonly validationLoss: number
}

export interface TrainingJob {
  readonly architecture: Architecture
  readonly schedule: Schedule
  readonly training: readonly Example[]
  /** From other runs than `training`. May be empty. */
  readonly validation: readonly Example[]
  readonly random: Random
  /** Weights to go on from. They are left as they are. */
  readonly from?: Weights
  readonly onEpoch?: (report: EpochReport) => void
}

const WHITENING_ROWS = 4096

/** Returns the weights of the epoch with the least validation loss, or with nothing held out, of the last. */
export async function trainNetwork(job: TrainingJob): Promise<Weights> {
  const { architecture, schedule, validation, random } = job
  if (job.training.length === 0) throw new ModelError('no-examples', 'There are no examples to train on.')
  const training = random.shuffle([...job.training])
  const weights = job.from ? structuredClone(job.from) : initialWeights(architecture, random)
  const pass = await TrainingPass.open(architecture, weights, schedule.batch)
  try {
    if (!job.from && endsInLogPower(architecture))
      fitWhitening(weights, await pass.features(training.slice(0, WHITENING_ROWS)))
    const adam = new Adam(weights, schedule.weightDecay)
    const stepsPerEpoch = Math.ceil(training.length / schedule.batch)
    let best = { weights, validationLoss: Infinity }
    for (let epoch = 1; epoch <= schedule.epochs; epoch++) {
      random.shuffle(training)
      let trainingLoss = 0
      for (let step = 0; step < stepsPerEpoch; step++) {
        const { outputs, loss } = await pass.run(training, step * schedule.batch)
        if (!Number.isFinite(loss)) {
          throw new ModelError('diverged', `Training diverged in epoch ${epoch}. Check the signals' units and range.`)
        }
        const done = (epoch - 1 + (step + 0.5) / stepsPerEpoch) / schedule.epochs
        adam.step(outputs, schedule.learningRate * Math.min(20 * done, Math.cos((Math.PI * done) / 2) ** 2))
        trainingLoss += loss / stepsPerEpoch
      }
      const validationLoss = await pass.meanLoss(validation)
      if (validationLoss < best.validationLoss) best = { weights: structuredClone(weights), validationLoss }
      job.onEpoch?.({ epoch, trainingLoss, validationLoss })
    }
    return best.weights
  } finally {
    await pass.release()
  }
}

/** Runs the training graph on the weights as they are at each call. */
export class TrainingPass {
  readonly #session: Session
  readonly #architecture: Architecture
  readonly #batch: number
  readonly #feeds

  private constructor(session: Session, architecture: Architecture, weights: Weights, batch: number) {
    const { length, channels, conditions } = architecture
    const classes = outputCount(architecture)
    this.#session = session
    this.#architecture = architecture
    this.#batch = batch
    this.#feeds = {
      ...weights,
      signal: { values: new Float32Array(batch * length * channels), dimensions: [batch, length, channels] },
      conditions: { values: new Float32Array(batch * conditions), dimensions: [batch, conditions] },
      target: { values: new Float32Array(batch * classes), dimensions: [batch, classes] },
    }
  }

  static async open(architecture: Architecture, weights: Weights, batch: number): Promise<TrainingPass> {
    const session = await openSession(buildTrainingGraph(architecture, weights, batch))
    return new TrainingPass(session, architecture, weights, batch)
  }

  /** Takes one batch from `first` on, wrapping round at the end. */
  async run(
    examples: readonly Example[],
    first: number,
  ): Promise<{ outputs: Record<string, Float32Array>; loss: number }> {
    const { length, channels } = this.#architecture
    const { signal, conditions, target } = this.#feeds
    const interleaved = signal.values
    for (let row = 0; row < this.#batch; row++) {
      const example = examples[(first + row) % examples.length]
      for (let channel = 0; channel < channels; channel++) {
        const samples = example.channels[channel]
        const start = row * length * channels + channel
        for (let index = 0; index < length; index++) interleaved[start + index * channels] = samples[index]
      }
      conditions.values.set(example.conditions, row * example.conditions.length)
      target.values.set(example.target, row * example.target.length)
    }
    const outputs = await this.#session.run(this.#feeds)
    const loss = target.values.reduce((total, share, index) => total - share * outputs.logProbabilities[index], 0)
    return { outputs, loss: loss / this.#batch }
  }

  async meanLoss(examples: readonly Example[]): Promise<number> {
    let total = 0
    for (let first = 0; first < examples.length; first += this.#batch) total += (await this.run(examples, first)).loss
    return total / Math.ceil(examples.length / this.#batch)
  }

  async features(examples: readonly Example[]): Promise<Float32Array[]> {
    const width = featureCount(this.#architecture)
    const rows: Float32Array[] = []
    for (let first = 0; first < examples.length; first += this.#batch) {
      const { features } = (await this.run(examples, first)).outputs
      for (let row = 0; row < this.#batch; row++) rows.push(features.subarray(row * width, (row + 1) * width))
    }
    return rows
  }

  release(): Promise<void> {
    return this.#session.release()
  }
}
