import { Random } from '../../algorithms/random.ts'
import { median, quantile } from '../../algorithms/statistics.ts'
import { type SvmModel, trainSvm } from '../../algorithms/svm/index.ts'
import { admit } from '../../operators/admission/admit.ts'
import { jsonFile, sealBundle } from '../../schemas/bundle.ts'
import { InputError } from '../../schemas/errors.ts'
import { cutCycles } from '../../topologies/brake/cut-cycles.ts'
import type { Cycle } from '../../topologies/brake/cycle.ts'
import { type Fleet, FLEET_FILE, followingErrorOf } from '../../topologies/brake/fleet.ts'
import { DEFAULT_OPTIONS, judgedCycles } from '../../topologies/brake/index.ts'
import { input } from '../../topologies/brake/input.ts'
import { paperRow } from '../../topologies/brake/paper.ts'
import { LEAST_CYCLES, learnValveModel, levelOf } from '../../topologies/brake/valve-model.ts'
import type { Workbench } from '../workbench.ts'
import { CLASSES, type Example, examplesOf, type LabelledFrames } from './labelled.ts'
import { type Service, simulateService } from './service.ts'

const TRAINS = { quick: 2, full: 12 } as const
const SOUND_APPLICATIONS = 80
const LEAKING_APPLICATIONS = 20
/** More would cost time and add nothing to models this small. */
const MOST_EXAMPLES = 4000

export const train: Workbench['train'] = async (job) => {
  const { recordings, method, progress } = job
  const source = recordings ?? simulatedFleet(TRAINS[job.effort], new Random(job.seed).fork('train'))
  const cyclesWith = (followingErrorKpa: number): Promise<Example<Cycle>[]> =>
    examplesOf(admit(input).pipe(cutCycles({ followingErrorKpa, peaksOf: [] })), source, (cycle) =>
      cycle.kind === 'cycle' ? { cycle, value: cycle } : undefined,
    )

  // The rise time needs a target, which is not known until the following error is.
  progress('Measuring the following error')
  const followingErrorKpa = median(healthyOf(await cyclesWith(0)).map(levelOf))
  progress("Learning the fleet's model")
  const cycles = await cyclesWith(followingErrorKpa)
  const healthy = healthyOf(cycles)
  const [least, most] = [0, 1].map((end) =>
    Math.round(
      quantile(
        healthy.map(({ demandKpa }) => demandKpa),
        end,
      ),
    ),
  )
  const unclassified: Fleet = { demandKpa: [least, most], model: learnValveModel(healthy, null), classifier: null }

  progress('Training the classifier')
  const settings = { baselineMicros: job.baselineMicros, options: DEFAULT_OPTIONS }
  const examples =
    method === 'paper'
      ? cycles.flatMap(({ value, ...rest }) =>
          [paperRow(value)].flatMap((row) => (row ? [{ ...rest, value: row }] : [])),
        )
      : await examplesOf(judgedCycles(admit(input), unclassified, settings), source, (judged) =>
          judged.kind === 'compared' ? { cycle: judged.cycle, value: judged.featureScores } : undefined,
        )
  const fleet = { ...unclassified, classifier: classifierOf(examples) }
  if (method === 'paper' && !fleet.classifier) {
    const remedy = 'Label some as internal-leak or external-leak, or use the default method, which needs none.'
    throw new InputError('no-leak-labels', `The paper's method needs leaking cycles as well as healthy ones. ${remedy}`)
  }

  const valves = new Set(cycles.map(({ valve }) => valve)).size
  const trainedOn = recordings
    ? ({ source: 'recorded', description: recordings.description } as const)
    : ({ source: 'simulated', description: `${valves} simulated valves at mixed levels and loads` } as const)
  const description = { topology: 'brake', method, trainedOn, rebuild: job.rebuild }
  const validConditions = { demandKpa: [least, most] as [number, number] }
  const figures = {
    valves,
    healthyCycles: healthy.length,
    followingErrorKpa: followingErrorOf(fleet),
    scatterKpa: fleet.model.level.scatter,
  }
  const rows = CLASSES.map((name) => [name, examples.filter(({ label }) => label === name).length])
  return {
    bundle: sealBundle({ ...description, validConditions }, new Map([[FLEET_FILE, jsonFile(fleet)]])),
    report: {
      title: `Brake bundle, from ${trainedOn.description}`,
      figures,
      sections: [
        {
          heading: "The fleet's model",
          text:
            `${healthy.length} healthy cycles at ${least} to ${most} kPa follow the pilot with an error of ` +
            `${figures.followingErrorKpa.toFixed(2)} kPa, scattered by ${figures.scatterKpa.toFixed(2)} kPa.`,
        },
        {
          heading: 'The classifier',
          text: fleet.classifier
            ? 'A linear SVM on the eight features, trained on these cycles. `evaluate` scores it on others.'
            : "None: it needs healthy and leaking cycles after a valve's baseline. Leaks are found without it.",
          table: { columns: ['class', 'cycles'], rows },
        },
      ],
    },
  }
}

function healthyOf(cycles: readonly Example<Cycle>[]): Cycle[] {
  const healthy = cycles.filter(({ label }) => label === 'normal')
  if (healthy.length >= LEAST_CYCLES) return thinned(healthy).map(({ value }) => value)
  throw new InputError(
    'too-few-cycles',
    `Only ${healthy.length} whole applications lie inside a healthy label, and ${LEAST_CYCLES} are needed. ` +
      'Check that the labels name the same trains and parts as the files, and that holds last 5 s or more.',
  )
}

function classifierOf(allExamples: readonly Example<readonly number[]>[]): SvmModel | null {
  const examples = thinned(allExamples)
  const labels = examples.map(({ label }) => label)
  if (!labels.includes('normal') || new Set(labels).size < 2) return null
  return trainSvm(
    examples.map(({ value }) => value),
    labels,
    { kernel: { kind: 'linear' }, cost: 1 },
  )
}

function thinned<T>(items: readonly T[]): T[] {
  return items.length <= MOST_EXAMPLES ? [...items] : new Random('thin').shuffle([...items]).slice(0, MOST_EXAMPLES)
}

/** In each train one valve stays sound, one comes to leak inwards and two outwards, by varied amounts. */
function simulatedFleet(trains: number, random: Random): LabelledFrames {
  const after = SOUND_APPLICATIONS
  const services = Array.from({ length: trains }, (_, index): Service => ({
    train: `sim-${index + 1}`,
    cars: 2,
    applications: after + LEAKING_APPLICATIONS,
    faults: [
      {
        part: 'car1/valve2',
        condition: 'internal-leak',
        after,
        size: index % 2 === 0 ? 0.055 : random.uniform(0.1, 0.5),
      },
      { part: 'car2/valve1', condition: 'external-leak', after },
      { part: 'car2/valve2', condition: 'external-leak', after, size: random.uniform(0.06, 0.3) },
    ],
  }))
  return {
    labels: services.flatMap((service) => simulateService(service, random).labels),
    *read() {
      for (const service of services) yield* simulateService(service, random).frames
    },
  }
}
