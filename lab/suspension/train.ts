import { multiplyAdds } from '../../algorithms/cnn/architecture.ts'
import { packWeights } from '../../algorithms/cnn/inline-network.ts'
import { type EpochReport, type Example, trainNetwork } from '../../algorithms/cnn/train.ts'
import { Random } from '../../algorithms/random.ts'
import { sealBundle } from '../../schemas/bundle.ts'
import { ARCHITECTURE, WEIGHTS_FILE } from '../../topologies/suspension/departure.ts'
import type { TrainingJob, Workbench } from '../workbench.ts'
import { examplesOf } from './departures.ts'
import { lossPlot } from './recipe.ts'
import { trainRawSignal } from './train-raw-signal.ts'
import { drawDays, SPEEDS_KMH } from './training-trains.ts'

/** The first designs are held out, to choose the epoch, and the last are neglected. `scenes` are looks at each train. */
const SIZES = {
  quick: { designs: 60, heldOut: 6, neglected: 15, scenes: 28, epochs: 4 },
  full: { designs: 10_500, heldOut: 250, neglected: 2500, scenes: 19, epochs: 10 },
}
const SCHEDULE = { batch: 256, learningRate: 0.003, weightDecay: 0.1 }

export function train(job: TrainingJob): ReturnType<Workbench['train']> {
  return job.recordings || job.method === 'paper' ? trainRawSignal(job) : trainOnDesigns(job)
}

async function trainOnDesigns(job: TrainingJob): ReturnType<Workbench['train']> {
  const { seed, effort, progress, rebuild } = job
  const rawSignal = await trainRawSignal(job)
  const random = new Random(seed).fork('training')
  const { designs, heldOut, neglected, scenes, epochs } = SIZES[effort]
  const [training, validation]: Example[][] = [[], []]
  for (let design = 0; design < designs; design++) {
    progress('Simulating designs', design, designs)
    const own = random.fork(design)
    const examples = design < heldOut ? validation : training
    examples.push(...examplesOf(drawDays(design >= designs - neglected, own.fork('days')), scenes, own.fork('scenes')))
  }
  const reports: EpochReport[] = []
  const weights = await trainNetwork({
    architecture: ARCHITECTURE,
    schedule: { ...SCHEDULE, epochs },
    training,
    validation,
    random: random.fork('weights'),
    onEpoch: (report) => progress('Training the departure network', reports.push(report), epochs),
  })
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
    trainingExamples: training.length,
    validationLoss: Math.min(...reports.map(({ validationLoss }) => validationLoss)),
  }
  const text = `It takes ${multiplyAdds(ARCHITECTURE)} multiply-adds a judgement. It learned from ${training.length} examples, and ${validation.length} from other designs chose the epoch.`
  const sections = [
    { heading: 'The departure network', text, plots: [lossPlot(reports)] },
    ...rawSignal.report.sections,
  ]
  return { bundle, report: { title: `Suspension, trained on ${description}`, figures, sections } }
}
