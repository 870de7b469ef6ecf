import { multiplyAdds } from '../../algorithms/cnn/architecture.ts'
import { packWeights } from '../../algorithms/cnn/inline-network.ts'
import { type EpochReport, type Example, type Schedule, trainNetwork } from '../../algorithms/cnn/train.ts'
import type { Weights } from '../../algorithms/cnn/weights.ts'
import { Random } from '../../algorithms/random.ts'
import { sealBundle } from '../../schemas/bundle.ts'
import { ARCHITECTURE, WEIGHTS_FILE } from '../../topologies/suspension/departure.ts'
import type { TrainingJob, Workbench } from '../workbench.ts'
import { examplesOfDesign, SPEEDS_KMH } from './departures.ts'
import { BROAD, IN_SERVICE, PAPER_CAR } from './mixes.ts'
import { lossPlot } from './recipe.ts'
import { trainRawSignal } from './train-raw-signal.ts'

/** The first designs of each stage are held out, to choose its epoch. */
const SIZES = {
  quick: { broad: { designs: 60, epochs: 4 }, fine: { designs: 12, paperCars: 3, epochs: 1 }, heldOut: 6 },
  full: { broad: { designs: 10_000, epochs: 10 }, fine: { designs: 2250, paperCars: 700, epochs: 6 }, heldOut: 250 },
}
const SCHEDULE = { batch: 256, weightDecay: 0.1 }
const LEARNING_RATES = { broad: 0.004, fine: 0.0015 }

export function train(job: TrainingJob): ReturnType<Workbench['train']> {
  return job.recordings || job.method === 'paper' ? trainRawSignal(job) : trainOnDesigns(job)
}

async function trainOnDesigns(job: TrainingJob): ReturnType<Workbench['train']> {
  const { seed, effort, progress, rebuild } = job
  const rawSignal = await trainRawSignal(job)
  const random = new Random(seed).fork('training')
  const { broad, fine, heldOut } = SIZES[effort]
  const reports: EpochReport[] = []
  const counts = { training: 0, validation: 0 }

  async function learn(
    designs: number,
    examplesOf: (random: Random, design: number) => Example[],
    schedule: Pick<Schedule, 'epochs' | 'learningRate'>,
    from?: Weights,
  ): Promise<Weights> {
    const [training, validation]: Example[][] = [[], []]
    for (let design = 0; design < designs; design++) {
      progress('Simulating designs', design, designs)
      const examples = design < heldOut ? validation : training
      examples.push(...examplesOf(random.fork(design), design))
    }
    counts.training += training.length
    counts.validation += validation.length
    return trainNetwork({
      architecture: ARCHITECTURE,
      schedule: { ...SCHEDULE, ...schedule },
      training,
      validation,
      from,
      random: random.fork('weights'),
      onEpoch(report) {
        reports.push({ ...report, epoch: reports.length + 1 })
        progress('Training the network', report.epoch, schedule.epochs)
      },
    })
  }

  const broadWeights = await learn(broad.designs, (own) => examplesOfDesign(BROAD, own), {
    epochs: broad.epochs,
    learningRate: LEARNING_RATES.broad,
  })
  const weights = await learn(
    fine.designs + fine.paperCars,
    (own, design) =>
      examplesOfDesign(design < fine.designs ? IN_SERVICE : PAPER_CAR, own.fork('days'), own.fork('scenes')),
    { epochs: fine.epochs, learningRate: LEARNING_RATES.fine },
    broadWeights,
  )
  const designs = broad.designs + fine.designs + fine.paperCars
  const description = `${designs} simulated trains from metro to high speed, the paper's car among them, and ${rawSignal.bundle.manifest.trainedOn.description}`
  const bundle = sealBundle(
    {
      topology: 'suspension',
      method: 'default',
      trainedOn: { source: 'simulated', description },
      validConditions: { speedKmh: SPEEDS_KMH, rawSignalSpeedKmh: rawSignal.bundle.manifest.validConditions.speedKmh },
      rebuild,
    },
    new Map(rawSignal.bundle.files).set(WEIGHTS_FILE, packWeights(ARCHITECTURE, weights)),
  )
  const figures = {
    ...rawSignal.report.figures,
    trainingExamples: counts.training,
    validationLoss: Math.min(...reports.slice(broad.epochs).map(({ validationLoss }) => validationLoss)),
  }
  const text = `It takes ${multiplyAdds(ARCHITECTURE)} multiply-adds a judgement. It learned from ${counts.training} examples, and ${counts.validation} from other designs chose the epoch.`
  const sections = [
    { heading: 'The departure network', text, plots: [lossPlot(reports)] },
    ...rawSignal.report.sections,
  ]
  return { bundle, report: { title: `Suspension, trained on ${description}`, figures, sections } }
}
